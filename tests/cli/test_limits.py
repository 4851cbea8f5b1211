"""Lifting the step limit, going on from a limit, and choosing how answers are checked."""

from pathlib import Path

import pytest

from support.endpoint import Endpoint, calls
from support.terminal import Terminal


def reads(count):
    for n in range(count):
        Path(f"{n}.txt").write_text(f"shelf {n} holds {4400 + n} bolts\n")
    return [calls(("read_file", {"path": f"{n}.txt"})) for n in range(count)]


def test_no_step_limit(cli, monkeypatch):
    monkeypatch.setenv("REACT_MAX_STEPS", "2")
    result = cli("run", "Read all", "--max-steps", "none", "--json", script=[*reads(12), "4411 bolts"])
    assert (result.code, len(result.json["steps"]), result.json["report"]["max_steps"]) == (0, 12, None)


@pytest.mark.parametrize("flags", [[], ["--max-steps", "none"]])
def test_resume_goes_on_from_a_limit_and_repeats_nothing(cli, flags):
    first, *rest = reads(3 if flags else 1)
    stopped = cli("run", "Read all", "--max-steps", "1", "--thread", "t", script=[first, "Not finished."])
    assert (stopped.code, "resume t" in stopped.err, "max_steps" in stopped.err) == (1, True, True)
    assert stopped.out == "Not finished.\n"
    resumed = cli("resume", "t", "--json", *flags, script=[*rest, "4400 bolts"])
    assert resumed.code == 0
    assert [step["n"] for step in resumed.json["steps"]] == list(range(1, len(rest) + 2))
    assert cli("runs", "--json").json[0]["status"] == "backed"
    assert cli("replay", "t").code == 0


@pytest.mark.slow
def test_one_key_goes_on_in_the_chat():
    script = [*reads(1), "Not finished.", "Shelf 0 holds 4400 bolts."]
    with Endpoint(script) as endpoint, Terminal(endpoint.env(), "--max-steps", "1") as terminal:
        terminal.send("Count them")
        terminal.expect("Press Enter to go on")
        terminal.prompt()
        terminal.enter()
        terminal.expect("Shelf 0 holds 4400 bolts.")
        terminal.send("/cost")
        terminal.expect("This thread: 3 model calls")


def test_check_report_never_sends_an_answer_back(cli):
    script = [*reads(1), "Shelf 0 holds 4040 bolts."]
    result = cli("run", "How many bolts?", "--check", "report", "--json", "--thread", "t", script=script)
    assert (result.json["report"]["status"], len(result.requests)) == ("unbacked", 2)
    assert cli("replay", "t").code == 0


def test_check_strict_sends_back_what_is_only_a_doubt(cli):
    script = [*reads(1), "Shelf 0 holds 4400 bolts. They arrived on 2024-03-17."]
    usual = cli("run", "How many bolts?", "--no-memory", script=script)
    strict = cli("run", "How many bolts?", "--no-memory", "--check", "strict", script=script)
    assert len(strict.requests) > len(usual.requests) == 2
