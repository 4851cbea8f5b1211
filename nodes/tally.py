"""Running totals over a thread, so that a step does not read all the steps before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage

from ..rules.progress.stalls import action_key
from ..state.records import Step, with_sub_agents
from ..state.turn import Turn
from .memo import per_message

_LOOK_BACK = 16  # messages that may have been added since the tally was last asked for
_UNCOUNTED = ("verify", "part")  # the first is ours, and the second has a ceiling of its own


@dataclass
class Tally:
    """It is never stored: a thread that is loaded, edited or forked has new messages, and is read afresh."""

    turn_id: str
    messages_read: int = 0
    steps_read: int = 0

    message_ids: set[str | None] = field(default_factory=set)
    call_ids: set[str] = field(default_factory=set)
    system_texts: list[str] = field(default_factory=list)
    has_excerpt: bool = False
    doubts: set[str] = field(default_factory=set)  # actions whose last attempt has an unknown outcome
    actions: int = 0  # of this turn

    def add_message(self, message: BaseMessage) -> None:
        self.message_ids.add(message.id)
        if type(message) is ToolMessage:
            self.call_ids.add(message.tool_call_id)
        elif type(message) is SystemMessage and message.text not in self.system_texts:
            self.system_texts.append(message.text)
        self.messages_read += 1

    def add_step(self, step: Step, turn: Turn) -> None:
        self.has_excerpt |= "stored" in step
        for attempt in with_sub_agents([step]):
            if attempt.get("failure") == "unknown_outcome":
                self.doubts.add(action_key(attempt["action"]))
            elif self.doubts and attempt.get("failure") not in ("refused", "not_run"):
                self.doubts.discard(action_key(attempt["action"]))
        if self.steps_read >= turn.first_step:
            self.actions += step.get("kind") not in _UNCOUNTED
        self.steps_read += 1


def tally_of(turn: Turn, messages: Sequence[BaseMessage], ledger: Sequence[Step]) -> Tally:
    tally = _take_latest(turn, messages, ledger) or Tally(turn.id, doubts=set(turn.doubts))
    for message in messages[tally.messages_read :]:
        tally.add_message(message)
    for step in ledger[tally.steps_read :]:
        tally.add_step(step, turn)
    if messages:
        _kept_on(messages[-1])["tally"] = tally
    return tally


def _take_latest(turn: Turn, messages: Sequence[BaseMessage], ledger: Sequence[Step]) -> Tally | None:
    """Taking it, rather than reading it, keeps parallel nodes from adding to one tally."""
    for count in range(len(messages), max(len(messages) - _LOOK_BACK, 0), -1):
        if tally := _kept_on(messages[count - 1]).pop("tally", None):
            fits = (tally.turn_id, tally.messages_read) == (turn.id, count)
            return tally if fits and tally.steps_read <= len(ledger) else None
    return None


@per_message
def _kept_on(message: BaseMessage) -> dict[str, Tally]:
    return {}
