"""The files that a glob matches."""

import math
import os
from fnmatch import fnmatchcase
from pathlib import Path

import bracex

from ..base import ToolFailure
from ..workspace import Workspace
from .names import locate, on_screen
from .walk import walk

_MOST_ALTERNATIVES = 100


def is_glob(workspace: Workspace, path: str) -> bool:
    has_marks = _has_wildcard(path) or len(_alternatives(path)) > 1
    return has_marks and not os.path.lexists(locate(workspace, path))


def matching_files(
    workspace: Workspace, pattern: str, unread: list[str] | None = None, passed: list[str] | None = None
) -> dict[str, Path]:
    """By the name shown. `**` stands for any depth, and `{a,b}` for either. The lists are as for `walk`."""
    by_top: dict[Path, list[tuple[str, ...]]] = {}
    for alternative in _alternatives(pattern):
        top, globs = _split(workspace, alternative)
        by_top.setdefault(top, []).append(globs)
    found = {}
    for top, choices in by_top.items():
        depth = max(math.inf if "**" in globs else len(globs) for globs in choices)
        for name, entry in walk(workspace, top, ignore=False, depth=depth, unread=unread, passed=passed):
            names = tuple(map(_folded, Path(entry.path).relative_to(top).parts))
            if any(_fits(names, globs) for globs in choices):
                found[name] = Path(entry.path)
    return found


def _alternatives(pattern: str) -> list[str]:
    """The pattern itself is one of them, since a real name may have braces."""
    if "{" not in pattern:
        return [pattern]
    try:
        expanded = bracex.expand(pattern, keep_escapes=True, limit=_MOST_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        raise ToolFailure(f"{pattern} has over {_MOST_ALTERNATIVES} alternatives. Use * instead.") from None
    return list(dict.fromkeys([*expanded, pattern]))


def _split(workspace: Workspace, pattern: str) -> tuple[Path, tuple[str, ...]]:
    """The folder that the pattern starts in, and a glob for each level below it."""
    parts, fixed = Path(pattern).parts, 0
    while fixed < len(parts) and os.path.isdir(workspace.root / Path(*parts[: fixed + 1]).expanduser()):
        fixed += 1
    globs: list[str] = []
    for part in map(_folded, parts[fixed:]):
        globs += ["**", part[1:]] if part.startswith("**") and part != "**" else [part]
    return locate(workspace, str(Path(*parts[:fixed]))), tuple(globs or ["**"])


def _has_wildcard(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def _folded(name: str) -> str:
    """Case is ignored, so that *.csv does not silently leave out EXPORT.CSV."""
    return on_screen(name).casefold()


def _fits(names: tuple[str, ...], globs: tuple[str, ...]) -> bool:
    if not names or not globs:
        return not names and not globs
    if globs[0] == "**":
        return len(globs) == 1 or any(_fits(names[skip:], globs[1:]) for skip in range(len(names)))
    # Brackets may be a choice of letters, or part of a name such as [id].tsx.
    fits = fnmatchcase(names[0], globs[0]) or fnmatchcase(names[0], globs[0].replace("[", "[[]"))
    return fits and _fits(names[1:], globs[1:])
