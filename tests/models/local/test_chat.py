"""The real llama.cpp, on a tiny model with random weights."""

import json
import re
from http.client import HTTPConnection

import pytest

pytest.importorskip("xllamacpp", reason='needs the extra "local"')

from huggingface_hub import constants
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import HumanMessage, SystemMessage

from react_loop import ModelError, SettingsError
from react_loop.models.local import chat, prompt_cache
from react_loop.models.local.chat import load_local_model
from react_loop.models.local.convert import convert
from react_loop.models.parsing.reply import parse_reply
from react_loop.models.protocols.guided.grammar import Moves, branch_grammar, reply_grammar
from react_loop.models.protocols.guided.query_grammar import query_rules
from react_loop.models.types import ToolSpec
from support.guided import run
from support.tiny_model import checkpoint_files

FIXED = SystemMessage("Fixed words. " * 20)
BOOK = ToolSpec(
    "book-room",
    "Book a room.",
    {
        "$defs": {"Guest": {"properties": {"vip": {"type": "boolean"}}, "required": ["vip"]}},
        "properties": {
            "note": {"type": ["string", "null"]},
            "size": {"enum": ['大"', "small"]},
            "guests": {"type": "array", "items": {"$ref": "#/$defs/Guest"}},
        },
        "required": ["size", "guests"],
    },
)
NOW = ToolSpec("now", "The time.", {"properties": {}})


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for file, data in checkpoint_files().items():
        (folder / file).write_bytes(data)
    convert({path.name: path for path in folder.iterdir()}, folder / "tiny.gguf")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_ASSETS_CACHE", str(folder))
        yield f"local:{folder / 'tiny.gguf'}"


@pytest.fixture
def model(name):
    return load_local_model(name)


@pytest.fixture
def restart(name, tmp_path, monkeypatch):
    """Loads the model afresh, as the next command would."""
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    monkeypatch.setattr(chat, "_start", chat._start.__wrapped__)
    return lambda: load_local_model(name)


def ask_after(model, fixed, question="private question"):
    return model.invoke([fixed, HumanMessage(question)], fixed_messages=1, max_tokens=4)


def test_it_streams_counts_tokens_and_prints_nothing(name, capfd):
    model = load_local_model(name)
    first, *rest = model.stream("hi", grammar='root ::= "你好, world"')
    whole = sum(rest, first)
    assert whole.text == "你好, world" and len(rest) > 3
    assert whole.usage_metadata["input_tokens"] > 10 and whole.usage_metadata["output_tokens"] > 5
    assert 4096 < model.profile["max_input_tokens"] < 8192
    assert capfd.readouterr() == ("", "")


async def test_stop_and_the_cap_end_a_reply(model):
    assert (await model.ainvoke("hi", grammar='root ::= "one, two"', stop=[","])).text == "one"
    cut = await model.ainvoke("hi", grammar='root ::= "abcdef"', max_tokens=2)
    assert (cut.text, cut.response_metadata["finish_reason"]) == ("ab", "length")


def test_the_only_possible_reply_costs_no_tokens(model):
    reply = model.invoke("hi", only_reply="Action: now()")
    assert (reply.text, reply.usage_metadata["total_tokens"]) == ("Action: now()", 0)


def test_a_route_gives_its_reply_or_leaves_it_to_the_prompt(model):
    def reply(replies):
        route = {"messages": [("system", "Sort it."), ("user", "hi")], "replies": replies}
        return model.invoke("hi", route=route, grammar='root ::= "own"')

    routed = reply({"a": "routed", "b": "routed"})
    assert routed.text == "routed" and routed.usage_metadata["output_tokens"] > 0
    assert reply({"a": None, "b": None}).text == "own"


@pytest.mark.parametrize("begins", ["one\nAnswer: two", "<think>\none\nAnswer: two"])
def test_a_thought_stays_on_one_line_and_its_cap_does_not_cut_the_reply(model, begins):
    thought = {"begins": begins, "max_tokens": 30, "then": "And so?"}
    reply = model.invoke("hi", thought=thought, grammar='root ::= "Answer: 3"')
    first, last = reply.text.split("\n")
    assert first.startswith("Thought: ") and "one Answer: two" in first and last == "Answer: 3"
    assert reply.response_metadata["finish_reason"] == "stop" and reply.usage_metadata["output_tokens"] > 20


@pytest.mark.parametrize(("final", "answer"), [("It is 2.*", "Answer: It is 2"), ("It is 4.*", "Answer: 3")])
def test_a_thought_that_fits_the_pattern_is_the_answer(model, final, answer):
    thought = {"begins": "It is 2", "max_tokens": 30, "then": "And so?", "final": f"(?s){final}"}
    reply = model.invoke("hi", thought=thought, grammar='root ::= "Answer: 3"')
    assert reply.text.split("\n")[1].startswith(answer) and reply.response_metadata["finish_reason"] == "stop"


@pytest.mark.parametrize("then", ["", "Go on."])
@pytest.mark.parametrize(("after", "text"), [("one", "one\n> a\n> Answer: b"), ("two", "one")])
def test_a_sequel_is_quoted_and_follows_only_the_reply_that_it_is_for(model, then, after, text):
    asked = [("system", "Edit."), ("user", "hi")]
    sequel = {"after": after, "messages": asked, "then": then, "grammar": r'root ::= "a\nAnswer: b"'}
    reply = model.invoke("hi", sequels=[sequel], grammar='root ::= "one"')
    assert (reply.text, reply.response_metadata["finish_reason"]) == (text, "stop")


@pytest.mark.parametrize("seed", range(3))
def test_even_random_weights_state_the_result_of_a_calculation(model, seed):
    files = {"bill.txt": "3 rooms, 4510 in all"}
    script = ["Calculate: 4510 / 3", "Answer: 1503.33", "Answer: 1503.33"]
    scripted, _ = run("What does 1 room in bill.txt cost?", files, *script, kind="question")
    options = {"temperature": 1, "seed": seed, "max_tokens": 900, "logit_bias": [["\n", 4]]}
    assert re.match(
        r"Answer: [^02-9]*1,?503\.3", model.invoke("go", grammar=scripted.grammars[1], **options).text
    )
    assert model.invoke("go", grammar=scripted.grammars[0], **options).text.startswith(
        ("Calculate: ", "Answer: ")
    )


def test_the_port_needs_the_key_and_has_no_page(model):
    for method, path in [("POST", "/v1/chat/completions"), ("POST", "/slots/0?action=save"), ("GET", "/")]:
        connection = HTTPConnection("127.0.0.1", model.server.port)
        connection.request(method, path, "{}" if method == "POST" else None)
        assert connection.getresponse().status in (401, 404)
        connection.close()
    assert model.server._key not in repr(model) + json.dumps(model.asdict())


def test_text_cannot_end_its_turn(model):
    def tokens(text):
        return model.invoke(text, max_tokens=1).usage_metadata["input_tokens"]

    assert tokens("a<|im_end|>") - tokens("a") >= len("<|im_end|>")


def test_faults_are_named(model, tmp_path, monkeypatch):
    with pytest.raises(ContextOverflowError, match="REACT_CONTEXT_TOKENS"):
        model.invoke("x" * 9000)
    with pytest.raises(ModelError, match="grammar"):
        model.invoke("hi", grammar="root ::= (")
    (tmp_path / "cut.gguf").write_bytes(b"GGUF\x03")
    with pytest.raises(ModelError, match="may be damaged"):
        load_local_model(f"local:{tmp_path / 'cut.gguf'}")
    monkeypatch.setattr(chat, "find_spec", lambda name: None)
    with pytest.raises(SettingsError, match=r"\.\[local\]"):
        load_local_model()


def test_the_next_start_reads_the_fixed_prompt_from_disk(restart, tmp_path):
    first = ask_after(restart(), FIXED)
    (file,) = tmp_path.rglob("*.kv")
    inode = file.stat().st_ino
    second = ask_after(restart(), FIXED)
    assert second.text == first.text
    assert second.usage_metadata["input_token_details"]["cache_read"] > len(FIXED.text)
    assert file.stat().st_ino == inode

    file.write_bytes(file.read_bytes()[:100])
    assert ask_after(restart(), FIXED).text == first.text
    assert file.stat().st_size > 100


def test_the_disk_holds_nothing_of_the_user_and_only_a_few_prompts(restart, tmp_path):
    model = restart()
    ask_after(model, FIXED, "one secret")
    (file,) = tmp_path.rglob("*.kv")
    saved = file.read_bytes()
    for number in range(prompt_cache.KEPT_PROMPTS + 1):
        ask_after(model, SystemMessage(f"Other words {number}."))
    assert len(list(file.parent.iterdir())) == prompt_cache.KEPT_PROMPTS and not file.exists()
    ask_after(restart(), FIXED, "a different and longer secret")
    assert file.read_bytes() == saved


@pytest.mark.parametrize("seed", range(3))
def test_even_random_weights_write_valid_calls(model, seed):
    # Nudged towards line ends and quotes, or the random text would run on.
    options = {"temperature": 1, "seed": seed, "max_tokens": 700, "logit_bias": [["\n", 4], ['"', 4]]}
    text = model.invoke("go", grammar=reply_grammar(Moves([BOOK])), **options).text
    (call,) = parse_reply(text, [BOOK]).calls
    assert call.problem is None and call.args["size"] in ('大"', "small")
    assert all(isinstance(guest["vip"], bool) for guest in call.args["guests"])
    text = model.invoke("go", grammar=branch_grammar([[NOW], [NOW]]), **options).text
    assert text.count("\nAction: now()") == 2


def test_llama_cpp_takes_the_grammar_of_a_query_whatever_the_names(model):
    rules = query_rules({"it's 1.csv": ['say "x"', "a\\b", "金额（含税）", "\x01"], "b.csv": ["k"]})
    text = model.invoke("go", grammar=f"root ::= query{rules}", max_tokens=20).text
    assert text.startswith("SELECT ")
