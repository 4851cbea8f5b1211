"""Long work: no step limit, going on after one, reads at once, and what folding keeps."""

import asyncio
import itertools
import threading

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from react_loop.graph.compiled import can_continue
from support.agents import THREAD, agent_with, assert_paired, call, declared, run, text_of, together


@declared
def page(n: int) -> str:
    return f"Page {n} is about {chr(0x4E00 + n) * 3} and item {n * 7919}."


def reader(pages):
    def model(prompt):
        if "has to stop" in prompt[-1].text:
            return "I have not finished."
        read = sum("is about" in message.text for message in prompt if message.type == "tool")
        return call("page", n=read + 1) if read < pages else "I read them all."

    return model


def test_without_a_step_limit_work_goes_on_and_a_loop_still_stops():
    limits = {"max_steps": None}
    assert len(run(reader(60), [page], limits=limits)["steps"]) == 60
    assert run(lambda _: call("page", n=1), [page], limits=limits)["report"]["stop_reason"] == "no_progress"


@pytest.mark.parametrize("limits", [{"max_steps": 3}, {"max_model_calls": 3}])
def test_a_turn_stopped_at_a_limit_goes_on_and_does_nothing_again(limits, mode):
    agent, _ = agent_with(reader(7), [page], limits=limits, checkpointer=InMemorySaver())
    out, resumes = agent.invoke({"messages": "Read the pages."}, THREAD), 0
    while can_continue(out):
        out = agent.invoke(None, THREAD) if mode == "sync" else asyncio.run(agent.ainvoke(None, THREAD))
        resumes += 1
    assert [(step["turn"], step["action"]["args"]["n"]) for step in out["steps"]] == [
        (1, n) for n in range(1, 8)
    ]
    assert (resumes, out["report"]["stop_reason"], len(out["messages"])) == (2, "answered", 16)
    assert agent.invoke(None, THREAD)["messages"] == out["messages"]


def test_a_new_message_after_a_limit_is_a_new_turn():
    agent, _ = agent_with(reader(4), [page], limits={"max_steps": 3}, checkpointer=InMemorySaver())
    agent.invoke({"messages": "Read the pages."}, THREAD)
    assert agent.invoke({"messages": "Go on."}, THREAD)["steps"][-1]["turn"] == 2


def test_reads_overlap_are_recorded_in_order_and_wait_for_a_write(mode):
    pair, events = threading.Barrier(2, timeout=20), []

    def read(name: str) -> str:
        pair.wait()
        events.append("read")
        return f"{name * 3} was read"

    def write() -> str:
        events.append("write")
        return "written"

    reads = [call("read", name=name) for name in "abcd"]
    script = [together(*reads[:2], call("write"), *reads[2:]), "Done."]
    out = run(script, [declared(read), declared(write, "side_effect")], mode=mode)
    assert [step["observation"][:3] for step in out["steps"]] == ["aaa", "bbb", "wri", "ccc", "ddd"]
    assert events == ["read", "read", "write", "read", "read"]


def test_one_of_several_reads_is_retried_alone():
    attempts = []

    def read(name: str) -> str:
        attempts.append(name)
        if name == "b" and attempts.count("b") == 1:
            raise ConnectionError("reset")
        return name * 5

    out = run([together(*(call("read", name=name) for name in "abc")), "Done."], [declared(read)])
    assert [step["observation"] for step in out["steps"]] == ["aaaaa", "bbbbb", "ccccc"]
    assert sorted(attempts) == ["a", "b", "b", "c"]


def test_reads_that_pause_each_get_their_own_answer():
    def ask(question: str) -> str:
        return f"{question}: {interrupt(question)}"

    script = [together(call("ask", question="size"), call("ask", question="colour")), "Noted."]
    agent, _ = agent_with(script, [declared(ask)], checkpointer=InMemorySaver())
    out = agent.invoke({"messages": "Order it."}, THREAD)
    while "__interrupt__" in out:
        out = agent.invoke(
            Command(resume={"size": "XL", "colour": "red"}[out["__interrupt__"][0].value]), THREAD
        )
    assert [step["observation"] for step in out["steps"]] == ["size: XL", "colour: red"]


def test_every_message_of_the_user_survives_folding_whole():
    def long_page(n: int) -> str:
        return " ".join(f"line{n}x{i}" for i in range(250))

    numbers = itertools.count()
    agent, model = agent_with(
        lambda prompt: "Noted." if prompt[-1].type == "tool" else call("long_page", n=next(numbers)),
        [declared(long_page)],
        limits={"context_tokens": 8000},
        checkpointer=InMemorySaver(),
    )
    tasks = [f"Some background. {'More of it. ' * 50}Rule {name}." for name in "ABCDEFGH"]
    for task in tasks:
        agent.invoke({"messages": task}, THREAD)
    last = model.prompts[-1]
    assert "Earlier work" in text_of(last) and all(task in text_of(last) for task in tasks)
    assert_paired(last)


def test_the_prompt_only_grows_through_corrections_refusals_and_the_close():
    script = [call("page", n=1), "", call("pag"), "The item is 7991.", "A lesson."]
    script += [call("page", n=2), call("page", n=3), "I have not finished."]
    out = run(script, [page], task="Which item is on page 1?", limits={"max_steps": 2, "max_model_calls": 12})
    prompts = [
        prompt
        for prompt, tools in zip(out["model"].prompts, out["model"].offered_tools, strict=True)
        if tools
    ]
    assert len(prompts) == 7 and len({tuple(tools) for tools in out["model"].offered_tools if tools}) == 1
    for before, after in itertools.pairwise(prompts):
        assert after[: len(before)] == before


def test_more_tools_than_a_provider_takes_are_searched():
    def numbered(n):
        tool = declared(lambda: f"meter {n} reads {n * 37}")
        return tool.model_copy(update={"name": f"meter_{n}", "description": "Boiler pressure" * (n == 150)})

    script = [
        call("search_tools", query="boiler pressure"),
        call("use_tool", name="meter_150", arguments="{}"),
    ]
    out = run([*script, "It reads 5550."], [numbered(n) for n in range(200)])
    assert {len(tools) for tools in out["model"].offered_tools} == {128}
    assert "meter_150" in out["steps"][0]["observation"]
    assert (out["steps"][1]["action"]["tool"], out["report"]["status"]) == ("meter_150", "backed")


def test_what_a_providers_tool_returned_is_an_observation():
    blocks = [
        {"type": "server_tool_call", "id": "s1", "name": "web_search", "args": {"query": "tower"}},
        {
            "type": "server_tool_result",
            "tool_call_id": "s1",
            "status": "success",
            "output": "It is 330 m tall.",
        },
        {"type": "text", "text": "It is 330 m tall."},
    ]
    out = run([AIMessage(blocks)], [{"type": "web_search"}], task="How tall is the tower?")
    assert (out["steps"][0]["kind"], out["report"]["status"]) == ("provider", "backed")
    assert out["messages"][-1].content == blocks
