"""`verify` makes success executable."""

import asyncio
import inspect
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.tools import StructuredTool

from ..rules.excerpt import excerpt
from ..runtime.flow import Flow
from ..state.records import Action, Step
from ..state.turn import QueuedCall
from ..tools.base import ReviewedTool, ToolFailure
from ..tools.executor import Execution, execute
from ..tools.shell.sandbox import CommandResult, run_command
from ..tools.shell.tool import verify_command
from ..tools.toolset import DeclaredTool
from ..tools.workspace import Workspace
from .act import bounded, call_context
from .ledger import announce, record, step_of
from .offer import new_call_id
from .run import Run

_REASON_CHARS = 2000


def is_verify_command(run: Run, action: Action) -> bool:
    command, verify = action["args"].get("command"), run.setup.verify
    return isinstance(verify, str) and isinstance(command, str) and _words(command) == _words(verify)


def ran_in_our_shell(run: Run, step: Step) -> bool:
    """Only that is known to fail when its command does. After any other, the check is run again."""
    tool = run.tools.get(step["action"]["tool"])
    return bool(tool and tool.name == "shell" and isinstance(tool.tool, ReviewedTool))


def run_verify(run: Run, answer: str) -> Flow[Step]:
    """Run the check, and record it as a step."""
    verify = run.setup.verify
    if isinstance(verify, str) and not callable(verify):
        args, check = (
            {"command": verify},
            partial(_run_command, verify, run.setup.workspace, run.call_timeout_s),
        )
    else:
        args, check = {}, partial(_call, verify, answer)
    schema = {"type": "object", "properties": {}}
    tool: StructuredTool = ReviewedTool(
        name="verify", description="", args_schema=schema, func=lambda: check()
    )
    if inspect.iscoroutinefunction(verify):
        tool.func, tool.coroutine = None, lambda: _await(verify, answer)
    call = QueuedCall(id=new_call_id(), tool="verify", args=args)
    job = Execution(
        DeclaredTool(tool),
        {},
        call["id"],
        "idempotent",
        call_context(run, run.next_n),
        config=run.config,
        personal=run.setup.redact_personal,
    )
    outcome = yield from bounded(run, (yield from execute(job)), run.next_n)
    run.turn.thought = "Check the answer before accepting it."
    announce(run, [call], own_check=True)
    step = step_of(run, call, outcome, "verify")
    record(run, step, outcome, "finish" if step["ok"] else "continue")
    return step


def failure_reason(run: Run, step: Step) -> str:
    return run.say("verify.failed", detail=excerpt(step["observation"], _REASON_CHARS))


def _run_command(command: str, workspace: Workspace | None, timeout_s: float) -> str:
    if workspace:
        result = verify_command(command, workspace, timeout_s=timeout_s)
    else:  # the host's own command, and no workspace to confine it to
        result = run_command(command, Workspace(Path.cwd()), timeout_s=timeout_s, sandboxed=False)
    return _read_exit(result)


def _read_exit(result: CommandResult) -> str:
    text = f"Exit code {result.exit_code}\n{result.output}".strip()
    if result.timed_out or result.exit_code:
        raise ToolFailure(text, "timeout" if result.timed_out else "error")
    return text


def _call(verify: Any, answer: str) -> str:
    verdict = verify(answer)
    return _read_verdict(asyncio.run(verdict) if inspect.iscoroutine(verdict) else verdict)


async def _await(verify: Any, answer: str) -> str:
    return _read_verdict(await verify(answer))


def _read_verdict(verdict: object) -> str:
    if isinstance(verdict, CommandResult):
        return _read_exit(verdict)
    # A pair or a list is true whatever it holds. NumPy's True equals ours.
    if not (isinstance(verdict, re.Match) or verdict == True):  # noqa: E712
        raise ToolFailure(verdict if isinstance(verdict, str) and verdict else f"verify returned {verdict!r}")
    return "verify accepted the answer"


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command, posix=False)
    except ValueError:
        return [command]
