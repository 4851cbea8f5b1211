"""Reading errors and replies, without a server."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.models.endpoint.errors import ErrorInBody
from react_loop.models.endpoint.faults import Fault, read_fault
from react_loop.models.endpoint.quirks import Drop, lessons
from react_loop.models.endpoint.transcript import Transcript, read_arguments

JSON = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["error", "message", "code", "status", "metadata"]), inner)
    ),
    max_leaves=8,
)


def fault(status, message, **fields):
    error = ErrorInBody({"error": {"message": message, **fields}})
    error.status_code = status
    return read_fault(error)


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000 tokens", 8192),
        ("Your input exceeds the context window of this model.", None),
        ("prompt is too long: 210000 tokens > 200000 maximum", 200000),
        ("request (9000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("Range of input length should be [1, 30720]", 30720),
        ("Input length 140000 exceeds the maximum allowed input length of 131,072 tokens", 131072),
        ("Input is too long for requested model.", None),
        ("The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)", 1048576),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32768),
        ("Your request exceeded model token limit: 262144", 262144),
        ("输入长度超过了模型的限制", None),
    ],
)
def test_an_overflow_and_its_limit_are_read(message, limit):
    found = fault(400, message)
    assert (found.kind, found.limit) == ("overflow", limit)


@pytest.mark.parametrize(
    ("status", "message", "fields", "kind"),
    [
        (400, "Too many tokens, please wait before trying again.", {}, "rate_limit"),
        (429, "The input is too long for your tokens-per-minute limit", {}, "rate_limit"),
        (
            429,
            "You exceeded your current quota of tokens per minute.",
            {"error": "INSUFFICIENT QUOTA"},
            "rate_limit",
        ),
        (429, "余额不足", {"code": 1113}, "credit"),
        (400, "API key not valid. Please pass a valid API key.", {}, "key"),
        (500, "tools param requires --jinja flag", {}, "tools"),
        (404, "No endpoints found that support tool use.", {}, "tools"),
        (400, "Function calling is not enabled for this model", {}, "tools"),
        (400, "Unrecognized request argument supplied: tools", {}, "tools"),
        (
            400,
            "Unsupported parameter: 'parallel_tool_calls' is not supported with this model.",
            {},
            "refused",
        ),
        (400, "This model does not support parallel tool calls", {}, "refused"),
        (400, "Unknown parameter: 'tools[0].function.strict'", {}, "refused"),
        (400, "Invalid schema for function 'add'", {"param": "tools[0].function.parameters"}, "refused"),
        (422, [{"msg": "bad", "input": "the prompt is too long"}], {}, "refused"),
        (429, "Request too large on tokens per min (TPM): Limit 30000, Requested 31000.", {}, "overflow"),
        (429, "Rate limit reached (TPM): Limit 30000, Used 29000, Requested 2000.", {}, "rate_limit"),
        (429, "Quota", {"details": [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]}, "credit"),
        (400, "Your credit balance is too low to access the Anthropic API.", {}, "credit"),
        (500, "XML syntax error on line 8: element <parameter> closed by </function>", {}, "bad_generation"),
        (500, "invalid character '<' looking for beginning of value", {}, "server"),
        (200, "Provider returned error", {"code": 502}, "server"),
    ],
)
def test_faults_that_look_alike_are_told_apart(status, message, fields, kind):
    assert fault(status, message, **fields).kind == kind


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Please try again in 1m2.5s. Visit the docs.", 62.5),
        ("Please try again in 250ms.", 0.25),
        ("Please retry after 6 seconds.", 6),
        ("Please try again in a while.", None),
    ],
)
def test_a_wait_stated_in_the_body_is_read(message, seconds):
    assert fault(429, message).retry_after_s == seconds


@given(JSON)
def test_any_error_body_is_read(body):
    assert isinstance(read_fault(ErrorInBody(body)).text, str)


def test_only_a_refusal_costs_a_parameter():
    sent = {"temperature": 0, "user": "u", "stop": ["x"]}
    assert list(lessons(Fault("server", "GPU temperature too high"), sent)) == []
    assert list(lessons(Fault("refused", "the user must verify an address"), sent)) == []
    assert list(lessons(Fault("refused", "参数temperature非法"), sent)) == [Drop("temperature")]


@given(st.dictionaries(st.text(), JSON, max_size=3), st.data())
def test_arguments_are_read_only_when_whole(arguments, data):
    text = json.dumps(arguments)
    assert read_arguments(text) == arguments
    assert read_arguments(text[: data.draw(st.integers(1, len(text) - 1))]) is None


def streamed(*deltas):
    transcript = Transcript()
    for delta in deltas:
        transcript.add({"choices": [{"delta": delta}]})
    return transcript


def piece(name, arguments, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


@pytest.mark.parametrize("fields", [{}, {"index": 0, "id": ""}])
def test_calls_that_share_an_index_stay_apart(fields):
    transcript = streamed(piece("f", '{"a": 1}', **fields), piece("f", '{"a": 2}', **fields))
    assert [call.arguments for call in transcript.calls] == ['{"a": 1}', '{"a": 2}']


def test_a_name_repeated_in_every_piece_is_one_call():
    transcript = streamed(*(piece("f", text, index=0, id="x") for text in ("", '{"a": ', '{"b": 1}', "}")))
    assert [(call.name, call.id, call.arguments) for call in transcript.calls] == [
        ("f", "x", '{"a": {"b": 1}}')
    ]


def test_a_signed_reasoning_block_is_put_back_together():
    text = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "index": 0, "data": "xyz"}
    blocks = [text | {"text": "Let me "}, text | {"text": "see."}, text | {"signature": "s"}, sealed]
    transcript = streamed(*({"reasoning_details": [block]} for block in blocks))
    assert transcript.fields["reasoning_details"] == [
        text | {"text": "Let me see.", "signature": "s"},
        sealed,
    ]
