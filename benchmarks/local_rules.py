"""The rules that guide the local model, each with what stands in for it when it is switched off."""

import re
from unittest.mock import ANY, patch

from react_loop.models.protocols.guided.grammar import Moves
from react_loop.rules.excerpt import excerpt

NEVER = re.compile("(?!)")


def gives(value):
    return lambda *args: value


def unchanged(first, *others):
    return first


RULES = {
    "no-routing": ("protocol.first_looks", gives({})),
    "no-opening": ("opening._at_a_named_file", gives(None)),
    "no-search-within": ("opening._within_a_long_file", gives(None)),
    "no-read-all": ("opening._at_a_small_folder", gives(None)),
    "no-leads": ("opening._along_a_lead", gives(None)),
    "no-file-names": ("narrowing._MOST_HINTED", 0),
    "no-focus": ("display.focused", lambda text, *_: excerpt(text, 2000)),
    "no-reading": ("protocol.is_for_reading", gives(False)),
    "no-second-reading": ("reading._SIMPLEST", ANY),
    "no-pondering": ("reading.is_comparison", gives(False)),
    "no-plain-answer": ("reading._plain_answer", gives(NEVER.pattern)),
    "no-stating": ("reading._stating", gives("answer")),
    "no-recalculation": ("protocol.recalculated", unchanged),
    "no-neighbours": ("look_alikes._sources", gives([])),
    "no-language": ("protocol._language_of", gives("")),
    "no-table-preview": ("opening.is_large_table", gives(False)),
    "no-found-table": ("opening._at_a_found_table", gives(None)),
    "no-named-rows": ("pages.Page.samples", lambda page, task: page.rows[:2]),
    "no-like-another": ("display._like_another", gives("")),
    "no-forced-query": ("moves._has_seen_only_some_rows", gives(False)),
    "no-quarter": ("moves.quarter_named", gives("")),
    "no-query-grammar": ("narrowing.columns_of", gives({})),
    "no-keywords": ("query_mending._RUN_TOGETHER", NEVER),
    "no-quoted-columns": ("query_mending._with_quoted_columns", unchanged),
    "no-join": ("query_mending._with_join", unchanged),
    "no-months": ("query_mending.with_whole_months", unchanged),
    "no-group": ("query_mending._UNNAMED_GROUP", NEVER),
    "no-extreme": ("query_mending._EXTREME", NEVER),
    "no-year": ("opening.in_the_tables_year", gives("")),
    "no-all-parts": ("protocol.over_all_parts", gives("")),
    "no-unasked": ("query_checks._FILTER", NEVER),
    "no-guessed-group": ("query_checks.is_named", gives(False)),
    "no-quote": ("moves._after_reading", lambda tools, view, answer: Moves(tools, answer)),
    "no-rewriting": ("narrowing._with_editor", lambda tools, *_: list(tools)),
    "no-writer": ("narrowing._with_writer", lambda tools, view: list(tools)),
    "no-sparing": ("moves._sparing", lambda tools, view: list(tools)),
    "no-seen-all": ("moves._has_seen_everything", gives(False)),
    "no-missed-file": ("moves._missed_a_named_file", gives(False)),
}


def without(rule, solve):
    name, stand_in = RULES[rule]
    return patch(f"react_loop.models.protocols.guided.{name}", stand_in)(solve)
