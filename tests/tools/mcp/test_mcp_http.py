"""Servers over HTTP that end sessions, lose replies, turn calls away and return every kind of content."""

import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("fastmcp", reason="needs the extra mcp")

from react_loop import SettingsError, create_agent
from react_loop.tools import ToolFailure, load_mcp_tools
from support.endpoint import Endpoint, calls

DANGLING = {"type": "object", "properties": {"invoice": {"$ref": "#/$defs/Gone"}}}
TOOLS = [
    {"name": "pay", "inputSchema": DANGLING, "outputSchema": DANGLING},
    {"name": "look", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}},
]
HELLO = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "bank", "version": "1"}}


def text(value):
    return {"type": "text", "text": value}


class Handler(BaseHTTPRequestHandler):
    """Each `tools/call` takes the next of `server.script`: a result, an error, or a status and headers."""

    def log_message(self, *args):
        pass

    def send(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.send(405)

    def do_DELETE(self):
        self.send(405)

    def do_POST(self):
        server = self.server
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))

        def answer(status=200, headers=None, **reply):
            message = json.dumps({"jsonrpc": "2.0", "id": asked.get("id"), **reply})
            if status == 200:
                self.send(
                    200,
                    {"Content-Type": "text/event-stream", **(headers or {})},
                    f"data: {message}\n\n".encode(),
                )
            else:
                self.send(status, {"Content-Type": "application/json"}, message.encode())

        if server.closed:
            self.send(*server.closed)
        elif asked["method"] == "initialize":
            server.session = secrets.token_hex(4)
            result = HELLO | {"capabilities": server.capabilities}
            answer(headers={"Mcp-Session-Id": server.session}, result=result)
        elif self.headers.get("Mcp-Session-Id", "none") != server.session:
            status = server.expired if "Mcp-Session-Id" in self.headers else 400
            answer(status, error={"code": -32600, "message": "No valid session ID"})
        elif "id" not in asked:
            self.send(202)
        elif asked["method"] in server.results:
            answer(result=server.results[asked["method"]])
        elif asked["method"] != "tools/call":
            answer(error={"code": -32601, "message": "Method not found"})
        else:
            server.calls += 1
            step = server.script.pop(0) if server.script else {"content": [text("Done.")]}
            if isinstance(step, dict):
                answer(**{"error" if "code" in step else "result": step})
            elif step:
                self.send(*step)


@pytest.fixture
def server():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.calls, server.session, server.expired, server.closed = [], 0, None, 404, None
    server.capabilities, server.results = {"tools": {}}, {"tools/list": {"tools": TOOLS}}
    config = {"mcpServers": {"bank": {"url": f"http://127.0.0.1:{server.server_port}/mcp"}}}
    server.load = lambda: load_mcp_tools(config, yes=True, allow_hosts=["127.0.0.1"])
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def failure(tool):
    with pytest.raises(ToolFailure) as caught:
        tool.invoke({})
    return caught.value


def test_a_payment_whose_reply_was_lost_is_not_sent_again_unasked(server):
    server.script = [(504,)]
    script = [calls(("pay", {"invoice": "INV-7"}))] * 2 + ["I could not confirm it."]
    with server.load() as tools, Endpoint(script) as endpoint:
        out = create_agent(endpoint.model(), tools).invoke({"messages": "Pay INV-7."})
    assert (server.calls, out["steps"][0]["failure"]) == (1, "unknown_outcome")


def test_a_failure_is_certain_only_where_the_server_says_so(server):
    outcomes = [
        ((502,), "unknown_outcome", "transient"),
        ((500,), "unknown_outcome", "transient"),
        ((408,), "unknown_outcome", "transient"),
        (None, "unknown_outcome", "transient"),
        ((200, {"Content-Type": "text/html"}), "unknown_outcome", "error"),
        ({"code": -32603, "message": "upstream timed out"}, "unknown_outcome", "error"),
        ({"code": -32602, "message": "no such invoice"}, "error", "error"),
        ({"content": [], "isError": True}, "error", "error"),
        ((401,), "permission", "permission"),
        ((413,), "error", "error"),
    ]
    with server.load() as tools:
        for answer, *kinds in outcomes:
            server.script = [answer, answer]
            assert [failure(tool).kind for tool in tools] == kinds, answer
    assert server.calls == 2 * len(outcomes)


def test_a_call_that_found_no_server_was_not_made(server):
    with server.load() as (pay, _):
        server.shutdown()
        server.server_close()
        assert failure(pay).kind == "transient"


@pytest.mark.parametrize("status", [404, 400])
def test_an_expired_session_is_opened_again(server, status):
    with server.load() as (pay, _):
        server.session, server.expired = None, status
        assert (pay.invoke({}), server.calls) == ("Done.", 1)


def test_a_short_wait_is_sat_out_and_a_long_one_is_named(server):
    with server.load() as (pay, _):
        server.script = [(429, {"Retry-After": 0})]
        assert pay.invoke({}) == "Done."
        server.script = [(429, {"Retry-After": 7200})]
        refusal = failure(pay)
    assert refusal.kind == "error" and "HTTP 429" in str(refusal) and "7200 seconds" in str(refusal)
    server.closed = (401,)
    with pytest.raises(SettingsError, match="HTTP 401 Unauthorized"):
        server.load()


def test_every_kind_of_content_reaches_the_model_once(server):
    link = {"type": "resource_link", "uri": "file:///a.txt", "name": "a"}
    blob = {"type": "resource", "resource": {"uri": "x://a", "mimeType": "text/csv", "blob": "YSxi"}}
    sound = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    replies = [
        ([text("Found 1.")], {"invoice": "甲"}, 'Found 1.\n{"invoice": "甲"}'),
        ([text('{"n":1}')], {"n": 1}, '{"n":1}'),
        ([text("7")], {"result": "7"}, "7"),
        ([link, blob, sound], None, "[Resource: file:///a.txt - a]\na,b\n[audio/wav not shown: 3 bytes]"),
        ([text("x" * 1_200_000)], None, "x" * 1_200_000),
    ]
    with server.load() as (pay, _):
        for content, structured, shown in replies:
            server.script = [{"content": content, "structuredContent": structured}]
            assert pay.invoke({}) == shown


def test_a_server_with_only_resources(server):
    server.capabilities = {"resources": {}}
    server.results = {
        "resources/list": {"resources": [{"uri": "wiki://rules", "name": "Rules"}]},
        "resources/read": {"contents": [{"uri": "wiki://rules", "text": "Pay on Fridays."}]},
    }
    with server.load() as (tool,):
        assert (tool.name, tool.metadata["effect"]) == ("read_resource", "read_only")
        assert tool.invoke({}) == "wiki://rules - Rules"
        assert tool.invoke({"uri": "wiki://rules"}) == "Pay on Fridays."
