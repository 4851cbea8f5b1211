import itertools
import json
import random
import re

import pytest
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from react_loop import ScriptedModel
from support.agents import THREAD, agent_with, assert_paired, call, declared, run, text_of


@declared
def chapter(n: int) -> str:
    words = random.Random(n).choices(["harbour", "lantern", "quarry", "meadow", "tunnel", "orchard"], k=280)
    return f"{' '.join(words)}\ncode {70000 + n * 13}"


def reader(chapters, answer, protocol="native"):
    numbers = itertools.count(1)

    def model(prompt):
        if (n := next(numbers)) > chapters:
            return answer
        return call("chapter", f"Next is {n}.", n=n) if protocol == "native" else f"Action: chapter(n={n})"

    return model


def size(prompt):
    return len(
        json.dumps([[m.text, getattr(m, "tool_calls", "")] for m in prompt], ensure_ascii=False).encode()
    )


@pytest.mark.parametrize("protocol", ["native", "text"])
def test_old_steps_fold_in_batches_and_still_count_as_evidence(protocol):
    limits = {"max_steps": 40, "context_tokens": 8000}
    out = run(
        reader(40, "The code is 70013.", protocol),
        [chapter],
        task="Read the book.",
        limits=limits,
        protocol=protocol,
    )
    prompts = out["model"].prompts
    assert max(map(size, prompts)) < 8000 * 3
    assert (out["report"]["status"], out["report"]["evidence"][0]["step"]) == ("backed", 1)
    assert "Read the book." in text_of(prompts[-1]) and "step 30:" in text_of(prompts[-1])
    grew = sum(after[: len(before)] == before for before, after in itertools.pairwise(prompts))
    assert grew >= 30
    for prompt in prompts:
        assert_paired(prompt)


def test_a_folded_step_can_be_recalled_and_a_summariser_helps():
    script = [*(call("chapter", n=n) for n in range(1, 7)), call("recall", step=1), "70013"]
    summariser = ScriptedModel(lambda _: "Chapters are about lanterns.")
    out = run(script, [chapter], limits={"context_tokens": 3500}, summary_model=summariser)
    assert out["steps"][-1]["observation"] == out["steps"][0]["observation"]
    assert out["report"]["status"] == "backed"
    assert "Chapters are about lanterns." in text_of(out["model"].prompts[-1])
    assert max(map(size, summariser.prompts)) < 3500 * 3


@pytest.mark.parametrize("checkpointer", [None, InMemorySaver()])
def test_a_huge_result_is_an_excerpt_that_can_be_paged(checkpointer):
    def dump() -> str:
        return "filler line\n" * 400_000 + "needle 88412\n" + "filler line\n" * 400_000

    script = [call("dump"), call("recall", step=1, offset=4_799_000), "88412"]
    out = run(script, [declared(dump)], checkpointer=checkpointer)
    assert len(out["steps"][0]["observation"]) <= 8000
    assert re.search(r"recall\(step=1, offset=\d+\)", out["steps"][0]["observation"])
    assert out["report"]["status"] == "backed"
    assert out["model"].offered_tools[:2] == [["dump", "recall"]] * 2


def test_a_long_conversation_compacts():
    agent, model = agent_with(
        lambda _: "好的。" * 150, checkpointer=InMemorySaver(), limits={"context_tokens": 3000}
    )
    for n in range(12):
        agent.invoke({"messages": f"第{n}个问题。" + "很长。" * 100}, THREAD)
    assert max(map(size, model.prompts)) < 3000 * 3
    assert model.prompts[-1][-1].text.endswith("第11个问题。" + "很长。" * 100)


def test_an_overflow_shrinks_the_prompt_and_is_remembered():
    read, refused = reader(9, "70013"), []

    def model(prompt):
        if size(prompt) > 9000:
            refused.append(1)
            raise ContextOverflowError("prompt is too long")
        return read(prompt)

    assert run(model, [chapter])["report"]["status"] == "backed"
    assert len(refused) == 1


def test_a_task_larger_than_the_context_is_cut_with_a_notice():
    out = run(["Fine."], task="word " * 20_000, limits={"context_tokens": 2000})
    assert size(out["model"].prompts[0]) < 2000 * 3
    assert "shortened" in out["report"]["notices"][0]


def test_a_context_too_small_for_anything_stops_with_the_cure():
    report = run([], limits={"context_tokens": 50})["report"]
    assert (report["stop_reason"], "context_tokens" in report["gaps"][0]) == ("context_limit", True)


def test_a_cut_off_answer_says_so():
    report = run([AIMessage("The answer is cu", response_metadata={"finish_reason": "length"})])["report"]
    assert (report["status"], "cut off" in report["gaps"][0]) == ("unbacked", True)
