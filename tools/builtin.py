"""What every built-in file tool has in common."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ..state.records import Effect, Failure
from .base import Review, ReviewedTool, ToolFailure
from .context import current_call

# Below the 8,000 characters that the model is shown of one result, with room for a closing note.
PAGE_CHARS = 7000
_FAILURES: dict[type[OSError], Failure] = {
    FileNotFoundError: "not_found",
    NotADirectoryError: "not_found",
    PermissionError: "permission",
}


def declare(
    function: Callable[..., Any], effect: Effect, review: Callable[[dict[str, Any]], Review] | None = None
) -> ReviewedTool:
    """A tool named and described by `function`. Its docstring is sent with every request: keep it short."""
    tool = ReviewedTool.from_function(function, metadata={"effect": effect}, review=review)
    assert isinstance(tool, ReviewedTool)
    return tool


@contextmanager
def os_errors(path: str) -> Iterator[None]:
    """Report an OS error in its own words, with the path as the model knows it."""
    try:
        yield
    except OSError as error:
        raise ToolFailure(f"{error.strerror or error}: {path}", _FAILURES.get(type(error), "error")) from None


class MissingExtra(ToolFailure):
    def __init__(self, what: str, extra: str) -> None:
        super().__init__(
            f'{what} needs the extra "{extra}". In the react-loop clone: pip install ".[{extra}]"'
        )


def is_abandoned() -> bool:
    """Whether nobody waits for this call any more, so that long work should stop."""
    call = current_call()
    return call is not None and (call.cancelled.is_set() or time.monotonic() > call.deadline)


def clip(text: str, width: int, around: int = 0) -> str:
    """At most `width` characters near the position `around`. Redact `text` first."""
    start = max(0, min(around - width // 3, len(text) - width))
    return "…" * (start > 0) + text[start : start + width] + "…" * (start + width < len(text))
