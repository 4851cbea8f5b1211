import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from react_loop.cli.main import main

STEP = {"thought": "Read it.", "action": "cat a.txt", "observation": "端口: 8080", "next": "finish"}
GOOD = {"task": "Which port?", "steps": [STEP], "finish": "8080"}
BAD = {**GOOD, "finish": "9090"}


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\r\n\r\n" for value in values)


def validate(content, *flags):
    Path("run.json").write_bytes(content if isinstance(content, bytes) else content.encode())
    return main(["validate", "run.json", *flags])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [json.dumps(GOOD, indent=2), lines([GOOD]), lines({"task": "Which port?"}, STEP, {"finish": "8080"})],
)
def test_every_layout_and_encoding_reads_alike(text, encoding, capsys):
    assert validate(text.encode(encoding)) == 0
    assert capsys.readouterr().out.endswith("9 passed, 0 warned, 0 failed\n")


def test_a_failure_in_any_trajectory_exits_1(capsys):
    assert validate(lines(GOOD, BAD)) == 1
    second = capsys.readouterr().out.split("Trajectory 2")[1]
    assert 'FAIL  finish_backed     "9090" is not in any observation' in second


def test_json_from_standard_input(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(lines(STEP, STEP).encode())))
    assert main(["validate", "-", "--json", "--max-steps", "1"]) == 1
    printed = json.loads(capsys.readouterr().out)
    assert printed["ok"] is False
    assert (
        printed["checks"][0].items()
        >= {"trajectory": 1, "id": "step_limit", "level": "FAIL", "step": 2}.items()
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("[]", "is empty"),
        ('{\n "task": oops}', "line 2, column 10"),
        (lines(GOOD) + '{"task": "cut', "line 3, column 10"),
        (lines(GOOD, {"steps": [{"action": 1}]}), "line 3: steps[0].action must be a string"),
        (lines(STEP, 5), "line 3: expected a step"),
        pytest.param("[" * 100_000, "too deep", id="deep"),
    ],
)
def test_a_malformed_file_gets_the_position_and_exit_2(content, message, capsys):
    assert validate(content) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == ""


def test_a_missing_file_exits_2(capsys):
    assert main(["validate", "nowhere.json"]) == 2
    assert "Cannot read nowhere.json" in capsys.readouterr().err


def test_nothing_heavy_is_imported():
    Path("run.json").write_text(json.dumps(GOOD))
    code = (
        "import sys; from react_loop.cli.main import main; main(['validate', 'run.json']);"
        "sys.exit(len({'pydantic', 'langchain_core', 'langgraph', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).returncode == 0
