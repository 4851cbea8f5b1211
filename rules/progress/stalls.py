"""Whether a round brought anything new."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from math import sqrt
from typing import Any

from ...state.records import Step
from ..text import terms
from .actions import action_key, changes_something, purpose, runs_tests
from .misses import denial_of, is_miss
from .noise import without_noise

__all__ = ["action_key", "digests_of", "marks_of", "score_probe", "stall_reason", "stalled_streaks"]

_MARKS_VERSION = 2
_PROBE_MEMORY = 50  # steps that a probe's lines are compared with
_PLENTY_OF_TERMS = 20


def marks_of(step: Step) -> dict[str, Any]:
    """Digests of a step, so that no later step has to read it again.

    `a` is the action, `r` the result as a repeat of that action would see it, `o` the result as
    another action would, and `w` says that the step changed something.
    """
    marks = step.get("marks")
    if marks and marks.get("v") == _MARKS_VERSION:
        return marks
    repeated, compared = without_noise(step["observation"])
    action = action_key(step["action"])
    # A verdict is about what was asked: "false" or "1 passed" says something new of each new subject.
    is_verdict = compared.lower() in ("true", "false") or ("pass" in compared and runs_tests(step["action"]))
    return {
        "v": _MARKS_VERSION,
        "a": _digest(action),
        "r": _digest(repeated),
        "o": _digest(action + compared if is_verdict else denial_of(compared, step["action"]) or compared),
        "w": int(step["ok"] and not step.get("miss") and changes_something(step)),
    }


def digests_of(step: Step) -> set[int]:
    """A step can only repeat or match an earlier one with which it shares one of these."""
    marks = marks_of(step)
    return {marks["a"], marks["o"]}


def stall_reason(step: Step, earlier: Sequence[Step]) -> str | None:
    """Why this step made no progress after the turn's `earlier` steps, or None if it made some."""
    if step.get("polls") or step.get("kind") == "verify":
        return None
    marks = marks_of(step)
    action, result, wrote = marks["a"], marks["o"], marks["w"]
    writes: set[int] = set()  # what was written since the step that the scan has reached
    repeated = matched = None
    for index in range(len(earlier) - 1, -1, -1):
        old = earlier[index].get("marks")
        if not old or old["v"] != _MARKS_VERSION:
            old = marks_of(earlier[index])
        if old["a"] == action and earlier[index].get("kind") != "verify":
            if (
                writes
                and (not wrote or purpose(step) == "run")
                and _is_new_work(writes, earlier[:index], step)
            ):
                return None
            if old["r"] == marks["r"]:
                repeated = earlier[index]
                break
            writes.clear()
        elif old["w"]:
            writes.add(old["a"])
        elif old["o"] == result and not writes and earlier[index].get("kind") != "verify":
            matched = earlier[index]
    if repeated:
        return f"it repeats step {repeated['n']} and brought nothing different"
    if not step["ok"]:
        return "it failed, so it added no new fact"
    if wrote:
        return None
    if is_miss(step):
        return "it found nothing"
    return f"it returned the same as step {matched['n']}" if matched else None


def stalled_streaks(steps: Sequence[Step]) -> Iterator[list[tuple[Step, str]]]:
    """Each run of consecutive rounds without progress, as each round's last step and reason."""
    marked: list[Step] = []
    seen: set[int] = set()
    rounds: dict[object, list[tuple[Step, str | None]]] = {}
    for index, step in enumerate(steps):
        step = {**step, "marks": marks_of(step)}
        earlier = marked if seen & digests_of(step) else ()
        if step.get("kind") != "verify":
            key = (step["turn"], step["round"]) if "round" in step else index
            rounds.setdefault(key, []).append((step, stall_reason(step, earlier)))
        marked.append(step)
        seen |= digests_of(step)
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


def _is_new_work(writes: set[int], before: Sequence[Step], step: Step) -> bool:
    """Whether looking again is worth it: something was written that had not been written before."""
    if step.get("failure") in ("refused", "not_run"):
        return False
    return bool(writes.difference(marks_of(old)["a"] for old in before))


def _digest(text: str) -> int:
    """48 bits, which every JSON reader keeps exactly."""
    data = text.encode(errors="surrogatepass")
    return zlib.crc32(data) << 16 | zlib.adler32(data) >> 16
