"""The loop's working memory for one turn. It is stored in every checkpoint, so it stays small."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NotRequired, Self

from typing_extensions import TypedDict

from .errors import SettingsError
from .records import Effect, Evidence, Failure, Reflection

TURN_FORMAT = 1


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
    update: NotRequired[dict[str, Any]]  # to the caller's own state, from a returned Command
    sub: NotRequired[dict[str, Any]]
    notes: NotRequired[dict[str, Any]]


class QueuedCall(TypedDict):
    id: str
    tool: str
    args: dict[str, Any]
    gated: NotRequired[bool]  # must pass through `approve` first
    approved: NotRequired[bool]  # by a person, who saw the rest of its reply too
    part: NotRequired[bool]  # goes to a sub-agent
    settled: NotRequired[Outcome]  # answered without running
    key: NotRequired[str]  # the idempotency key, kept for retries
    retries: NotRequired[list[str]]


class Draft(TypedDict):
    """An answer that Finish has yet to accept."""

    text: str
    id: NotRequired[str]  # of the message that streamed it
    extras: NotRequired[dict[str, Any]]  # fields of that message which the stored one keeps
    structured: NotRequired[dict[str, Any]]  # {"name", "args"} under a response format
    direct: NotRequired[bool]  # the output of a `return_direct` tool


class Verdict(TypedDict):
    """A draft, and what checking it found."""

    draft: Draft
    backed: bool
    evidence: list[Evidence]
    faults: list[str]
    gaps: list[str]
    assumptions: list[str]


@dataclass
class Turn:
    """Defaults are falsy and are not stored. Replace a value; never change one in place."""

    id: str = ""
    number: int = 0
    first_message: int = 0  # where the task is in `messages`
    first_step: int = 0  # where this turn starts in `steps`
    language: str = ""
    wishes: Mapping[str, Any] | None = None  # from the request and the context; bounded again when read
    doubts: Sequence[str] = ()  # for a sub-agent: actions whose outcome its parent does not know
    hints: Sequence[str] = ()
    after_break: bool = False  # the last request was broken off before any reply
    notices: Sequence[str] = ()

    seconds: float = 0
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    side_calls: int = 0  # of summaries and sub-agents, which have bounds of their own
    parts: int = 0

    thought: str = ""
    calls: Sequence[QueuedCall] = ()  # the first is the one in hand
    outcome: Outcome | None = None
    round: int = 0  # set while the calls of one reply span several steps
    round_progressed: bool = False
    stalls: int = 0
    branching: bool = False
    lead: str = ""  # which probe to go on from
    correction: str = ""
    bad_replies: int = 0
    turned_down: str = ""  # why the last calls were not run, until others are

    fold: int = 0  # messages before this index reach the model only as a digest
    fold_id: str = ""
    summary: str = ""

    plan: Sequence[dict[str, Any]] = ()  # parts in running order, each with its `status`
    wants_plan: bool = False
    plans_made: int = 0

    draft: Draft | None = None
    verified: bool = False
    refused: Verdict | None = None
    best: Verdict | None = None
    reflections: Sequence[Reflection] = ()
    stop: str = ""
    stop_detail: str = ""
    done: bool = False

    @property
    def planning(self) -> bool:
        return self.wants_plan or any(part["status"] == "waiting" for part in self.plan)

    @classmethod
    def from_record(cls, record: Mapping[str, Any] | None) -> Self:
        record = record or {}
        if record.get("format", TURN_FORMAT) > TURN_FORMAT:
            raise SettingsError("This thread was stored by a newer react-loop. Upgrade to continue it.")
        return cls(**{name: value for name, value in record.items() if name in _FIELDS})

    def to_record(self) -> dict[str, Any]:
        return {"format": TURN_FORMAT, **{name: value for name, value in vars(self).items() if value}}


_FIELDS = frozenset(field.name for field in fields(Turn))
