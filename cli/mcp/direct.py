"""Runs the tools that an MCP client calls by itself, as the steps of one long turn."""

import asyncio
import os
import time
import uuid
from typing import Any

from ...rules.excerpt import excerpt
from ...rules.secrets.thread import Secrets
from ...runtime.flow import arun_flow
from ...state.records import Step
from ...threads.archive import thread_config
from ...tools.context import CallContext
from ...tools.executor import Execution, execute
from ...tools.toolset import DeclaredTool
from .agent import new_thread_id
from .approval import Ask

MAX_RESULT_CHARS = 50_000
_STALE = "Not run: what was approved has changed since it was shown. Read it again, and call afresh."


class DirectCalls:
    """It remembers what the client was shown: the versions of files, and what placeholders stand for."""

    def __init__(self, timeout_s: float) -> None:
        self.thread_id = new_thread_id()  # what the calls change is undone under this id
        self.turn_id = uuid.uuid4().hex
        self._timeout_s = timeout_s
        self._steps: list[Step] = []
        self._secrets = Secrets()
        self._secrets.learn_settings(os.environ)

    async def run(self, tool: DeclaredTool, args: dict[str, Any], ask: Ask) -> tuple[str, bool]:
        """What to tell the client, and whether the call succeeded."""
        if problem := tool.argument_problem(args, self._secrets):
            return problem, False
        review = await asyncio.to_thread(tool.review, args, self._context())
        if review.decision == "deny":
            return review.reason, False
        if review.decision == "ask":
            if refusal := await ask(f"Allow {tool.name}? {review.reason}\n\n{review.preview}"):
                return f"{refusal} {review.reason}", False
            now = await asyncio.to_thread(tool.review, args, self._context())
            if now.decision == "deny":
                return now.reason, False
            if now.basis != review.basis:
                return _STALE, False
        context, effect = self._context(), review.effect or tool.effect
        job = Execution(tool, args, context.idempotency_key, effect, context, thread_config(self.thread_id))
        outcome = await arun_flow(execute(job))
        text, ok = excerpt(outcome["text"], MAX_RESULT_CHARS), "failure" not in outcome
        self._steps.append(
            Step(
                turn=context.turn,
                n=context.step,
                thought="",
                action={"tool": tool.name, "args": args},
                observation=text,
                ok=ok,
                next="continue",
                notes=outcome.get("notes", {}),
            )
        )
        return text, ok

    def _context(self) -> CallContext:
        return CallContext(
            idempotency_key=uuid.uuid4().hex,
            deadline=time.monotonic() + self._timeout_s,
            thread_id=self.thread_id,
            turn_id=self.turn_id,
            turn=1,
            step=len(self._steps) + 1,
            steps=tuple(self._steps),
            secrets=self._secrets,
        )
