"""What an operator's environment does to the served graph. No server is started."""

import pytest
from langgraph_sdk import Auth

from react_loop import SettingsError
from react_loop.graph.auth import authenticate
from support.endpoint import calls
from support.served import TOKENS, TOKENS_ENV, calls_then


@pytest.fixture
def serve(monkeypatch, endpoint):
    from react_loop.graph.server import served_agent

    def build(**env):
        for name, value in {**endpoint.env(), **env}.items():
            monkeypatch.setenv(name, str(value))
        return served_agent()

    return build


def test_the_graph_brings_no_storage_and_writes_nothing(serve, endpoint):
    agent, endpoint.script = serve(), ["Hello."]
    agent.invoke({"messages": "Hi"})
    assert agent.checkpointer is None and agent.store is None
    names = {tool["function"]["name"] for tool in endpoint.requests[0]["tools"]}
    assert "read_file" in names and not names & {"write_file", "edit_file", "shell"}


def test_the_operator_may_allow_writes_and_pick_tools(serve, endpoint, tmp_path):
    endpoint.script = calls_then("write_file", {"path": "a.txt", "content": "a"}, "I wrote a.txt.")
    agent = serve(REACT_WORKSPACE=tmp_path, REACT_SERVER_WRITES="yes", REACT_SERVER_TOOLS="grep, write_file")
    agent.invoke({"messages": "Write it."})
    assert (tmp_path / "a.txt").read_text() == "a" and len(endpoint.requests[0]["tools"]) == 3


def test_the_operator_may_add_plans_and_memory(serve):
    assert {"plan", "remember"} <= set(serve(REACT_SERVER_PLAN="1", REACT_SERVER_MEMORY="true").nodes)


def test_the_servers_own_key_stays_hidden_in_the_default_workspace(serve, endpoint, tmp_path, monkeypatch):
    key = "k7" * 12
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(f"REACT_API_KEY={key}\n")
    endpoint.script = [calls(("read_file", {"path": ".env"}), ("grep", {"pattern": "KEY"})), "It is hidden."]
    out = serve(REACT_API_KEY=key).invoke({"messages": "Show the settings."})
    assert len(out["steps"]) == 2 and key not in str(out)


@pytest.mark.parametrize(
    ("env", "cure"),
    [
        (TOKENS_ENV, "set REACT_WORKSPACE to another folder"),
        ({"REACT_SERVER_WRITES": "ask"}, "set REACT_WORKSPACE to another folder"),
        ({"REACT_SERVER_WRITES": "sure"}, "REACT_SERVER_WRITES is wrong.*'ask'"),
        ({"REACT_SERVER_TOOLS": "teleport"}, "no built-in tool teleport"),
        ({"REACT_SERVER_TOKENS": "ann:short"}, "Entry 1 "),
        ({"REACT_SERVER_TOKENS": ","}, "Entry 1 "),
        ({"REACT_SERVER_TOKENS": f"anonymous:{TOKENS['ann']}"}, "Entry 1 "),
        ({"REACT_SERVER_TOKENS": f"ann:{TOKENS['ann']},bob:{TOKENS['ann']}"}, "Entry 2 "),
    ],
)
def test_unsafe_or_wrong_settings_stop_the_server_from_starting(serve, env, cure):
    with pytest.raises(SettingsError, match=cure) as raised:
        serve(**env)
    assert TOKENS["ann"] not in str(raised.value)


async def test_a_token_names_its_user(monkeypatch):
    assert await authenticate({}) == {"identity": "anonymous"}
    monkeypatch.setenv("REACT_SERVER_TOKENS", TOKENS_ENV["REACT_SERVER_TOKENS"])
    assert await authenticate({b"authorization": f"bearer {TOKENS['ann']}".encode()}) == {"identity": "ann"}
    assert await authenticate({"X-Api-Key": TOKENS["bob"]}) == {"identity": "bob"}
    for wrong in (b"", b"Bearer ", b"Bearer \xff", f"Basic {TOKENS['ann']}".encode()):
        with pytest.raises(Auth.exceptions.HTTPException):
            await authenticate({b"authorization": wrong})


@pytest.mark.parametrize(
    ("origin", "host", "allowed"),
    [
        (None, "127.0.0.1:2024", True),
        (None, "[::1]:2024", True),
        (None, "agent:8000", True),
        ("http://localhost:2024", "localhost:2024", True),
        ("https://smith.langchain.com", "127.0.0.1:2024", True),
        ("https://eu.smith.langchain.com", "tunnel.example", True),
        ("http://localhost:3000", "localhost:2024", True),
        (None, "agent.example", True),
        ("https://page.example", "127.0.0.1:2024", False),
        ("http://localhost:8000", "localhost:2024", False),
        ("null", "127.0.0.1:2024", False),
        ("https://smith.langchain.com.page.example", "127.0.0.1:2024", False),
        ("http://page.example:2024", "page.example:2024", False),
        (None, "page.example:2024", False),
    ],
)
async def test_without_tokens_only_studio_and_listed_pages_get_in(monkeypatch, origin, host, allowed):
    monkeypatch.setenv("REACT_SERVER_ORIGINS", "http://localhost:3000/, https://agent.example")
    headers = {b"host": host.encode()} | ({b"origin": origin.encode()} if origin else {})
    if allowed:
        assert await authenticate(headers) == {"identity": "anonymous"}
    else:
        with pytest.raises(Auth.exceptions.HTTPException, match="REACT_SERVER_ORIGINS"):
            await authenticate(headers)
