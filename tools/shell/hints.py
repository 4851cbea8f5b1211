"""Says when the sandbox is why a command failed or saw less than there is, and what would help."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...rules.shell import operands
from ..files.walk import enclosing_repository
from ..workspace import Workspace
from .mounts import SCRATCH_VARIABLES, View, inside
from .review import expanded, listed
from .sandbox import Launch
from .toolchains import environment

_READ_ONLY = (
    r"Read-only file system|Device or resource busy|readonly database|EROFS|EBUSY|could not write config"
)
_NO_NETWORK = (
    r"(?i)name resolution|could(?:n't| not) resolve|unable to resolve|network is unreachable|EAI_AGAIN"
    r"|name or service not known|ENETUNREACH|dns error|dial tcp|UnknownHostException|NewConnectionError"
    r"|\bENOTFOUND|from versions: none"
)
_REFUSED = r"(?i)connection refused|ECONNREFUSED|failed to connect to|couldn't connect to server"
_MISSING = r"(?i)no such file|not found|does not exist|cannot (?:access|open|find)|\bENOENT"
_OUTER_PATH = r"""(?<![\w./:])(?:/|\.\./)[^\s'"`:,)\u2019]+"""
_SET_BY_BASH = ("PWD", "OLDPWD", "SHELL", "SHLVL", "HOSTNAME", "HOME", "_")
_GIT_IS_READ_ONLY = ".git is read-only in the sandbox. The user can grant writing to it with --allow-git."
_WITHOUT_A_STASH = "For a copy of the last commit: mkdir /tmp/old && git archive HEAD | tar -x -C /tmp/old"
_END_CHARS = 20_000
_MOST_PATHS = 200


def hidden_paths(command: str, output: str, view: View, *, failed: bool) -> list[Path]:
    """What the command looked for that is there, but not in the sandbox."""
    words = list(operands.named(command))
    if failed:
        lines = [line for line in output[-_END_CHARS:].splitlines() if re.search(_MISSING, line)]
        words += [(word, False) for word in re.findall(_OUTER_PATH, "\n".join(lines))]
    hidden = []
    for word, as_folder in list(dict.fromkeys(words))[:_MOST_PATHS]:
        for path in expanded(word, view.workspace)[:_MOST_PATHS]:
            # `cd ..` and `ls /tmp` find what they expect.
            is_as_expected = word.rstrip("/") == "/tmp" or (not as_folder and view.leads_in(path))
            if view.hides(path) and not is_as_expected:
                hidden.append(Path(os.path.normpath(path)))
    return list(dict.fromkeys(hidden))


def hidden_hint(paths: list[Path], workspace: Workspace) -> str:
    return (
        f"The sandbox hides {listed(paths, workspace)}: it exists, outside the workspace, so this output "
        "does not show what is there. The user can add a folder with --add-dir."
    )


def causes(command: str, output: str, launch: Launch, *, failed: bool) -> Iterator[str]:
    """The limits that the command ran into. A pipeline can hide a failure, so its output counts too."""
    assert launch.view is not None
    workspace, end = launch.view.workspace, output[-_END_CHARS:]
    if workspace.read_only and not failed:
        return
    if not workspace.allow_network and not workspace.read_only:
        if re.search(_NO_NETWORK, end) or (failed and re.search(r"\b(?:curl|wget) ", command) and not end):
            yield "The sandbox has no network. The user can grant it with --allow-network."
        elif failed and re.search(_REFUSED, end):
            yield (
                "The sandbox has a localhost of its own, with only this turn's background jobs on it. To "
                "reach a server or proxy outside, the user can pass --allow-network."
            )
    lines = [line for line in end.splitlines() if re.search(_READ_ONLY, line)]
    if _stashes(command, workspace) and not (workspace.allow_git or workspace.allow_protected):
        # It fails without a word, and what follows would be taken for a run of the old code.
        yield f"git stash changed nothing. {_GIT_IS_READ_ONLY} {_WITHOUT_A_STASH}"
    elif lines and not workspace.read_only:
        yield from _read_only_causes("\n".join(lines), launch, workspace)
    if "not a git repository" in end and (repository := enclosing_repository(workspace.root)):
        yield f"The repository is {repository}, outside the workspace. The user can add it with --add-dir."
    owner = workspace.root.stat()
    if failed and "Permission denied" in end and os.geteuid() == 0 and owner.st_uid != 0:
        yield (
            f"The workspace belongs to user {owner.st_uid}, and root has no special rights in the sandbox. "
            "Use write_file or edit_file, or have react-loop run as that user "
            f"(in Docker, --user {owner.st_uid}:{owner.st_gid})."
        )


def remarks(command: str, output: str, launch: Launch, *, failed: bool) -> Iterator[str]:
    """What the command was not given, where that may have mattered."""
    assert launch.view is not None
    workspace = launch.view.workspace
    names = set(
        re.findall(r"\$\{?([A-Z]\w+)|(?:printenv |environ\W+(?:get\W+)?|getenv\W+)([A-Z]\w+)", command)
    )
    wanted = {name for pair in names for name in pair if not re.search(rf"\b{name}=", command)}
    if failed:
        wanted.update(re.findall(r"\b[A-Z][A-Z0-9]*_[A-Z0-9_]+\b", output[-2000:]))
    given = {*environment(workspace), *workspace.env, *SCRATCH_VARIABLES, *_SET_BY_BASH}
    for name in sorted(wanted.intersection(os.environ) - given)[:3]:
        yield f"{name} is set outside the sandbox, but not in it. The user can pass it with --env {name}."
    named = [path for path in launch.masked if path.name != "config" and path.name in command]
    if failed and not workspace.read_only and (workspace.allow_network or "[REDACTED:" in output):
        named = launch.masked
    if named:
        yield (
            f"The command saw {listed(named, workspace)} with placeholders for its secrets. "
            "If it needs the real values, call again with ask=true."
        )


def scratch_hint(command: str, view: View) -> Iterator[str]:
    """So that nobody takes a file in the sandbox's /tmp for one in the machine's."""
    made = sorted(view.in_tmp() - view.in_tmp_before)
    view.in_tmp_before.update(made)  # a job is explained again when it ends
    if made and "/tmp" in command:
        yield (
            f"The sandbox's /tmp is its own. Later commands find {listed(made, view.workspace)} there, "
            f"but other tools do not, and the user finds it in {view.kept_at(Path('/tmp'))}."
        )


def _stashes(command: str, workspace: Workspace) -> bool:
    """Whether it runs a `git stash` that writes, in the workspace and not in a clone under /tmp."""
    return any(
        call.name == "git"
        and call.operands[:1] == ["stash"]
        and call.operands[1:2] not in (["list"], ["show"])
        and not _is_outside(call.folder, workspace)
        for call in operands.calls(command)
    )


def _read_only_causes(lines: str, launch: Launch, workspace: Workspace) -> Iterator[str]:
    is_git = re.search(r"\.git\b|config file", lines) is not None
    is_env = re.search(r"\.env\b", lines) is not None
    if is_git and not workspace.allow_git:
        yield _GIT_IS_READ_ONLY
    elif is_git:
        yield (
            "With --allow-git, git's config and hooks stay read-only: give a setting as `git -c name=value`. "
            "In a subfolder of a repository, only a command that itself runs git can write."
        )
    if is_env:
        yield ".env files are read-only in the sandbox. The user can lift that with --allow-protected."
    if is_git or is_env:
        return
    named = [path for path in launch.frozen if path.name in lines]
    outside = [word for word in re.findall(_OUTER_PATH, lines) if _is_outside(word, workspace)]
    if named or (launch.frozen and not outside):
        yield (
            f"Read-only, because undo cannot copy so much: {listed(named or launch.frozen, workspace)}. "
            "To write there, call again with ask=true."
        )
    else:
        yield (
            "In the sandbox only the workspace and /tmp can be written, not the home folder or the system. "
            "Install packages into a virtual environment in the workspace, and run a program that needs a "
            "home with HOME=$TMPDIR. The user can add a folder with --add-dir."
        )


def _is_outside(word: str, workspace: Workspace) -> bool:
    return not inside(Path(os.path.normpath(workspace.root / word)), workspace.roots)
