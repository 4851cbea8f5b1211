import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver

from react_loop import SettingsError, ThreadBusy
from react_loop.runtime import locks
from react_loop.runtime.database import Database
from react_loop.runtime.entries import SaverEntries, TableEntries
from react_loop.runtime.flow import run_flow
from react_loop.runtime.storage import open_checkpointer, open_store
from support.agents import THREAD, agent_with, call, declared
from support.postgres import postgres_url
from support.rivals import APPROVAL, refunder, thread


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def saver(request, tmp_path) -> BaseCheckpointSaver:
    if request.param == "sqlite":
        yield SqliteSaver(sqlite3.connect(tmp_path / "db", check_same_thread=False))
        return
    with postgres_url() as url:
        yield open_checkpointer(url)


def test_the_journal_is_a_table_that_goes_with_its_thread(saver, tmp_path):
    agent = refunder(saver, tmp_path / "effects")
    for name in ("kept", "deleted"):
        agent.invoke({"messages": name}, thread(name))
        agent.invoke(APPROVAL, thread(name))
    assert {item.config["configurable"]["checkpoint_ns"] for item in saver.list(None)} == {""}
    saver.delete_thread("deleted")
    assert Database.of(saver).execute("SELECT DISTINCT thread_id FROM react_journal") == [("kept",)]


@pytest.mark.parametrize("table", [True, False])
def test_each_attempt_has_one_claimant(saver, table):
    saver.setup()
    entries = TableEntries(saver, "t", Database.of(saver)) if table else SaverEntries(saver, "t")
    claims = [{"attempt": attempt, "claimant": who} for attempt in (1, 2) for who in ("ann", "bob")]
    assert [run_flow(entries.claim("key", claim)) for claim in claims] == [True, False, True, False]
    assert run_flow(entries.read("key")) == {"attempt": 2, "claimant": "ann"}


@pytest.mark.postgres
def test_a_lease_outlasts_its_connections_and_lapses_without_its_holder():
    import psycopg

    with postgres_url() as url, psycopg.connect(url, autocommit=True) as admin:
        savers = [open_checkpointer(url) for _ in range(2)]
        first, second = (locks.lock_for(saver, Database.of(saver), "t") for saver in savers)
        assert first.take()
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
        assert not second.take()
        # It looks long unrenewed, but the database has only just started.
        admin.execute("UPDATE react_locks SET renewed = now() - interval '1 hour', machine = 'elsewhere'")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(locks, "LEASE_S", 600)
            assert not second.take()
            patch.setattr(locks, "LEASE_S", 0.001)
            assert second.take()
        first.release()
        assert admin.execute("SELECT token FROM react_locks").fetchall() == [(second.lease,)]
        second.release()


@pytest.mark.postgres
def test_a_run_that_has_lost_its_lease_makes_no_further_effect():
    paid = []
    with postgres_url() as url:

        def pay(n: int) -> str:
            paid.append(n)
            Database.of(agent.checkpointer).execute("UPDATE react_locks SET token = 'another run'")
            return f"paid {n}"

        script = [call("pay", n=1), call("pay", n=2)]
        agent, _ = agent_with(script, [declared(pay, "side_effect")], checkpointer=url)
        with pytest.raises(ThreadBusy):
            agent.invoke({"messages": "Pay."}, THREAD)
    assert paid == [1]


@pytest.mark.postgres
def test_a_database_in_sql_ascii_keeps_any_text(tmp_path):
    import psycopg

    with postgres_url() as url:
        with psycopg.connect(url, autocommit=True) as admin:
            admin.execute("CREATE DATABASE plain ENCODING 'SQL_ASCII' TEMPLATE template0")
        url = url.rpartition("/")[0] + "/plain"
        agent, store = refunder(url, tmp_path / "effects"), open_store(url)
        config = {**thread("订单"), "metadata": {"who": "张三"}}
        agent.invoke({"messages": "退款"}, config)
        assert agent.invoke(APPROVAL, config)["messages"][0].text == "退款"
        store.put(("notes",), "键", {"text": "é 值"})
        assert store.get(("notes",), "键").value == {"text": "é 值"}


def zero_a_table(path):
    with closing(sqlite3.connect(path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'checkpoints'").fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))


def garble_a_record(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE checkpoints SET checkpoint = x'c1c1'")


DAMAGE = {
    "a page of zeros": zero_a_table,
    "a garbled record": garble_a_record,
    "half": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "one byte": lambda path: path.write_bytes(b"S"),
    "another kind of file": lambda path: path.write_text("Dear diary,\n" * 100),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_database_gives_its_cause_and_cure_and_is_left_alone(tmp_path, damage):
    path = tmp_path / "db"
    agent, _ = agent_with(["Hello."], checkpointer=path)
    agent.invoke({"messages": "Hi."}, THREAD)
    agent.checkpointer.conn.close()
    DAMAGE[damage](path)
    before = path.read_bytes()
    with pytest.raises(SettingsError, match=r"db is damaged \(.+\).*backup.*\.recover"):
        agent_with(["Hello."], checkpointer=path)[0].invoke({"messages": "Hi."}, THREAD)
    assert path.read_bytes() == before
