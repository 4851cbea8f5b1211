"""Which files a tool sees in a folder."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from ...state.charset import decode
from ..base import ToolFailure
from ..workspace import Workspace, shown_name
from .documents import MB, read_bytes

_MOST_NAMED = 5
_NEVER = {".git", ".hg", ".svn", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]  # each with the folder that it speaks for, innermost first


def enclosing_repository(root: Path) -> Path | None:
    """The git repository that `root` is a subfolder of."""
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), root)
    return None if top == root else top


def passed_note(passed: list[str]) -> str:
    """For a search that found nothing, so that what it passed over is not taken to be missing."""
    if not passed:
        return ""
    others = f" and {len(passed) - _MOST_NAMED} more" if len(passed) > _MOST_NAMED else ""
    return f"\n[Not searched unless given as the path: {', '.join(passed[:_MOST_NAMED])}{others}]"


def walk(
    workspace: Workspace,
    top: Path,
    *,
    ignore: bool = True,
    depth: float = math.inf,
    unread: list[str] | None = None,
    passed: list[str] | None = None,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The files under the resolved folder `top`, each with its name as it is shown, in a steady order.

    A link to a folder is not followed, and a link to a file only if that file may be read.
    `unread` is told of each folder that cannot be listed, and `passed` of what is ignored or installed.
    """
    passed = [] if passed is None else passed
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
        prefix, folders = f"{workspace.display(Path(folder))}/".removeprefix("./"), []
        if "pyvenv.cfg" in names and folder != str(top):
            passed.append(prefix)
            continue
        if ignore and names & {".gitignore", ".git"}:
            rules = _with_rules(workspace, folder, rules)
        for entry in entries:
            name = prefix + shown_name(entry.name)
            if not entry.is_dir(follow_symlinks=False):
                if _is_reachable_file(workspace, entry) and not _is_ignored(entry.path, rules):
                    yield name, entry
                elif os.path.exists(entry.path):
                    passed.append(name)
            elif entry.name not in _NEVER and entry.path != home and level < depth:
                if entry.name == "node_modules" or _is_ignored(f"{entry.path}/", rules):
                    passed.append(f"{name}/")
                else:
                    folders.append((entry.path, rules, level + 1))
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
            for line in decode(data).text.splitlines():
                with suppress(ValueError):  # git, too, passes over a pattern that it cannot read
                    patterns += GitIgnoreSpec.from_lines([line]).patterns
    return ((os.path.join(folder, ""), GitIgnoreSpec(patterns)), *rules) if patterns else rules


def _is_ignored(path: str, rules: _Rules) -> bool:
    for folder, spec in rules:
        if (verdict := spec.check_file(path[len(folder) :]).include) is not None:
            return verdict
    return False
