"""What git needs in the sandbox, and which of its files could make it run a program outside."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..workspace import Workspace

_CONTROL = ("config", "config.worktree", "hooks", "commondir")
# What `git init`, `git clone` and a committer's name put into a config.
_HARMLESS_KEY = (
    r"core\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|precomposeunicode"
    r"|worktree|autocrlf)|extensions\.(?:objectformat|refstorage)|user\.(?:name|email)"
    r"|remote\..+\.(?:url|fetch|tagopt)|branch\..+\.(?:remote|merge)|submodule\.(?:.+\.)?(?:url|active)"
)
_CARRIED_OVER = (
    r"^(user\.(name|email)|core\.(autocrlf|eol)|init\.defaultbranch|safe\.directory|pull\.rebase)$"
)


@dataclass(frozen=True)
class Repository:
    """One whose data lies outside the workspace, which is a worktree, a submodule or a subfolder."""

    top: Path  # of the working tree
    own: Path  # this working tree's HEAD and index
    common: Path  # the history


def outer_repository(workspace: Workspace) -> Repository | None:
    root = workspace.root
    top = next((folder for folder in (root, *root.parents) if os.path.lexists(folder / ".git")), None)
    # A repository of the home folder tracks the user's settings, and is not this project's.
    if top is None or (top != root and Path.home().resolve().is_relative_to(top)):
        return None
    own = top / ".git"
    if own.is_symlink():
        return None
    if own.is_file():
        own = _pointed_at(own)
        # The workspace's own file names it, so it is believed only where git's data confirms it.
        is_submodule = any(own.is_relative_to(folder / ".git/modules") for folder in top.parents)
        if not is_submodule and _pointed_at(own / "gitdir") != top / ".git":
            return None
    common = _pointed_at(own / "commondir") if (own / "commondir").is_file() else own
    if not own.is_relative_to(common) or any(map(common.is_relative_to, workspace.roots)):
        return None
    if top != root and _git("check-ignore", ".", cwd=root):
        return None
    return Repository(top, own, common)


def write_partial_index(repository: Repository, workspace: Workspace, index: Path) -> None:
    """An index that skips what the sandbox hides, which git would otherwise report as deleted."""
    shutil.copyfile(repository.own / "index", index)
    inside = [root for root in workspace.roots if root.is_relative_to(repository.top)]
    others = _git(
        "ls-files", "-z", "--", *(f":(exclude,literal){root}" for root in inside), cwd=repository.top
    )
    skip = ("-c", "core.splitIndex=false", "update-index", "--skip-worktree", "-z", "--stdin")
    _git(*skip, cwd=repository.top, given=others, index=index)


def users_settings() -> bytes:
    """The committer's name and the like, as a config file. Nothing in it runs a program or is secret."""
    lines = []
    for entry in _git("config", "--global", "--includes", "-z", "--get-regexp", _CARRIED_OVER).split(b"\0")[
        :-1
    ]:
        key, _, value = entry.partition(b"\n")
        section, _, name = key.partition(b".")
        lines.append(b'[%s]\n%s = "%s"\n' % (section, name, re.sub(rb'(["\\])', rb"\\\1", value)))
    return b"".join(lines) + b"[core]\nexcludesFile = /etc/gitignore\n"


def users_ignore_file() -> Path:
    named = os.fsdecode(_git("config", "--global", "--includes", "--path", "core.excludesFile")).rstrip("\n")
    return Path(named or Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore"))


def control_files(folder: Path) -> Iterator[Path]:
    """The hooks and config of a `.git` folder, with those of its submodules and worktrees."""
    for each in _git_folders(folder):
        yield from filter(os.path.lexists, (each / name for name in _CONTROL))


def other_worktrees(folder: Path, workspace: Workspace) -> list[Path]:
    """Git would prune their records, since it cannot see their folders."""
    others = []
    for record in folder.glob("worktrees/*"):
        tree = _pointed_at(record / "gitdir").parent
        is_seen = any(tree.is_relative_to(root) for root in workspace.roots)
        is_own = (tree / ".git").is_file() and workspace.root.is_relative_to(tree)
        if not (is_seen or is_own or record.is_symlink()):
            others.append(record)
    return others


def is_harmless(path: Path) -> bool:
    """Whether a new `.git`, or a control file in one, is no more than git itself makes."""
    if path.is_symlink():
        return False
    if path.name == ".git" and path.is_file():
        target = _pointed_at(path)
        return any(target in _git_folders(folder) for folder in target.parents if folder.name == ".git")
    if path.name == "hooks":
        return (
            path.is_dir()
            and os.access(path, os.R_OK)
            and all(n.endswith(".sample") for n in os.listdir(path))
        )
    if path.name == "commondir":
        return path.parent.parent.name == "worktrees" and _pointed_at(path) == path.parents[2]
    if path.name == "config" and path.is_file():
        keys = os.fsdecode(_git("config", "--file", str(path), "--list", "--name-only")).splitlines()
        return bool(keys) and all(re.fullmatch(_HARMLESS_KEY, key) for key in keys)
    return path.name == ".git"


def _git_folders(folder: Path) -> Iterator[Path]:
    if not (folder / "HEAD").is_file() and folder.name != ".git":
        return
    yield folder
    yield from folder.glob("worktrees/*")
    for inner, folders, files in os.walk(folder / "modules"):
        if "HEAD" in files:
            folders.clear()
            yield from _git_folders(Path(inner))


def _pointed_at(file: Path) -> Path:
    with suppress(OSError, ValueError, RuntimeError):
        if file.is_file():
            return (file.parent / os.fsdecode(file.read_bytes()).removeprefix("gitdir:").strip()).resolve()
    return file


def _git(*args: str, cwd: Path = Path("/"), given: bytes = b"", index: Path | None = None) -> bytes:
    """Runs outside the sandbox, so it must run no program that a repository names. Empty if it fails."""
    variables = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG)", name)}
    if index:
        variables["GIT_INDEX_FILE"] = str(index)
    argv = ["git", "-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}", *args]
    try:
        return subprocess.run(
            argv, cwd=cwd, env=variables, input=given, capture_output=True, timeout=30
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
