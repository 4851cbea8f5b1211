"""Turns whatever a tool returned or raised into an outcome."""

import base64
import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage, ToolMessage, convert_to_messages
from langchain_core.messages.tool import ToolOutputMixin
from langgraph.types import Command
from pydantic_core import to_jsonable_python

from ..rules.excerpt import excerpt
from ..rules.progress.failures import classify, classify_text, has_error_status
from ..rules.secrets.data import rewritten
from ..rules.secrets.thread import Secrets, UnknownPlaceholder
from ..state.schema import OWN_KEYS
from ..state.storable import storable
from ..state.turn import Outcome
from .base import ToolFailure

MAX_OUTPUT_CHARS = 16_000_000
_BLOCK_KEYS = {"type", "id", "index", "extras", "cache_control"}
_TEXT_BLOCK_KEYS = {*_BLOCK_KEYS, "text", "annotations", "citations"}
_PAYLOAD_KEYS = {"base64", "data", "url", "image_url", "file", "file_id", "source", "input_audio"}
_MEDIA_BLOCK_KEYS = {*_BLOCK_KEYS, *_PAYLOAD_KEYS, "mime_type", "source_type", "filename", "detail"}
_MEDIA_BLOCK_KEYS |= {"title", "context", "citations"}
_BLOCK_TYPES = ("text", "image", "image_url", "file", "document", "audio", "input_audio", "video")


def from_error(error: BaseException) -> Outcome:
    if isinstance(error, ToolFailure):
        return {"text": str(error), "failure": error.kind}
    if isinstance(error, UnknownPlaceholder):
        return {"text": f"Not run. {error}", "failure": "not_run"}
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    text = type(error).__name__
    with suppress(Exception):  # its own __str__ may raise
        text = f"{text}: {error}".removesuffix(": ")
    return {"text": text, "failure": "timeout" if isinstance(error, TimeoutError) else classify(error)}


def redact_error(error: BaseException, secrets: Secrets) -> None:
    """In place and with its causes, because retry middleware needs the exception itself."""
    pending, seen = [error], set()
    while pending:
        each = pending.pop()
        seen.add(id(each))
        each.args = secrets.redact_value(each.args)
        pending += [cause for cause in (each.__cause__, each.__context__) if cause and id(cause) not in seen]


def as_content(result: Any, secrets: Secrets | None) -> Any:
    """Text, content blocks, or the messages and commands that a tool made itself. Data becomes JSON."""
    if isinstance(result, str):
        return str.__str__(result)  # a subclass cannot be stored
    if isinstance(result, bytes):
        return result.decode(errors="backslashreplace")
    parts = list(result) if isinstance(result, list | tuple) else [result]
    if parts and all(isinstance(part, ToolOutputMixin) for part in parts):
        return parts if isinstance(result, list | tuple) else result
    if isinstance(result, list | tuple) and _is_content_blocks(parts):
        return parts
    data = secrets.redact_labelled(result) if secrets else rewritten(result, lambda item, _: item)
    return _as_json(data)


def from_result(result: Any, call_id: str) -> Outcome:
    outcome: Outcome = {"text": ""}
    parts = result if isinstance(result, list) else [result]
    if parts and all(isinstance(part, ToolOutputMixin) for part in parts):
        result, update = _split_commands(parts, call_id)
        if update:
            outcome["update"] = update
    failed = False
    if isinstance(result, ToolMessage):
        failed = result.status == "error"
        if result.artifact is not None:
            outcome["artifact"] = result.artifact
        if result.additional_kwargs:
            outcome["extras"] = result.additional_kwargs
        result = result.content
    if isinstance(result, list) and (_is_content_blocks(result) or all(isinstance(x, str) for x in result)):
        blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in result]
        if media := [block for block in blocks if block["type"] != "text"]:
            outcome["blocks"] = media
        result = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    outcome["text"] = result if isinstance(result, str) else _as_json(result)
    if failed or has_error_status(outcome["text"]):
        outcome["failure"] = classify_text(outcome["text"])
    return outcome


def cleaned(outcome: Outcome, secrets: Secrets | None) -> Outcome:
    """Redact first, then cut: half a secret is no longer recognised."""
    for key in ("artifact", "update", "blocks", "extras"):
        if key in outcome and secrets:
            outcome[key] = secrets.redact_value(outcome[key])
        elif key in outcome:
            outcome[key] = rewritten(outcome[key], lambda item, _: item)  # cuts what refers to itself
    text = storable(outcome["text"])
    if secrets:
        text = secrets.redact(text)
        if "blocks" in outcome:
            outcome["blocks"] = [_redacted_file(block, secrets) for block in outcome["blocks"]]
    outcome["text"] = excerpt(text, MAX_OUTPUT_CHARS)
    return outcome


def _redacted_file(block: dict[str, Any], secrets: Secrets) -> dict[str, Any]:
    """A model reads a text file in base64 as well as any other text."""
    kind = str(block.get("mime_type"))
    if "base64" in block and (kind.startswith("text/") or kind.endswith(("json", "xml", "yaml"))):
        with suppress(ValueError):
            data = secrets.redact_value(base64.b64decode(block["base64"]))
            return {**block, "base64": base64.b64encode(data).decode()}
    return block


def _split_commands(parts: list[Any], call_id: str) -> tuple[ToolMessage, dict[str, Any]]:
    """The result, and the update to the caller's state. The ledger is not a tool's to write."""
    update: dict[str, Any] = {}
    messages: list[BaseMessage] = [part for part in parts if isinstance(part, ToolMessage)]
    for changes in (part.update for part in parts if isinstance(part, Command)):
        for key, value in changes.items() if isinstance(changes, dict) else ():
            if key == "messages":
                messages += convert_to_messages(value if isinstance(value, list) else [value])
            elif key in update and not isinstance(value, list):
                raise ValueError(f"two commands update {key}; return one")
            elif key not in OWN_KEYS:
                update[key] = [*update[key], *value] if key in update else value
    result = next((m for m in messages if isinstance(m, ToolMessage) and m.tool_call_id == call_id), None)
    if result is None and isinstance(parts[0], ToolMessage):
        result = parts[0]
    if result is None:
        return ToolMessage("The state was updated.", tool_call_id=call_id), update
    # What a tool adds after its result is its output too, and must not pass for the user's own words.
    if added := [m for m in messages[messages.index(result) + 1 :] if m.type != "remove"]:
        blocks = [block for message in (result, *added) for block in message.content_blocks]
        result = result.model_copy(update={"content": blocks})
    return result, update


def _is_content_blocks(items: list[Any]) -> bool:
    """A list of texts alone is data, such as the names of files."""
    blocks = [item for item in items if not isinstance(item, str)]
    return bool(blocks) and all(map(_is_block, blocks))


def _is_block(item: Any) -> bool:
    """A record such as {"type": "file", "name": "a.txt"} only looks like one."""
    if not isinstance(item, dict) or item.get("type") not in _BLOCK_TYPES:
        return False
    if item["type"] == "text":
        return isinstance(item.get("text"), str) and item.keys() <= _TEXT_BLOCK_KEYS
    return item.keys() <= _MEDIA_BLOCK_KEYS and bool(item.keys() & _PAYLOAD_KEYS)


def _as_json(data: Any) -> str:
    """Dates, decimals, sets, dataclasses and models are written as pydantic writes them."""
    plain = partial(to_jsonable_python, fallback=str, by_alias=False)
    try:
        if not isinstance(data, dict | list | tuple | int | float | None):
            # An object's own text stands, as in LangChain, unless it is Python such as `Decimal('2.5')`.
            data = plain(data) if re.search(r"\w\(", str(data)) else str(data)
        return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, default=plain)
    except (TypeError, ValueError):
        with suppress(TypeError, ValueError):  # keys that are not texts, such as dates
            return json.dumps(plain(data), ensure_ascii=False)
        return str(data)
