"""Turns what a model returned into the message that the graph may trust, and replays its extras."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call

from ..messages import EXTRAS, EXTRAS_VERSION, calls_of, with_calls
from ..parsing.binding import TOO_DEEP, is_too_deep
from .transcript import REASONING_TEXTS, Json, RawCall, read_arguments

# Kept in `additional_kwargs` under their own names, as vendors' clients keep them.
_REASONING = (*REASONING_TEXTS, "reasoning_details")
_NOT_WHOLE = "The arguments are cut off, or are not one JSON object."
_SHORTEST_FRAGMENT = 3
_SMALLEST_CHECKED_PROMPT = 2048
_CHARS_PER_TOKEN = 4


def settle(message: BaseMessage, raw_calls: Sequence[RawCall], fields: Mapping[str, Any]) -> AIMessage:
    """Judge each call by its raw text, if that was seen: parsing a stream completes cut-off JSON."""
    if not isinstance(message, AIMessage):
        message = AIMessage(message if isinstance(message, str) else message.content)
    if not raw_calls and any(is_too_deep(call["args"]) for call in message.tool_calls):
        return _without_deep_arguments(message)
    changes: Json = {}
    kwargs = message.additional_kwargs | {name: fields[name] for name in _REASONING if name in fields}
    read = [(call, read_arguments(call.arguments)) for call in raw_calls if call.name]
    whole = [(call, args) for call, args in read if args is not None]
    broken = [call for call, args in read if args is None]
    if raw_calls:
        changes["tool_calls"] = [tool_call(name=call.name, args=args, id=call.id) for call, args in whole]
        changes["invalid_tool_calls"] = [
            invalid_tool_call(name=call.name, args=call.arguments, id=call.id, error=_NOT_WHOLE)
            for call in broken
        ]
    call_fields = [call.fields for call, _ in whole] + [call.fields for call in broken]
    others = {name: value for name, value in fields.items() if name not in _REASONING}
    if others or any(call_fields):
        kwargs[EXTRAS] = {"version": EXTRAS_VERSION, "message": others, "calls": call_fields}
    return message.model_copy(update=changes | {"additional_kwargs": kwargs})


def _without_deep_arguments(message: AIMessage) -> AIMessage:
    """No checkpoint or log could hold them."""
    deep = [call for call in message.tool_calls if is_too_deep(call["args"])]
    whole = [call for call in message.tool_calls if not is_too_deep(call["args"])]
    emptied = [tool_call(name=call["name"], args={}, id=call["id"]) for call in deep]
    broken = [invalid_tool_call(name=call["name"], id=call["id"], error=TOO_DEEP) for call in deep]
    changes = {"tool_calls": whole, "invalid_tool_calls": [*broken, *message.invalid_tool_calls]}
    return with_calls(message, whole + emptied).model_copy(update=changes)


def restore_extras(turns: Sequence[Json], messages: Sequence[BaseMessage]) -> None:
    """Put back on each assistant turn of a request what LangChain left out of it."""
    replies = (message for message in messages if isinstance(message, AIMessage))
    for turn, reply in zip((turn for turn in turns if turn["role"] == "assistant"), replies, strict=False):
        kwargs = reply.additional_kwargs
        turn.update({name: kwargs[name] for name in _REASONING if name in kwargs})
        extras = kwargs.get(EXTRAS)
        if isinstance(extras, dict) and extras.get("version") == EXTRAS_VERSION:
            parts = [turn, *turn.get("tool_calls", ())]
            for part, fields in zip(parts, [extras["message"], *extras["calls"]], strict=False):
                part.update(fields | part)


def stopped_while_thinking(message: AIMessage) -> bool:
    """A stop word matched inside the reasoning, so the reply proper never began."""
    if calls_of(message):
        return False
    text = message.text.strip()
    unbegun = not text or (text.startswith("<think>") and "</think>" not in text)
    return unbegun and message.response_metadata.get("finish_reason") == "stop"


def without_stop_fragment(text: str, stop: Sequence[str]) -> str:
    """Some servers leave the first tokens of the stop word, alone on the last line."""
    body, _, last = text.rstrip().rpartition("\n")
    if body and len(last) >= _SHORTEST_FRAGMENT and any(word.strip().startswith(last) for word in stop):
        return body
    return text


def truncation_notice(message: AIMessage, sent: Sequence[BaseMessage]) -> str | None:
    """Some servers drop the start of a long prompt, and only their count of tokens shows it."""
    read = _tokens_read(message)
    if not read or read * _CHARS_PER_TOKEN > sum(len(turn.text) for turn in sent):
        return None
    estimate = _estimate(sent)
    replies = [at for at, turn in enumerate(sent) if _tokens_read(turn)]
    # The count did not grow with the prompt, so a smaller shortfall is proof enough.
    stood_still = replies and read < _tokens_read(sent[replies[-1]]) + _estimate(sent[replies[-1] :]) / 2
    if estimate < max(_SMALLEST_CHECKED_PROMPT, read * (1.35 if stood_still else 2)):
        return None
    return (
        "The endpoint read only part of the prompt, so it has probably truncated it. Raise the server's "
        "context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or set REACT_CONTEXT_TOKENS."
    )


def _tokens_read(message: BaseMessage) -> int:
    usage = message.usage_metadata if isinstance(message, AIMessage) else None
    return usage["input_tokens"] if usage else 0


def _estimate(messages: Sequence[BaseMessage]) -> int:
    """Padding and rules take very few tokens."""
    return sum(len(re.sub(r"([\s=_*#.-])\1{3,}", " ", turn.text)) for turn in messages) // _CHARS_PER_TOKEN
