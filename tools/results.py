"""Turns whatever a tool returned or raised into an outcome."""

import json
from typing import Any

from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.tools.base import TOOL_MESSAGE_BLOCK_TYPES
from langgraph.types import Command

from ..rules.errors import classify, classify_text, reports_failure
from ..rules.excerpt import excerpt
from ..rules.redaction import redact, redact_value
from ..state.schema import OWN_KEYS
from ..state.turn import Outcome
from .base import Miss, ReviewedTool, ToolFailure
from .toolset import DeclaredTool

MAX_OUTPUT_CHARS = 16_000_000


def from_error(error: BaseException) -> Outcome:
    if isinstance(error, ToolFailure):
        return {"text": str(error), "failure": error.kind}
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return {"text": text, "failure": "timeout" if isinstance(error, TimeoutError) else classify(error)}


def from_result(result: Any, tool: DeclaredTool, call_id: str) -> Outcome:
    outcome: Outcome = {"text": ""}
    if isinstance(result, Command):
        result, outcome["update"] = _split_command(result, call_id)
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
    text = outcome["text"]
    if not text.isascii():
        text = text.encode(errors="backslashreplace").decode()  # a lone surrogate cannot be stored
    if redacted:
        text = redact(text, personal=personal)
        for key in ("artifact", "update", "blocks"):
            if key in outcome:
                outcome[key] = redact_value(outcome[key], personal=personal)
    outcome["text"] = excerpt(text, MAX_OUTPUT_CHARS)
    return outcome


def _split_command(command: Command[Any], call_id: str) -> tuple[Any, dict[str, Any]]:
    """The command's own result message, and its update to the caller's state. The ledger is not its."""
    update = dict(command.update) if isinstance(command.update, dict) else {}
    messages = [m for m in convert_to_messages(update.get("messages", [])) if isinstance(m, ToolMessage)]
    result = next((m for m in messages if m.tool_call_id == call_id), "The state was updated.")
    return result, {key: value for key, value in update.items() if key not in OWN_KEYS}


def _is_content_blocks(result: Any) -> bool:
    return (
        isinstance(result, list)
        and bool(result)
        and all(isinstance(block, dict) and block.get("type") in TOOL_MESSAGE_BLOCK_TYPES for block in result)
    )


def _as_text(result: Any) -> str:
    if isinstance(result, str):
        return str.__str__(result)  # a subclass cannot be stored
    if isinstance(result, bytes):
        return result.decode(errors="backslashreplace")
    try:
        return json.dumps(result, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(result)
