"""The bounds of one turn."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

SPARE_MODEL_CALLS = 5


class Limits(BaseModel):
    """What one turn may spend. A field that is set explicitly is never raised by a request."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    max_steps: int | None = Field(default=10, ge=1, description="Actions in a turn; None is no limit.")
    step_ceiling: int = Field(default=50, ge=1, description="The most a request may raise max_steps to.")
    max_model_calls: int | None = Field(
        default_factory=lambda given: given.get("max_steps") and given["max_steps"] + SPARE_MODEL_CALLS,
        ge=1,
        description="Model calls in a turn, whatever the model does.",
    )
    max_retries: int = Field(default=2, ge=0, description="Retries of one action after transient errors.")
    stall_escalate: int = Field(default=2, ge=1, description="Stalled rounds that force a new strategy.")
    stall_stop: int = Field(default=3, ge=1, description="Stalled rounds that stop the run.")
    step_timeout_s: float = Field(default=600, gt=0, description="Seconds for one model or tool call.")
    run_timeout_s: float | None = Field(default=None, gt=0, description="Seconds for the whole turn.")
    max_tokens: int | None = Field(default=None, ge=1, description="Tokens for the whole turn.")
    context_tokens: int | None = Field(default=None, ge=1, description="Tokens in one request.")

    max_bad_replies: int = Field(default=3, ge=1, description="Unusable replies in a row that stop the run.")
    max_reflections: int = Field(default=2, ge=0, description="Reflexion rounds in a turn; 0 turns it off.")
    max_branches: int = Field(default=3, ge=0, description="Moves that ToT tries at once; 0 turns it off.")
    observation_chars: int = Field(default=8000, ge=200, description="Characters shown of one result.")
    retry_backoff_s: float = Field(default=0.25, ge=0, description="First wait before a retry; it doubles.")
    max_depth: int = Field(default=1, ge=1, description="Levels of sub-agents.")
    max_width: int = Field(default=4, ge=1, description="Sub-agents that run at once.")
    max_parts: int = Field(default=8, ge=1, description="Planned parts and sub-agents in a turn, in all.")

    @model_validator(mode="after")
    def _escalate_before_stopping(self) -> Self:
        both_given = {"stall_escalate", "stall_stop"} <= self.model_fields_set
        if both_given and self.stall_escalate > self.stall_stop:
            raise ValueError("stall_escalate is above stall_stop: lower it, or raise stall_stop")
        return self

    def narrowed(self, max_steps: int | None = None, max_retries: int | None = None) -> Self:
        """Apply a request's wishes: it may tighten anything, and loosen only a default."""
        changes: dict[str, Any] = {}
        if max_steps is not None:
            ceiling = self.max_steps or max_steps
            if "max_steps" not in self.model_fields_set:
                ceiling = max(self.step_ceiling, ceiling)
            changes["max_steps"] = max(1, min(max_steps, ceiling))
            if "max_model_calls" not in self.model_fields_set:
                changes["max_model_calls"] = changes["max_steps"] + SPARE_MODEL_CALLS
        if max_retries is not None:
            changes["max_retries"] = max(0, min(max_retries, self.max_retries))
        return self.model_copy(update=changes) if changes else self
