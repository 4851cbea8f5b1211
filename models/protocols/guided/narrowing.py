"""Narrows the built-in tools to the arguments that make sense, going by the folder and the steps so far."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...types import ToolSpec, View
from .grammar import ARITHMETIC, QUERY_OF
from .looks import goes_well, is_change, is_partial, is_question, path_of, previewed, without_leads
from .paths import folders_of, in_named_folders, is_table, likeliest, named, unlisted
from .queries import columns_of
from .rewriting import can_rewrite, current_reads

MOST_PATHS = 40
_MOST_HINTED = 15


def narrowed(view: View) -> list[ToolSpec]:
    """The built-in tools, with arguments that can only be what exists."""
    tools = with_arguments(view.tools, "calculator", expression=ARITHMETIC)
    if view.files is None:
        return tools
    tools = with_arguments(tools, "search", query={"type": "string"})
    folders = set(map(str, folders_of(view.files)))
    if len(folders) <= MOST_PATHS and "/" not in view.task:
        tools = with_arguments(tools, "list_dir", path={"enum": sorted({".", *folders})})
    said = "\n".join([*(message.text for message in view.history), hint(view)])
    paths = names_in(said, view.files)[-5 * MOST_PATHS :]
    if not view.steps or not only(tools, ["search"]) or view.steps[-1]["action"]["tool"] == "list_dir":
        paths += likeliest(view.task, view.files, MOST_PATHS)
    reads = [step for step in view.steps if step["action"]["tool"] == "read_file"]
    is_unchanged = all(step.get("effect") == "read_only" for step in view.steps)
    done = {path_of(step) for step in reads if is_unchanged and (goes_well(view) or not is_partial(step))}
    if is_question(view.steps):  # it would add up the rows that it is shown
        done.update(previewed(step) or "" for step in view.steps if step["ok"])
    if is_to_create_one(view):
        done.update(unlisted(said, view.files))
    if unread := [path for path in dict.fromkeys(paths) if path not in done]:
        paging = {"offset": {"type": "integer"}} if any(map(is_partial, reads)) else {}
        tools = with_arguments(tools, "read_file", path={"enum": unread}, **paging)
    else:
        tools = without(tools, ["read_file"])
    if not (any(map(is_table, paths)) or columns_of(view.steps)):
        tools = without(tools, ["sql", "chart"])
    elif is_question(view.steps) and (tables := columns_of(view.steps)) and not _needs_an_option(view):
        tools = with_arguments(tools, "sql", query={QUERY_OF: tables})
    tools = _with_writer(tools, view)
    return _with_editor(tools, view, paths)


def hint(view: View) -> str:
    return f"Other files: {', '.join(others)}" if (others := other_files(view)) else ""


def other_files(view: View) -> list[str]:
    """A search misses a file that uses other words or another language. Its name may give it away."""
    steps = without_leads(view).steps
    if not steps or steps[-1]["action"]["tool"] != "search" or path_of(steps[-1]):
        return []
    if len(view.files or ()) > MOST_PATHS and not steps[-1].get("miss"):
        return []  # the search has weighed their names
    seen = "\n".join(f"{path_of(step)}\n{step['observation']}" for step in steps)
    return likeliest(view.task, [path for path in view.files or () if path not in seen], _MOST_HINTED)


def names_in(text: str, files: Collection[str]) -> list[str]:
    return [*(path for paths in named(text, files) for path in paths), *unlisted(text, files)]


def is_to_create_one(view: View) -> bool:
    """Whether the one named file that is not there is surely the one to make, and no missing source."""
    spellings = unlisted(view.task, view.files or {})
    is_one = all(spellings[0].endswith(spelling) for spelling in spellings)
    return is_change(view.steps) and is_one and is_yet_to_create(view)


def is_yet_to_create(view: View) -> bool:
    """Whether the task names a file that is not there, and that no step has looked for or written."""
    new = set(unlisted(view.task, view.files or {}))
    touched = [path_of(step) for step in view.steps]
    return bool(new) and new.isdisjoint([*touched, *(path.rpartition("/")[2] for path in touched)])


def with_arguments(tools: Sequence[ToolSpec], name: str, **schemas: Mapping[str, Any]) -> list[ToolSpec]:
    """The tool of that name takes only its required arguments and these, with these schemas."""

    def stricter(tool: ToolSpec) -> ToolSpec:
        properties, required = tool.parameters.get("properties", {}), tool.parameters.get("required", ())
        if tool.name != name or not schemas.keys() <= properties.keys():
            return tool
        kept = {key: schemas.get(key, old) for key, old in properties.items() if key in (*schemas, *required)}
        return replace(tool, parameters={**tool.parameters, "properties": kept})

    return list(map(stricter, tools))


def only(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name in names]


def without(tools: Sequence[ToolSpec], names: Collection[str]) -> list[ToolSpec]:
    return [tool for tool in tools if tool.name not in names]


def _needs_an_option(view: View) -> bool:
    """Such as a date's format, for which the grammar of a query has no place."""
    return any(not step["ok"] and "and the option" in step["observation"] for step in view.steps)


def _with_writer(tools: Sequence[ToolSpec], view: View) -> list[ToolSpec]:
    """A model that cannot find a fact would make it up, write it to a file and read it back."""
    files = view.files or {}
    if names := names_in(view.task, files):
        sought = {path_of(step) for step in view.steps if step.get("failure") == "not_found"}
        if names := [name for name in names if name not in sought]:
            if is_yet_to_create(view):  # it would rework the source instead
                tools, names = without(tools, ["edit_file"]), [name for name in names if name not in files]
                names += [path for name in names for path in in_named_folders(name, view.task, files)]
            return with_arguments(tools, "write_file", path={"enum": names})
    elif goes_well(view) or is_change(view.steps[-1:]):
        return list(tools)
    return without(tools, ["write_file"])


def _with_editor(tools: Sequence[ToolSpec], view: View, paths: Sequence[str]) -> list[ToolSpec]:
    """The model only names the file. That is then read or, if it has been, rewritten."""
    reads = current_reads(view.steps)
    if not all(can_rewrite(read, view) for read in reads.values()):
        return with_arguments(tools, "edit_file")  # if its text occurs twice, it would replace them all
    known = list(reads) or [path for path in paths if path in (view.files or ())]
    naming = {"properties": {"path": {"enum": known}}, "required": ["path"]}
    editors = [replace(tool, parameters=naming) for tool in only(tools, ["edit_file"]) if known]
    return [*without(tools, ["edit_file"]), *editors]
