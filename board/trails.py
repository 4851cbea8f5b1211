"""A stored thread, arranged for reading: each turn and sub-agent with its steps and model calls."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..rules.secrets.thread import Secrets
from ..state.records import Step
from ..threads.archive import Archive
from ..threads.recorder import ModelCall, model_calls
from ..threads.summary import ThreadSummary, TurnRecord
from ..threads.turns import read_turns
from ..threads.working import Working, sub_agent_name, working_of


@dataclass(eq=False)
class Trail:
    """The work of one turn, or of one sub-agent."""

    key: str  # the start of its elements' ids: "t2", or "t2-s3" for the sub-agent of that step
    task: str
    steps: list[Step]
    record: TurnRecord
    working: Working | None = None  # the loop's memory, while the turn is unfinished
    subs: dict[int, "Trail"] = field(default_factory=dict)
    # The numbers of the model calls made before each step.
    calls: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))

    @property
    def report(self) -> dict[str, Any] | None:
        return self.record.report

    def step_key(self, n: int) -> str:
        return f"{self.key}-s{n}"

    def step(self, n: int) -> Step | None:
        return self.steps[n - 1] if 0 < n <= len(self.steps) else None

    def moves_from(self, probe: Step) -> int:
        """How many moves the Tree of Thoughts that begins with this probe tried."""
        later = self.steps[probe["n"] - 1 :]
        return sum(step.get("kind") == "probe" and step.get("round") == probe.get("round") for step in later)

    def listed(self, name: str) -> Sequence[Any]:
        """Its settings, hints, notices, plan, reflections or corrections, whether or not it has ended."""
        return self.record.list_of(name)

    def with_subs(self) -> Iterator["Trail"]:
        yield self
        for sub in self.subs.values():
            yield from sub.with_subs()


@dataclass(frozen=True)
class Totals:
    steps: int
    tokens: int
    seconds: float

    @classmethod
    def of(cls, steps: int, records: Sequence[TurnRecord]) -> "Totals":
        return cls(steps, sum(item.tokens for item in records), sum(item.seconds for item in records))


@dataclass
class Thread:
    summary: ThreadSummary
    turns: dict[int, Trail]
    calls: list[ModelCall]  # call number 1 is the first
    totals: Totals
    secrets: Secrets

    def trails(self) -> Iterator[Trail]:
        for turn in self.turns.values():
            yield from turn.with_subs()


def read_thread(archive: Archive, thread_id: str, *, personal: bool = False) -> Thread:
    """As it is stored. Pages show `redacted_thread`."""
    summary, values = archive.get(thread_id), archive.values(thread_id)
    stored, secrets = read_turns(archive, summary, values, personal=personal)
    turns = {turn.number: _trail(f"t{turn.number}", turn.task, turn.steps, turn.record) for turn in stored}
    working = working_of(values)
    if working.number in turns and not turns[working.number].report:
        turns[working.number].working = working
    totals = Totals.of(len(values["steps"]), [turn.record for turn in stored])
    # Read last, so that no step is here without the calls that led to it.
    thread = Thread(summary, turns, model_calls(archive, thread_id), totals, secrets)
    _place_calls(thread)
    return thread


def _trail(key: str, task: str, steps: list[Step], record: TurnRecord) -> Trail:
    trail = Trail(key, task, steps, record)
    for step in steps:
        if step.get("kind") == "part":
            sub, given = step.get("sub", {}), step["action"]["args"]["tasks"][0]
            ending = TurnRecord.of(sub["report"]) if sub.get("report") else TurnRecord(number=1)
            trail.subs[step["n"]] = _trail(trail.step_key(step["n"]), given, sub.get("steps", []), ending)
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
        elif maker := _maker(thread, call, [sub for n, sub in turn.subs.items() if n >= since]):
            maker.calls[min(call.step, len(maker.steps) + 1)].append(number)
        else:  # its sub-agent has not reported yet
            turn.calls[len(turn.steps) + 1].append(number)


def _maker(thread: Thread, call: ModelCall, subs: list[Trail]) -> Trail | None:
    """Tasks may start alike, and a new plan may repeat one."""

    def has_room(trail: Trail) -> bool:
        made = [
            number for below in trail.with_subs() for numbers in below.calls.values() for number in numbers
        ]
        replies = sum(bool(thread.calls[number - 1].reply) for number in made)
        return trail.report is None or not call.reply or replies < trail.report["usage"]["model_calls"]

    def was_asked(trail: Trail) -> bool:
        return any(trail.task in str(message["content"]) for message in call.prompt)

    named = [trail for sub in subs for trail in sub.with_subs() if sub_agent_name(trail.task) == call.agent]
    return max(filter(has_room, named), key=was_asked, default=None)
