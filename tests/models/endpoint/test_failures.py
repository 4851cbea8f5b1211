"""Retries, time limits and fallbacks, over HTTP."""

import json
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import openai
import pytest
from langchain_core.messages import AIMessage, HumanMessage

from react_loop import ModelError
from react_loop.models import client
from react_loop.models.client import ContextOverflow, ToolsRefused
from react_loop.models.endpoint import attempt
from react_loop.runtime.flow import CallTimeout, sleep
from support.client import LOOKUP, QUESTION, Caller, after_a_call
from support.endpoint import Endpoint, Reply, answer, call, calls, error, raw

LONG = "A tor is a rocky hill, mostly found on the moors of Devon and Cornwall."


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(client, "sleep", lambda seconds: asked.append(seconds) or sleep(0))
    return asked


@pytest.mark.parametrize("fault", ["die", "end"])
def test_a_reply_that_breaks_off_is_retried_and_withdrawn(way, fault):
    with Endpoint([answer(LONG).but(fault=fault), "a hill"]) as endpoint:
        ask = Caller(way, endpoint.model())
        message = ask()
    assert message.content == "a hill"
    assert len(ask.restarts) == way.endswith("stream")
    assert message.id not in ask.restarts


@pytest.mark.parametrize("way", ["sync-stream", "async-stream"])
def test_a_stalled_stream_is_retried(way, monkeypatch):
    monkeypatch.setattr(attempt, "IDLE_S", 0.15)
    with Endpoint([answer(LONG).but(fault="stall"), "a hill"]) as endpoint:
        ask = Caller(way, endpoint.model())
        assert ask().content == "a hill"
    assert ask.restarts


def test_an_endpoint_whose_streams_never_finish_is_no_longer_streamed():
    with Endpoint([answer(LONG, finish_reason=None)]) as endpoint:
        ask = Caller("sync-stream", endpoint.model())
        assert ask().content == ask().content == LONG
    assert [request["stream"] for request in endpoint.requests] == [True, True, False, False]


def test_an_endpoint_that_keeps_hanging_is_waited_for_twice(way):
    with Endpoint(latency=30) as endpoint, pytest.raises(CallTimeout):
        Caller(way, endpoint.model())(timeout_s=0.1)
    assert len(endpoint.requests) <= 2


def test_a_request_that_hangs_is_sent_again(way):
    with Endpoint([answer("late").but(delay=30), "a hill"]) as endpoint:
        assert Caller(way, endpoint.model())(timeout_s=1).content == "a hill"


def test_the_deadline_bounds_waits_too(waits):
    with Endpoint([error(429, headers={"Retry-After": "15"})]) as endpoint, pytest.raises(CallTimeout):
        Caller("sync", endpoint.model())(deadline=time.monotonic() + 10)
    assert waits == []


@pytest.mark.parametrize(("header", "value"), [("Retry-After", "7"), ("retry-after-ms", "7000")])
def test_retry_after_is_honoured(waits, header, value):
    with Endpoint([error(429, headers={header: value}), "OK"]) as endpoint:
        assert Caller("sync", endpoint.model())().content == "OK"
    assert waits == [7]


def test_an_hour_of_retry_after_is_reported_and_not_waited(waits):
    with Endpoint([error(429, headers={"Retry-After": "3600"})]) as endpoint:
        with pytest.raises(ModelError, match="wait of 3600 s"):
            Caller("sync", endpoint.model())()
        assert waits == []


def test_a_dead_endpoint_costs_five_requests_and_the_sdk_adds_none(way):
    with (
        Endpoint([error(503, "overloaded")]) as endpoint,
        pytest.raises(ModelError, match=r"503.*overloaded"),
    ):
        Caller(way, endpoint.model())()
    assert len(endpoint.requests) == 5


def test_a_bad_key_stops_at_once_and_is_never_shown(way):
    key = "hunter" + "2hunter2"
    with Endpoint([error(401, f"Incorrect key {key}")]) as endpoint, pytest.raises(ModelError) as caught:
        Caller(way, endpoint.model(api_key=key))()
    assert len(endpoint.requests) == 1
    assert "REACT_API_KEY" in str(caught.value)
    assert key not in "".join(traceback.format_exception(caught.value))


def test_each_fault_is_logged_as_json(caplog):
    with Endpoint([error(503, "busy"), "OK"]) as endpoint, caplog.at_level("INFO", "react_loop"):
        Caller("sync", endpoint.model())()
    (entry,) = (json.loads(record.message) for record in caplog.records if record.name == "react_loop.events")
    assert (entry["type"], "busy" in entry["observation"]) == ("model_fault", True)


def test_a_fallback_takes_over_and_the_next_call_goes_straight_to_it(way):
    with Endpoint([error(500)]) as first, Endpoint(["from the spare"]) as second:
        ask = Caller(way, first.model("main"), second.model("spare"))
        assert "notices" not in ask().response_metadata
        assert "main keeps failing" in ask.notices[0]
        assert ask().content == "from the spare"
    assert (len(first.requests), len(second.requests)) == (3, 2)


def test_the_first_model_is_tried_again_after_its_rest(monkeypatch):
    monkeypatch.setattr(client, "REST_S", 0)
    with Endpoint([error(401), "main"]) as first, Endpoint(["spare"]) as second:
        ask = Caller("sync", first.model(), second.model())
        assert [ask().content, ask().content] == ["spare", "main"]


def test_when_all_fail_each_cause_is_named():
    with Endpoint([error(401)]) as first, Endpoint([error(402)]) as second:
        with pytest.raises(ModelError, match=r"main .*API key.*\n.*spare .*credit"):
            Caller("sync", first.model("main"), second.model("spare"))()
        assert len(second.requests) == 1


def test_what_a_fallback_refuses_is_what_the_client_reports():
    with Endpoint([error(401)]) as first, Endpoint([error(400, "m does not support tools")]) as second:
        ask = Caller("sync", first.model(), second.model())
        with pytest.raises(ToolsRefused):
            ask(tools=[LOOKUP])
    assert ask.client.refuses_tools


def test_an_overflow_lowers_the_known_size():
    with Endpoint([error(400, "This model's maximum context length is 4096 tokens.")]) as endpoint:
        ask = Caller("sync", endpoint.model(profile={"max_input_tokens": 128_000}))
        assert ask.client.context_tokens == 128_000
        with pytest.raises(ContextOverflow) as caught:
            ask()
    assert caught.value.limit == ask.client.context_tokens == 4096


def test_calls_refused_together_all_recover():
    together = Barrier(6)

    def script(body):
        if "temperature" not in body:
            return "OK"
        together.wait(10)
        return error(400, "no", param="temperature")

    with Endpoint(script) as endpoint, ThreadPoolExecutor(6) as pool:
        ask = Caller("sync", endpoint.model(temperature=0))
        assert list(pool.map(lambda _: ask().content, range(6))) == ["OK"] * 6


def test_a_callers_model_keeps_its_settings_and_its_http_client():
    http = openai.DefaultHttpxClient(headers={"X-Team": "moors"})
    with Endpoint([error(400, "no", param="seed"), "OK"]) as endpoint:
        model = endpoint.model(http_client=http, seed=3, extra_body={"top_k": 5})
        Caller("sync", model.bind(top_p=0.5))()
        model.invoke("hello")
    _, ours, theirs = endpoint.requests
    assert (ours["top_k"], ours["top_p"], "seed" in ours) == (5, 0.5, False)
    assert theirs["seed"] == 3
    assert {headers["x-team"] for headers in endpoint.headers} == {"moors"}


def test_one_client_serves_one_event_loop_after_another():
    with Endpoint(["one", "two", "three"]) as endpoint:
        ask = Caller("async", endpoint.model())
        assert [ask().content for _ in range(3)] == ["one", "two", "three"]


def test_a_reply_is_read_in_whichever_form_it_comes(way):
    whole = {"choices": [{"message": {"content": "whole"}}]}
    events = [{"choices": [{"delta": {"content": "streamed"}, "finish_reason": "stop"}]}]
    with Endpoint([raw(whole), Reply(events=events)]) as endpoint:
        ask = Caller(way, endpoint.model())
        assert [ask().content, ask().content] == ["whole", "streamed"]


def test_an_error_in_the_middle_of_a_stream_is_classified():
    events = [{"choices": [{"delta": {"content": "A"}}]}, {"error": {"code": 402, "message": "pay up"}}]
    with Endpoint([Reply(events=events)]) as endpoint, pytest.raises(ModelError, match="credit"):
        Caller("sync-stream", endpoint.model())()
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("arguments", [{"word": "tor"}, '"{\\"word\\": \\"tor\\"}"'])
def test_arguments_as_an_object_or_encoded_twice_are_read(way, arguments):
    entry = call("lookup") | {"function": {"name": "lookup", "arguments": arguments}}
    with Endpoint([calls(entry)]) as endpoint:
        assert Caller(way, endpoint.model())(tools=[LOOKUP]).tool_calls[0]["args"] == {"word": "tor"}


def test_calls_without_a_signature_or_reasoning_get_stand_ins():
    def script(body):
        turn = body["messages"][2]
        if "extra_content" not in turn["tool_calls"][0]:
            return error(400, "Function call is missing a thought_signature")
        return "OK" if turn.get("reasoning_content") else error(400, "Missing `reasoning_content` field")

    with Endpoint(script) as endpoint:
        assert Caller("sync", endpoint.model())(after_a_call()).content == "OK"


def test_extras_stored_in_version_1_are_replayed():
    stored = {
        "reasoning_content": "hm",
        "endpoint_extras": {"version": 1, "message": {"seal": "m"}, "calls": [{"extra_content": {"s": "c"}}]},
    }
    with Endpoint() as endpoint:
        Caller("sync", endpoint.model())(after_a_call(additional_kwargs=stored))
    turn = endpoint.requests[0]["messages"][2]
    assert (turn["reasoning_content"], turn["seal"]) == ("hm", "m")
    assert turn["tool_calls"][0]["extra_content"] == {"s": "c"}


def test_a_note_after_a_result_is_folded_into_it_once_refused():
    def script(body):
        refused = body["messages"][-1]["role"] == "user"
        return error(400, "Unexpected role 'user' after role 'tool'") if refused else "OK"

    with Endpoint(script) as endpoint:
        ask = Caller("sync", endpoint.model())
        for _ in range(2):
            ask([*after_a_call(), HumanMessage("Try another way.")])
    assert len(endpoint.requests) == 3
    assert endpoint.requests[-1]["messages"][-1]["content"].endswith("Try another way.")


def test_a_template_with_no_system_or_tool_role_ends_in_text():
    def script(body):
        roles = [turn["role"] for turn in body["messages"]]
        strict = roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
        return "OK" if strict else error(500, "Conversation roles must alternate user/assistant/user")

    with Endpoint(script) as endpoint:
        ask = Caller("sync", endpoint.model())
        with pytest.raises(ToolsRefused):
            ask(after_a_call(), tools=[LOOKUP])
        assert ask([*QUESTION, AIMessage("a"), AIMessage("b"), HumanMessage("c")]).content == "OK"


def test_text_that_is_not_valid_unicode_is_still_sent():
    with Endpoint() as endpoint:
        assert Caller("sync", endpoint.model())([HumanMessage("name: \udcff.txt")]).content == "OK"
    assert endpoint.requests[-1]["messages"][0]["content"].endswith(".txt")
