"""Says how a table spells a value that a query looked for in vain."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from .engine import Engine, identifier, literal

_FILTER = re.compile(r"""(?:"((?:[^"]|"")+)"|\b(\w+))\s*=\s*'((?:[^']|'')+)'""")
_NOTHING = re.compile(r"No rows\..*|.*\n(?:NULL|0)(?: \| (?:NULL|0))*")
_MOST_FILTERS, _MOST_COMPARED, _MOST_NAMED, _VALUE_CHARS = 4, 2000, 8, 60
_FEW = 30  # values are all named: they may be in another language


def other_spellings(engine: Engine, views: Sequence[str], query: str, page: str) -> Iterator[str]:
    """A sum of no rows is NULL and their count 0, which a model takes for the answer."""
    for quoted, bare, text in _FILTER.findall(query)[:_MOST_FILTERS] if _NOTHING.fullmatch(page) else ():
        name, wanted = bare or quoted.replace('""', '"'), text.replace("''", "'")
        column = identifier(name)
        holders = [view for view in views if name.casefold() in _text_columns(engine, view)]
        cells = " UNION ALL ".join(f"SELECT {column} FROM {view}" for view in holders)
        if not holders or engine.rows(f"FROM ({cells}) WHERE {column} = {literal(wanted)} LIMIT 1"):
            continue
        values = engine.values(
            f"SELECT DISTINCT {column} FROM ({cells}) WHERE length({column}) <= {_VALUE_CHARS} "
            f"ORDER BY jaro_winkler_similarity({column}, {literal(wanted)}) DESC, 1 LIMIT {_MOST_COMPARED}"
        )
        if nearest := _nearest(wanted[:_VALUE_CHARS], values):
            listed = ", ".join(map(literal, nearest))
            yield f"No row has {name} = {literal(wanted)}. The nearest values: {listed}"


def _text_columns(engine: Engine, view: str) -> set[str]:
    return {name.casefold() for name, kind, *_ in engine.rows(f"DESCRIBE {view}") if kind == "VARCHAR"}


def _nearest(wanted: str, values: Sequence[str]) -> list[str]:
    """A code with other digits is another thing, however alike it looks."""
    digits = re.sub(r"\D", "", wanted)
    alike = [value for value in values if not digits or re.sub(r"\D", "", value) in (digits, "")]
    alike.sort(key=lambda value: -SequenceMatcher(None, value.casefold(), wanted.casefold()).ratio())
    return [
        " ".join(value.split("\n"))
        for value in alike[: _FEW if len(alike) <= _FEW and not _resembles(alike, wanted) else _MOST_NAMED]
    ]


def _resembles(values: Sequence[str], wanted: str) -> bool:
    return any(set(value.casefold()) & set(wanted.casefold()) - {" "} for value in values)
