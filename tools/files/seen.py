"""What the model has been shown of each file, so that a write cannot erase what it never saw.

Each step's notes hold `{"files": {name: {"version", "extent"}}}`. The text itself is in the observations.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any, Literal

from ...state.records import with_sub_agents
from ..context import current_call
from .secrets import file_secrets
from .text import page_lines

_CLOCK_TICK_S = 0.01  # by which a file's time may lag


@dataclass(frozen=True)
class Seen:
    version: str | None  # a SHA-256; None if the model's own command left an unknown one
    # "all" was shown at once or written by the model; "none" of a file that its command or query made.
    extent: Literal["all", "part", "none"]

    def is_current(self, version: str) -> bool:
        return self.version in (None, version)


def version_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def note_seen(name: str, seen: Seen) -> None:
    if call := current_call():
        call.notes.setdefault("files", {})[name] = asdict(seen)


def note_read(name: str, version: str, is_whole: bool) -> None:
    """A second look at one page takes nothing away from what is known of the same version."""
    is_known = is_whole or last_seen(name) == Seen(version, "all")
    note_seen(name, Seen(version, "all" if is_known else "part"))


def last_seen(name: str, changed_at: float = 0) -> Seen | None:
    """None for a file that this thread has neither read nor changed. `changed_at` is the file's ctime."""
    seen = None
    for step in _steps():
        notes = step.get("notes", {})
        change = _change(step, name)
        if note := notes.get("files", {}).get(name):
            is_excerpt = "stored" in step and step["action"]["tool"] == "read_file"
            seen = Seen(note["version"], "part" if is_excerpt else note["extent"])
        elif change or (seen and _may_have_changed(step, changed_at)):
            seen = Seen(change.get("sha256"), "part" if seen and seen.extent == "part" else "none")
    return seen


def was_just_shown(name: str, text: str) -> bool:
    """Whether another tool, such as `cat` in the shell, has since shown all of `text`."""
    shown = file_secrets().redact(text).strip()
    return any(shown in step["observation"] for step in _steps_since(name))


def was_printed(name: str, text: str) -> bool:
    """Whether a command has since named the file and shown its start or its end, as `cat` and `head` do."""
    for step in _steps_since(name):
        if name.rpartition("/")[2] in str(step["action"]["args"].get("command", "")):
            lines = list(filter(None, _comparable(text)))
            if {*lines[:1], *lines[-1:]} & set(_comparable(step["observation"])):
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


def _change(step: Mapping[str, Any], name: str) -> dict[str, str]:
    """What undo saw the step do to the file."""
    return next((change for change in step.get("notes", {}).get("changes", ()) if change["path"] == name), {})


def _may_have_changed(step: Mapping[str, Any], changed_at: float) -> bool:
    """Undo lists only so many changes. With no thread it lists none, and notes when the command began."""
    notes = step.get("notes", {})
    if "began" in notes:
        return bool(-_CLOCK_TICK_S <= changed_at - notes["began"] <= step.get("seconds", 0))
    return "more_changes" in notes


def _steps_since(name: str) -> list[Mapping[str, Any]]:
    """The steps that worked, since the last that read or changed the file."""
    later = takewhile(lambda step: not (_is_about(step, name) or _change(step, name)), reversed(_steps()))
    return [step for step in later if step["ok"]]


def _steps() -> list[Mapping[str, Any]]:
    call = current_call()
    return list(with_sub_agents(call.steps)) if call else []
