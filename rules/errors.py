"""Tells one kind of failure from another."""

from collections.abc import Sequence

from ..state.records import Failure, Step


def classify(error: BaseException) -> Failure:
    if isinstance(error, PermissionError):
        return "permission"
    if isinstance(error, FileNotFoundError):
        return "not_found"
    if isinstance(error, TimeoutError | ConnectionError):
        return "transient"
    return classify_text(str(error))


def classify_text(text: str) -> Failure:
    text = text.lower()
    if "permission denied" in text:
        return "permission"
    if "not found" in text or "no such" in text:
        return "not_found"
    return "transient" if "timed out" in text or "temporarily" in text else "error"


def reports_failure(text: str) -> bool:
    return text.startswith(("Error:", "Traceback (most"))


def unrecovered(steps: Sequence[Step]) -> list[Step]:
    return [
        step
        for index, step in enumerate(steps)
        if not step["ok"] and not any(s["ok"] and s["action"] == step["action"] for s in steps[index:])
    ]
