import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.state.errors import SettingsError
from react_loop.tools import ToolFailure, Workspace


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "work" / "sub").mkdir(parents=True)
    (tmp_path / "work-other").mkdir()
    (tmp_path / "work" / "out").symlink_to(tmp_path / "work-other")
    (tmp_path / "work" / "loop").symlink_to("loop")
    return Workspace(tmp_path / "work")


@pytest.mark.parametrize("path", ["..", "../work-other/a", "sub/../../a", "out/a", "out/../a", "~/a"])
def test_no_path_leaves(workspace, path):
    with pytest.raises(ToolFailure, match="outside the workspace") as refusal:
        workspace.resolve(path)
    assert refusal.value.kind == "permission"


def test_a_refusal_says_where_a_scratch_file_can_go(workspace):
    with pytest.raises(ToolFailure, match=r"--add-dir.*only commands can read and write"):
        workspace.resolve("/tmp/repro.py", write=True)
    with pytest.raises(ToolFailure, match=r"--add-dir\)\.$"):
        workspace.resolve("/srv/repro.py", write=True)


@pytest.mark.parametrize("path", ["loop", "loop/a", "loop/../out/a", "a\0b"])
def test_a_loop_or_a_nul_is_refused(workspace, path):
    with pytest.raises(ToolFailure):
        workspace.resolve(path)


@given(st.lists(st.sampled_from(["..", ".", "sub", "out", "loop", "work", "new", ""]), max_size=6))
def test_whatever_resolves_is_really_inside(workspace, parts):
    try:
        real = workspace.resolve("/".join(["sub", *parts]))
    except ToolFailure:
        return
    assert real.resolve().is_relative_to(workspace.root)


def test_an_added_folder_is_reachable_and_shown_in_full(workspace, tmp_path):
    wider = Workspace(workspace.root, (tmp_path / "work-other",))
    assert wider.display(wider.resolve("out/a")) == str(tmp_path / "work-other" / "a")
    assert wider.display(wider.resolve(str(workspace.root / "sub"))) == "sub"


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        ".env.local",
        "sub/.env.production",
        ".ENV",
        ".Git/config",
        "sub/.git",
        ".git./x",
        ".g\u200cit/x",
    ],
)
def test_protected_names_can_be_read_but_not_written(workspace, path):
    assert workspace.resolve(path) == workspace.root / path
    with pytest.raises(ToolFailure, match="protected"):
        workspace.resolve(path, write=True)
    assert Workspace(workspace.root, allow_protected=True).resolve(path, write=True)


@pytest.mark.parametrize("path", [".env.example", ".gitignore", ".github/ci.yml", "env.py", ".envoy"])
def test_similar_names_are_not_protected(workspace, path):
    assert not workspace.is_protected(workspace.root / path)


def test_protection_follows_links_both_ways(workspace):
    (workspace.root / "alias").symlink_to(".git")
    (workspace.root / ".env").symlink_to("sub/settings")
    for path in ("alias/config", ".env", "sub/settings"):
        assert workspace.is_protected(workspace.root / path)


def test_the_home_folder_is_out_of_reach(workspace):
    inside = Workspace(workspace.root, home=workspace.root / "sub")
    for path in ("sub/threads.sqlite", "SUB/x"):
        with pytest.raises(ToolFailure, match="data folder"):
            inside.resolve(path)
    with pytest.raises(SettingsError, match="REACT_HOME"):
        Workspace(workspace.root, home=workspace.root)


def test_a_workspace_under_the_home_folder_works(workspace, tmp_path):
    assert Workspace(workspace.root, home=tmp_path).resolve("a") == workspace.root / "a"
