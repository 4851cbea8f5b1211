"""`web_search` and `fetch_url`. A query or a URL can carry local content out, so each needs consent."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.tools import BaseTool

from ...rules.secrets.redaction import redact
from ...state.charset import decode
from ...state.errors import SettingsError
from ..base import Miss, Review, ToolFailure
from ..builtin import clip, declare
from ..files.html_text import html_to_text
from .address import Url, is_listed, is_plainly_private, parse_host_rule, parse_url, private_refusal
from .request import MAX_BYTES, Page, get
from .search import Hit, search_ddgs, search_searxng

MAX_QUERY_CHARS = 500
SNIPPET_CHARS = 400
_SEARCH_RULE = "search"
_TEXT_TYPE = re.compile(r"text/|.*(?:json|xml|javascript|yaml|toml|octet-stream)$")


def web_tools(
    *, searxng_url: str | None = None, allow_hosts: Sequence[str] = (), allow_private: bool = False
) -> list[BaseTool]:
    """The web tools. Every call asks for approval unless `allow_hosts` covers it.

    An entry is a host, `host:port`, `*.host`, `search` for any search, or `*` for everything.
    """
    entries = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
    rules = [_host_rule(entry) for entry in entries if entry != _SEARCH_RULE]
    try:
        server = parse_url(searxng_url) if searxng_url else None
    except ToolFailure as failure:
        raise SettingsError(f"The SearXNG setting is wrong. {failure}") from None
    may_search = _SEARCH_RULE in entries or "*" in rules or (server is not None and is_listed(server, rules))
    return [_search_tool(server, may_search), _fetch_tool(rules, allow_private)]


def _host_rule(entry: str) -> str:
    try:
        return parse_host_rule(entry)
    except ToolFailure:
        raise SettingsError(
            f"{entry!r} cannot go on the allow-list. Give a host such as example.com or *.example.com."
        ) from None


def _search_tool(server: Url | None, may_search: bool) -> BaseTool:
    def web_search(query: str) -> str:
        """Search the web. Returns titles, URLs and snippets."""
        query = _checked_query(query)
        hits = search_searxng(server, query) if server else search_ddgs(query)
        return "\n\n".join(map(_show, hits)) or Miss("No results. Try other words.")

    def review(args: dict[str, Any]) -> Review:
        query = _checked_query(args["query"])
        if may_search:
            return Review()
        receiver = server.authority if server else "public search engines"
        return Review(
            "ask", f"This sends the query to {receiver}, and searches are not on the allow-list.", query
        )

    return declare(web_search, "read_only", review)


def _checked_query(query: str) -> str:
    query = " ".join(query.split())
    if not 0 < len(query) <= MAX_QUERY_CHARS:
        raise ToolFailure(f"Give a query of 1 to {MAX_QUERY_CHARS} characters.")
    return query


def _show(hit: Hit) -> str:
    lines = (" ".join(redact(text).split()) for text in (hit.title, hit.url, hit.snippet))
    title, url, snippet = lines
    return f"{clip(title, SNIPPET_CHARS)}\n{url}\n{clip(snippet, SNIPPET_CHARS)}".strip()


def _fetch_tool(rules: Sequence[str], allow_private: bool) -> BaseTool:
    def fetch_url(url: str) -> str:
        """Read a web page as text."""
        first = parse_url(url)

        def may_follow(hop: Url) -> bool:
            same_site = hop.host.removeprefix("www.") == first.host.removeprefix("www.")
            return (same_site and hop.port in (first.port, 443)) or is_listed(hop, rules)

        page = get(first, may_follow=may_follow, allow_private=allow_private)
        text = _readable(page)
        if not text:
            return Miss("The page has no readable text. It may need JavaScript.")
        moved = f"[Redirected to {page.url}]\n" if page.url != first else ""
        cut = f"\n[Cut here: only the first {MAX_BYTES:,} bytes were read.]" if page.is_cut else ""
        return moved + text + cut

    def review(args: dict[str, Any]) -> Review:
        url = parse_url(args["url"])
        if not allow_private and is_plainly_private(url.host):
            return Review("deny", str(private_refusal(url.host)))
        if is_listed(url, rules):
            return Review()
        return Review("ask", f"This sends the URL to {url.host}, which is not on the allow-list.", str(url))

    return declare(fetch_url, "read_only", review)


def _readable(page: Page) -> str:
    kind = page.headers.get_content_type()
    decoded = decode(page.body)
    text = decoded.text
    if decoded.is_binary or not _TEXT_TYPE.match(kind):
        raise ToolFailure(f"{page.url} is not text ({kind}), so it cannot be read here.")
    is_html = "html" in kind or ("Content-Type" not in page.headers and text.lstrip().startswith("<"))
    return (html_to_text(text) if is_html else text).strip()
