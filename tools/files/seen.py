"""What the model has been shown of each file, so that a write cannot erase what it never saw.

Each step's notes hold `{"files": {name: {"version", "whole"}}}`. The text itself is in the observations.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ...state.records import with_sub_agents
from ..context import current_call
from .secrets import file_secrets
from .text import page_lines


@dataclass(frozen=True)
class Seen:
    version: str | None  # a SHA-256; None if the model's own command left an unknown one
    whole: bool  # all of it was shown at once, or the model wrote it

    def is_current(self, version: str) -> bool:
        return self.version in (None, version)


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def note_seen(name: str, seen: Seen) -> None:
    if call := current_call():
        call.notes.setdefault("files", {})[name] = asdict(seen)


def note_read(name: str, version: str, is_whole: bool) -> None:
    """A second look at one page takes nothing away from what is known of the same version."""
    seen = Seen(version, is_whole or last_seen(name) == Seen(version, whole=True))
    note_seen(name, seen)


def last_seen(name: str) -> Seen | None:
    """None for a file that was never read or written in this thread."""
    seen = None
    for step in _steps():
        notes = step.get("notes", {})
        if note := notes.get("files", {}).get(name):
            is_excerpt = "stored" in step and step["action"]["tool"] == "read_file"
            seen = Seen(note["version"], note["whole"] and not is_excerpt)
        elif seen:
            for change in notes.get("changes", ()):  # what undo saw the model's own command do
                if change["path"] == name:
                    seen = Seen(change.get("sha256"), seen.whole)
    return seen


def was_just_shown(name: str, text: str) -> bool:
    """Whether another tool, such as `cat` in the shell, has shown all of `text` since the last read."""
    shown = file_secrets().redact(text).strip()
    for step in reversed(_steps()):
        if _is_about(step, name):
            break
        if step["ok"] and shown in step["observation"]:
            return True
    return False


def unseen_lines(name: str, text: str, kept: str = "") -> list[int]:
    """The numbers of the lines of `text` that were never shown, and that `kept` does not have either."""
    pages: set[str] = set()
    others: list[str] = []
    for step in _steps():
        if step["ok"] and step["action"]["tool"] != "read_file":
            others += [step["observation"], str(step["action"]["args"].get("new", ""))]
        elif step["ok"] and _is_about(step, name):
            pages.add(step["observation"])
    known = Counter(_comparable("\n".join(pages))) | Counter(_comparable(kept))
    elsewhere = "\n".join(_comparable("\n".join(others)))
    unseen: list[int] = []
    for number, line in enumerate(_comparable(text), 1):
        known[line] -= 1
        # One unseen line settles it, so the rest are not searched for.
        if line and known[line] < 0 and (unseen or line not in elsewhere):
            unseen.append(number)
    return unseen


def _comparable(text: str) -> list[str]:
    return [line.strip() for line in page_lines(file_secrets().redact(text))]


def _is_about(step: Mapping[str, Any], name: str) -> bool:
    return name in step.get("notes", {}).get("files", {})


def _steps() -> list[Mapping[str, Any]]:
    call = current_call()
    return list(with_sub_agents(call.steps)) if call else []
