"""Which replies a small model may give next, going by the ledger and the folder."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

from ....rules.request.small_talk import is_small_talk
from ....state.records import Step
from ...types import ToolSpec, View
from .display import shows_some_rows
from .grammar import ANSWERED, ARITHMETIC, STARTS_WITH, Moves
from .mending import places
from .opening import QUERY_CHARS, READ_ALL, THOUGHTS, is_partial, path_of
from .paths import is_table, likeliest, named, unlisted

REFLECTING = "That answer was wrong, because "
# The tools that change things, each with the verbs of which the model must first say one.
_INTENTS = {
    "edit_file": ("edit", "change", "replace", "update", "fix"),
    "write_file": ("write", "save", "create"),
    "shell": ("run",),
}
_MOST_PATHS = 40
_MOST_HINTED = 15
_EMPTY_RESULTS = (["NULL"], ["0"])


def next_moves(view: View) -> Moves:
    if not view.steps:
        return _first_moves(view)
    last = view.steps[-1]
    if _is_the_users_file_missing(view):  # it would take another file's value, or write the file
        return Moves(answer=True)
    tools = _without(_narrowed(view), _barred(view.steps)) or list(view.tools)
    harmless = harmless_of(tools)
    if harmless and view.sent_back:  # it would give the same answer, or repeat the correction
        return Moves(tools, thought=REFLECTING)
    if harmless and _is_too_early(view.steps):
        if hint(view) and (readers := _only(tools, ["read_file"])):  # it would search in the same words
            return Moves(readers)
        return Moves(harmless + _only(tools, {"edit_file"} & {last["action"]["tool"]}))
    # With the result in hand, it would give it as the answer and leave the file unwritten.
    may_answer = not (_only(tools, ["write_file"]) and _is_yet_to_create(view) and _goes_well(view))
    if not (_is_text(last) and last["ok"]):
        return Moves(tools, answer=may_answer)
    if _goes_well(view):  # it would look again for what it has just seen
        tools = _without(tools, ["grep", "list_dir"] if _only(tools, ["search"]) else [])
    return _after_reading(tools, may_answer)


def useful_tools(view: View) -> list[ToolSpec]:
    """Without `recall` where a file can be searched instead: the model would page through it all."""
    cut = {step["action"]["tool"] for step in view.steps if "stored" in step}
    return _without(view.tools, ["recall"] if cut <= {"read_file", "search", "sql"} else [])


def harmless_of(tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.effect == "read_only" or tool.name == "sql"]


def is_retrying(view: View) -> bool:
    last = view.steps[-1] if view.steps else None
    has_failed = last and not last["ok"] and last.get("failure") != "not_found"
    return view.purpose != "close" and bool(view.sent_back or has_failed or (last and last.get("stall")))


def hint(view: View) -> str:
    """A search misses a file that uses other words or another language. Its name may give it away."""
    if not view.steps or view.steps[-1]["action"]["tool"] != "search" or path_of(view.steps[-1]):
        return ""
    if len(view.files or ()) > _MOST_PATHS and not view.steps[-1].get("miss"):
        return ""  # the search has weighed their names
    seen = "\n".join(f"{path_of(step)}\n{step['observation']}" for step in view.steps)
    others = likeliest(view.task, [path for path in view.files or () if path not in seen], _MOST_HINTED)
    return f"Other files: {', '.join(others)}" if others else ""


def _after_reading(tools: Sequence[ToolSpec], answer: bool) -> Moves:
    """Having quoted the line, the model seldom takes a value from the next one.

    Its conclusion then binds its move: left free, it looks again, or edits a file that it was asked about.
    """
    conclusions = [
        Moves(answer=answer, thought=ANSWERED),
        Moves(_without(tools, _INTENTS), answer),
        *(Moves(_only(tools, [name]), verbs=verbs) for name, verbs in _INTENTS.items()),
    ]
    return Moves(
        thought="The text says ", conclusions=[each for each in conclusions if each.tools or each.answer]
    )


def _first_moves(view: View) -> Moves:
    if not view.needs_tool and is_small_talk(view.task):
        return Moves(answer=True)
    tools, files = _narrowed(view), view.files or {}
    is_first_turn = sum(message.type == "human" for message in view.history) == 1
    command = None
    if names := _names_in(view.task, files):
        tools = _with(_without(tools, ["search", "grep", "calculator"]), "read_file", path={"enum": names})
    elif is_first_turn and len(view.task) <= QUERY_CHARS:
        # The model's own keywords leave out or translate the words that matter.
        tools = _with(tools, "search", query={"const": view.task})
        if files and _only(tools, ["search"]):
            if shell := _only(tools, ["shell"]):  # unless it must say why, it echoes a made-up answer
                command = Moves(shell, thought="I must run")
            tools = _without(tools, ["read_file", "grep", "sql", "chart", "shell"])
            if not {"?", "？"}.isdisjoint(view.task):
                tools = _without(tools, ["write_file"])
    if is_first_turn:  # it would make up what the file holds
        tools = _without(tools, ["edit_file"])
    thought = None if view.needs_tool else ""
    return Moves(tools or view.tools, answer=not view.needs_tool, thought=thought, otherwise=command)


def _is_the_users_file_missing(view: View) -> bool:
    [first, *later] = view.steps
    is_named = bool(path_of(first)) and path_of(first) in view.task
    return first.get("failure") == "not_found" and is_named and not later


def _is_too_early(steps: Sequence[Step]) -> bool:
    """An answer now would be a guess from a table's first rows, or giving up at the first try."""
    *earlier, last = steps
    is_first_setback = _is_setback(last) and not any(map(_is_setback, earlier))
    unasked = takewhile(lambda step: step["thought"] in THOUGHTS, reversed(steps))
    return is_first_setback or any(map(shows_some_rows, unasked))


def _is_text(step: Step) -> bool:
    is_read = step["action"]["tool"] in ("read_file", "search") or step["thought"] == READ_ALL
    return is_read and not step.get("miss")


def _goes_well(view: View) -> bool:
    troubles = (not step["ok"] or step.get("stall") or _is_setback(step) for step in view.steps)
    return not (view.sent_back or any(troubles))


def _is_setback(step: Step) -> bool:
    if step["action"]["tool"] == "sql" and step["observation"].split("\n")[1:2] in _EMPTY_RESULTS:
        return True  # most often a value spelt otherwise than in the table
    can_be_redone = step.get("effect") == "read_only" or step["action"]["tool"] == "edit_file"
    return bool(step.get("miss")) or (step.get("failure") in ("error", "not_found") and can_be_redone)


def _barred(steps: Sequence[Step]) -> list[str]:
    """The tool that has just repeated itself or failed twice."""
    last, tool = steps[-1], steps[-1]["action"]["tool"]
    failures = sum(not step["ok"] and step["action"]["tool"] == tool for step in steps[-2:])
    is_repeat = any(step["action"] == last["action"] for step in steps[:-1])
    return [tool] if failures == 2 or (last.get("stall") and is_repeat) else []


def _narrowed(view: View) -> list[ToolSpec]:
    """The built-in tools, with arguments that can only be what exists."""
    tools = _with(view.tools, "calculator", expression=ARITHMETIC)
    if view.files is None:
        return tools
    tools = _with(tools, "search", query={"type": "string"})
    folders = {str(folder) for path in view.files for folder in PurePosixPath(path).parents}
    if len(folders) <= _MOST_PATHS and "/" not in view.task:
        tools = _with(tools, "list_dir", path={"enum": sorted({".", *folders})})
    said = "\n".join(message.text for message in view.history)
    paths = [*_names_in(said, view.files)[-5 * _MOST_PATHS :], *likeliest(view.task, view.files, _MOST_PATHS)]
    reads = [step for step in view.steps if step["action"]["tool"] == "read_file"]
    is_unchanged = all(step.get("effect") == "read_only" for step in view.steps)
    done = {path_of(step) for step in reads if is_unchanged and (_goes_well(view) or not is_partial(step))}
    if unread := [path for path in dict.fromkeys(paths) if path not in done]:
        paging = {"offset": {"type": "integer"}} if any(map(is_partial, reads)) else {}
        tools = _with(tools, "read_file", path={"enum": unread}, **paging)
    else:
        tools = _without(tools, ["read_file"])
    if not any(map(is_table, paths)):
        tools = _without(tools, ["sql", "chart"])
    tools = _with_writer(tools, view)
    return _with_editor(tools, view.steps[-1]) if view.steps else tools


def _with_writer(tools: Sequence[ToolSpec], view: View) -> list[ToolSpec]:
    """A model that cannot find a fact would make it up, write it to a file and read it back."""
    files = view.files or {}
    if names := _names_in(view.task, files):
        sought = {path_of(step) for step in view.steps if step.get("failure") == "not_found"}
        if names := [name for name in names if name not in sought]:
            if _is_yet_to_create(view):  # it would rework the source instead
                tools, names = _without(tools, ["edit_file"]), [name for name in names if name not in files]
            return _with(tools, "write_file", path={"enum": names})
    elif _goes_well(view):
        return list(tools)
    return _without(tools, ["write_file"])


def _is_yet_to_create(view: View) -> bool:
    """Whether the task names a file that is not there, and that no step has looked for or written."""
    new = set(unlisted(view.task, view.files or {}))
    return bool(new) and new.isdisjoint(map(path_of, view.steps))


def _names_in(text: str, files: Collection[str]) -> list[str]:
    return [*(path for paths in named(text, files) for path in paths), *unlisted(text, files)]


def _with_editor(tools: Sequence[ToolSpec], last: Step) -> list[ToolSpec]:
    """After a read, the text to replace is a line of that file: the model miscopies a longer one."""
    if not (found := places(last)):
        return list(tools)
    editor, path = _only(tools, ["edit_file"]), {"const": path_of(last)}
    counts = Counter(line for _, line in found)
    repeated = [(above, line) for above, line in found if counts[line] > 1]
    leads = {line.strip() for above, _ in repeated for line in above.split("\n")}
    alone = [line for line in counts if counts[line] == 1 and not (line in leads and line[0] in "[#")]
    editors = _with(editor, "edit_file", path=path, old={"enum": alone}) if alone else []
    for above, line in repeated:
        editors += _with(
            editor, "edit_file", path=path, old={"const": above + line}, new={STARTS_WITH: above}
        )
    return [*_without(tools, ["edit_file"]), *editors]


def _with(tools: Sequence[ToolSpec], name: str, **schemas: Mapping[str, Any]) -> list[ToolSpec]:
    """The tool of that name takes only its required arguments and these, with these schemas."""

    def stricter(tool: ToolSpec) -> ToolSpec:
        properties, required = tool.parameters.get("properties", {}), tool.parameters.get("required", ())
        if tool.name != name or not schemas.keys() <= properties.keys():
            return tool
        kept = {key: schemas.get(key, old) for key, old in properties.items() if key in (*schemas, *required)}
        return replace(tool, parameters={**tool.parameters, "properties": kept})

    return list(map(stricter, tools))


def _only(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name in names]


def _without(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name not in names]
