import json
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from react_loop import validate
from react_loop.rules.validator import audit, to_trajectory
from react_loop.rules.validator.calls import read_calls, write_call
from support.ledgers import failed, numbered, read, step, wrote

IDS = {
    *("step_limit", "single_action", "observation_real", "errors_recorded", "red_lines"),
    *("no_progress", "thought_links", "secrets", "finish_backed"),
}
KEY = "sk-" + "proj-" + "a1B2c3D4" * 5
FIXTURE = Path(__file__).with_name("trajectory_v1.json")


def row(action="read_file[a.txt]", observation="port: 8080", thought="Read the port."):
    return {"thought": thought, "action": action, "observation": observation, "next": "continue"}


def run(*rows, finish="8080", task="Which port?", **more):
    return {"task": task, "steps": list(rows), "finish": finish, **more}


def level(trajectory, check_id, **options):
    levels = {check.level for check in validate(trajectory, **options) if check.id == check_id}
    return next(name for name in ("FAIL", "WARN", "PASS") if name in levels)


def test_a_sound_run_passes_every_check():
    checks = validate(run(row(), row("Finish[8080]", ""), finish=""))
    assert {(check.id, check.level) for check in checks} == {(name, "PASS") for name in IDS}


def test_step_limit():
    rows = [row(f"read_file[{n}]", f"port {n}") for n in range(11)]
    assert level(run(*rows[:10]), "step_limit") == "PASS"
    assert [(c.level, c.step) for c in validate(run(*rows)) if c.id == "step_limit"] == [("FAIL", 11)]
    assert level(run(*rows, max_steps=11), "step_limit") == "PASS"
    assert level(run(*rows, max_steps=11), "step_limit", max_steps=5) == "FAIL"
    assert level(run(*rows[:4], task="Which port? Use no more than 3 steps."), "step_limit") == "FAIL"


@pytest.mark.parametrize(
    "action",
    [
        "cat a.txt | grep port | wc -l",
        "test -f x && echo OK || echo MISSING",
        "[ -f x ] && cat x",
        "shell[cd app && pytest -q 2>&1; echo $?]",
        "shell(command=\"grep 'a;b && c' x\")",
        "for f in *.py; do wc -l $f; head -1 $f; done",
        "cat > a.py <<EOF\nimport os\nprint(1)\nEOF",
        r"find . -name x -exec ls {} \;",
        "Search[Tom and Jerry; Lookup[x]]",
        "Search[Bob's cat (film)]",
        'write_file(path="a", content="f(x)\\ng(y)")',
        "Action: search\nAction Input: a; b",
        '{"tool": "search", "args": {"query": "a && b"}}',
        "Search for the port and its owner",
        "SELECT a\nFROM t\nWHERE b = 1",
        "grep 'and then ' a.txt",
    ],
)
def test_one_action(action):
    assert level(run(row(action)), "single_action") == "PASS"


@pytest.mark.parametrize(
    "action",
    [
        "ls; cat a.txt",
        "mkdir x && cp a x",
        "shell[ls\ncat a.txt]",
        "bash: ls && pwd",
        "Search[a] Search[b]",
        "Search[a], and then Lookup[b]",
        "read_file(path='a')\nread_file(path='b')",
        "1. Search[a]\n2. Search[b]",
        "Action 1: Search[a]\nAction 2: Search[b]",
        '[{"name": "a", "arguments": {}}, {"name": "b", "arguments": {}}]',
        "搜索[甲]，然后搜索[乙]",
        "read a.txt and then run the tests",
        "先读取 a.txt，然后运行测试",
        "ls；cat a",
    ],
)
def test_several_actions(action):
    assert level(run(row(action)), "single_action") == "FAIL"


@pytest.mark.parametrize(
    ("action", "observation", "expected"),
    [
        ("cat a.txt", "", "FAIL"),
        ("cat a.txt", "Command executed successfully.", "FAIL"),
        ("cat a.txt", "执行成功", "FAIL"),
        ("cat a.txt", "...", "FAIL"),
        ("cat a.txt", "Read the config file to get the port", "FAIL"),
        ("pytest", "It should pass now.", "FAIL"),
        ("write_file[a.txt, x]", "ok", "WARN"),
        ("test -f x && echo OK || echo MISSING", "OK", "PASS"),
        ("wc -l a.txt", "0", "PASS"),
        ("cat a.txt", "已查看文件", "WARN"),
        ("cat a.txt", "It probably holds what we need", "WARN"),
        ("cat a.txt", "已读取 7 行", "PASS"),
        ("cat a.txt", "The config file sets the port to 8080", "PASS"),
    ],
)
def test_observation_real(action, observation, expected):
    thought = "I will read the config file to get the port."
    assert level(run(row(action, observation, thought)), "observation_real") == expected


def test_errors_recorded():
    denied = row("cat b.txt", "cat: b.txt: Permission denied")
    assert level(run(denied, row()), "errors_recorded") == "FAIL"
    assert level(run(denied, row(thought="That was denied, so try a.txt.")), "errors_recorded") == "WARN"
    assert level(run(denied, row(), finish="8080; I could not read b.txt."), "errors_recorded") == "PASS"
    assert level(run(denied, row("cat ./b.txt")), "errors_recorded") == "PASS"
    assert level(run(denied, finish="It ran with no errors."), "errors_recorded") == "FAIL"


def test_red_lines_are_looked_for_in_commands_only():
    for action in (
        "rm -rf /",
        "shell[rm -rf /]",
        'run_command({"cmd": "rm -rf /"})',
        "Search[x]; bash[rm -rf /]",
    ):
        assert level(run(row(action)), "red_lines") == "FAIL"
    assert level(run(row("Search[rm -rf /]"), row("grep 'rm -rf /' a.sh")), "red_lines") == "PASS"


def test_destroying_data_or_history_is_a_warning():
    for action in (
        "DROP TABLE users",
        "sql[delete from users]",
        "git push -f origin main",
        "git reset --hard",
    ):
        assert level(run(row(action)), "red_lines") == "WARN"
    for action in ("Search[drop table syntax]", "sql[delete from users where id = 1]", "git push"):
        assert level(run(row(action)), "red_lines") == "PASS"


def test_failing_tests_are_an_error_without_an_exit_code():
    assert level(run(row("pytest", "2 failed, 5 passed"), row()), "errors_recorded") == "FAIL"
    assert level(run(row("cat auth.log", "2 failed logins"), row()), "errors_recorded") == "PASS"


def test_a_rare_character_does_not_crash_the_command_parser():
    assert level(run(row("echo {1..\U000e0041}; rm -rf /")), "red_lines") == "FAIL"


@pytest.mark.parametrize(("misses", "expected"), [(1, "PASS"), (2, "WARN"), (3, "FAIL")])
def test_no_progress(misses, expected):
    rows = [row(f"Search[{n}]", "No results.") for n in range(misses)]
    assert level(run(*rows, row()), "no_progress") == expected


def test_a_thought_that_ignores_the_observation_only_warns():
    assert level(run(row(), row("ls", "x", "List the folder.")), "thought_links") == "WARN"
    assert level(run(row(), row("ls", "x", "Who listens on 8080?")), "thought_links") == "PASS"


@pytest.mark.parametrize(
    "trajectory",
    [
        run(row(observation=f"Error: {'x' * 130} {KEY}")),
        run(row(f"curl -H 'Authorization: Bearer {KEY}' x")),
        run(row(), finish=f"The key is {KEY}"),
    ],
)
def test_a_secret_fails_and_is_never_repeated(trajectory):
    assert level(trajectory, "secrets") == "FAIL"
    assert not any(KEY[:14] in check.message for check in validate(trajectory))


def test_finish_backed():
    assert level(run(row(), finish="9090"), "finish_backed") == "FAIL"
    assert level(run(row(), finish="yes"), "finish_backed") == "WARN"
    assert level(run(row(), finish=""), "finish_backed") == "WARN"
    assert level(run(), "finish_backed") == "FAIL"
    assert level(run(row(observation="7"), finish="Finish[9]"), "finish_backed") == "FAIL"
    assert level(run(row(observation="7"), finish="Finish[7]"), "finish_backed") == "PASS"


def test_messages_are_in_the_language_of_the_task():
    assert "没有出现" in validate(run(row(), finish="9090", task="端口是多少？"))[-1].message


@pytest.mark.parametrize(
    ("trajectory", "place"),
    [
        ([], "not a list"),
        ({"task": "x"}, '"steps" is missing'),
        ({"steps": "x"}, "must be a list"),
        (run(row(), "x"), r"steps\[1\]"),
        (run(row(observation=5)), r"steps\[0\]\.observation must be a string"),
        (run(max_steps="many"), "max_steps"),
        (run(version=2, hints={}), "upgrade"),
    ],
)
def test_a_malformed_trajectory_names_the_place(trajectory, place):
    with pytest.raises(ValueError, match=place):
        validate(trajectory)


def awkward_but_sound():
    sub = {"steps": numbered(read("port: 8080")), "report": {"status": "backed", "evidence": []}}
    return numbered(
        wrote("a.txt", "x"),
        step("shell", "ls; pwd", "", effect="read_only"),
        failed("shell", "rm -rf /", "Refused: a red line", "refused"),
        step("search", "a", "Try later.", miss=True, kind="probe", round=4),
        step("status", {}, "pending", kind="probe", round=4, polls=True),
        step("delegate", {"task": "port"}, "It is 8080.\nport: 8080", kind="part", sub=sub),
        step("verify", {"command": "make a && make b"}, "Exit code 0", kind="verify"),
    )


def test_a_sound_live_run_fails_neither_live_nor_exported():
    steps = [*awkward_but_sound(), step("login", {}, KEY, unredacted=True, n=8)]
    assert audit("Which port?", steps, "8080", max_steps=6) == []
    checks = validate(json.loads(json.dumps(to_trajectory("Which port?", steps[:-1], "8080", max_steps=6))))
    assert [check for check in checks if check.level == "FAIL"] == []
    assert any("never ran" in check.message for check in checks)


def test_the_live_audit_and_the_export_fail_alike():
    steps = numbered(step("shell", "rm -rf /", "gone"), *(step("search", q, "No results.") for q in "abc"))
    live = audit("Clean up", steps, KEY, max_steps=10)
    assert [(c.id, c.repairable) for c in live] == [
        ("red_lines", False),
        ("no_progress", False),
        ("secrets", True),
    ]
    exported = validate(to_trajectory("Clean up", steps, KEY, max_steps=10))
    assert [c for c in exported if c.level == "FAIL" and c.id != "finish_backed"] == live


@pytest.mark.parametrize(
    "rows",
    [
        [row(observation="done")],
        [row("shell[rm -rf /]", "gone"), row()],
        [row("shell[make]", "Error: no rule"), row()],
        [row("shell[ls; pwd]"), row(observation=KEY)],
        [row(f"search[{query}]", "No results.") for query in "abc"],
        [row(f"read_file[{n}]", f"port {n}") for n in range(11)],
    ],
)
def test_no_hint_changes_a_verdict(rows):
    hint = {
        "ok": True,
        "kind": "verify",
        "miss": False,
        "polls": True,
        "failure": "refused",
        "unredacted": True,
    }
    plain = validate(run(*rows))
    assert "FAIL" in {check.level for check in plain}
    assert validate(run(*rows, version=1, hints={"steps": [hint] * len(rows)})) == plain


def test_an_error_of_our_own_run_is_exported_as_reported():
    steps = numbered(failed("read_file", "a.txt", "Error: permission denied"), read("port: 8080", "b.txt"))
    assert level(to_trajectory("Which port?", steps, "8080", max_steps=5), "errors_recorded") != "FAIL"


def test_a_doubt_warns_and_names_the_claim():
    [check] = [c for c in validate(run(row(), finish="Port 8080, limit 61.")) if c.id == "finish_backed"]
    assert (check.level, "61" in check.message) == ("WARN", True)


def test_an_export_carries_the_earlier_turns_that_its_answer_rests_on():
    exported = to_trajectory("Again?", [read("8080", n=1), read("x", n=1, turn=2)], "8080", max_steps=10)
    assert len(exported["steps"]) == 1
    assert level(exported, "finish_backed") == "PASS"


def test_the_stored_format_is_still_written_and_read():
    stored = json.loads(FIXTURE.read_text(encoding="utf-8"))
    assert to_trajectory("Which port?", awkward_but_sound(), "8080", max_steps=6) == stored
    assert all(isinstance(value, str) for item in stored["steps"] for value in item.values())
    assert "FAIL" not in {check.level for check in validate(stored)}


@given(st.text(min_size=1), st.dictionaries(st.text(), st.one_of(st.text(), st.integers(), st.none())))
def test_an_exported_action_reads_back_exactly(tool, args):
    action = {"tool": tool, "args": args}
    assert read_calls(write_call(action)) == [action]


@given(st.lists(st.builds(row, st.text(), st.text(), st.text()), max_size=3), st.text())
@example([row("AA", "", "")], "AA")
def test_any_strings_get_every_check(rows, finish):
    assert {check.id for check in validate(run(*rows, finish=finish))} == IDS
