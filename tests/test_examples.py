"""Runs each program in examples/ against an endpoint on loopback."""

import json
import runpy
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from react_loop.tools.shell.sandbox import sandbox_problem
from support.endpoint import Endpoint, calls, error

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def model_says(monkeypatch):
    @contextmanager
    def serve(*script):
        with Endpoint(script) as endpoint:
            for name, value in endpoint.env().items():
                monkeypatch.setenv(name, value)
            yield endpoint

    return serve


@pytest.fixture
def run_example(monkeypatch):
    def run(name, *args):
        monkeypatch.setattr("sys.argv", [name, *map(str, args)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    return run


def test_custom_tool(model_says, run_example, capsys):
    with model_says(calls(("unpaid_invoices", {"customer": "acme"})), "Acme owes 830.50 on INV-1042."):
        run_example("custom_tool.py")
    printed = capsys.readouterr().out
    assert "Acme owes 830.50" in printed and "step 1" in printed and "Gaps" not in printed


def test_coding_agent(model_says, run_example, capsys, tmp_path):
    if problem := sandbox_problem():
        pytest.skip(problem)
    (tmp_path / "add.sh").write_text("echo $(($1 - $2))\n")
    read, edit = {"path": "add.sh"}, {"path": "add.sh", "old": "-", "new": "+"}
    script = [
        calls(("read_file", read)),
        "It is fixed.",
        "Edit it first.",
        calls(("edit_file", edit)),
        "It is fixed.",
    ]
    with model_says(*script), pytest.raises(SystemExit) as exited:
        run_example("coding_agent.py", tmp_path, "Fix add.sh", "--check", 'test "$(sh add.sh 2 3)" = 5')
    assert exited.value.code == 0 and "+" in (tmp_path / "add.sh").read_text()
    outcomes = [line.rpartition(": ")[2] for line in capsys.readouterr().out.splitlines()[:4]]
    assert outcomes == ["ok", "failed", "ok", "ok"]


def web_client():
    return TestClient(runpy.run_path(str(EXAMPLES / "fastapi_app.py"))["create_app"]())


def post(client, path, **body):
    blocks = client.post(f"/threads/1/{path}", json=body).text.strip().split("\n\n")
    lines = [block.split("\n") for block in blocks]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in lines]


def test_the_web_app_asks_streams_and_withdraws(model_says):
    answer = "I refunded 49.90 EUR."
    script = [calls(("refund", {"order": "A-17"})), "I refunded 94.90 EUR.", "Copy the figure.", answer]
    with model_says(*script), web_client() as client:
        assert client.post("/threads/1/decisions", json={"decisions": []}).status_code == 409
        [(name, request)] = post(client, "messages", text="Refund order A-17")
        assert name == "approval" and request["action_requests"][0]["args"] == {"order": "A-17"}
        [(_, again)] = post(client, "decisions", decisions=[{"type": "maybe"}])
        assert again["error"]
        events = post(client, "decisions", decisions=[{"type": "approve"}])
    [withdrawn] = [data["id"] for name, data in events if name == "withdraw"]
    tokens = [data["text"] for name, data in events if name == "token" and data["id"] != withdrawn]
    assert len(tokens) > 1 and "".join(tokens) == answer
    assert events[0][0] == "observation" and events[-1][0] == "report" and events[-1][1]["status"] == "backed"


def test_the_web_app_reports_an_unusable_endpoint(model_says):
    with model_says(error(401, "Incorrect API key")), web_client() as client:
        [(name, message)] = post(client, "messages", text="Hi")
    assert name == "error" and "key" in message
