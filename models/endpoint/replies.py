"""Turns what a model returned into the message that the graph may trust, and replays its extras."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.tool import invalid_tool_call, tool_call

from ..messages import EXTRAS, EXTRAS_VERSION, calls_of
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
    changes: Json = {}
    kwargs = message.additional_kwargs | {name: fields[name] for name in _REASONING if name in fields}
    named = [call for call in raw_calls if call.name]
    whole = [(call, args) for call in named if (args := read_arguments(call.arguments)) is not None]
    broken = [call for call in named if read_arguments(call.arguments) is None]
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


def truncation_notice(message: AIMessage, sent: Mapping[str, Any]) -> str | None:
    read = message.usage_metadata["input_tokens"] if message.usage_metadata else 0
    texts = [turn["content"] for turn in sent.get("messages", ()) if isinstance(turn.get("content"), str)]
    if not read or read * 2 * _CHARS_PER_TOKEN > sum(map(len, texts)):
        return None
    # Padding and rules take very few tokens.
    estimate = sum(len(re.sub(r"([\s=_*#.-])\1{3,}", " ", text)) for text in texts) // _CHARS_PER_TOKEN
    if estimate < max(_SMALLEST_CHECKED_PROMPT, 2 * read):
        return None
    return (
        f"The endpoint read only {read} tokens of a much longer prompt, so it has probably truncated it. "
        "Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or set REACT_CONTEXT_TOKENS."
    )
