"""Runs each program in examples/ against an endpoint on loopback."""

import json
import runpy
from contextlib import contextmanager
from datetime import datetime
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


def test_monthly_report(model_says, run_example, capsys, tmp_path):
    merge = "copy (from 'exports/*' order by date) to 'report.xlsx' (sheet 'Sales')"
    sales = "read_xlsx('report.xlsx', sheet='Sales')"
    by_month = (
        f"select strftime(date, '%Y-%m') as month, region, sum(amount) from {sales} group by all order by all"
    )
    script = [
        calls(("sql", {"query": merge})),
        calls(("chart", {"query": by_month, "path": "report.xlsx", "kind": "stacked", "title": "Sales"})),
        calls(("sql", {"query": f"select sum(amount) as total from {sales}"})),
        "The total is 7106.40.",
    ]
    with model_says(*script):
        run_example("monthly_report.py", tmp_path)
    printed = capsys.readouterr().out
    assert "Wrote 9 rows" in printed and "total\n7106.40" in printed and "Gaps" not in printed
    rows, chart = pytest.importorskip("openpyxl").load_workbook(tmp_path / "report.xlsx")
    assert [cell.value for cell in rows[9]] == [datetime(2024, 3, 18), "华东", "nuts", 275]
    assert list(chart.values)[2] == ("2024-02", 2150, 640.75, 410) and len(chart._charts) == 1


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


@pytest.mark.parametrize(("staff_says", "refunds"), [("y", True), ("Suspected fraud.", False)])
def test_the_support_bot_streams_and_asks_its_staff(
    model_says, run_example, capsys, monkeypatch, staff_says, refunds
):
    order = {"order": "A-17"}
    reply = "I refunded 49.90 EUR." if refunds else "I cannot refund this order."
    typed = iter(["My kettle leaks, order A-17. I want my money back.", staff_says, ""])
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    with model_says(calls(("find_order", order)), calls(("refund", order)), reply) as endpoint:
        run_example("support_bot.py")
    printed = capsys.readouterr()
    assert printed.out.strip() == reply
    assert ("Refunded" in endpoint.requests[-1]["messages"][-1]["content"]) is refunds
    assert ("[backed]" in printed.err) is refunds


def test_guards_on_a_deep_agent(model_says, run_example, capsys, tmp_path):
    (tmp_path / "lease.txt").write_text("The rent is 1840 EUR a month.\nportal password: Hx7plumQ2v\n")
    script = [
        calls(("read_file", {"file_path": "/lease.txt"})),
        "The rent is 1480 EUR.",
        "The rent is 1840 EUR.",
    ]
    with model_says(*script) as endpoint:
        run_example("deep_agent.py", tmp_path, "What is the rent?")
    printed = capsys.readouterr().out
    assert "The rent is 1840 EUR." in printed and "(observed)" in printed and "1480" not in printed
    assert "Hx7plumQ2v" not in json.dumps(endpoint.requests)
