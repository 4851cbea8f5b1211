"""The client with chat models that are not ChatOpenAI."""

import asyncio
import threading
from collections.abc import Callable

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.graph import MessagesState, StateGraph

from react_loop import ModelError
from react_loop.models.client import ModelClient, ToolsRefused
from react_loop.models.types import Prompt
from react_loop.runtime.flow import CallTimeout, arun_flow
from support.client import LOOKUP, QUESTION, Caller


class Plain(BaseChatModel):
    reply: Callable
    temperature: float | None = None
    _llm_type = "plain"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=self.reply(self))])


class Streaming(Plain):
    bindings: list

    def bind_tools(self, tools):
        self.bindings.append(tools)
        return self.bind(tools=tools)

    def _stream(self, messages, stop=None, run_manager=None, **kwargs):
        yield from (ChatGenerationChunk(message=chunk) for chunk in self.reply(self))


def test_a_model_without_bind_tools_refuses_them():
    ask = Caller("sync", Plain(reply=lambda _: AIMessage("OK")))
    assert ask.client.refuses_tools
    with pytest.raises(ToolsRefused):
        ask(tools=[LOOKUP])


def test_a_model_that_cannot_stream_is_heard_all_at_once():
    ask = Caller("async-stream", Plain(reply=lambda _: AIMessage("a hill")))
    assert [ask().content] == ask.tokens == ["a hill"]


def test_an_unknown_exception_is_retried_once(way):
    tries = []
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        Caller(way, Plain(reply=lambda _: tries.append(1) or 1 / 0))()
    assert len(tries) == 2


def test_a_refused_temperature_is_dropped_from_a_copy():
    class Refusal(Exception):
        status_code = 400

    def reply(model):
        if model.temperature is not None:
            raise Refusal("`temperature` is deprecated for this model")
        return AIMessage("OK")

    model = Plain(reply=reply, temperature=0)
    ask = Caller("sync", model)
    assert ask().content == "OK"
    assert "temperature" in ask.notices[0]
    assert model.temperature == 0


@pytest.mark.parametrize("way", ["sync", "async"])
def test_a_hung_sync_model_gives_way_to_a_fallback(way):
    release = threading.Event()
    ask = Caller(way, Plain(reply=lambda _: release.wait()), Plain(reply=lambda _: AIMessage("spare")))
    assert ask(timeout_s=0.5).content == "spare"
    release.set()


def test_an_abandoned_stream_is_stopped_and_reaches_no_listener():
    release, stopped, heard = threading.Event(), threading.Event(), []

    class Listener(BaseCallbackHandler):
        def on_llm_new_token(self, token, **kwargs):
            heard.append(token)

        def on_llm_error(self, error, **kwargs):
            stopped.set()

    def reply(_):
        release.wait()
        yield AIMessageChunk(content="late")

    ask = Caller("sync-stream", Streaming(reply=reply, bindings=[]))
    with pytest.raises(CallTimeout):
        ask(timeout_s=0.05, config={"callbacks": [Listener()]})
    release.set()
    assert stopped.wait(10)
    assert heard == ask.tokens == []


async def test_cancelling_the_caller_cancels_the_model():
    started, cancelled = asyncio.Event(), asyncio.Event()

    class Slow(Plain):
        async def _agenerate(self, *args, **kwargs):
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

    task = asyncio.create_task(
        arun_flow(ModelClient(Slow(reply=str)).call(Prompt(QUESTION), {}, timeout_s=20))
    )
    await started.wait()
    task.cancel()
    await asyncio.wait_for(cancelled.wait(), 10)
    assert isinstance((await asyncio.gather(task, return_exceptions=True))[0], asyncio.CancelledError)


@pytest.mark.parametrize("way", ["sync-stream", "async-stream"])
def test_cut_off_arguments_in_any_stream_are_invalid(way):
    pieces = [
        {"name": "lookup", "args": '{"word": "tor"}', "id": "a", "index": 0},
        {"name": "lookup", "args": '{"word": ', "id": "b", "index": 1},
        {"name": None, "args": '"mo', "id": None, "index": 1},
    ]
    chunks = [AIMessageChunk(content="", tool_call_chunks=[piece]) for piece in pieces]
    message = Caller(way, Streaming(reply=lambda _: chunks, bindings=[]))(tools=[LOOKUP])
    assert [call["id"] for call in message.tool_calls] == ["a"]
    assert [call["args"] for call in message.invalid_tool_calls] == ['{"word": "mo']


@pytest.mark.filterwarnings("ignore:.*stream_events")
def test_cut_off_arguments_are_invalid_under_event_streaming_too():
    piece = {"name": "lookup", "args": '{"word": "to', "id": "a", "index": 0}
    chunks = [AIMessageChunk(content="Hm."), AIMessageChunk(content="", tool_call_chunks=[piece])]
    ask, replies = Caller("sync-stream", Streaming(reply=lambda _: chunks, bindings=[])), []
    graph = StateGraph(MessagesState).add_node("ask", lambda _: replies.append(ask(tools=[LOOKUP])))
    list(graph.set_entry_point("ask").compile().stream_events({"messages": []}, version="v3"))
    assert (replies[0].tool_calls, len(replies[0].invalid_tool_calls), ask.tokens) == ([], 1, ["Hm."])


def test_without_retry_the_providers_own_exception_comes_at_once(way):
    tries = []
    ask = Caller(way, Plain(reply=lambda _: tries.append(1) or 1 / 0), Plain(reply=lambda _: AIMessage("no")))
    with pytest.raises(ZeroDivisionError):
        ask(retry=False)
    assert len(tries) == 1


def test_a_client_for_another_model_is_made_once():
    first, second = Plain(reply=str), Plain(reply=str)
    client = ModelClient(first)
    assert client.for_model(first) is client
    assert client.for_model(second) is client.for_model(second)
    assert client.for_model(second).model is second


def test_arguments_nested_too_deeply_are_taken_out_of_any_models_message():
    deep = {"word": []}
    for _ in range(600):
        deep = {"word": deep}
    block = {"type": "tool_use", "id": "a", "name": "lookup", "input": deep}
    reply = AIMessage([block], tool_calls=[{"name": "lookup", "args": deep, "id": "a"}])
    message = Caller("sync", Plain(reply=lambda _: reply))()
    assert (message.tool_calls, message.content) == ([], [block | {"input": {}}])
    assert "40 levels" in message.invalid_tool_calls[0]["error"]
