import json
import random
from contextlib import ExitStack
from pathlib import Path

import pytest

from react_loop.threads.archive import Archive
from react_loop.threads.deletion import delete_threads
from support.agents import call, declared
from support.board import store_run
from support.endpoint import calls
from support.postgres import postgres_url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def stored_bytes(request, home, monkeypatch):
    """Gives all that the files of REACT_HOME and the rows of the database hold."""
    with ExitStack() as stack:
        if request.param == "postgres":
            monkeypatch.setenv("REACT_DATABASE_URL", stack.enter_context(postgres_url()))

        def read():
            data = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
            if request.param == "sqlite":
                return data
            database = Archive().database
            tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            return data + repr([database.execute(f"SELECT * FROM {name}") for (name,) in tables]).encode()

        yield read


def test_a_deleted_thread_is_in_no_store_not_even_as_another_threads_hint(cli, home, stored_bytes):
    Path("offer.txt").write_text("The offer is 91573.")
    write = ("write_file", {"path": "note.txt", "content": "Quillfeather"})
    script = [calls(("read_file", {"path": "offer.txt"}), write), "The offer is 91573."]
    task = "What is the severance offer for Quillfeather?"
    cli("run", task, "--thread", "gone", "--yes", "--log", "log.jsonl", script=script)
    (home / "chat-history").write_text(f"hello\n{task}\n")
    recalling = cli("run", "What is a severance offer?", "--thread", "kept", "--log", "log.jsonl")
    assert "Quillfeather" in str(recalling.requests) and b"Quillfeather" in stored_bytes()

    assert cli("runs", "--delete", "gone").code == 0
    assert b"Quillfeather" not in stored_bytes()
    assert {json.loads(line)["thread"] for line in Path("log.jsonl").read_text().splitlines()} == {"kept"}
    assert (home / "chat-history").read_text() == "hello\n"
    later = cli("run", "And a severance offer in law?", "--thread", "kept")
    assert (later.code, "Quillfeather" in str(later.requests)) == (0, False)


def test_deleting_gives_the_disk_space_back(home):
    def size():
        return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    @declared
    def dump() -> str:
        return random.Random(1).randbytes(500_000).hex(" ")

    archive = Archive()
    store_run(archive, "t", [call("dump"), "Done."], tools=[dump])
    before = size()
    delete_threads(archive, archive.summaries())
    assert size() < before / 5


def test_a_running_thread_is_not_deleted(cli):
    archive = Archive()
    store_run(archive, "t", ["Hi."])
    with archive.lock("t"):
        assert "another process" in cli("runs", "--delete", "t").err
    assert archive.values("t")["messages"]
