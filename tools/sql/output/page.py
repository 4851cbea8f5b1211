"""The page of a result that the model is shown. No more than that leaves the engine."""

import re

from ...base import Miss
from ...builtin import PAGE_CHARS, clip
from ..engine import PRIVATE
from ..runner import Result

MAX_ROWS = 100
CELL_CHARS = 500
_COUNTED_ROWS = 100_000
_SPARE_CHARS = 300  # so that a secret at the cut is still recognised


def show_page(result: Result) -> str:
    relation, secrets = result.rows, result.veil.secrets
    names = [re.sub(rf"{PRIVATE}\w*\.", "", name) for name in relation.columns]  # a subquery names its view
    longest = (PAGE_CHARS // 2 if len(names) == 1 else CELL_CHARS) + _SPARE_CHARS
    texts = ", ".join(f"left(#{number}::VARCHAR, {longest})" for number in range(1, len(names) + 1))
    rows = relation.limit(MAX_ROWS + 1).project(texts).fetchall()
    lines = [clip(secrets.redact(" | ".join(names)), PAGE_CHARS // 3)]
    if not rows:
        return Miss(f"No rows. The columns are: {lines[0]}")
    floats = [sql_type.id in ("double", "float") for sql_type in relation.types]
    width = CELL_CHARS if len(rows) * len(names) > 1 else PAGE_CHARS // 2

    def shown(value: str | None, is_float: bool) -> str:
        if value is None:
            return "NULL"
        if is_float:
            return f"{float(value):.15g}"
        return clip(secrets.redact(value).replace("\r", "\\r").replace("\n", "\\n"), width)

    size = len(lines[0])
    for row in rows[:MAX_ROWS]:
        line = " | ".join(map(shown, row, floats))
        size += len(line) + 1
        if size > PAGE_CHARS - 1000 and len(lines) > 1:
            break
        lines.append(clip(line, PAGE_CHARS // 2 + 2))
    count = len(lines) - 1
    if count < len(rows):
        total = len(rows)
        if total > MAX_ROWS:
            total = relation.limit(_COUNTED_ROWS + 1).aggregate("count(*)").fetchall()[0][0]
        amount = f"over {_COUNTED_ROWS}" if total > _COUNTED_ROWS else total
        lines.append(f"[Showing {count} of {amount} rows; aggregate, or add OFFSET {count} for more]")
    return "\n".join(lines)
