"""The graph's channels, and which of them a caller may write and read."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, NotRequired, get_args, get_type_hints

from langchain_core.messages import AnyMessage, BaseMessage
from langgraph.channels import EphemeralValue
from langgraph.channels.delta import DeltaChannel
from langgraph.managed import RemainingSteps
from typing_extensions import TypedDict

from ..compat import messages_delta_reducer
from .errors import SettingsError
from .records import ReportRecord, Step

# Each snapshot stores the whole list again; replaying this many small writes costs far less.
_SNAPSHOT_EVERY = 5000


def append_steps(ledger: list[Step], writes: Sequence[Sequence[Step]]) -> list[Step]:
    """Append-only: a step that is not past the last one changes nothing."""
    ledger = list(ledger)
    for step in (step for write in writes for step in write):
        if not ledger or (step["turn"], step["n"]) > (ledger[-1]["turn"], ledger[-1]["n"]):
            ledger.append(step)
    return ledger


def append_new(records: list[str], writes: Sequence[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys([*records, *(record for write in writes for record in write)]))


Messages = Annotated[
    list[AnyMessage],
    DeltaChannel(messages_delta_reducer, snapshot_frequency=_SNAPSHOT_EVERY),
]
Ledger = Annotated[list[Step], DeltaChannel(append_steps, snapshot_frequency=_SNAPSHOT_EVERY)]
SealedSecrets = Annotated[list[str], DeltaChannel(append_new, snapshot_frequency=_SNAPSHOT_EVERY)]


class AgentInput(TypedDict):
    messages: Messages


class AgentState(AgentInput):
    """What `invoke` returns. Subclass it for `state_schema`."""

    steps: Ledger
    report: NotRequired[ReportRecord | None]
    structured_response: NotRequired[Any]


class PartInput(AgentInput):
    """A sub-agent's turn is seeded by its parent."""

    react_turn: dict[str, Any]
    react_secrets: SealedSecrets


class PartOutput(AgentState):
    react_turn: dict[str, Any]


class LoopState(PartOutput):
    react_secrets: SealedSecrets
    react_observed: Annotated[list[Step], EphemeralValue]  # from Observe to Guard
    react_steps_left: RemainingSteps
    jump_to: Annotated[str | None, EphemeralValue]  # from a middleware's hook to Rejoin


class Update(TypedDict, total=False):
    """What a node returns."""

    react_turn: dict[str, Any]
    react_observed: list[Step]
    messages: list[BaseMessage]
    steps: list[Step]
    report: ReportRecord | None
    structured_response: Any
    foreign: list[Any]  # updates that tools and middleware make to the app's own state, in order


OWN_KEYS = frozenset(LoopState.__annotations__)
_LIMITS = ("max_steps", "budget", "timeout", "recursion_limit")
_LANGCHAIN_KEYS = {"messages", "structured_response", "jump_to"}


def can_continue(values: Mapping[str, Any]) -> bool:
    """Whether the thread ends with a turn that was stopped by a limit, and so can go on."""
    report, messages = values.get("report"), values.get("messages")
    if not (report and messages and report["stop_reason"] in _LIMITS):
        return False
    return bool(messages[-1].type == "ai" and "report" in messages[-1].response_metadata)


class Schemas(NamedTuple):
    state: Any
    input: Any
    output: Any


def schemas_for(extra: Sequence[type], *, sub_agent: bool = False) -> Schemas:
    """Ours, with the fields of the `extra` schemas added to each. Of two with one name, the later counts."""
    bases = (LoopState, PartInput, PartOutput) if sub_agent else (LoopState, AgentInput, AgentState)
    ours = _hints(LoopState)
    added = {
        key: hint
        for schema in extra
        for key, hint in _hints(schema).items()
        if key not in _LANGCHAIN_KEYS and hint != ours.get(key)
    }
    if not added:
        return Schemas(*bases)
    if taken := sorted(added.keys() & OWN_KEYS):
        raise SettingsError(f"state_schema has a field named {taken[0]}, which the agent writes. Rename it.")
    make: Any = TypedDict

    def extended(base: type, side: str) -> Any:
        fields = {key: hint for key, hint in added.items() if not _omits(hint, side)}
        return make(base.__name__, _hints(base) | fields, total=False)

    return Schemas(*map(extended, bases, Schemas._fields))


def _omits(hint: Any, side: str) -> bool:
    """Whether LangChain's `OmitFromSchema` keeps a field out of the input or the output."""
    if type(hint).__name__ == "OmitFromSchema":
        return bool(vars(hint).get(side))
    return any(_omits(inner, side) for inner in get_args(hint))


def _hints(schema: type) -> dict[str, Any]:
    hints = get_type_hints(schema, include_extras=True)
    model_fields = getattr(schema, "model_fields", hints)
    return {key: hint for key, hint in hints.items() if key in model_fields}
