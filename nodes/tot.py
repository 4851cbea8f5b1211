"""Tree of Thoughts: when the loop is stalled, try several different moves and go on with the best."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from ..loop.answer.draft import actions_in, draft_of, with_draft
from ..loop.calls.ledger import action_of, as_tool_call, step_of
from ..loop.calls.queue import asking_for, queued, with_aside
from ..loop.calls.running import made
from ..loop.calls.screen import runs_beside_others, screened
from ..loop.prompt.ask import ask
from ..loop.prompt.offer import specs_of
from ..loop.prompt.request import Asked
from ..loop.scene import Scene
from ..loop.stream import new_message_id
from ..models.messages import with_calls
from ..models.parsing.reply import parse_reply
from ..models.types import Call
from ..rules.admissions import proposes_moves
from ..rules.progress.stalls import action_key, score_probe
from ..runtime.flow import Flow
from ..state.schema import Update
from ..state.turn import Progress, Queue, QueuedCall, Stop

_LIST_ITEM = re.compile(r"^\s*(?:\d[.)、]|[-*])\s*`?(\w+[\[(].*[\])])", re.M)
_LEAD = "Of the moves just tried, step {step} brought the most. Go on from it."


class Branching(Update, total=False):
    """What the nodes of this subgraph pass to each other."""

    reply: BaseMessage  # that proposed the moves
    held: list[QueuedCall]  # at most one move that is not a mere read
    results: list[dict[str, Any]]


def propose(scene: Scene) -> Flow[Update]:
    """Queue the read-only moves as probes, and hold back one that is not."""
    scene, asked = yield from ask(scene, "branch")
    if isinstance(asked, Stop):
        return scene.stopped(asked).update()
    calls = actions_in(asked) or _listed_calls(scene, asked.message.text)
    if not calls:
        return _with_any_answer(scene, asked).update()
    valid = [call for call in queued(scene, calls) if "outcome" not in call and call["tool"] in scene.tools]
    moves = _untried(scene, valid)[: int(min(scene.limits.max_branches, scene.actions_left))]
    if valid and not moves:
        scene = scene.having(Progress(scene.turn.progress.stalls + 1))
        if scene.turn.progress.stalls >= scene.limits.stall_stop:
            scene = scene.stopped(Stop("no_progress", "every move proposed had been tried"))
    probes, held = list[QueuedCall](), list[QueuedCall]()
    for move in moves:
        call = yield from screened(scene, move)
        if runs_beside_others(call) and "outcome" not in call:
            probes.append({**call, "kind": "probe"})
        else:
            held.append(move)
    reply = asking_for(scene, asked, [*probes, *held[:1]])
    scene = with_aside(scene, reply.id, asked.aside).having(Queue(probes, asked.reply.thought, scene.next_n))
    return Branching(**scene.update(), reply=reply, held=held[:1], results=[])


def probe(scene: Scene) -> Flow[Branching]:
    index = scene.state["index"]
    call = yield from made(scene, scene.calls[index], scene.next_n + index)
    return Branching(
        results=[{"index": index, "call": call, "outcome": call["outcome"], "seconds": scene.seconds}]
    )


def choose(scene: Scene) -> Update:
    """Score the probes on what they returned. The held move goes ahead only if none brought anything."""
    results = sorted(scene.state.get("results", ()), key=lambda result: result["index"])
    probes: list[QueuedCall] = [result["call"] | {"outcome": result["outcome"]} for result in results]
    slowest = max([scene.turn.spent.seconds, *(result["seconds"] for result in results)])
    scene = scene.having(replace(scene.turn.spent, seconds=slowest))
    steps = [step_of(scene, call, call["outcome"], scene.next_n) for call in probes]
    scores = [score_probe(step, scene.steps, scene.task) for step in steps]
    best = scores.index(max(scores)) if any(scores) else None
    calls: list[QueuedCall] = [
        {**call, "branch": {"round": scene.next_n, "score": round(scores[at], 3), "chosen": at == best}}
        for at, call in enumerate(probes)
    ]
    if best is None:
        calls += scene.state.get("held", [])
    elif len(probes) > 1:
        scene = scene.having(replace(scene.turn.repair, lead=_LEAD.format(step=scene.next_n + best)))
    if calls:
        reply = scene.state.get("reply") or AIMessage("", id=new_message_id())  # format 1 kept none
        scene = scene.adding(with_calls(reply, list(map(as_tool_call, calls))))
    return scene.with_calls(calls).update()


def _with_any_answer(scene: Scene, asked: Asked) -> Scene:
    """Without a move or an answer, Reason asks for a change of strategy."""
    if proposes_moves(asked.reply.answer or "") or asked.structured_response is not None:
        return scene
    draft = draft_of(scene, asked)
    return scene if isinstance(draft, str) else with_draft(scene, draft)


def _listed_calls(scene: Scene, text: str) -> list[Call]:
    """Moves written as a plain list, such as "1. search[tides]"."""
    tools = specs_of(scene.tools.values())
    items = [item for item in _LIST_ITEM.findall(text) if item.startswith(tuple(scene.tools))]
    return [call for item in items for call in parse_reply(f"Action: {item}", tools).calls]


def _untried(scene: Scene, calls: Sequence[QueuedCall]) -> list[QueuedCall]:
    """A move made before the last change to the world may give something new, so it counts as untried."""
    tried: set[str] = set()
    for step in scene.steps:
        if step["ok"] and "stall" not in step and step.get("effect") != "read_only":
            tried.clear()
        tried.add(action_key(step["action"]))
    keyed = {action_key(action_of(call)): call for call in calls}
    return [call for key, call in keyed.items() if key not in tried]
