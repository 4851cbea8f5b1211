"""What an endpoint's refusals teach, and how each lesson changes a request.

Nothing here knows a model's name: a lesson is learnt from the refusal alone.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple, TypeAlias

from .faults import Fault


class Habit(Enum):
    ALWAYS_STREAM = auto()
    NEVER_STREAM = auto()
    NO_THINKING = auto()
    SHORT_IDS = auto()
    FILL_REASONING = auto()
    FILL_SIGNATURES = auto()
    VALID_UNICODE = auto()
    NO_USER_AFTER_TOOL = auto()
    NO_SYSTEM_ROLE = auto()


class Drop(NamedTuple):
    """Leave out a parameter, or with `in_history` a field of the replayed turns."""

    name: str
    in_history: bool = False


Lesson: TypeAlias = Habit | Drop
Quirks: TypeAlias = frozenset[Lesson]
Payload: TypeAlias = dict[str, Any]

_TWINS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ESSENTIAL = {"model", "messages", "tools", "stream", "extra_body", "extra_headers", "extra_query", "timeout"}
_TURN_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"}
_EVERYDAY_WORDS = {"n", "user", "name", "store", "text", "include", "reasoning", "metadata", "provider"}
# Google's documented stand-in for a call that the model did not sign.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}

ROLE_ORDER = re.compile(
    r"must alternate|alternate between|role .?user.? after role .?tool|cannot be provided in the same turn",
    re.I,
)
_NO_SYSTEM = re.compile(
    r"system (?:role|messages?) (?:\w+ )?not supported|not support .?system|developer instruction is not",
    re.I,
)
_STREAM_ONLY = re.compile(r"enable_thinking|only supports? stream|stream.? must be (?:set to )?true", re.I)
_NO_STREAM = re.compile(
    r"verified to stream|not support .?stream(?:ing)?\b|\bstream(?:ing)?\b.{0,30}not support", re.I
)
_BAD_ID = re.compile(
    r"tool.?call.?id.*(?:length of 9|a-z)|\.id.{0,40}(?:too long|should match pattern)", re.I
)
_LACKING = re.compile(r"missing|must be passed|required|lacks", re.I)
_UNWANTED = re.compile(
    r"unsupported|not support|unrecognized|unknown (?:param|field)|unexpected keyword", re.I
)


def lessons(fault: Fault, sent: Mapping[str, Any]) -> Iterator[Lesson]:
    """What may cure this refusal of the request `sent`, likeliest first."""
    text = fault.text
    if "surrogates not allowed" in text:
        yield Habit.VALID_UNICODE
    if fault.kind not in ("refused", "server", "unknown"):
        return
    if ROLE_ORDER.search(text):
        yield from (Habit.NO_USER_AFTER_TOOL, Habit.NO_SYSTEM_ROLE)
        return
    if _NO_SYSTEM.search(text):
        yield Habit.NO_SYSTEM_ROLE
    # Gateways pass refusals on as 500s, but a passing failure must not cost a parameter for good.
    if fault.kind != "refused" and not _UNWANTED.search(text):
        return
    if not sent.get("stream") and _STREAM_ONLY.search(text) and not _UNWANTED.search(text):
        yield Habit.ALWAYS_STREAM
    if sent.get("stream") and (fault.param == "stream" or _NO_STREAM.search(text)):
        yield Habit.NEVER_STREAM
    if re.search("enable_thinking.*false", text, re.I):
        yield Habit.NO_THINKING
    if _BAD_ID.search(text):
        yield Habit.SHORT_IDS
    if re.search("thought.?signature", text, re.I):
        yield Habit.FILL_SIGNATURES
    elif "reasoning_content" in text and _LACKING.search(text):
        yield Habit.FILL_REASONING
    else:
        yield from (Drop(name, in_history=True) for name in _named(fault, _history_fields(sent)))
    parameters = {*sent, *(sent.get("extra_body") or ())} - _ESSENTIAL
    yield from map(Drop, _named(fault, parameters))


def _history_fields(sent: Mapping[str, Any]) -> set[str]:
    return {name for part in _parts(sent.get("messages", ())) for name in part} - _TURN_FIELDS


def _parts(turns: Any) -> Iterator[Payload]:
    for turn in turns:
        yield turn
        yield from turn.get("tool_calls") or ()


def _named(fault: Fault, names: set[str]) -> list[str]:
    """Those of `names` that the fault mentions, in its order."""
    text = f"'{fault.param}' {fault.text}"
    found = {}
    for name in names:
        word = rf"""['"`.]{name}['"`]""" if name in _EVERYDAY_WORDS else rf"\b{re.escape(name)}\b"
        if mention := re.search(word, text, re.I | re.A):
            found[name] = mention.start()
    return sorted(found, key=found.__getitem__)


def adapt(payload: Payload, quirks: Quirks) -> None:
    """Apply what was learnt to a chat-completions request, which owns its turns and `extra_body`."""
    dropped = {lesson.name for lesson in quirks if isinstance(lesson, Drop) and not lesson.in_history}
    for part in (payload, payload["extra_body"]):
        for name in dropped & part.keys():
            value = part.pop(name)
            if name in _TWINS and _TWINS[name] not in dropped:
                part[_TWINS[name]] = value
    if Habit.NO_THINKING in quirks and not payload["stream"]:
        payload["extra_body"]["enable_thinking"] = False
    for turn in payload["messages"] if quirks else ():
        _adapt_turn(turn, quirks)
    if Habit.VALID_UNICODE in quirks:
        text = json.dumps(payload["messages"], ensure_ascii=False)
        payload["messages"] = json.loads(text.encode(errors="replace"))


def _adapt_turn(turn: Payload, quirks: Quirks) -> None:
    if calls := turn.get("tool_calls"):
        if Habit.FILL_REASONING in quirks:
            turn["reasoning_content"] = turn.get("reasoning_content") or " "
        if Habit.FILL_SIGNATURES in quirks:
            calls[0].setdefault("extra_content", _UNSIGNED)
    for part in _parts([turn]):
        for name in list(part):
            if Drop(name, in_history=True) in quirks:
                del part[name]
            elif name in ("id", "tool_call_id") and Habit.SHORT_IDS in quirks:
                part[name] = _short_id(str(part[name]))


def _short_id(call_id: str) -> str:
    fits = re.fullmatch("[A-Za-z0-9]{9}", call_id)
    return call_id if fits else hashlib.sha256(call_id.encode()).hexdigest()[:9]


def notice(lesson: Lesson, model: str) -> str | None:
    """Tell the user when a setting of theirs no longer applies."""
    if isinstance(lesson, Habit) or lesson.in_history or lesson.name in ("stop", "stream_options", *_TWINS):
        return None
    return f"{model} refuses the parameter {lesson.name}, so it is no longer sent."
