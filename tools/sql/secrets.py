"""The values of columns such as `password`, so that they stay hidden under any other name."""

import json
import re
from typing import TYPE_CHECKING

from ...rules.secrets.names import is_literal_secret, label_kind
from ...rules.secrets.placeholders import placeholder

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_SHORTEST_INSIDE = 6  # a shorter value is hidden only where it fills a cell


class Secrets:
    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._lengths: set[int] = set()

    def collect(self, db: "DuckDBPyConnection", table: str) -> None:
        relation = db.table(table)
        kinds = {f"#{number}": label_kind(name) for number, name in enumerate(relation.columns, 1)}
        # The user `admin` stays readable even if someone has that for a password.
        others = ", ".join(f"{column}::VARCHAR" for column, kind in kinds.items() if not kind)
        for (column, kind), sql_type in zip(kinds.items(), map(str, relation.types), strict=True):
            if "STRUCT" in sql_type:
                if any(map(label_kind, re.findall(r"[\w-]+", sql_type))):
                    for (text,) in db.execute(f"SELECT to_json({column}) FROM {table}").fetchall():
                        self._add(json.loads(text or "null"), None)
            elif kind:
                values = (
                    f"SELECT {column}::VARCHAR FROM {table} EXCEPT SELECT unnest([{others}]) FROM {table}"
                )
                self._add([value for (value,) in db.execute(values).fetchall()], kind)

    def _add(self, value: object, kind: str | None) -> None:
        if isinstance(value, dict):
            for key, item in value.items():
                self._add(item, label_kind(key))
        elif isinstance(value, list):
            for item in value:
                self._add(item, kind)
        elif kind and value is not None and is_literal_secret(text := str(value), kind):
            self._kinds[text] = "api_key" if kind == "key" else kind
            self._lengths.add(len(text))

    def hide(self, text: str, width: int) -> str:
        """`text` with placeholders. Whatever lies beyond `width` characters may be left off."""
        if not self._kinds:
            return text
        lengths = sorted((n for n in self._lengths if n >= _SHORTEST_INSIDE or n == len(text)), reverse=True)
        shown, at = "", 0
        while at < len(text) and len(shown) <= width:
            pieces = (text[at : at + length] for length in lengths if at + length <= len(text))
            secret = next((piece for piece in pieces if piece in self._kinds), None)
            shown += placeholder(self._kinds[secret]) if secret else text[at]
            at += len(secret) if secret else 1
        return shown
