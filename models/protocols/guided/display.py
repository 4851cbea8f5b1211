"""What a small model is shown of an observation. The ledger keeps all of it.

On a CPU the model reads some 20 tokens a second, and it loses its way in a long text.
"""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from ....rules.excerpt import excerpt, one_line
from ....rules.focus import focused
from ...tokens import text_tokens
from .opening import HIT, READ, READ_ALL, SEARCH_WITHIN, path_of, previewed

_WHOLE_TOKENS = 560
_FOCUSED_TOKENS = 420
_LEAST_SHARE = 0.7
_EXCERPT_CHARS = 2000
_WHOLE_ROWS = 8
_SAMPLE_ROWS = 2
_MOST_VALUES = 9
_MOST_COLUMNS_EXPLAINED = 8
_ROW_COUNT = re.compile(r"^\[Showing \d+ of ((?:over )?\d+) rows", re.M)


def displayed(step: Mapping[str, Any], observation: str, task: str) -> str:
    if not step.get("ok"):
        return excerpt(observation, _EXCERPT_CHARS)
    if table := previewed(step):
        return _table(table, observation)
    if step["thought"] == READ_ALL:
        return _by_file(observation)
    action = step["action"]
    if action["tool"] in ("shell", "sql", "recall") or "offset" in action["args"]:  # their order matters
        return excerpt(observation, _EXCERPT_CHARS)
    if text_tokens(observation) > _WHOLE_TOKENS:
        query = f"{task} {action['args'].get('query', '')}"
        share = 0.0
        if step["thought"] in (READ, SEARCH_WITHIN):  # one document is full of lines that look alike
            query, share = query.replace(path_of(step).rpartition("/")[2], " "), _LEAST_SHARE
        observation = focused(observation, query, _FOCUSED_TOKENS, text_tokens, share)
    return f"{path_of(step)}:\n{observation}" if step["thought"] == READ else observation


def shows_some_rows(step: Mapping[str, Any]) -> bool:
    return bool(step["ok"] and previewed(step)) and len(_split(step["observation"])[1]) > _WHOLE_ROWS


def _by_file(matches: str) -> str:
    """grep's lines, as `search` would show the files."""
    files = groupby(HIT.findall(matches), lambda match: match[0])
    return (
        "\n\n".join(f"{path}:1: " + "\n".join(line for _, line in lines) for path, lines in files) or matches
    )


def _table(path: str, page: str) -> str:
    """The columns, a few rows, and the values that a query would have to spell right."""
    header, rows = _split(page)
    if len(rows) <= _WHOLE_ROWS:
        return excerpt("\n".join([f"Table '{path}':", header, *rows]), _EXCERPT_CHARS)
    count = found[1] if (found := _ROW_COUNT.search(page)) else len(rows)
    lines = [f"Table '{path}', {count} rows, starts:", header]
    lines += [one_line(row, 300) for row in rows[:_SAMPLE_ROWS]]
    columns = zip(header.split(" | "), *(row.split(" | ") for row in rows), strict=False)
    distinct = [(name, list(dict.fromkeys(cells))) for name, *cells in columns]
    few = [(name, values) for name, values in distinct if len(values) <= min(_MOST_VALUES, len(rows) // 2)]
    lines += [one_line(f"{name}: {', '.join(values)}", 200) for name, values in few[:_MOST_COLUMNS_EXPLAINED]]
    return "\n".join(lines)


def _split(page: str) -> tuple[str, list[str]]:
    header, *lines = page.split("\n")
    return header, [line for line in lines if line and not (line[0] == "[" and line[-1] == "]")]
