"""Turns what a model returned into the message that the graph may trust, and replays its extras."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, InvalidToolCall, ToolCall
from langchain_core.messages.tool import invalid_tool_call, tool_call

from .transcript import REASONING_TEXTS, Json, RawCall, read_arguments

# Stored in `additional_kwargs`: reasoning under its own names, and under EXTRAS
# {"version": 1, "message": {field: value}, "calls": [{field: value}, ...]}, the calls by position.
EXTRAS, EXTRAS_VERSION = "endpoint_extras", 1
_REASONING = (*REASONING_TEXTS, "reasoning_details")
_NOT_WHOLE = "The arguments are cut off, or are not one JSON object."
_SHORTEST_FRAGMENT = 3
_SMALLEST_CHECKED_PROMPT = 2048
_CHARS_PER_TOKEN = 4


def settle(message: BaseMessage, raw_calls: Sequence[RawCall], fields: Mapping[str, Any]) -> AIMessage:
    """Judge each call by its raw text, if that was seen: parsing a stream completes cut-off JSON."""
    if not isinstance(message, AIMessage):
        message = AIMessage(message if isinstance(message, str) else message.content)
    metadata = dict(message.response_metadata)
    if reason := metadata.get("finish_reason") or metadata.get("stop_reason") or metadata.get("done_reason"):
        metadata["finish_reason"] = "length" if str(reason).lower() == "max_tokens" else reason
    ran_out = metadata.get("finish_reason") == "length"
    kwargs = message.additional_kwargs | {name: fields[name] for name in _REASONING if name in fields}
    if raw_calls:
        whole, broken, call_fields = _judge([call for call in raw_calls if call.name], ran_out)
        kwargs.pop("tool_calls", None)
    else:
        whole, call_fields = [call for call in message.tool_calls if call["name"]], []
        broken = [call for call in message.invalid_tool_calls if call["name"]]
        if ran_out and whole and not broken:
            cut = whole.pop()
            broken = [invalid_tool_call(name=cut["name"], args=None, id=cut["id"], error=_NOT_WHOLE)]
    others = {name: value for name, value in fields.items() if name not in _REASONING}
    if others or any(call_fields):
        kwargs[EXTRAS] = {"version": EXTRAS_VERSION, "message": others, "calls": call_fields}
    changes = {"tool_calls": whole, "invalid_tool_calls": broken, "response_metadata": metadata}
    return message.model_copy(update=changes | {"additional_kwargs": kwargs})


def _judge(calls: list[RawCall], ran_out: bool) -> tuple[list[ToolCall], list[InvalidToolCall], list[Json]]:
    whole, broken, whole_fields, broken_fields = [], [], [], []
    for call in calls:
        arguments = read_arguments(call.arguments)
        if arguments is None or (ran_out and call is calls[-1] and not call.arguments.strip()):
            broken.append(
                invalid_tool_call(name=call.name, args=call.arguments, id=call.id, error=_NOT_WHOLE)
            )
            broken_fields.append(call.fields)
        else:
            whole.append(tool_call(name=call.name, args=arguments, id=call.id))
            whole_fields.append(call.fields)
    return whole, broken, whole_fields + broken_fields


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
    if message.tool_calls or message.invalid_tool_calls:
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
