import asyncio
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytest.importorskip("fastmcp", reason="needs the extra mcp")

from react_loop import SettingsError, create_agent
from react_loop.runtime.flow import run_flow
from react_loop.tools import ToolFailure, load_mcp_tools
from react_loop.tools.context import CallContext
from react_loop.tools.executor import Execution, execute
from react_loop.tools.mcp.tool import _names
from react_loop.tools.toolset import DeclaredTool
from support.endpoint import Endpoint, calls

AWKWARD = {"command": sys.executable, "args": [str(Path(__file__).parents[2] / "support" / "mcp_server.py")]}


def by_name(tools):
    return {tool.name: tool for tool in tools}


def git(repository, *args):
    return subprocess.run(["git", "-C", repository, *args], check=True, capture_output=True, text=True).stdout


def wait_for_text(path, text):
    for _ in range(1000):
        if path.exists() and path.read_text() == text:
            return
        time.sleep(0.01)
    pytest.fail(f"{path} never held {text}")


@pytest.fixture(scope="module")
def awkward():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REACT_API_KEY", "ours-" + "alone")
        config = {"mcpServers": {"odd": AWKWARD | {"env": {"COLOUR": "teal"}}}}
        with load_mcp_tools(config, yes=True) as tools:
            yield by_name(tools)


@pytest.fixture
def repository(tmp_path):
    pytest.importorskip("mcp_server_git")
    git(tmp_path, "init", "-q")
    (tmp_path / "说明.txt").write_text("hello")
    return tmp_path


def git_server(repository):
    args = ["-m", "mcp_server_git", "--repository", repository]
    return {"mcpServers": {"git": {"command": sys.executable, "args": args}}}


def test_the_real_git_server_works_and_its_hints_become_effects(repository):
    where = {"repo_path": str(repository)}
    with load_mcp_tools(git_server(repository)) as loaded:
        tools = by_name(loaded)
        effects = [tools[name].metadata["effect"] for name in ("git_status", "git_add", "git_commit")]
        assert effects == ["read_only", "idempotent", "side_effect"]
        assert tools["git_status"].review(where).decision == "allow"
        review = tools["git_add"].review(where | {"files": ["说明.txt"]})
        assert review.decision == "ask"
        assert "说明.txt" in review.preview
        script = [calls(("git_status", where)), "说明.txt is untracked."]
        with Endpoint(script) as endpoint:
            out = create_agent(endpoint.model(), loaded).invoke({"messages": "What is new?"})
        assert "Untracked" in out["steps"][0]["observation"]
        asyncio.run(tools["git_add"].ainvoke(where | {"files": ["说明.txt"]}))
    assert git(repository, "status", "--short").startswith("A ")
    with pytest.raises(ToolFailure, match="has been closed"):
        tools["git_status"].invoke(where)


async def test_one_session_serves_sync_and_async_calls(awkward):
    pids = await asyncio.gather(awkward["pid"].ainvoke({}), awkward["pid"].ainvoke({}))
    assert set(pids) == {awkward["pid"].invoke({})}


def test_a_server_gets_its_own_variables_and_not_our_key(awkward):
    environment = awkward["environment"].invoke({})
    assert "COLOUR=teal" in environment
    assert "REACT_API_KEY" not in environment


async def test_a_built_in_name_is_prefixed_and_any_argument_name_arrives(awkward):
    arguments = {"config": "a", "run_manager": "b"}
    assert awkward["odd_search"].invoke(arguments) == await awkward["odd_search"].ainvoke(arguments) == "a b"


def test_an_image_reaches_the_model(awkward):
    text, image = awkward["odd_name"].invoke({})
    assert text["text"] == "A dot."
    assert image == {"type": "image", "base64": "bm90IHJlYWxseQ==", "mime_type": "image/png"}


def test_an_error_result_is_a_failure(awkward):
    with pytest.raises(ToolFailure, match="the shelf is empty"):
        awkward["fail"].invoke({})


def test_the_time_limit_cancels_the_call_on_the_server(awkward, tmp_path):
    marker = tmp_path / "marker"
    job = Execution(
        DeclaredTool(awkward["hang"]),
        {"marker": str(marker)},
        "1",
        "read_only",
        CallContext("1", time.monotonic() + 0.5),
    )
    assert run_flow(execute(job))["failure"] == "timeout"
    wait_for_text(marker, "cancelled")


def test_a_tool_with_no_hints_asks_even_with_yes(awkward):
    assert awkward["crash"].metadata["effect"] == "side_effect"
    assert "may leave this machine" in awkward["crash"].review({}).reason


def test_a_crash_has_an_unknown_outcome_and_the_server_starts_again(awkward):
    before = awkward["pid"].invoke({})
    with pytest.raises(ToolFailure) as failure:
        awkward["crash"].invoke({})
    assert failure.value.kind == "unknown_outcome"
    assert awkward["pid"].invoke({}) != before


def test_read_only_leaves_out_writers_and_closing_ends_the_process():
    with load_mcp_tools({"mcpServers": {"odd": AWKWARD}}, read_only=True) as tools:
        assert "crash" not in by_name(tools)
        pid = int(by_name(tools)["pid"].invoke({}))
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_remote_server_asks_unless_its_host_is_allowed():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [AWKWARD["command"], *AWKWARD["args"], str(listener.fileno())]
        process = subprocess.Popen(command, pass_fds=[listener.fileno()])
        config = {"mcpServers": {"docs": {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}}}
    try:
        for allowed, decision in (("docs", "ask"), ("127.0.0.1", "allow")):
            with load_mcp_tools(config, yes=True, allow_hosts=[allowed]) as tools:
                assert by_name(tools)["pid"].review({}).decision == decision
                assert by_name(tools)["pid"].invoke({}) == str(process.pid)
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ({"command": "no-such-mcp-server"}, "no-such-mcp-server"),
        ({"command": sys.executable, "args": ["-c", "exit('no licence file')"]}, "It said: no licence file"),
    ],
)
def test_a_server_that_does_not_start_is_named_with_the_cause(server, cause):
    with pytest.raises(SettingsError, match=f'"broken" did not start.*{cause}'):
        load_mcp_tools({"mcpServers": {"broken": server}})


def test_clashing_names_are_told_apart():
    pairs = [("a", "find"), ("b", "find"), ("c", "a_find"), ("a", "x" * 70), ("a", "x" * 71), ("甲", "查")]
    names = _names(pairs, {"shell"})
    assert names[:3] == ["a_find_2", "b_find", "a_find"]
    assert len(set(names)) == len(pairs)
    assert all(name.isascii() and 0 < len(name) <= 64 for name in names)
