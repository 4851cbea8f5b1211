"""The user's own `verify` command, as a tool."""

from collections.abc import Iterable
from pathlib import Path

from langchain_core.tools import BaseTool

from ...state.records import Step
from ..base import ReviewedTool, ToolFailure
from ..workspace import Workspace
from .sandbox import CommandResult
from .tool import verify_command


def verify_tool(
    command: str, workspace: Workspace | None, tools: Iterable[BaseTool] = (), *, timeout_s: float
) -> ReviewedTool:
    """Runs `command` in the sandbox. With no workspace, it is confined to the current folder.

    `tools` are the agent's: the check can reach the background jobs of a shell among them.
    """

    def verify() -> str:
        return read_exit(verify_command(command, workspace or Workspace(Path.cwd()), timeout_s=timeout_s))

    schema = {"type": "object", "properties": {}}
    return ReviewedTool(name="verify", description="", args_schema=schema, func=verify)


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
