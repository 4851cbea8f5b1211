"""What a node works with: the state as it found it, and what it has added so far.

A scene never changes. Each method that adds something gives a new one, and `update` gives the node's result.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from ..rules.secrets.thread import Secrets
from ..state.errors import SettingsError
from ..state.limits import Limits
from ..state.records import Step
from ..state.schema import Update
from ..state.turn import Next, Part, QueuedCall, Stop, Turn
from ..tools.toolset import DeclaredTool
from .kept import Kept
from .phrases import phrase
from .setup import Setup

# Graph steps that one more action and the closing answer may take.
_CLOSING_GRAPH_STEPS = 7


@dataclass(frozen=True)
class Scene:
    setup: Setup
    state: Mapping[str, Any]
    config: RunnableConfig
    secrets: Secrets
    turn: Turn
    started: float  # on time.monotonic()
    new_messages: tuple[BaseMessage, ...] = ()
    new_steps: tuple[Step, ...] = ()

    def having(self, *parts: Part) -> Self:
        return replace(self, turn=self.turn.having(*parts))

    def with_calls(self, calls: Sequence[QueuedCall]) -> Self:
        return self.having(replace(self.turn.queue, calls=calls))

    def adding(self, *messages: BaseMessage, steps: Sequence[Step] = ()) -> Self:
        return replace(self, new_messages=self.new_messages + messages, new_steps=(*self.new_steps, *steps))

    def noting(self, *notices: str) -> Self:
        remarks = self.turn.remarks
        if not notices:
            return self
        return self.having(replace(remarks, notices=list(dict.fromkeys([*remarks.notices, *notices]))))

    def then(self, decision: Next) -> Self:
        return replace(self, turn=replace(self.turn, next=decision))

    def stopped(self, why: Stop) -> Self:
        return self.having(why).then("stop")

    def update(self) -> Update:
        # Time is counted inside nodes only, so waiting for approval or for a resume costs none.
        spent = replace(self.turn.spent, seconds=round(self.seconds, 4))
        update = Update(react_turn=self.turn.having(spent).to_record())
        if self.new_messages:
            update["messages"] = list(self.new_messages)
        if self.new_steps:
            update["steps"] = list(self.new_steps)
        return update

    def say(self, key: str, **values: object) -> str:
        return phrase(key, self.turn.opening.language, **values)

    def wish(self, name: str) -> Any:
        return self.turn.opening.wishes.get(name)

    @property
    def thread_id(self) -> str | None:
        thread_id = self.config.get("configurable", {}).get("thread_id")
        return None if thread_id is None else str(thread_id)

    @property
    def kept(self) -> Kept:
        return self.setup.kept.of(self.turn.id)

    @property
    def calls(self) -> Sequence[QueuedCall]:
        return self.turn.queue.calls

    @cached_property
    def messages(self) -> Sequence[BaseMessage]:
        stored: list[BaseMessage] = self.state.get("messages") or []
        return [*stored, *self.new_messages] if self.new_messages else stored

    @cached_property
    def ledger(self) -> Sequence[Step]:
        """The steps of the whole thread."""
        stored: list[Step] = self.state.get("steps") or []
        return [*stored, *self.new_steps] if self.new_steps else stored

    @cached_property
    def steps(self) -> Sequence[Step]:
        return self.ledger[self.turn.opening.first_step :]

    @property
    def next_n(self) -> int:
        return len(self.ledger) - self.turn.opening.first_step + 1

    @property
    def task(self) -> str:
        """Empty once middleware has replaced the message that held it."""
        opening = self.turn.opening
        at = position(self.messages, opening.task_id, opening.task_at)
        return "" if at is None else str(self.messages[at].text)

    @property
    def user_texts(self) -> list[str]:
        """What the user and the app have said."""
        texts = [str(message.text) for message in self.messages if message.type in ("human", "system")]
        return [*texts, str(self.setup.system.text)] if self.setup.system else texts

    @property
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
    def is_narrowed(self) -> bool:
        return bool(self.wish("read_only")) or self.wish("tools") is not None

    @property
    def used_a_tool(self) -> bool:
        return any(step.get("kind") != "verify" for step in self.steps)

    @property
    def needs_tool(self) -> bool:
        return bool(self.setup.require_evidence or self.wish("require_evidence")) and not self.used_a_tool

    @property
    def limits(self) -> Limits:
        return self.setup.limits.narrowed(self.wish("max_steps"), self.wish("max_retries"))

    @property
    def seconds(self) -> float:
        return self.turn.spent.seconds + time.monotonic() - self.started

    @property
    def tokens(self) -> int:
        return self.turn.spent.input_tokens + self.turn.spent.output_tokens

    @cached_property
    def actions(self) -> int:
        """The steps that count toward `max_steps`. Parts have a ceiling of their own."""
        return len(self.steps) - len(self.kept.steps_by_counting.find(self.steps, False))

    @property
    def seconds_left(self) -> float:
        limit = _least(self.limits.run_timeout_s, self.wish("seconds"))
        return limit - self.seconds + self.turn.continued.seconds

    @property
    def deadline(self) -> float | None:
        return None if math.isinf(self.seconds_left) else time.monotonic() + self.seconds_left

    @property
    def tokens_left(self) -> float:
        return _least(self.limits.max_tokens, self.wish("tokens")) - self.tokens + self.turn.continued.tokens

    @property
    def parts_left(self) -> int:
        return int(_least(self.limits.max_parts, self.wish("parts"))) - self.turn.spent.parts

    @property
    def actions_left(self) -> float:
        if self.limits.max_steps is None:
            return math.inf
        return self.limits.max_steps - self.actions + self.turn.continued.actions

    @property
    def call_timeout_s(self) -> float:
        return max(min(self.limits.step_timeout_s, self.seconds_left), 0.001)

    @property
    def out_of_steps(self) -> Stop:
        return Stop("max_steps", f"max_steps = {self.limits.max_steps}")

    @property
    def may_refuse_a_reply(self) -> bool:
        return self.turn.repair.bad_replies + 1 < self.limits.max_bad_replies

    @property
    def may_branch(self) -> bool:
        return self.limits.max_branches > 0 and not self.setup.middleware.watches_the_model

    def exhausted(self, *, model_calls: int = 0) -> Stop | None:
        """The limit that bars going on, when that would take this many model calls."""
        limits = self.limits
        if self.seconds_left <= 0:
            return Stop("timeout", f"run_timeout_s = {limits.run_timeout_s}")
        if self.tokens_left <= 0:
            return Stop("budget", f"max_tokens = {limits.max_tokens}")
        made = self.turn.spent.model_calls - self.turn.continued.model_calls
        if made + model_calls > _least(limits.max_model_calls):
            return Stop("budget", f"max_model_calls = {limits.max_model_calls}")
        return None

    def near_recursion_limit(self) -> Stop | None:
        needed = _CLOSING_GRAPH_STEPS + sum(map(len, self.setup.middleware.hooks.values()))
        if self.state.get("react_steps_left", needed) < needed:
            return Stop("recursion_limit", f"recursion_limit = {self.config.get('recursion_limit')}")
        return None

    def check_intact(self) -> None:
        """A server's caller can write the state. Counts that it has wound back would lift the limits."""
        turn, ledger, credit = self.turn, self.ledger, self.turn.continued
        counts = (
            *vars(turn.spent).values(),
            turn.number,
            turn.opening.first_step,
            turn.progress.stalls,
            turn.repair.bad_replies,
            turn.plan.made,
            self.next_n - 1 - credit.actions,
            turn.spent.model_calls - credit.model_calls,
            self.tokens - credit.tokens,
            self.seconds - credit.seconds,
        )
        behind = ledger and (ledger[-1]["turn"], ledger[-1]["n"]) >= (turn.number, self.next_n)
        if behind or min(counts) < 0 or min(vars(credit).values()) < 0:
            raise SettingsError(
                "This turn's state was edited and does not fit its steps. Send a new message."
            )


def position(messages: Sequence[BaseMessage], message_id: str, expected: int) -> int | None:
    """Where a message is now. A caller or middleware may have removed it, or some before it."""
    if expected < len(messages) and message_id in ("", messages[expected].id):
        return expected
    return next((at for at, message in enumerate(messages) if message.id == message_id), None)


def _least(*limits: float | None) -> float:
    return min((limit for limit in limits if limit is not None), default=math.inf)
