"""Decides, when a call's time has come, whether it runs, needs a person's approval, or is refused."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from langgraph.prebuilt.tool_node import ToolCallRequest

from ...compat import checkpointer_of, runtime_of
from ...rules.evidence import check_action
from ...rules.progress.stalls import action_key
from ...runtime.flow import Flow, perform
from ...state.records import with_sub_agents
from ...state.turn import QueuedCall
from ...tools.base import Review
from ...tools.executor import tool_runtime
from ..scene import Scene
from .ledger import action_of, as_tool_call
from .running import denial, is_loops_own, reviewed

_UNKNOWN = "An earlier attempt at this action has an unknown outcome: doing it again may do it twice."
_NOBODY_TO_ASK = (
    "Not run: this needs approval, and there is no way to ask. Give the agent a checkpointer so that it "
    "can pause, or build the tools with yes=True."
)


def to_next_call(scene: Scene) -> Flow[Scene]:
    """Screen the call in hand and those that can go with it, and say where it goes."""
    calls = list(scene.calls)
    head = calls[0] = yield from screened(scene, calls[0])
    if "outcome" in head:
        return scene.with_calls(calls).then("has a result")
    if head.get("kind") == "part":
        return scene.then("plan")
    if "question" in head:
        # Like LangChain, ask once for all the calls of a reply, unless a preview may yet change.
        for at, call in enumerate(calls):
            if _is_asked_with(scene, head, call):
                calls[at] = yield from screened(scene, call)
        return scene.with_calls(calls).then("needs approval")
    for at in range(1, len(calls)):
        if not runs_beside_others(calls[at - 1]):
            break
        ahead = yield from screened(scene, calls[at])
        if runs_beside_others(ahead):  # any other is screened again once the reads before it are in
            calls[at] = ahead
    return scene.with_calls(calls).then("run")


def runs_beside_others(call: QueuedCall) -> bool:
    return call.get("effect") == "read_only" and "question" not in call and not call.get("alone")


def screened(scene: Scene, call: QueuedCall) -> Flow[QueuedCall]:
    """The call with its `effect`, and with an `outcome` or a `question` if it may not simply run."""
    if "outcome" in call or "effect" in call or call.get("kind") == "part":
        return call
    if is_loops_own(scene, call):
        return {**call, "effect": "read_only"}
    review = yield from reviewed(scene, call, scene.next_n)
    if review.decision == "deny":
        return {**call, "outcome": denial(scene, review)}
    tool = scene.tools.get(call["tool"])
    effect, sources = (tool.effect, tool.sources) if tool else ("side_effect", {})
    call = {**call, "effect": review.effect or effect}
    if call.get("approved"):
        return call
    doubts = [_UNKNOWN] if action_key(action_of(call)) in unknown_outcomes(scene) else []
    if not call.get("edited") and (sources or call["effect"] != "read_only"):
        said = _users_own_words(scene) if sources else scene.user_texts
        found = yield from perform(
            partial(check_action, call["args"], scene.ledger, user_texts=said, sources=sources)
        )
        if found.near_miss:
            return {**call, "outcome": {"text": found.near_miss, "failure": "not_run"}}
        doubts += filter(None, [found.unsourced])
    is_listed = _is_listed(scene, call)
    if not (is_listed or doubts or review.decision == "ask"):
        return call
    reasons = [*doubts, review.reason]
    if not (is_listed or checkpointer_of(scene.config)):
        text = scene.secrets.redact(" ".join([_NOBODY_TO_ASK, *reasons]).strip())
        return {**call, "outcome": {"text": text, "failure": "refused"}}
    question: dict[str, Any] = {"description": _description(scene, call, reasons, review)}
    if review.routine and not (doubts or is_listed):
        question["routine"] = review.routine
    return {**call, "question": question, "basis": review.basis}


def unknown_outcomes(scene: Scene) -> set[str]:
    """The actions whose last attempt may or may not have taken effect."""
    keys = set(scene.turn.opening.doubts)
    if keys or scene.kept.steps_by_doubt.find(scene.ledger, True):
        for step in with_sub_agents(scene.ledger):
            if step.get("failure") == "unknown_outcome":
                keys.add(action_key(step["action"]))
            elif keys and step.get("failure") not in ("refused", "not_run"):
                keys.discard(action_key(step["action"]))
    return keys


def _users_own_words(scene: Scene) -> list[str]:
    """A sub-agent's task and a middleware's summary are a model's words, so an injection can reach them."""
    messages = [scene.setup.system, *(() if scene.setup.depth else scene.messages)]
    return [
        str(message.text)
        for message in messages
        if message and message.type in ("human", "system") and "lc_source" not in message.additional_kwargs
    ]


def _is_asked_with(scene: Scene, head: QueuedCall, call: QueuedCall) -> bool:
    tool = scene.tools.get(call["tool"])
    if tool is None or tool.has_review or head["tool"] not in scene.setup.interrupt_on:
        return False
    return _is_listed(scene, call)


def _is_listed(scene: Scene, call: QueuedCall) -> bool:
    rule = scene.setup.interrupt_on.get(call["tool"])
    if rule is None or not rule.get("when"):
        return rule is not None
    runtime = tool_runtime(scene.state, scene.config, call["id"])
    return bool(rule["when"](ToolCallRequest(as_tool_call(call), None, scene.state, runtime)))


def _description(scene: Scene, call: QueuedCall, reasons: Sequence[str], review: Review) -> str:
    given = scene.setup.interrupt_on.get(call["tool"], {}).get("description")
    if callable(given):
        given = given(as_tool_call(call), scene.state, runtime_of(scene.config))
    text = "\n\n".join(filter(None, [given, *reasons, review.preview]))
    if not text:
        return f"Tool execution requires approval\n\nTool: {call['tool']}\nArgs: {call['args']}"
    # What the model wrote is what will run, so no placeholder may hide any of it.
    written = "\n".join(map(str, call["args"].values()))
    lines = zip(text.split("\n"), scene.secrets.redact(text).split("\n"), strict=False)
    return "\n".join(line if line.removeprefix("+") in written else hidden for line, hidden in lines)
