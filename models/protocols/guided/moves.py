"""Which replies a small model may give next, going by the ledger and the folder."""

from collections.abc import Sequence
from itertools import takewhile

from ....rules.request.small_talk import is_small_talk
from ....state.records import Step
from ...types import ToolSpec, View
from .display import shows_some_rows
from .grammar import ANSWERED, Moves
from .looks import (
    goes_well,
    is_change,
    is_question,
    is_read_all,
    is_setback,
    is_unasked,
    path_of,
    without_leads,
)
from .narrowing import (
    MOST_PATHS,
    hint,
    is_to_create_one,
    is_yet_to_create,
    names_in,
    narrowed,
    only,
    with_arguments,
    without,
)
from .opening import QUERY_CHARS
from .paths import likeliest, respelt
from .queries import columns_of
from .query_checks import guessed_group, unasked_filter
from .query_dates import quarter_named

REFLECTING = "That answer was wrong, because "
# The tools that change things, each with the verbs of which the model must first say one.
_INTENTS = {
    "edit_file": ("edit", "change", "replace", "update", "fix", "add", "append", "remove"),
    "write_file": ("write", "save", "create"),
    "shell": ("run",),
}
_TO_OVERWRITE = ("overwrite", "rewrite", "replace")
_LOOKING = ("search", "grep", "list_dir", "read_file")


def next_moves(view: View) -> list[Moves]:
    if not view.steps:
        return _first_moves(view)
    view = without_leads(view)
    last = view.steps[-1]
    if len(view.steps) == 1 and _missed_a_named_file(view, last):
        if meant := respelt(path_of(last), view.files or ()):
            return [Moves(with_arguments(only(view.tools, ["read_file"]), "read_file", path={"enum": meant}))]
        return [Moves(answer=True)]  # it would take another file's value, or write the file
    tools = narrowed(view) or list(view.tools)
    if is_question(view.steps):
        tools = without(tools, [*_INTENTS, "chart"])
    if last["ok"] and last["action"]["tool"] == "edit_file":  # blind, it would edit the same line on and on
        tools = without(tools, ["edit_file"])
    if _has_seen_everything(view):  # it would open the files again, one by one
        tools = without(tools, _LOOKING)
    harmless = harmless_of(tools)
    if view.sent_back and (thought := _before_a_better_query(view)) and only(tools, ["sql"]):
        return [Moves(only(tools, ["sql"]), thought=thought)]
    if harmless and view.sent_back:  # it would give the same answer, or repeat the correction
        return [Moves(_sparing(tools, view), thought=REFLECTING)]
    if harmless and _has_seen_only_some_rows(view.steps):  # an answer now would be a guess from them
        if last["action"]["tool"] == "sql" and is_question(view.steps):
            return [Moves(only(tools, ["sql"]) or harmless, thought=_before_a_query(view))]
        return [Moves(without(harmless, ["calculator"]) or harmless)]
    is_first_miss = last.get("miss") and not any(map(is_setback, view.steps[:-1]))
    if is_first_miss and not is_change(view.steps) and hint(view) and (readers := only(tools, ["read_file"])):
        return [Moves(readers)]  # it would give up, or search in the same words
    # With the result in hand, it would give it as the answer and leave the file unwritten.
    may_answer = not (only(tools, ["write_file"]) and is_yet_to_create(view) and goes_well(view))
    if not _is_text(last):
        return [Moves(_sparing(tools, view), answer=may_answer)]
    if goes_well(view):  # it would look again for what it has just seen
        tools = without(tools, ["grep", "list_dir"] if only(tools, ["search"]) else [])
    return [_after_reading(tools, view, may_answer)]


def branches(view: View) -> list[list[ToolSpec]]:
    """The tools for each move of a branch. Left free, the model proposes the stalled move three times."""
    unread = likeliest(view.task, sorted(set(view.files or ()) - set(map(path_of, view.steps))), MOST_PATHS)
    tools = harmless_of(narrowed(view)) or list(view.tools)
    if is_question(view.steps) and columns_of(view.steps) and (queries := only(tools, ["sql"])):
        return [queries, queries]
    readers = (
        with_arguments(only(view.tools, ["read_file"]), "read_file", path={"enum": unread}) if unread else []
    )
    others = without(tools, ["search", "read_file", "calculator", "list_dir"])
    moves = [tools for tools in (only(tools, ["search"]), readers, others) if tools]
    return moves if len(moves) > 1 else [tools, tools]


def useful_tools(view: View) -> list[ToolSpec]:
    """Without `recall` where a file can be searched instead: the model would page through it all."""
    cut = {step["action"]["tool"] for step in view.steps if "stored" in step}
    return without(view.tools, ["recall"] if cut <= {"read_file", "search", "sql"} else [])


def harmless_of(tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.effect == "read_only" or tool.name == "sql"]


def is_retrying(view: View) -> bool:
    last = view.steps[-1] if view.steps else None
    has_failed = last and not last["ok"] and last.get("failure") != "not_found"
    is_in_trouble = view.sent_back or has_failed or (last and last.get("stall"))
    return view.purpose in ("act", "branch") and bool(is_in_trouble)


def _after_reading(tools: Sequence[ToolSpec], view: View, answer: bool) -> Moves:
    """Having quoted the line, the model seldom takes a value from the next one.

    Its conclusion then binds its move: left free, it looks again, or edits a file that it was asked about.
    """
    meant = {"edit_file": is_change(view.steps), "write_file": is_to_create_one(view)}
    bound = [name for name in _INTENTS if not meant.get(name)]
    is_undone = is_change(view.steps) and all(step.get("effect") == "read_only" for step in view.steps)
    conclusions = [
        Moves(answer=answer and not is_undone, thought=ANSWERED),
        Moves(without(tools, bound), answer),
    ]
    for name, verbs in _INTENTS.items():
        writers = only(tools, [name])
        overwrites = any(_overwrites(tool, view) for tool in writers)
        conclusions.append(Moves(writers, verbs=_TO_OVERWRITE if overwrites else verbs))
    return Moves(
        thought="The text says ", conclusions=[each for each in conclusions if each.tools or each.answer]
    )


def _before_a_query(view: View) -> str:
    """How its thought begins. It would mistake a quarter's months."""
    condition = quarter_named(view.steps, view.task)
    return condition and f"The task names a quarter, so {condition}. I need"


def _before_a_better_query(view: View) -> str:
    """Only told what was wrong, it writes the same query again."""
    if condition := unasked_filter(view.steps, view.task):
        return f"The task does not say {condition}, so I leave that out. I need"
    refused = [line for note in view.notes for line in note.split("\n") if line.startswith("Answer: ")]
    column = guessed_group(view.steps, view.task, "\n".join(refused))
    return column and f"The query did not say which {column}, so I need GROUP BY {column}, ordered by"


def _sparing(tools: Sequence[ToolSpec], view: View) -> list[ToolSpec]:
    """Stuck on adding a line to a file, the model would write that line in place of the whole file."""
    has_read = any(step["action"]["tool"] == "read_file" and step["ok"] for step in view.steps)
    can_edit = has_read and only(tools, ["edit_file"])
    return [tool for tool in tools if not (can_edit and _overwrites(tool, view))]


def _overwrites(tool: ToolSpec, view: View) -> bool:
    paths = tool.parameters.get("properties", {}).get("path", {}).get("enum", ())
    return tool.name == "write_file" and bool(paths) and all((view.files or {}).get(path) for path in paths)


def _first_moves(view: View) -> list[Moves]:
    if not view.needs_tool and is_small_talk(view.task):
        return [Moves(answer=True)]
    tools, files = narrowed(view), view.files or {}
    is_first_turn = sum(message.type == "human" for message in view.history) == 1
    others = []
    if names := names_in(view.task, files):
        tools = with_arguments(
            without(tools, ["search", "grep", "calculator"]), "read_file", path={"enum": names}
        )
    elif is_first_turn and len(view.task) <= QUERY_CHARS:
        # The model's own keywords leave out or translate the words that matter.
        tools = with_arguments(tools, "search", query={"const": view.task})
        if files and only(tools, ["search"]):
            if shell := only(tools, ["shell"]):  # unless it must say why, it echoes a made-up answer
                others = [Moves(shell, thought="I must run")]
            tools = without(tools, ["read_file", "grep", "sql", "chart", "shell", "calculator"])
            if not {"?", "？"}.isdisjoint(view.task):
                tools = without(tools, ["write_file"])
    if is_first_turn:  # it would make up what the file holds
        tools = without(tools, ["edit_file"])
    thought = None if view.needs_tool else ""
    return [Moves(tools or view.tools, answer=not view.needs_tool, thought=thought), *others]


def _has_seen_everything(view: View) -> bool:
    is_unchanged = all(step["action"]["tool"] not in _INTENTS for step in view.steps)
    return is_unchanged and any(map(is_read_all, view.steps))


def _missed_a_named_file(view: View, step: Step) -> bool:
    return step.get("failure") == "not_found" and bool(path_of(step)) and path_of(step) in view.task


def _has_seen_only_some_rows(steps: Sequence[Step]) -> bool:
    return any(map(shows_some_rows, takewhile(lambda step: is_unasked(step) or not step["ok"], steps[::-1])))


def _is_text(step: Step) -> bool:
    is_read = step["action"]["tool"] in ("read_file", "search") or is_read_all(step)
    return is_read and step["ok"] and not step.get("miss")
