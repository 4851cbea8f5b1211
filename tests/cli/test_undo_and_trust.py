import json
from pathlib import Path

import pytest

from react_loop.cli.main import main
from react_loop.state.settings import UntrustedFolder, load_settings
from react_loop.tools import Workspace
from react_loop.tools.undo import recorded
from support.calls import in_call
from support.endpoint import Endpoint, calls


def test_undo_says_what_it_did_and_what_it_left(capsys):
    Path("a").write_text("old")
    with in_call("t"), recorded(Workspace(Path())):
        Path("a").write_text("new")
        Path("b\x1b").write_text("new")
    Path("a").write_text("mine")
    Path(".env").write_text("REACT_BASE_URL=https://example.com/v1")
    assert main(["undo", "t"]) == 1
    printed = capsys.readouterr()
    assert "removed b\\x1b" in printed.out and "left alone a" in printed.err and "--force" in printed.err
    assert main(["undo", "t", "--force"]) == 0
    assert Path("a").read_text() == "old"
    assert main(["undo", "t", "--redo"]) == 0
    assert Path("a").read_text() == "mine"


def test_undo_of_one_turn(capsys):
    for turn in (1, 2):
        with in_call("t", turn=turn), recorded(Workspace(Path())):
            Path(f"file{turn}").touch()
    assert main(["undo", "t", "--turn", "3"]) == 2
    assert "These have: 1, 2" in capsys.readouterr().err
    assert main(["undo", "t", "--turn", "1"]) == 0
    assert [path.name for path in Path().iterdir()] == ["file2"]


def test_undo_of_an_unknown_thread(capsys):
    assert main(["undo", "nobody"]) == 2
    assert "react-loop runs" in capsys.readouterr().err


def test_trust_and_revoke():
    Path(".env").write_text("REACT_BASE_URL=https://example.com/v1")
    assert main(["trust"]) == 0
    assert load_settings().base_url == "https://example.com/v1"
    assert main(["trust", ".", "--revoke"]) == 0
    with pytest.raises(UntrustedFolder):
        load_settings()


def test_trust_needs_a_folder(capsys):
    assert main(["trust", "missing"]) == 2
    assert "not a folder" in capsys.readouterr().err


def test_a_run_is_undone_and_a_red_line_ends_it(monkeypatch, capsys):
    Path("a").write_text("old")
    actions = [
        ("write_file", {"path": "out/new", "content": "x"}),
        ("shell", {"command": "mv a out/a"}),
        ("shell", {"command": "mkfs.ext4 /dev/no-such-disk"}),
    ]
    with Endpoint([*map(calls, actions), "Done."]) as endpoint:
        for name, value in endpoint.env().items():
            monkeypatch.setenv(name, value)
        assert main(["run", "Tidy up.", "--yes", "--unsandboxed", "--thread", "t", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)["report"]
    assert report["status"] == "stopped" and "red line" in " ".join([report["answer"], *report["gaps"]])
    assert main(["undo", "t"]) == 0
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
    assert main(["undo", "t"]) == 0
    assert "no changes" in capsys.readouterr().out
