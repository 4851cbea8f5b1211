"""Each contender really works when the model plays its part, so a low score is the model's."""

import json
from importlib import import_module
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.endpoint import MODEL, Endpoint, calls

TASK = {"task": "Which port?", "files": {"a.ini": "port = 9443"}, "answer": "9443"}
CALL = '<tool_call>[{"name": "read_file", "arguments": {"path": "a.ini"}}]'
SCRIPTS = {
    "ours": [calls(("read_file", {"path": "a.ini"})), "9443"],
    "langchain": [CALL, "9443"],
    "smolagents": ["<code>print(read_file('a.ini'))", "<code>final_answer(9443)"],
    "plain-react": ['Action: read_file\nAction Input: {"path": "a.ini"}', "Final Answer: 9443"],
    "one-search": ["9443"],
}


@pytest.fixture
def accuracy(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    Path("ports.jsonl").write_text(json.dumps(TASK))
    return import_module("accuracy").main


@pytest.fixture
def race(accuracy, monkeypatch):
    def run(contender, script, *options):
        if contender in ("langchain", "smolagents"):
            pytest.importorskip(contender, reason="needs the dependency group bench")
        with Endpoint(script) as endpoint:
            for name, value in endpoint.env().items():
                monkeypatch.setenv(name, value)
            assert accuracy(["run", contender, "--suite", "ports.jsonl", "--model", MODEL, *options]) == 0
        return endpoint.requests

    return run


@pytest.mark.parametrize("contender", SCRIPTS)
def test_a_contender_reads_the_file_and_answers_under_the_output_cap(contender, race, capsys):
    requests = race(contender, SCRIPTS[contender], "--max-tokens", "77")
    assert f"| {contender} | 1/1 = 100%" in capsys.readouterr().out
    assert "port = 9443" in json.dumps(requests[-1])
    assert {request.get("max_completion_tokens") for request in requests} == {77}


@pytest.mark.parametrize("contender", ["langchain", "smolagents", "plain-react"])
def test_a_peer_gets_its_steps_and_then_a_closing_answer(contender, race, capsys):
    assert len(race(contender, [SCRIPTS[contender][0]] * 2 + ["9443"], "--max-steps", "2")) == 3
    assert "1/1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("contender", "hint"),
    [("smolagents", "limit (optional, default 0)"), ("plain-react", "read_file(path, offset?, limit?")],
)
def test_a_peer_is_told_which_arguments_are_optional(contender, hint, race):
    assert hint in json.dumps(race(contender, SCRIPTS[contender])[0])


def test_the_report_ranks_the_runs_and_shows_unequal_caps(race, accuracy, capsys):
    race("one-search", ["80"])
    race("plain-react", SCRIPTS["plain-react"], "--max-steps", "2", "--tag", "<b>")
    capsys.readouterr()
    assert accuracy(["report", "--suite", "ports.jsonl", "--common", "--svg", "chart.svg"]) == 0
    rows = capsys.readouterr().out.splitlines()[2:]
    assert rows[0].startswith("| plain-react <b> max_steps=2 | 1/1")
    assert "0/1" in rows[1]
    assert "plain-react <b> max_steps=2" in ElementTree.parse("chart.svg").getroot().itertext()


def test_every_switch_names_a_rule_that_exists(accuracy):
    rules = import_module("local_rules")
    assert all(rules.without(rule, lambda: "solved")() == "solved" for rule in rules.RULES)
