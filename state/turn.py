"""The loop's working memory for one turn, in parts that each have one owner.

It is stored in every checkpoint, so it stays small: defaults are falsy, and are not stored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NotRequired, Self

from typing_extensions import TypedDict

from .errors import SettingsError
from .records import Action, Claim, Correction, Effect, Evidence, Failure, Reflection, StepKind
from .turn_v1 import upgraded

TURN_FORMAT = 2

# What happens next. Each is the label of an edge in graph/main.py.
Next = Literal[
    "think",
    "run",
    "needs approval",
    "has a result",
    "retry",
    "plan",
    "unusable reply",
    "stalled",
    "answer",
    "stop",
    "falsified",
    "done",
]


class Outcome(TypedDict):
    """What one attempt at a call gave: already redacted, and cut to what the model is shown."""

    text: str
    failure: NotRequired[Failure]
    effect: NotRequired[Effect]
    miss: NotRequired[bool]
    red_line: NotRequired[bool]
    seconds: NotRequired[float]
    stored: NotRequired[str]
    artifact: NotRequired[Any]
    blocks: NotRequired[list[Any]]  # content other than text, such as images
    extras: NotRequired[dict[str, Any]]  # the `additional_kwargs` of a returned ToolMessage
    action: NotRequired[Action]  # what really ran, where middleware changed the call
    update: NotRequired[dict[str, Any]]  # to the caller's own state, from a returned Command
    sub: NotRequired[dict[str, Any]]
    notes: NotRequired[dict[str, Any]]


class QueuedCall(TypedDict):
    id: str
    tool: str
    args: dict[str, Any]
    kind: NotRequired[StepKind]  # of the step that it becomes
    branch: NotRequired[dict[str, Any]]  # a probe's score
    effect: NotRequired[Effect]  # known once the call has been screened
    question: NotRequired[dict[str, Any]]  # what a person is shown before it may run
    basis: NotRequired[str]  # the version of whatever that question rests on
    approved: NotRequired[bool]  # by a person, who saw the rest of its reply too
    edited: NotRequired[bool]  # by that person
    alone: NotRequired[bool]  # it pauses or hands over, so it cannot run beside others
    key: NotRequired[str]  # the idempotency key, kept for retries
    retries: NotRequired[list[str]]
    outcome: NotRequired[Outcome]  # it has run, or was answered without running


class Draft(TypedDict):
    """An answer that Finish has yet to accept."""

    text: str
    id: NotRequired[str]  # of the message that showed it
    extras: NotRequired[dict[str, Any]]  # fields of the provider's message, which the stored one keeps
    aside: NotRequired[str]  # what the model was told just before
    system: NotRequired[str]  # the system prompt, where middleware wrote it
    # {"name", "args"} under a response format. Empty where middleware made the structured response.
    structured: NotRequired[dict[str, Any]]
    direct: NotRequired[bool]  # the output of a `return_direct` tool


class Verdict(TypedDict):
    """A draft, and what checking it found."""

    draft: Draft
    backed: bool
    evidence: list[Evidence]
    faults: list[str]
    gaps: list[str]
    assumptions: list[str]
    claims: NotRequired[list[Claim]]
    direct: NotRequired[bool]  # there was nothing to check
    second_reading: NotRequired[str]  # if it gave another answer


@dataclass(frozen=True)
class Opening:
    """What Begin settles for the whole turn."""

    task_id: str = ""  # of the message that holds the task
    task_at: int = 0  # where that was in `messages`
    first_step: int = 0  # where this turn starts in `steps`
    language: str = ""
    today: str = ""
    # From the request and the context. They are bounded again whenever they are read.
    wishes: Mapping[str, Any] = field(default_factory=dict)
    doubts: Sequence[str] = ()  # for a sub-agent: actions whose outcome its parent does not know
    hints: Sequence[str] = ()
    after_break: bool = False  # the last request was broken off before any reply


@dataclass(frozen=True)
class Spent:
    """What the turn has cost. Whoever makes a call charges it."""

    seconds: float = 0
    model_calls: int = 0
    side_calls: int = 0  # of summaries and sub-agents, which have bounds of their own
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    parts: int = 0


@dataclass(frozen=True)
class Continued:
    """What a turn had used when it was told to go on. Its limits count from here."""

    actions: int = 0
    seconds: float = 0
    model_calls: int = 0
    tokens: int = 0


@dataclass(frozen=True)
class Queue:
    """The calls of one reply. Reason fills it, and Guard takes each off as it records the step."""

    calls: Sequence[QueuedCall] = ()
    thought: str = ""
    round: int = 0  # set where they span several steps


@dataclass(frozen=True)
class Progress:
    """Guard's account of whether the turn is getting anywhere."""

    stalls: int = 0  # rounds in a row that brought nothing
    round_progressed: bool = False


@dataclass(frozen=True)
class Repair:
    """What Reason has to put to the model next."""

    correction: str = ""
    bad_replies: int = 0  # in a row
    turned_down: str = ""  # why the last calls were not run, until others are
    lead: str = ""  # which probe to go on from


@dataclass(frozen=True)
class Fold:
    """How the prompt differs from `messages`. It outlives the turn."""

    last_id: str = ""  # this message and those before it reach the model only as a digest
    last_at: int = 0
    summary: str = ""
    # By a reply's id, what the model was told just before it. It stays there, so the prompt only grows.
    asides: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    parts: Sequence[dict[str, Any]] = ()  # in running order, each with its `status`
    wanted: bool = False
    made: int = 0

    @property
    def is_open(self) -> bool:
        return self.wanted or any(part["status"] == "waiting" for part in self.parts)


@dataclass(frozen=True)
class Answer:
    """What Finish and Reflexion work on."""

    draft: Draft | None = None
    verified: bool = False
    refused: Verdict | None = None
    best: Verdict | None = None
    reflections: Sequence[Reflection] = ()


@dataclass(frozen=True)
class Remarks:
    """What the report will mention."""

    notices: Sequence[str] = ()
    corrections: Sequence[Correction] = ()


@dataclass(frozen=True)
class Stop:
    """Why the turn ends early. `reason` becomes the report's `stop_reason`."""

    reason: str = ""
    detail: str = ""


Part = Opening | Spent | Continued | Queue | Progress | Repair | Fold | Plan | Answer | Remarks | Stop


@dataclass(frozen=True)
class Turn:
    id: str = ""
    number: int = 0
    next: Next = "done"
    opening: Opening = field(default_factory=Opening)
    spent: Spent = Spent()
    continued: Continued = Continued()
    queue: Queue = Queue()
    progress: Progress = Progress()
    repair: Repair = Repair()
    fold: Fold = field(default_factory=Fold)
    plan: Plan = Plan()
    answer: Answer = Answer()
    remarks: Remarks = Remarks()
    stop: Stop = Stop()

    @property
    def done(self) -> bool:
        return self.next == "done"

    def having(self, *parts: Part) -> Self:
        """The turn with each of these in place of the part of its kind."""
        changes: dict[str, Any] = {_NAMES[type(part)]: part for part in parts}
        return type(self)(**vars(self) | changes)

    @classmethod
    def from_record(cls, record: Mapping[str, Any] | None) -> Self:
        if not record:
            return cls()
        if record.get("format", 1) > TURN_FORMAT:
            raise SettingsError("This thread was stored by a newer react-loop. Upgrade to continue it.")
        if record.get("format", 1) == 1:
            record = upgraded(record)
        try:
            parts = {name: kind(**record[name]) for kind, name in _NAMES.items() if name in record}
        except TypeError as error:
            raise SettingsError(f"This thread's react_turn was edited and cannot be read: {error}") from error
        return cls(record.get("id", ""), record.get("number", 0), record.get("next", "done"), **parts)

    def to_record(self) -> dict[str, Any]:
        record = {"format": TURN_FORMAT, "id": self.id, "number": self.number, "next": self.next}
        for name in _NAMES.values():
            if values := {key: value for key, value in vars(vars(self)[name]).items() if value}:
                record[name] = values
        return record


_NAMES: dict[Any, str] = {part.type: part.name for part in fields(Turn)[3:]}
