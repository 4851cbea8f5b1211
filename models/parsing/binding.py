"""Fits a name and arguments to a tool's schema, or words the correction."""

import difflib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...rules.literals import MAX_DEPTH, CutOff, Unreadable, read_whole, scalar
from ..types import Call, ToolSpec

# `Action: Finish[...]` is read like any call, to this stand-in. No real tool can have its name.
FINISH = ToolSpec("Final Answer", "", {"properties": {"answer": {"type": "string"}}, "required": ["answer"]})
_FINISH_NAMES = {"finish", "finalanswer", "answer", "final", "最终答案", "最终回答", "回答", "完成", "结束"}
_WRAPPERS = {"arguments", "args", "parameters", "params", "input", "kwargs", "properties"}
_CONTROL_TOKEN = re.compile(r"<[|｜][^<>]*>")
_NAMESPACE = re.compile(r"^(?:functions?|tools?|default_api|call)[.:/]|:\d+$|\.call$", re.I)
_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_MAX_ENCODINGS = 3
TOO_DEEP = f"they are nested more than {MAX_DEPTH} levels deep"


class Bare(str):
    """A value written without quotes, so that only the schema can tell its type."""


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inner: list[object] = []
        for item in level:
            if isinstance(item, Mapping):
                inner += item.values()
            elif isinstance(item, list):
                inner += item
        if not inner:
            return False
        level = inner
    return True


def properties(tool: ToolSpec) -> Mapping[str, Any]:
    return tool.parameters.get("properties") or {}


def required(tool: ToolSpec) -> Sequence[str]:
    return tool.parameters.get("required") or ()


def signature(tool: ToolSpec) -> str:
    """The tool on one line, as in `read_file(path, limit=200)`."""

    def show(name: str, schema: object) -> str:
        default = schema.get("default") if isinstance(schema, Mapping) else None
        shown = json.dumps(default, ensure_ascii=False) if isinstance(default, str) else repr(default)
        return name if name in required(tool) else f"{name}={shown}"

    return f"{tool.name}({', '.join(show(*item) for item in properties(tool).items())})"


def clean_name(name: str) -> str:
    words = next((part for part in _CONTROL_TOKEN.split(name) if part.strip()), "")
    return _NAMESPACE.sub("", words.replace("\\", "").strip(" \t\r\n`'\"“”‘’「」*[]()<>.。,:："))


def _fold(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).casefold()


def find_tool(name: str, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    """The tool that `name` means, whatever its case and decoration. A near miss is not a match."""
    cleaned = clean_name(name)
    for spelling in (name, cleaned):
        if exact := next((tool for tool in tools if tool.name == spelling), None):
            return exact
    folded = _fold(cleaned)
    alike = [tool for tool in tools if _fold(tool.name) == folded]
    return alike[0] if len(alike) == 1 else None


def find_action(name: str, tools: Sequence[ToolSpec]) -> ToolSpec | None:
    """A tool, or else FINISH if that is what `name` means."""
    tool = find_tool(name, tools)
    if tool is None and _fold(clean_name(name)) in _FINISH_NAMES:
        return FINISH
    return tool


def tool_list(tools: Sequence[ToolSpec]) -> str:
    names = ", ".join(tool.name for tool in tools)
    return f"The tools are: {names}." if tools else "No tool is available, so give the answer."


def unknown_tool(name: str, tools: Sequence[ToolSpec]) -> Call:
    name = clean_name(name)[:64]
    closest = difflib.get_close_matches(name.lower(), [tool.name for tool in tools], n=1, cutoff=0.5)
    hint = f" Did you mean {closest[0]}?" if closest else ""
    return Call(name or "unknown", {}, problem=f'There is no tool named "{name}".{hint} {tool_list(tools)}')


def unreadable(tool: ToolSpec, error: Unreadable) -> Call:
    if tool is FINISH:
        problem = 'The answer was not closed. Write it whole, after "Final Answer:".'
    elif isinstance(error, CutOff):
        problem = (
            f"The arguments of {tool.name} were cut off ({error}), so nothing was run. "
            f"Send the whole call again, shorter if need be: {signature(tool)}."
        )
    else:
        problem = f"The arguments of {tool.name} cannot be read: {error}. Use {signature(tool)}."
    return Call(tool.name, {}, problem=problem)


def bind_call(name: str, raw_args: object, tools: Sequence[ToolSpec], call_id: str | None = None) -> Call:
    """Check a native tool call. `raw_args` is a dict, JSON text (perhaps encoded twice) or nothing."""
    tool = find_tool(name, tools)
    call = bind_value(tool, raw_args) if tool else unknown_tool(name, tools)
    return replace(call, id=call_id)


def bind_value(tool: ToolSpec, value: object) -> Call:
    """Bind arguments that came as one value."""
    if is_too_deep(value):
        return unreadable(tool, Unreadable(TOO_DEEP))
    try:
        value = value if tool is FINISH else _decode(value)
    except Unreadable as error:
        return unreadable(tool, error)
    if isinstance(value, Mapping):
        return bind(tool, [], value)
    if value is None or value == "":
        return bind(tool, [], {})
    first = next(iter(properties(tool).values()), None)
    spread = isinstance(value, list) and tool is not FINISH and "array" not in _types(first)
    return bind(tool, value if spread and isinstance(value, list) else [value], {})


def _decode(value: object) -> object:
    for _ in range(_MAX_ENCODINGS):
        if not isinstance(value, str):
            break
        text = value.strip().removeprefix("```json").strip("`").strip()
        if text.lower() in ("", "null", "none"):
            return None
        if re.match(r"<(?:param|arg_|function|tool_|[|｜])", text):
            raise Unreadable("they are markup and not JSON")
        if not text.startswith(("{", "[", '"')):
            break
        try:
            value = read_whole(text)
        except Unreadable as error:
            if isinstance(error, CutOff) or text.startswith(("{", "[{", '["')):
                raise
            break
    return value


def bind(tool: ToolSpec, positional: Sequence[Any], named: Mapping[str, Any]) -> Call:
    """Name the positional values in schema order, coerce every value, and check the names."""
    if tool is FINISH:
        return _finish(positional, named)
    schemas = properties(tool)
    is_open = tool.parameters.get("additionalProperties", "properties" not in tool.parameters) is not False
    if not schemas and not is_open:
        positional, named = [], {key: value for key, value in named.items() if value not in ("", None, {})}
    args = _spell_as_schema(named, schemas)
    free = [name for name in schemas if name not in args]
    if len(positional) > len(free):
        return unreadable(tool, Unreadable("there are too many"))
    args = dict(zip(free, positional, strict=False)) | args
    args = {name: _coerce(value, schemas.get(name)) for name, value in args.items()}
    args = {
        name: value
        for name, value in args.items()
        if value is not None or _types(schemas.get(name)) & {"null"} or not _types(schemas.get(name))
    }
    faults = []
    if not is_open and (unknown := [name[:40] for name in args if name not in schemas]):
        faults.append(f"has no argument {', '.join(unknown[:5])}")
    if missing := [name for name in required(tool) if name not in args]:
        faults.append(f"is missing the argument {', '.join(missing)}")
    if not faults:
        return Call(tool.name, args)
    return Call(tool.name, args, problem=f"{tool.name} {' and '.join(faults)}. Use {signature(tool)}.")


def _finish(positional: Sequence[Any], named: Mapping[str, Any]) -> Call:
    values = [*positional, *named.values()]
    if len(values) == 1 and (positional or isinstance(values[0], str)):
        answer = values[0]
    else:
        answer = named.get("answer", named or values or "")
    text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
    return Call(FINISH.name, {"answer": "" if answer is None else text.strip()})


def _spell_as_schema(named: Mapping[str, Any], schemas: Mapping[str, Any]) -> dict[str, Any]:
    if len(named) == 1:
        [(key, inner)] = named.items()
        if schemas and key in _WRAPPERS and key not in schemas and isinstance(inner, Mapping):
            named = inner
    spellings = {_fold(name): name for name in schemas if name not in named}
    return {
        key if key in schemas else spellings.get(_fold(str(key)), str(key)): value
        for key, value in named.items()
    }


def _types(schema: object) -> set[str]:
    """The JSON types that a schema allows; none if it does not say."""
    if not isinstance(schema, Mapping):
        return set()
    if declared := schema.get("type"):
        types = {declared} if isinstance(declared, str) else set(declared)
        return types | {"null"} if schema.get("nullable") else types  # OpenAPI 3.0's way to say it
    if "$ref" in schema:
        return {"object"}
    branches = [_types(branch) for branch in schema.get("anyOf") or schema.get("oneOf") or ()]
    return set().union(*branches) if all(branches) else set()


def _coerce(value: Any, schema: object) -> Any:
    """Convert where nothing is lost. What does not fit is left for the tool's own validation."""
    types = _types(schema)
    if isinstance(value, Bare):
        value = str(value)
        if not types or ("null" in types and scalar(value) is None):
            return scalar(value)
    if not types or value is None or _JSON_TYPES.get(type(value)) in types:
        return value
    if not isinstance(value, str):
        if isinstance(value, float) and "integer" in types and value.is_integer():
            return int(value)
        if "string" in types and "number" not in types and isinstance(value, int | float | dict):
            return json.dumps(value, ensure_ascii=False, default=str)
        return value
    try:
        read = read_whole(value)
    except Unreadable:
        return value
    kind = _JSON_TYPES[type(read)]
    if kind in types or (kind == "integer" and "number" in types):
        return read
    if kind == "number" and "integer" in types and read.is_integer():
        return int(read)
    return [value] if "array" in types and kind == "string" else value
