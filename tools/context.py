"""What a tool can learn about the call it is serving."""

import threading
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ..rules.secrets.thread import Secrets
from ..state.records import Step


@dataclass(frozen=True)
class CallContext:
    idempotency_key: str  # the same on a retry and after a crash; different for any other step
    deadline: float  # on time.monotonic()
    thread_id: str | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)  # set once nobody waits any more
    turn_id: str = ""  # random, and shared by the turn's sub-agents
    turn: int = 0
    step: int = 0
    steps: Sequence[Step] = ()  # the thread's earlier steps
    # JSON that the tool wants kept with its step, such as the version of a file. The model never sees it.
    notes: dict[str, Any] = field(default_factory=dict)
    secrets: Secrets = field(default_factory=Secrets)  # the thread's


CURRENT_CALL: ContextVar[CallContext | None] = ContextVar("react_loop_call", default=None)


def current_call() -> CallContext | None:
    """The call being served or reviewed, or None outside an agent."""
    return CURRENT_CALL.get()


def current_secrets() -> Secrets:
    """The thread's secrets. Outside an agent they are new and empty each time, so keep what you get."""
    call = current_call()
    return call.secrets if call else Secrets()
