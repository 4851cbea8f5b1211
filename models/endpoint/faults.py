"""Reads any model's exception and says what kind of fault it is."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from langchain_core import exceptions as langchain

from ...runtime.flow import CallTimeout
from ...state.errors import ModelError
from .errors import ContextOverflow, NotACompletion, StreamStalled, StreamUnfinished, ToolsRefused

Kind = Literal[
    "key", "forbidden", "credit", "not_found", "refused", "explained",  # no retry can help
    "rate_limit", "server", "connection", "empty", "stalled", "unfinished", "unknown",  # a retry may
    "timeout", "tools", "overflow", "bad_generation",
]  # fmt: skip

_BY_TYPE: tuple[tuple[type[BaseException], Kind], ...] = (
    (CallTimeout, "timeout"),
    (ToolsRefused, "tools"),
    (ContextOverflow, "overflow"),
    (ModelError, "explained"),
    (RecursionError, "bad_generation"),  # a client's parser, on arguments nested too deeply
    (NotACompletion, "empty"),
    (StreamStalled, "stalled"),
    (StreamUnfinished, "unfinished"),
    (langchain.IncompleteStreamError, "unfinished"),
)
_STATUS_BY_TYPE = (
    (langchain.ModelAuthenticationError, 401),
    (langchain.ModelPermissionDeniedError, 403),
    (langchain.ModelNotFoundError, 404),
    (langchain.ModelRateLimitError, 429),
    (langchain.ModelInvalidRequestError, 400),
    (langchain.ModelAPIError, 500),
)
_BY_STATUS: dict[int, Kind] = {
    401: "key", 402: "credit", 403: "forbidden", 404: "not_found", 405: "not_found", 407: "connection",
    408: "server", 409: "server", 413: "overflow", 425: "server", 498: "server", 499: "server",
}  # fmt: skip
# Codes, never wording: some endpoints describe a passing limit as an exceeded quota.
_BILLING_CODES = {
    "insufficient_quota", "billing_hard_limit_reached", "billing_not_active", "insufficient_user_quota",
    "exceeded_current_quota_error", "arrearage", "1113",
}  # fmt: skip
_KEY_CODES = {"invalid_api_key", "authentication_error", "unauthenticated"}
_BAD_KEY = re.compile(
    r"api key not valid|(?:invalid|incorrect) api[ _-]?key|pass a valid api key"
    r"|could not resolve authentication",  # anthropic's client, given no key
    re.I,
)
# Anthropic's 400, and the quotas of Gemini that a wait does not refill (google.rpc.QuotaFailure).
_USED_UP = re.compile(r"credit balance is too low|quotaId\W+\w*PerDay|limit: 0\b")
# OpenAI's 429 and Groq's 413 for one request that is larger than a whole minute's allowance.
_ALLOWANCE = re.compile(r"\bLimit:? (\d+), (?:Used:? \d+, )?Requested:? ~?(\d+)")
# A 500 for the model's own malformed call: Ollama's parsers (tools/, model/parsers/), and llama.cpp's.
_MALFORMED_CALL = re.compile(
    r"error parsing tool call|XML syntax error|failed to parse (?:XML|JSON|input at pos)"
    r"|tool call parsing failed|invalid character .{1,8} (?:after|in) ",
    re.I,
)
# OpenAI and Groq say "try again in 1m2.5s", Azure "retry after 6 seconds", and Gemini sends a RetryInfo.
_STATED_WAIT = re.compile(r"(?:(?:try again|retry) (?:in|after) |retryDelay\W+)((?:[\d.]+ ?[a-z]+)+)", re.I)
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}
_THROTTLED = re.compile(r"rate[ _-]?limit|throttl|too many requests|too many tokens,? please wait", re.I)
_OVERFLOW = re.compile(
    r"maximum context length|context[ _]length[ _]exceeded|exceeds? (?:the )?(?:\S+ ){0,3}context"
    r"|exceed_context_size|contextwindowexceeded|(?:prompt|input) (?:is )?too long|range of input length"
    r"|maximum (?:allowed input|prompt|model) length|input token count.{0,40}exceeds|no user query found"
    r"|exceeded model token limit|reduce the length of the messages|prompt exceeds max length"
    r"|(?:longer|greater) than the (?:\S+ )?context length|context length of only"
    r"|(?:上下文|输入|prompt).{0,8}(?:超长|过长|超过|超出)",
    re.I,
)
_STATED_LIMIT = re.compile(
    r"(?:n_ctx\W+|(?:context|input|prompt|model) (?:length|window|size|limit)(?: is| of)?(?: only)?[ :(]+"
    r"|tokens allowed \(|model with |token limit:? |limit of |should be \[\d+, ?|tokens > )(\d[\d,]{2,})",
    re.I,
)
_TOOLS = r"""['"`]?(?:tools|tool[ _-](?:use|call(?:s|ing)?)|function[ _-]call(?:s|ing)?)\b(?!\.\w|\[)['"`]?"""
_NO_TOOLS = re.compile(
    rf"(?:not|n't|that) support (?:the )?{_TOOLS}|enable-auto-tool-choice|tools param requires"
    rf"|(?<!parallel )(?<!\w){_TOOLS} (?:\w+ )?(?:is |are )?(?:currently )?(?:not |un)(?:supported|enabled)"
    rf"|(?:unsupported|unrecognized|unknown) (?:\w+ ){{0,2}}\w+:? {_TOOLS}"
    r'|extra_forbidden.{0,30}"tools"\]|不支持.{0,6}(?:工具|函数|tools|function)',
    re.I,
)
_NETWORK = re.compile(r"Connect|Timeout|RemoteProtocol|ReadError|WriteError|Proxy")
_MAX_TEXT = 4000


@dataclass(frozen=True)
class Fault:
    kind: Kind
    text: str  # the endpoint's own words; they may quote the key
    status: int | None = None
    param: str | None = None
    retry_after_s: float | None = None
    limit: int | None = None
    generation: str = ""


def read_fault(error: BaseException) -> Fault:
    for error_type, kind in _BY_TYPE:
        if isinstance(error, error_type):
            return Fault(kind, str(error), limit=getattr(error, "limit", None))
    fields = _error_fields(error)
    text = _describe(error, fields)
    status = _status(error, fields)
    evidence = f"{text} {_as_text(fields)}"
    kind = _classify(error, status, fields, evidence)
    # The prompt's own size may be stated too, and it is the larger number.
    sizes = [int(size.replace(",", "")) for size in _STATED_LIMIT.findall(evidence)]
    sizes += filter(None, [_allowance_exceeded(evidence)])
    generation = fields.get("failed_generation") or ""
    if not isinstance(generation, str):
        generation = json.dumps(generation, ensure_ascii=False)
    return Fault(
        kind,
        text,
        status,
        param=str(fields.get("param") or "") or None,
        retry_after_s=_retry_after(error) or _stated_wait(evidence),
        limit=min(sizes) if sizes and kind == "overflow" else None,
        generation=generation,
    )


def _classify(error: BaseException, status: int | None, fields: Mapping[str, Any], evidence: str) -> Kind:
    codes = {str(fields.get(name)).lower() for name in ("code", "type", "status")}
    if "tool_use_failed" in codes or "failed_generation" in fields:
        return "bad_generation"
    if status in (None, 500) and _MALFORMED_CALL.search(evidence):
        return "bad_generation"
    if codes & _BILLING_CODES or _USED_UP.search(evidence):
        return "credit"
    if _allowance_exceeded(evidence):
        return "overflow"
    if status in (401, 402):
        return _BY_STATUS[status]
    # A 413 that names a rate limit is one request above the allowance, and waiting will not shrink it.
    if status == 429 or (status != 413 and _THROTTLED.search(evidence)):
        return "rate_limit"
    if codes & _KEY_CODES or _BAD_KEY.search(evidence):
        return "key"
    if isinstance(error, langchain.ContextOverflowError) or _OVERFLOW.search(evidence):
        return "overflow"
    if _NO_TOOLS.search(evidence) or (fields.get("param") == "tools" and "unsupported_parameter" in codes):
        return "tools"
    if status:
        return _BY_STATUS.get(status, "server" if status >= 500 else "refused")
    if any(_NETWORK.search(base.__name__) for cause in _causes(error) for base in type(cause).__mro__):
        return "connection"
    if "invalid_request_error" in codes:
        return "refused"
    return "server" if fields else "unknown"


def _allowance_exceeded(evidence: str) -> int | None:
    stated = _ALLOWANCE.search(evidence)
    return int(stated[1]) if stated and 0 < int(stated[1]) < int(stated[2]) else None


def _error_fields(error: BaseException) -> Mapping[str, Any]:
    """The innermost error object: Gemini wraps it in a list, and most others in `error`."""
    bodies = (vars(cause).get(name) for cause in _causes(error) for name in ("body", "details"))
    body = next(filter(None, bodies), None)  # `details` is google.genai's name
    if body is None and error.args and isinstance(error.args[0], Mapping):
        body = error.args[0]
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, Mapping) and isinstance(body.get("error"), Mapping):
        body = body["error"]
    if isinstance(body, Mapping):
        return body
    return {"message": str(body)} if body else {}


def _describe(error: BaseException, fields: Mapping[str, Any]) -> str:
    if not fields:
        *_, root = _causes(error)
        text = f"{type(error).__name__}: {error}"
        return (text if str(root) in text else f"{text} {root}")[:_MAX_TEXT]
    said = next((fields[name] for name in ("message", "msg", "detail", "error") if fields.get(name)), fields)
    metadata = fields.get("metadata")  # a router keeps the provider's own words here
    upstream = metadata.get("raw") if isinstance(metadata, Mapping) else None
    return " ".join(_as_text(part) for part in (said, upstream) if part)


def _as_text(value: Any) -> str:
    if not isinstance(value, str):
        value = json.dumps(_no_echo(value), ensure_ascii=False, default=str)
    return str(value)[:_MAX_TEXT]


def _no_echo(value: Any) -> Any:
    """Validation errors quote the request under `input`, and its words must not decide the kind."""
    if isinstance(value, Mapping):
        return {name: _no_echo(item) for name, item in value.items() if name != "input"}
    return [_no_echo(item) for item in value] if isinstance(value, list) else value


def _status(error: BaseException, fields: Mapping[str, Any]) -> int | None:
    candidates = (
        getattr(error, "status_code", None),
        getattr(getattr(error, "response", None), "status_code", None),
        *(fields.get(name) for name in ("code", "status", "status_code")),
        *(status for error_type, status in _STATUS_BY_TYPE if isinstance(error, error_type)),
    )
    statuses = [int(str(code)) for code in candidates if re.fullmatch(r"[345]\d\d", str(code))]
    return statuses[0] if statuses else None


def _retry_after(error: BaseException) -> float | None:
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", value := str(headers.get(name, "")).strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _stated_wait(evidence: str) -> float | None:
    waits = []
    for duration in _STATED_WAIT.findall(evidence):
        parts = re.findall(r"(\d+(?:\.\d+)?) ?([a-z]{1,3})", duration.lower())
        waits.append(sum(float(number) * _SECONDS.get(unit, 0) for number, unit in parts))
    return max(waits, default=None) or None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error is None:
            return
        yield error
        error = error.__cause__
