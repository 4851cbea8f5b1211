"""Search results from a SearXNG server or from ddgs."""

import json
from dataclasses import dataclass, replace
from urllib.parse import urlencode

from ..base import ToolFailure
from ..builtin import MissingExtra
from .address import Url
from .request import get

MAX_RESULTS = 8
_DDGS_TIMEOUT_S = 10
_NEEDS_JSON = 'Check the SearXNG URL, and that its settings list "json" under search.formats.'


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


def search_searxng(server: Url, query: str) -> list[Hit]:
    path, _, settings = server.target.partition("?")
    parameters = "&".join(filter(None, [settings, urlencode({"q": query, "format": "json"})]))
    url = replace(server, target=f"{path.rstrip('/').removesuffix('/search')}/search?{parameters}")
    try:
        # The user named this server, so it may well be on a private address.
        page = get(url, may_follow=lambda hop: hop.host == server.host, allow_private=True)
        reply = json.loads(page.body)
        hits = [
            Hit(str(r.get("title") or ""), str(r["url"]), str(r.get("content") or ""))
            for r in reply["results"]
        ]
    except ToolFailure as failure:
        if failure.kind == "transient":
            raise
        raise ToolFailure(f"{failure}\n{_NEEDS_JSON}", failure.kind) from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ToolFailure(f"{server} did not answer with search results. {_NEEDS_JSON}") from None
    if not hits and reply.get("unresponsive_engines"):
        raise ToolFailure(f"The search engines did not answer: {reply['unresponsive_engines']}", "transient")
    return hits[:MAX_RESULTS]


def search_ddgs(query: str) -> list[Hit]:
    try:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException
    except ImportError:
        raise MissingExtra("web_search without a SearXNG URL", "web") from None
    try:
        results = DDGS(timeout=_DDGS_TIMEOUT_S).text(query, max_results=MAX_RESULTS)
    except DDGSException as error:
        if "No results found" in str(error):  # ddgs has no other way to say so
            return []
        raise ToolFailure(f"The search failed: {error}", "transient") from None
    return [
        Hit(result.get("title", ""), result.get("href", ""), result.get("body", "")) for result in results
    ]
