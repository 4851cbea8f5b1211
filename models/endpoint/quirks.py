"""What an endpoint's refusals teach, and how each lesson changes a request.

To add a quirk, name a Habit, give the words of its refusal in `_SIGNS`, and apply it: to the raw request in
`adapt`, to the order of turns in `turns`, or to the client's fields in `backend`. No model is known by name.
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
    TEXT_RESULTS = auto()
    RESPONSES_API = auto()
    NO_REASONING = auto()


class Drop(NamedTuple):
    """Leave out a parameter, or with `in_history` a field of the replayed turns."""

    name: str
    in_history: bool = False


Lesson: TypeAlias = Habit | Drop
Quirks: TypeAlias = frozenset[Lesson]
Payload: TypeAlias = dict[str, Any]

_TWINS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_OUR_OWN = {"stop", "stream_options", "cache_control", *_TWINS}
_ESSENTIAL = {"model", "messages", "tools", "stream", "extra_body", "extra_headers", "extra_query", "timeout"}
_TURN_FIELDS = {"role", "content", "tool_calls", "tool_call_id", "id", "type", "function"}
_EVERYDAY_WORDS = {"n", "user", "name", "store", "text", "include", "reasoning", "metadata", "provider"}
# Google's stand-in for a call that the model did not sign (langchain_google_genai uses it too).
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}

ROLE_ORDER = "must alternate|alternate between|user.? after role .?tool|cannot be provided in the same turn"
_LACKING = "missing|must be passed|required|lacks"
_UNWANTED = "unsupported|not support|unrecognized|unknown (?:param|field)|unexpected keyword"
# Each habit and the words that call for it, likeliest first, with who says them.
_SIGNS = (
    # Python's own encoder, on half of a surrogate pair.
    (Habit.VALID_UNICODE, "surrogates not allowed"),
    # OpenAI, for the pro and codex models, and from gpt-5.4 on for tools together with reasoning.
    (Habit.RESPONSES_API, "(?:use|only supported in|only available (?:in|on)) (?:the )?/?v1/responses"),
    # Mistral's API, Bedrock, and the chat templates of Gemma and Mistral.
    (Habit.NO_USER_AFTER_TOOL, ROLE_ORDER),
    (Habit.NO_SYSTEM_ROLE, ROLE_ORDER),
    (Habit.NO_SYSTEM_ROLE, r"system (?:role|messages?) (?:\w+ )?not supported|not support .?system"),
    (Habit.NO_SYSTEM_ROLE, "developer instruction is not"),  # Gemma on Google's API
    # OpenAI and Groq, on an image in a tool's result.
    (Habit.TEXT_RESULTS, r"only allowed for messages with role .user|content.? must be a string"),
    # DashScope, for the open Qwen3 models.
    (Habit.ALWAYS_STREAM, rf"^(?!.*(?:{_UNWANTED})).*(?:enable_thinking|stream.? must be (?:set to )?true)"),
    (Habit.ALWAYS_STREAM, "only supports? stream"),
    (Habit.NO_THINKING, "enable_thinking.*false"),
    # OpenAI, to an organisation that is not verified.
    (Habit.NEVER_STREAM, r"verified to stream|not support .?stream(?:ing)?\b"),
    (Habit.NEVER_STREAM, r"\bstream(?:ing)?\b.{0,30}not support"),
    # Mistral wants nine letters or digits; OpenAI and Anthropic bound an id's length and characters.
    (Habit.SHORT_IDS, r"tool.?call.?id.*(?:length of 9|a-z)|\.id.{0,40}(?:too long|should match pattern)"),
    # Gemini 3 on its OpenAI-compatible endpoint.
    (Habit.FILL_SIGNATURES, "thought.?signature"),
    # DeepSeek and Kimi in thinking mode.
    (Habit.FILL_REASONING, rf"reasoning_content.*(?:{_LACKING})|(?:{_LACKING}).*reasoning_content"),
)


def lessons(fault: Fault, sent: Mapping[str, Any], known: Quirks = frozenset()) -> Iterator[Lesson]:
    """What may cure this refusal of the request `sent`, likeliest first."""
    if Habit.RESPONSES_API in known and fault.kind == "not_found":
        yield Habit.NO_REASONING  # a gateway with no such route; OpenAI's refusal names this other way
    if fault.kind not in ("refused", "not_found", "tools", "server", "unknown"):
        return
    habits = [habit for habit, words in _SIGNS if re.search(words, fault.text, re.I | re.S)]
    if fault.param == "stream":
        habits.append(Habit.NEVER_STREAM)
    in_force = Habit.ALWAYS_STREAM if sent.get("stream") else Habit.NEVER_STREAM
    yield from (habit for habit in habits if habit is not in_force)
    # Gateways pass refusals on as 500s, but a passing failure must not cost a parameter for good.
    is_unwanted = fault.kind in ("server", "unknown") and re.search(_UNWANTED, fault.text, re.I)
    if fault.kind == "refused" or is_unwanted:
        if not {Habit.FILL_SIGNATURES, Habit.FILL_REASONING} & set(habits):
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
    if Habit.FILL_REASONING in quirks and turn["role"] == "assistant":
        turn["reasoning_content"] = turn.get("reasoning_content") or " "
    if Habit.FILL_SIGNATURES in quirks and turn.get("tool_calls"):
        turn["tool_calls"][0].setdefault("extra_content", _UNSIGNED)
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
    if lesson is Habit.NO_REASONING:
        return f"{model} runs with its reasoning off, since the endpoint has no Responses API."
    if isinstance(lesson, Habit) or lesson.in_history or lesson.name in _OUR_OWN:
        return None
    return f"{model} refuses the parameter {lesson.name}, so it is no longer sent."
