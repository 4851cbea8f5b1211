import gzip
import json
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from react_loop.state.errors import SettingsError
from react_loop.tools import Miss, ToolFailure, web_tools
from react_loop.tools.web import request as web_request
from react_loop.tools.web.address import is_public


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path))
        self.server.agent = self.headers["User-Agent"]
        page = self.server.pages[self.path.partition("?")[0]]
        with suppress(OSError):
            if isinstance(page, list):
                page = page.pop(0)
            if callable(page):
                page(self.wfile)
                return
            status, headers, body = page
            self.send_response(status)
            for name, value in {"Content-Length": str(len(body)), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def site(monkeypatch):
    """A loopback server. Every name resolves to it, so that no test can reach anything else."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.pages, server.seen, server.lookups = {}, [], []
    server.url = f"http://pages.test:{server.server_port}"

    def resolve(host, *_, **__):
        if host != "127.0.0.1":
            server.lookups.append(host)
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", server.server_address)]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def page(body, kind="text/html", **headers):
    return 200, {"Content-Type": kind, **headers}, body


def redirect(to):
    return 302, {"Location": to}, b""


def fetch(url, **settings):
    return web_tools(**{"allow_private": True, **settings})[1].invoke({"url": url})


def failure(call, *args, **settings):
    with pytest.raises(ToolFailure) as raised:
        call(*args, **settings)
    return raised.value


@pytest.mark.parametrize("address", ["8.8.8.8", "2606:4700::1111", "::ffff:8.8.8.8", "64:ff9b::808:808"])
def test_public_addresses(address):
    assert is_public(address)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1%eth0", "fc00::1", "fec0::1", "ff02::1"),
        *("::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
def test_private_addresses(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    ("hosts", "url", "decision"),
    [
        ([], "https://a.test/", "ask"),
        (["search"], "https://search/", "ask"),
        (["a.test"], "HTTPS://A.test./x", "allow"),
        (["a.test"], "a.test/x", "allow"),
        (["https://a.test/"], "http://a.test:81/", "allow"),
        (["a.test"], "https://sub.a.test/", "ask"),
        (["a.test"], "https://a.test.b.test/", "ask"),
        (["a.test"], "https://b.test/#a.test", "ask"),
        (["*.a.test"], "https://sub.a.test/", "allow"),
        (["*.a.test"], "https://nota.test/", "ask"),
        (["a.test:81"], "http://a.test:82/", "ask"),
        (["例子.test"], "http://例子.test/", "allow"),
        (["*"], "https://b.test/", "allow"),
        (["*"], "http://localhost/", "deny"),
        (["*"], "http://[::1]/", "deny"),
    ],
)
def test_review_goes_by_the_allow_list_and_sends_nothing(site, hosts, url, decision):
    assert web_tools(allow_hosts=hosts)[1].review({"url": url}).decision == decision
    assert site.lookups == []


def test_the_approver_sees_exactly_what_is_sent(site):
    search, fetcher = web_tools()
    site.pages["/a%20b"] = page(b"ok")
    url = f"{site.url}/a b?q=中#part"
    fetch(url)
    [(host, path)] = site.seen
    assert (
        fetcher.review({"url": url}).preview == f"http://{host}{path}" == f"{site.url}/a%20b?q={quote('中')}"
    )
    assert search.review({"query": "tide times"}).preview == "tide times"


@pytest.mark.parametrize(
    "url", ["", "file:///a", "ftp://a.test/", "http://u:p@a.test/", "http://a b/", "http://a:x"]
)
def test_a_bad_url_is_refused_in_review(url):
    assert "cannot be used" in str(failure(web_tools()[1].review, {"url": url}))


@pytest.mark.parametrize(
    "settings", [{"allow_hosts": ["a.test/docs"]}, {"allow_hosts": [""]}, {"searxng_url": "ftp://a"}]
)
def test_bad_settings(settings):
    with pytest.raises(SettingsError):
        web_tools(**settings)


def test_a_page_becomes_text_with_one_look_up(site):
    site.pages["/"] = page(b"<script>x()</script><h1>Tides</h1><p>High at 07:40 &amp; 20:05</p>")
    assert fetch(site.url) == "Tides\nHigh at 07:40 & 20:05"
    assert site.lookups == ["pages.test"]
    assert site.agent.startswith("react-loop/")


@pytest.mark.parametrize(
    ("kind", "head", "encoding"),
    [
        ("text/html; charset=gb2312", "", "gbk"),
        ("text/html", '<meta charset="GBK">', "gbk"),
        ("text/html; charset=utf-8", "", "gbk"),
        ("text/html; charset=iso-8859-1", "", "utf-8"),
        ("text/html; charset=zlib", "", "utf-8"),
        ("text/plain", "", "utf-16"),
    ],
)
def test_charsets(site, kind, head, encoding):
    site.pages["/"] = page(f"{head}朱镕基是一个人的名字".encode(encoding), kind)
    assert fetch(site.url) == "朱镕基是一个人的名字"


@pytest.mark.parametrize(
    ("text", "encoding", "kind", "head"),
    [
        ("Tolerance ±½ inch", "cp1252", "text/html; charset=iso-8859-1", ""),
        ("똠양꿍", "cp949", "text/html; charset=euc-kr", ""),
        ("①髙橋", "cp932", "text/html", '<meta charset="x-sjis">'),
        ("東京", "cp932", "text/html; charset=shift_jis", '<meta charset="gbk">'),
        ("東京", "utf-8-sig", "text/html; charset=shift_jis", ""),
    ],
)
def test_a_browsers_labels_and_an_odd_byte(site, text, encoding, kind, head):
    site.pages["/"] = page(f"{head}<p>{text}<p>".encode(encoding) + b"\x93", kind)
    assert fetch(site.url).split("\n")[0] == text


def test_a_short_wait_is_sat_out(site):
    site.pages["/"] = [(503, {"Retry-After": "0.2"}, b""), page(b"Open")]
    started = time.monotonic()
    assert fetch(site.url) == "Open"
    assert time.monotonic() - started >= 0.2


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_wait_is_named_and_kept(site, as_date):
    wait = formatdate(time.time() + 7200, usegmt=True) if as_date else "7200"
    site.pages["/"] = (429, {"Retry-After": wait}, b"")
    tool = web_tools(allow_private=True)[1]
    for _ in range(2):
        raised = failure(tool.invoke, {"url": site.url})
        assert raised.kind == "error" and "120 minutes" in str(raised)
    assert len(site.seen) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_https_checks_the_certificate_against_the_name(site, tmp_path, monkeypatch):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=pages.test"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    site.get_request = lambda: (context.wrap_socket(site.socket.accept()[0], server_side=True), ("", 0))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    site.pages["/"] = page(b"Safe")
    url = site.url.replace("http", "https")
    assert fetch(url) == "Safe"
    assert "certificate" in str(failure(fetch, url.replace("pages", "other")))


def test_a_name_with_a_private_address_is_never_contacted(site):
    assert failure(fetch, site.url, allow_private=False).kind == "permission"
    assert site.seen == []


def test_a_redirect_to_a_private_address_is_refused(site, monkeypatch):
    verdicts = iter([True, False])
    monkeypatch.setattr(web_request, "is_public", lambda address: next(verdicts))
    site.pages["/"] = redirect("/inner")
    assert "private address" in str(failure(fetch, site.url, allow_private=False, allow_hosts=["*"]))
    assert len(site.seen) == 1


def test_a_redirect_to_another_host_needs_the_allow_list(site):
    other = site.url.replace("pages", "other") + "/end"
    site.pages.update({"/": redirect("/next"), "/next": redirect(other), "/end": page(b"Here")})
    assert other in str(failure(fetch, site.url))
    assert "other.test" not in site.lookups
    assert fetch(site.url, allow_hosts=["other.test"]) == f"[Redirected to {other}]\nHere"


@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        ((404, {}, b""), "not_found", "HTTP 404"),
        ((403, {}, b""), "permission", "HTTP 403"),
        ((429, {}, b""), "transient", "HTTP 429"),
        ((503, {}, b""), "transient", "HTTP 503"),
        (redirect("/"), "error", "more than 5"),
        (redirect("file:///a"), "error", "only http"),
        (page(b"\x89PNG", "image/png"), "error", "not text"),
        (page(b"half", **{"Content-Length": "99"}), "transient", "closed connection"),
        (page(b"x", **{"Content-Encoding": "gzip, gzip"}), "error", "packed as"),
    ],
)
def test_failures_say_their_kind(site, answer, kind, words):
    site.pages["/"] = answer
    raised = failure(fetch, site.url)
    assert (raised.kind, words in str(raised)) == (kind, True)


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_a_huge_page_is_cut(site, headers):
    body = "长句子".encode() * 600_000
    site.pages["/"] = page(gzip.compress(body) if headers else body, "text/plain; charset=utf-8", **headers)
    text = fetch(site.url)
    assert text.startswith("长句子") and "Cut here" in text
    assert len(text.encode()) < web_request.MAX_BYTES + 100


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_page_that_drips_for_ever_times_out(site, monkeypatch, start):
    def drip(out):
        out.write(start)
        while out.write(b"x"):
            time.sleep(0.02)

    monkeypatch.setattr(web_request, "TIMEOUT_S", 0.2)
    site.pages["/"] = drip
    assert "Timed out" in str(failure(fetch, site.url))


def test_an_empty_page_is_a_miss(site):
    site.pages["/"] = page(b"<script>app()</script>")
    assert isinstance(fetch(site.url), Miss)


@pytest.mark.parametrize(
    ("hosts", "decision"),
    [([], "ask"), (["a.test"], "ask"), (["searx.test"], "allow"), (["search"], "allow"), (["*"], "allow")],
)
def test_a_search_needs_consent(hosts, decision):
    search = web_tools(searxng_url="http://searx.test", allow_hosts=hosts)[0]
    assert search.review({"query": "tides"}).decision == decision


def test_searxng(site):
    search = web_tools(searxng_url=f"{site.url}/sx/")[0]
    hit = {"title": "Tides", "url": "https://a.test/t", "content": "High at\n07:40"}
    site.pages["/sx/search"] = page(json.dumps({"results": [hit]}).encode())
    assert search.invoke({"query": "潮 & x"}) == "Tides\nhttps://a.test/t\nHigh at 07:40"
    assert site.seen[0][1] == f"/sx/search?q={quote('潮')}+%26+x&format=json"
    site.pages["/sx/search"] = page(b'{"results": []}')
    assert isinstance(search.invoke({"query": "x"}), Miss)
    for answer in ((403, {}, b""), page(b"<html>")):
        site.pages["/sx/search"] = answer
        assert "search.formats" in str(failure(search.invoke, {"query": "x"}))


def test_searxng_answers_and_infoboxes_come_first(site):
    box = {"infobox": "Brest", "id": "https://a.test/b", "attributes": [{"label": "Range", "value": "7 m"}]}
    reply = {"results": [], "answers": ["42", {"answer": "07:40", "url": None}], "infoboxes": [box]}
    site.pages["/search"] = page(json.dumps(reply).encode())
    shown = web_tools(searxng_url=site.url)[0].invoke({"query": "x"})
    assert shown == "Answer\n42\n\nAnswer\n07:40\n\nBrest\nhttps://a.test/b\nRange: 7 m"


def test_an_engines_refusal_is_not_an_absence_of_results(monkeypatch):
    engines = pytest.importorskip("ddgs.engines").ENGINES
    reply = SimpleNamespace(status_code=202, text="<html></html>")

    class Engine(engines["text"]["duckduckgo"]):
        def __init__(self, **_):
            self.http_client = SimpleNamespace(request=lambda *_, **__: reply)

        def build_payload(self, **_):
            return {}

    monkeypatch.setitem(engines, "text", {"duckduckgo": Engine})
    search = web_tools()[0]
    assert "refused by duckduckgo (HTTP 202)" in str(failure(search.invoke, {"query": "x"}))
    reply.status_code = 200
    assert isinstance(search.invoke({"query": "x"}), Miss)


def test_ddgs(monkeypatch):
    errors = pytest.importorskip("ddgs.exceptions")
    outcomes = [
        [{"title": "Tides", "href": "https://a.test", "body": "High"}],
        errors.DDGSException("No results found."),
        errors.RatelimitException("429"),
    ]

    class Engine:
        def __init__(self, timeout):
            self.outcome = outcomes.pop(0)

        def text(self, query, max_results):
            if isinstance(self.outcome, Exception):
                raise self.outcome
            return self.outcome

    monkeypatch.setattr("ddgs.DDGS", Engine)
    search = web_tools()[0]
    assert search.invoke({"query": "x"}) == "Tides\nhttps://a.test\nHigh"
    assert isinstance(search.invoke({"query": "x"}), Miss)
    assert failure(search.invoke, {"query": "x"}).kind == "transient"


def test_without_ddgs_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ddgs", None)
    assert '".[web]"' in str(failure(web_tools()[0].invoke, {"query": "x"}))
