"""One bounded GET, made to the very address that was checked."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from ... import __version__
from ...state.records import Failure
from ..base import ToolFailure
from ..context import current_call
from .address import Url, is_public, parse_url, private_refusal
from .waits import LONGEST_WAIT_S, retry_after, wait_advice

MAX_BYTES = 2_000_000
MAX_REDIRECTS = 5
TIMEOUT_S = 30.0
_CONNECT_S = 8.0  # for one address, so that a dead one leaves time for the next
_RESENDS = 2
_FAILURES: dict[int, Failure] = {
    **dict.fromkeys((401, 403, 407, 451), "permission"),
    **dict.fromkeys((404, 410), "not_found"),
    **dict.fromkeys((408, 429, *range(500, 600)), "transient"),
}
_HEADERS = {
    "User-Agent": f"react-loop/{__version__} (an AI agent, reading for its user) httpx/{httpx.__version__}",
    "Accept": "text/html, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
    "Accept-Encoding": "gzip, deflate",
    "Connection": "close",  # two names at one address must not share a certificate check
}


@dataclass(frozen=True)
class Page:
    url: Url
    content_type: str
    body: bytes
    is_cut: bool


@dataclass
class Fetcher:
    allow_private: bool
    _not_before: dict[str, float] = field(default_factory=dict)  # for each host that asked for a wait

    def get(self, url: Url, may_follow: Callable[[Url], bool]) -> Page:
        """Every hop of a redirect must pass `may_follow` and the address check."""
        deadline = time.monotonic() + TIMEOUT_S
        if call := current_call():
            deadline = min(deadline, call.deadline)
        transport = _CheckedTransport(self.allow_private, deadline)
        with httpx.Client(transport=transport, headers=_HEADERS, trust_env=False) as client:
            for _ in range(MAX_REDIRECTS + 1):
                with _failures(url, deadline), closing(self._response(client, url, deadline)) as response:
                    if response.next_request is None:
                        return _read(url, response, deadline)
                url = parse_url(str(response.next_request.url))
                if not may_follow(url):
                    raise ToolFailure(
                        f"The page redirects to {url}, whose host is not allowed. "
                        "Fetch it to ask for approval.",
                        "permission",
                    )
        raise ToolFailure(f"The page redirects more than {MAX_REDIRECTS} times.")

    def _response(self, client: httpx.Client, url: Url, deadline: float) -> httpx.Response:
        """No request goes out before the time that the server has named, in this call or an earlier one."""
        refusal = f"{url.authority} is busy"
        for resends in range(_RESENDS + 2):
            now = time.monotonic()
            wait_s = max(0.0, self._not_before.get(url.authority, now) - now)
            if resends > _RESENDS or wait_s > min(LONGEST_WAIT_S, max(0, deadline - now - 1)):
                break
            time.sleep(wait_s)
            timeout = httpx.Timeout(TIMEOUT_S, connect=min(_CONNECT_S, max(0.001, deadline - now - wait_s)))
            response = client.send(client.build_request("GET", str(url), timeout=timeout), stream=True)
            asked_s = retry_after(response.headers)
            if asked_s is None or response.is_success or response.is_redirect:
                return response
            response.close()
            refusal = _status(url, response)
            self._not_before[url.authority] = time.monotonic() + asked_s
        raise ToolFailure(f"{refusal}. {wait_advice(wait_s)}")


class _CheckedTransport(httpx.HTTPTransport):
    """The name is looked up once, so it cannot point somewhere else between the check and the use."""

    def __init__(self, allow_private: bool, deadline: float) -> None:
        super().__init__(verify=ssl.create_default_context())
        self._allow_private, self._deadline = allow_private, deadline
        self._timers = ExitStack()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        host = request.url.raw_host.decode()
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        *first, last = addresses = [str(address[4][0]) for address in found]
        if not self._allow_private and not all(map(is_public, addresses)):
            raise private_refusal(host)
        extensions = {**request.extensions, "sni_hostname": host, "trace": self._watch}

        def at(address: str) -> httpx.Request:
            if time.monotonic() >= self._deadline:
                raise TimeoutError
            url = request.url.copy_with(host=address)
            return httpx.Request("GET", url, headers=request.headers, extensions=extensions)

        for address in first:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return super().handle_request(at(address))
        return super().handle_request(at(last))

    def __exit__(self, *details: Any) -> None:
        self._timers.close()
        super().__exit__(*details)

    def _watch(self, event: str, details: dict[str, Any]) -> None:
        """A socket's timeout is for one read, so a server that drips bytes would never reach it."""
        if event != "connection.connect_tcp.complete":
            return
        handle = self._timers.enter_context(details["return_value"].get_extra_info("socket").dup())

        def hang_up() -> None:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(self._deadline - time.monotonic(), hang_up)
        timer.daemon = True
        timer.start()
        self._timers.callback(timer.cancel)


@contextmanager
def _failures(url: Url, deadline: float) -> Iterator[None]:
    try:
        yield
    except socket.gaierror as error:
        kind: Failure = "transient" if error.errno == socket.EAI_AGAIN else "not_found"
        raise ToolFailure(f"The host {url.host} was not found: {error.strerror}", kind) from None
    except (OSError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        if isinstance(error, TimeoutError | httpx.TimeoutException) or time.monotonic() >= deadline:
            raise ToolFailure(f"Timed out fetching {url}", "transient") from None
        lasting = not isinstance(error, httpx.TransportError) or "[SSL" in str(error)
        raise ToolFailure(f"Could not fetch {url}: {error}", "error" if lasting else "transient") from None


def _status(url: Url, response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {response.reason_phrase[:80]}: {url}"


def _read(url: Url, response: httpx.Response, deadline: float) -> Page:
    if not response.is_success:
        raise ToolFailure(_status(url, response), _FAILURES.get(response.status_code, "error"))
    packing = response.headers.get("Content-Encoding", "").lower()
    if packing in ("br", "zstd") or "," in packing:  # these can unpack to gigabytes from a single read
        raise ValueError(f"it came packed as {packing[:40]}, which was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk[: MAX_BYTES + 1]
        if len(body) > MAX_BYTES:
            break
    if time.monotonic() >= deadline:
        raise TimeoutError
    return Page(url, response.headers.get("Content-Type", ""), bytes(body[:MAX_BYTES]), len(body) > MAX_BYTES)
