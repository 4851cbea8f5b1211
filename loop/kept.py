"""What a turn has worked out about its thread, so that a step need only read what is new.

None of this is state: a turn that has lost it does the same, more slowly.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from langchain_core.messages import BaseMessage

from ..models.protocols.native import NativeProtocol, prompt_around, shown
from ..models.tokens import message_tokens, prompt_tokens
from ..models.types import Prompt, ReplyProtocol, View
from ..runtime.reuse import Index, ReusedMap
from ..state.records import Step

_MOST_TURNS = 64  # a turn that is left at a breakpoint, or whose stream is dropped, never reports its end


class Digest(NamedTuple):
    made_for: object = None
    messages: Sequence[BaseMessage] = ()


class Settled(NamedTuple):
    """Exchanges that a later reply has closed: as they are stored, and as they stand in the history."""

    stored: Sequence[BaseMessage] = ()
    paired: Sequence[BaseMessage] = ()


class KeptPrompt:
    """What the last prompt was made of. A prompt only grows at its end, so the next needs most of it."""

    def __init__(self) -> None:
        self.digest = Digest()
        self.forget_messages()

    def forget_messages(self) -> None:
        self.settled = Settled()
        self._shown, self._tokens = ReusedMap(shown), ReusedMap(message_tokens)

    def prompt(self, protocol: ReplyProtocol, view: View) -> Prompt:
        if type(protocol) is NativeProtocol:  # any other may rewrite the history as a whole
            return prompt_around(self._shown(view.history), view)
        return protocol.prompt(view)

    def tokens(self, prompt: Prompt) -> int:
        return sum(self._tokens(prompt.messages)) + prompt_tokens(replace(prompt, messages=()))


class Kept:
    def __init__(self) -> None:
        self.prompt = KeptPrompt()
        self.messages_by_id = Index[BaseMessage](lambda message: message.id)
        self.messages_by_type = Index[BaseMessage](lambda message: message.type)
        self.steps_by_call = Index[Step](lambda step: step.get("call_id"))
        self.steps_by_doubt = Index(_may_be_in_doubt)
        self.steps_by_counting = Index(_counts_as_an_action)


class KeptTurns:
    """For the turns that asked a model last."""

    def __init__(self) -> None:
        self._turns: dict[str, Kept] = {}

    def keep(self, turn_id: str) -> None:
        kept = self._turns.pop(turn_id, None)
        self._turns[turn_id] = kept or Kept()
        for oldest in list(self._turns)[:-_MOST_TURNS]:
            self.drop(oldest)

    def of(self, turn_id: str) -> Kept:
        return self._turns.get(turn_id) or Kept()

    def drop(self, turn_id: str) -> None:
        self._turns.pop(turn_id, None)


def _may_be_in_doubt(step: Step) -> bool:
    return "sub" in step or step.get("failure") == "unknown_outcome"


def _counts_as_an_action(step: Step) -> bool:
    return "kind" not in step or step["kind"] == "probe"
