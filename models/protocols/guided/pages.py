"""The first page of a table, as a preview gave it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ....rules.relevance import terms
from .looks import previewed

_SEPARATOR = " | "
_WHOLE_ROWS = 8
_SAMPLE_ROWS = 2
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

    def rows_named(self, text: str) -> list[list[str]]:
        """The cells of the rows whose own words, such as a name, have most in common with the text."""
        shared, said = {value for _, values in self.categories() for value in values}, terms(text)

        def overlap(row: Sequence[str]) -> int:
            own = [cell for cell in row if cell not in shared and not cell[:1].isdigit()]
            return len(terms(" ".join(own)) & said)

        most = max(map(overlap, self._cells()), default=0)
        return [row for row in self._cells() if most and overlap(row) == most]

    def samples(self, task: str) -> list[str]:
        """The rows to show. The model takes a key from them, so they are those that the task names."""
        named = [row for row in self.rows_named(task) if any(is_named(cell, task) for cell in row)]
        return (list(map(_SEPARATOR.join, named)) or self.rows)[:_SAMPLE_ROWS]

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
