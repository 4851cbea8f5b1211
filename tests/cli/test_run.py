import io
import json
import signal
import threading
from pathlib import Path

import pytest

from react_loop import validate
from support.cli import start, wait_for
from support.endpoint import Endpoint, answer, calls, error

READ = calls(("read_file", {"path": "stock.txt"}), content="Read the file.")
WRITE = calls(("write_file", {"path": "new.txt", "content": "hello\n"}))


@pytest.fixture(autouse=True)
def stock_file(home):
    Path("stock.txt").write_text("bolts: 4417\nowner: ann@example.org\n\x1b[2Jcleared\n")


def test_run_shows_each_step_and_the_report(cli):
    result = cli("run", "How many bolts?", script=[READ, "There are 4417 bolts."])
    labels = [line.split()[0] for line in result.err.splitlines() if line[:1].strip()]
    assert (result.code, labels[:3]) == (0, ["Thought", "Action", "Observation"])
    assert "There are 4417 bolts." in result.out
    assert "\x1b" not in result.err


def test_json_is_one_object_and_the_exit_code_follows_the_status(cli):
    result = cli("run", "How many bolts?", "--json", script=[READ, "There are 99."])
    assert (result.code, list(result.json)) == (1, ["thread_id", "report", "steps"])
    assert result.json["report"]["status"] == "unbacked"


def test_the_first_request_is_small(cli):
    (request,) = cli("run", "hello").requests
    assert len(request["tools"]) == 11
    assert len(json.dumps(request, ensure_ascii=False).encode()) <= 5200


@pytest.mark.parametrize(
    ("args", "cure"),
    [
        (["run", " "], "empty"),
        (["run", "x", "--workspace", "missing"], "not a folder"),
        (["run", "x", "--tools", "nope"], "read_file"),
        (["run", "x", "--max-steps", "0"], "max_steps"),
        (["run", "x", "--example", "nope"], "runs"),
        *(([command, "nope"], "runs") for command in ("resume", "show", "export", "replay")),
        (["memory", "forget", "nope"], "lists"),
    ],
)
def test_bad_usage_exits_with_2(cli, args, cure):
    result = cli(*args)
    assert (result.code, result.out) == (2, "")
    assert cure in result.err


def test_an_unusable_endpoint_exits_with_3_and_can_be_resumed(cli):
    failed = cli("run", "bolts?", "--thread", "t", "--json", script=[READ, error(401, "bad key")])
    assert (failed.code, failed.out) == (3, "")
    assert "resume t" in failed.err
    resumed = cli("resume", "t", "--json", script=["4417"])
    assert (resumed.code, len(resumed.json["steps"])) == (0, 1)
    assert cli("resume", "t", "--json").json["report"] == resumed.json["report"]


def test_a_write_needs_a_terminal_or_yes(cli):
    refused = cli("run", "write it", "--json", script=[WRITE, "I could not."])
    assert "--yes" in refused.json["steps"][0]["observation"]
    assert not Path("new.txt").exists()
    assert cli("run", "write it", "--yes", "--thread", "w", script=[WRITE, "Wrote new.txt."]).code == 0
    assert Path("new.txt").read_text() == "hello\n"
    assert cli("undo", "w").code == 0
    assert not Path("new.txt").exists()
    later = cli("run", "again", "--thread", "w", "--json", script=[WRITE, "I could not."])
    assert later.json["steps"][-1]["failure"] == "refused"


def test_a_red_line_ends_the_run_and_replays(cli):
    script = [calls(("shell", {"command": "mkfs.ext4 /dev/nonexistent0"})), "That is not allowed."]
    result = cli("run", "format it", "--yes", "--json", "--thread", "t", script=script)
    assert (result.code, result.json["report"]["stop_reason"]) == (1, "red_line")
    assert cli("replay", "t").code == 0


def test_ctrl_c_then_resume_and_one_process_to_a_thread(cli):
    release = threading.Event()
    with Endpoint([READ, lambda _: release.wait(120) and "late"]) as endpoint:
        process = start(endpoint, "run", "bolts?", "--thread", "t")
        wait_for(lambda: len(endpoint.requests) == 2)
        rival = cli("resume", "t")
        assert (rival.code, "another process" in rival.err) == (2, True)
        assert cli("runs", "--json").json[0]["status"] == "running"
        process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
        release.set()
    assert (process.returncode, "Traceback" in err, "resume t" in err) == (130, False, True)
    assert cli("runs", "--json").json[0]["status"] == "interrupted"
    assert cli("resume", "t", "--json", script=["4417"]).json["report"]["status"] == "backed"


def test_runs_filters_deletes_and_prunes(cli):
    cli("run", "bolts?", "--thread", "a", script=[READ, "4417"])
    cli("run", "你好", "--thread", "b")

    def listed(*filters):
        return [row["id"] for row in cli("runs", "--json", *filters).json]

    assert (listed(), listed("--tool", "read_file"), listed("--status", "direct")) == (
        ["b", "a"],
        ["a"],
        ["b"],
    )
    assert "你好" in cli("runs").out
    assert "bolts: 4417" in cli("show", "a").out
    cli("runs", "--prune", "1")
    cli("runs", "--delete", "a")
    assert listed() == ["b"]
    assert cli("run", "hi", "--thread", "a", "--json").json["steps"] == []
    cli("runs", "--prune", "0")
    assert listed() == []


def test_export_validates_and_leaves_personal_data_out(cli):
    cli("run", "bolts?", "--thread", "a", script=[READ, "4417"])
    cli("run", "hello", "--thread", "b")
    cli("run", "bolts again?", "--thread", "c", script=[READ, "4417 or 4418"])
    cli("run", "list too", "--thread", "c", script=[calls(("list_dir", {})), "stock.txt has 4417 bolts"])
    second_turn = json.loads(cli("export", "c").out.splitlines()[1])
    assert [check.id for check in validate(second_turn) if check.level == "FAIL"] == []
    cli("runs", "--delete", "c")
    assert cli("export", "a", "-o", "a.json").code == cli("validate", "a.json").code == 0
    assert "ann@example.org" not in Path("a.json").read_text()
    assert "ann@example.org" in cli("export", "a", "--keep-personal").out
    line = cli("export", "--training").json
    assert [message["role"] for message in line["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert "ann@example.org" not in json.dumps(line)


def test_a_backed_run_serves_as_a_worked_example(cli):
    cli("run", "bolts?", "--thread", "a", script=[READ, "4417"])
    (request,) = cli("run", "hello", "--example", "a", script=["Final Answer: Hi."]).requests
    assert [message["content"] for message in request["messages"]][-2:] == ["Final Answer: 4417", "hello"]


def test_replay_touches_nothing_and_names_a_divergence(cli):
    script = [READ, "", WRITE, "Wrote 441.", "Reread it.", "Wrote new.txt; 4417 bolts."]
    cli("run", "note the bolts", "--thread", "t", "--yes", "--verify", "test -f new.txt", script=script)
    cli(
        "run",
        "and now?",
        "--thread",
        "t",
        "--protocol",
        "text",
        script=["Action: list_dir[.]", "Final Answer: new.txt"],
    )
    Path("new.txt").unlink()
    same = cli("replay", "t")
    assert (same.code, same.requests, Path("new.txt").exists()) == (0, [], False), same.out
    recording = cli("export", "t", "--recording").json
    recording["turns"][0]["steps"][1]["next"] = "stop"
    Path("t.json").write_text(json.dumps(recording))
    differs = cli("replay", "t.json")
    assert (differs.code, "Turn 1 diverges at step 2" in differs.out) == (1, True)


def test_a_plan_is_shown_in_order_and_replays(cli):
    plan = {"parts": [{"id": "b", "task": "Greet", "needs": ["a"]}, {"id": "a", "task": "Count the bolts"}]}

    def model(body):
        task, last = body["messages"][1]["content"], body["messages"][-1]
        if "tools" not in body:
            return json.dumps(plan)
        return READ if task.startswith("Count") and last["role"] != "tool" else answer("4417 bolts")

    result = cli("run", "Greet me with the count", "--plan", "--thread", "t", script=model)
    assert result.code == 0
    assert result.err.index("a. Count the bolts") < result.err.index("b. Greet (after a)")
    assert "    Observation 1 bolts: 4417" in result.err
    assert len(cli("runs", "--tool", "read_file", "--json").json) == 1
    assert cli("replay", "t").code == 0


def test_memory_is_listed_searched_and_forgotten(cli):
    cli("run", "How many bolts are in stock?", script=[READ, "4417, says ann@example.org"])
    (item,) = cli("memory", "search", "bolts", "--json").json
    assert "ann@example.org" not in item["text"]
    assert "4417" in json.dumps(cli("run", "Count the bolts in stock").requests[0])
    assert cli("memory", "--workspace", "..", "--json").json == []
    cli("memory", "forget", item["id"])
    assert cli("memory", "--json").json == []


def test_logs_are_json_and_debug_adds_prompts(cli):
    cli("run", "bolts?", "--log", "run.log", "--debug", script=[READ, "4417"])
    text = Path("run.log").read_text()
    entries = [json.loads(line) for line in text.splitlines()]
    assert [entry["type"] for entry in entries] == ["prompt", "reply", "action", "prompt", "reply", "finish"]
    assert all({"step", "type", "action", "observation"} <= entry.keys() for entry in entries)
    assert "ann@example.org" not in text


def test_an_approval_hides_nothing_of_the_command(cli, monkeypatch):
    command = 'echo password="' + 'abc123 $(touch hidden)" > out.txt'
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO("n\n"))
    terminal.isatty = lambda: True
    result = cli("run", "do it", script=[calls(("shell", {"command": command})), "It was not approved."])
    assert command in result.err
    assert result.code == 1


def test_verify_without_a_sandbox_takes_its_own_flag(cli, monkeypatch):
    monkeypatch.setattr("react_loop.cli.approval.decisions.sandbox_problem", lambda: "Install bubblewrap.")
    refused = cli("run", "hi", "--yes", "--verify", "true")
    assert (refused.code, "--unsandboxed" in refused.err, refused.requests) == (2, True, [])
    assert cli("run", "hi", "--unsandboxed", "--verify", "true").code == 0


def test_a_call_to_a_withheld_tool_is_a_gap(cli):
    report = cli("run", "write it", "--read-only", "--json", script=[WRITE, "I wrote it."]).json["report"]
    assert any("write_file" in gap for gap in report["gaps"])


def test_a_passed_variable_reaches_commands_and_stays_secret(cli, monkeypatch):
    monkeypatch.setenv("SHOP_CODE", "tern-4417-quay")
    script = [calls(("shell", {"command": "printenv SHOP_CODE | tee seen.txt"})), "Done."]
    result = cli("run", "Print it", "--yes", "--unsandboxed", "--env", "SHOP_CODE", script=script)
    assert Path("seen.txt").read_text() == "tern-4417-quay\n"
    assert "tern-4417-quay" not in result.err + json.dumps(result.requests)
    unset = cli("run", "Print it", "--env", "NO_SUCH_NAME")
    assert (unset.code, "NO_SUCH_NAME" in unset.err) == (2, True)
