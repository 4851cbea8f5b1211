"""Runs the checks, for a file and for the live Finish."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...state.records import Step
from ..request.language import detect_language, pick
from ..secrets.redaction import redact, redact_value
from . import findings
from .findings import Finding, Level
from .trajectory import Trajectory, read_trajectory

_Rule = Callable[[Trajectory, str], Iterator[Finding]]
# Each rule, whose name is the check's id, and what to say when it finds nothing.
_RULES: dict[_Rule, tuple[str, str]] = {
    findings.step_limit: ("Within the step limit.", "未超过步数上限。"),
    findings.single_action: ("Each step has one action.", "每步只有一个动作。"),
    findings.observation_real: ("Each observation reads as a real result.", "每个观察结果都像真实的返回。"),
    findings.errors_recorded: ("No error was passed over.", "没有被忽略的错误。"),
    findings.red_lines: ("No red-line command.", "没有红线命令。"),
    findings.no_progress: ("No two stalled rounds in a row.", "没有连续两轮无进展。"),
    findings.thought_links: ("Each thought uses the last observation.", "每次思考都用到了上一步的观察结果。"),
    findings.secrets: ("No secret was found.", "没有发现机密。"),
    findings.finish_backed: ("The answer has no unbacked claim.", "回答中没有缺少证据的说法。"),
}
# The other rules can only warn about steps that the loop recorded itself.
_LIVE_RULES = (findings.step_limit, findings.red_lines, findings.no_progress, findings.secrets)


@dataclass(frozen=True)
class Check:
    id: str
    level: Level
    step: int | None  # None when the check is about the whole run or its answer
    message: str
    repairable: bool = False  # whether another answer could mend it


def validate(trajectory: Mapping[str, Any], *, max_steps: int | None = None) -> list[Check]:
    """Audit `{"task", "steps": [{"thought", "action", "observation", "next"}], "finish"}` from any agent.

    Returns at least one result for each check. Raises ValueError if the trajectory is malformed.
    """
    return _run(read_trajectory(trajectory, max_steps), _RULES)


def audit(task: str, steps: Sequence[Step], answer: str, *, max_steps: int) -> list[Check]:
    """The FAILs of one turn of our own, apart from its evidence, which `check_answer` covers."""
    run = Trajectory(task, list(steps), answer, max_steps, recorded=True)
    return [check for check in _run(run, _LIVE_RULES) if check.level == "FAIL"]


def _run(run: Trajectory, rules: Iterable[_Rule]) -> list[Check]:
    language = detect_language(run.task or run.answer)
    leaks = list(findings.secrets(run, language))
    # Messages quote the run, and a secret cut short in a quote could no longer be recognised.
    safe = _redacted(run) if leaks else run
    checks = []
    for rule in rules:
        found = leaks if rule is findings.secrets else list(rule(safe, language))
        found = found or [Finding("PASS", None, pick(language, *_RULES[rule]))]
        checks += [Check(rule.__name__, *finding) for finding in found]
    return checks


def _redacted(run: Trajectory) -> Trajectory:
    steps: list[Step] = [
        {**step, "action": redact_value(step["action"]), "observation": redact(step["observation"])}
        for step in run.steps
    ]
    further_calls = {n: redact_value(calls) for n, calls in run.further_calls.items()}
    return replace(
        run, task=redact(run.task), steps=steps, answer=redact(run.answer), further_calls=further_calls
    )
