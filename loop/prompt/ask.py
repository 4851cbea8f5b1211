"""Asks the main model for its next move, through whatever middleware wraps model calls."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool

from ...compat import runtime_of
from ...models.endpoint.faults import read_fault
from ...runtime.flow import Flow, arun_flow, perform, run_flow
from ...state.errors import SettingsError
from ...state.turn import Stop
from ...tools.toolset import DeclaredTool
from ..answer.structured import ResponseFormat
from ..scene import Scene
from ..stream import withdraw
from .offer import specs_of
from .request import Asked, Purpose, Request, own_request, read_reply, send

if TYPE_CHECKING:
    from langchain.agents.middleware import ModelRequest, ModelResponse

_WORTH_ANOTHER_PASS = ("rate_limit", "server", "connection", "empty", "stalled", "unfinished", "overflow")


def ask(scene: Scene, purpose: Purpose, notes: Sequence[str] = ()) -> Flow[tuple[Scene, Asked | Stop]]:
    request = own_request(scene, purpose, notes)
    if not scene.setup.middleware.model_wrappers:
        return (yield from send(scene, request))
    # Middleware sees the provider's own errors first. A passing one that it lets through is ours.
    wrapped = _WrappedCall(scene, replace(request, retry=False))
    try:
        return (yield from wrapped.made())
    except Exception as error:
        if error is not wrapped.failure or read_fault(error).kind not in _WORTH_ANOTHER_PASS:
            raise
    return (yield from _WrappedCall(wrapped.scene, request).made())


class _Stopped(BaseException):
    """Unwinds the wrappers at a limit. No `except Exception` of theirs may retry past it."""


class _WrappedCall:
    """One pass through the wrappers, which may call the model any number of times."""

    def __init__(self, scene: Scene, request: Request) -> None:
        self.scene = scene  # with every call so far charged to it
        self.failure: Exception | None = None  # of the latest call
        self._request = request
        self._wrappers = scene.setup.middleware.model_wrappers
        self._attempts: list[tuple[Asked, Any]] = []  # each with its structured response
        self._stop = Stop()

    def made(self) -> Flow[tuple[Scene, Asked | Stop]]:
        request, commands = self._for_middleware(), list[Any]()
        try:
            response = yield from perform(
                partial(self._through, 0, commands, request), partial(self._athrough, 0, commands, request)
            )
        except _Stopped:
            return self.scene, self._stop
        for command in commands:
            for part, value in (("goto", command.goto), ("resume", command.resume), ("graph", command.graph)):
                if value:
                    raise NotImplementedError(
                        f"Command {part} is not yet supported in wrap_model_call middleware. "
                        "Use jump_to in a before_model or after_model hook."
                    )
        return self.scene, replace(self._asked(response), updates=commands)

    def _through(self, depth: int, commands: list[Any], request: "ModelRequest[Any]") -> "ModelResponse[Any]":
        commands.clear()  # those of an attempt that an outer layer threw away
        if depth == len(self._wrappers):
            return run_flow(self._call(request))
        handler = partial(self._through, depth + 1, commands)
        return _response(self._wrappers[depth].wrap_model_call(request, handler), commands)

    async def _athrough(
        self, depth: int, commands: list[Any], request: "ModelRequest[Any]"
    ) -> "ModelResponse[Any]":
        commands.clear()
        if depth == len(self._wrappers):
            return await arun_flow(self._call(request))
        handler = partial(self._athrough, depth + 1, commands)
        return _response(await self._wrappers[depth].awrap_model_call(request, handler), commands)

    def _call(self, given: "ModelRequest[Any]") -> "Flow[ModelResponse[Any]]":
        from langchain.agents.middleware import ModelResponse

        request = self._from_middleware(given)
        # A wrapper may have changed the config in force, for example to keep the reply out of the stream.
        own, config = self.scene.config, var_child_runnable_config.get() or self.scene.config
        try:
            scene, asked = yield from send(replace(self.scene, config=config), request)
            self.scene = replace(scene, config=own)
        except Exception as error:
            self.failure = error
            raise
        if isinstance(asked, Stop):
            self._stop = asked
            raise _Stopped
        asked.message.name = self.scene.setup.name or asked.message.name
        structured = request.formats.response_in(asked.reply) if request.formats else None
        self._attempts.append((asked, structured))
        return ModelResponse([asked.message], structured)

    def _for_middleware(self) -> "ModelRequest[Any]":
        from langchain.agents.middleware import ModelRequest

        scene, request = self.scene, self._request
        state: Any = scene.state
        return ModelRequest(
            model=request.client.model,
            messages=list(request.messages),  # type: ignore[arg-type]
            system_message=request.system,
            tools=[*(tool.tool for tool in scene.tools.values()), *map(dict, request.provider_tools)],
            response_format=request.formats.strategy if request.formats else None,
            state=state,
            runtime=runtime_of(scene.config),
        )

    def _from_middleware(self, given: "ModelRequest[Any]") -> Request:
        setup, formats = self.scene.setup, self._request.formats
        known = setup.toolset.declared
        tools = [tool for tool in given.tools if isinstance(tool, BaseTool)]
        unknown = [tool.name for tool in tools if tool.name not in known]
        if unknown and not setup.middleware.tool_wrappers:
            raise SettingsError(
                f"Middleware added tools that the agent cannot run. Unknown tools: {unknown}. Pass them to "
                "create_agent, set them as the middleware's `tools`, or run them in its wrap_tool_call."
            )
        declared = {id(entry.tool): entry for entry in known.values()}
        if given.response_format is None:
            formats = None
        elif formats is None or given.response_format is not formats.strategy:
            formats = ResponseFormat(given.response_format)
        return replace(
            self._request,
            client=setup.model.for_model(given.model),
            messages=given.messages,
            system=given.system_message,
            tools=specs_of(declared.get(id(tool)) or DeclaredTool(tool) for tool in tools),
            provider_tools=[tool for tool in given.tools if isinstance(tool, dict)],
            formats=formats,
            tool_choice=given.tool_choice,
            settings=given.model_settings,
        )

    def _asked(self, response: "ModelResponse[Any]") -> Asked:
        """The reply as middleware left it: it may have changed it, or made it up without a model."""
        result = list(response.result)
        replies = [at for at, message in enumerate(result) if isinstance(message, AIMessage)]
        at = replies[-1] if replies else len(result)
        message: Any = result[at] if replies else AIMessage("")
        asked, structured = self._attempts[-1] if self._attempts else (None, None)
        for earlier, _ in self._attempts[:-1]:
            withdraw(self.scene.config, earlier.shown_id)
        request = asked.request if asked else self._request
        reply = read_reply(self.scene, request, message)
        is_ours = response.structured_response is structured and request.formats is self._request.formats
        return replace(
            asked or Asked(request, message, reply),
            message=message,
            reply=reply,
            before=result[:at],
            after=result[at + 1 :],
            structured_response=None if is_ours else response.structured_response,
        )


def _response(result: Any, commands: list[Any]) -> "ModelResponse[Any]":
    """Whatever a wrapper returned, as the next one out expects it."""
    from langchain.agents.middleware.types import ExtendedModelResponse, ModelResponse

    if isinstance(result, AIMessage):
        return ModelResponse([result])
    if isinstance(result, ExtendedModelResponse):
        if result.command is not None:
            commands.append(result.command)
        return result.model_response
    response: ModelResponse[Any] = result
    return response
