"""An agent's powers. They are bound when the graph is built, out of any caller's reach."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import SystemMessage

from ..models.client import ModelClient
from ..models.protocols.native import NativeProtocol
from ..models.protocols.text import TextProtocol
from ..models.types import ReplyProtocol
from ..runtime.outputs import Outputs
from ..runtime.vault import Vault
from ..state.limits import Limits
from ..tools.toolset import Toolset
from ..tools.workspace import Workspace
from .structured import ResponseFormat

DEFAULT_CONTEXT_TOKENS = 64_000
_NATIVE, _TEXT = NativeProtocol(), TextProtocol()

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
    protocol: ReplyProtocol | None = None  # None: native, until that is refused
    summariser: ModelClient | None = None
    judge: ModelClient | None = None
    instructions: str = ""
    system_message: SystemMessage | None = None  # the start of `instructions`, as the caller gave it
    name: str | None = None
    interrupt_on: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    response_format: ResponseFormat | None = None
    verify: Verify | None = None
    workspace: Workspace | None = None
    require_evidence: bool = False
    check_evidence: bool = True
    redact_personal: bool = False
    plan: bool = False
    delegate: bool = False
    memory: bool = False
    vault: Vault = field(default_factory=Vault)
    depth: int = 0  # above 0 in a sub-agent
    learnt: Learnt = field(default_factory=Learnt)
    outputs: Outputs = field(default_factory=Outputs)

    @property
    def current_protocol(self) -> ReplyProtocol:
        if self.protocol:
            return self.protocol
        return _TEXT if self.model.refuses_tools else _NATIVE

    @property
    def context_tokens(self) -> int:
        stated = self.limits.context_tokens or self.model.context_tokens or DEFAULT_CONTEXT_TOKENS
        return min(stated, self.learnt.context_tokens or stated)
