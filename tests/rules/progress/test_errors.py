import errno
import ssl
import subprocess
import urllib.error

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.progress.failures import (
    classify,
    classify_text,
    error_words,
    reports_failure,
    unrecovered,
)
from support.ledgers import failed, numbered, read, step, wrote


def http_error(status):
    request = httpx.Request("GET", "http://127.0.0.1/")
    return httpx.HTTPStatusError("try again later", request=request, response=httpx.Response(status))


def caused_by(cause):
    error = RuntimeError("the tool broke")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (PermissionError("timed out"), "permission"),
        (FileNotFoundError("timeout.log"), "not_found"),
        (TimeoutError(), "transient"),
        (ConnectionResetError(), "transient"),
        (ConnectionError("403 Forbidden"), "permission"),
        (OSError(errno.EROFS, "x"), "permission"),
        (OSError(errno.EBUSY, "x"), "transient"),
        (OSError(errno.ENOSPC, "x"), "error"),
        (httpx.ReadTimeout(""), "transient"),
        (httpx.ConnectError(""), "transient"),
        (http_error(429), "transient"),
        (http_error(503), "transient"),
        (http_error(401), "permission"),
        (http_error(404), "not_found"),
        (http_error(400), "error"),
        (urllib.error.URLError(ConnectionRefusedError()), "transient"),
        (subprocess.TimeoutExpired("x", 1), "transient"),
        (ssl.SSLCertVerificationError("bad"), "error"),
        (caused_by(TimeoutError()), "transient"),
        (ExceptionGroup("", [PermissionError()]), "permission"),
        (RuntimeError("503 Service Unavailable"), "transient"),
        (ValueError("timeout must be positive"), "error"),
        (TypeError("unexpected keyword argument 'timeout'"), "error"),
        (ValueError("expected 500 rows"), "error"),
    ],
)
def test_classify(error, kind):
    assert classify(error) == kind


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("HTTP 502", "transient"),
        ("Rate limit exceeded", "transient"),
        ("请求超时，请稍后重试", "transient"),
        ("Permission denied, try again later", "permission"),
        ("没有权限", "permission"),
        ("文件不存在", "not_found"),
        ("division by zero", "error"),
    ],
)
def test_classify_text(text, kind):
    assert classify_text(text) == kind


@pytest.mark.parametrize(
    "text",
    [
        "Exit code 1\nboom",
        "2 failed\nexit code: 1",
        "exit_code=2",
        "1 failed (exit status 1)",
        "Command failed with exit code 127",
        "<returncode>1</returncode>\n<output>x</output>",
        "Error: no such table",
        "ValueError: bad input",
        "Traceback (most recent call last):\n  File x\nKeyError: 1",
        "cat: a.txt: Permission denied",
        "bash: foo: command not found",
        "fatal: not a git repository",
        "HTTP 500 Internal Server Error",
        '{"error": "quota exceeded"}',
        '{"success": false, "error": "card declined", "order": 551}',
        "{'error': 'quota exceeded'}",
        '{"stdout": "", "exit_code": 3}',
        "错误：文件不存在",
        "退出码：1",
    ],
)
def test_a_returned_error_is_a_failure(text):
    assert reports_failure(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Exit code 0\nError: expected by this test",
        "Error handling in Python is done with exceptions.",
        "Errors: 0",
        "Error: none",
        "Error rate: 5%",
        "ERROR: disk full\nINFO: cleaned\nERROR: disk full",
        "2024-03-05 ERROR Permission denied",
        "app.log:3: open: Permission denied",
        "The script ends with exit code 1 when the file is missing.",
        "failed: 0",
        '{"error": null, "data": [1]}',
        '{"job": 7, "error": "out of memory"}',
        "错误处理是编程的一部分。",
    ],
)
def test_a_text_that_mentions_errors_is_not_one(text):
    assert not reports_failure(text)


def test_a_long_error_keeps_its_first_and_its_telling_lines():
    words = error_words("Exit code 1\n" + "collecting\n" * 500 + "FAILED test_add\nbye")
    assert words == "Exit code 1\n...\nFAILED test_add"


def missing(path):
    return failed("read_file", path, "No such file", "not_found")


def red(command):
    return failed("shell", command, "Exit code 1\n1 failed")


@pytest.mark.parametrize(
    ("failure", "later", "recovered"),
    [
        (missing("a.txt"), read("x", "./a.txt"), True),
        (missing("confg.yaml"), read("x", "config.yaml"), True),
        (missing("config.yaml"), read("x", "etc/config.yml"), True),
        (missing("a.txt"), step("shell", "cat a.txt", "x"), True),
        (missing("a.txt"), read("x", "b.txt"), False),
        (missing("report_2023.csv"), read("x", "report_2024.csv"), False),
        (missing("a.txt"), step("shell", "ls -l a.txt", "x"), False),
        (missing("a.txt"), step("search", "a.txt", "x"), False),
        (missing("a.txt"), wrote("a.txt", "x"), False),
        (red("pytest"), step("shell", "python -m pytest -q", "3 passed"), True),
        (red("pytest tests/test_a.py"), step("shell", "pytest", "3 passed"), True),
        (red("pytest"), step("shell", "pytest tests/test_a.py", "1 passed"), False),
        (red("pytest"), step("shell", "pytest || true", "done"), False),
        (red("pytest"), step("shell", "pytest --collect-only", "3 tests"), False),
        (red("pytest"), step("shell", "cat test_a.py", "x"), False),
        (red("python a.py"), step("shell", "python3 a.py", "x"), True),
        (red("python a.py"), step("shell", "python b.py", "x"), False),
        (failed("calculator", "2 +", "invalid syntax"), step("calculator", "2 + 3", "5"), True),
        (failed("edit_file", {"path": "a.py", "old": "x"}, "not there"), wrote("a.py", "y"), True),
        (failed("edit_file", {"path": "a.py", "old": "x"}, "not there"), wrote("b.py", "y"), False),
        (failed("primary_api", {"id": 1}, "down"), step("backup_api", {"id": 1}, "x"), True),
        (failed("get_price", {"id": 1}, "down"), step("get_stock", {"id": 1}, "x"), False),
        (failed("get_price", {"id": 1}, "invalid id"), step("get_price", {"id": 2}, "x"), False),
    ],
)
def test_only_the_same_goal_recovers_a_failure(failure, later, recovered):
    steps = numbered(failure, later)
    assert unrecovered(steps) == ([] if recovered else steps[:1])
    assert unrecovered(steps[::-1]) == steps[:1]


def test_a_probe_that_was_not_chosen_is_no_gap():
    assert unrecovered([failed("read_file", "x", "no", kind="probe", branch={"chosen": False})]) == []


@given(st.text())
def test_any_text_can_be_classified(text):
    assert classify_text(text) in ("transient", "permission", "not_found", "error")
    assert reports_failure(f"Exit code 2\n{text}")
