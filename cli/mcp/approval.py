"""Asks an MCP client's user for approval in the middle of a tool call."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from ...rules.printable import printable
from ...rules.secrets.redaction import redact
from ..approval.display import quoted_rows, visible

# Given a question, it returns None for approval, or else the refusal to report.
Ask: TypeAlias = Callable[[str], Awaitable[str | None]]
Work: TypeAlias = Callable[[Ask], Coroutine[Any, Any, types.CallToolResult]]

ANSWER_TIMEOUT_S = 600
_CANNOT_ASK = (
    "Not run: this needs the user's approval, and this client cannot ask for it. "
    "`react-loop mcp --yes` allows writes and sandboxed commands unasked."
)
_DECLINED = "Not run: the user did not approve it."
_NO_FIELDS = {"type": "object", "properties": {}}
_KEY = "approval"
_FORM_WIDTH = 10_000  # the client wraps lines itself


@dataclass
class _Conversation:
    """A call whose work outlives its request, because the answer comes with a later request."""

    call: tuple[str, dict[str, Any] | None]
    work: asyncio.Task[types.CallToolResult] = field(init=False)
    questions: asyncio.Queue[str] = field(default_factory=asyncio.Queue)
    answers: asyncio.Queue[object] = field(default_factory=asyncio.Queue)

    async def ask(self, question: str) -> str | None:
        self.questions.put_nowait(question)
        return _refusal(await self.answers.get())


class Approvals:
    """Before protocol 2026-07-28 the server sends a request; since then the client repeats its call."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Conversation] = {}

    async def run(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams, work: Work
    ) -> types.CallToolResult | types.InputRequiredResult:
        session = context.session
        forms = types.ElicitationCapability(form=types.FormElicitationCapability())
        if not session.check_client_capability(types.ClientCapabilities(elicitation=forms)):
            return await work(_cannot_ask)
        if session.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return await self._advance(self._conversation(params, work))

        async def ask(question: str) -> str | None:
            try:
                async with asyncio.timeout(ANSWER_TIMEOUT_S):
                    return _refusal(
                        await session.elicit_form(_shown(question), _NO_FIELDS, context.request_id)
                    )
            except (MCPError, TimeoutError):
                return _DECLINED

        return await work(ask)

    def _conversation(self, params: types.CallToolRequestParams, work: Work) -> _Conversation:
        call = (params.name, params.arguments)
        if params.request_state is None:
            started = _Conversation(call)
            started.work = asyncio.create_task(work(started.ask))
            return started
        waiting = self._waiting.get(params.request_state)
        if waiting is None or waiting.call != call:
            raise MCPError(types.INVALID_PARAMS, "No such approval is waiting. Call the tool afresh.")
        del self._waiting[params.request_state]
        waiting.answers.put_nowait((params.input_responses or {}).get(_KEY))
        return waiting

    async def _advance(self, conversation: _Conversation) -> types.CallToolResult | types.InputRequiredResult:
        question = asyncio.create_task(conversation.questions.get())
        try:
            await asyncio.wait([conversation.work, question], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            conversation.work.cancel()
            raise
        finally:
            question.cancel()
        if conversation.work.done():
            return conversation.work.result()
        token = secrets.token_urlsafe()
        self._waiting[token] = conversation
        asyncio.get_running_loop().call_later(ANSWER_TIMEOUT_S, self._expire, token)
        form = types.ElicitRequestFormParams(message=_shown(question.result()), requested_schema=_NO_FIELDS)
        return types.InputRequiredResult(
            input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=token
        )

    def _expire(self, token: str) -> None:
        if conversation := self._waiting.pop(token, None):
            conversation.work.cancel()


async def _cannot_ask(question: str) -> str:
    return _CANNOT_ASK


def _refusal(answer: object) -> str | None:
    return None if isinstance(answer, types.ElicitResult) and answer.action == "accept" else _DECLINED


def _shown(question: str) -> str:
    heading, _, preview = redact(question).partition("\n")
    rows = quoted_rows(preview.lstrip("\n"), _FORM_WIDTH) if preview.strip() else []
    return "\n".join([visible(printable(heading)), *rows])
