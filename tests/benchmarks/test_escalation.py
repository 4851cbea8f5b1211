import json
from importlib import import_module
from pathlib import Path

from support.endpoint import MODEL, Endpoint, calls

TASK = {"task": "Which port?", "files": {"a.ini": "port = 9443"}, "pattern": "9443"}
WRONG = [calls(("read_file", {"path": "a.ini"})), "The port is 9344."]


def test_a_rescue_is_counted_beside_a_retry_that_fails(monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    Path("ports.jsonl").write_text(json.dumps(TASK))
    with Endpoint([*WRONG, *WRONG, "Copy it exactly.", "The port is 9443.", *WRONG]) as endpoint:
        for name, value in endpoint.env().items():
            monkeypatch.setenv(name, value)
        import_module("escalation").main(["--model", MODEL, "--suite", "ports.jsonl"])
    assert "Reflexion: 1 runs, 1 rescued; by a plain retry 0" in capsys.readouterr().out
