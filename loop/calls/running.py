"""Makes one call: under its tool's policy, at most once, and with its output cut to size."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphInterrupt

from ...compat import checkpointer_of
from ...models.tokens import text_tokens
from ...rules.excerpt import excerpt
from ...runtime.flow import Flow, perform, sleep
from ...runtime.journal import Journal, step_key
from ...state.records import Effect
from ...state.turn import Outcome, QueuedCall
from ...tools.base import Review, ReviewedTool
from ...tools.context import CallContext
from ...tools.executor import Execution, execute
from ..prompt.offer import RECALL, SEARCH_TOOLS, found_tools
from ..scene import Scene
from .ledger import action_of

_OBSERVATION_SHARE = 0.3  # of the context
_LEAST_PAGE_CHARS = 200
_CHANGED = (
    "Not run: what this would change was itself changed after it was shown for approval. "
    "Look at it again, and then make the call anew."
)
_NOW_ASKS = "Not run: this has come to need approval. Make the call again."


def made(scene: Scene, call: QueuedCall, n: int) -> Flow[QueuedCall]:
    """The call with its outcome as step `n`. The policy is checked again: a server's caller can jump here."""
    if retries := len(call.get("retries", ())):
        yield from sleep(min(scene.limits.retry_backoff_s * 2 ** (retries - 1), scene.call_timeout_s))
    if is_loops_own(scene, call):
        return {**call, "outcome": (yield from _own_outcome(scene, call, n))}
    effect, key = call.get("effect", "side_effect"), call.get("key") or key_of(scene, call, n)

    def attempt(key: str) -> Flow[Outcome]:
        return _attempt(scene, call, n, effect, key)

    if effect == "read_only":
        return {**call, "outcome": (yield from attempt(key))}
    lock = scene.setup.write_locks.setdefault(turn_id_of(scene), threading.Lock())
    while not lock.acquire(blocking=False):  # a blocking wait could not be cancelled
        yield from sleep(0.01)
    try:
        journal = Journal.of(scene.config)
        if journal is None or "key" in call:
            return {**call, "outcome": (yield from attempt(key))}
        yield from leave_trail(scene)
        key, outcome = yield from journal.once(key, effect, attempt)
        return {**call, "key": key, "outcome": outcome}
    finally:
        lock.release()


def is_loops_own(scene: Scene, call: QueuedCall) -> bool:
    return call["tool"] in (RECALL.name, SEARCH_TOOLS.name) and call["tool"] not in scene.tools


def is_available(scene: Scene, call: QueuedCall) -> bool:
    """Middleware that wraps calls may know tools that we do not. A turn with narrowed tools gets none."""
    return call["tool"] in scene.tools or bool(scene.setup.middleware.tool_wrappers and not scene.is_narrowed)


def reviewed(scene: Scene, call: QueuedCall, n: int) -> Flow[Review]:
    if not is_available(scene, call):
        return Review("deny", f"Not run: the tool {call['tool']} is not available in this turn.")
    tool = scene.tools.get(call["tool"])
    if tool is None or not tool.has_review:
        return Review()
    return (yield from perform(lambda: tool.review(call["args"], call_context(scene, n))))


def denial(scene: Scene, review: Review) -> Outcome:
    reason = scene.secrets.redact(review.reason or "Not run: refused by policy.")
    outcome = Outcome(text=excerpt(reason, scene.limits.observation_chars), failure=review.failure)
    return {**outcome, "red_line": True} if review.red_line else outcome


def call_context(scene: Scene, n: int, key: str = "") -> CallContext:
    return CallContext(
        key,
        time.monotonic() + scene.call_timeout_s,
        scene.thread_id,
        turn_id=turn_id_of(scene),
        turn=scene.turn.number,
        step=n,
        steps=scene.ledger,
        secrets=scene.secrets,
    )


def turn_id_of(scene: Scene) -> str:
    """The same for a turn and all its sub-agents."""
    return scene.turn.id.partition("-")[0]


def key_of(scene: Scene, call: QueuedCall, n: int) -> str:
    return step_key(scene.turn.id, n, action_of(call))


def leave_trail(scene: Scene) -> Flow[None]:
    """A sub-agent's state is out of its parent's reach, should the turn never be resumed."""
    if scene.setup.depth and (journal := Journal.of(scene.config)):
        trail = {"steps": list(scene.ledger), "react_turn": scene.turn.to_record()}
        yield from journal.write(f"trail-{scene.turn.id}", trail)


def end_turn(scene: Scene) -> Flow[None]:
    """Let go of what was kept for the turn, and let the tools stop what they left running."""
    scene.setup.kept.drop(scene.turn.id)
    for tool in () if scene.setup.depth else scene.setup.toolset:
        if isinstance(tool, ReviewedTool) and (stop := tool.end_turn):
            yield from perform(lambda stop=stop: stop(scene.turn.id))  # type: ignore[misc]


def bounded(scene: Scene, outcome: Outcome, n: int, pages: int = 1) -> Flow[Outcome]:
    """Cut a long output to an excerpt, and keep the whole for `recall`."""
    text = outcome["text"]
    if len(text) <= (limit := _page_chars(scene, text, pages)):
        return outcome
    key = f"output-{step_key(scene.turn.id, n, {'tool': '', 'args': {'hash': hash(text)}})}"
    yield from scene.setup.outputs.keep(key, text, scene.config)
    shown = excerpt(text, limit, f"recall(step={n}, offset={{offset}}) reads on")
    return {**outcome, "text": shown, "stored": key}


def _attempt(scene: Scene, call: QueuedCall, n: int, effect: Effect, key: str) -> Flow[Outcome]:
    review = yield from reviewed(scene, call, n)
    if review.decision == "deny":
        return denial(scene, review)
    if review.decision == "ask" and not call.get("approved"):
        return {"text": _NOW_ASKS, "failure": "not_run"}
    if call.get("basis", review.basis) != review.basis:
        return denial(scene, Review("deny", f"{_CHANGED}\n{review.preview}".strip(), failure="not_run"))
    job = Execution(
        scene.tools.get(call["tool"], call["tool"]),
        call["args"],
        call["id"],
        effect,
        call_context(scene, n, key),
        config=scene.config,
        state=scene.state,
        tools=[declared.tool for declared in scene.tools.values()],
    )
    middleware = scene.setup.middleware
    if middleware.tool_wrappers:
        job = replace(job, wrap=middleware.wrap_tool_call, awrap=middleware.awrap_tool_call)
    journal = Journal.of(scene.config) if job.wrap and effect == "side_effect" else None
    outcome = yield from (_across_pauses(job, journal, key) if journal else execute(job))
    return (yield from bounded(scene, _with_storable_artifact(scene, outcome), n))


def _across_pauses(job: Execution, journal: Journal, key: str) -> Flow[Outcome]:
    """A wrapper that asks a person after the tool has run is itself run again, and the tool must not be."""
    if earlier := (yield from journal.read(f"results-{key}")):
        job = replace(job, results=earlier["results"])
    try:
        return (yield from execute(job))
    except GraphInterrupt:
        if job.results:
            yield from journal.write(f"results-{key}", {"results": job.results})
        raise


def _with_storable_artifact(scene: Scene, outcome: Outcome) -> Outcome:
    """The effect has happened by now, so an artifact that cannot be stored must not lose the step."""
    if "artifact" in outcome and (saver := checkpointer_of(scene.config)):
        try:
            saver.serde.dumps_typed(outcome["artifact"])
        except (TypeError, ValueError, RecursionError):
            kind = type(outcome["artifact"]).__name__
            return {**outcome, "artifact": f"(a {kind}, which a checkpoint cannot hold)"}
    return outcome


def _page_chars(scene: Scene, text: str, pages: int = 1) -> int:
    most = scene.limits.observation_chars * pages
    sample = text[:most]
    fitting = scene.setup.context_tokens() * _OBSERVATION_SHARE * len(sample) / text_tokens(sample)
    return max(min(most, int(fitting)), _LEAST_PAGE_CHARS)


def _own_outcome(scene: Scene, call: QueuedCall, n: int) -> Flow[Outcome]:
    if call["tool"] == RECALL.name:
        return (yield from _recall(scene, call["args"]))
    if found := found_tools(scene, str(call["args"].get("query", ""))):
        return (yield from bounded(scene, {"text": found, "effect": "read_only"}, n))
    return {"text": "No tool matches those words. Try others.", "miss": True, "effect": "read_only"}


def _recall(scene: Scene, args: Mapping[str, Any]) -> Flow[Outcome]:
    turn, n, offset = args.get("turn") or scene.turn.number, args.get("step"), args.get("offset") or 0
    step = next((step for step in scene.ledger if (step["turn"], step["n"]) == (turn, n)), None)
    if step is None or not isinstance(offset, int) or offset < 0:
        text = f"There is no step {n} in turn {turn} to read from offset {offset}."
        return {"text": text, "failure": "not_found", "effect": "read_only"}
    whole = step["observation"]
    if "stored" in step:
        whole = (yield from scene.setup.outputs.read(step["stored"], scene.config)) or whole
    if offset >= len(whole):
        return {"text": f"That output ends at offset {len(whole)}.", "miss": True, "effect": "read_only"}
    end = offset + _page_chars(scene, whole[offset : offset + scene.limits.observation_chars])
    more = f"\n[{len(whole) - end} characters are left; offset={end} reads on]" if end < len(whole) else ""
    return {"text": scene.secrets.hide(whole[offset:end]) + more, "effect": "read_only"}
