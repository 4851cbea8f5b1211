"""What the tools that a provider runs have returned. It is an observation like any other."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage

from ...runtime.flow import Flow
from ...state.turn import Outcome, Queue, QueuedCall
from ..log import log_step
from ..scene import Scene
from .ledger import new_call_id, step_of
from .running import bounded

_OPAQUE = ("encrypted_content", "encrypted_index")


def with_providers_steps(scene: Scene, message: AIMessage) -> Flow[Scene]:
    """They have no ToolMessage: the provider's own message holds the result."""
    if isinstance(message.content, str):
        return scene
    blocks: list[Any] = list(message.content_blocks)
    calls = {block.get("id"): block for block in blocks if block["type"] == "server_tool_call"}
    results = [block for block in blocks if block["type"] == "server_tool_result"]
    # A search's pages come encrypted, and the provider quotes them in its citations.
    cited = [note.get("cited_text") for block in blocks for note in block.get("annotations") or ()]
    for result in results:
        asked = calls.get(result.get("tool_call_id"), {})
        call = QueuedCall(
            id=result.get("tool_call_id") or new_call_id(),
            tool=asked.get("name", "provider"),
            args=asked.get("args") or {},
            kind="provider",
        )
        text = "\n".join(
            filter(None, [_text(result.get("output")), *(cited if result is results[-1] else ())])
        )
        outcome = Outcome(text=scene.secrets.redact(text))
        if result.get("status") == "error":
            outcome["failure"] = "error"
        outcome = yield from bounded(scene, outcome, scene.next_n)
        step = step_of(replace(scene, turn=scene.turn.having(Queue())), call, outcome, scene.next_n)
        log_step(scene.config, step)
        scene = scene.adding(steps=[step])
    return scene


def _text(output: Any) -> str:
    if output is None or isinstance(output, str):
        return output or ""
    return json.dumps(_readable(output), ensure_ascii=False, default=str)


def _readable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _readable(item) for key, item in value.items() if key not in _OPAQUE}
    return [_readable(item) for item in value] if isinstance(value, list) else value
