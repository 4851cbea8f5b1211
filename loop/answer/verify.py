"""`verify` makes success executable."""

import asyncio
import inspect
import re
import shlex
from typing import Any

from langchain_core.tools import BaseTool

from ...rules.excerpt import excerpt
from ...runtime.flow import Flow
from ...state.records import Action, Step
from ...state.turn import Queue, QueuedCall
from ...tools.base import ReviewedTool, ToolFailure
from ...tools.executor import Execution, execute
from ...tools.shell.check import exited_with_zero, read_exit, verify_tool
from ...tools.shell.sandbox import CommandResult
from ...tools.toolset import DeclaredTool
from ..calls.ledger import announced, new_call_id, recorded, step_of
from ..calls.running import bounded, call_context
from ..scene import Scene

_REASON_CHARS = 2000


def is_verify_command(scene: Scene, action: Action) -> bool:
    command, verify = action["args"].get("command"), scene.setup.verify
    return isinstance(verify, str) and isinstance(command, str) and _words(command) == _words(verify)


def ran_in_our_shell(scene: Scene, step: Step) -> bool:
    """Only that is known to fail when its command does. After any other, the check is run again."""
    tool = scene.tools.get(step["action"]["tool"])
    is_ours = tool is not None and tool.name == "shell" and isinstance(tool.tool, ReviewedTool)
    return is_ours and exited_with_zero(step)


def with_verify_step(scene: Scene, answer: str) -> Flow[Scene]:
    """Run the check, and record it as a step."""
    verify, n = scene.setup.verify, scene.next_n
    call = QueuedCall(id=new_call_id(), tool="verify", args={}, kind="verify")
    tool: BaseTool
    if isinstance(verify, str) and not callable(verify):
        call["args"] = {"command": verify}
        others = [other.tool for other in scene.tools.values()]
        tool = verify_tool(verify, scene.setup.workspace, others, timeout_s=scene.call_timeout_s)
    else:
        tool = _function_as_tool(verify, answer)
    job = Execution(DeclaredTool(tool), {}, call["id"], "idempotent", call_context(scene, n), scene.config)
    outcome = yield from bounded(scene, (yield from execute(job)), n)
    scene = announced(
        scene.having(Queue(thought="Check the answer before accepting it.")), [call], own_check=True
    )
    step = step_of(scene, call, outcome, n)
    return recorded(scene, step, outcome, "finish" if step["ok"] else "continue")


def failure_reason(scene: Scene, step: Step) -> str:
    return scene.say("verify.failed", detail=excerpt(step["observation"], _REASON_CHARS))


def _function_as_tool(verify: Any, answer: str) -> BaseTool:
    def call() -> str:
        verdict = verify(answer)
        return _read_verdict(asyncio.run(verdict) if inspect.iscoroutine(verdict) else verdict)

    async def acall() -> str:
        return _read_verdict(await verify(answer))

    body: dict[str, Any] = {"coroutine": acall} if inspect.iscoroutinefunction(verify) else {"func": call}
    return ReviewedTool(
        name="verify", description="", args_schema={"type": "object", "properties": {}}, **body
    )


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
