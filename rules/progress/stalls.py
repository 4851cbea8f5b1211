"""Whether a round brought anything new.

The answer to a new question is information, whatever it is. The exceptions are a search that finds
nothing or the same again, and an error that has been seen. The same question with the same answer is
no information, unless something may have changed meanwhile or the answer is "not yet".
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import sqrt
from typing import Any

from ...state.records import Step
from ..text import fold, leaves, regex, terms
from .actions import action_key, command_of, is_exact_check, is_search, purpose, said
from .failures import reports_failure
from .misses import is_miss, without_subject
from .noise import without_noise

__all__ = ["action_key", "marks_of", "score_probe", "stall_reason", "stalled_streaks"]

_MARKS_VERSION = 3
_MEMORY = 200  # earlier steps that a step is compared with, so that its cost does not grow
_MOST_EMPTY_CHECKS = 10  # in a row; beyond that the model is guessing
_MOST_POLLS, _MOST_WAITS = 6, 50  # with the same answer: asked again at once, and after a pause
_WORTH_A_REREAD = 3  # other results since the same thing was last read
_SHORT_CHARS = 400
_UNDER_WAY = (
    r"(?i)\b(?:pending|queued|running|processing|in[ _]progress|not (?:yet )?(?:ready|done|finished))\b"
    r"|(?:处理|运行|进行|排队|等待|执行)中|尚未完成"
)
_PAUSE = r"(?i)(?<![a-z])(?:sleep|wait)(?![a-z])"
_ASKS_FOR_STATE = r"(?i)status|state|poll|check|progress|result"
_PROBE_MEMORY = 50  # steps that a probe's lines are compared with
_PLENTY_OF_TERMS = 20


def marks_of(step: Step) -> dict[str, Any]:
    """Digests of a step, so that no later step has to read it again.

    `a` is the action and `r` its result. `e` is the wording of its error, or 0. `m` says that it found
    nothing, and `w` that it may have changed something.
    """
    marks = step.get("marks")
    if marks and marks.get("v") == _MARKS_VERSION:
        return marks
    result, goal = without_noise(step["observation"]), purpose(step)
    only_reads = step.get("effect") == "read_only" or goal in ("read", "calculate", "echo")
    # Where nothing was looked up, an empty reply is a receipt.
    looks_up = only_reads or is_search(step["action"]) or len(result) > len("null") or result == "[]"
    missed = step["ok"] and step.get("miss", goal not in ("write", "echo") and looks_up and is_miss(step))
    return {
        "v": _MARKS_VERSION,
        "a": _digest(action_key(step["action"])),
        "r": _digest(result),
        "e": _error_digest(step, result),
        "m": int(missed),
        "w": int(step["ok"] and not missed and not only_reads),
    }


def stall_reason(step: Step, earlier: Sequence[Step], task: str = "") -> str | None:
    """Why this step made no progress after the turn's `earlier` steps, or None if it made some."""
    if step.get("polls") or step.get("kind") == "verify":
        return None
    earlier = [old for old in earlier[-_MEMORY:] if old.get("kind") != "verify"]
    marks, history = marks_of(step), list(map(marks_of, earlier))
    same_answer = [index for index, old in enumerate(history) if old["r"] == marks["r"]]
    repeats = [index for index in same_answer if history[index]["a"] == marks["a"]]
    was_run = step.get("failure") not in ("refused", "not_run")
    if repeats:
        if was_run and (_is_worth_another_look(history, repeats) or len(repeats) <= _patience(step)):
            return None
        return f"it repeats step {earlier[repeats[-1]]['n']} and brought nothing different"
    if not step["ok"]:
        return None if was_run and _is_new_error(step, history) else "it failed, so it added no new fact"
    if marks["m"]:
        return None if _absence_is_a_finding(step, earlier, history, task) else "it found nothing"
    same_error = [index for index, old in enumerate(history) if marks["e"] and old["e"] == marks["e"]]
    if same_error and command_of(step["action"]) is None:
        return f"it returned the same error as step {earlier[same_error[0]]['n']}"
    if len(same_answer) > 1 and is_search(step["action"]) and len(step["observation"]) > _SHORT_CHARS:
        return f"it returned the same as step {earlier[same_answer[0]]['n']}"
    return None


def stalled_streaks(steps: Sequence[Step], task: str = "") -> Iterator[list[tuple[Step, str]]]:
    """Each run of consecutive rounds without progress, as each round's last step and reason."""
    marked: list[Step] = []
    rounds: dict[object, list[tuple[Step, str | None]]] = {}
    for index, step in enumerate(steps):
        step = {**step, "marks": marks_of(step)}
        if step.get("kind") != "verify":
            key = (step["turn"], step["round"]) if "round" in step else index
            rounds.setdefault(key, []).append((step, stall_reason(step, marked, task)))
        marked.append(step)
    for stalled, group in groupby(rounds.values(), key=lambda moves: all(why for _, why in moves)):
        if stalled:
            yield [(moves[-1][0], moves[-1][1] or "") for moves in group]


def score_probe(step: Step, earlier: Sequence[Step], task: str) -> float:
    """0 for nothing new; up to 1 for much that is new and that speaks of the task."""
    if not step["ok"] or is_miss(step) or stall_reason(step, earlier):
        return 0.0
    seen = {line.strip() for old in earlier[-_PROBE_MEMORY:] for line in old["observation"].splitlines()}
    fresh = [line for line in step["observation"].splitlines() if line.strip() and line.strip() not in seen]
    if not fresh or purpose(step) == "echo":
        return 0.0
    found, wanted = terms("\n".join(fresh)), terms(task)
    relevance = len(found & wanted) / len(wanted) if wanted else 0.0
    amount = min(1.0, len(found - wanted) / _PLENTY_OF_TERMS)
    return round(0.1 + 0.15 * amount + 0.75 * sqrt(relevance), 3)


def _is_worth_another_look(history: list[dict[str, Any]], repeats: list[int]) -> bool:
    """After a change that had not been made before; or, once, after reading other things."""
    before, since = history[: repeats[-1] + 1], history[repeats[-1] + 1 :]
    if {old["a"] for old in since if old["w"]} - {old["a"] for old in before}:
        return True
    others = {old["a"] for old in since if not (old["m"] or old["e"])}
    return len(repeats) == 1 and len(others) >= _WORTH_A_REREAD


def _patience(step: Step) -> int:
    """How often the same answer may come again, because the model is waiting for a job."""
    if not step["ok"]:
        return 0
    action = step["action"]
    if regex(_PAUSE).search(command_of(action) or " ".join([action["tool"], *action["args"]])):
        return _MOST_WAITS
    is_under_way = len(step["observation"]) <= _SHORT_CHARS and regex(_UNDER_WAY).search(step["observation"])
    reads = step.get("effect") == "read_only" or purpose(step) == "read"
    # To a call that starts a job, "queued" is a receipt, and asking again starts another.
    only_asks = reads or regex(_ASKS_FOR_STATE).search(command_of(action) or action["tool"])
    return _MOST_POLLS if is_under_way and only_asks else 0


def _error_digest(step: Step, result: str) -> int:
    if step["ok"] and (len(result) > _SHORT_CHARS or not reports_failure(step["observation"])):
        return 0
    if command_of(step["action"]) is not None:
        return _digest(result)
    wording = without_subject(result[:_SHORT_CHARS], step["action"])
    return _digest(wording if step["ok"] else regex(r"\d+").sub("", wording))


def _is_new_error(step: Step, history: list[dict[str, Any]]) -> bool:
    """A command that fails in a new way tells something, and so does an error that replaces another."""
    error = marks_of(step)["e"]
    if any(old["e"] == error for old in history):
        return False
    if command_of(step["action"]) is not None:
        return True
    is_about_the_call = step.get("failure", "error") in ("error", "not_found")
    return is_about_the_call and bool(history and history[-1]["e"])


def _absence_is_a_finding(
    step: Step, earlier: Sequence[Step], history: list[dict[str, Any]], task: str
) -> bool:
    """An exact check, such as grep, proves an absence. So does asking once for what the user named."""
    action = step["action"]
    if is_exact_check(action):
        return sum(old["m"] for old in history[-_MOST_EMPTY_CHECKS:]) < _MOST_EMPTY_CHECKS
    if not (history and history[-1]["m"]):
        return False  # one stall alone has no consequence
    asked, asked_before = terms(said(action)), terms(said(earlier[-1]["action"]))
    if asked and asked_before and (asked <= asked_before or asked_before <= asked):
        return False
    request = fold(task)
    subjects = [fold(value).strip() for _, value in leaves(action["args"])]
    return bool(subjects) and all(_names(request, subject) for subject in subjects)


def _names(request: str, subject: str) -> bool:
    is_telling = len(subject) > 1 or subject.isdigit()
    if not is_telling or subject not in request:
        return False
    return re.search(rf"(?<![a-z0-9]){re.escape(subject)}(?![a-z0-9])", request) is not None


def _digest(text: str) -> int:
    """48 bits, which every JSON reader keeps exactly."""
    data = text.encode(errors="surrogatepass")
    return zlib.crc32(data) << 16 | zlib.adler32(data) >> 16
