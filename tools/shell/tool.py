"""The `shell` tool, and the user's own `--verify` command."""

import re
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from ...rules.secrets.placeholders import PLACEHOLDER
from ...rules.shell.policy import is_read_only, programs, red_line, writes_text
from ...state.records import Effect, Failure
from ..base import Review, ReviewedTool, ToolFailure
from ..files.walk import enclosing_repository
from ..undo import recorded
from ..workspace import Workspace
from .sandbox import CommandResult, run_command, sandbox_problem
from .toolchains import environment

DEFAULT_TIMEOUT_S = 120
_NOT_EXECUTABLE, _NO_SUCH_COMMAND = 126, 127


class ShellArgs(BaseModel):
    command: str
    timeout: float = Field(default=DEFAULT_TIMEOUT_S, gt=0, description="seconds")


def shell_tool(workspace: Workspace, *, unsandboxed: bool = False) -> ReviewedTool:
    """`unsandboxed` lets commands run unasked where there is no sandbox. One that works is always used."""

    def review(args: dict[str, Any]) -> Review:
        return _review(args["command"], workspace, unsandboxed)

    def shell(command: str, timeout: float = DEFAULT_TIMEOUT_S) -> str:
        verdict = _review(command, workspace, unsandboxed)
        if verdict.decision == "deny":
            raise ToolFailure(verdict.reason, "refused")
        reads = verdict.effect == "read_only"
        result = _run(command, replace(workspace, read_only=reads), timeout)
        return _observation(result, reads)

    return ReviewedTool(
        name="shell",
        description="Run a bash command in the workspace, in a new shell. No network; .git is read-only.",
        args_schema=ShellArgs,
        func=shell,
        review=review,
        metadata={"effect": "read_only" if workspace.read_only else "side_effect"},
    )


def verify_command(command: str, workspace: Workspace, *, timeout_s: float) -> CommandResult:
    """Run the user's own check: unasked, sandboxed where there is a sandbox, and recorded for undo."""
    return _run(command, workspace, timeout_s)


def _run(command: str, workspace: Workspace, timeout_s: float) -> CommandResult:
    sandboxed = sandbox_problem() is None
    # With no sandbox a command can reach `.env`, so undo needs a copy of that too.
    reach = workspace if sandboxed else replace(workspace, allow_protected=True)
    with nullcontext() if workspace.read_only and sandboxed else recorded(reach):
        result = run_command(command, workspace, timeout_s=timeout_s, sandboxed=sandboxed)
    failed_in_git = sandboxed and result.exit_code and "not a git repository" in result.output.lower()
    if failed_in_git and (repository := enclosing_repository(workspace.root)):
        hint = f"The repository is {repository}, outside the workspace. The user can add it with --add-dir."
        return replace(result, output=f"{result.output.rstrip()}\n{hint}")
    return result


def _review(command: str, workspace: Workspace, unsandboxed: bool) -> Review:
    if not command.strip():
        return Review("deny", "The command is empty. Give a bash command to run.")
    if why := red_line(command):
        reason = f"Refused: this command crosses a red line, because {why}. No approval or flag allows it."
        return Review("deny", reason, command, red_line=True)
    if writes_text(command, PLACEHOLDER):
        reason = (
            "Refused: the command holds a redaction placeholder, which could overwrite the real value. "
            "Use edit_file, which keeps hidden values, or leave that text out of the command."
        )
        return Review("deny", reason, command)
    reads = is_read_only(command) and not _runs_workspace_program(command, workspace)
    if workspace.read_only and not reads:
        return Review("deny", "Refused: the workspace is read-only, and this command may change it.", command)
    effect: Effect | None = "read_only" if reads else None
    if (problem := sandbox_problem()) and not unsandboxed:
        return Review(
            "ask", f"There is no sandbox, so every command needs approval. {problem}", command, effect
        )
    if reads or workspace.yes:
        return Review("allow", preview=command, effect=effect)
    where = "with no sandbox" if problem else "in the sandbox"
    return Review("ask", f"This command may change files. It runs {where}.", command, routine="command")


def _runs_workspace_program(command: str, workspace: Workspace) -> bool:
    """A folder can bring an `ls` of its own, in its virtual environment."""
    path = environment(workspace)["PATH"]
    found = filter(None, (shutil.which(name, path=path) for name in programs(command)))
    return any(Path(program).is_relative_to(root) for program in found for root in workspace.roots)


def _observation(result: CommandResult, reads: bool) -> str:
    output = result.output.rstrip("\r\n") if result.output.strip() else ""
    if result.exit_code == 0 and not result.timed_out:
        return output or "Exit code 0 (no output)"
    lines = [f"Exit code {result.exit_code}", output]
    if result.timed_out:
        lines.append("The command was stopped at its time limit.")
    kind = (
        ("timeout" if reads else "unknown_outcome")
        if result.timed_out
        else _failure(result.exit_code, output)
    )
    raise ToolFailure("\n".join(filter(None, lines)), kind)


def _failure(exit_code: int, output: str) -> Failure:
    """Only the last line counts: a test run may quote any error on its way."""
    last = output[-500:].rpartition("\n")[2]
    denied = r"Permission denied|Operation not permitted|Read-only file system|Device or resource busy"
    if exit_code == _NOT_EXECUTABLE or re.search(denied, last):
        return "permission"
    if exit_code == _NO_SUCH_COMMAND or "No such file or directory" in last:
        return "not_found"
    return "error"
