"""Each vendor's real client, chosen by name, against a server that enforces that vendor's rules."""

import json
from contextlib import ExitStack

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from react_loop import Limits, ModelError, create_agent
from react_loop.cli.main import main
from react_loop.models import client
from react_loop.models.protocols.text import TextProtocol
from react_loop.models.resolve import resolve_model
from react_loop.models.types import View
from react_loop.runtime.flow import sleep
from support.client import LOOKUP, Caller, after_a_call
from support.vendors import KEY, Azure, Claude, DeepSeek, Gemini, Ollama, Responses

VENDORS = [Claude, Gemini, Ollama, Responses, DeepSeek, Azure]
ANSWER = "A tor is a rocky hill."
LOOK = ("lookup", {"word": "tor"})
PICTURE = {"type": "image", "base64": "cGljdHVyZQ==", "mime_type": "image/png"}


def lookup(word: str) -> str:
    """Look a word up."""
    return ANSWER if word == "tor" else f"{word} is open land. " + f"It lies beyond {word} ridge. " * 60


@pytest.fixture
def serve(monkeypatch):
    with ExitStack() as stack:

        def start(vendor, *replies):
            server = stack.enter_context(vendor(*replies))
            for name, value in server.env().items():
                monkeypatch.setenv(name, value)
            return server

        yield start


def run(agent, task="What is a tor?", modes=("values",)):
    parts = agent.stream({"messages": task}, {"configurable": {"thread_id": "1"}}, stream_mode=list(modes))
    return [part for mode, part in parts if mode == "values"][-1]


@pytest.mark.parametrize("modes", [["values"], ["values", "messages"]], ids=["whole", "streamed"])
@pytest.mark.parametrize("vendor", VENDORS)
def test_two_turns_break_none_of_the_vendors_rules(serve, vendor, modes):
    server = serve(vendor, LOOK, ANSWER, "You are welcome.")
    agent = create_agent(server.model, [lookup], checkpointer=InMemorySaver())
    report = run(agent, modes=modes)["report"]
    assert (report["answer"], report["status"]) == (ANSWER, "backed")
    assert run(agent, "Thanks.", modes)["report"]["answer"] == "You are welcome."
    assert server.refusals == []


@pytest.mark.parametrize("vendor", VENDORS)
def test_doctor_checks_the_vendor_that_is_set(serve, vendor, capsys, monkeypatch):
    server = serve(vendor, "ready", ("add", {"a": 1234, "b": 5678}))
    assert main(["doctor", "--json", "--model", server.model]) == 0
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert {check["status"] for check in checks if check["name"] != "sandbox"} == {"ok"}
    assert server.url in checks[1]["detail"]
    for variable in (name for name, value in server.env().items() if value == KEY):
        monkeypatch.setenv(variable, "another")
        assert main(["doctor", "--model", server.model]) == 3
        assert f"Set {variable} to a valid key" in capsys.readouterr().out


@pytest.mark.parametrize("vendor", VENDORS)
def test_an_image_in_a_result_reaches_a_model_that_takes_it_and_costs_others_nothing_more(serve, vendor):
    server = serve(vendor, ANSWER)
    signed = {
        "__gemini_function_call_thought_signatures__": {"a": Gemini.SIGNATURE},
        "reasoning_content": "Hm.",
    }
    messages = after_a_call("a", additional_kwargs=signed)
    messages[-1].content = [{"type": "text", "text": "a hill"}, PICTURE]
    if vendor is Responses:
        item = {"type": "function_call", "id": "fc", "call_id": "a", "name": "lookup", "arguments": "{}"}
        messages[-2].content = [{"type": "reasoning", "id": "rs", "summary": []}, item]
    ask = Caller("sync", resolve_model(server.model))
    assert ask(messages, tools=[LOOKUP]).text == ask(messages, tools=[LOOKUP]).text == ANSWER
    sent, is_blind = json.dumps(server.requests[-1]), vendor is DeepSeek
    assert "a hill" in sent
    assert (PICTURE["base64"] not in sent, "left out" in sent, bool(ask.notices)) == (is_blind,) * 3
    assert len(server.refusals) == is_blind


def test_one_bad_image_leaves_the_others(serve):
    server = serve(Azure, (400, {"error": {"message": "Could not process image"}}), ANSWER)
    bad = PICTURE | {"base64": "YnJva2Vu"}
    Caller("sync", resolve_model(server.model))(
        [HumanMessage([PICTURE]), AIMessage("A hill."), HumanMessage([bad])]
    )
    sent = json.dumps(server.requests[-1])
    assert PICTURE["base64"] in sent and bad["base64"] not in sent


def test_claude_reads_nine_tenths_of_a_long_run_from_its_cache(serve):
    server = serve(Claude, *(("lookup", {"word": f"moor{n}"}) for n in range(29)), LOOK, ANSWER)
    agent = create_agent(server.model, [lookup], limits=Limits(max_steps=30), require_evidence=True)
    messages = run(agent)["messages"]
    usages = [message.usage_metadata for message in messages if message.type == "ai"]
    cached = sum(usage["input_token_details"]["cache_read"] for usage in usages)
    assert cached >= 0.9 * sum(usage["input_tokens"] for usage in usages)
    assert (len(usages), server.refusals) == (31, [])


def test_a_passing_note_does_not_spoil_claudes_cache(serve):
    ask = Caller("sync", resolve_model(serve(Claude, ANSWER).model))
    history = after_a_call("a")[1:]
    history[-1].content = "a hill " * 1000
    for shown in (history, history + after_a_call("b")[2:]):
        prompt = TextProtocol().prompt(View(shown, [LOOKUP], "", "today", notes=["Answer in English."]))
        usage = ask(**vars(prompt)).usage_metadata
    assert usage["input_token_details"]["cache_read"] > 0.9 * usage["input_tokens"]


def test_thinking_that_claude_refuses_is_left_out_and_later_thinking_is_kept(serve):
    server = serve(Claude, ANSWER)
    ask = Caller("sync", resolve_model(server.model))
    stale = AIMessage(
        [{"type": "thinking", "thinking": "Old.", "signature": "x"}, {"type": "text", "text": "Hi"}]
    )
    messages = [HumanMessage("Hello"), stale, HumanMessage("What is a tor?")]
    ask([*messages, ask(messages), HumanMessage("Thanks.")])
    sent = json.dumps(server.requests[-1])
    assert (len(server.refusals), "Old." in sent, "Hm." in sent) == (1, False, True)


@pytest.mark.parametrize("vendor", [Claude, Gemini])
def test_the_vendors_sdk_adds_no_retries_to_ours(serve, vendor):
    server = serve(vendor, (503, {"error": {"message": "overloaded"}}))
    with pytest.raises(ModelError, match="overloaded"):
        Caller("sync", resolve_model(server.model))()
    assert len(server.requests) == 5


def test_geminis_stated_wait_is_honoured(serve, monkeypatch):
    waits = []
    monkeypatch.setattr(client, "sleep", lambda seconds: waits.append(seconds) or sleep(0))
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "17s"}]
    server = serve(Gemini, (429, {"error": {"code": 429, "message": "Quota", "details": details}}), ANSWER)
    assert Caller("sync", resolve_model(server.model))().text == ANSWER
    assert waits == [17]


@pytest.mark.parametrize(("largest", "window"), [(40_960, 16_384), (8192, 8192)])
def test_ollama_is_asked_for_a_window_and_never_sent_more(serve, largest, window):
    server = serve(Ollama, *(("lookup", {"word": f"moor{n}"}) for n in range(19)), LOOK, ANSWER)
    server.largest = largest
    assert (
        run(create_agent(server.model, [lookup], limits=Limits(max_steps=20)))["report"]["answer"] == ANSWER
    )
    assert {request["options"]["num_ctx"] for request in server.requests} == {window}
    assert server.refusals == []


def test_ollamas_500_for_a_malformed_call_is_put_to_the_model(serve):
    server = serve(Ollama, (500, {"error": "error parsing tool call: raw='{]'"}), LOOK, ANSWER)
    assert run(create_agent(server.model, [lookup]))["report"]["answer"] == ANSWER
    assert "malformed" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("way", ["sync", "sync-stream"])
def test_deepseek_gets_reasoning_on_a_turn_that_had_none_and_its_cache_is_counted(serve, way):
    ask = Caller(way, resolve_model(serve(DeepSeek, ANSWER).model))
    message = ask([HumanMessage("Hello"), AIMessage("Stopped."), HumanMessage("Go on.")], tools=[LOOKUP])
    assert message.usage_metadata["input_token_details"]["cache_read"] == 7
    assert message.additional_kwargs["reasoning_content"] == "Hm."


@pytest.mark.parametrize(
    ("vendor", "sent"), [(Claude, '{"type": "none"}'), (Gemini, "NONE"), (Azure, '"none"')]
)
def test_no_call_is_asked_for_in_the_vendors_own_words(serve, vendor, sent):
    server = serve(vendor, ANSWER)
    Caller("sync", resolve_model(server.model))(tools=[LOOKUP], tool_choice="none")
    assert sent in json.dumps(server.requests[0])


def test_a_tools_extras_reach_its_vendor(serve):
    server = serve(Claude, ANSWER)
    deferred = StructuredTool.from_function(
        lambda: "", name="rare", description="-", extras={"defer_loading": True}
    )
    create_agent(server.model, [deferred]).invoke({"messages": "Hi"})
    assert server.requests[0]["tools"][0]["defer_loading"] is True
