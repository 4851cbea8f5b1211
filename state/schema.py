"""The graph's channels, and which of them a caller may write and read."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, NotRequired, get_args, get_type_hints

from langchain_core.messages import AnyMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph.message import _messages_delta_reducer
from langgraph.managed import RemainingSteps
from typing_extensions import TypedDict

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


Messages = Annotated[
    list[AnyMessage],
    DeltaChannel(_messages_delta_reducer, snapshot_frequency=_SNAPSHOT_EVERY),
]
Ledger = Annotated[list[Step], DeltaChannel(append_steps, snapshot_frequency=_SNAPSHOT_EVERY)]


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
    react_secrets: list[str]  # encrypted; see runtime/vault.py


class PartOutput(AgentState):
    react_turn: dict[str, Any]


class LoopState(PartOutput):
    react_facts: dict[str, Any]  # what Observe found out about the outcome in hand
    react_secrets: list[str]
    react_steps_left: RemainingSteps


OWN_KEYS = frozenset(LoopState.__annotations__)
_LANGCHAIN_KEYS = {"messages", "structured_response", "jump_to"}


class Schemas(NamedTuple):
    state: Any
    input: Any
    output: Any


def schemas_for(state_schema: type | None, *, sub_agent: bool = False) -> Schemas:
    """Ours, with the fields of the caller's `state_schema` added to each."""
    bases = (LoopState, PartInput, PartOutput) if sub_agent else (LoopState, AgentInput, AgentState)
    if state_schema is None:
        return Schemas(*bases)
    ours, theirs = _hints(LoopState), _hints(state_schema)
    added = {
        key: hint for key, hint in theirs.items() if key not in _LANGCHAIN_KEYS and hint != ours.get(key)
    }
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
        return getattr(hint, side, False)
    return any(_omits(inner, side) for inner in get_args(hint))


def _hints(schema: type) -> dict[str, Any]:
    hints = get_type_hints(schema, include_extras=True)
    model_fields = getattr(schema, "model_fields", hints)
    return {key: hint for key, hint in hints.items() if key in model_fields}
