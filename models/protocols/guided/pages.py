"""The first page of a table, as a preview gave it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .looks import previewed

_SEPARATOR = " | "
_MOST_VALUES = 9
_CODE_CHARS = 3


class Page(NamedTuple):
    header: str
    rows: list[str]

    @classmethod
    def of(cls, observation: str) -> "Page":
        header, *lines = observation.split("\n")
        return cls(header, [line for line in lines if line and not (line[0] == "[" and line[-1] == "]")])

    @property
    def names(self) -> list[str]:
        return self.header.split(_SEPARATOR)

    def columns(self) -> list[tuple[str, list[str]]]:
        """Each with its different values."""
        cells = (row.split(_SEPARATOR) for row in self.rows)
        whole = [row for row in cells if len(row) == len(self.names)]  # a long page is cut in mid-row
        return [(name, list(dict.fromkeys(values))) for name, *values in zip(self.names, *whole, strict=True)]

    def categories(self) -> list[tuple[str, list[str]]]:
        """The columns with few different values."""
        most = min(_MOST_VALUES, len(self.rows) // 2)
        return [(name, values) for name, values in self.columns() if len(values) <= most]


def pages_in(steps: Sequence[Mapping[str, Any]]) -> dict[str, Page]:
    return {path: Page.of(step["observation"]) for step in steps if step["ok"] and (path := previewed(step))}


def is_named(value: str, task: str) -> bool:
    """A short value in capitals must be in capitals there too: IN is a country, and "in" is not."""
    words = "[ _-]".join(map(re.escape, re.split(r"[ _-]", value)))
    case = re.NOFLAG if value.isupper() and len(value) <= _CODE_CHARS else re.I
    found = re.search(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", task, case)
    return len(value) > 1 and not value[0].isdigit() and found is not None
