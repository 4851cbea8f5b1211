"""The embedded model as a LangChain chat model."""

import re
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForLLMRun, CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.language_models.chat_models import agenerate_from_stream, generate_from_stream
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    BaseMessage,
    HumanMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import Field

from ...state.errors import SettingsError
from ...state.settings import Settings
from ..protocols.guided import MAX_REPLY_TOKENS, GuidedProtocol
from ..protocols.guided.grammar import one_of
from ..types import ReplyProtocol
from .prompt_cache import NO_THINKING, PromptCache, prepare_folder
from .server import Server

DEFAULT_CONTEXT_TOKENS = 8192
# The server reads a template's markers as control tokens wherever they stand, even in a file's text.
_TURN_MARKER = re.compile(r"<(?=[|｜][^\s<>]{1,40}[|｜]>|(?:start|end)_of_turn>|/s>)|\[(?=/?INST\])")
# Without it, SmolLM3's template puts the date first, and the cached prompt would last one day.
_OWN_SYSTEM_TEXT = "/system_override"
_LINE_BREAKS = re.compile(r"[\r\n]+")
_loading = threading.Lock()


class LocalChatModel(BaseChatModel):
    """Keywords of a call go to llama.cpp: `grammar` (GBNF), `max_tokens`, `temperature` and so on.

    `fixed_messages=N` says that the first N messages hold no user data and may be cached on disk.
    `only_reply=TEXT` is a grammar that allows one reply, for which the model need not run.
    `route={"messages", "replies"}` is asked first. The model picks a key of `replies`, and that key's
    text, if it has one, is the reply.
    `thought={"begins", "max_tokens", "then"}` lets the model reply freely, and `then` asks it for more.
    A free reply that fits the pattern `thought["final"]` is given as the answer instead.
    Of `sequels=[{"after", "messages", "grammar", "then"}]`, one is asked if the reply ends in its `after`.
    With a `then`, that reply and `then` follow `messages`. Each line of the second reply starts with "> ".
    """

    model_name: str
    temperature: float = 0
    max_tokens: int = 256
    system_suffix: str = ""  # for a system message that is cached
    server: Server = Field(exclude=True, repr=False)
    prompt_cache: PromptCache = Field(exclude=True, repr=False)
    reply_protocol: ReplyProtocol = Field(default_factory=GuidedProtocol, exclude=True, repr=False)

    @property
    def _llm_type(self) -> str:
        return "react-loop-local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name, "temperature": self.temperature, "max_tokens": self.max_tokens}

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        """Native calls, for a model whose chat template has a place for tools."""
        choice = tool_choice or "auto"
        if choice not in ("auto", "none"):
            choice = "required"
        options = {"max_tokens": MAX_REPLY_TOKENS, **kwargs}
        return self.bind(
            tools=[convert_to_openai_tool(tool) for tool in tools], tool_choice=choice, **options
        )

    def _stream(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        fixed_messages: int = 0,
        only_reply: str | None = None,
        route: Mapping[str, Any] | None = None,
        thought: Mapping[str, Any] | None = None,
        sequels: Sequence[Mapping[str, Any]] = (),
        **kwargs: Any,
    ) -> Iterator[ChatGenerationChunk]:
        if route:
            asked, replies = convert_to_messages(route["messages"]), route["replies"]
            grammar = f"root ::= {one_of(replies)}"
            chunks = list(self._chunks(asked, len(asked) - 1, grammar=grammar, temperature=0.0))
            yield from (_rewritten(chunk, "") for chunk in chunks if chunk.usage_metadata)
            only_reply = replies.get("".join(chunk.text for chunk in chunks).strip()) or only_reply
        if thought and not only_reply:
            said = yield from self._thinking(messages, fixed_messages, thought, kwargs)
            if "final" in thought and re.fullmatch(thought["final"], said):
                only_reply = f"Answer: {said}"
            messages = [*messages, AIMessage(said), HumanMessage(thought["then"])]
            kwargs = {**kwargs, "temperature": 0.0}  # the thought has made the choice
        if only_reply:
            unused = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
            choice = {"delta": {"content": only_reply}, "finish_reason": "stop"}
            yield ChatGenerationChunk(message=self._chunk({"choices": [choice], "usage": unused}))
            return
        said, sequel = "", None
        for chunk in self._chunks(messages, fixed_messages, stop=stop, **kwargs):
            said += chunk.text
            sequel = next((each for each in sequels if said.endswith(each["after"])), None)
            yield _rewritten(chunk, chunk.text) if sequel else ChatGenerationChunk(message=chunk)
        if sequel:
            yield from self._sequel(said, sequel, kwargs)

    def _sequel(
        self, said: str, sequel: Mapping[str, Any], options: Mapping[str, Any]
    ) -> Iterator[ChatGenerationChunk]:
        """Quoted, so that no line of it can pass for an action or the answer."""
        asked = convert_to_messages(sequel["messages"])
        if sequel["then"]:
            asked += [AIMessage(said.strip()), HumanMessage(sequel["then"])]
        yield _rewritten(AIMessageChunk(content=""), "\n> ")
        for chunk in self._chunks(asked, 1, **{**options, "grammar": sequel["grammar"]}):
            quoted = chunk.model_copy(update={"content": chunk.text.replace("\n", "\n> ")})
            yield ChatGenerationChunk(message=quoted)

    def _thinking(
        self, messages: list[BaseMessage], fixed: int, thought: Mapping[str, Any], options: Mapping[str, Any]
    ) -> Generator[ChatGenerationChunk, None, str]:
        """Streams the thought on one line, so that none of it can pass for an action or the answer."""
        begins, said = thought["begins"], ""
        grammar = f"root ::= {one_of([begins])} [^\\x00]*" if begins else None
        options = {**options, "grammar": grammar, "max_tokens": thought["max_tokens"]}
        if begins.startswith("<think>"):
            options = {**options, "chat_template_kwargs": {"enable_thinking": True}}
        yield _rewritten(AIMessageChunk(content=""), "Thought: ")
        for chunk in self._chunks(messages, fixed, **options):
            text = chunk.additional_kwargs.get("reasoning_content", "") + chunk.text
            yield _rewritten(chunk, _LINE_BREAKS.sub(" ", text if said.strip() else text.lstrip()))
            said += text
        yield _rewritten(AIMessageChunk(content=""), "\n")
        return said.strip()

    def _chunks(
        self, messages: list[BaseMessage], fixed_messages: int, **options: Any
    ) -> Iterator[AIMessageChunk]:
        turns = [_defused(turn) for turn in convert_to_openai_messages(messages)]
        if fixed_messages:
            turns[0] = {**turns[0], "content": turns[0]["content"] + self.system_suffix}
        self.prompt_cache.load(turns[:fixed_messages])
        body = {
            "messages": turns,
            "stop": [],
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            **NO_THINKING,
            "stream_options": {"include_usage": True},
            **{name: value for name, value in options.items() if value is not None},
        }
        for event in self.server.stream("/v1/chat/completions", body):
            yield self._chunk(event)

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        return generate_from_stream(self._stream(messages, stop, **kwargs))

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: AsyncCallbackManagerForLLMRun | None = None,
        **kwargs: Any,
    ) -> ChatResult:
        # Token by token, so that cancelling the task stops the model.
        return await agenerate_from_stream(self._astream(messages, stop, **kwargs))

    def _chunk(self, event: Mapping[str, Any]) -> AIMessageChunk:
        choice = (event.get("choices") or [{}])[0]
        delta = choice.get("delta", {})
        calls = [
            tool_call_chunk(
                name=call["function"].get("name"),
                args=call["function"].get("arguments"),
                id=call.get("id"),
                index=call["index"],
            )
            for call in delta.get("tool_calls", [])
        ]
        chunk = AIMessageChunk(content=delta.get("content") or "", tool_call_chunks=calls)
        if reasoning := delta.get("reasoning_content"):
            chunk.additional_kwargs["reasoning_content"] = reasoning
        if reason := choice.get("finish_reason"):
            chunk.response_metadata = {"finish_reason": reason, "model_name": self.model_name}
        if usage := event.get("usage"):
            chunk.usage_metadata = {
                "input_tokens": usage["prompt_tokens"],
                "output_tokens": usage["completion_tokens"],
                "total_tokens": usage["total_tokens"],
                "input_token_details": {
                    "cache_read": usage.get("prompt_tokens_details", {}).get("cached_tokens", 0)
                },
            }
        return chunk


def load_local_model(name: str = "local", settings: Settings | None = None) -> BaseChatModel:
    """Load "local" (the default model), "local:PATH.gguf" or "local:org/repo[/file.gguf]"."""
    if not all(map(find_spec, ("xllamacpp", "huggingface_hub", "gguf"))):
        raise SettingsError(
            'The local model needs the extra "local". From a clone: pip install ".[local]". '
            "To use an endpoint instead, set REACT_BASE_URL and REACT_MODEL."
        )
    from .weights import cache_folder, find_weights

    settings = settings or Settings()
    weights = find_weights(name)
    wanted = DEFAULT_CONTEXT_TOKENS
    if settings.context_tokens:
        wanted = settings.context_tokens + MAX_REPLY_TOKENS
    with _loading:
        server, prompt_cache = _start(weights, wanted, cache_folder() / "prompts")
    properties = server.call("/props")
    context = min(wanted, properties["default_generation_settings"]["n_ctx"])
    return LocalChatModel(
        model_name=weights.stem,
        temperature=settings.temperature or 0,
        system_suffix=_OWN_SYSTEM_TEXT if _OWN_SYSTEM_TEXT in properties["chat_template"] else "",
        server=server,
        prompt_cache=prompt_cache,
        profile={"max_input_tokens": max(context - MAX_REPLY_TOKENS, context // 2), "image_inputs": False},
    )


@cache
def _start(weights: Path, context_tokens: int, prompts: Path) -> tuple[Server, PromptCache]:
    """Agents in one process share a loaded model."""
    folder = prepare_folder(prompts)
    server = Server(weights, context_tokens, folder)
    return server, PromptCache(server, weights, folder)


def _rewritten(chunk: AIMessageChunk, text: str) -> ChatGenerationChunk:
    """A part of a reply that goes on: its tokens count, and its reason for ending does not."""
    return ChatGenerationChunk(message=AIMessageChunk(content=text, usage_metadata=chunk.usage_metadata))


def _defused(turn: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(turn.get("content"), str):
        return turn
    return {**turn, "content": _TURN_MARKER.sub("\\g<0>\u200b", turn["content"])}
