"""Just enough of LangSmith on loopback to take an experiment. `requests` holds (method, path, body)."""

import json
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RECORD = {"id": str(uuid.uuid4()), "tenant_id": str(uuid.uuid4()), "name": "x", "reference_dataset_id": None}
TIMES = {"created_at": "2026-01-01T00:00:00Z", "start_time": "2026-01-01T00:00:00Z"}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self):
        path = self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        self.server.requests.append((self.command, path, body))
        if path == "/info":
            answer = {"version": "0.12.0", "instance_flags": {"dataset_examples_multipart_enabled": True}}
        elif self.command == "GET":
            answer = []
        else:
            answer = RECORD | TIMES | {"count": 0, "example_ids": []}
        data = json.dumps(answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = reply


@contextmanager
def langsmith_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests = []
        server.env = {
            "LANGSMITH_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "LANGSMITH_API_KEY": "k",
        }
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
