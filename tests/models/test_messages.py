"""A provider's message is read and edited in its own shape."""

import pytest
from langchain_core.messages import AIMessage

from react_loop.models.messages import ending_of, with_calls
from react_loop.models.protocols.guidance import GUIDANCE
from react_loop.models.protocols.native import NativeProtocol
from react_loop.models.protocols.text import TextProtocol
from react_loop.models.types import View
from support.client import LOOKUP

TOR = {"name": "lookup", "args": {"word": "tor"}, "id": "a"}
MOOR = {"name": "lookup", "args": {"word": "moor"}, "id": "b"}
THINKING = {"type": "thinking", "thinking": "hm", "signature": "s"}


def view(**fields):
    return View(**{"history": [], "tools": [LOOKUP], "task": "", "today": "2026-01-02"} | fields)


@pytest.mark.parametrize(
    ("metadata", "ending"),
    [
        ({}, "whole"),
        ({"finish_reason": "STOP"}, "whole"),
        ({"finish_reason": "MAX_TOKENS"}, "length"),
        ({"done_reason": "length"}, "length"),
        ({"stop_reason": "model_context_window_exceeded"}, "length"),
        ({"finish_reason": "insufficient_system_resource"}, "length"),
        ({"finish_reason": "incomplete", "normalized_finish_reason": "content_filter"}, "filtered"),
        ({"stop_reason": "refusal"}, "filtered"),
        ({"finish_reason": "RECITATION"}, "filtered"),
    ],
)
def test_the_ending_is_read_and_a_call_that_it_may_have_cut_is_held_back(metadata, ending):
    message = AIMessage("", tool_calls=[TOR, MOOR], response_metadata=metadata)
    assert ending_of(message) == ending
    held = [bool(call.problem) for call in NativeProtocol().parse(message, view()).calls]
    assert held == [ending == "filtered", ending != "whole"]


def test_the_same_calls_leave_the_message_as_it_is():
    message = AIMessage([THINKING], tool_calls=[TOR])
    assert with_calls(message, [TOR]) is message


def test_claudes_blocks_follow_the_calls():
    uses = [{"type": "tool_use", "id": c["id"], "name": "lookup", "input": c["args"]} for c in (TOR, MOOR)]
    message = AIMessage([THINKING, *uses], tool_calls=[TOR, MOOR])
    changed = with_calls(message, [MOOR | {"args": {"word": "fen"}}])
    assert changed.content == [THINKING, uses[1] | {"input": {"word": "fen"}}]
    assert message.content == [THINKING, *uses]


def test_a_responses_item_keeps_its_id_and_reasoning_never_stands_alone():
    reasoning = {"type": "reasoning", "id": "rs_1"}
    item = {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "lookup", "arguments": '{"wo'}
    message = AIMessage([reasoning, item], invalid_tool_calls=[TOR | {"args": '{"wo'}])
    mended = with_calls(message, [{"name": "lookup", "args": {}, "id": "new"}])
    assert mended.content == [reasoning, item | {"call_id": "new", "arguments": "{}"}]
    assert mended.invalid_tool_calls == with_calls(message, []).content == []


def test_signatures_stay_with_their_calls():
    gemini = "__gemini_function_call_thought_signatures__"
    kwargs = {
        "function_call": {"name": "lookup"},
        gemini: {"a": "1", "b": "2"},
        "endpoint_extras": {"version": 1, "message": {}, "calls": [{"s": 1}, {"s": 2}]},
    }
    message = AIMessage("", tool_calls=[TOR, MOOR], additional_kwargs=kwargs)
    assert with_calls(message, [MOOR]).additional_kwargs == {
        gemini: {"b": "2"},
        "endpoint_extras": {"version": 1, "message": {}, "calls": [{"s": 2}]},
    }


@pytest.mark.parametrize("protocol", [NativeProtocol(), TextProtocol()])
def test_an_apps_prompt_gets_none_of_our_advice_unless_it_asks(protocol):
    def system(**fields):
        return protocol.prompt(view(**fields)).messages[0].text

    assert "assume" in system()
    assert not any(word in system(instructions="Ask first.") for word in ("assume", "language", "Today"))
    assert "Today is 2026-01-02." in system(instructions="Ask first.", guidance=GUIDANCE)
    assert system(purpose="close") == system()


def test_empty_guidance_adds_nothing_and_closing_keeps_the_tools():
    search = {"type": "web_search"}
    prompt = NativeProtocol().prompt(view(guidance="", provider_tools=[search], purpose="close"))
    assert [message.type for message in prompt.messages] == ["human"]
    assert (prompt.tools, prompt.provider_tools) == ([LOOKUP], [search])
