"""What every released version stored still opens, whole, and can be continued."""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.types import Command

from react_loop import SettingsError
from react_loop.board.export import export_page
from react_loop.cli.main import main
from react_loop.state.turn import Turn
from react_loop.threads.archive import Archive, thread_config
from react_loop.threads.recorder import model_calls
from react_loop.threads.search import Filters
from react_loop.threads.turns import turns_of
from support.agents import call

HERE = Path(__file__).parent
VERSIONS = sorted(HERE.glob("v[0-9]*"))
maker = runpy.run_path(str(HERE / "make_fixture.py"))


@pytest.fixture(params=VERSIONS, ids=lambda folder: folder.name)
def archive(request, home):
    for dump in request.param.glob("*.sql"):
        with closing(sqlite3.connect(home / f"{dump.stem}.sqlite")) as connection:
            connection.executescript(dump.read_text())
    return Archive()


def go_on(archive, thread, given, script, **options):
    paid = []
    agent = maker["agent_on"](archive, script, maker["tools"](paid), **options)
    return agent.invoke(given, thread_config(thread)), paid


def test_a_finished_thread_opens_whole(archive):
    values = archive.values("finished")
    assert [message.type for message in values["messages"]] == ["human", "ai", "tool", "ai"]
    assert (values["report"]["answer"], archive.get("finished").status) == ("It is 912.", "backed")
    assert [item.role for item in model_calls(archive, "finished")] == ["act", "act", "reflect", "act"]
    script = [call("recall", step=1, turn=1, offset=8000), "5531"]
    out, _ = go_on(archive, "finished", {"messages": "And at closing?"}, script)
    assert out["steps"][-1]["observation"].endswith("closing 5531")


def test_a_thread_keeps_its_earlier_turns_totals_and_page_as_it_goes_on(archive):
    summary = archive.get("finished")
    spent = summary.tokens
    assert [found.id for found in Filters(search="it is 912").apply(archive, archive.summaries())] == [
        "finished"
    ]
    summary.status = "running"
    archive.save(summary)
    out, _ = go_on(archive, "finished", {"messages": "Thanks."}, ["Bye."])
    archive.save(summary, out)
    usage = out["report"]["usage"]
    assert (
        archive.get("finished").tokens == spent + usage["input_tokens"] + usage["output_tokens"] > spent > 0
    )
    assert [turn.report["answer"] for turn in turns_of(archive, "finished")] == ["It is 912.", "Bye."]
    page = export_page(archive, "finished", personal=True)
    assert all(text in page for text in ("It is 91.", "Copy every digit.", 'href="#t1-s1-q0-11"'))
    assert "ada" in export_page(archive, "paused", personal=True)


def test_a_paused_thread_is_approved(archive):
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    out, paid = go_on(archive, "paused", approval, ["Paid ada."], interrupt_on={"pay": True})
    assert (paid, out["report"]["status"]) == (["ada"], "backed")


def test_a_journal_claim_still_bars_a_second_payment(archive):
    out, paid = go_on(archive, "crashed", None, ["I cannot tell."])
    assert (paid, out["steps"][0]["failure"]) == ([], "unknown_outcome")


def test_memory_is_recalled(archive):
    out, _ = go_on(archive, "new", {"messages": "Tell me the balance."}, ["Hm."])
    assert "Copy every digit." in out["report"]["hints"][0]


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_recording_replays(folder):
    assert main(["replay", str(folder / "recording.json")]) == 0


def test_a_newer_format_is_refused():
    with pytest.raises(SettingsError, match="Upgrade"):
        Turn.from_record({"format": 99})
