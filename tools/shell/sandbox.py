"""Runs a shell command in bubblewrap, where only the workspace is writable."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from functools import cache

from ..base import ToolFailure
from ..workspace import Workspace, for_system
from .mounts import ISOLATION, SCRATCH, mounts, system_mounts
from .process import CommandResult, run_process
from .protected import EnvFiles, find_protected, set_aside_new
from .toolchains import environment

__all__ = ["CommandResult", "run_command", "sandbox_problem"]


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
        f"bubblewrap cannot make a sandbox here ({trial.stderr.decode(errors='replace').strip()}). Allow "
        "unprivileged user namespaces: in AppArmor on Ubuntu, or in the security options of a container."
    )


def run_command(
    command: str, workspace: Workspace, *, timeout_s: float, sandboxed: bool = True
) -> CommandResult:
    """Run the command with bash. In the sandbox, a `read_only` workspace is mounted read-only.

    No process outlives the call: the time limit, the call's deadline and its cancellation end them all.
    """
    if (bash := shutil.which("bash")) is None or sys.platform == "win32":
        raise ToolFailure("bash was not found. Install it, or on Windows use WSL 2.", "not_found")
    command, variables = for_system(command), environment(workspace)
    if not sandboxed:
        env_files = None if workspace.allow_protected else EnvFiles(workspace)
        try:
            result = run_process([bash, "-c", command], workspace.root, variables, timeout_s, watchdog=True)
        finally:
            notes = env_files.put_back() if env_files else []
        return _with_notes(result, notes)
    if problem := sandbox_problem():
        raise ToolFailure(f"There is no sandbox. {problem}", "refused")
    guarded = not (workspace.read_only or workspace.allow_protected)
    protected = find_protected(workspace) if guarded else {}
    argv = [
        str(shutil.which("bwrap")),
        *ISOLATION,
        *mounts(workspace, protected.values()),
        bash,
        "-c",
        command,
    ]
    variables |= SCRATCH
    try:
        result = run_process(argv, workspace.root, variables, timeout_s, watchdog=False)
    finally:
        notes = set_aside_new(workspace, protected) if guarded else []
    if result.exit_code and "Permission denied" in result.output:
        notes += _ownership_notes(workspace)
    return _with_notes(result, notes)


def _ownership_notes(workspace: Workspace) -> list[str]:
    """In the sandbox, root has no more right to another user's files than anyone else."""
    owner = workspace.root.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        return []
    return [
        f"Permission denied: the workspace belongs to user {owner.st_uid}, and root has no special rights "
        "in the sandbox. Use write_file or edit_file, or have react-loop run as that user "
        f"(in Docker, --user {owner.st_uid}:{owner.st_gid})."
    ]


def _with_notes(result: CommandResult, notes: list[str]) -> CommandResult:
    if not notes:
        return result
    output = "\n".join(filter(None, [result.output.rstrip("\n"), *notes]))
    return replace(result, exit_code=result.exit_code or 1, output=output)
