"""Which failures a later step made good."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ...state.records import Step
from ..text import fold, leaves, regex, word_set
from .actions import (
    Purpose,
    action_key,
    command_of,
    commands_of,
    normal_path,
    purpose,
    runs_tests,
    tool_words,
)
from .misses import is_miss

_NEARBY = 12  # later successes that are searched for another way to the same goal
_TARGET_CHARS = 300
_SHOWS_CONTENT = word_set("cat head tail less sed nl curl read open view load fetch download")
_LISTS = word_set("ls tree find list dir")
_STAND_INS = word_set(
    "primary secondary main backup mirror fallback alt alternate alternative cache cached v new old"
)
_NARROWING_FLAGS = word_set(
    "-k -m -t --lf --last-failed --deselect --ignore --collect-only --co --version --help"
)
_MALFORMED = (
    r"(?i)syntax|pars(?:e|er|ing)|invalid (?:expr|regex|pattern|query|json)|argument|required"
    r"|no such (?:column|table)|binder|catalog|usage|语法|参数"
)


@dataclass(frozen=True)
class _Attempt:
    step: Step
    purpose: Purpose
    verbs: frozenset[str]  # the words of the tool's name, or the programs of the command
    targets: tuple[str, ...]


def unrecovered(steps: Sequence[Step]) -> list[Step]:
    """The failed steps that no later step made good. In doubt a failure stays: the user should see it."""
    if all(step["ok"] for step in steps):
        return []
    succeeded: set[str] = set()
    later: list[Step] = []
    failures: list[Step] = []
    for step in reversed(steps):
        if step["ok"]:
            succeeded.add(_key(step))
            if step["action"]["tool"] != "recall":  # it only repeats what an earlier step returned
                later.append(step)
        elif step.get("kind") == "probe" and not step.get("branch", {}).get("chosen"):
            continue
        elif _key(step) not in succeeded:
            failed = _attempt(step)
            if not any(_reaches(_attempt(other), failed) for other in later[-_NEARBY:]):
                failures.append(step)
    return failures[::-1]


def _key(step: Step) -> str:
    command = command_of(step["action"])
    if command is not None:
        return action_key({"tool": "shell", "args": {"command": command}})
    return "verify" if step.get("kind") == "verify" else action_key(step["action"])


def _attempt(step: Step) -> _Attempt:
    action = step["action"]
    if commands := commands_of(action):
        verbs, targets = [command.program for command in commands], commands[0].operands
    else:
        verbs, targets = list(tool_words(action["tool"])), [value for _, value in leaves(action["args"])]
    names = (normal_path(fold(target[:_TARGET_CHARS]).strip()) for target in targets)
    return _Attempt(step, purpose(step), frozenset(verbs), tuple(name for name in names if name != "."))


def _reaches(later: _Attempt, failed: _Attempt) -> bool:
    """Whether a success evidently had the same goal as the failure before it."""
    if runs_tests(failed.step["action"]):
        return _covers_tests(later, failed)
    if later.purpose != "write" and later.step["observation"].strip() and is_miss(later.step):
        return False
    if command_of(failed.step["action"]) is not None and failed.purpose == "run":
        return later.verbs == failed.verbs and later.targets == failed.targets and not _hides_failure(later)
    if later.verbs == failed.verbs:
        return _corrects(later, failed)
    return bool(failed.targets) and _same_job(later, failed) and _same_target(later, failed)


def _covers_tests(later: _Attempt, failed: _Attempt) -> bool:
    if not runs_tests(later.step["action"]) or _hides_failure(later):
        return False
    if _narrowing(later) - _narrowing(failed):
        return False
    if regex(r"(?i)command not found|no module named '?pytest|exit code 127").search(
        failed.step["observation"]
    ):
        return True
    wide, narrow = (
        [name for name in attempt.targets if not regex(r"(?:tests?|run|discover|[\d.]+)$").match(name)]
        for attempt in (later, failed)
    )
    covered = not wide or (bool(narrow) and all(name.startswith(tuple(wide)) for name in narrow))
    return covered and (later.verbs & failed.verbs != frozenset() or not narrow)


def _narrowing(attempt: _Attempt) -> set[str]:
    words = (word for command in commands_of(attempt.step["action"]) for word in command.words)
    return {word for word in words if word.partition("=")[0] in _NARROWING_FLAGS}


def _hides_failure(attempt: _Attempt) -> bool:
    line = command_of(attempt.step["action"]) or ""
    return bool(regex(r"\|\||; *(?:true|echo|exit 0)").search(line)) or shows_failed_tests(attempt.step)


def shows_failed_tests(step: Step) -> bool:
    """A pipe or `|| true` loses the exit code, but not the runner's summary."""
    summary = (
        r"(?m)\b[1-9]\d* (?:tests? )?(?:failed|failing|failures?)\b|^FAIL(?:ED)?\b"
        r"|[1-9]\d* ?个?(?:测试|用例)?失败"
    )
    return bool(regex(summary).search(step["observation"][-2000:]))


def _corrects(later: _Attempt, failed: _Attempt) -> bool:
    """The same tool again, with a mended argument."""
    if _same_target(later, failed):
        return True
    if failed.step.get("failure", "error") == "error" and regex(_MALFORMED).search(
        failed.step["observation"][:500]
    ):
        return failed.purpose != "write" or not failed.targets
    if not (later.targets and failed.targets) or failed.step.get("failure") in (
        "permission",
        "refused",
        "not_run",
    ):
        return False
    old, new = (attempt.targets[0].rpartition("/")[2] for attempt in (failed, later))
    if failed.purpose == "write" or regex(r"\d+").findall(old) != regex(r"\d+").findall(new):
        return False
    old, new = (name.rpartition(".")[0] or name for name in (old, new))
    return old == new or (min(len(old), len(new)) >= 4 and SequenceMatcher(None, old, new).ratio() >= 0.88)


def _same_job(later: _Attempt, failed: _Attempt) -> bool:
    if later.purpose == failed.purpose == "write":
        removes = {"rm", "delete", "remove"}
        filing = {"file", "sed", "tee"}
        same_way = bool(later.verbs & removes) == bool(failed.verbs & removes)
        return same_way and bool(
            (later.verbs | failed.verbs) & (filing | removes) or later.verbs & failed.verbs
        )
    if "write" in (later.purpose, failed.purpose):
        return False
    families = (_SHOWS_CONTENT, _LISTS, {"search", "grep", "rg", "lookup"})
    in_one_family = any(later.verbs & family and failed.verbs & family for family in families)
    return in_one_family or bool((later.verbs ^ failed.verbs) & _STAND_INS)


def _same_target(later: _Attempt, failed: _Attempt) -> bool:
    if not failed.targets:
        return not later.targets
    if later.verbs == failed.verbs and "file" not in failed.verbs:
        return set(failed.targets) <= set(later.targets)
    return failed.targets[0] in later.targets
