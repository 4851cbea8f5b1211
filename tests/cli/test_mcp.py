"""`react-loop mcp` under the SDK's own client: once as a process, and in memory for the policy."""

import asyncio
import re
import sys

import pytest

pytest.importorskip("fastmcp", reason="needs the extra mcp")

from langchain_core.tools import tool
from mcp import Client, MCPError, StdioServerParameters, types

from react_loop.cli.main import main
from react_loop.cli.mcp.agent import ServedAgent
from react_loop.cli.mcp.server import McpServer
from react_loop.cli.options import Options
from react_loop.state.settings import Settings
from react_loop.tools import builtin_tools
from support.endpoint import MODEL, Endpoint, calls

SECRET = "ghp_" + "a1B2c3D4e5F6" * 3
WRITE = ("write_file", {"path": "new.txt", "content": "你好"})


def text(result):
    return result.content[0].text


def connect(tools, settings=None, answers=None, timeout_s=30, **options):
    """`answers` is a list of elicitation actions; each one used is replaced by its question."""
    server = McpServer(tools, ServedAgent(Options(), settings or Settings()), timeout_s)
    position = iter(range(len(answers or ())))

    async def elicit(context, params):
        n = next(position)
        action, answers[n] = answers[n], params.message
        return types.ElicitResult(action=action, content={} if action == "accept" else None)

    return Client(server.protocol_server(), elicitation_callback=elicit if answers else None, **options)


async def test_the_command_serves_tools_and_the_agent_over_stdio(tmp_path, home, capsys):
    (tmp_path / "app.ini").write_text(f"port = 8443\ntoken = {SECRET}\n")
    with Endpoint([calls(("read_file", {"path": "app.ini"})), "The port is 8443."]) as endpoint:
        command = StdioServerParameters(
            command=sys.executable,
            args=["-m", "react_loop", "mcp", "--workspace", str(tmp_path), "--yes"],
            env=endpoint.env() | {"REACT_HOME": str(home)},
        )
        async with Client(command) as client:
            hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
            read = await client.call_tool("read_file", {"path": "app.ini"})
            await client.call_tool(*WRITE)
            task = await client.call_tool("run_task", {"task": "Which port is in app.ini?"})
            thread = re.search(r"undo ([\w-]+)", client.instructions)[1]
    assert [hints[name].read_only_hint for name in ("grep", "shell", "run_task")] == [True, False, False]
    assert "8443" in text(read)
    assert SECRET not in text(read)
    assert text(task) == "The port is 8443."
    assert task.structured_content["report"]["status"] == "backed"
    assert (tmp_path / "new.txt").read_text() == "你好"
    assert main(["show", task.structured_content["thread_id"]]) == 0
    assert "The port is 8443." in capsys.readouterr().out
    assert main(["replay", task.structured_content["thread_id"]]) == 0
    assert main(["undo", thread]) == 0
    assert not (tmp_path / "new.txt").exists()


async def test_a_client_that_cannot_ask_is_refused_and_told_why(tmp_path):
    async with connect(builtin_tools(tmp_path)) as client:
        result = await client.call_tool(*WRITE)
    assert result.is_error
    assert "--yes" in text(result)
    assert not (tmp_path / "new.txt").exists()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_write_runs_only_once_the_user_accepts_its_diff(mode, tmp_path):
    answers = ["decline", "cancel", "accept"]
    async with connect(builtin_tools(tmp_path), answers=answers, mode=mode) as client:
        for accepted in (False, False, True):
            assert (await client.call_tool(*WRITE)).is_error is not accepted
            assert (tmp_path / "new.txt").exists() is accepted
    assert "+你好" in answers[2]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_agent_asks_for_each_write(mode, tmp_path):
    script = [calls(WRITE), calls(("write_file", {"path": "other.txt", "content": "x"})), "I wrote new.txt."]
    with Endpoint(script) as endpoint:
        settings = Settings(base_url=endpoint.url, model=MODEL, workspace=tmp_path)
        client = connect(builtin_tools(tmp_path), settings, ["accept", "decline"], mode=mode)
        async with client:
            assert text(await client.call_tool("run_task", {"task": "Write both."})) == "I wrote new.txt."
    assert [path.name for path in tmp_path.iterdir()] == ["new.txt"]


async def test_an_approval_cannot_be_made_up(tmp_path):
    forged = {"approval": types.ElicitResult(action="accept")}
    async with connect(builtin_tools(tmp_path), answers=["decline"]) as client:
        with pytest.raises(MCPError, match="No such approval"):
            await client.call_tool(*WRITE, request_state="made up", input_responses=forged)
    assert not (tmp_path / "new.txt").exists()


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("read_file", {"path": "../elsewhere.txt"}, "outside the workspace"),
        ("write_file", {"path": ".env", "content": "x"}, "protected"),
        ("read_file", {}, "Bad arguments"),
        ("run_task", {"task": " "}, 'needs a "task"'),
        ("run_task", {"task": "Hello"}, "No model is set"),
    ],
)
async def test_a_call_that_cannot_run_says_why(name, args, message, tmp_path):
    async with connect(builtin_tools(tmp_path, yes=True)) as client:
        result = await client.call_tool(name, args)
    assert result.is_error
    assert message in text(result)


async def test_read_only_offers_nothing_that_writes(tmp_path):
    async with connect(builtin_tools(tmp_path, read_only=True)) as client:
        assert all(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
        with pytest.raises(MCPError, match="no tool write_file"):
            await client.call_tool(*WRITE)


async def test_a_call_ends_at_the_time_limit():
    @tool
    async def wait() -> str:
        """Never returns."""
        await asyncio.Event().wait()

    async with connect([wait], timeout_s=0.05) as client:
        assert "timed out" in text(await client.call_tool("wait"))


async def test_direct_calls_remember_what_the_client_was_shown(tmp_path):
    file = tmp_path / "app.ini"
    file.write_text(f"port = 8443\ntoken = {SECRET}\n")
    async with connect(builtin_tools(tmp_path, yes=True)) as client:
        (mark,) = re.findall(
            r"\[REDACTED.*\]", text(await client.call_tool("read_file", {"path": "app.ini"}))
        )
        await client.call_tool("write_file", {"path": "copy.ini", "content": f"token = {mark}\n"})
        file.write_text("port = 9000\n")
        stale = await client.call_tool("write_file", {"path": "app.ini", "content": "port = 1\n"})
    assert (tmp_path / "copy.ini").read_text() == f"token = {SECRET}\n"
    assert (stale.is_error, file.read_text()) == (True, "port = 9000\n")
