"""Reads and edits a provider's own message, in whichever vendor's shape it came."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from langchain_core.messages import AIMessage, InvalidToolCall, ToolCall

Ending = Literal["whole", "length", "filtered"]

# In `additional_kwargs`, what a compatible endpoint added to its reply and wants back:
# {"version": 1, "message": {field: value}, "calls": [{field: value}, ...]}, the calls by position.
EXTRAS, EXTRAS_VERSION = "endpoint_extras", 1

# Each kind of block, and the field of a model's profile that says whether the model takes it.
MEDIA = {
    "image": "image_inputs", "image_url": "image_inputs", "input_image": "image_inputs",
    "file": "pdf_inputs", "input_file": "pdf_inputs", "document": "pdf_inputs",
    "audio": "audio_inputs", "input_audio": "audio_inputs", "video": "video_inputs",
}  # fmt: skip
# Finish reasons of our own: for a server that could not parse the model's call, and one that gave no reason.
MALFORMED_CALL, NO_REASON = "tool_use_failed", "unknown"

_MALFORMED = {MALFORMED_CALL, "malformed_function_call", "unexpected_tool_call", "malformed_tool_use"}
_REASON_FIELDS = ("normalized_finish_reason", "finish_reason", "stop_reason", "stopReason", "done_reason")
_CUT_OFF = {
    "length", "incomplete",  # openai.types: Choice.finish_reason, ResponseStatus
    "max_tokens", "model_context_window_exceeded", "pause_turn",  # anthropic.types.StopReason
    "insufficient_system_resource",  # DeepSeek's API reference
    "model_length",  # Mistral's API reference
}  # fmt: skip
_FILTERED = {
    "content_filter", "refusal",  # OpenAI and Anthropic
    "safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "image_safety",
    "image_prohibited_content", "image_recitation",  # google.genai.types.FinishReason
    "content_filtered", "guardrail_intervened",  # Bedrock's Converse API
    "sensitive",  # Z.ai's API reference
}  # fmt: skip
# The content blocks that repeat a call, and the field of each that holds the call's id.
_CALL_BLOCKS = {
    "tool_use": "id",  # Anthropic, Bedrock
    "function_call": "call_id",  # OpenAI's Responses API
    "custom_tool_call": "call_id",
    "tool_call": "id",  # LangChain's standard blocks
    "tool_call_chunk": "id",
    "invalid_tool_call": "id",
}
_KEYED_BY_CALL_ID = ("__gemini_function_call_thought_signatures__", "__openai_function_call_ids__")


def ending_of(message: AIMessage) -> Ending:
    """Whether the model finished, was cut off by a limit, or was stopped by a filter or its own refusal."""
    reasons = _reasons(message)
    if reasons & _FILTERED:
        return "filtered"
    return "length" if reasons & _CUT_OFF else "whole"


def may_be_cut(message: AIMessage) -> bool:
    """Also true when a real provider did not say why the reply ended."""
    is_unsaid = "model_provider" in message.response_metadata and _reasons(message) <= {NO_REASON, "other"}
    return is_unsaid or ending_of(message) != "whole"


def lost_its_call(message: AIMessage) -> bool:
    """The model tried to make a call, and the server could not read it."""
    return bool(_reasons(message) & _MALFORMED)


def _reasons(message: AIMessage) -> set[str]:
    metadata = message.response_metadata
    return {str(metadata[name]).lower() for name in _REASON_FIELDS if metadata.get(name)}


def calls_of(message: AIMessage) -> list[ToolCall | InvalidToolCall]:
    return [*message.tool_calls, *message.invalid_tool_calls]


def with_calls(message: AIMessage, calls: Sequence[ToolCall]) -> AIMessage:
    """The message with `calls` in place of its own, and the message itself if they are the same.

    Thinking, signatures and item ids stay. Whatever repeated a call that is gone goes with it.
    """
    old = calls_of(message)
    if not message.invalid_tool_calls and list(map(_essence, old)) == list(map(_essence, calls)):
        return message
    origins = _origins(old, calls)
    successors = [calls[origins.index(at)] if at in origins else None for at in range(len(old))]
    changes = {
        "tool_calls": [ToolCall(name=c["name"], args=c["args"], id=c["id"], type="tool_call") for c in calls],
        "invalid_tool_calls": [],
        "content": _content(message.content, old, successors),
        "additional_kwargs": _kwargs(message.additional_kwargs, old, calls, origins),
    }
    return message.model_copy(update=changes)


def _essence(call: ToolCall | InvalidToolCall) -> tuple[object, ...]:
    return call["name"], call["args"], call["id"]


def _origins(old: Sequence[Any], calls: Sequence[Any]) -> list[int | None]:
    """For each call, the position of the old one that it stands for: by id, or else by name."""
    origins: list[int | None] = [None] * len(calls)
    free = list(range(len(old)))
    for field in ("id", "name"):
        for position, call in enumerate(calls):
            alike = [at for at in free if old[at][field] == call[field]]
            if alike and origins[position] is None:
                origins[position] = alike[0]
                free.remove(alike[0])
    return origins


def _content(content: Any, old: Sequence[Any], successors: Sequence[ToolCall | None]) -> Any:
    if isinstance(content, str):
        return content
    unseen = list(range(len(old)))
    blocks = []
    for block in content:
        id_field = _CALL_BLOCKS.get(_kind(block))
        if id_field is None:
            blocks.append(block)
            continue
        at = next((at for at in unseen if old[at]["id"] == block.get(id_field)), None)
        if at is None:
            continue
        unseen.remove(at)
        successor = successors[at]
        if successor and _essence(successor) == _essence(old[at]):
            blocks.append(block)
        elif successor:
            blocks.append(_call_block(block, successor))
    # The Responses API refuses a reasoning item without the item that followed it.
    while not any(successors) and blocks and _kind(blocks[-1]) == "reasoning":
        blocks.pop()
    return blocks


def _kind(block: Any) -> str:
    return str(block.get("type")) if isinstance(block, dict) else "text"


def _call_block(block: dict[str, Any], call: ToolCall) -> dict[str, Any]:
    kind = block["type"]
    changed = block | {"name": call["name"], _CALL_BLOCKS[kind]: call["id"]}
    if kind == "tool_use":
        changed.pop("partial_json", None)
        return changed | {"input": call["args"]}
    if kind == "function_call":
        return changed | {"arguments": json.dumps(call["args"], ensure_ascii=False, default=str)}
    if kind == "custom_tool_call":
        return changed | {"input": call["args"].get("__arg1", "")}
    changed.pop("error", None)
    return changed | {"type": "tool_call", "args": call["args"]}


def _kwargs(
    kwargs: dict[str, Any], old: Sequence[Any], calls: Sequence[ToolCall], origins: Sequence[int | None]
) -> dict[str, Any]:
    kept = {name: value for name, value in kwargs.items() if name not in ("tool_calls", "function_call")}
    new_ids = {old[at]["id"]: call["id"] for call, at in zip(calls, origins, strict=True) if at is not None}
    for name in kept.keys() & _KEYED_BY_CALL_ID:
        kept[name] = {new_ids[was]: value for was, value in kept[name].items() if was in new_ids}
    if EXTRAS in kept:
        fields = dict[int | None, Any](enumerate(kept[EXTRAS]["calls"]))
        kept[EXTRAS] = kept[EXTRAS] | {"calls": [fields.get(at, {}) for at in origins]}
    return kept
