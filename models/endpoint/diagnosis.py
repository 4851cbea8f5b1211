"""Tests an endpoint from the outside in, and finds the first thing that is wrong."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage

from ...runtime.flow import run_flow
from ..client import ModelClient
from ..types import Prompt, Response, ToolSpec
from .advice import cause, cure, proxy_for, public_url
from .backend import Backend
from .faults import Fault, read_fault

LISTING_TIMEOUT_S = 10.0
_NAMES_SHOWN = 12
_NO_MODEL = re.compile(r"model.{0,80}not (?:found|exist)|(?:invalid|unknown|no such) model|模型不存在", re.I)
_HELLO = "Reply with the one word: ready"
_ADD = ToolSpec(
    "add",
    "Add two numbers.",
    {
        "type": "object",
        "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
        "required": ["a", "b"],
    },
)


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warn", "fail", "skip"]
    detail: str
    cure: str = ""


class Diagnosis:
    def __init__(self, model: BaseChatModel, timeout_s: float) -> None:
        backend = Backend(model)
        self._name, self._url, self._secrets = backend.name, backend.vendor.url, backend.secrets
        self._vendor = backend.vendor
        self._client = ModelClient(model)
        self._timeout_s = timeout_s

    def offered_names(self) -> str:
        listing = self._offered()
        return "" if isinstance(listing, Fault) else _offer(listing)

    def checks(self, other_names: Sequence[str], protocol: str) -> Iterator[Check]:
        """Connection, key, model, reply and tools, up to the first failure.

        A real request decides. The model list only helps to explain: many endpoints have none, or
        serve it without a key.
        """
        listing = self._offered()
        unreachable = isinstance(listing, Fault) and listing.kind == "connection"
        reply = listing if unreachable else self._ask(Prompt([HumanMessage(_HELLO)]))
        names = [] if isinstance(listing, Fault) else listing
        failure = self._blame(reply, names) if isinstance(reply, Fault) else None
        for check in (self._connection(), Check("key", "ok", "not refused"), self._model(names, other_names)):
            if failure and failure.name == check.name:
                break
            yield check
        if failure:
            yield failure
        elif isinstance(reply, Response):
            yield _shape(reply)
            yield self._tools(protocol)

    def _ask(self, prompt: Prompt) -> Response | Fault:
        try:
            return run_flow(self._client.call(prompt, {}, timeout_s=self._timeout_s, retry=False))
        except Exception as error:
            return read_fault(error)

    def _offered(self) -> list[str] | Fault:
        try:
            return self._vendor.model_names(min(self._timeout_s, LISTING_TIMEOUT_S))
        except Exception as error:
            return read_fault(error)

    def _probe(self, url: str, path: str, key: str, body: Any = None) -> list[Any] | Fault:
        """One request, whose reply must hold a list under `key`."""
        timeout_s = self._timeout_s if body else min(self._timeout_s, LISTING_TIMEOUT_S)
        sdk = self._vendor.model.root_client.with_options(base_url=url, max_retries=0, timeout=timeout_s)
        try:
            reply = sdk.post(path, cast_to=object, body=body) if body else sdk.get(path, cast_to=object)
        except Exception as error:
            return read_fault(error)
        found = reply.get(key) if isinstance(reply, dict) else None
        return found if isinstance(found, list) else Fault("empty", f"no {key} in the reply")

    def _blame(self, fault: Fault, names: list[str]) -> Check:
        detail, advice = f"The endpoint {cause(fault, self._secrets)}", cure(fault, self._vendor)
        proxied = self._url and proxy_for(self._url) and not names
        if fault.kind == "connection" or (proxied and fault.status in (403, 502, 503, 504)):
            return Check("connection", "fail", detail, advice)
        if fault.kind in ("key", "credit", "forbidden"):
            return Check("key", "fail", detail, advice)
        if fault.kind == "timeout":
            return Check("reply", "fail", detail, "If the model is slow to load, raise --timeout.")
        if fault.kind == "rate_limit":
            return Check("reply", "fail", detail, advice)
        if better := self._working_url(has_listing=bool(names)):
            return Check("connection", "fail", detail, f"Set REACT_BASE_URL to {public_url(better)}")
        unlisted = names and self._name not in names
        if fault.kind in ("not_found", "refused", "server") and (unlisted or _NO_MODEL.search(fault.text)):
            close = get_close_matches(self._name, names, n=1)
            hint = f"Did you mean {close[0]}? " if close else ""
            advice = f"{hint}Set REACT_MODEL to a model of this endpoint. {_offer(names)}".strip()
            return Check("model", "fail", f"{self._name} {cause(fault, self._secrets)}", advice)
        return Check("connection" if fault.kind == "not_found" else "reply", "fail", detail, advice)

    def _working_url(self, has_listing: bool) -> str | None:
        """Try the usual slips of the path, on the same host."""
        if not self._url or self._vendor.url_setting != "REACT_BASE_URL":
            return None
        parts = urlsplit(self._url.rstrip("/"))
        stem = re.sub(r"(/v1|/chat/completions|/completions|/models)+$", "", parts.path)
        hello = {"model": self._name, "messages": [{"role": "user", "content": _HELLO}]}
        for path in (path for path in (f"{stem}/v1", stem) if path != parts.path):
            url = parts._replace(path=path).geturl()
            if not has_listing:
                listing = self._probe(url, "/models", "data")
                if not isinstance(listing, Fault) or listing.kind == "key":
                    return url
            choices = self._probe(url, "/chat/completions", "choices", hello)
            if choices and not isinstance(choices, Fault):
                return url
        return None

    def _connection(self) -> Check:
        if not self._url:
            return Check("connection", "ok", "made by the provider's own package")
        proxy = proxy_for(self._url)
        route = f"through the proxy in {proxy}" if proxy else "with no proxy"
        return Check("connection", "ok", f"reached {public_url(self._url)} {route}")

    def _model(self, names: list[str], other_names: Sequence[str]) -> Check:
        if names and (unlisted := [name for name in other_names if name not in names]):
            detail = f"{self._name} is there, but the endpoint does not list {', '.join(unlisted)}"
            return Check("model", "warn", detail, f"Check the spelling. {_offer(names)}")
        return Check("model", "ok", self._name)

    def _tools(self, protocol: str) -> Check:
        if protocol == "text":
            return Check("tools", "skip", "the text protocol is set")
        reply = self._ask(Prompt([HumanMessage("Use the add tool to add 1234 and 5678.")], [_ADD]))
        if isinstance(reply, Response):
            if reply.message.tool_calls:
                return Check("tools", "ok", "native tool calls work")
            detail = "the endpoint accepts tools, but the model made no valid call"
            return Check("tools", "warn", detail, "If runs do not use tools, set REACT_PROTOCOL=text.")
        if reply.kind != "tools":
            detail = f"With tools, the endpoint {cause(reply, self._secrets)}"
            return Check("tools", "fail", detail, "Set REACT_PROTOCOL=text, or use another model.")
        if protocol == "native":
            return Check("tools", "fail", reply.text, "Unset REACT_PROTOCOL, so that text is used.")
        return Check("tools", "warn", reply.text, "Runs use the text protocol; nothing needs changing.")


def _shape(response: Response) -> Check:
    reply = response.message
    if not reply.text.strip() and not reply.tool_calls:
        advice = "Check the server's chat template and output limit, or use another model."
        return Check("reply", "warn", "the reply has a choice, but no text", advice)
    if response.notices:
        return Check("reply", "warn", " ".join(response.notices), "Remove that setting to save a request.")
    if not reply.usage_metadata:
        advice = "Bound runs by steps or time, since token counts are not reliable here."
        return Check("reply", "warn", "the reply reports no token usage", advice)
    return Check("reply", "ok", "a reply with text and token usage")


def _offer(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f"It offers {', '.join(names[:_NAMES_SHOWN])}{more}." if names else ""
