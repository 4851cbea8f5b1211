import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.models.parsing.reply import bind_call, parse_content, parse_reply, signature, strip_reasoning
from react_loop.models.types import Call, ToolSpec
from support.reply_tools import TEXT, TOOLS, reading, spec

# Model-written and model-labelled.
CASES = [
    json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text("utf-8").splitlines()
]
SEARCH_X = {"action": "search", "args": {"query": "x"}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_dialects(case):
    assert reading(parse_reply(case["reply"], TOOLS)) == case["expect"]


@pytest.mark.parametrize(
    "text",
    [
        "**Thought 1:** Look.\nAction: now",
        "Look.\nAction: now",
        "<think>Look.</think>Action: now",
        "<think>Hmm.</think>\n思考：Look.\n最终答案：4",
        '{"thought": "Look.", "action": "now"}',
        "Look.\n<function=now></function>",
        "Thought: Look.",
    ],
)
def test_the_thought_has_no_keyword_or_tag(text):
    assert parse_reply(text, TOOLS).thought == "Look."


def test_many_gives_the_sound_actions_before_an_invented_observation():
    text = "Action: search[a]\nAction: nope[b]\nThought: or\nAction: now\nObservation: x\nAction: search[c]"
    assert parse_reply(text, TOOLS, many=True).calls == [Call("search", {"query": "a"}), Call("now", {})]
    assert "nope" in parse_reply("Action: nope[b]", TOOLS, many=True).problem


def test_a_real_tool_wins_over_a_keyword():
    tools = [spec("finish", summary=TEXT)]
    assert parse_reply("Action: Finish[done]", tools).calls == [Call("finish", {"summary": "done"})]
    assert parse_reply("Final Answer: done", tools).answer == "done"


def test_a_command_line_needs_a_shell_even_if_a_tool_has_its_name():
    grep = spec("grep", pattern=TEXT)
    assert parse_reply("Action: grep -rn x .", [grep, *TOOLS]).calls[0].tool == "shell"
    assert parse_reply("Action: grep[x]", [grep, *TOOLS]).calls[0].tool == "grep"
    assert parse_reply("Action: grep -rn x .", [grep]).problem
    assert parse_reply("Action: ls -la", [grep]).problem


def test_values_take_the_types_of_the_schema():
    optional = {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": None}
    tool = spec("f", a={"type": "number"}, b={"type": "boolean"}, c={"type": "array"}, d=TEXT, e=optional)
    [call] = parse_reply('Action: f("1.5", b=True, c=[1, "x"], d=007, e=None)', [tool]).calls
    assert call.args == {"a": 1.5, "b": True, "c": [1, "x"], "d": "007", "e": None}


@pytest.mark.parametrize("action", ["add(2, 3)", "add[2, 3]", "add\nAction Input: 2, 3", "add(2, b=3)"])
def test_numbers_bind_in_schema_order(action):
    add = spec("add", a={"type": "integer"}, b={"type": "integer"})
    assert parse_reply(f"Action: {action}", [add]).calls == [Call("add", {"a": 2, "b": 3})]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "search", "rank": 1}',
        '{"action": "buy", "input": 3}',
        '{"answer": 4}',
        '[{"name": "now"}]',
        '{"name": "search", "description": "Finds", "parameters": {"type": "object"}}',
        "Minutes\r\nAction: buy milk\r\nOwner: Li",
        "Action: search for a venue\nAction: make dinner",
        "Question: 2+2\nAnswer: 4\nWell done.",
        "Answer: 4",
        "So x = 4.\n\nFinal Answer: 4",
        "Observation: sales rose.\nAction: Hire(2)",
        'It prints `<tool_call>{"name": "now"}</tool_call>`.',
        "Hermes wraps calls in a <tool_call> tag and ends with </tool_call>.",
        'For example:\n```json\n{"name": "search", "arguments": {"query": "x"}}\n```',
        "Like so:\n```\nThought: t\nAction: search[x]\n```",
        'Call it like this:\nsearch("x")',
        "```sql\nnow()\n```",
        "Reasoning goes in <think>these</think> tags.",
        "Let me check that.",
    ],
)
def test_native_content_stays_a_whole_answer(text):
    assert parse_content(f"<think>hm</think>\n{text}\n", TOOLS).answer == text


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if "action" in case["expect"] or case["kind"] == "truncated"],
    ids=lambda c: c["id"],
)
def test_native_content_that_is_a_call_is_read_as_one(case):
    assert reading(parse_content(case["reply"], TOOLS)) == case["expect"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Thought: t\nFinal Answer: 4", {"finish": "4"}),
        ("Final Answer: 4", {"finish": "4"}),
        (
            "<|channel|>analysis<|message|>t<|end|><|start|>assistant<|channel|>final<|message|>4",
            {"finish": "4"},
        ),
        ('Let me look.\n```json\n{"name": "search", "arguments": {"query": "x"}}\n```', SEARCH_X),
        ("Action: search[x]", SEARCH_X),
        ('Answer: unsure\n<tool_call>{"name": "search", "arguments": {"query": "x"}}</tool_call>', SEARCH_X),
        ("", {"repair": True}),
        ("<think>so", {"repair": True}),
        ("<tool_call>\nnonsense here", {"repair": True}),
        ('"x"}}\n</tool_call>', {"repair": True}),
    ],
)
def test_other_native_content(text, expected):
    assert reading(parse_content(text, TOOLS)) == expected


@pytest.mark.parametrize("name", ["Read_File", "functions.read_file", "read_file<|channel|>commentary"])
@pytest.mark.parametrize("args", [{"path": "a", "limit": "5"}, '{"path": "a", "limit": 5.0}'])
@pytest.mark.parametrize("encode", [lambda args: args, json.dumps])
def test_a_native_call_is_cleaned(name, args, encode):
    assert bind_call(name, encode(args), TOOLS, "c1") == Call("read_file", {"path": "a", "limit": 5}, "c1")


@pytest.mark.parametrize("args", ["", None, "{}", "null", {}])
def test_a_native_call_without_arguments(args):
    assert bind_call("now", args, TOOLS) == Call("now", {})


@pytest.mark.parametrize(
    ("name", "args", "correction"),
    [
        ("serch", {}, "Did you mean search?"),
        ("search", "", "missing the argument query"),
        ("search", {"query": "x", "k": 1}, "no argument k"),
        ("search", '{"query": "x', "cut off"),
        ("search", '{"query": "x"}{"query": "y"}', "cannot be read"),
        ("shell", "<parameter=command>ls", "cannot be read"),
    ],
)
def test_a_bad_native_call_keeps_its_id(name, args, correction):
    call = bind_call(name, args, TOOLS, "c1")
    assert call.id == "c1"
    assert correction in call.problem


def test_an_open_schema_takes_any_argument():
    tool = ToolSpec("f", "", {"properties": {}, "additionalProperties": True})
    assert bind_call("f", {"k": 1}, [tool]) == Call("f", {"k": 1})


def test_signature():
    assert [signature(TOOLS[2]), signature(TOOLS[5])] == ["read_file(path, limit=200)", "now()"]


@pytest.mark.parametrize("text", ["<think>a</think> b", "a\n</think>\nb", "b\n<think>a", "[THINK]a[/THINK]b"])
def test_strip_reasoning(text):
    assert strip_reasoning(text) == "b"


PIECES = st.sampled_from(
    [
        *(
            "Thought: ",
            "\nAction: ",
            "\nAction Input: ",
            "\nFinal Answer: ",
            "\nObservation: ",
            "search",
            "ls ",
        ),
        *("write_file", "finish", "path=", "<think>", "</think>", "<tool_call>", "<function=", "\n```\n"),
        *"[](){}\"'`\\,:>\n x",
    ]
)
NOISE = st.one_of(st.text(), st.lists(PIECES, max_size=25).map("".join))


@given(NOISE, st.sampled_from(CASES), st.integers(0, 200))
def test_any_text_has_exactly_one_reading(noise, case, at):
    for text in (noise, case["reply"][:at] + noise + case["reply"][at:], case["reply"][:at]):
        assert reading(parse_reply(text, TOOLS))
        assert reading(parse_content(text, TOOLS))
        assert bind_call("search", text, TOOLS).tool == "search"


FORMS = [
    'Action: write_file(path="a", content=%s)',
    'Action: write_file\nAction Input: {"path": "a", "content": %s}',
    '<tool_call>{"name": "write_file", "arguments": {"path": "a", "content": %s}}',
]


@given(NOISE, st.sampled_from(FORMS), st.booleans())
def test_any_content_survives_whole_and_never_in_part(content, form, ascii_only):
    text = form % json.dumps(content, ensure_ascii=ascii_only)
    assert parse_reply(text, TOOLS).calls == [Call("write_file", {"path": "a", "content": content})]
    assert not any(parse_reply(text[:end], TOOLS).calls for end in range(len(text)))
