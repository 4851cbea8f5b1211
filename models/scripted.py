"""A model that says what it is told to, for testing agents and for replay."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field, PrivateAttr

ScriptedReply = str | AIMessage | BaseException
Script = Sequence[ScriptedReply] | Callable[[list[BaseMessage]], ScriptedReply]


class ScriptedModel(BaseChatModel):
    """Gives the next reply of a list, or whatever a function of the prompt returns.

    A string is text, `ScriptedModel.call(...)` is a tool call, and an exception is raised.
    """

    script: Any
    prompts: list[list[BaseMessage]] = Field(default_factory=list)
    offered_tools: list[list[str]] = Field(default_factory=list)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, script: Script, **kwargs: Any) -> None:
        super().__init__(**{"script": script, **kwargs})

    @staticmethod
    def call(tool: str, thought: str = "", /, **args: Any) -> AIMessage:
        return AIMessage(thought, tool_calls=[{"name": tool, "args": args, "id": None}])

    @staticmethod
    def together(*calls: AIMessage) -> AIMessage:
        """Several calls in one reply."""
        return AIMessage(calls[0].content, tool_calls=[call for reply in calls for call in reply.tool_calls])

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._next(messages, kwargs))])

    def _stream(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._next(messages, kwargs)
        for word in re.findall(r"\s*\S+|\s+", reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=word))
        raw = [(call["name"], json.dumps(call["args"]), call["id"]) for call in reply.tool_calls]
        raw += [(call["name"] or "", call["args"] or "", call["id"]) for call in reply.invalid_tool_calls]
        last = AIMessageChunk(
            content="",
            tool_call_chunks=[
                {"name": name, "args": args, "id": call_id, "index": index}
                for index, (name, args, call_id) in enumerate(raw)
            ],
            additional_kwargs=reply.additional_kwargs,
            response_metadata=reply.response_metadata,
            usage_metadata=reply.usage_metadata,
            chunk_position="last",
        )
        yield ChatGenerationChunk(message=last)

    def _next(self, messages: list[BaseMessage], kwargs: dict[str, Any]) -> AIMessage:
        with self._lock:
            index = len(self.prompts)
            self.prompts.append(messages)
            self.offered_tools.append([_name(tool) for tool in kwargs.get("tools", ())])
        if not callable(self.script) and index >= len(self.script):
            raise IndexError(f"The script has {len(self.script)} replies and one more was asked for.")
        reply = self.script(messages) if callable(self.script) else self.script[index]
        if isinstance(reply, BaseException):
            raise reply
        message: AIMessage = AIMessage(reply) if isinstance(reply, str) else reply.model_copy(deep=True)
        for position, call in enumerate(message.tool_calls):
            call["id"] = call["id"] or f"c{index:05}n{position:02}"
        return message


def _name(tool: dict[str, Any]) -> str:
    """A tool that the provider runs has only a type."""
    return str(tool["function"]["name"] if "function" in tool else tool["type"])
