import signal
from urllib.request import ProxyHandler, build_opener

import pytest

from react_loop.threads.archive import ThreadSummary
from support.board import BOLTS, Page, request, store_run, text
from support.cli import start
from support.endpoint import Endpoint


def test_the_command_prints_its_address_and_ends_on_ctrl_c(archive):
    store_run(archive, "t", BOLTS)
    with Endpoint() as endpoint, start(endpoint, "board") as process:
        try:
            url = process.stdout.readline().strip()
            html = build_opener(ProxyHandler({})).open(url).read().decode()
        finally:
            process.send_signal(signal.SIGINT)
        _, err = process.communicate(timeout=60)
    assert url.startswith("http://127.0.0.1:")
    assert "How many bolts?" in html
    assert (process.returncode, "Traceback" in err) == (0, False)


def test_a_taken_port_is_a_clear_error(board, cli):
    result = cli("board", "--port", board.server_address[1])
    assert (result.code, result.out) == (2, "")
    assert "leave --port out" in result.err


@pytest.mark.parametrize("port", ["-1", "65536", "http"])
def test_a_port_that_cannot_exist_is_bad_usage(cli, port):
    with pytest.raises(SystemExit, match="2"):
        cli("board", "--port", port)


def test_it_answers_only_on_loopback_and_to_its_own_names(board):
    def status(host):
        return request(board, "/", headers={"Host": host}).status

    assert board.socket.getsockname()[0] == "127.0.0.1"
    assert {status(host) for host in ("localhost:8000", "LOCALHOST", "127.0.0.1:1", "[::1]:80")} == {200}
    others = ("", "site.example", "localhost.site.example", "127.0.0.1.example:80", "localhost:1@a.example")
    assert {status(host) for host in others} == {403}


def test_it_only_reads(board):
    for method in ("POST", "PUT", "DELETE", "OPTIONS", "HEAD"):
        response = request(board, "/", method)
        assert (response.status, response.headers["Allow"]) == (405, "GET")


def test_a_page_may_load_nothing_from_outside(board):
    response = request(board, "/")
    policy = response.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert "://" not in response.html


def test_what_does_not_exist_is_not_found(archive, board):
    store_run(archive, "t", BOLTS)
    missing = ["/nope", "/../pyproject.toml", "/run", "/run?id=%ff%00", "/export?id=x", "/call?id=t"]
    missing += [f"/call?id=t&n={n}" for n in ("3", "-1", "%C2%B2", "9" * 5000)]
    assert {request(board, path).status for path in missing} == {404}


def test_a_store_that_cannot_be_read_says_why(archive, board):
    archive.save(ThreadSummary(id="t", format=99))
    response = request(board, "/")
    assert response.status == 500
    assert "Upgrade" in text(Page(response.html).main)


def test_nothing_is_shown_without_the_token(archive, board):
    store_run(archive, "t", BOLTS)
    for path in ("/", "/run", "/call", "/export", "/nope"):
        for cookie, token in (("", ""), (board.cookie + "x", "é"), ("a=b", board.token[:-1])):
            refused = request(board, path, headers={"Cookie": cookie}, id="t", n=1, token=token)
            assert (refused.status, "bolts" in refused.html, board.token in refused.html) == (
                403,
                False,
                False,
            )
    assert board.token not in request(board, "/", headers={"Host": "site.example"}).html
    let_in = request(board, "/", headers={"Cookie": ""}, token=board.token)
    assert let_in.headers["Set-Cookie"] == f"{board.cookie}; Path=/; HttpOnly; SameSite=Strict"
    assert request(board, "/run", headers={"Cookie": f"other=1; {board.cookie}"}, id="t").status == 200
