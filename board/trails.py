"""A stored thread, arranged for reading: each turn and sub-agent with its steps and model calls."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..nodes.calling import sub_agent_name
from ..nodes.phrases import phrase
from ..rules.secrets.redaction import redact
from ..state.records import ReportRecord, Step
from ..state.turn import Turn
from ..threads.archive import Archive, ThreadSummary
from ..threads.recorder import ModelCall, model_calls
from ..threads.turns import turns_in


@dataclass(eq=False)
class Trail:
    """The work of one turn, or of one sub-agent."""

    key: str  # the start of its elements' ids: "t2", or "t2-s3" for the sub-agent of that step
    task: str
    steps: list[Step]
    report: ReportRecord | None
    working: Turn | None = None  # the loop's memory, while the turn is unfinished
    subs: dict[int, "Trail"] = field(default_factory=dict)
    # The numbers of the model calls made before each step.
    calls: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))

    def step_key(self, n: int) -> str:
        return f"{self.key}-s{n}"

    def step(self, n: int) -> Step | None:
        return self.steps[n - 1] if 0 < n <= len(self.steps) else None

    def listed(self, name: str) -> Sequence[Any]:
        """Its plan, reflections, hints or notices, whether or not it has ended."""
        record: Mapping[str, Any] = self.report or (vars(self.working) if self.working else {})
        found: Sequence[Any] = record.get(name, ())
        return found

    @property
    def settings(self) -> Sequence[str]:
        if self.report or not self.working:
            return self.listed("settings")
        wishes = self.working.wishes or {}
        values = {**wishes, "tools": ", ".join(wishes.get("tools", ()))}
        language = self.working.language
        return [phrase(f"wish.{name}", language, value=values[name]) for name in wishes.get("asked", ())]

    def with_subs(self) -> Iterator["Trail"]:
        yield self
        for sub in self.subs.values():
            yield from sub.with_subs()


@dataclass
class Thread:
    summary: ThreadSummary
    turns: dict[int, Trail]
    calls: list[ModelCall]  # call number 1 is the first

    def trails(self) -> Iterator[Trail]:
        for turn in self.turns.values():
            yield from turn.with_subs()


@dataclass(frozen=True)
class Totals:
    steps: int
    tokens: int
    seconds: float


def read_thread(archive: Archive, thread_id: str) -> Thread:
    summary, values = archive.get(thread_id), archive.values(thread_id)
    turns = {
        stored.number: _trail(f"t{stored.number}", stored.task, stored.steps, stored.report)
        for stored in turns_in(summary, values)
    }
    working = Turn.from_record(values.get("react_turn"))
    if working.number in turns and not turns[working.number].report:
        turns[working.number].working = working
    # Read last, so that no step is here without the calls that led to it.
    thread = Thread(summary, turns, model_calls(archive, thread_id))
    for call in thread.calls:
        call.agent = redact(call.agent)
    _place_calls(thread)
    return thread


def totals(summary: ThreadSummary, steps: int, working: Turn | None) -> Totals:
    """A summary counts only the turns that have ended."""
    working = working or Turn()
    tokens = summary.tokens + working.input_tokens + working.output_tokens
    return Totals(steps, tokens, summary.seconds + (0 if working.done else working.seconds))


def _trail(key: str, task: str, steps: list[Step], report: ReportRecord | None) -> Trail:
    trail = Trail(key, task, steps, report)
    for step in steps:
        if step.get("kind") == "part":
            sub, given = step.get("sub", {}), step["action"]["args"]["tasks"][0]
            trail.subs[step["n"]] = _trail(
                trail.step_key(step["n"]), given, sub.get("steps", []), sub.get("report")
            )
    return trail


def _place_calls(thread: Thread) -> None:
    """A sub-agent counts its own turns and steps, so its calls belong after the last main one."""
    turn, since = None, 0
    for number, call in enumerate(thread.calls, 1):
        if not call.agent:
            turn, since = thread.turns.get(call.turn), call.step
        if turn is None:
            continue
        if not call.agent:
            turn.calls[call.step].append(number)
        elif maker := _maker(call, [sub for n, sub in turn.subs.items() if n >= since]):
            maker.calls[min(call.step, len(maker.steps) + 1)].append(number)
        else:  # its sub-agent has not reported yet
            turn.calls[len(turn.steps) + 1].append(number)


def _maker(call: ModelCall, subs: list[Trail]) -> Trail | None:
    """Tasks may start alike, and a new plan may repeat one."""

    def has_room(trail: Trail) -> bool:
        made = sum(len(numbers) for below in trail.with_subs() for numbers in below.calls.values())
        return trail.report is None or made < trail.report["usage"]["model_calls"]

    def was_asked(trail: Trail) -> bool:
        return any(trail.task in str(message["content"]) for message in call.prompt)

    named = [trail for sub in subs for trail in sub.with_subs() if sub_agent_name(trail.task) == call.agent]
    return max(filter(has_room, named), key=was_asked, default=None)
