"""A scriptable OpenAI-compatible server on loopback.

    with Endpoint([calls(("read_file", {"path": "a.txt"})), "It says hello."]) as endpoint:
        create_agent(endpoint.model(), tools).invoke(...)   # or run a command with endpoint.env()
        endpoint.requests[0]["messages"]

The script is a list of replies (the last one repeats) or a function of the request body. A reply is a
string, or comes from `answer`, `calls`, `error` or `raw`; an item of the list may be a function too.
"""

import json
import ssl
import threading
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

MODEL = "test-model"
PIECE = 7
_call_numbers = count(1)


@dataclass(frozen=True)
class Reply:
    message: dict | None = None
    finish_reason: str | None = "stop"
    usage: dict | None = None
    status: int = 200
    body: object = None  # sent as it is, streamed or not, in place of a completion
    headers: dict = field(default_factory=dict)
    events: list | None = None  # sent as a stream, in place of the chunks of `message`
    delay: float = 0
    # Halfway through: "die" drops the connection, "stall" hangs, "end" stops with no finish reason.
    fault: str | None = None

    def but(self, **changes):
        return replace(self, **changes)


def answer(content, finish_reason="stop", usage=None, **fields):
    """`fields` go into the message, such as `reasoning_content`."""
    return Reply({"role": "assistant", "content": content, **fields}, finish_reason, usage)


def call(name, args=None, **fields):
    """One entry of `tool_calls`. A string for `args` is sent unchanged."""
    arguments = args if isinstance(args, str) else json.dumps(args or {}, ensure_ascii=False)
    function = {"name": name, "arguments": arguments}
    return {"id": f"call{next(_call_numbers):05}", "type": "function", "function": function, **fields}


def calls(*entries, content=None, finish_reason="tool_calls", usage=None, **fields):
    """Each entry is `(name, args)`, or a dict from `call`."""
    tool_calls = [entry if isinstance(entry, dict) else call(*entry) for entry in entries]
    return answer(content, finish_reason, usage, tool_calls=tool_calls, **fields)


def error(status, message="error", headers=None, **fields):
    """`fields` go beside the message, such as `code` and `param`."""
    return raw({"error": {"message": message, **fields}}, status, headers)


def raw(body, status=200, headers=None):
    return Reply(body=body, status=status, headers=headers or {})


class Endpoint:
    """`requests` and `headers` record each completion request. With a `key`, any other gets 401."""

    def __init__(self, script=("OK",), *, latency=0.0, models=(MODEL,), key=None, prefix="/v1"):
        self.script = script if callable(script) else list(script)
        self.latency, self.models, self.key, self.prefix = latency, models, key, prefix
        self.requests, self.headers = [], []
        self.closing = threading.Event()
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = self.base_url = self.origin + self.prefix
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def model(self, name=MODEL, **options):
        """A plain ChatOpenAI, as a caller would build it."""
        from langchain_openai import ChatOpenAI
        from openai import DefaultHttpxClient

        # Loading the system's certificates takes longer than most tests, and this server has no TLS.
        options.setdefault("http_client", DefaultHttpxClient(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)))
        return ChatOpenAI(**{"model": name, "base_url": self.url, "api_key": self.key or "none", **options})

    def env(self):
        return {"REACT_BASE_URL": self.url, "REACT_MODEL": MODEL, "REACT_API_KEY": self.key or "none"}

    def reply_to(self, body, headers):
        with self._lock:
            position = len(self.requests)
            self.requests.append(body)
            self.headers.append(headers)
        reply = self.script if callable(self.script) else self.script[min(position, len(self.script) - 1)]
        reply = reply(body) if callable(reply) else reply
        return answer(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_GET(self):
        models = self.server.endpoint.models
        if models is None:
            self._send(raw("404 page not found", 404))
        else:
            listing = {"object": "list", "data": [{"id": name, "object": "model"} for name in models]}
            self._send(self._refusal("/models") or raw(listing))

    def do_POST(self):
        endpoint = self.server.endpoint
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self._refusal("/chat/completions") or endpoint.reply_to(body, headers)
        if endpoint.closing.wait(endpoint.latency + reply.delay):
            self.close_connection = True
        elif reply.events is not None:
            self._stream(reply.events, reply)
        elif reply.message is None:
            self._send(reply)
        elif body.get("stream"):
            self._stream(_chunks(reply, body), reply)
        else:
            choice = {"index": 0, "message": reply.message, "finish_reason": reply.finish_reason}
            completion = _envelope(body, "chat.completion", [choice]) | {"usage": _usage(reply, body)}
            self._send(reply.but(body=completion))

    def _refusal(self, path):
        endpoint = self.server.endpoint
        if self.path.partition("?")[0] != endpoint.prefix + path:
            return raw("404 page not found", 404)
        if endpoint.key and self.headers.get("Authorization") != f"Bearer {endpoint.key}":
            given = self.headers.get("Authorization", "").removeprefix("Bearer ")
            return error(401, f"Incorrect API key provided: {given}", code="invalid_api_key")
        return None

    def _send(self, reply):
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        kind = "text/html" if is_text else "application/json"
        self._start(reply, {"Content-Type": kind, "Content-Length": len(data)})
        self.wfile.write(data[: len(data) // 2] if reply.fault else data)
        if reply.fault:
            self._break_off(reply)

    def _stream(self, events, reply):
        self._start(reply, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for event in events[: max(1, len(events) // 2)] if reply.fault else [*events, "[DONE]"]:
            data = f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if reply.fault in ("die", "stall"):
            self._break_off(reply)
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _start(self, reply, headers):
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def _break_off(self, reply):
        if reply.fault == "stall":
            self.server.endpoint.closing.wait()
        self.close_connection = True


def _envelope(body, kind, choices):
    identity = f"chatcmpl-{next(_call_numbers)}"
    return {"id": identity, "object": kind, "created": 1, "model": body.get("model"), "choices": choices}


def _usage(reply, body):
    sent = len(json.dumps([body.get("messages"), body.get("tools")], ensure_ascii=False)) // 4
    usage = {"prompt_tokens": sent, "completion_tokens": len(json.dumps(reply.message)) // 4}
    usage |= reply.usage or {}
    return {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"], **usage}


def _chunks(reply, body):
    envelope = _envelope(body, "chat.completion.chunk", [])
    choices = [{"delta": delta, "finish_reason": None} for delta in _deltas(reply.message)]
    choices.append({"delta": {}, "finish_reason": reply.finish_reason})
    chunks = [envelope | {"choices": [{"index": 0, **choice}]} for choice in choices]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append(envelope | {"usage": _usage(reply, body)})
    return chunks


def _deltas(message):
    yield {"role": "assistant", "content": ""}
    for name, value in sorted(message.items(), key=lambda item: item[0] == "content"):
        if name not in ("role", "tool_calls") and value:
            yield from ({name: piece} for piece in _pieces(value))
    for index, entry in enumerate(message.get("tool_calls") or ()):
        function = entry.get("function")
        opening = entry | {"function": function | {"arguments": ""}} if function else entry
        yield {"tool_calls": [{"index": index, **opening}]}
        for piece in _pieces(function.get("arguments") or "") if function else ():
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(value):
    return (
        [value[at : at + PIECE] for at in range(0, len(value), PIECE)] if isinstance(value, str) else [value]
    )
