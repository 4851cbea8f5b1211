"""write_file and edit_file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...rules.secrets.placeholders import PLACEHOLDER
from ...rules.secrets.redaction import has_placeholder, redact, restore
from ..base import Review, ReviewedTool, ToolFailure
from ..builtin import PAGE_CHARS, declare
from ..workspace import Workspace
from .diffs import closest_match, unified_diff
from .documents import decode_text, is_document, read_bytes
from .save import encode_as, save, writable
from .text import TextFile, unify_newlines

_LOOKALIKE = re.compile(r"REDACTED|[\[<]redacted")


@dataclass(frozen=True)
class _Change:
    path: str
    data: bytes
    diff: str  # empty if the file would stay as it is
    created: bool = False


def write_file_tool(workspace: Workspace) -> ReviewedTool:
    def plan(path: str, content: str) -> _Change:
        real = writable(workspace, path)
        if real.exists() or is_document(real):
            before = _load(workspace, path)
            if before.text:
                return _change(workspace, path, before, _with_secrets(unify_newlines(content), before, path))
        # With no line endings to keep, the content's own are used.
        form = _load(workspace, path) if real.exists() else TextFile("")
        diff = unified_diff("", unify_newlines(content), workspace.display(real), created=not real.exists())
        return _Change(path, encode_as(form, content, path), diff, created=not real.exists())

    def write_file(path: str, content: str) -> str:
        """Create or overwrite a file."""
        return _apply(workspace, plan(path, content))

    return declare(write_file, "idempotent", _reviewer(workspace, plan))


def edit_file_tool(workspace: Workspace) -> ReviewedTool:
    def plan(path: str, old: str, new: str) -> _Change:
        before = _load(workspace, path)
        return _change(
            workspace, path, before, _edited(before, unify_newlines(old), unify_newlines(new), path)
        )

    def edit_file(path: str, old: str, new: str) -> str:
        """Replace the exact text old with new."""
        return _apply(workspace, plan(path, old, new))

    return declare(edit_file, "side_effect", _reviewer(workspace, plan))


def _reviewer(workspace: Workspace, plan: Callable[..., _Change]) -> Callable[[dict[str, Any]], Review]:
    def review(arguments: dict[str, Any]) -> Review:
        try:
            workspace.resolve(arguments["path"], write=True)
        except ToolFailure as refusal:
            return Review("deny", str(refusal), failure=refusal.kind)
        if workspace.yes:
            return Review()
        change = plan(**arguments)
        return Review("ask", f"It writes {change.path}.", change.diff)

    return review


def _load(workspace: Workspace, path: str) -> TextFile:
    real = writable(workspace, path)
    if is_document(real):
        raise ToolFailure(
            f"{path} is not plain text, and text would ruin it. Write a .md or .csv file instead."
        )
    data = read_bytes(real, path)
    decoded = decode_text(data, path)
    if decoded.encode(decoded.text) != data:
        raise ToolFailure(
            f"{path} has bytes that are not valid {decoded.encoding}, and saving would lose them. "
            "Write a new file instead."
        )
    return decoded


def _edited(before: TextFile, old: str, new: str, path: str) -> str:
    if not old and before.text:
        raise ToolFailure("old is empty. Give the exact text to replace; to add text, repeat old inside new.")
    if old == new:
        raise ToolFailure("old and new are the same, so nothing would change.")
    # The edit is placed in the text that the model saw, so that it cannot land inside a secret.
    seen = redact(before.text)
    if has_placeholder(old) and old not in seen:  # personal data is hidden too, on request
        seen = personal if old in (personal := redact(before.text, personal=True)) else seen
    places = _places(old, seen)
    if not places and old in before.text and redact(old) != old:  # the user gave the secret itself
        seen, places = before.text, _places(old, before.text)
    if not places:
        near = closest_match(seen, old)
        hint = (
            f"The closest match is at line {near[0]}:\n{near[1]}"
            if near
            else "Read the file, then copy from it."
        )
        raise ToolFailure(f"The old text was not found in {path}. {hint}")
    if len(places) > 1:
        lines = dict.fromkeys(str(seen.count("\n", 0, place) + 1) for place in places)
        raise ToolFailure(
            f"The old text occurs more than once in {path} (line {', '.join(lines)}). "
            "Include more of the text around it."
        )
    edited = seen[: places[0]] + new + seen[places[0] + len(old) :]
    if before.text.count(old) == 1 and "REDACTED" not in new:
        direct = before.text.replace(old, new)
        if redact(direct) == redact(edited):
            return direct
    return _with_secrets(edited, before, path)


def _places(old: str, text: str) -> list[int]:
    """The first few places of `old`, but for those that cut through a placeholder."""
    inside = {at for found in re.finditer(PLACEHOLDER, text) for at in range(found.start() + 1, found.end())}
    places: list[int] = []
    start = -1
    while len(places) < 10 and (start := text.find(old, start + 1)) >= 0:
        places += [] if inside & {start, start + len(old)} else [start]
    return places


def _with_secrets(text: str, before: TextFile, path: str) -> str:
    """`text` with the file's real secrets where it has their placeholders."""
    if "redacted" not in text.lower() or redact(before.text, personal=True) == before.text:
        return text
    try:
        restored = restore(text, before.text)
        gained = len(_LOOKALIKE.findall(restored)) > len(_LOOKALIKE.findall(before.text))
        if gained and _hidden(restored) < _hidden(before.text):
            raise ValueError("Copy each placeholder exactly as read_file shows it.")
    except ValueError as error:
        raise ToolFailure(f"{path} was not changed, because a real secret could be lost. {error}") from None
    return restored


def _hidden(text: str) -> int:
    return redact(text, personal=True).count("[REDACTED:") - text.count("[REDACTED:")


def _change(workspace: Workspace, path: str, before: TextFile, after: str) -> _Change:
    after = after.removeprefix("\ufeff") if before.encoding != "utf-8" else after
    name = workspace.display(writable(workspace, path))
    diff = unified_diff(before.text, after, name) if after != before.text else ""
    return _Change(path, encode_as(before, after, path), diff)


def _apply(workspace: Workspace, change: _Change) -> str:
    if not change.diff:
        return f"{change.path} already has this content."
    save(workspace, change.path, change.data)
    diff = change.diff.split("\n", 2)[2].rstrip("\n")
    if len(diff) > PAGE_CHARS // 2:
        diff = diff[: PAGE_CHARS // 2].rpartition("\n")[0] + "\n[The rest of the diff is not shown]"
    if change.created and has_placeholder(change.data.decode()):
        diff += "\n[The file holds the placeholder itself, not the secret]"
    return f"{'Created' if change.created else 'Changed'} {change.path}\n{diff}".rstrip("\n")
