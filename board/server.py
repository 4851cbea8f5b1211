"""Serves the board on loopback. It only reads."""

import hmac
import os
import re
import secrets
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, quote

from ..rules.secrets.redaction import redact
from ..state.errors import SettingsError
from ..threads.archive import Archive
from .export import export_page
from .list_page import list_page
from .page import policy, render
from .run_page import call_page, run_page

# A site that points its own name at 127.0.0.1 still sends that name. Any port will do, for SSH tunnels.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.I)
_WAY_IN = "Open the address that `react-loop board` printed, with its token."
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class _Response:
    html: str = ""
    status: HTTPStatus = HTTPStatus.OK
    headers: dict[str, str] = field(default_factory=dict)


class Board(ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is taken
    request_queue_size = 64

    def __init__(self, archive: Archive, port: int = 0) -> None:
        self.archive, self.token = archive, secrets.token_urlsafe(24)
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise SettingsError(
                f"Cannot listen on port {port}: {error.strerror}. "
                "Choose another, or leave --port out to get a free one."
            ) from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/?token={self.token}"

    @property
    def cookie(self) -> str:
        """Its name has the port in it, since a browser keeps one set of cookies for all of a host's ports."""
        return f"react_board_{self.server_address[1]}={self.token}"


class _Handler(BaseHTTPRequestHandler):
    server: Board
    timeout = 60  # browsers open spare connections and leave them silent

    def log_message(self, format: str, *args: Any) -> None:
        """A live page asks every second, which would flood the terminal."""

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        if not _OWN_HOST.fullmatch(",".join(self.headers.get_all("Host", ()))):
            self._send(_problem(HTTPStatus.FORBIDDEN, _WAY_IN))
        elif self.command != "GET":
            self._send(_problem(HTTPStatus.METHOD_NOT_ALLOWED, "The board only reads.", Allow="GET"))
        else:
            return True
        return False

    def do_GET(self) -> None:
        path, _, given = self.path.partition("?")
        query = dict(parse_qsl(given))
        has_token = _same(query.get("token", ""), self.server.token)
        cookies = ";".join(self.headers.get_all("Cookie", ())).split(";")
        if not has_token and not any(_same(cookie.strip(), self.server.cookie) for cookie in cookies):
            self._send(_problem(HTTPStatus.FORBIDDEN, _WAY_IN))
            return
        try:
            response = _answer(self.server.archive, path, query)
        except Exception as error:  # each kind of database has errors of its own
            cause = redact(f"The stored runs could not be read: {type(error).__name__}: {error}")
            response = _problem(HTTPStatus.INTERNAL_SERVER_ERROR, cause)
        if has_token:
            response.headers["Set-Cookie"] = f"{self.server.cookie}; Path=/; HttpOnly; SameSite=Strict"
        self._send(response)

    def _send(self, response: _Response) -> None:
        body = response.html.encode()
        own = {"Content-Security-Policy": policy(served=True), "Content-Length": str(len(body))}
        self.send_response(response.status)
        for name, value in (_HEADERS | own | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


def _answer(archive: Archive, path: str, query: dict[str, str]) -> _Response:
    thread_id, since = query.get("id", ""), query.get("since", "")
    if path == "/":
        return _unless_unchanged(list_page(archive, query, _number(query.get("page", "")), since))
    if path not in ("/run", "/call", "/export"):
        return _problem(HTTPStatus.NOT_FOUND, "There is no such page.")
    if not archive.find(thread_id):
        return _problem(HTTPStatus.NOT_FOUND, f"There is no thread {thread_id!r}. It may have been deleted.")
    if path == "/run":
        return _unless_unchanged(run_page(archive, thread_id, since))
    if path == "/export":
        saved = {"Content-Disposition": _saved_as(thread_id)}
        return _Response(export_page(archive, thread_id, personal=True), headers=saved)
    html = call_page(archive, thread_id, _number(query.get("n", "")))
    return _Response(html) if html else _problem(HTTPStatus.NOT_FOUND, "The thread has no such model call.")


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())


def _saved_as(thread_id: str) -> str:
    name = re.sub(r"[^\w-]+", "-", redact(thread_id, personal=True)).strip("-")[:60] or "run"
    plain = re.sub(r"[^ -~]", "_", name)
    return f"attachment; filename=\"{plain}.html\"; filename*=UTF-8''{quote(name)}.html"


def _unless_unchanged(html: str | None) -> _Response:
    return _Response(html) if html else _Response(status=HTTPStatus.NO_CONTENT)


def _number(text: str) -> int:
    return int(text) if re.fullmatch("[0-9]{1,9}", text) else 0


def _problem(status: HTTPStatus, words: str, **headers: str) -> _Response:
    return _Response(render("problem", title=status.phrase, words=words), status, headers)
