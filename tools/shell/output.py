"""Text from a command's output."""

import re

from ...state.charset import decode
from ..files.text import unify_newlines

# Redaction would miss a secret with colour codes after its label, or in a piece of UTF-16.
_NOT_TEXT = re.compile(r"\x1b\[[0-9;]*[mK]|\0")


def output_text(data: bytes) -> str:
    return unify_newlines(_NOT_TEXT.sub("", decode(data).text))
