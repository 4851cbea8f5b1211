"""What passes between the graph, a reply protocol and a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.tools import BaseTool, StructuredTool

from ..state.records import Effect, Step


@dataclass(frozen=True)
class ToolSpec:
    """A tool as a model sees it. `parameters` is a JSON Schema object."""

    name: str
    description: str
    parameters: Mapping[str, Any]
    effect: Effect = "side_effect"
    extras: Mapping[str, Any] | None = None  # for one vendor's client, such as `cache_control`

    def for_binding(self) -> BaseTool | dict[str, Any]:
        """A client reads extras only from a tool object."""
        if not self.extras:
            return self.as_openai_tool()
        schema, extras = dict(self.parameters), dict(self.extras)
        return StructuredTool(name=self.name, description=self.description, args_schema=schema, extras=extras)

    def as_openai_tool(self) -> dict[str, Any]:
        function = {"name": self.name, "description": self.description, "parameters": dict(self.parameters)}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class Call:
    """One action that a model asked for. A call with a `problem` is answered with it and never run."""

    tool: str
    args: dict[str, Any]
    id: str | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Reply:
    """A parsed reply: calls, or an answer, or the `problem` to put to the model as a correction."""

    thought: str = ""
    calls: Sequence[Call] = ()
    answer: str | None = None
    problem: str | None = None
    is_dead_end: bool = False  # the answer gives up, and there are ways left to try


@dataclass(frozen=True)
class View:
    """The part of the state that one model call may see.

    `history` is already valid and fits the context: user messages, answers, and AIMessage/ToolMessage
    pairs. A ToolMessage holds the bare observation; if it mirrors a step, that step is its `artifact`.
    """

    history: Sequence[BaseMessage]
    tools: Sequence[ToolSpec]
    task: str
    today: str
    instructions: str = ""  # the caller's system prompt and project notes
    steps: Sequence[Step] = ()  # of this turn
    notes: Sequence[str] = ()  # corrections and reflections; they change, so they go last
    # act: one action or an answer. branch: several different actions. close: an answer only.
    # check, for the guided protocol alone: the answer once more, reached in another way.
    purpose: Literal["act", "branch", "close", "check"] = "act"
    needs_tool: bool = False  # an answer would be refused, because no tool has been used
    # Our own system text, in which {today} stands for the date. None: all of our advice, or beside
    # `instructions` only what the protocol needs.
    guidance: str | None = None
    provider_tools: Sequence[Mapping[str, Any]] = ()  # run by the provider, and passed on as they are
    tool_choice: Any = None  # as `bind_tools` takes it
    sent_back: bool = False  # an answer was refused, and no step has been taken since
    # For the guided protocol: the files that the built-in `read_file` reaches, with their sizes.
    files: Mapping[str, int] | None = None


@dataclass(frozen=True)
class Prompt:
    """One request. `tools` are sent as native tools; `options` are keyword arguments for the model."""

    messages: Sequence[BaseMessage]
    tools: Sequence[ToolSpec] = ()
    stop: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    provider_tools: Sequence[Mapping[str, Any]] = ()
    tool_choice: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)  # keyword arguments for `bind_tools`
    passing: int = 0  # how many of the last messages the next prompt will not hold, and so no cache should


@dataclass(frozen=True)
class Response:
    """The provider's own message, and what the user should know about how it was got."""

    message: AIMessage
    notices: Sequence[str] = ()


@runtime_checkable
class ReplyProtocol(Protocol):
    """A prompt and the parser of the replies that it asks for."""

    def prompt(self, view: View) -> Prompt: ...

    def parse(self, message: AIMessage, view: View) -> Reply: ...
