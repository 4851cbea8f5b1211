"""`verify` makes success executable."""

import asyncio
import inspect
import re
import shlex
from typing import Any

from langchain_core.tools import StructuredTool

from ..rules.excerpt import excerpt
from ..runtime.flow import Flow
from ..state.records import Action, Step
from ..state.turn import QueuedCall
from ..tools.base import ReviewedTool, ToolFailure
from ..tools.executor import Execution, execute
from ..tools.shell.check import exited_with_zero, read_exit, verify_tool
from ..tools.shell.sandbox import CommandResult
from ..tools.toolset import DeclaredTool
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
    return bool(tool and tool.name == "shell" and isinstance(tool.tool, ReviewedTool)) and exited_with_zero(
        step
    )


def run_verify(run: Run, answer: str) -> Flow[Step]:
    """Run the check, and record it as a step."""
    verify = run.setup.verify
    args, schema = {}, {"type": "object", "properties": {}}
    tool: StructuredTool = ReviewedTool(
        name="verify", description="", args_schema=schema, func=lambda: _call(verify, answer)
    )
    if isinstance(verify, str) and not callable(verify):
        args, others = {"command": verify}, [other.tool for other in run.tools.values()]
        tool = verify_tool(verify, run.setup.workspace, others, timeout_s=run.call_timeout_s)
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
    )
    outcome = yield from bounded(run, (yield from execute(job)), run.next_n)
    run.turn.thought = "Check the answer before accepting it."
    announce(run, [call], own_check=True)
    step = step_of(run, call, outcome, "verify")
    record(run, step, outcome, "finish" if step["ok"] else "continue")
    return step


def failure_reason(run: Run, step: Step) -> str:
    return run.say("verify.failed", detail=excerpt(step["observation"], _REASON_CHARS))


def _call(verify: Any, answer: str) -> str:
    verdict = verify(answer)
    return _read_verdict(asyncio.run(verdict) if inspect.iscoroutine(verdict) else verdict)


async def _await(verify: Any, answer: str) -> str:
    return _read_verdict(await verify(answer))


def _read_verdict(verdict: object) -> str:
    if isinstance(verdict, CommandResult):
        return read_exit(verdict)
    # A pair or a list is true whatever it holds. NumPy's True equals ours.
    if not (isinstance(verdict, re.Match) or verdict == True):  # noqa: E712
        raise ToolFailure(verdict if isinstance(verdict, str) and verdict else f"verify returned {verdict!r}")
    return "verify accepted the answer"


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command, posix=False)
    except ValueError:
        return [command]
