import asyncio
import json
import random
import signal
import sqlite3
import subprocess
import sys
import threading

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from react_loop.tools import current_call
from support import crashing
from support.agents import THREAD, agent_with, assert_paired, call, declared, run, stock, text_of, together
from support.postgres import postgres_url


@pytest.fixture(scope="module")
def process():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-P", crashing.__file__], **pipes) as server:

        def live(folder, where=None, **options):
            folder.mkdir(exist_ok=True)
            arguments = {"folder": str(folder), "where": where or str(folder / "db.sqlite"), **options}
            print(json.dumps(arguments), file=server.stdin, flush=True)
            return int(server.stdout.readline())

        yield live


def result_in(folder):
    return json.loads((folder / "result.json").read_text())


def kill_and_resume(process, folder, point, **options):
    assert process(folder, **options) == -signal.SIGKILL
    assert process(folder, where=options.get("where")) == 0
    result = result_in(folder)
    paid = [line.split()[0] for line in (folder / "effects").read_text().splitlines()]
    assert len(paid) == len(set(paid)), f"an effect was doubled by a kill {point}"
    assert [step["action"]["tool"] for step in result["steps"]] == crashing.ACTIONS, (
        f"a step was lost {point}"
    )
    unknown = [step for step in result["steps"] if not step["ok"]]
    assert [step["failure"] for step in unknown] == ["unknown_outcome"] * point.startswith("in pay"), point
    assert all(step["observation"] in " ".join(result["report"]["gaps"]) for step in unknown)
    assert len(paid) == len(crashing.PAYEES) - (point == "in pay, before the effect")


def points_of(process, folder):
    assert process(folder) == 0
    return list(enumerate(result_in(folder)["points"], 1))


def test_a_kill_around_one_side_effect(process, tmp_path):
    for at, point in points_of(process, tmp_path / "dry")[3:9]:
        kill_and_resume(process, tmp_path / str(at), point, at=at)


@pytest.mark.slow
@pytest.mark.parametrize("durability", ["async", "sync"])
def test_a_kill_at_every_node_boundary_and_inside_each_tool(process, tmp_path, durability):
    seeded, points = random.Random(7), points_of(process, tmp_path / "dry")
    assert len(points) * 2 >= 50
    for at, point in points:
        delay = seeded.choice([0, 0, 0.0005, 0.002, 0.02])
        kill_and_resume(process, tmp_path / str(at), point, at=at, delay=delay, durability=durability)


@pytest.mark.postgres
def test_a_kill_with_postgres(process, tmp_path):
    with postgres_url() as url:
        for at, point in points_of(process, tmp_path / "dry")[2:14]:
            kill_and_resume(process, tmp_path / str(at), point, at=at, where=url)


@pytest.fixture
def payments():
    """A payment tool that hangs once, after its effect."""
    made, started, release = [], threading.Event(), threading.Event()

    def pay() -> str:
        made.append(current_call().idempotency_key)
        if not started.is_set():
            started.set()
            release.wait(60)
        return "paid"

    yield declared(pay, "side_effect"), made, started
    release.set()


async def cancel_inside(agent, started):
    task = asyncio.create_task(agent.ainvoke({"messages": "pay"}, THREAD))
    await asyncio.to_thread(started.wait, 60)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_a_cancelled_run_goes_on_and_a_repeat_needs_approval(payments, tmp_path):
    pay, made, started = payments
    agent, model = agent_with([call("pay"), call("pay"), "It is paid."], [pay], checkpointer=tmp_path / "db")
    await cancel_inside(agent, started)
    paused = await agent.ainvoke(None, THREAD)
    assert "unknown" in text_of(model.prompts[1])
    assert "unknown outcome" in paused["__interrupt__"][0].value["action_requests"][0]["description"]
    assert len(made) == 1
    await agent.ainvoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert len(set(made)) == 2


async def test_a_new_message_after_a_cancel_records_the_unknown_outcome(payments):
    pay, made, started = payments
    agent, _ = agent_with(
        [together(call("pay"), call("stock", item="nuts")), call("pay")],
        [pay, stock],
        checkpointer=InMemorySaver(),
    )
    await cancel_inside(agent, started)
    out = await agent.ainvoke({"messages": "try again"}, THREAD)
    assert [(step["turn"], step["failure"]) for step in out["steps"]] == [(1, "unknown_outcome")]
    assert ("__interrupt__" in out, len(made)) == (True, 1)
    assert_paired(out["messages"][:-1])


def test_a_new_message_during_an_approval_pause():
    options = {"checkpointer": InMemorySaver(), "interrupt_on": {"stock": True}}
    agent, model = agent_with([call("stock", item="nuts"), "Fine."], **options)
    call_id = agent.invoke({"messages": "nuts?"}, THREAD)["messages"][-1].tool_calls[0]["id"]
    invented = ToolMessage("Successfully handled tool call.", tool_call_id=call_id)
    out = agent.invoke({"messages": [invented, HumanMessage("never mind")]}, THREAD)
    assert [m.text[:7] for m in out["messages"]] == ["nuts?", "", "Not run", "never m", "Fine."]
    assert model.prompts[-1][-1].text == "never mind"
    assert agent.get_state(THREAD).values["messages"] == out["messages"]


def test_a_fork_and_a_reused_thread_id_are_new_work(tmp_path):
    keys = []

    def pay() -> str:
        keys.append(current_call().idempotency_key)
        return "paid"

    def model(prompt):
        return "It is paid." if prompt[-1].type == "tool" else call("pay")

    agent, _ = agent_with(model, [declared(pay, "side_effect")], checkpointer=tmp_path / "db")
    agent.invoke({"messages": "pay"}, THREAD)
    before_act = next(state for state in agent.get_state_history(THREAD) if state.next == ("act",))
    assert len(agent.invoke(None, before_act.config)["steps"]) == 1
    agent.invoke({"messages": "pay"}, THREAD)
    assert len(set(keys)) == 3


@pytest.mark.parametrize("durability", ["async", "sync"])
@pytest.mark.parametrize("spare_pages", range(0, 24, 3))
def test_a_full_disk_leaves_a_thread_that_can_go_on(tmp_path, monkeypatch, spare_pages, durability):
    monkeypatch.setattr("react_loop.runtime.journal._CHECKPOINT_WAIT_S", 1)  # for one that never comes
    paid = []

    def pay(n: int) -> str:
        paid.append(n)
        return f"receipt {n}: " + chr(97 + n) * 3000

    def model(prompt):
        done = sum(message.type == "tool" for message in prompt)
        return call("pay", n=done) if done < 3 else "Done."

    agent, _ = agent_with(model, [declared(pay, "side_effect")], checkpointer=tmp_path / "db")
    connection = agent.checkpointer.conn
    (pages,) = connection.execute("PRAGMA page_count").fetchone()
    connection.execute(f"PRAGMA max_page_count = {pages + spare_pages}")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        agent.invoke({"messages": "pay"}, THREAD, durability=durability)
    connection.execute("PRAGMA max_page_count = 1000000")
    out = agent.invoke(None, THREAD)
    assert len(paid) == len(set(paid))
    assert [step["action"]["args"]["n"] for step in out["steps"]] == [0, 1, 2]
    assert_paired(out["messages"])


def test_what_a_checkpoint_cannot_hold_does_not_end_the_run():
    def odd(n: int):
        return f"{n + 1} \ud800", object()

    tool = declared(odd)
    tool.response_format = "content_and_artifact"
    out = run([call("odd", "\udfff", n=10**30), f"{10**30 + 1}"], [tool], checkpointer=InMemorySaver())
    assert out["report"]["status"] == "backed"
