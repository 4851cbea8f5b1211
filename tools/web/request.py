"""One bounded GET, made to the very address that was checked."""

import socket
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPMessage, HTTPResponse
from urllib.parse import urljoin

from ...state.records import Failure
from ..base import ToolFailure
from ..context import current_call
from .address import Url, is_public, parse_url, private_refusal

MAX_BYTES = 2_000_000
MAX_REDIRECTS = 5
TIMEOUT_S = 30.0
_CONNECT_S = 8.0  # for one address, so that a dead one leaves time for the next
_REDIRECTS = (301, 302, 303, 307, 308)
_FAILURES: dict[int, Failure] = {
    **dict.fromkeys((401, 403, 407, 451), "permission"),
    **dict.fromkeys((404, 410), "not_found"),
    **dict.fromkeys((408, 429, *range(500, 600)), "transient"),
}
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; react-loop)",
    "Accept": "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
    "Accept-Encoding": "gzip",
    "Connection": "close",
}


@dataclass(frozen=True)
class Page:
    url: Url
    headers: HTTPMessage
    body: bytes
    is_cut: bool


def get(url: Url, *, may_follow: Callable[[Url], bool], allow_private: bool) -> Page:
    """Fetch a URL. Every hop of a redirect must pass `may_follow` and the address check."""
    call = current_call()
    deadline = min(time.monotonic() + TIMEOUT_S, call.deadline if call else float("inf"))
    for _ in range(MAX_REDIRECTS + 1):
        with _failures(url, deadline), _request(url, deadline, allow_private) as response:
            location = response.getheader("Location")
            if response.status not in _REDIRECTS or not location:
                return _read(url, response, deadline)
            # Headers are read as Latin-1, and servers put raw UTF-8 in this one.
            url = parse_url(urljoin(str(url), location.encode("latin-1").decode(errors="replace")))
        if not may_follow(url):
            raise ToolFailure(
                f"The page redirects to {url}, whose host is not allowed. Fetch it to ask for approval.",
                "permission",
            )
    raise ToolFailure(f"The page redirects more than {MAX_REDIRECTS} times.")


@contextmanager
def _failures(url: Url, deadline: float) -> Iterator[None]:
    try:
        yield
    except socket.gaierror as error:
        kind: Failure = "transient" if error.errno == socket.EAI_AGAIN else "not_found"
        raise ToolFailure(f"The host {url.host} was not found: {error.strerror}", kind) from None
    except (OSError, HTTPException, ValueError, zlib.error) as error:
        if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
            raise ToolFailure(f"Timed out fetching {url}", "transient") from None
        lasting = isinstance(error, ssl.SSLError | ValueError | zlib.error)
        raise ToolFailure(f"Could not fetch {url}: {error}", "error" if lasting else "transient") from None


@contextmanager
def _request(url: Url, deadline: float, allow_private: bool) -> Iterator[HTTPResponse]:
    with closing(HTTPConnection(url.host, url.port)) as connection:
        connection.sock = _connect(url, deadline, allow_private)
        with _hung_up_at(deadline, connection.sock):
            if url.scheme == "https":
                context = ssl.create_default_context()
                connection.sock = context.wrap_socket(connection.sock, server_hostname=url.host)
            connection.request("GET", url.target, headers={"Host": url.authority, **_HEADERS})
            with connection.getresponse() as response:
                yield response


def _connect(url: Url, deadline: float, allow_private: bool) -> socket.socket:
    """The name is looked up once, so it cannot point somewhere else between the check and the use."""
    addresses = socket.getaddrinfo(url.host, url.port, type=socket.SOCK_STREAM)
    if not allow_private and not all(is_public(str(address[4][0])) for address in addresses):
        raise private_refusal(url.host)
    failure: OSError = TimeoutError()
    for family, kind, protocol, _, address in addresses:
        if (left := deadline - time.monotonic()) <= 0:
            break
        try:
            with socket.socket(family, kind, protocol) as attempt:
                attempt.settimeout(min(left, _CONNECT_S))
                attempt.connect(address)
                attempt.settimeout(left)
                return attempt.dup()
        except OSError as error:
            failure = error
    raise failure


@contextmanager
def _hung_up_at(deadline: float, connected: socket.socket) -> Iterator[None]:
    """A socket's timeout is for one read, so a server that drips bytes would never reach it."""
    with connected.dup() as handle:

        def hang_up() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline - time.monotonic(), hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _read(url: Url, response: HTTPResponse, deadline: float) -> Page:
    if response.status >= 300:
        kind = _FAILURES.get(response.status, "error")
        raise ToolFailure(f"HTTP {response.status} {response.reason[:80]}: {url}", kind)
    body = response.read(MAX_BYTES + 1)
    is_cut = len(body) > MAX_BYTES
    if time.monotonic() >= deadline:
        raise TimeoutError
    if response.length and not is_cut:
        raise ConnectionError("the connection closed before the page ended")
    if (response.getheader("Content-Encoding") or "").lower() in ("gzip", "x-gzip", "deflate"):
        body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BYTES + 1)
    return Page(url, response.headers, body[:MAX_BYTES], is_cut or len(body) > MAX_BYTES)
