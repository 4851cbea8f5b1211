"""The page of one thread, and of one of its model calls."""

from dataclasses import dataclass

from ..threads.archive import Archive, thread_config
from ..threads.recorder import latest_call_state
from .page import render
from .redaction import redacted_thread
from .timeline import Timeline


@dataclass(frozen=True)
class _Version:
    """What a reader's page holds. Steps only grow, until a new answer or secret changes their look."""

    checkpoint: str
    answers: str = ""
    last_step: str = ""

    def __str__(self) -> str:
        return f"{self.checkpoint}~{self.answers}~{self.last_step}"


def run_page(archive: Archive, thread_id: str, since: str = "") -> str | None:
    """With `since`, only what that version lacks, or None if it lacks nothing."""
    held, checkpoint = _Version(*since.split("~")[:3]), _checkpoint(archive, thread_id)
    if held.checkpoint == checkpoint:
        return None
    thread, citations = redacted_thread(archive, thread_id)
    keys = [turn.step_key(step["n"]) for turn in thread.turns.values() for step in turn.steps]
    answered = sum(bool(turn.report) for turn in thread.turns.values())
    answers = f"{thread.summary.created}:{answered}:{thread.secrets.version}"
    current = held.answers == answers and held.last_step in keys
    kept = keys[: keys.index(held.last_step) + 1] if current else []
    version = _Version(checkpoint, answers, "".join(keys[-1:]))
    timeline = Timeline(thread, citations, set(kept))
    return render("run", timeline=timeline, thread_id=thread_id, prompts=None, version=str(version))


def call_page(archive: Archive, thread_id: str, number: int) -> str | None:
    thread, _ = redacted_thread(archive, thread_id)
    if not 0 < number <= len(thread.calls):
        return None
    call = thread.calls[number - 1]
    call.prompt = thread.secrets.hide(call.prompt)
    return render("call", call=call, number=number, thread_id=thread_id, task=thread.summary.task)


def _checkpoint(archive: Archive, thread_id: str) -> str:
    """Changes whenever the page would, and is read without rebuilding the state."""
    summary = archive.get(thread_id)
    marks = [summary.status, str(summary.updated)]
    if summary.status == "running":
        # Listing takes in the checkpoints of sub-agents. A model's retries make none.
        marks += [
            item.checkpoint["id"] for item in archive.checkpointer.list(thread_config(thread_id), limit=1)
        ]
        marks.append(latest_call_state(archive, thread_id))
    return ":".join(marks)
