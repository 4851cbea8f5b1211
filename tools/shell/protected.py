"""Keeps `.git` and `.env` as they were. Mounts guard those that exist; new ones are renamed afterwards."""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..workspace import Workspace, is_protected_name
from .git import control_files, is_harmless

# What an installed package brings along is not the user's, and installing it must not fail.
_PACKAGES = ("node_modules", "site-packages")
# The folder's inode, the name, and the target if it is a link. It survives the renaming of a parent.
Identity = tuple[int, str, str | None]


def find_protected(workspace: Workspace, git_folders: Iterable[Path] = ()) -> dict[Identity, Path]:
    """With `allow_git`, also the hooks and config in each `.git`, and in `git_folders` outside."""
    paths = [*_protected_paths(workspace), *git_folders]
    if workspace.allow_git:
        paths += [control for path in paths if not path.is_symlink() for control in control_files(path)]
    found: dict[Identity, Path] = {}
    for path in paths:
        target = os.readlink(path) if path.is_symlink() else None
        found[path.parent.stat().st_ino, path.name, target] = path
    return found


def _protected_paths(workspace: Workspace) -> Iterator[Path]:
    home = str(workspace.home)
    pending = [str(root) for root in workspace.roots]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError:  # a folder that cannot be listed may still be entered
            yield from filter(os.path.lexists, (Path(folder, ".git"), Path(folder, ".env")))
            continue
        for entry in entries:
            if entry.name[0] == "." and is_protected_name(entry.name) and not _is_venv(entry):
                yield Path(entry.path)
            elif entry.is_dir(follow_symlinks=False) and entry.name not in _PACKAGES and entry.path != home:
                pending.append(entry.path)


def _is_venv(entry: os.DirEntry[str]) -> bool:
    return entry.name == ".env" and not entry.is_symlink() and os.path.isfile(f"{entry.path}/pyvenv.cfg")


def set_aside_new(
    workspace: Workspace, before: dict[Identity, Path], git_folders: Iterable[Path] = (), *, git: bool = True
) -> list[str]:
    """Rename what a command created under a protected name, and say so. Git would obey a planted `.git`."""
    notes = []
    after = find_protected(workspace, git_folders)
    for identity, path in after.items():
        if identity in before or (workspace.allow_git and is_harmless(path)):
            continue
        if git or ".git" not in path.parts:
            aside = _set_aside(path)
            notes.append(
                f"Permission denied: {workspace.display(path)} is a protected name, "
                f"so what the command made there is now {workspace.display(aside)}."
            )
            if path.name == ".git" and not workspace.allow_git:
                notes.append("The user can allow that with --allow-git.")
    for identity, path in before.items():
        # A link cannot be mounted over, so it can be removed.
        target = identity[2]
        if target and identity not in after and path.parent.resolve() == path.parent and path.parent.is_dir():
            if not os.path.lexists(path):
                path.symlink_to(target)
            notes.append(
                f"Permission denied: the link {workspace.display(path)} is protected and was put back."
            )
    return notes


class EnvFiles:
    """With no sandbox nothing can be mounted over `.env` files, so they are copied and put back."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._before = workspace, find_protected(workspace)
        self._copies = {identity: _contents(path) for identity, path in self._before.items()}

    def put_back(self) -> list[str]:
        notes = set_aside_new(self._workspace, self._before, git=False)
        after = find_protected(self._workspace)
        for identity, copy in self._copies.items():
            path = after.get(identity, self._before[identity])
            real = Path(os.path.realpath(path))
            if copy and copy != _contents(real) and any(map(real.is_relative_to, self._workspace.roots)):
                try:
                    outcome = self._restore(real, *copy)
                except OSError as error:
                    outcome = f"could not be put back ({error.strerror}); `react-loop undo` has a copy"
                notes.append(
                    f"Permission denied: {self._workspace.display(path)} is protected and {outcome}."
                )
        return notes

    def _restore(self, path: Path, data: bytes, mode: int) -> str:
        # The changed file is kept: the change may have been the user's own, made meanwhile.
        aside = _set_aside(path) if os.path.lexists(path) else None
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_bytes(data)
        path.chmod(mode)
        if aside:
            return f"was put back; the changed file is {self._workspace.display(aside)}"
        return "was put back"


def _contents(path: Path) -> tuple[bytes, int] | None:
    with suppress(OSError):
        if path.is_file():
            return path.read_bytes(), stat.S_IMODE(path.stat().st_mode)
    return None


def _set_aside(path: Path) -> Path:
    names = (f"{path.name}.blocked{n or ''}" for n in itertools.count())
    aside = path.with_name(next(name for name in names if not os.path.lexists(path.with_name(name))))
    if not os.access(path.parent, os.W_OK):
        path.parent.chmod(path.parent.stat().st_mode | 0o200)
    return path.rename(aside)
