"""Works out what the templates of a run show: the order of events, the quotes and the claims."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from ..threads.recorder import ModelCall
from .markdown import typeset
from .quotes import Citation, Citations, pieces, quote_anchor, spans_by_step
from .trails import Thread, Trail

_FRAME = re.compile(r"^</?observation>\n?", re.M)  # around a hint, for the model's sake
_OPENING_CHARS = 60


@dataclass
class Setback:
    """A reply that was sent back: a refused answer, or one that could not be used."""

    key: str
    kind: str  # "reflection" or "correction"
    reply: str
    reason: str
    lesson: str = ""
    calls: list[int] = field(default_factory=list)


class Timeline:
    def __init__(self, thread: Thread, citations: Citations, kept: Collection[str] = ()) -> None:
        """`kept` are the keys of steps that the reader's page already has."""
        self.thread, self.kept = thread, kept
        self._citations, self._spans = citations, spans_by_step(citations)

    def call(self, number: int) -> ModelCall:
        return self.thread.calls[number - 1]

    def told(self, trail: Trail) -> dict[str, Sequence[str]]:
        hints = [_FRAME.sub("", hint).strip() for hint in trail.listed("hints")]
        told = {"Settings": trail.listed("settings"), "Memory": hints, "Notices": trail.listed("notices")}
        return {name: texts for name, texts in told.items() if texts}

    def planning(self, trail: Trail) -> list[int]:
        return [
            number for made in trail.calls.values() for number in made if self.call(number).role == "plan"
        ]

    def before_step(self, trail: Trail, n: int) -> tuple[list[Setback], list[int]]:
        """The setbacks in the order of their model calls, and the calls that are left for the step."""
        calls = [number for number in trail.calls.get(n, ()) if self.call(number).role != "plan"]
        replies = [number for number in calls if self.call(number).reply and self.call(number).role == "act"]
        placed = []
        for setback in _setbacks(trail, n - 1):
            opening = setback.reply.strip()[:_OPENING_CHARS]
            same = (number for number in replies if opening and opening in _text(self.call(number).reply))
            number = next(same, replies[0] if replies else 0)
            replies = [other for other in replies if other != number]
            placed.append((number, setback))
        placed.sort(key=lambda pair: pair[0])
        for number, setback in placed:
            while calls and (calls[0] <= number or self.call(calls[0]).role in ("check", "judge", "reflect")):
                setback.calls.append(calls.pop(0))
        return [setback for _, setback in placed], calls

    def by_agent(self, numbers: Sequence[int]) -> dict[str, list[int]]:
        """Until a sub-agent reports, its model calls are all that shows of it."""
        made: dict[str, list[int]] = {"": []}
        for number in numbers:
            made.setdefault(self.call(number).agent, []).append(number)
        return made

    def highlighted(self, text: str, key: str) -> Iterator[tuple[str, list[str], list[str]]]:
        """Each piece of an observation, the quotes that cover it, and those of them that start there."""
        begun: set[str] = set()
        for piece, covering in pieces(text, self._spans.get(key, ())):
            anchors = [quote_anchor(key, span) for span in covering]
            yield piece, anchors, [anchor for anchor in anchors if anchor not in begun]
            begun.update(anchors)

    def answer(self, trail: Trail) -> Markup:
        return typeset(trail.report["answer"] if trail.report else "", self._citations[trail.key])

    def grounds(self, trail: Trail) -> list[list[Citation]]:
        """The claims, together where they rest on the same thing."""
        grouped: dict[Any, list[Citation]] = defaultdict(list)
        for citation in self._citations[trail.key]:
            grouped[citation.kind, citation.anchor, citation.quote, citation.formula].append(citation)
        return list(grouped.values())


def _setbacks(trail: Trail, after_step: int) -> Iterator[Setback]:
    for index, item in enumerate(trail.listed("reflections"), 1):
        if item["after_step"] == after_step:
            yield Setback(
                f"{trail.key}-r{index}", "reflection", item["answer"], item["reason"], item["lesson"]
            )
    for index, item in enumerate(trail.listed("corrections"), 1):
        if item["after_step"] == after_step:
            yield Setback(f"{trail.key}-c{index}", "correction", item["reply"], item["problem"])


def _text(reply: Mapping[str, Any]) -> str:
    content = reply["content"]
    if isinstance(content, str):
        return content
    return "".join(block if isinstance(block, str) else block.get("text", "") for block in content)
