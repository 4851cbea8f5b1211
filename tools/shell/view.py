"""Decides what one command is shown, what it may write, and which files it sees without their secrets."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...rules.secrets.thread import Secrets
from ...state.charset import decode
from ..base import ToolFailure
from ..context import current_call, current_secrets
from ..env_files import learn_env_file
from ..undo import thread_folder
from ..workspace import Workspace
from . import git
from .mounts import View, inside
from .protected import find_protected
from .toolchains import toolchain_paths

# Bubblewrap takes time for each mount, and 9,000 arguments in all.
MAX_FROZEN = 500
_LARGEST_SETTINGS = 1_000_000
_MIRROR_SETTINGS = (
    *("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
    *("/etc/uv/uv.toml", "~/.config/uv/uv.toml", "/etc/npmrc", "~/.npmrc"),
)


class ViewBuilder:
    def __init__(self, workspace: Workspace, folder: Path, *, runs_git: bool) -> None:
        """`folder` is an empty one, for the files that stand in for others."""
        self._workspace, self._folder = workspace, folder
        self.view = View(workspace, _scratch(workspace), list(toolchain_paths(workspace)))
        self.view.in_tmp_before = self.view.in_tmp()
        self.masked: list[Path] = []
        self.git_folders: list[Path] = []  # outside the workspace
        self._secrets = current_secrets()
        self._writes_git = not workspace.read_only and (workspace.allow_git or workspace.allow_protected)
        self._beside: list[Path] = []  # protected files of the repository, outside the workspace
        if repository := git.outer_repository(workspace):
            self._show_repository(repository, runs_git)
        if runs_git or workspace.allow_git:
            self._stand_in(Path("/etc/gitconfig"), git.users_settings())
            if os.path.isfile(ignored := git.users_ignore_file()):
                self.view.stand_ins[Path("/etc/gitignore")] = ignored
        if workspace.allow_network:
            self._show_network_settings()
        self.protected = {} if workspace.allow_protected else find_protected(workspace, self.git_folders)
        self._freeze_protected()

    def mask_secrets(self, committed: Callable[[], set[Path]]) -> None:
        """Show protected files as `read_file` does, so that no pipeline can spell a secret out."""
        seen = [*self._workspace.roots, *self.view.shown, *self.view.writable]
        files = [
            file for file in settings_files([*self.protected.values(), *self._beside]) if inside(file, seen)
        ]
        texts = {file: text for file in files if (text := without_secrets(file, self._secrets))}
        # Git would take the stand-in for an edit, and can show a committed file anyway.
        skipped = committed() if texts else set()
        for file in texts.keys() - skipped:
            shutil.copystat(file, self._stand_in(file, texts[file].encode()))
            self.masked.append(file)

    def freeze(self, paths: list[Path], committed: Callable[[], set[Path]]) -> list[Path]:
        """Make the paths read-only. If they are too many, those that git does not hold, or their folders."""
        frozen = set(paths)
        if len(frozen) > MAX_FROZEN:
            frozen -= committed()
        while len(frozen) > MAX_FROZEN:
            excess, folders = len(frozen) - MAX_FROZEN, set[Path]()
            counts = Counter(path.parent for path in frozen if path not in self._workspace.roots)
            for folder in sorted(counts, key=lambda path: (path in self._workspace.roots, -counts[path])):
                if excess > 0 and not (folders and folder in self._workspace.roots):
                    folders.add(folder)
                    excess -= counts[folder] - 1
            frozen = {path for path in frozen | folders if folders.isdisjoint(path.parents)}
        self.view.frozen += frozen
        return sorted(frozen)

    def _show_repository(self, repository: git.Repository, runs_git: bool) -> None:
        workspace, view = self._workspace, self.view
        is_part = not inside(repository.top, workspace.roots)
        self.git_folders.append(repository.common)
        if self._writes_git and (runs_git or not is_part):
            view.writable.append(repository.common)
            if is_part:  # a commit must not take the rest of the tree for deleted
                view.shown.append(repository.top)
                self._beside += find_protected(replace(workspace, root=repository.top)).values()
            return
        view.shown.append(repository.common)
        if is_part:
            above = [folder for folder in workspace.root.parents if folder.is_relative_to(repository.top)]
            rules = [folder / name for folder in above for name in (".gitignore", ".gitattributes")]
            view.shown += [repository.top / ".git", *(path for path in rules if not path.is_symlink())]
            if (repository.own / "index").is_file():
                git.write_partial_index(repository, workspace, self._stand_in(repository.own / "index", b""))

    def _freeze_protected(self) -> None:
        workspace, view = self._workspace, self.view
        if workspace.read_only:
            return
        for path in filter(Path.exists, self.protected.values()):
            is_git = path.name == ".git" or path in self.git_folders
            if not inside(path.resolve(), [*workspace.roots, *view.writable]):
                continue
            if workspace.allow_git and is_git and path.is_dir() and not path.is_symlink():
                view.writable.append(path)
                view.frozen += git.other_worktrees(path, workspace)
            else:
                view.frozen.append(path.resolve())

    def _show_network_settings(self) -> None:
        """The name server and the package mirrors, without any line that holds a credential."""
        self.view.shown.append(Path("/etc/resolv.conf"))
        for file in (Path(name).expanduser() for name in _MIRROR_SETTINGS):
            if os.path.isfile(file) and not inside(file, self._workspace.roots):
                with suppress(OSError):
                    lines = self._secrets.redact(decode(file.read_bytes()).text).splitlines(keepends=True)
                    self._stand_in(file, "".join(line for line in lines if "[REDACTED:" not in line).encode())

    def _stand_in(self, path: Path, data: bytes) -> Path:
        file = self._folder / str(len(os.listdir(self._folder)))
        file.write_bytes(data)
        self.view.stand_ins[path] = file
        return file


def settings_files(protected: Iterable[Path]) -> Iterator[Path]:
    """The files that may hold secrets: each `.env`, and each repository's config."""
    for path in protected:
        if (path / "HEAD").is_file():
            candidates = [file for file in git.control_files(path) if file.name == "config"]
        elif path.name.lower().startswith(".env"):
            candidates = list(path.rglob("*")) if path.is_dir() else [path]
        else:
            continue
        yield from (file.resolve() for file in candidates if os.path.isfile(file))


def without_secrets(file: Path, secrets: Secrets) -> str | None:
    """None if the file has none. The secrets that it has are learnt."""
    try:
        with file.open("rb") as opened:
            text = decode(opened.read(_LARGEST_SETTINGS)).text
    except OSError:
        return None
    if file.name != "config":
        learn_env_file(file, secrets)
    clean = secrets.redact(text)
    return None if clean == text else clean


def _scratch(workspace: Workspace) -> Path | None:
    """The thread's own. Without a thread, the workspace's."""
    call = current_call()
    folder = thread_folder(workspace.home, (call and call.thread_id) or str(workspace.root))
    if workspace.read_only and not folder.exists():
        return None
    try:
        for step in (workspace.home, folder.parent, folder):
            step.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ToolFailure(
            f"The sandbox's /tmp cannot be kept in {folder}: {error.strerror}. "
            "Set REACT_HOME to a writable folder."
        ) from None
    return folder
