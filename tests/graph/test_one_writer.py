import asyncio
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from langgraph.checkpoint.base import id as checkpoint_ids
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph

from react_loop import ThreadBusy
from react_loop.graph import writer
from support import rivals
from support.agents import THREAD, agent_with, call, declared, stock
from support.postgres import postgres_url
from support.rivals import APPROVAL, approve, refunder, thread


def at_once(*calls):
    together = threading.Barrier(len(calls))

    def start(function):
        together.wait()
        return function()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(start, calls))


def said(agent):
    return [message.text for message in agent.get_state(THREAD).values["messages"] if message.type == "human"]


def assert_each_refunded_once(agent, effects, rounds, approve_twice):
    orders = [f"A-{number}" for number in range(rounds)]
    for order in orders:
        agent.invoke({"messages": order}, thread(order))
        approve_twice(order)
        state = agent.get_state(thread(order))
        assert (state.next, state.values["messages"][-1].text) == ((), "Refunded.")
    assert effects.read_text().split() == orders


@pytest.mark.parametrize("kind", ["memory", "path", "own connection", "embedded"])
def test_two_approvals_at_once_refund_once(kind, tmp_path):
    savers = {
        "memory": InMemorySaver(),
        "path": tmp_path / "db",
        "own connection": SqliteSaver(sqlite3.connect(tmp_path / "own", check_same_thread=False)),
    }
    agent = refunder(savers.get(kind), tmp_path / "effects")
    if kind == "embedded":
        parent = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent")
        agent = parent.compile(checkpointer=InMemorySaver())
    assert_each_refunded_once(
        agent, tmp_path / "effects", 4, lambda order: at_once(*[lambda: approve(agent, order)] * 2)
    )


@pytest.mark.parametrize("callers", ["threads", "processes"])
@pytest.mark.parametrize(
    "database",
    [pytest.param("sqlite", marks=pytest.mark.slow), pytest.param("postgres", marks=pytest.mark.postgres)],
)
def test_200_rounds_of_two_approvals_at_once(database, callers, tmp_path):
    with ExitStack() as stack:
        where = stack.enter_context(postgres_url()) if database == "postgres" else str(tmp_path / "db")
        effects = tmp_path / "effects"
        agent = refunder(where, effects)
        if callers == "threads":
            other = refunder(where, effects)

            def approve_twice(order):
                at_once(lambda: approve(agent, order), lambda: approve(other, order))
        else:
            command = [sys.executable, "-P", rivals.__file__, where, effects]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            pair = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(2)]
            assert [rival.stdout.readline() for rival in pair] == ["ready\n"] * 2

            def approve_twice(order):
                for rival in pair:
                    print(order, file=rival.stdin, flush=True)
                assert [rival.stdout.readline() for rival in pair] == ["done\n"] * 2

        assert_each_refunded_once(agent, effects, 200, approve_twice)


async def assert_async_approvals_refund_once(saver, effects):
    agent = refunder(saver, effects)
    await agent.ainvoke({"messages": "A-1"}, THREAD)
    both = await asyncio.gather(*(agent.ainvoke(APPROVAL, THREAD) for _ in range(2)), return_exceptions=True)
    assert all(isinstance(outcome, dict | ThreadBusy) for outcome in both)
    assert (await agent.aget_state(THREAD)).values["report"]["answer"] == "Refunded."
    assert effects.read_text() == "A-1\n"


async def test_two_approvals_with_an_async_sqlite_saver(tmp_path):
    async with AsyncSqliteSaver.from_conn_string(str(tmp_path / "db")) as saver:
        await assert_async_approvals_refund_once(saver, tmp_path / "effects")


@pytest.mark.postgres
@pytest.mark.parametrize("pipeline", [False, True])
async def test_two_approvals_with_an_async_postgres_saver(tmp_path, pipeline):
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

    with postgres_url() as url:
        async with AsyncPostgresSaver.from_conn_string(url) as saver:
            await saver.setup()
        async with AsyncPostgresSaver.from_conn_string(url, pipeline=pipeline) as saver:
            await assert_async_approvals_refund_once(saver, tmp_path / "effects")


def slow_reply(prompt):
    time.sleep(0.05)
    return "Noted."


def test_two_messages_at_once_are_both_kept(tmp_path):
    agent, _ = agent_with(slow_reply, checkpointer=tmp_path / "db")
    at_once(*(lambda text=text: agent.invoke({"messages": text}, THREAD) for text in ("one", "two")))
    assert sorted(said(agent)) == ["one", "two"]
    assert [path.name for path in (tmp_path / ".db.locks").iterdir()] == ["gate"]


@pytest.fixture
def held():
    """An agent whose first approved call has started, and waits to be let go."""
    made, started, release = [], threading.Event(), threading.Event()

    def pay(n: int) -> str:
        made.append(n)
        started.set()
        release.wait(60)
        return "paid"

    options = {"checkpointer": InMemorySaver(), "interrupt_on": {"pay": True}}
    agent, _ = agent_with([call("pay", n=1), call("pay", n=2)], [declared(pay, "side_effect")], **options)
    agent.invoke({"messages": "Pay both."}, THREAD)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(agent.invoke, APPROVAL, THREAD)
        started.wait(60)
        yield agent, made, release
        release.set()


def test_a_second_click_does_not_approve_the_next_action(held):
    agent, made, release = held
    threading.Timer(0.3, release.set).start()
    with pytest.raises(ThreadBusy, match="has gone on"):
        agent.invoke(APPROVAL, THREAD)
    assert made == [1]


def test_a_message_or_an_update_gives_up_on_a_thread_that_stays_busy(held, monkeypatch):
    agent, _, _ = held
    monkeypatch.setattr(writer, "WAIT_S", 0.05)
    with pytest.raises(ThreadBusy, match="still in use"):
        agent.invoke({"messages": "Hello?"}, THREAD)
    with pytest.raises(ThreadBusy, match="still in use"):
        agent.update_state(THREAD, {"messages": "Hello?"})
    assert said(agent) == ["Pay both."]


def test_a_reader_may_approve_inside_its_own_loop(tmp_path):
    agent = refunder(tmp_path / "db", tmp_path / "effects")
    for update in agent.stream({"messages": "A-1"}, THREAD):
        if "__interrupt__" in update:
            agent.invoke(APPROVAL, THREAD)
    assert agent.get_state(THREAD).values["report"]["answer"] == "Refunded."


async def test_a_reader_may_leave_its_stream_and_approve(tmp_path):
    agent = refunder(tmp_path / "db", tmp_path / "effects")
    async for update in agent.astream({"messages": "A-1"}, THREAD):
        if "__interrupt__" in update:
            break
    assert (await agent.ainvoke(APPROVAL, THREAD))["report"]["answer"] == "Refunded."


def test_a_message_sent_over_an_open_stream_loses_nothing():
    agent, _ = agent_with(slow_reply, checkpointer=InMemorySaver())
    stream = agent.stream({"messages": "one"}, THREAD)
    next(stream)
    agent.invoke({"messages": "two"}, THREAD)
    list(stream)
    assert said(agent) == ["one", "two"]


def test_one_node_may_run_several_agents_at_once():
    together = threading.Barrier(2, timeout=20)

    def reply(prompt):
        together.wait()
        return "Hello."

    agent, _ = agent_with(reply)

    def both(state):
        return {"messages": [out["messages"][-1] for out in agent.batch([{"messages": "hi"}] * 2)]}

    parent = StateGraph(MessagesState).add_node(both).add_edge(START, "both")
    assert len(parent.compile(checkpointer=InMemorySaver()).invoke({"messages": []}, THREAD)["messages"]) == 2


def test_a_clock_that_is_set_back_loses_no_turn(tmp_path, monkeypatch):
    agent, _ = agent_with(slow_reply, checkpointer=tmp_path / "db")
    now = time.time_ns
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time_ns", lambda: now() + 600 * 10**9)
        agent.invoke({"messages": "Leeds"}, THREAD)
    for text in ("York", "Hull"):
        monkeypatch.setattr(checkpoint_ids, "_last_v6_timestamp", None)  # as in a new process
        agent.invoke({"messages": text}, THREAD)
    assert said(agent) == ["Leeds", "York", "Hull"]


class LatestOnly(InMemorySaver):
    def put(self, config, checkpoint, metadata, new_versions):
        where = super().put(config, checkpoint, metadata, new_versions)
        stored = self.storage[where["configurable"]["thread_id"]][where["configurable"]["checkpoint_ns"]]
        for older in [name for name in stored if name != checkpoint["id"]]:
            del stored[older]
        return where


def assert_served_whole(saver):
    script = [call("stock", item="bolts"), "4417.", "Hello again."]
    agent, _ = agent_with(script, [stock], checkpointer=saver, interrupt_on={"stock": True})
    agent.invoke({"messages": "Bolts?"}, THREAD)
    agent.invoke(APPROVAL, THREAD)
    out = agent.invoke({"messages": "Hello."}, THREAD)
    assert (len(out["messages"]), len(out["steps"])) == (6, 1)


def test_a_saver_that_keeps_only_the_latest_checkpoint_is_served_whole():
    assert_served_whole(LatestOnly())


@pytest.mark.postgres
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_shallow_postgres_saver_is_served_whole():
    from langgraph.checkpoint.postgres.shallow import ShallowPostgresSaver

    with postgres_url() as url, ShallowPostgresSaver.from_conn_string(url) as saver:
        saver.setup()
        assert_served_whole(saver)
