"""A file's text with placeholders for its secrets, and back."""

import re
from secrets import token_bytes

from ...rules.secrets.placeholders import PLACEHOLDER
from ...rules.secrets.thread import Secrets, UnknownPlaceholder
from ..base import ReviewedTool, ToolFailure
from ..context import current_call

_LOOKALIKE = re.compile(r"REDACTED|[\[<]redacted")
# Outside an agent no thread remembers a placeholder, so a value must get the same one in each call.
_KEY = token_bytes(16)


def file_secrets() -> Secrets:
    call = current_call()
    return call.secrets if call else Secrets(key=_KEY)


def keeps_placeholders(tool: ReviewedTool) -> ReviewedTool:
    """The tool compares its arguments with redacted text, so they must reach it as they were written."""
    tool.metadata = {**(tool.metadata or {}), "placeholders": "keep"}
    return tool


def redacted(text: str, secrets: Secrets) -> str:
    secrets.note_literals(text)
    return secrets.redact(text)


def with_secrets(text: str, before: str, path: str, secrets: Secrets) -> str:
    """`text` with the real values for its placeholders. `before` is what the file holds now."""
    if "redacted" not in text.lower():
        return text
    secrets.places(before)
    # What only looks like a placeholder, and is really in the file, stays as it is.
    literals = "|".join(map(re.escape, set(re.findall(PLACEHOLDER, before))))
    pieces = re.split(f"({literals})", text) if literals else [text]
    try:
        pieces[::2] = secrets.restore(pieces[::2])
    except UnknownPlaceholder as error:
        raise ToolFailure(f"{path} was not written. {error}", "refused") from None
    return "".join(pieces)


def check_none_miscopied(before: str, after: str, path: str) -> None:
    """A file that is written back must not get `[REDACTED]` where it had a secret."""
    if len(_LOOKALIKE.findall(after)) <= len(_LOOKALIKE.findall(before)):
        return
    if any(before[place.start : place.end] not in after for place in file_secrets().places(before)):
        raise ToolFailure(
            f"{path} was not written, because a real secret could be lost. Copy each placeholder exactly as "
            "read_file shows it. To take a secret out, use edit_file.",
            "refused",
        )
