"""What a tool can tell the loop beyond its result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.tools import StructuredTool

from ..rules.secrets.thread import Secrets
from ..state.records import Effect, Failure


class Miss(str):
    """Return this from a tool to say that it worked and found nothing."""


class ToolFailure(Exception):
    """Raise this from a tool to have `message` recorded as it is, with no exception name before it."""

    def __init__(self, message: str, kind: Failure = "error") -> None:
        super().__init__(message)
        self.kind: Failure = kind


@dataclass(frozen=True)
class Review:
    """A tool's own verdict on one call, given before it runs."""

    decision: Literal["allow", "ask", "deny"] = "allow"
    reason: str = ""  # for "deny", the observation; for "ask", why approval is needed
    preview: str = ""  # the exact command or diff, for the person who approves
    effect: Effect | None = None  # of this call, where it differs from the tool's
    red_line: bool = False  # a denial that ends the run
    failure: Failure = "refused"  # how a denial is recorded
    # The version of whatever the preview rests on. If it has changed since approval, the call is not run.
    basis: str = ""
    # Set where nothing is special about an "ask", so that the user's standing "always" may answer it.
    routine: Literal["command", "edit"] | None = None


class ReviewedTool(StructuredTool):
    """A tool with a policy of its own. The built-in tools are of this kind.

    `review` gets the validated arguments. It may read files but changes nothing, because it runs more
    than once for a call. A `ToolFailure` raised by it is a denial.
    """

    review: Callable[[dict[str, Any]], Review] | None = None
    # Gets the id of a turn that has ended, to stop whatever the tool left running.
    end_turn: Callable[[str], None] | None = None
    # Tells the thread's secrets, before each call, the values that this tool might reveal.
    teach: Callable[[Secrets], None] | None = None
    workspace: Any = None  # of a built-in tool; a `verify` command is confined to it too
