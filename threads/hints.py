"""What memory carries from one thread into the prompts and records of another."""

import re
from typing import Any

from ..rules.secrets.data import rewritten

_HINT = re.compile(r'^- (?:finding|lesson) from ".*$', re.M)
_LEFT_OUT = "- (recalled from another thread, and left out)"


def without_hints(value: Any) -> Any:
    def rewrite(item: str | int, _: str) -> str | int:
        return _HINT.sub(_LEFT_OUT, item) if isinstance(item, str) and ' from "' in item else item

    return rewritten(value, rewrite)


def hint_text(memory: dict[str, Any]) -> str:
    """A memory as a hint words it, before it is framed."""
    return f'from "{memory["task"]}": {memory["text"]}'
