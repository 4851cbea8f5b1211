"""Lays out what is to be approved, so that it can neither hide a part of itself nor imitate the prompt."""

import re
from itertools import groupby

import regex
from rich.cells import chop_cells

from ...rules.printable import printable

_LINE, _WRAPPED, _NOTE = "│ ", "┆ ", "├ "
_MOST_BLANK_LINES = 2
_WIDE_GAP = re.compile(r"[ \t]{40,}")
# What takes no room or passes for a space, and marks piled up high enough to cover other rows.
_UNSEEN = regex.compile(
    r"[[\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]--[ ]]|\p{M}{4,}", regex.VERSION1
)


def quoted_rows(text: str, width: int) -> list[str]:
    """Rows of at most `width` cells. Each starts with a bar, as no row of our own does."""
    rows = []
    lines = [visible(line) for line in printable(text).rstrip("\n").split("\n")]
    for is_blank, group in groupby(lines, key=lambda line: not line.strip()):
        run = list(group)
        if is_blank and len(run) > _MOST_BLANK_LINES:
            rows.append(f"{_NOTE}{len(run)} blank lines")
            continue
        for line in run:
            first, *rest = chop_cells(line, max(width - len(_LINE), 2)) or [""]
            rows += [_LINE + first, *(_WRAPPED + piece for piece in rest)]
    return rows


def visible(line: str) -> str:
    line = _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], line)
    return _WIDE_GAP.sub(lambda found: f" ⟨{len(found[0])} spaces⟩ ", line).expandtabs(4)
