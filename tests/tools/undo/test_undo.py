import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_loop.state.errors import SettingsError
from react_loop.tools import ToolFailure, Workspace
from react_loop.tools.undo import (
    diff,
    forget,
    recorded,
    recorder,
    redo,
    snapshot,
    uncopied,
    undo,
    undoable_threads,
    undoable_turns,
)
from react_loop.tools.undo.restorer import Restorer
from react_loop.tools.undo.store import Store, store_path
from support.calls import bound_by_modes, in_call, wait_until

FILES = "mkdir -p d/e empty; echo 1 > a; echo 2 > d/b; echo 3 > d/e/数据; ln -s a link; echo a > .gitignore"


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work").mkdir()
    workspace = Workspace(tmp_path / "work")
    user(workspace, FILES)
    return workspace


def user(workspace, command):
    subprocess.run(["bash", "-c", command], cwd=workspace.root, stderr=subprocess.DEVNULL)


def agent(workspace, command, thread="t", turn=1):
    with in_call(thread, turn=turn) as call, recorded(workspace):
        user(workspace, command)
    return call.notes


def tree(workspace):
    def state(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and path.read_bytes()

    return {path.relative_to(workspace.root): state(path) for path in workspace.root.rglob("*")}


CHANGES = [
    "echo 9 > a",
    "rm -r d empty link",
    "mkdir -p x/y; echo n > x/y/new; echo n > $'odd\\n\\xff'",
    "chmod 750 a d",
    "mv d moved",
    "rm a; mkdir a; touch a/inner",
    "rm -r d; echo file > d",
    "rm -r d; ln -s empty d",
    "ln -sfn d link",
    "rm link; echo x > link",
    "echo 7 > d/b; chmod 500 d",
]


@pytest.mark.parametrize("command", CHANGES)
def test_a_change_is_taken_back(workspace, home, command):
    before = tree(workspace)
    agent(workspace, command)
    after = tree(workspace)
    assert undo("t", home).complete
    assert tree(workspace) == before != after
    assert undoable_threads(home) == []
    assert redo("t", home).complete and tree(workspace) == after
    assert undo("t", home).complete and tree(workspace) == before
    assert redo("t", home).complete and tree(workspace) == after


@settings(max_examples=8)
@given(st.lists(st.sampled_from(CHANGES), min_size=2, max_size=4))
def test_any_series_of_changes_is_taken_back(tmp_path_factory, commands):
    workspace = Workspace(tmp_path_factory.mktemp("work"), home=tmp_path_factory.mktemp("home"))
    user(workspace, FILES)
    states = [tree(workspace)]
    for turn, command in enumerate(commands, 1):
        agent(workspace, command, turn=turn)
        states.append(tree(workspace))
    assert undo("t", workspace.home).complete and tree(workspace) == states[0]
    assert redo("t", workspace.home).complete and tree(workspace) == states[-1]
    for turn in reversed(undoable_turns("t", workspace.home)):
        assert undo("t", workspace.home, turn=turn).complete and tree(workspace) == states[turn - 1]


def test_one_turn_is_shown_and_undone_and_a_later_turns_work_stays(workspace, home):
    notes = agent(workspace, "echo DB_PASSWORD=Xk9mQ2vLp7 > a; rm d/b; mkdir x; printf '\\0' > x/新")
    listed = [(change["path"], change["change"]) for change in notes["changes"]]
    assert listed == [("a", "changed"), ("d/b", "deleted"), ("x/新", "made")]
    agent(workspace, "echo later > a", turn=3)
    assert undoable_turns("t", home) == [1, 3]
    first = diff("t", home, 1)
    assert "-1\n+DB_PASSWORD=[REDACTED" in first and "+++ /dev/null" in first and "新 was made" in first
    assert "-1\n+later\n" in diff("t", home)
    assert list(undo("t", home, turn=1).conflicts) == [workspace.root / "a"]
    assert (workspace.root / "d/b").exists() and (workspace.root / "a").read_text() == "later\n"


def test_installed_packages_take_one_line_of_a_diff(workspace, home):
    notes = agent(workspace, "mkdir .venv; seq 9 | tee .venv/pyvenv.cfg .venv/six.py; echo 4 > d/e/数据")
    assert notes["changes"][0]["path"] == "d/e/数据"
    assert diff("t", home).endswith(
        f"-3\n+4\n{workspace.root}/.venv/: 2 made.\n".replace(f"{Path.cwd()}/", "")
    )


def test_what_undo_overwrites_or_removes_is_kept_until_the_thread_is_deleted(workspace, home):
    agent(workspace, "echo 9 > a; echo typed meanwhile > idea")
    user(workspace, "echo mine > a")
    kept = undo("t", home, force=True).kept
    assert {path.read_text() for path in kept.rglob("*") if path.is_file()} == {"mine\n", "typed meanwhile\n"}
    assert redo("t", home).complete and (workspace.root / "a").read_text() == "mine\n"
    forget("t", home)
    assert os.listdir(home / "undo") == ["undo.db"]


def test_hard_links_are_restored_together(workspace, home):
    user(workspace, "ln a twin")
    agent(workspace, "echo 9 > a")
    assert undo("t", home).complete
    assert (workspace.root / "a").samefile(workspace.root / "twin")
    assert (workspace.root / "twin").read_text() == "1\n"


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("stage", ["_clear", "_put_back", "_replace", "_finish"])
def test_an_interrupted_undo_is_finished_by_the_next(workspace, home, monkeypatch, stage):
    user(workspace, "chmod 750 d")
    before = tree(workspace)
    agent(workspace, "echo 9 > a; rm -r d link; echo file > d; mkdir link; touch new")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Restorer, stage, interrupt)
        undo("t", home)
    assert undo("t", home).complete and tree(workspace) == before


@pytest.mark.parametrize("power_cut", [False, True])
def test_an_interrupt_while_the_change_is_being_noted(workspace, home, monkeypatch, power_cut):
    before = tree(workspace)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(recorder, "_changes", interrupt)
        if power_cut:
            patch.setattr(recorder, "_witnessed", lambda _: nullcontext())
        agent(workspace, "echo 9 > a; touch new")
    assert undo("t", home).complete and tree(workspace) == before


def test_a_record_that_overlaps_others_is_not_taken_for_the_users_work(workspace, home):
    before = tree(workspace)
    with in_call(turn=1), recorded(workspace):
        user(workspace, "echo job > a; echo job > log")
        agent(workspace, "echo step >> a; echo step >> log; echo step > d/b")
        user(workspace, "echo job >> log")
    assert undo("t", home).complete and tree(workspace) == before


def test_named_paths_and_the_folders_made_for_them(workspace, home):
    before, new = tree(workspace), workspace.root / "x/y/new"
    with pytest.raises(RuntimeError), in_call(), recorded(workspace, [workspace.root / "a", new]):
        user(workspace, "echo 9 > a; mkdir -p x/y; touch x/y/new")
        raise RuntimeError
    assert undo("t", home).restored == [workspace.root / "a"]
    assert tree(workspace) == before


def test_nothing_is_recorded_outside_a_thread(workspace, home):
    with recorded(workspace):
        user(workspace, "rm a")
    assert not store_path(home).exists() and undo("t", home).restored == []


@pytest.mark.parametrize("then", ["true", "echo again >> a"])
def test_the_users_own_edit_is_kept_unless_forced(workspace, home, then):
    agent(workspace, "echo 9 > a; echo 9 > d/b")
    user(workspace, "echo mine >> a; echo mine > notes")
    agent(workspace, then)
    result = undo("t", home)
    assert (list(result.conflicts), result.restored) == ([workspace.root / "a"], [workspace.root / "d/b"])
    assert "mine" in (workspace.root / "a").read_text()
    assert undo("t", home, force=True).complete
    assert (workspace.root / "a").read_text() == "1\n" and (workspace.root / "notes").exists()


def test_a_new_folder_that_holds_the_users_file_stays_even_when_forced(workspace, home):
    agent(workspace, "mkdir out; touch out/made")
    user(workspace, "touch out/mine")
    assert not undo("t", home, force=True).complete
    assert os.listdir(workspace.root / "out") == ["mine"]


def test_threads_are_undone_one_by_one(workspace, home):
    agent(workspace, "echo 8 > a", "first")
    agent(workspace, "echo 9 > a", "second")
    assert not undo("first", home).complete
    assert undo("second", home).complete and undo("first", home).complete
    assert (workspace.root / "a").read_text() == "1\n"


def test_a_restore_never_follows_a_link_out(workspace, home, tmp_path):
    (tmp_path / "outside").mkdir()
    agent(workspace, "rm d/b")
    user(workspace, "rm -r d; ln -s ../outside d")
    assert list(undo("t", home, force=True).failed) == [workspace.root / "d/b"]
    assert os.listdir(tmp_path / "outside") == []


def test_git_history_is_neither_copied_nor_deleted(workspace, home):
    user(workspace, "mkdir d/.git; echo old > d/.git/HEAD")
    agent(workspace, "mv d moved; echo new > moved/.git/HEAD; mkdir .git")
    assert list(undo("t", home, force=True).failed) == [workspace.root / ".git"]
    assert (workspace.root / "d/.git/HEAD").read_text() == "new\n"
    assert not (workspace.root / "moved").exists()


class TestFilesTooLargeToCopy:
    @pytest.fixture(autouse=True)
    def large(self, workspace, monkeypatch):
        monkeypatch.setattr(snapshot, "MAX_FILE_BYTES", 100)
        user(workspace, "seq 100 > large")

    def test_a_change_is_reported(self, workspace, home):
        agent(workspace, "echo x > large; echo 9 > a")
        result = undo("t", home)
        assert "too large" in result.failed[workspace.root / "large"]
        assert result.restored == [workspace.root / "a"]

    @pytest.mark.parametrize("thread", ["t", None])
    def test_they_are_known_beforehand_unless_they_can_be_built_again(self, workspace, thread):
        user(workspace, "mkdir v node_modules; touch v/pyvenv.cfg; seq 100 | tee v/lib node_modules/lib")
        with in_call(thread), recorded(workspace) as at_risk:
            assert at_risk == uncopied(workspace) == [workspace.root / "large"]

    def test_one_that_the_thread_made_is_its_own_and_can_be_redone(self, workspace, home):
        agent(workspace, "seq 200 > built")
        with in_call():
            assert uncopied(workspace) == [workspace.root / "large"]
        after = tree(workspace)
        assert undo("t", home).removed and redo("t", home).complete and tree(workspace) == after

    def test_a_tool_that_names_one_copies_it_or_changes_nothing(self, workspace, home, monkeypatch):
        before = tree(workspace)
        with in_call(), recorded(workspace, [Path("large")]):
            user(workspace, "echo x > large")
        assert undo("t", home).complete and tree(workspace) == before
        monkeypatch.setattr(snapshot, "MAX_TOTAL_BYTES", 100)
        with pytest.raises(ToolFailure, match="no copy"), in_call(), recorded(workspace, [Path("large")]):
            pytest.fail("it must not go on")

    def test_a_move_is_taken_back(self, workspace, home):
        before = tree(workspace)
        agent(workspace, "mkdir x; mv large x/other")
        assert undo("t", home).complete and tree(workspace) == before

    def test_what_was_made_from_a_lost_file_stays(self, workspace, home):
        agent(workspace, "gzip large")
        assert list(undo("t", home).conflicts) == [workspace.root / "large.gz"]
        assert (workspace.root / "large.gz").exists()


def test_unchanged_files_are_not_read_again(workspace, monkeypatch):
    time.sleep(0.05)  # a file changed within the clock's last tick is always read
    agent(workspace, "true")
    read, keep = [], Store.keep
    monkeypatch.setattr(Store, "keep", lambda store, data: read.append(data) or keep(store, data))
    agent(workspace, "echo 9 > a", "another")
    assert read == [b"9\n"]


def test_a_kill_in_mid_command_is_undone_and_later_edits_are_kept(workspace, home):
    script = (
        "import subprocess, time; from react_loop.tools import Workspace\n"
        "from react_loop.tools.context import *; from react_loop.tools.undo import recorded\n"
        "CURRENT_CALL.set(CallContext('key', time.monotonic() + 600, 't'))\n"
        "with recorded(Workspace('.')):\n"
        "    subprocess.run('echo 9 > a; echo 9 > d/b; rm link; touch started', shell=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=workspace.root) as victim:
        try:
            wait_until((workspace.root / "started").exists)
            with pytest.raises(SettingsError, match="right now"):
                undo("t", home)
        finally:
            victim.kill()
    wait_until(lambda: next(home.glob("undo/*.died")).stat().st_mtime < time.time())
    user(workspace, "sleep 0.05; echo mine > d/b; touch notes")
    result = undo("t", home)
    assert [path.name for path in (*result.restored, *result.removed)] == ["a", "link", "started"]
    assert list(result.conflicts) == [workspace.root / "d/b"]
    assert (workspace.root / "notes").exists() and [path.name for path in home.glob("undo/*.*")] == [
        "undo.db"
    ]


def test_the_data_is_private_holds_no_env_file_and_can_be_forgotten(workspace, home):
    user(workspace, "echo hidden > .env")
    agent(workspace, "echo 9 > a")
    assert store_path(home).stat().st_mode & 0o077 == store_path(home).parent.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(store_path(home))) as database:
        assert (snapshot.digest(b"hidden\n"),) not in database.execute("SELECT digest FROM copies").fetchall()
        forget("t", home)
        assert database.execute("SELECT count(*) FROM copies").fetchone() == (0,)
    assert undoable_threads(home) == []


def test_no_change_is_made_that_could_not_be_recorded(workspace, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ToolFailure, match="REACT_HOME"):
        agent(replace(workspace, home=tmp_path / "file"), "rm a")
    assert (workspace.root / "a").exists()


def test_version_1_data_is_still_read(tmp_path, home):
    dump = (Path(__file__).parent / "undo_v1.sql").read_text().replace("/WORKSPACE", str(tmp_path))
    store_path(home).parent.mkdir()
    with closing(sqlite3.connect(store_path(home))) as database:
        database.create_function("bytes", 1, os.fsencode)
        database.executescript(dump)
    (tmp_path / "a").write_text("new\n")
    (tmp_path / "a").chmod(0o644)
    assert undo("t", home).complete and undo("crashed", home).complete
    assert (tmp_path / "a").read_text() == (tmp_path / "b").read_text() == "old\n"


def test_newer_data_is_left_alone(workspace, home):
    agent(workspace, "rm a")
    with closing(sqlite3.connect(store_path(home))) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(SettingsError, match="newer"):
        undo("t", home)


@pytest.mark.parametrize(
    "command",
    [
        "chmod 755 d; rm d/b; touch d/new; chmod 555 d",
        "mkdir -m 0 k",
        "chmod 0 d",
        "mkdir k; touch k/f; chmod 500 k",
    ],
)
def test_folders_that_their_owner_cannot_write(workspace, home, command):
    user(workspace, "chmod 555 d")
    before = tree(workspace)
    with bound_by_modes():
        agent(workspace, command)
        assert undo("t", home).complete
    assert tree(workspace) == before


def test_a_new_folder_that_could_not_be_read_is_not_blamed_on_others(workspace, home):
    with bound_by_modes():
        agent(workspace, "mkdir k; touch k/f; chmod 0 k")
        result = undo("t", home)
    assert not result.conflicts and "could not be recorded" in result.failed[workspace.root / "k"]
    (workspace.root / "k").chmod(0o700)
