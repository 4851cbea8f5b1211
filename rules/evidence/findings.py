"""What was found out about one claim."""

from dataclasses import dataclass, field

from ...state.records import ClaimKind
from .reading.sentences import Span
from .reading.sources import Fact, Place


@dataclass(eq=False)
class Finding:
    span: Span
    kind: ClaimKind
    place: Place | None = None  # what backs it, or what says otherwise
    formula: str = ""
    reason: str = "unfound"  # the key of the message about it
    details: dict[str, str] = field(default_factory=dict)
    is_fault: bool = False  # sent back although it is not contradicted
    supports: bool = True  # false for what only repeats the question
    fact: Fact | None = None

    @property
    def holds(self) -> bool:
        return self.kind in ("observed", "derived", "given")

    @property
    def backs(self) -> bool:
        return self.supports and self.kind in ("observed", "derived")

    @property
    def fails(self) -> bool:
        return self.kind in ("unfound", "contradicted")


def contradicted(span: Span, place: Place | None, reason: str, formula: str = "", **details: str) -> Finding:
    return Finding(span, "contradicted", place, formula, reason, details)
