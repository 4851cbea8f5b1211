"""Act runs the one call in hand."""

import threading
import time
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from ..compat import checkpointer_of
from ..models.tokens import text_tokens
from ..rules.excerpt import excerpt
from ..rules.secrets.redaction import redact
from ..runtime.flow import Flow, perform, sleep
from ..runtime.journal import Journal, step_key
from ..state.turn import Outcome, QueuedCall
from ..tools.base import Review
from ..tools.context import CallContext
from ..tools.executor import Execution, execute
from .ledger import follow_edits
from .offer import RECALL
from .run import Run

# Shared by the sub-agents of one turn, so that two never write at once.
WRITE_LOCK: ContextVar["threading.Lock | None"] = ContextVar("react_loop_write_lock", default=None)
_OBSERVATION_SHARE = 0.3  # of the context


def act(run: Run) -> Flow[None]:
    in_hand = [call["id"] for call in run.turn.calls[:1]]
    follow_edits(run)
    if not run.turn.calls or run.turn.calls[0]["id"] not in in_hand:
        return  # Guard routes the next call, which may need approval
    call, *rest = run.turn.calls
    call = call.copy()
    outcome = yield from run_call(run, call, run.next_n)
    run.other_updates.update(outcome.pop("update", {}))
    run.turn.calls, run.turn.outcome = [call, *rest], outcome


def run_call(run: Run, call: QueuedCall, n: int) -> Flow[Outcome]:
    """Run a call as step `n`. It checks the deny rules itself, since a server's caller can jump here."""
    if retries := len(call.get("retries", ())):
        yield from sleep(min(run.limits.retry_backoff_s * 2 ** (retries - 1), run.call_timeout_s))
    if "settled" in call:
        return (yield from bounded(run, call["settled"], n))
    if call["tool"] == RECALL.name and RECALL.name not in run.tools:
        return (yield from _recall(run, call["args"]))
    review = yield from reviewed(run, call)
    if review.decision == "deny":
        return denial(run, review)
    tool = run.tools[call["tool"]]
    effect = review.effect or tool.effect

    def attempt(key: str) -> Flow[Outcome]:
        job = Execution(
            tool,
            call["args"],
            call["id"],
            effect,
            call_context(run, n, key),
            config=run.config,
            state=run.state,
            tools=[declared.tool for declared in run.tools.values()],
        )
        return (yield from bounded(run, _with_storable_artifact(run, (yield from execute(job))), n))

    key = call.get("key") or key_of(run, call, n)
    if effect == "read_only":
        return (yield from attempt(key))
    lock = WRITE_LOCK.get()
    while lock and not lock.acquire(blocking=False):  # a blocking wait could not be cancelled
        yield from sleep(0.01)
    try:
        if (journal := Journal.of(run.config)) is None or "key" in call:
            return (yield from attempt(key))
        yield from leave_trail(run)
        call["key"], outcome = yield from journal.once(key, effect, attempt)
        return outcome
    finally:
        if lock:
            lock.release()


def call_context(run: Run, n: int, key: str = "") -> CallContext:
    thread_id = run.config.get("configurable", {}).get("thread_id")
    return CallContext(
        key,
        time.monotonic() + run.call_timeout_s,
        None if thread_id is None else str(thread_id),
        turn_id=run.turn.id.partition("-")[0],
        turn=run.turn.number,
        step=n,
        steps=run.ledger,
        secrets=run.secrets,
    )


def leave_trail(run: Run) -> Flow[None]:
    """A sub-agent's state is out of its parent's reach, should the turn never be resumed."""
    if run.setup.depth and (journal := Journal.of(run.config)):
        trail = {"steps": list(run.ledger), "react_turn": run.turn.to_record()}
        yield from journal.write(f"trail-{run.turn.id}", trail)


def key_of(run: Run, call: QueuedCall, n: int) -> str:
    return step_key(run.turn.id, n, {"tool": call["tool"], "args": call["args"]})


def reviewed(run: Run, call: QueuedCall) -> Flow[Review]:
    if (tool := run.tools.get(call["tool"])) is None:
        return Review("deny", f"Not run: the tool {call['tool']} is not available in this turn.")
    return (
        (yield from perform(lambda: tool.review(call["args"], call_context(run, run.next_n))))
        if tool.has_review
        else Review()
    )


def denial(run: Run, review: Review) -> Outcome:
    reason = redact(review.reason or "Not run: refused by policy.", personal=run.setup.redact_personal)
    outcome = Outcome(text=excerpt(reason, run.limits.observation_chars), failure=review.failure)
    return {**outcome, "red_line": True} if review.red_line else outcome


def bounded(run: Run, outcome: Outcome, n: int) -> Flow[Outcome]:
    """Cut a long output to an excerpt, and keep the whole for `recall`."""
    text = outcome["text"]
    if len(text) <= (limit := _page_chars(run, text)):
        return outcome.copy()
    key = f"output-{step_key(run.turn.id, n, {'tool': '', 'args': {'hash': hash(text)}})}"
    yield from run.setup.outputs.keep(key, text, run.config)
    return {
        **outcome,
        "text": excerpt(text, limit, f"recall(step={n}, offset={{offset}}) reads on"),
        "stored": key,
    }


def _with_storable_artifact(run: Run, outcome: Outcome) -> Outcome:
    """The effect has happened by now, so an artifact that cannot be stored must not lose the step."""
    if "artifact" in outcome and (saver := checkpointer_of(run.config)):
        try:
            saver.serde.dumps_typed(outcome["artifact"])
        except TypeError:
            outcome["artifact"] = f"(a {type(outcome['artifact']).__name__}, which a checkpoint cannot hold)"
    return outcome


def _page_chars(run: Run, text: str) -> int:
    sample = text[: run.limits.observation_chars]
    chars_that_fit = run.setup.context_tokens * _OBSERVATION_SHARE * len(sample) / text_tokens(sample)
    return max(min(run.limits.observation_chars, int(chars_that_fit)), 200)


def _recall(run: Run, args: Mapping[str, Any]) -> Flow[Outcome]:
    wanted, offset = (args.get("turn") or run.turn.number, args.get("step")), args.get("offset") or 0
    step = next((step for step in run.ledger if (step["turn"], step["n"]) == wanted), None)
    if step is None or not isinstance(offset, int) or offset < 0:
        text = f"There is no step {wanted[1]} in turn {wanted[0]} to read from offset {offset}."
        return {"text": text, "failure": "not_found", "effect": "read_only"}
    whole = (yield from run.setup.outputs.read(step["stored"], run.config)) if "stored" in step else None
    whole = whole or step["observation"]
    if offset >= len(whole):
        return {"text": f"That output ends at offset {len(whole)}.", "miss": True, "effect": "read_only"}
    end = offset + _page_chars(run, whole[offset : offset + run.limits.observation_chars])
    more = f"\n[{len(whole) - end} characters are left; offset={end} reads on]" if end < len(whole) else ""
    return {"text": whole[offset:end] + more, "effect": "read_only"}
