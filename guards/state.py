"""What `Guards` keeps in the state of the agent that it is added to."""

from typing import Annotated, Any, NotRequired

from langchain.agents.middleware.types import AgentState, OmitFromInput, PrivateStateAttr
from langgraph.channels.delta import DeltaChannel
from typing_extensions import TypedDict

from ..state.records import Reflection, ReportRecord, Step, Usage
from ..state.schema import append_new, append_steps

WATCH_FORMAT = 1


class Watch(TypedDict):
    """The turn so far."""

    format: int
    number: int
    task: str
    first_step: int
    asked: list[str]  # ids of the calls that the model made last. No other result is evidence
    reply: str  # the id of the model's last message
    stalls: int
    stopped: str  # why, if the stall rule ended the turn
    reflections: list[Reflection]
    passing: list[str]  # ids of refused answers and of our notes, which go when the turn ends
    usage: Usage


def _latest(_: Any, new: Any) -> Any:
    """Sub-agents that run side by side may each hand back a report."""
    return new


class GuardsState(AgentState[Any]):
    report: NotRequired[Annotated[ReportRecord | None, OmitFromInput, _latest]]
    react_watch: NotRequired[Annotated[Watch, PrivateStateAttr]]
    react_system: NotRequired[Annotated[str, PrivateStateAttr]]
    react_steps: Annotated[list[Step], PrivateStateAttr, DeltaChannel(append_steps)]
    react_secrets: Annotated[list[str], PrivateStateAttr, DeltaChannel(append_new)]
