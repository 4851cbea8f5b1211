"""The user's own `verify` command, as a tool."""

from collections.abc import Iterable
from pathlib import Path

from langchain_core.tools import BaseTool

from ...state.records import Step
from ..base import ReviewedTool, ToolFailure
from ..context import current_call
from ..workspace import Workspace
from .jobs import Jobs
from .runner import Request, run
from .sandbox import CommandResult
from .tool import ShellTool


def verify_tool(
    command: str, workspace: Workspace | None, tools: Iterable[BaseTool] = (), *, timeout_s: float
) -> ReviewedTool:
    """Runs `command` in the sandbox. With no workspace, it is confined to the current folder.

    `tools` are the agent's: the check can reach the background jobs of a shell among them.
    """
    shell = next((tool for tool in tools if isinstance(tool, ShellTool)), None)

    def verify() -> str:
        folder = workspace or Workspace(Path.cwd())
        jobs = shell.jobs if shell else None
        return read_exit(verify_command(command, folder, timeout_s=timeout_s, jobs=jobs))

    schema = {"type": "object", "properties": {}}
    teach = shell.teach if shell else None
    return ReviewedTool(name="verify", description="", args_schema=schema, func=verify, teach=teach)


def verify_command(
    command: str, workspace: Workspace, *, timeout_s: float, jobs: Jobs | None = None
) -> CommandResult:
    """Run the user's own check: unasked, sandboxed where there is a sandbox, and recorded for undo."""
    call = current_call()
    with (jobs or Jobs()).of(call.turn_id if call else "") as turn:
        ran = run(Request(command, workspace, timeout_s), turn)
    output = "\n".join([ran.output.rstrip("\n"), *ran.notes]) if ran.notes else ran.output
    return CommandResult(ran.exit_code or int(bool(ran.refusals)), output, ran.timed_out)


def read_exit(result: CommandResult) -> str:
    """A check passes on exit code 0 alone, whichever program it is."""
    text = f"Exit code {result.exit_code}\n{result.output}".strip()
    if result.timed_out:
        raise ToolFailure(text, "timeout")
    if result.exit_code:
        raise ToolFailure(text)
    return text


def exited_with_zero(step: Step) -> bool:
    """A `shell` step is also ok when `diff` found a difference, or when its job is still running."""
    return step["ok"] and step.get("notes", {}).get("exit_code", 0) == 0
