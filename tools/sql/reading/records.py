"""Loading a JSON file, with its values as text so that they are typed by the rules of CSV."""

from pathlib import Path
from typing import Any

from ...base import ToolFailure
from ...files.documents import MB
from ..engine import identifier, literal
from ..table import Leaf, Table, rebuilt
from .utf8 import copy_as_utf8


def read_json(table: Table, path: Path, copy: Path) -> None:
    copy_as_utf8(table, path, copy)
    with copy.open("rb") as file:
        file.seek(max(0, copy.stat().st_size - 4096))
        ending = file.read().rstrip()
    if table.opening.lstrip().startswith("[") and ending[-1:] not in (b"]", b""):  # DuckDB lets that pass
        raise ToolFailure(f"{table.name} cannot be read as JSON: it ends before its array does.")
    reader = (
        f"read_json({literal(str(copy))}, format={literal(table.options.json_format)}, "
        f"maximum_object_size={min(max(copy.stat().st_size, 16 * MB), 2000 * MB)}, "
        # No date has this form, so DuckDB guesses none.
        "sample_size=-1, dateformat='never%Y', timestampformat='never%Y'"
    )
    found = table.engine.db.sql(f"FROM {reader})")
    taken = set(map(str.lower, found.columns))
    types = (
        f"{literal(name)}: {literal(_as_text(kind))}"
        for name, kind in zip(found.columns, found.types, strict=True)
    )
    for (
        name
    ) in found.columns:  # DuckDB would rename the second of `a` and `A`, and then find no values for it
        key = name.rpartition("_")[0]
        if f'"{key}"' in table.opening and f'"{name}"' not in table.opening and key and key.lower() in taken:
            raise ToolFailure(f'{table.name} has the key "{key}" in two letter cases. Rename one of them.')
    if found.columns == ["json"] and '"json"' not in table.opening:  # the file holds bare values, not records
        reader += ", records=false"
    table.engine.db.execute(f"CREATE TABLE {table.rows} AS FROM {reader}, columns={{{', '.join(types)}}})")
    table.unit = "record"
    if "rowid" in taken:
        table.line = "row_number() OVER ()"
    table.add_all_columns()
    if any(str(leaf.type) == "JSON" for leaf in table.leaves()):
        _unquote_mixed_values(table)


def _unquote_mixed_values(table: Table) -> None:
    """A field with both `5` and `"6"` becomes text like the others. One that also has objects stays JSON."""

    def as_text(leaf: Leaf) -> str:
        if str(leaf.type) != "JSON":
            return leaf.expression
        nested = table.engine.rows(f"FROM ({leaf.select}) WHERE json_type(c) IN ('OBJECT', 'ARRAY') LIMIT 1")
        return leaf.expression if nested else f"({leaf.expression} ->> '$')"

    listed = ", ".join(f"{rebuilt(column, as_text)} AS {column.expression}" for column in table.columns)
    table.engine.rows(f"CREATE OR REPLACE TABLE {table.rows} AS SELECT {listed} FROM {table.rows}")
    table.columns.clear()
    table.add_all_columns()


def _as_text(sql_type: Any) -> str:
    """The type with text in place of all that DuckDB would only guess at or round."""
    if sql_type.id == "struct":
        return (
            f"STRUCT({', '.join(f'{identifier(key)} {_as_text(kind)}' for key, kind in sql_type.children)})"
        )
    if sql_type.id == "list":
        return f"{_as_text(sql_type.children[0][1])}[]"
    if sql_type.id == "map":
        return f"MAP(VARCHAR, {_as_text(sql_type.children[1][1])})"
    return (
        str(sql_type) if str(sql_type) in ("BIGINT", "UBIGINT", "HUGEINT", "BOOLEAN", "JSON") else "VARCHAR"
    )
