"""Settings for one run, which Studio shows as a form."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError


class Context(BaseModel):
    """Anyone who can call the graph can set these, so none of them widens what its builder allowed."""

    max_steps: int | None = Field(
        default=None, ge=1, description="Actions in a turn. It can only lower the agent's own limit."
    )
    tools: list[str] | None = Field(
        default=None, description="Offer only these of the agent's tools. Unset offers them all."
    )
    read_only: bool = Field(default=False, description="Offer only the tools that change nothing.")
    require_evidence: bool = Field(default=False, description="Refuse an answer given without using a tool.")
    language: Literal["en", "zh"] | None = Field(
        default=None, description="The language of the answer. Unset follows the task."
    )
    user_id: str | None = Field(
        default=None, description="Whose memory to use. A server that authenticates its users ignores it."
    )

    @classmethod
    def found_in(cls, given: Mapping[str, Any]) -> Self:
        """An app's own context may use one of our names for something else."""
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            others = {problem["loc"][0] for problem in error.errors()}
            return cls.model_validate({name: value for name, value in given.items() if name not in others})
