"""Gives placeholders their values back in what is written."""

import re

from ...rules.secrets.redaction import redact, restore
from ..base import ToolFailure

_LOOKALIKE = re.compile(r"REDACTED|[\[<]redacted")


def with_secrets(text: str, before: str, path: str) -> str:
    """`text` with the file's real secrets where it has their placeholders."""
    if "redacted" not in text.lower() or redact(before, personal=True) == before:
        return text
    try:
        restored = restore(text, before)
        gained = len(_LOOKALIKE.findall(restored)) > len(_LOOKALIKE.findall(before))
        if gained and _hidden(restored) < _hidden(before):
            raise ValueError("Copy each placeholder exactly as read_file shows it.")
    except ValueError as error:
        raise ToolFailure(f"{path} was not changed, because a real secret could be lost. {error}") from None
    return restored


def _hidden(text: str) -> int:
    return redact(text, personal=True).count("[REDACTED:") - text.count("[REDACTED:")
