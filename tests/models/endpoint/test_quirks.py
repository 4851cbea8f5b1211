"""Whole runs against endpoints that behave as real ones are reported to, streamed and not."""

import json
import re

import pytest

from react_loop import Limits, ModelError, create_agent
from support.endpoint import Endpoint, answer, call, calls, error, raw

ANSWER = "A tor is a rocky hill."
LOOK = ("lookup", {"word": "tor"})
TEXT_CALL = 'Thought: I need the word.\nAction: lookup\nAction Input: {"word": "tor"}'


class Run:
    def __init__(self, streamed):
        self.streamed, self.ran = streamed, []

    def __call__(self, script, *, model=None, messages="What is a tor?", meaning=ANSWER, **options):
        def lookup(word: str) -> str:
            """Look a word up."""
            self.ran.append(word)
            return meaning if word == "tor" else f"{word} is open land."

        def clock() -> str:
            """Tell the time."""
            self.ran.append("clock")
            return "It is noon."

        with Endpoint(script) as endpoint:
            self.requests = endpoint.requests
            agent = create_agent(endpoint.model(**model or {}), [lookup, clock], **options)
            modes = ["values", "messages"] if self.streamed else ["values"]
            parts = list(agent.stream({"messages": messages}, stream_mode=modes))
        self.state = [part for mode, part in parts if mode == "values"][-1]
        self.told = " ".join(self.state["report"].get("notices", ()))
        for request in self.requests:
            assert_valid_history(request["messages"])
        return self.state["report"]["answer"]

    def replayed(self):
        return [turn for turn in self.requests[-1]["messages"] if turn.get("tool_calls")]


def assert_valid_history(turns):
    """What the strictest endpoints demand of every request."""
    waiting, seen = [], set()
    for before, turn in zip([{}, *turns], turns, strict=False):
        if turn["role"] == "tool":
            waiting.remove(turn["tool_call_id"])
            continue
        assert not waiting
        assert turn["role"] != before.get("role")
        assert turn["role"] != "system" or not before
        assert turn.get("content") or turn.get("tool_calls")
        for entry in turn.get("tool_calls", ()):
            assert entry["id"] and entry["id"] not in seen
            assert isinstance(json.loads(entry["function"]["arguments"]), dict)
            seen.add(entry["id"])
            waiting.append(entry["id"])
    assert not waiting


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def run(request):
    return Run(request.param)


def working(body):
    if any(ANSWER in str(turn["content"]) for turn in body["messages"]):
        return ANSWER if body.get("tools") else f"Final Answer: {ANSWER}"
    return calls(LOOK) if body.get("tools") else TEXT_CALL


def refusing(name, refusal):
    return lambda body: refusal if name in body else working(body)


def test_a_refused_stop_is_dropped_and_the_reply_is_cut_all_the_same(run):
    refusal = error(400, "Unsupported parameter", param="stop", code="unsupported_parameter")
    script = [refusal, f"{TEXT_CALL}\nObservation: a fish\nFinal Answer: A fish.", working]
    assert run(script, protocol="text") == ANSWER
    assert ["stop" in request for request in run.requests] == [True, False, False]


def test_a_stop_word_that_matches_inside_reasoning_is_given_up(run):
    assert run(refusing("stop", answer(None, reasoning_content="First an")), protocol="text") == ANSWER
    assert len(run.requests) == 3


def test_a_piece_of_the_stop_word_is_trimmed(run):
    assert run([f"{TEXT_CALL}\nObserv", f"Final Answer: {ANSWER}\nObserv"], protocol="text") == ANSWER
    assert run.ran == ["tor"]


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Unsupported value", param="temperature", code="unsupported_value"),
        error(400, "invalid temperature: only 0.6 is allowed for this model"),
    ],
)
def test_a_refused_temperature_is_dropped_for_good(run, refusal):
    assert run(refusing("temperature", refusal), model={"temperature": 0}) == ANSWER
    assert len(run.requests) == 3
    assert "temperature" in run.told


def test_claude_behind_a_router_is_asked_to_cache_until_that_is_refused(run):
    script = refusing("cache_control", error(400, "Unrecognized request argument: cache_control"))
    assert run(script, model={"model": "anthropic/claude-opus-5-5", "extra_body": {"top_k": 5}}) == ANSWER
    assert ["cache_control" in request for request in run.requests] == [True, False, False]
    assert ({request["top_k"] for request in run.requests}, run.told) == ({5}, "")


def test_parallel_calls_are_not_asked_for_but_each_is_answered(run):
    assert run([calls(LOOK, ("lookup", {"word": "moor"})), ANSWER]) == ANSWER
    assert sorted(run.ran) == ["moor", "tor"]
    assert not {"parallel_tool_calls", "temperature"} & run.requests[0].keys()
    assert run.requests[0]["stream"] == run.streamed


def test_a_refused_token_limit_is_sent_under_its_other_name(run):
    detail = [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"], "input": 99}]
    refusal = raw({"object": "error", "message": {"detail": detail}}, 422)
    assert run(refusing("max_completion_tokens", refusal), model={"max_tokens": 99}) == ANSWER
    assert [request.get("max_tokens") for request in run.requests] == [None, 99, 99]


def test_the_older_name_of_the_token_limit_is_swapped_too(run):
    refusal = error(400, "Use 'max_completion_tokens' instead.", param="max_tokens")
    assert run(refusing("max_tokens", refusal), model={"extra_body": {"max_tokens": 99}}) == ANSWER
    assert run.requests[-1]["max_completion_tokens"] == 99


@pytest.mark.parametrize(
    "message", ["gemma:2b does not support tools", '"auto" tool choice requires --enable-auto-tool-choice']
)
def test_refused_tools_switch_the_run_to_text(run, message):
    assert run(refusing("tools", error(400, message))) == ANSWER
    assert (run.ran, len(run.requests)) == (["tor"], 3)
    assert "text" in run.told


def test_a_thinking_model_that_must_stream_is_streamed(run):
    refusal = error(400, "parameter.enable_thinking must be set to false for non-streaming calls")
    assert run(lambda body: working(body) if body["stream"] else refusal) == ANSWER
    assert len(run.requests) == (2 if run.streamed else 3)


def test_reasoning_is_sent_back_as_received(run):
    assert run([calls(LOOK, reasoning_content="我应该先查一下这个词的意思。"), ANSWER]) == ANSWER
    assert run.replayed()[0]["reasoning_content"] == "我应该先查一下这个词的意思。"


def test_reasoning_is_removed_when_refused(run):
    refusal = error(400, "'messages.2': property 'reasoning_content' is unsupported")
    assert run([calls(LOOK, reasoning_content="hm"), refusal, ANSWER]) == ANSWER
    assert "reasoning_content" not in run.replayed()[0]


def test_signatures_stay_with_their_calls_when_ids_are_mended(run):
    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    details = [{"type": "reasoning.encrypted", "data": "c2VhbGVk", "index": 0}]
    first = calls(
        call(*LOOK, id="", extra_content=signature), call("clock", id=""), reasoning_details=details
    )
    assert run([first, ANSWER]) == ANSWER
    (turn,) = run.replayed()
    assert [entry.get("extra_content") for entry in turn["tool_calls"]] == [signature, None]
    assert turn["reasoning_details"] == details


def test_an_error_in_a_list_is_read(run):
    with pytest.raises(ModelError, match="refused the API key"):
        run(
            [
                raw(
                    [{"error": {"code": 400, "message": "API key not valid.", "status": "INVALID_ARGUMENT"}}],
                    400,
                )
            ]
        )


@pytest.mark.parametrize("missing", ["", None])
def test_a_missing_id_is_minted_and_a_nameless_call_dropped(run, missing):
    assert run([calls(call(*LOOK, id=missing), {"id": "x", "type": "function"}), ANSWER]) == ANSWER
    (entry,) = run.replayed()[0]["tool_calls"]
    assert re.fullmatch("[A-Za-z0-9]{9}", entry["id"])


def test_ids_are_shortened_for_an_endpoint_that_demands_it(run):
    refusal = error(400, "Tool call id was call_0 but must be a-z, A-Z, 0-9, with a length of 9.")
    assert run([calls(call(*LOOK, id="call_0")), refusal, ANSWER]) == ANSWER
    assert re.fullmatch("[A-Za-z0-9]{9}", run.replayed()[0]["tool_calls"][0]["id"])


def test_only_the_repeat_of_an_id_is_renamed(run):
    first = calls(call(*LOOK, id="same"), call("clock", id="same"))
    assert run([first, calls(call("lookup", {"word": "moor"}, id="same")), ANSWER]) == ANSWER
    assert len(run.ran) == 3
    assert run.replayed()[0]["tool_calls"][0]["id"] == "same"


def test_calls_are_run_whatever_the_finish_reason(run):
    assert run([calls(LOOK, finish_reason="stop"), ANSWER]) == ANSWER
    assert run.ran == ["tor"]


@pytest.mark.parametrize("reason", ["stop", "tool_calls", "length"])
def test_cut_off_arguments_are_never_run(run, reason):
    assert run([calls(("lookup", '{"word": "to'), finish_reason=reason), working]) == ANSWER
    assert run.ran == ["tor"]
    assert re.search("smaller|shorter", run.requests[1]["messages"][-1]["content"])


@pytest.mark.parametrize("reason", ["length", "content_filter", None])
@pytest.mark.parametrize("cut", ["to", "to (a)", '{"word": "to', ""])
def test_a_text_action_that_may_be_cut_is_never_run(run, cut, reason):
    cut_off = answer(f"Action: lookup\nAction Input: {cut}", finish_reason=reason)
    run([cut_off, working], protocol="text")
    assert set(run.ran) <= {"tor"}
    assert run.ran or reason == "content_filter"


def test_an_endpoint_that_gives_no_finish_reason_still_gets_whole_actions_run(run):
    assert run(lambda body: answer(working(body), finish_reason=None), protocol="text") == ANSWER
    assert run.ran == ["tor"]


@pytest.mark.parametrize("depth", [41, 5000])
def test_arguments_nested_too_deeply_are_put_back_to_the_model(run, depth):
    assert run([calls(("lookup", '{"word": ' + "[" * depth + "]" * depth + "}")), working]) == ANSWER
    assert run.ran == ["tor"]
    assert re.search("nested|malformed", str(run.requests[1]["messages"][-1]))


def test_empty_arguments_are_an_empty_object(run):
    assert run([calls(("clock", "")), "It is noon."]) == "It is noon."
    assert (run.ran, run.replayed()[0]["tool_calls"][0]["function"]["arguments"]) == (["clock"], "{}")


@pytest.mark.parametrize(
    "leak",
    [
        answer('<tool_call>\n{"name": "lookup", "arguments": {"word": "tor"}}\n</tool_call>'),
        calls(("lookup<|channel|>commentary", {"word": "tor"})),
    ],
)
def test_leaked_markup_is_a_call(run, leak):
    assert run([leak, ANSWER]) == ANSWER
    assert run.ran == ["tor"]


def test_malformed_arguments_are_not_replayed(run):
    assert run([calls(("lookup", '{"word": ]'), LOOK), working]) == ANSWER
    assert run.replayed()[0]["tool_calls"][1]["function"]["arguments"] == "{}"


def test_an_empty_turn_is_neither_stored_nor_an_answer(run):
    assert run(["", working]) == ANSWER
    assert run([""])
    assert run.state["report"]["stop_reason"] == "bad_replies"


def test_orphans_in_the_history_are_mended(run):
    history = [
        {"role": "user", "content": "Hello"},
        {"role": "tool", "content": "from nowhere", "tool_call_id": "lost"},
        {"role": "assistant", "content": "", "tool_calls": [call("clock")]},
        {"role": "user", "content": "What is a tor?"},
    ]
    assert run(working, messages=history) == ANSWER
    assert run.ran == ["tor"]


def test_calls_beyond_the_step_limit_get_a_result(run):
    run([calls(LOOK, ("lookup", {"word": "moor"})), ANSWER], limits=Limits(max_steps=1))
    assert run.ran == ["tor"]
    assert len([message for message in run.state["messages"] if message.type == "tool"]) == 2


def test_neighbouring_turns_of_one_role_are_merged(run):
    history = [("system", "Be brief."), ("user", "Hello."), ("user", "What is a tor?")]
    assert run(working, messages=history, system_prompt="Be kind.") == ANSWER
    assert [turn["role"] for turn in run.requests[0]["messages"]] == ["system", "user"]


@pytest.mark.parametrize(
    "body",
    [{"choices": None, "error": {"code": 429, "message": "slow down"}}, {"choices": None}, {"choices": []}],
)
def test_a_success_with_no_reply_in_it_is_retried(run, body):
    assert run([raw(body), raw(body), working]) == ANSWER
    assert run.state["report"]["usage"]["model_calls"] == 2


def test_an_error_inside_a_success_is_judged_by_its_own_code(run):
    with pytest.raises(ModelError, match="API key"):
        run([raw({"choices": None, "error": {"code": 401, "message": "who?"}})])
    assert len(run.requests) == 1


def test_a_completion_wrapped_in_data_is_read(run):
    assert (
        run([raw({"success": True, "data": {"choices": [{"message": {"content": "Hello."}}]}})]) == "Hello."
    )


@pytest.mark.parametrize("generation", ['<function=lookup>{"word": "tor"}</function>', ""])
def test_a_failed_generation_is_parsed_or_asked_for_again(run, generation):
    assert (
        run([error(400, "Failed", code="tool_use_failed", failed_generation=generation), working]) == ANSWER
    )
    assert run.ran == ["tor"]


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "This model's maximum context length is 1500 tokens."),
        error(400, "too big", type="exceed_context_size_error"),
        error(500, "no user query found in messages"),
    ],
)
def test_an_overflow_is_never_sent_again_unchanged(run, refusal):
    long = "\n".join(f"Tor number {n} stands on the moor." for n in range(220))
    assert run([calls(LOOK), refusal, ANSWER], meaning=f"{ANSWER}\n{long}") == ANSWER
    assert len(str(run.requests[2])) < len(str(run.requests[1]))


def test_a_silently_truncated_prompt_is_reported(run):
    run([answer("Hello.", usage={"prompt_tokens": 2048})], messages="Read about the moor. " * 2000)
    assert "truncated" in run.told


def test_a_count_of_tokens_that_stands_still_while_the_prompt_grows_is_reported(run):
    script = [calls(LOOK, usage={"prompt_tokens": 3900}), answer(ANSWER, usage={"prompt_tokens": 3900})]
    meaning = ANSWER + "".join(f"\nTor number {n} stands on the moor." for n in range(220))
    run(script, messages="Read about the moor. " * 750, meaning=meaning)
    assert "truncated" in run.told


def test_a_gateway_without_the_responses_api_is_asked_for_no_reasoning(run):
    refusal = error(400, "To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
    assert run(lambda body: working(body) if body.get("reasoning_effort") == "none" else refusal) == ANSWER
    assert "reasoning off" in run.told


@pytest.mark.parametrize("code", ["insufficient_quota", "1113"])
def test_no_credit_stops_at_once(run, code):
    with pytest.raises(ModelError, match="credit"):
        run([error(429, "quota", code=code)])
    assert len(run.requests) == 1


def test_a_passing_limit_in_the_words_of_a_quota_is_retried(run):
    assert run([error(429, "You exceeded your current quota of tokens per minute."), working]) == ANSWER


def test_a_stream_that_dies_leaves_no_trace_in_the_thread(run):
    assert run([answer("A tor is a kind of fish, they say.").but(fault="die"), working]) == ANSWER
    assert "A tor is a k" not in str(run.state["messages"])


def test_a_fallback_model_finishes_the_run(run):
    with Endpoint(working) as spare:
        assert run([error(503)], fallback_models=[spare.model("spare")]) == ANSWER
    assert len(spare.requests) == 2
