"""What a small model is shown of an observation. The ledger keeps all of it.

On a CPU the model reads some 20 tokens a second, and it loses its way in a long text.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ....rules.excerpt import excerpt, one_line
from ....rules.focus import focused
from ....rules.relevance import terms
from ...tokens import text_tokens
from .looks import (
    FOLLOW,
    READ,
    SEARCH_WITHIN,
    Hit,
    files_in,
    hits_in,
    is_read_all,
    look_of,
    path_of,
    previewed,
)
from .pages import Page
from .queries import pattern_for

_WHOLE_TOKENS = 560
_FOCUSED_TOKENS = 420
_LEAD_TOKENS = 170
_MOST_LEADS = 2
_LEAST_SHARE = 0.7
_EXCERPT_CHARS = 2000
_MOST_COLUMNS_EXPLAINED = 8
_ROW_COUNT = re.compile(r"^\[Showing \d+ of ((?:over )?\d+) rows", re.M)


class Observation(NamedTuple):
    step: Mapping[str, Any]  # empty for a result that the app put in the history
    text: str


def displayed(looks: Sequence[Observation], task: str) -> Iterator[Observation]:
    """A step and those that followed it unasked, with nothing shown twice."""
    tables = {table: text for step, text in looks if step.get("ok") and (table := previewed(step))}
    replaced = set(tables)
    for step, _ in looks:
        if step.get("ok") and look_of(step) == SEARCH_WITHIN and not step.get("miss"):
            replaced.add(path_of(step))
    is_all_read = any(is_read_all(step) for step, _ in looks)
    shown = ""
    for at, (step, text) in enumerate(looks):
        searched = [hit for _, earlier in looks[:at] for hit in hits_in(earlier)]
        if look_of(step) in (FOLLOW, SEARCH_WITHIN) and (step.get("miss") or not step["ok"]):
            continue
        if is_all_read and step.get("miss"):
            continue
        if not step.get("ok"):
            text = excerpt(text, _EXCERPT_CHARS)
        elif table := previewed(step):
            text = _like_another(table, tables, [step for step, _ in looks]) or _table(table, text, task)
        elif is_read_all(step):
            text = _by_file(
                text,
                [hit.path for _, found in reversed(looks) for hit in hits_in(found) if found != text],
                tables,
            )
        elif look_of(step) == FOLLOW:
            text = "" if tables or is_all_read else _leads(step, text, searched, shown, task)
        elif step["action"]["tool"] == "read_file" and (is_all_read or path_of(step) in replaced):
            continue
        elif step["action"]["tool"] == "search" and (is_all_read or tables or shown) and hits_in(text):
            others = [
                hit for hit in hits_in(text) if not (is_all_read or hit.path in tables or hit.text in shown)
            ]
            text = _shortened(step, "\n\n".join(map(str, others)), task)
        else:
            text = _shortened(step, text, task)
        shown += text
        if text or len(looks) == 1:
            yield Observation(step, text)


def _shortened(step: Mapping[str, Any], observation: str, task: str) -> str:
    action = step["action"]
    if action["tool"] in ("shell", "sql", "recall") or "offset" in action["args"]:  # their order matters
        return excerpt(observation, _EXCERPT_CHARS)
    if text_tokens(observation) > _WHOLE_TOKENS:
        query = f"{task} {action['args'].get('query', '')}"
        share = 0.0
        if look_of(step) in (READ, SEARCH_WITHIN):  # one document is full of lines that look alike
            query, share = query.replace(path_of(step).rpartition("/")[2], " "), _LEAST_SHARE
        observation = focused(observation, query, _FOCUSED_TOKENS, text_tokens, share)
    return f"{path_of(step)}:\n{observation}" if look_of(step) == READ else observation


def shows_some_rows(step: Mapping[str, Any]) -> bool:
    return bool(step["ok"] and previewed(step)) and not Page.of(step["observation"]).is_shown_whole


def _by_file(matches: str, hits: Sequence[str], tables: Mapping[str, str]) -> str:
    """grep's lines as `search` would show the files, with its hits last and so nearest to the task."""
    files = files_in(matches)
    order = sorted(files, key=lambda path: hits.index(path) if path in hits else -1)
    return "\n\n".join(f"{path}:1: {files[path]}" for path in order if path not in tables) or matches


def _leads(step: Mapping[str, Any], found: str, searched: Sequence[Hit], shown: str, task: str) -> str:
    """The passages that have the name, but for those of the best hit's own file and those shown before."""
    query = step["action"]["args"]["query"]
    names, own = terms(query) - terms(task), [hit.path for hit in searched[:1]]
    leads = [hit for hit in hits_in(found) if hit.path not in own and names & terms(hit.text)]
    leads = [hit for hit in leads if not _is_shown(hit, names, shown)][:_MOST_LEADS]
    text = "\n\n".join(map(str, leads))
    return focused(text, f"{query} {task}", _LEAD_TOKENS, text_tokens) if leads else ""


def _is_shown(hit: Hit, names: set[str], shown: str) -> bool:
    return all(line in shown for line in hit.text.split("\n") if names & terms(line))


def _like_another(path: str, pages: Mapping[str, str], steps: Sequence[Mapping[str, Any]]) -> str:
    """Shown one by one, tables with the same columns are never added up."""
    own = Page.of(pages[path])
    alike = [other for other, page in pages.items() if Page.of(page).header == own.header]
    if path == alike[0] or own.is_shown_whole:
        return ""
    note = f" Table '{pattern_for(alike, steps)}' is all of these together." if path == alike[-1] else ""
    return f"Table '{path}' has the same columns.{note}"


def _table(path: str, preview: str, task: str) -> str:
    """The columns, a few rows, and the values that a query would have to spell right."""
    header, rows = page = Page.of(preview)
    if page.is_shown_whole:
        return excerpt("\n".join([f"Table '{path}':", header, *rows]), _EXCERPT_CHARS)
    count = found[1] if (found := _ROW_COUNT.search(preview)) else len(rows)
    lines = [f"Table '{path}', {count} rows, starts:", header]
    lines += [one_line(row, 300) for row in page.samples(task)]
    few = page.categories()
    lines += [one_line(f"{name}: {', '.join(values)}", 200) for name, values in few[:_MOST_COLUMNS_EXPLAINED]]
    return "\n".join(lines)
