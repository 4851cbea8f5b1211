"""`web_search` and `fetch_url`. A query or a URL can carry local content out, so each needs consent."""

import re
from collections.abc import Sequence
from typing import Any

from langchain_core.tools import BaseTool
from w3lib.encoding import html_to_unicode

from ...state.charset import decode
from ...state.errors import SettingsError
from ..base import Miss, Review, ToolFailure
from ..builtin import clip, declare
from ..context import current_secrets
from ..files.formats.html import html_to_text
from .address import Url, is_listed, is_plainly_private, parse_host_rule, parse_url, private_refusal
from .request import MAX_BYTES, Fetcher, Page
from .search import SNIPPET_CHARS, Hit, search_ddgs, search_searxng

MAX_QUERY_CHARS = 500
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
    tools = [_search_tool(server, may_search), _fetch_tool(rules, allow_private)]
    for tool in tools:
        # Or a page could have the model send it a key that the model has never seen.
        tool.metadata = {**(tool.metadata or {}), "placeholders": "refuse"}
    return tools


def _host_rule(entry: str) -> str:
    try:
        return parse_host_rule(entry)
    except ToolFailure:
        raise SettingsError(
            f"{entry!r} cannot go on the allow-list. Give a host such as example.com or *.example.com."
        ) from None


def _search_tool(server: Url | None, may_search: bool) -> BaseTool:
    fetcher = Fetcher(allow_private=True)  # the user named the server, which may well be their own

    def web_search(query: str) -> str:
        """Search the web. Returns titles, URLs and snippets."""
        query = _checked_query(query)
        hits = search_searxng(fetcher, server, query) if server else search_ddgs(query)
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
    redact = current_secrets().redact
    title, url, snippet = (" ".join(redact(text).split()) for text in (hit.title, hit.url, hit.snippet))
    return "\n".join(filter(None, [clip(title, SNIPPET_CHARS), url, clip(snippet, hit.width)]))


def _fetch_tool(rules: Sequence[str], allow_private: bool) -> BaseTool:
    fetcher = Fetcher(allow_private)

    def fetch_url(url: str) -> str:
        """Read a web page as text."""
        first = parse_url(url)

        def may_follow(hop: Url) -> bool:
            same_site = hop.host.removeprefix("www.") == first.host.removeprefix("www.")
            return (same_site and hop.port in (first.port, 443)) or is_listed(hop, rules)

        page = fetcher.get(first, may_follow)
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
    kind = page.content_type.partition(";")[0].strip().lower()
    text = _decoded(page) if not kind or _TEXT_TYPE.match(kind) else None
    if text is None or text.count("\0") > len(text) // 100:
        raise ToolFailure(f"{page.url} is not text ({kind or 'no type given'}), so it cannot be read here.")
    if "html" in kind or (not kind and text.lstrip().startswith("<")):
        return html_to_text(text).strip()
    return text.strip()


def _decoded(page: Page) -> str:
    """By the WHATWG Encoding Standard, unless the label is a server's default that the bytes belie."""
    label, text = html_to_unicode(page.content_type, page.body)
    is_utf8 = page.body.decode(errors="ignore").encode() == page.body
    if (label == "cp1252" and is_utf8) or (label == "utf-8" and text.count("\ufffd") > 1):
        return decode(page.body).text
    return text
