"""A file's table as it is kept in the engine, and the cells of its columns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .engine import Engine, identifier, literal
from .options import Options

_SAMPLE_ROWS = 50_000
_FIRST_CELLS = 1000


@dataclass(frozen=True)
class Leaf:
    """A column, or a field at any depth inside one."""

    name: str
    expression: str
    type: Any  # DuckDB's
    select: str = ""  # gives all of its values as `c`, each with its `line`


@dataclass
class Table:
    engine: Engine
    name: str  # of the file
    format: str
    options: Options
    schema: str  # holds the rows and whatever else was made for them; also names the copy of the file
    columns: list[Leaf] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was left out or assumed
    rows: str = ""  # the SQL that follows FROM
    line: str = "rowid + 1"  # the SQL for a row's number
    unit: str = "row"  # what that number counts
    delimiter: str = ""
    real_numbers: set[str] = field(default_factory=set)  # cells that a sheet stores as numbers
    opening: str = ""  # the first text of the file, where labels beside values show secrets
    _cells: dict[str, "Cells"] = field(default_factory=dict)

    def add_column(self, name: str, expression: str, sql_type: Any) -> None:
        select = f"SELECT {expression} AS c, {self.line} AS line FROM {self.rows}"
        self.columns.append(Leaf(name, expression, sql_type, select))

    def add_all_columns(self) -> None:
        found = self.engine.db.sql(f"FROM {self.rows}")
        for name, sql_type in zip(found.columns, found.types, strict=True):
            self.add_column(name, identifier(name), sql_type)

    def cells(self, leaf: Leaf) -> "Cells":
        if leaf.select not in self._cells:
            self._cells[leaf.select] = Cells(self.engine, leaf)
        return self._cells[leaf.select]

    def forget_cells(self) -> None:
        self._cells.clear()

    def leaves(self) -> list[Leaf]:
        return [leaf for column in self.columns for leaf in leaves_of(column)]


class Cells:
    """The distinct values of a leaf, as text. DuckDB looks at all of them, and Python at a few."""

    def __init__(self, engine: Engine, leaf: Leaf) -> None:
        self._engine = engine
        self._all = f"(SELECT c::VARCHAR AS c, line FROM ({leaf.select}) WHERE c IS NOT NULL)"
        found = engine.rows(
            f"SELECT c, count(*) OVER (), sum(count(*)) OVER () FROM (FROM {self._all} LIMIT {_SAMPLE_ROWS}) "
            f"GROUP BY c ORDER BY min(line), c LIMIT {_FIRST_CELLS}"
        )
        _, kinds, seen = found[0] if found else ("", 0, 0)
        self.first: list[str] = [row[0] for row in found]
        self.is_whole = kinds <= _FIRST_CELLS and seen < _SAMPLE_ROWS  # `first` lacks none
        self.repeats = kinds < _SAMPLE_ROWS / 3
        self._answers: dict[str, bool] = {}

    @cached_property
    def distinct(self) -> str:
        """SQL for the cells. Dropping repeats first is worth its cost only where there are many."""
        return f"(SELECT DISTINCT c FROM {self._all} OFFSET 0)" if self.repeats else self._all

    def one_of_each(self, is_plain: str, by_digits: bool = False) -> list[str]:
        """Every cell, except that one stands for all of its shape among those that meet the SQL condition.

        With `by_digits`, one also stands for all others that differ from it only in their digits.
        """
        if self.is_whole:
            return self.first
        other = (
            "regexp_replace(regexp_replace(c, '^(\\D*)0', '\\1z'), '[0-9]', '1', 'g')" if by_digits else "c"
        )
        shape = f"CASE WHEN {is_plain} THEN NULL ELSE {other} END, strlen(c), instr(c, '.'), suffix(c, '0')"
        return self._engine.values(f"SELECT any_value(c) FROM {self.distinct} GROUP BY {shape} ORDER BY 1")

    def may_have(self, condition: str) -> bool:
        """False only if no cell meets the SQL condition. It is not sought where that would take long."""
        if condition not in self._answers:
            sql = f"SELECT count(*) FROM {self.distinct} WHERE {condition}"
            self._answers[condition] = not self.repeats or self._engine.values(sql)[0] > 0
        return self._answers[condition]

    def line_of(self, cell: str) -> int:
        return int(self._engine.values(f"SELECT min(line) FROM {self._all} WHERE c = {literal(cell)}")[0])


def rebuilt(leaf: Leaf, convert: Callable[[Leaf], str], depth: int = 0) -> str:
    """SQL for a column, however it is nested, with each plain value in it converted."""
    value, item = leaf.expression, f"item{depth}"

    def inner(name: str, expression: str, sql_type: Any, step: str) -> str:
        select = f"SELECT {step} AS c, line FROM ({leaf.select})"
        return rebuilt(Leaf(name, expression, sql_type, select), convert, depth + 1)

    if leaf.type.id == "struct":
        fields = []
        for place, (key, sql_type) in enumerate(leaf.type.children, 1):
            part = inner(
                key, f"struct_extract_at({value}, {place})", sql_type, f"struct_extract_at(c, {place})"
            )
            fields.append(f"{literal(key or str(place))}: {part}")
        return f"CASE WHEN {value} IS NOT NULL THEN {{{', '.join(fields)}}} END" if fields else value
    if leaf.type.id in ("list", "array"):
        part = inner(leaf.name, item, leaf.type.children[0][1], "unnest(c)")
        return f"list_transform({value}, lambda {item}: {part})"
    if leaf.type.id == "map":
        part = inner(leaf.name, item, leaf.type.children[1][1], "unnest(map_values(c))")
        return f"map(map_keys({value}), list_transform(map_values({value}), lambda {item}: {part}))"
    return convert(leaf)


def leaves_of(column: Leaf) -> list[Leaf]:
    found: list[Leaf] = []

    def keep(leaf: Leaf) -> str:
        found.append(leaf)
        return ""

    rebuilt(column, keep)
    return found
