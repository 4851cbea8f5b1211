"""The first page of a table, as a preview gave it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .looks import previewed

_SEPARATOR = " | "
_WHOLE_ROWS = 8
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

    @property
    def is_shown_whole(self) -> bool:
        return len(self.rows) <= _WHOLE_ROWS

    def columns(self) -> list[tuple[str, list[str]]]:
        """Each with its different values."""
        columns = zip(self.names, *self._cells(), strict=True)
        return [(name, list(dict.fromkeys(values))) for name, *values in columns]

    def categories(self) -> list[tuple[str, list[str]]]:
        """The columns with few different values."""
        most = min(_MOST_VALUES, len(self.rows) // 2)
        return [(name, values) for name, values in self.columns() if len(values) <= most]

    def key_columns(self) -> list[str]:
        """The columns in which no value is repeated."""
        count = len(self._cells())
        return [name for name, values in self.columns() if len(values) == count]

    def own_cells(self, key: str) -> set[str]:
        """What tells the row with this key from the others, such as a name."""
        shared = {value for _, values in self.categories() for value in values}
        return {cell for row in self._cells() if key in row for cell in row} - shared

    def _cells(self) -> list[list[str]]:
        rows = (row.split(_SEPARATOR) for row in self.rows)
        return [row for row in rows if len(row) == len(self.names)]  # a long page is cut in mid-row


def pages_in(steps: Sequence[Mapping[str, Any]]) -> dict[str, Page]:
    return {path: Page.of(step["observation"]) for step in steps if step["ok"] and (path := previewed(step))}


def is_named(value: str, task: str) -> bool:
    """A short value in capitals must be in capitals there too: IN is a country, and "in" is not."""
    words = "[ _-]".join(map(re.escape, re.split(r"[ _-]", value)))
    case = re.NOFLAG if value.isupper() and len(value) <= _CODE_CHARS else re.I
    found = re.search(rf"(?<![A-Za-z0-9]){words}(?![A-Za-z0-9])", task, case)
    return len(value) > 1 and not value[0].isdigit() and found is not None
