"""What a model call can end in, short of a reply."""

from typing import Any


class ToolsRefused(Exception):
    """The model takes no native tools. Ask again with the text protocol."""


class ContextOverflow(Exception):
    """The prompt is too long. `limit` is the model's size in tokens, if the endpoint stated it."""

    def __init__(self, limit: int | None = None) -> None:
        super().__init__(limit)
        self.limit = limit

    def __str__(self) -> str:
        size = f" of {self.limit} tokens" if self.limit else ""
        return f"The prompt exceeds the model's context{size}."


class ErrorInBody(Exception):
    """A success response that holds an error."""

    def __init__(self, body: Any, headers: Any = None) -> None:
        super().__init__(body)
        self.body, self.headers = body, headers


class NotACompletion(Exception):
    """A success response with no choices in it."""


class StreamStalled(Exception):
    """A stream began and then fell silent."""


class StreamUnfinished(Exception):
    """A stream ended with no finish reason, so its text may be cut."""
