"""What stands in a secret's place: `[REDACTED:password]`, or within a thread `[REDACTED:password_kqzvbn]`."""

from dataclasses import dataclass

from .shapes import pattern

PLACEHOLDER = r"\[REDACTED:[a-z_]{1,30}\]"
LINE_END = r"\r\n?|\n"


@dataclass(frozen=True)
class Place:
    """Where a secret is in a text, and what is shown there."""

    start: int
    end: int
    shown: str


def placeholder(kind: str) -> str:
    return f"[REDACTED:{kind}]"


def place_of(text: str, start: int, end: int, mark: str) -> Place:
    """The secret's line ends follow its placeholder, so that the text keeps its line numbers."""
    return Place(start, end, mark + "".join(pattern(LINE_END).findall(text, start, end)))


def masked(text: str, places: list[Place]) -> str:
    pieces, done = [], 0
    for place in places:
        pieces += [text[done : place.start], place.shown]
        done = place.end
    return "".join([*pieces, text[done:]])
