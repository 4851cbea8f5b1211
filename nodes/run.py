"""What a node works with: the state as it found it, and the changes it has made so far."""

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from ..rules.secrets.thread import Secrets
from ..state.errors import SettingsError
from ..state.limits import Limits
from ..state.records import Step
from ..state.turn import Turn
from ..tools.toolset import DeclaredTool
from .phrases import phrase
from .setup import Setup
from .tally import Tally, tally_of

# Graph steps that one more action and the closing answer may take.
_CLOSING_GRAPH_STEPS = 7


class Stop(Exception):
    """Ends the turn early. `reason` becomes the report's `stop_reason`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


class Run:
    def __init__(self, setup: Setup, state: Mapping[str, Any], config: RunnableConfig) -> None:
        self.setup, self.state, self.config = setup, state, config
        self.turn = Turn.from_record(state.get("react_turn"))
        self.secrets = Secrets(personal=setup.redact_personal)
        self.new_messages: list[BaseMessage] = []
        self.new_steps: list[Step] = []
        self.other_updates: dict[str, Any] = {}
        self._started = time.monotonic()
        self._tally: Tally | None = None

    def update(self) -> dict[str, Any]:
        # Time is counted inside nodes only, so waiting for approval or for a resume costs none.
        self.turn.seconds = round(self.seconds, 4)
        changes = {"messages": self.new_messages, "steps": self.new_steps}
        return {
            **self.other_updates,
            **{key: added for key, added in changes.items() if added},
            "react_turn": self.turn.to_record(),
        }

    @property
    def messages(self) -> Sequence[BaseMessage]:
        stored: list[BaseMessage] = self.state.get("messages") or []
        return stored + self.new_messages if self.new_messages else stored

    @property
    def ledger(self) -> Sequence[Step]:
        """The steps of the whole thread."""
        stored: list[Step] = self.state.get("steps") or []
        return stored + self.new_steps if self.new_steps else stored

    @property
    def steps(self) -> Sequence[Step]:
        return self.ledger[self.turn.first_step :]

    @property
    def tally(self) -> Tally:
        if self._tally is None or self.new_messages:
            self._tally = tally_of(self.turn, self.messages, self.ledger)
        return self._tally

    @property
    def next_n(self) -> int:
        return len(self.ledger) - self.turn.first_step + 1

    @property
    def task(self) -> str:
        first = self.turn.first_message
        return "".join(message.text for message in self.messages[first : first + 1])

    def wish(self, name: str) -> Any:
        return (self.turn.wishes or {}).get(name)

    @cached_property
    def limits(self) -> Limits:
        return self.setup.limits.narrowed(self.wish("max_steps"), self.wish("max_retries"))

    @cached_property
    def tools(self) -> Mapping[str, DeclaredTool]:
        tools, only, read_only = self.setup.toolset.declared, self.wish("tools"), self.wish("read_only")
        if only is None and not read_only:
            return tools
        return {
            name: tool
            for name, tool in tools.items()
            if (only is None or name in only) and (not read_only or tool.effect == "read_only")
        }

    @property
    def used_a_tool(self) -> bool:
        return any(step.get("kind") != "verify" for step in self.steps)

    @property
    def needs_tool(self) -> bool:
        return bool(self.setup.require_evidence or self.wish("require_evidence")) and not self.used_a_tool

    @property
    def seconds(self) -> float:
        return self.turn.seconds + time.monotonic() - self._started

    @property
    def seconds_left(self) -> float | None:
        limit = _least(self.limits.run_timeout_s, self.wish("seconds"))
        return None if limit is None else limit - self.seconds

    @property
    def tokens_left(self) -> float | None:
        limit = _least(self.limits.max_tokens, self.wish("tokens"))
        return None if limit is None else limit - self.turn.input_tokens - self.turn.output_tokens

    @property
    def parts_left(self) -> int:
        return int(_least(self.limits.max_parts, self.wish("parts")) or 0) - self.turn.parts

    @property
    def actions_left(self) -> int:
        return self.limits.max_steps - self.tally.actions

    @property
    def model_calls_left(self) -> int:
        return self.limits.max_model_calls - self.turn.model_calls

    @property
    def call_timeout_s(self) -> float:
        return max(_least(self.limits.step_timeout_s, self.seconds_left) or 0, 0.001)

    def exhausted(self, *, model_calls: int = 0) -> Stop | None:
        """The limit that bars going on, when that would take this many model calls."""
        if (seconds := self.seconds_left) is not None and seconds <= 0:
            return Stop("timeout", f"run_timeout_s = {self.limits.run_timeout_s}")
        if (tokens := self.tokens_left) is not None and tokens <= 0:
            return Stop("budget", f"max_tokens = {self.limits.max_tokens}")
        if self.model_calls_left < model_calls:
            return Stop("budget", f"max_model_calls = {self.limits.max_model_calls}")
        return None

    def near_recursion_limit(self) -> Stop | None:
        if self.state.get("react_steps_left", _CLOSING_GRAPH_STEPS) < _CLOSING_GRAPH_STEPS:
            return Stop("recursion_limit", f"recursion_limit = {self.config.get('recursion_limit')}")
        return None

    def check_intact(self) -> None:
        """A server's caller can write the state. Counts that it has wound back would lift the limits."""
        turn, ledger = self.turn, self.ledger
        negative = any(value < 0 for value in vars(turn).values() if type(value) in (int, float))
        behind = ledger and (ledger[-1]["turn"], ledger[-1]["n"]) >= (turn.number, self.next_n)
        if negative or behind or turn.first_step > len(ledger):
            raise SettingsError(
                "This turn's state was edited and does not fit its steps. Send a new message."
            )

    def stop(self, why: Stop) -> None:
        self.turn.stop, self.turn.stop_detail = why.reason, why.detail

    def say(self, key: str, **values: object) -> str:
        return phrase(key, self.turn.language, **values)

    def notify(self, notice: str) -> None:
        if notice not in self.turn.notices:
            self.turn.notices = [*self.turn.notices, notice]


def _least(*limits: float | None) -> float | None:
    return min((limit for limit in limits if limit is not None), default=None)
