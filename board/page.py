"""The frame of every page. Its style and script are inside it, and are all that it may run."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from .markup import Content, Html, tag


def page(title: str, *content: Content, version: str | None = None, served: bool = True) -> str:
    """A page with a `version` keeps asking the server for a newer one."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        None if served else tag("meta", http_equiv="Content-Security-Policy", content=policy(served=False)),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} · react-loop"),
        tag("link", rel="icon", href="data:,"),
        tag("style", _asset("board.css")),
    )
    masthead = tag(
        "header",
        tag("a" if served else "span", "react-loop", class_="brand", href="/" if served else None),
        tag("span", id="connection", role="status"),
        tag("a", "All runs", href="/") if served else None,
        class_="masthead",
    )
    main = tag("main", content, data_version=version)
    body = tag("body", masthead, main, tag("script", _asset("board.js")))
    return "<!doctype html>" + tag("html", head, body, lang="en")


@cache
def policy(*, served: bool) -> str:
    rules = [
        "default-src 'none'",
        f"style-src {_hash_of('board.css')}",
        f"script-src {_hash_of('board.js')}",
        "img-src data:",
        "base-uri 'none'",
    ]
    if served:
        return "; ".join([*rules, "connect-src 'self'", "form-action 'self'", "frame-ancestors 'none'"])
    return "; ".join([*rules, "form-action 'none'"])


@cache
def _asset(name: str) -> Html:
    return Html(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _hash_of(name: str) -> str:
    return f"'sha256-{b64encode(sha256(_asset(name).encode()).digest()).decode()}'"
