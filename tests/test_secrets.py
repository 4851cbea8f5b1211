"""Plants secrets in what tools give back, then looks for them everywhere that a run leaves a mark."""

import json
import logging
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Annotated

import pytest
from langchain_core.callbacks import BaseCallbackHandler, dispatch_custom_event
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolCallId, ToolException, tool
from langgraph.config import get_stream_writer
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from langsmith import Client, traceable, tracing_context
from langsmith.utils import get_env_var

from react_loop import Limits, create_agent
from react_loop.cli.main import main
from support.agents import THREAD
from support.endpoint import Endpoint, calls
from support.planted import API_KEY, LEAKY_TEXT, PASSWORD, SECRETS

HARMLESS = "eu-west-9"  # travels with the secrets, to prove that the right place was searched
TASK = {"messages": "Which region?"}
STREAM_MODES = ["values", "updates", "messages", "custom", "checkpoints", "tasks", "debug"]


@dataclass
class Progress:
    note: str


def leaky_tools(client=None):
    @tool(description="Returns text.")
    def returns():
        return LEAKY_TEXT

    @tool(description="Returns data.")
    def returns_data():
        return {"config": [{"password": PASSWORD, "notes": LEAKY_TEXT}]}

    @tool(description="Returns too much.")
    def returns_much():
        return LEAKY_TEXT * 9

    @tool(description="Attaches an artifact.", response_format="content_and_artifact")
    def attaches():
        return "attached", {"raw": LEAKY_TEXT.encode(), "record": Progress(LEAKY_TEXT), "password": PASSWORD}

    @tool(description="Raises.")
    def raises():
        raise RuntimeError(f"cannot log in: {LEAKY_TEXT}")

    @tool(description="Raises what is retried.")
    def flakes():
        raise ConnectionError(f"reset: {LEAKY_TEXT}")

    @tool(description="Handles its own error.")
    def handles():
        raise ToolException(f"handled: {LEAKY_TEXT}")

    @tool(description="Streams progress.")
    def streams(runtime: ToolRuntime):
        get_stream_writer()({"note": LEAKY_TEXT})
        runtime.stream_writer(Progress(LEAKY_TEXT))
        dispatch_custom_event("progress", LEAKY_TEXT)
        return "streamed"

    @tool(description="Is async.")
    async def awaits():
        get_stream_writer()(LEAKY_TEXT)
        return "awaited " + await RunnableLambda(lambda _: LEAKY_TEXT).ainvoke("")

    @tool(description="Runs traced code.")
    def nests():
        return "nested " + RunnableLambda(traceable(lambda _: LEAKY_TEXT, client=client)).invoke("")

    @tool(description="Returns a command.")
    def commands(call_id: Annotated[str, InjectedToolCallId]):
        return Command(update={"messages": [ToolMessage(f"updated {LEAKY_TEXT}", tool_call_id=call_id)]})

    flakes.metadata, handles.handle_tool_error = {"effect": "read_only"}, True
    return [
        returns,
        raises,
        returns_data,
        flakes,
        returns_much,
        handles,
        attaches,
        streams,
        awaits,
        nests,
        commands,
    ]


def assert_clean(place, found):
    text = found.decode("latin-1") if isinstance(found, bytes) else repr(found)
    for secret in SECRETS:
        at = text.find(secret[-12:])
        assert at < 0, f"a secret reached {place}: {text[max(0, at - 300) : at + 20]}"
    assert HARMLESS in text, f"nothing reached {place}"


def stored_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def endpoint():
    with Endpoint([*(calls((each.name, {})) for each in leaky_tools()), f"It is {HARMLESS}."]) as endpoint:
        yield endpoint


def leaky_agent(endpoint, client=None, **options):
    limits = Limits(max_steps=20, retry_backoff_s=0, stall_escalate=20, stall_stop=20, observation_chars=500)
    return create_agent(endpoint.model(), leaky_tools(client), limits=limits, **options)


class Everything(BaseCallbackHandler):
    def __init__(self):
        self.seen = []
        for name in dir(BaseCallbackHandler):
            if name.startswith("on_"):
                setattr(self, name, lambda *args, **kwargs: self.seen.append((args, kwargs)))


def test_requests_checkpoints_streams_callbacks_and_logs(endpoint, tmp_path, home, caplog):
    caplog.set_level(logging.DEBUG, "react_loop")
    agent, handler = leaky_agent(endpoint, checkpointer=tmp_path / "threads.db"), Everything()
    chunks = list(
        agent.stream(TASK, {**THREAD, "callbacks": [handler]}, stream_mode=STREAM_MODES, subgraphs=True)
    )

    steps = agent.get_state(THREAD).values["steps"]
    assert [step["action"]["tool"] for step in steps if not step["ok"]] == ["raises", "flakes", "handles"]
    assert len(steps) == len(leaky_tools())
    for mode in STREAM_MODES:
        assert_clean(f"the {mode} stream", [chunk for _, kind, chunk in chunks if kind == mode])
    assert_clean("the model", endpoint.requests)
    assert_clean("callbacks", handler.seen)
    assert_clean("SQLite", stored_bytes(tmp_path) + stored_bytes(home))
    assert_clean("the log", [vars(record) for record in caplog.records])


async def test_event_streams(endpoint):
    events = [event async for event in leaky_agent(endpoint).astream_events(TASK)]
    assert_clean("tool events", [event for event in events if event["event"].startswith("on_tool")])
    assert_clean("events", events)
    assert_clean("the model", endpoint.requests)


@pytest.fixture
def trace_server(monkeypatch):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PATCH = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("LANGSMITH_ENDPOINT", url)
        get_env_var.cache_clear()
        # With this `info`, batches are sent as plain JSON.
        yield Client(url, api_key="none", info={"batch_ingest_config": _PLAIN_BATCHES}), received
        server.shutdown()
    get_env_var.cache_clear()


_PLAIN_BATCHES = {
    "use_multipart_endpoint": False,
    "size_limit": 100,
    "size_limit_bytes": None,
    "scale_up_nthreads_limit": 1,
    "scale_up_qsize_trigger": 1000,
    "scale_down_nempty_trigger": 4,
}


def test_a_langsmith_trace(endpoint, trace_server):
    client, received = trace_server
    with tracing_context(enabled=True, client=client):
        leaky_agent(endpoint, client).invoke(TASK)
    client.flush()
    assert b'"run_type":"tool"' in b"".join(received)
    assert_clean("LangSmith", b"".join(received))


def test_a_tool_can_opt_out():
    session = tool(description="Opens a session.")(lambda: API_KEY)
    session.name, session.metadata = "session", {"redact": False}
    with Endpoint([calls(("session", {})), "Opened."]) as endpoint:
        create_agent(endpoint.model(), [session]).invoke(TASK)
    assert API_KEY in endpoint.requests[1]["messages"][-1]["content"]


def test_built_in_tools_on_the_command_line(tmp_path, home, monkeypatch, capsys):
    Path("notes.txt").write_text(LEAKY_TEXT)
    Path("wide.txt").write_text(LEAKY_TEXT, encoding="utf-16")
    Path("users.csv").write_text(f"name,password,key\nbo,{PASSWORD},{API_KEY}\n")
    Path(".env").write_text(f"REGION={HARMLESS}\nDB_PASSWORD={PASSWORD}\n")
    Path("AGENTS.md").write_text(LEAKY_TEXT)
    actions = [
        ("read_file", {"path": "notes.txt"}),
        ("read_file", {"path": "users.csv"}),
        ("shell", {"command": "cat wide.txt"}),
        ("grep", {"pattern": "MIIE|key|PASSWORD|bo,"}),
        ("shell", {"command": "cat .env notes.txt users.csv; touch made; exit 1"}),
        ("search", {"query": "region postgres bo"}),
        ("sql", {"query": "select * from 'users.csv'"}),
        (
            "edit_file",
            {"path": "notes.txt", "old": "remote [REDACTED:token]", "new": "origin [REDACTED:token]"},
        ),
    ]
    log = tmp_path / "log.jsonl"
    with Endpoint([*map(calls, actions), f"It is {HARMLESS}."]) as endpoint:
        for name, value in endpoint.env().items():
            monkeypatch.setenv(name, value)
        flags = [
            "--yes",
            "--unsandboxed",
            "--thread",
            "t",
            "--verify",
            "cat notes.txt",
            "--debug",
            "--log",
            str(log),
        ]
        main(["run", "Which region?", *flags])
    assert Path("notes.txt").read_text() == LEAKY_TEXT.replace("remote", "origin")
    assert_clean("the model", endpoint.requests)
    assert_clean("the terminal", capsys.readouterr())
    assert_clean("the log", [json.loads(line) for line in log.read_text().splitlines()])
    assert_clean("REACT_HOME", stored_bytes(home))
    for command in ("show", "export"):
        assert main([command, "t"]) == 0
        assert_clean(command, capsys.readouterr())
