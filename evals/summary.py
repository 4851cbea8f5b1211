"""The figures of a run."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from .results import Result
from .scoring import wilson_interval

_COSTS = ("model_calls", "input_tokens", "output_tokens", "seconds")


def summarize(results: Sequence[Result]) -> dict[str, Any]:
    """Costs are totals. `exact_match` and `f1` are means over the tasks that have an `answer`."""
    backed = [result for result in results if result.status == "backed"]
    matches = [result.exact_match for result in results if result.exact_match is not None]
    overlaps = [result.f1 for result in results if result.f1 is not None]
    return {
        **_accuracy(results),
        "exact_match": fmean(matches) if matches else None,
        "f1": fmean(overlaps) if overlaps else None,
        "backed": len(backed),
        "backed_wrong": sum(not result.right for result in backed),
        "errors": sum(result.status == "error" for result in results),
        **{name: round(sum(getattr(result, name) for result in results), 3) for name in _COSTS},
        "by_split": _grouped(results, "split"),
        "by_kind": _grouped(results, "kind"),
    }


def describe_accuracy(figures: dict[str, Any]) -> str:
    low, high = figures["interval"]
    return f"{figures['right']}/{figures['tasks']} = {figures['accuracy']:.0%} ({low:.0%} to {high:.0%})"


def describe_progress(position: int, total: int, result: Result) -> str:
    verdict = "right" if result.right else "wrong"
    status = f", {result.status}" if result.status else ""
    answer = " ".join(result.answer.split())
    shown = answer if len(answer) <= 80 else answer[:79] + "…"
    return f"[{position}/{total}] {result.id}: {verdict}{status}, {result.seconds:.1f} s: {shown}"


def _accuracy(results: Sequence[Result]) -> dict[str, Any]:
    right, total = sum(result.right for result in results), len(results)
    return {
        "tasks": total,
        "right": right,
        "accuracy": right / total,
        "interval": wilson_interval(right, total),
    }


def _grouped(results: Sequence[Result], field: str) -> dict[str, dict[str, Any]]:
    names = sorted({getattr(result, field) for result in results} - {None})
    return {
        name: _accuracy([result for result in results if getattr(result, field) == name]) for name in names
    }
