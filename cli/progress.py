"""Reads what the graph streams into events, for the transcript and for `--stream`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from ..rules.secrets.redaction import redact_value
from ..state.turn import Turn

EventType = Literal[
    "action", "output", "step", "retry", "correction", "reflection", "plan", "thinking", "token", "withdrawn"
]


@dataclass(frozen=True)
class Event:
    type: EventType
    fields: Mapping[str, Any]
    depth: int = 0  # of sub-agents


class Progress:
    """The graph tells some things again at each node. Each is given once."""

    def __init__(self) -> None:
        self._seen: set[object] = set()

    def read(self, namespace: Sequence[str], mode: str, data: Any) -> Iterator[Event]:
        depth = sum(part.startswith("part:") for part in namespace)
        if mode == "custom" and isinstance(data, Mapping) and data.get("type") == "output":
            yield Event("output", {"step": data["step"], "text": data["text"]}, depth)
        elif mode == "custom" and isinstance(data, Mapping) and data.get("type") == "thinking":
            yield Event("thinking", {"text": str(data.get("text", ""))}, depth)
        elif mode == "messages" and not namespace:
            yield from _tokens(data[0])
        # A subgraph's own nodes are told through their parent.
        elif mode == "updates" and len(namespace) == 2 * depth:
            for node, update in data.items():
                if isinstance(update, dict) and not node.startswith("__"):
                    yield from self._from_update(node, update, depth)

    def _from_update(self, node: str, update: Mapping[str, Any], depth: int) -> Iterator[Event]:
        for step in update.get("steps", ()):
            if self._is_new(step.get("call_id") or object()):
                yield Event("action", redact_value({"thought": step["thought"], **step["action"]}), depth)
            yield Event("step", step, depth)
        for key, kind, fields in _under_way(node, update):
            if key is None or self._is_new(key):
                yield Event(kind, redact_value(fields), depth)

    def _is_new(self, key: object) -> bool:
        known = key in self._seen
        self._seen.add(key)
        return not known


def _under_way(node: str, update: Mapping[str, Any]) -> Iterator[tuple[object, EventType, Mapping[str, Any]]]:
    """All that the command line knows of the loop's own record. What may come twice has a key."""
    turn = Turn.from_record(update.get("react_turn"))
    for reflection in turn.answer.reflections:
        yield (turn.id, *reflection.values()), "reflection", reflection
    if parts := turn.plan.parts:
        waiting = [part for part in parts if part["status"] == "waiting"]
        yield (turn.id, "plan", parts[-1]["plan"]), "plan", {"parts": waiting}
    if turn.next == "unusable reply":
        yield None, "correction", {"text": turn.repair.correction}
    for call in turn.queue.calls[:1]:
        action = {"thought": turn.queue.thought, "tool": call["tool"], "args": call["args"]}
        yield call["id"], "action", action
        if node == "guard" and turn.next == "retry":
            yield None, "retry", {"text": call["retries"][-1]}


def _tokens(message: BaseMessage) -> Iterator[Event]:
    if message.type == "remove":
        yield Event("withdrawn", {})
    elif message.type == "AIMessageChunk" and message.text:
        yield Event("token", {"text": message.text})
