"""Turns whatever a tool returned or raised into an outcome."""

import json
from contextlib import suppress
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.tools.base import TOOL_MESSAGE_BLOCK_TYPES
from langgraph.types import Command

from ..rules.excerpt import excerpt
from ..rules.progress.failures import classify, classify_text, reports_failure
from ..rules.secrets.redaction import redact, redact_value
from ..state.schema import OWN_KEYS
from ..state.storable import storable
from ..state.turn import Outcome
from .base import Miss, ReviewedTool, ToolFailure
from .toolset import DeclaredTool

MAX_OUTPUT_CHARS = 16_000_000
_BLOCK_KEYS = {"type", "id", "index", "extras", "cache_control"}
_TEXT_BLOCK_KEYS = {*_BLOCK_KEYS, "text", "annotations", "citations"}
_PAYLOAD_KEYS = {"base64", "data", "url", "image_url", "file", "file_id", "source"}
_MEDIA_BLOCK_KEYS = {*_BLOCK_KEYS, *_PAYLOAD_KEYS, "mime_type", "source_type", "filename"}


def from_error(error: BaseException) -> Outcome:
    if isinstance(error, ToolFailure):
        return {"text": str(error), "failure": error.kind}
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    text = type(error).__name__
    with suppress(Exception):  # its own __str__ may raise
        text = f"{text}: {error}".removesuffix(": ")
    return {"text": text, "failure": "timeout" if isinstance(error, TimeoutError) else classify(error)}


def from_result(result: Any, tool: DeclaredTool, call_id: str) -> Outcome:
    outcome: Outcome = {"text": ""}
    parts = result if isinstance(result, list) else [result]
    if any(isinstance(part, Command) for part in parts):
        result, outcome["update"] = _split_commands(parts, call_id)
    failed = False
    if isinstance(result, ToolMessage):
        failed = result.status == "error"
        if result.artifact is not None:
            outcome["artifact"] = result.artifact
        result = result.content
    if isinstance(result, Miss):
        outcome["miss"] = True
    if _is_content_blocks(result):
        if blocks := [block for block in result if block["type"] != "text"]:
            outcome["blocks"] = blocks
        result = "\n".join(block.get("text", "") for block in result if block["type"] == "text")
    outcome["text"] = _as_text(result)
    # Our own tools raise their failures, so what they return may be a log full of errors.
    if failed or (not isinstance(tool.tool, ReviewedTool) and reports_failure(outcome["text"])):
        outcome["failure"] = classify_text(outcome["text"])
    return outcome


def cleaned(outcome: Outcome, *, redacted: bool, personal: bool) -> Outcome:
    """Redact first, then cut: half a secret is no longer recognised."""
    text = storable(outcome["text"])
    if redacted:
        text = redact(text, personal=personal)
        for key in ("artifact", "update", "blocks"):
            if key in outcome:
                outcome[key] = redact_value(outcome[key], personal=personal)
    outcome["text"] = excerpt(text, MAX_OUTPUT_CHARS)
    return outcome


def _split_commands(parts: list[Any], call_id: str) -> tuple[ToolMessage, dict[str, Any]]:
    """The result, and the update to the caller's state. The ledger is not a tool's to write."""
    update: dict[str, Any] = {}
    messages: list[BaseMessage] = [part for part in parts if isinstance(part, ToolMessage)]
    for changes in (getattr(part, "update", None) for part in parts):
        for key, value in changes.items() if isinstance(changes, dict) else ():
            if key == "messages":
                messages += convert_to_messages(value if isinstance(value, list) else [value])
            elif key in update and not isinstance(value, list):
                raise ValueError(f"two commands update {key}; return one")
            elif key not in OWN_KEYS:
                update[key] = [*update[key], *value] if key in update else value
    result = next((m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id), None)
    if result is None:
        return ToolMessage("The state was updated.", tool_call_id=call_id), update
    # What a tool adds after its result is its output too, and must not pass for the user's own words.
    if added := [m for m in messages[messages.index(result) + 1 :] if m.type != "remove"]:
        blocks = [block for message in (result, *added) for block in message.content_blocks]
        result = result.model_copy(update={"content": blocks})
    return result, update


def _is_content_blocks(result: Any) -> bool:
    return isinstance(result, list) and bool(result) and all(map(_is_block, result))


def _is_block(item: Any) -> bool:
    """A record such as {"type": "file", "name": "a.txt"} only looks like one."""
    if not isinstance(item, dict) or item.get("type") not in TOOL_MESSAGE_BLOCK_TYPES:
        return False
    if item["type"] == "text":
        return isinstance(item.get("text"), str) and item.keys() <= _TEXT_BLOCK_KEYS
    return item.keys() <= _MEDIA_BLOCK_KEYS and bool(item.keys() & _PAYLOAD_KEYS)


def _as_text(result: Any) -> str:
    if isinstance(result, str):
        return str.__str__(result)  # a subclass cannot be stored
    if isinstance(result, bytes):
        return result.decode(errors="backslashreplace")
    try:
        return json.dumps(result, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(result)
