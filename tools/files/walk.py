"""Which files a tool sees in a folder."""

import math
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from ...state.charset import decode
from ..base import ToolFailure
from ..workspace import Workspace, for_system, shown_name
from .documents import MB, read_bytes

_NEVER = {".git", ".hg", ".svn", "node_modules", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]  # each with the folder that it speaks for, innermost first


def locate(workspace: Workspace, path: str, *, write: bool = False) -> Path:
    """Resolve `path`, or the one existing file whose name looks the same on screen."""
    real = workspace.resolve(path, write=write)
    if not os.path.lexists(real):
        spellings = (unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        slashed = path.strip().replace("\\", "/").removeprefix("/" if path.startswith("\\") else "")
        for spelling in (*spellings, slashed, _in_gbk(workspace, path)):
            if os.path.lexists(other := workspace.resolve(spelling, write=write)):
                return other
    return real


def _in_gbk(workspace: Workspace, path: str) -> str:
    """An archive from Chinese Windows unpacks to names in GBK, which the shell's output shows as Chinese."""
    found = Path()
    for part in Path(path).parts:
        spellings = [for_system(part)]
        with suppress(UnicodeError):
            spellings.append(os.fsdecode(part.encode("gbk")))
        found /= next((name for name in spellings if os.path.lexists(workspace.root / found / name)), part)
    return str(found)


def enclosing_repository(root: Path) -> Path | None:
    """The git repository that `root` is a subfolder of."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    return None if top == root else top


def is_glob(workspace: Workspace, path: str) -> bool:
    return any(mark in path for mark in "*?[") and not os.path.lexists(locate(workspace, path))


def matching_files(workspace: Workspace, pattern: str, unread: list[str] | None = None) -> dict[str, Path]:
    """The files that a glob matches, by the name shown. `**` stands for any depth."""
    parts = Path(pattern).parts
    fixed = next((index for index, part in enumerate(parts) if any(mark in part for mark in "*?[")), 0)
    top = locate(workspace, str(Path(*parts[:fixed])))
    depth = math.inf if "**" in pattern else len(parts) - fixed
    return {
        name: Path(entry.path)
        for name, entry in walk(workspace, top, ignore=False, depth=depth, unread=unread)
        if _fits(Path(entry.path).relative_to(top).parts, parts[fixed:])
    }


def _fits(names: tuple[str, ...], globs: tuple[str, ...]) -> bool:
    if not names or not globs:
        return not names and not globs
    if globs[0] == "**":
        return len(globs) == 1 or any(_fits(names[skip:], globs[1:]) for skip in range(len(names)))
    # Case is ignored, so that *.csv does not silently leave out EXPORT.CSV.
    name, glob = (unicodedata.normalize("NFC", shown_name(text)).casefold() for text in (names[0], globs[0]))
    return fnmatchcase(name, glob) and _fits(names[1:], globs[1:])


def walk(
    workspace: Workspace,
    top: Path,
    *,
    ignore: bool = True,
    depth: float = math.inf,
    unread: list[str] | None = None,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files under the resolved folder `top`, each with its name as it is shown, in a steady order.

    A link to a folder is not followed, and a link to a file only if that file may be read.
    `unread` is told of each folder that cannot be listed.
    """
    rules: _Rules = ()
    if ignore:
        rules = _outer_rules(workspace, top)
        for parent in reversed(top.parents):
            if any(parent.is_relative_to(root) for root in workspace.roots):
                rules = _with_rules(workspace, str(parent), rules)
        if _is_ignored(f"{top}/", rules):  # whoever names an ignored folder wants to see in it
            rules = ()
    pending, home = [(str(top), rules, 1)], str(workspace.home)
    while pending:
        folder, rules, level = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            if unread is not None:
                unread.append(f"{error.strerror}: {workspace.display(Path(folder))}/")
            continue
        names = {entry.name for entry in entries}
        if "pyvenv.cfg" in names and folder != str(top):
            continue
        if ignore and names & {".gitignore", ".git"}:
            rules = _with_rules(workspace, folder, rules)
        prefix, folders = f"{workspace.display(Path(folder))}/".removeprefix("./"), []
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if (
                    entry.name not in _NEVER
                    and entry.path != home
                    and not _is_ignored(f"{entry.path}/", rules)
                ):
                    folders.append((entry.path, rules, level + 1))
            elif _is_reachable_file(workspace, entry) and not _is_ignored(entry.path, rules):
                yield prefix + shown_name(entry.name), entry
        if level < depth:
            pending += reversed(folders)


def _is_reachable_file(workspace: Workspace, entry: os.DirEntry[str]) -> bool:
    try:
        return workspace.resolve(entry.path).is_file() if entry.is_symlink() else entry.is_file()
    except (ToolFailure, OSError):
        return False


def _outer_rules(workspace: Workspace, top: Path) -> _Rules:
    """The rules of a repository that lies around the workspace, unless they leave all of it out."""
    root = min((root for root in workspace.roots if top.is_relative_to(root)), default=top)
    rules: _Rules = ()
    if (repository := enclosing_repository(root)) and repository != workspace.home:
        whole = replace(workspace, extra_roots=(repository,))
        for parent in reversed(root.parents):
            if parent.is_relative_to(repository):
                rules = _with_rules(whole, str(parent), rules)
    return () if _is_ignored(f"{root}/", rules) else rules


def _with_rules(workspace: Workspace, folder: str, rules: _Rules) -> _Rules:
    patterns: list[Any] = []
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(ToolFailure):
            data = read_bytes(workspace.resolve(os.path.join(folder, name)), name, MB)
            for line in decode(data).text.split("\n"):
                with suppress(ValueError):  # git, too, passes over a pattern that it cannot read
                    patterns += GitIgnoreSpec.from_lines([line]).patterns
    return ((os.path.join(folder, ""), GitIgnoreSpec(patterns)), *rules) if patterns else rules


def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in rules:
        if (verdict := spec.check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False
