"""What a tool can learn about the call it is serving."""

import threading
from contextvars import ContextVar
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CallContext:
    idempotency_key: str  # the same on a retry and after a crash; different for any other step
    deadline: float  # on time.monotonic()
    thread_id: str | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)  # set once nobody waits any more


CURRENT_CALL: ContextVar[CallContext | None] = ContextVar("react_loop_call", default=None)


def current_call() -> CallContext | None:
    """The call being served, or None outside an agent."""
    return CURRENT_CALL.get()
