"""Whether a round brought anything new."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

from ..state.records import Action, Step


def action_key(action: Action) -> str:
    return json.dumps(action, sort_keys=True, default=str)


def marks_of(step: Step) -> dict[str, Any]:
    return {"o": zlib.crc32(step["observation"].encode(errors="replace"))}


def stall_reason(step: Step, earlier: Sequence[Step]) -> str | None:
    if step.get("polls") or step.get("kind") == "verify":
        return None
    if not step["ok"] or step.get("miss"):
        return "it added no new fact"
    for old in earlier:
        if old["observation"] == step["observation"] and old["action"] == step["action"]:
            return f"it repeats step {old['n']}"
    return None


def score_probe(step: Step, earlier: Sequence[Step], task: str) -> float:
    return 0.0 if stall_reason(step, earlier) else 1.0
