"""Upgrades a turn stored in format 1, which was flat, and said what comes next through flags."""

from collections.abc import Mapping
from typing import Any

_KEPT = {
    "opening": ("first_step", "language", "wishes", "doubts", "hints", "after_break"),
    "spent": ("seconds", "model_calls", "side_calls", "input_tokens", "output_tokens", "parts"),
    "queue": ("thought", "round"),
    "progress": ("stalls", "round_progressed"),
    "repair": ("correction", "bad_replies", "turned_down", "lead"),
    "fold": ("summary",),
    "answer": ("draft", "verified", "refused", "best", "reflections"),
    "remarks": ("notices",),
}


def upgraded(old: Mapping[str, Any]) -> dict[str, Any]:
    new: dict[str, Any] = {
        part: {name: old[name] for name in names if name in old} for part, names in _KEPT.items()
    }
    new["opening"]["task_at"] = old.get("first_message", 0)
    new["queue"]["calls"] = calls = [_call(call) for call in old.get("calls", ())]
    if calls and old.get("outcome"):
        calls[0]["outcome"] = old["outcome"]
    if old.get("fold"):
        new["fold"] |= {"last_id": old.get("fold_id", ""), "last_at": old["fold"] - 1}
    new["plan"] = {
        "parts": old.get("plan", ()),
        "wanted": old.get("wants_plan", False),
        "made": old.get("plans_made", 0),
    }
    new["stop"] = {"reason": old.get("stop", ""), "detail": old.get("stop_detail", "")}
    return new | {"id": old.get("id", ""), "number": old.get("number", 0), "next": _next(old)}


def _call(old: Mapping[str, Any]) -> dict[str, Any]:
    """`gated` is dropped: a call that has not been screened is screened when its time comes."""
    call = {name: old[name] for name in ("id", "tool", "args", "approved", "key", "retries") if name in old}
    if old.get("part"):
        call["kind"] = "part"
    if "settled" in old:
        call["outcome"] = old["settled"]
    return call


def _next(old: Mapping[str, Any]) -> str:
    if old.get("done"):
        return "done"
    if old.get("stop"):
        return "stop"
    if old.get("draft") or old.get("verified"):
        return "answer"
    return "run" if old.get("calls") else "think"
