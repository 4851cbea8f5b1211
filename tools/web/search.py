"""Search results from a SearXNG server or from ddgs."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from ..base import ToolFailure
from ..builtin import MissingExtra
from .address import Url
from .request import Fetcher

MAX_RESULTS = 8
SNIPPET_CHARS = 400
_ANSWER_CHARS = 1500
_DDGS_TIMEOUT_S = 10
_NEEDS_JSON = 'Check the SearXNG URL, and that its settings list "json" under search.formats.'


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str
    width: int = SNIPPET_CHARS  # how much of the snippet is shown


def search_searxng(fetcher: Fetcher, server: Url, query: str) -> list[Hit]:
    path, _, settings = server.target.partition("?")
    parameters = "&".join(filter(None, [settings, urlencode({"q": query, "format": "json"})]))
    url = replace(server, target=f"{path.rstrip('/').removesuffix('/search')}/search?{parameters}")
    try:
        reply = json.loads(fetcher.get(url, may_follow=lambda hop: hop.host == server.host).body)
        hits = [
            *map(_answer, reply.get("answers", [])[:2]),
            *map(_infobox, reply.get("infoboxes", [])[:2]),
            *map(_result, reply["results"][:MAX_RESULTS]),
        ]
    except ToolFailure as failure:
        if failure.kind in ("permission", "not_found"):
            raise ToolFailure(f"{failure}\n{_NEEDS_JSON}", failure.kind) from None
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ToolFailure(f"{server} did not answer with search results. {_NEEDS_JSON}") from None
    if not hits and reply.get("unresponsive_engines"):
        raise ToolFailure(f"The search engines did not answer: {reply['unresponsive_engines']}", "transient")
    return hits


def _result(result: dict[str, Any]) -> Hit:
    return Hit(str(result.get("title") or ""), str(result.get("url") or ""), str(result.get("content") or ""))


def _answer(answer: str | dict[str, Any]) -> Hit:
    """Older servers give a text. Newer ones give a record, which for weather or a translation has no text."""
    if isinstance(answer, str):
        return Hit("Answer", "", answer, _ANSWER_CHARS)
    details = {key: value for key, value in answer.items() if value and key not in ("template", "parsed_url")}
    text = answer.get("answer") or json.dumps(details, ensure_ascii=False)
    return Hit("Answer", str(answer.get("url") or ""), str(text), _ANSWER_CHARS)


def _infobox(box: dict[str, Any]) -> Hit:
    facts = [
        f"{fact.get('label')}: {fact['value']}" for fact in box.get("attributes") or [] if "value" in fact
    ]
    text = "; ".join(filter(None, [*facts, box.get("content")]))
    return Hit(str(box.get("infobox") or ""), str(box.get("id") or ""), text, _ANSWER_CHARS)


def search_ddgs(query: str) -> list[Hit]:
    try:
        from ddgs import DDGS
        from ddgs.exceptions import DDGSException
    except ImportError:
        raise MissingExtra("web_search without a SearXNG URL", "web") from None
    refusals: set[str] = set()

    def watched(name: str, request: Any, *arguments: Any, **options: Any) -> Any:
        response = request(*arguments, **options)
        if response.status_code != 200:
            refusals.add(f"{name} (HTTP {response.status_code})")
        return response

    def watched_engines(*arguments: Any, **options: Any) -> Any:
        engines = type(searcher)._get_engines(searcher, *arguments, **options)
        for engine in engines:
            engine.http_client.request = partial(watched, engine.name, engine.http_client.request)
        return engines

    # ddgs takes an engine's refusal for an empty page, and has no public way to tell them apart.
    searcher: Any = DDGS(timeout=_DDGS_TIMEOUT_S)
    searcher._get_engines = watched_engines
    try:
        results = searcher.text(query, max_results=MAX_RESULTS)
    except DDGSException as error:
        if "No results found" not in str(error):
            raise ToolFailure(f"The search failed: {error}", "transient") from None
        if refusals:
            raise ToolFailure(
                f"The search was refused by {', '.join(sorted(refusals))}, so there may well be results. "
                "Try again later, or set a SearXNG server."
            ) from None
        return []
    return [Hit(hit.get("title", ""), hit.get("href", ""), hit.get("body", "")) for hit in results]
