"""Starts a command in bubblewrap, or without it where there is none."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from ...state.charset import decode
from ..base import ToolFailure
from ..workspace import Workspace, for_system
from .mounts import ISOLATION, SCRATCH_VARIABLES, View, system_mounts
from .process import Process
from .protected import EnvFiles, set_aside_new
from .toolchains import environment, granted_variables
from .view import ViewBuilder

_GIT_TIMEOUT_S = 30


@dataclass(frozen=True)
class CommandResult:
    exit_code: int  # 128 plus the signal, for a command that was killed
    output: str  # standard output and standard error, in order
    timed_out: bool = False


@dataclass(frozen=True)
class Access:
    """What one command gets, within what its workspace grants."""

    sandboxed: bool = True
    sees_secrets: bool = False
    runs_git: bool = False
    uncopied: Sequence[Path] = ()  # these are read-only
    loopback: Sequence[str] = ()  # a command that joins the network which background jobs share


@cache
def sandbox_problem() -> str | None:
    """None when bubblewrap works here; otherwise the cause and the cure."""
    if sys.platform != "linux":
        return "The sandbox needs Linux. Run react-loop in WSL 2 or a Linux container to get one."
    if (bwrap := shutil.which("bwrap")) is None:
        return "bubblewrap is not installed. Install it, for example with `apt install bubblewrap`."
    try:
        trial = subprocess.run(
            [bwrap, *ISOLATION, *system_mounts(), "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not start ({error}). Install it again."
    if trial.returncode == 0:
        return None
    return (
        f"bubblewrap cannot make a sandbox here ({decode(trial.stderr).text.strip()}). Allow "
        "unprivileged user namespaces: in AppArmor on Ubuntu, or in the security options of a container."
    )


class Launch:
    """A command that bash is running. In the sandbox, a `read_only` workspace is mounted read-only."""

    def __init__(self, command: str, workspace: Workspace, access: Access) -> None:
        if (bash := shutil.which("bash")) is None or sys.platform == "win32":
            raise ToolFailure("bash was not found. Install it, or on Windows use WSL 2.", "not_found")
        self.view: View | None = None
        self.masked: list[Path] = []  # shown without their secrets
        self.frozen: list[Path] = []  # read-only, because undo has no copy
        self.refusals: list[str] = []  # of what it did to protected files
        argv, variables = [bash, "-c", for_system(command)], environment(workspace)
        with ExitStack() as self._stack:
            if access.sandboxed:
                argv = [*access.loopback, *self._bubblewrap(workspace, access), *argv]
                variables |= SCRATCH_VARIABLES | {"HOME": str(Path.home())}
                variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"  # the workspace is a mount of its own
            elif not workspace.allow_protected:
                env_files = EnvFiles(workspace)
                self._stack.callback(lambda: self.refusals.extend(env_files.put_back()))
            self.process = Process(argv, workspace.root, variables | granted_variables(workspace))
            self._stack.callback(self.process.kill)
            self._stack = self._stack.pop_all()

    def close(self) -> None:
        """Kill what still runs, and take back what it did to protected files."""
        self._stack.close()

    def _bubblewrap(self, workspace: Workspace, access: Access) -> list[str]:
        if problem := sandbox_problem():
            raise ToolFailure(f"There is no sandbox. {problem}", "refused")
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="react-loop-")))
        builder = ViewBuilder(workspace, folder, runs_git=access.runs_git)
        committed = cache(partial(_committed_files, workspace))
        if not access.sees_secrets:
            builder.mask_secrets(committed if access.runs_git else set)
        self.frozen = builder.freeze(list(access.uncopied), committed)
        self.view, self.masked = builder.view, builder.masked
        if not (workspace.read_only or workspace.allow_protected):
            set_aside = partial(set_aside_new, workspace, builder.protected, builder.git_folders)
            self._stack.callback(lambda: self.refusals.extend(set_aside()))
        network = ["--share-net"] if workspace.allow_network or access.loopback else []
        return [str(shutil.which("bwrap")), *ISOLATION, *network, *self.view.options()]


def _committed_files(workspace: Workspace) -> set[Path]:
    """Those that git holds as they are. It is asked in the sandbox, since a repository can name filters."""
    reader = replace(workspace, read_only=True, allow_network=False)
    launch = Launch("git ls-files -t -c -m", reader, Access(sees_secrets=True))
    launch.process.wait(_GIT_TIMEOUT_S)
    launch.close()
    if launch.process.exit_code != 0:
        return set()
    lines = launch.process.output.text().splitlines()
    cached, changed = ({line[2:] for line in lines if line.startswith(tag)} for tag in ("H ", "C "))
    return {workspace.root / name for name in cached - changed}


class Loopback:
    """A network with nothing in it but 127.0.0.1, which several sandboxes can join."""

    def __init__(self) -> None:
        self.command: list[str] = []  # empty where it cannot be shared: each sandbox then has its own
        self._namespaces = ExitStack()
        bwrap, nsenter = shutil.which("bwrap"), shutil.which("nsenter")
        if not (bwrap and nsenter):
            return
        maker = [bwrap, "--unshare-user-try", "--unshare-net", "--dev-bind", "/", "/"]
        command = [nsenter, "--preserve-credentials"]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*maker, "/bin/sh", "-c", "echo $$; read _"], stdin=pipe, stdout=pipe
        ) as holder:
            assert holder.stdout is not None
            if not (pid := holder.stdout.readline().strip()):
                return
            for kind in ("user", "net"):
                namespace = f"/proc/{int(pid)}/ns/{kind}"
                if os.readlink(namespace) != os.readlink(f"/proc/self/ns/{kind}"):
                    # An open descriptor keeps a namespace alive with no process in it.
                    descriptor = os.open(namespace, os.O_RDONLY)
                    self._namespaces.callback(os.close, descriptor)
                    command.append(f"--{kind}=/proc/{os.getpid()}/fd/{descriptor}")
        trial = [*command, bwrap, *ISOLATION, "--share-net", "--ro-bind", "/", "/", "/bin/sh", "-c", ":"]
        if subprocess.run(trial, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0:
            self.command = command

    def close(self) -> None:
        self._namespaces.close()
