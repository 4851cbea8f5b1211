"""The JSON-shaped records that are stored in checkpoints and returned to callers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NotRequired

# Pydantic, which builds the server's schemas, refuses typing.TypedDict before Python 3.12.
from typing_extensions import TypedDict

Effect = Literal["read_only", "idempotent", "side_effect"]
Status = Literal["backed", "unbacked", "direct", "stopped"]
StepKind = Literal["action", "probe", "verify", "part", "provider", "attachment"]
Decision = Literal["continue", "change_strategy", "finish", "stop"]
ClaimKind = Literal["observed", "derived", "given", "own", "unfound", "contradicted"]
# Why a step failed. `unknown_outcome` is a side effect that may or may not have happened.
Failure = Literal[
    "transient", "timeout", "permission", "not_found", "refused", "not_run", "unknown_outcome", "error"
]
# What lists of threads can be filtered by.
STATUSES = ("backed", "unbacked", "direct", "stopped", "running", "interrupted")
KINDS = ("action", "probe", "verify", "part", "error", "retry", "reflection")


class Action(TypedDict):
    tool: str
    args: dict[str, Any]


class Evidence(TypedDict):
    """`quote` is a literal part of that step's observation."""

    claim: str
    step: int
    quote: str
    turn: NotRequired[int]  # only for a step of an earlier turn
    via: NotRequired[list[int]]  # step numbers down through sub-agents, to the tool that saw it


class Claim(TypedDict):
    """One occurrence of a claim in the answer, and what it rests on."""

    text: str
    kind: ClaimKind
    step: int | None
    quote: str
    formula: str
    span: NotRequired[list[int]]  # its start and end in the answer
    at: NotRequired[int]  # where `quote` starts in the step's observation
    turn: NotRequired[int]  # only for a step of an earlier turn
    via: NotRequired[list[int]]


class Usage(TypedDict):
    model_calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: NotRequired[int]  # of the input, read from the provider's prompt cache


class Reflection(TypedDict):
    """One refused answer, and the lesson drawn from it."""

    after_step: int
    answer: str
    reason: str
    lesson: str
    second_reading: NotRequired[str]  # what that gave instead, if it is the reason


class Correction(TypedDict):
    """A reply that could not be used, and what the model was told."""

    after_step: int
    reply: str
    problem: str


class ReportRecord(TypedDict):
    status: Status
    stop_reason: str
    answer: str
    evidence: list[Evidence]
    gaps: list[str]
    assumptions: list[str]
    usage: Usage
    claims: NotRequired[list[Claim]]
    corrections: NotRequired[list[Correction]]
    turn: NotRequired[int]
    max_steps: NotRequired[int | None]
    language: NotRequired[str]
    seconds: NotRequired[float]
    settings: NotRequired[list[str]]  # what the request itself set, in words for the user
    notices: NotRequired[list[str]]  # for example, a switch from native calls to text
    reflections: NotRequired[list[Reflection]]
    hints: NotRequired[list[str]]  # recalled from memory
    plan: NotRequired[list[dict[str, Any]]]


class Step(TypedDict):
    """One action, what it really returned, and what Guard decided after it."""

    turn: int
    n: int
    thought: str
    action: Action
    observation: str
    ok: bool
    next: Decision
    kind: NotRequired[StepKind]  # absent means "action"
    round: NotRequired[int]  # shared by the steps that one model reply asked for together
    call_id: NotRequired[str]  # of the ToolMessage that mirrors this step
    effect: NotRequired[Effect]
    why: NotRequired[str]  # Guard's reason for `next`
    failure: NotRequired[Failure]
    miss: NotRequired[bool]  # the tool declared that it found nothing, or that it found something
    polls: NotRequired[bool]
    stall: NotRequired[str]  # why this round made no progress
    marks: NotRequired[dict[str, Any]]  # digests that rules.progress keeps, so a step is read once
    retries: NotRequired[list[str]]  # the error of each attempt that was retried
    seconds: NotRequired[float]
    stored: NotRequired[str]  # journal key of the whole output, when the observation is an excerpt
    suspicious: NotRequired[bool]  # the observation reads like instructions
    unredacted: NotRequired[bool]  # the tool opted out of redaction
    notes: NotRequired[dict[str, Any]]  # what the tool put in `current_call().notes`
    edited: NotRequired[bool]  # a reviewer wrote these arguments
    branch: NotRequired[dict[str, Any]]  # of a ToT probe: {"round", "score", "chosen"}
    sub: NotRequired[dict[str, Any]]  # of a part: the sub-agent's own {"steps", "report"}


def with_sub_agents(steps: Iterable[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """Each step, followed by those of its sub-agent."""
    for step in steps:
        yield step
        yield from with_sub_agents(step.get("sub", {}).get("steps", ()))
