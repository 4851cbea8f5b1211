import json
from pathlib import Path

import pytest
from langsmith.utils import get_env_var

from react_loop.cli.main import main
from support.endpoint import Endpoint, calls, error
from support.langsmith_server import langsmith_server

SUITE = [
    {"task": "Which port?", "files": {"a.txt": "port 8443"}, "answer": ["8443", "gold-only"]},
    {"task": "哪个端口？", "files": {"a.txt": "port 8443 or 9000"}, "answer": "9000"},
]


def reads_then_answers(request):
    return "8443" if "port 8443" in str(request["messages"]) else calls(("read_file", {"path": "a.txt"}))


@pytest.fixture
def set_env(monkeypatch):
    def apply(values):
        for name, value in values.items():
            monkeypatch.setenv(name, value)
        get_env_var.cache_clear()

    yield apply
    get_env_var.cache_clear()


@pytest.fixture
def endpoint(set_env):
    Path("suite.jsonl").write_text("\n".join(map(json.dumps, SUITE)))
    with Endpoint(reads_then_answers) as endpoint:
        set_env(endpoint.env())
        yield endpoint


def test_a_suite_is_scored_and_resumed_and_its_gold_never_sent(endpoint, capsys):
    assert main(["eval", "suite.jsonl", "--limit", "1"]) == 0
    output = capsys.readouterr()
    assert "1/1 = 100% (21% to 100%)" in output.out
    assert "[1/1] 1: right, backed" in output.err
    assert main(["eval", "suite.jsonl", "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert (summary["right"], summary["backed"], summary["backed_wrong"]) == (1, 2, 1)
    assert summary["model_calls"] == len(endpoint.requests) == 4
    assert summary["input_tokens"] > 0
    assert "gold-only" not in json.dumps(endpoint.requests)


@pytest.mark.parametrize("option", [["--model", "other"], ["--max-steps", "3"], ["--tools", "read_file"]])
def test_another_model_or_option_does_not_reuse_results(endpoint, option):
    for options in ([], option):
        assert main(["eval", "suite.jsonl", "--limit", "1", *options]) == 0
    assert len(endpoint.requests) == 4


def test_a_bad_line_exits_with_2_before_any_request(endpoint, capsys):
    Path("suite.jsonl").write_text(json.dumps(SUITE[0]) + '\n{"task": "x"}')
    assert main(["eval", "suite.jsonl"]) == 2
    assert "line 2" in capsys.readouterr().err
    assert endpoint.requests == []


def test_an_unusable_endpoint_exits_with_3_and_counts_against_no_task(endpoint, capsys):
    endpoint.script = [error(401, "bad key")]
    assert main(["eval", "suite.jsonl"]) == 3
    endpoint.script = reads_then_answers
    assert main(["eval", "suite.jsonl"]) == 0
    assert "1/2" in capsys.readouterr().out


def test_langsmith_hears_nothing_until_asked(endpoint, set_env, capsys):
    assert main(["eval", "suite.jsonl", "--upload"]) == 2
    assert "LANGSMITH_API_KEY" in capsys.readouterr().err
    with langsmith_server() as server:
        set_env(server.env | {"LANGSMITH_TRACING": "true"})
        assert main(["eval", "suite.jsonl", "--limit", "1"]) == 0
        assert server.requests == []
        assert main(["eval", "suite.jsonl", "--upload"]) == 0
    assert "Uploaded to" in capsys.readouterr().err
    sent = "".join(body for _, _, body in server.requests)
    assert all(part in sent for part in ("gold-only", "exact_match", "read_file"))
