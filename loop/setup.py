"""An agent's powers. They are bound when the graph is built, out of any caller's reach."""

import threading
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from weakref import WeakValueDictionary

from langchain_core.messages import SystemMessage

from ..models.client import ModelClient
from ..models.protocols.guided import GuidedProtocol
from ..models.protocols.native import NativeProtocol
from ..models.protocols.text import TextProtocol
from ..models.types import ReplyProtocol
from ..runtime.outputs import Outputs
from ..runtime.vault import Vault
from ..state.limits import Limits
from ..tools.toolset import Toolset
from ..tools.workspace import Workspace
from .answer.structured import ResponseFormat
from .kept import KeptTurns
from .middleware import Middleware

DEFAULT_CONTEXT_TOKENS = 64_000

Verify = str | Callable[[str], bool | str | None] | Callable[[str], Awaitable[bool | str | None]]


@dataclass
class Learnt:
    """What the endpoint has shown about itself. It outlives a turn."""

    context_tokens: int | None = None


@dataclass(frozen=True)
class Setup:
    model: ModelClient
    reflector: ModelClient
    toolset: Toolset
    limits: Limits
    vault: Vault
    protocol: ReplyProtocol | None = None  # None: native, until that is refused
    summariser: ModelClient | None = None
    judge: ModelClient | None = None
    system: SystemMessage | None = None  # the app's prompt, and the workspace's notes
    guidance: str | None = None
    name: str | None = None
    provider_tools: Sequence[dict[str, Any]] = ()
    middleware: Middleware = field(default_factory=Middleware)
    interrupt_on: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    response_format: ResponseFormat | None = None
    verify: Verify | None = None
    workspace: Workspace | None = None
    require_evidence: bool = False
    check_evidence: bool | Literal["strict"] = True
    request_settings: bool = False
    plan: bool = False
    delegate: bool = False
    memory: bool = False
    depth: int = 0  # above 0 in a sub-agent
    learnt: Learnt = field(default_factory=Learnt)
    outputs: Outputs = field(default_factory=Outputs)
    kept: KeptTurns = field(default_factory=KeptTurns)
    # By turn, so that two of its sub-agents never write at once.
    write_locks: WeakValueDictionary[str, threading.Lock] = field(default_factory=WeakValueDictionary)

    def protocol_for(self, client: ModelClient) -> ReplyProtocol:
        if self.protocol:
            return self.protocol
        return TextProtocol() if client.refuses_tools else NativeProtocol()

    @property
    def is_guided(self) -> bool:
        return isinstance(self.protocol, GuidedProtocol)

    def context_tokens(self, client: ModelClient | None = None) -> int:
        client = client or self.model
        stated = self.limits.context_tokens or client.context_tokens or DEFAULT_CONTEXT_TOKENS
        return min(stated, self.learnt.context_tokens or stated)
