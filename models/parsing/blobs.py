"""Tells a JSON object that is a call from one that is data."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ...rules.literals import Unreadable
from ..types import Call, ToolSpec
from .arguments import NOTHING, read_brackets
from .binding import FINISH, bind, bind_value, find_action, properties, unknown_tool, unreadable

NAME_KEYS = ("action", "tool", "tool_name", "function", "function_name", "recipient_name", "name", "行动")
THOUGHT_KEYS = ("thought", "thoughts", "reasoning", "思考")
_ARGUMENT_KEYS = (
    *("action_input", "arguments", "args", "parameters", "params"),
    *("input", "tool_input", "tool_args", "行动输入"),
)
_ANSWER_KEYS = ("final_answer", "最终答案", "answer", "finish")
_ENVELOPE_KEYS = ("tool_calls", "tool_call", "function_call", "tool_uses", "function", "action")
_IGNORED_KEYS = {"id", "type", "index", "call_id", "tool_call_id", "observation", *THOUGHT_KEYS}


def _fields(value: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower().replace(" ", "_"): item for key, item in value.items()}


def blob_thought(value: object) -> str:
    fields = _fields(value) if isinstance(value, dict) else {}
    return next((fields[key] for key in THOUGHT_KEYS if isinstance(fields.get(key), str)), "")


def blob_calls(value: object, tools: Sequence[ToolSpec], *, is_call: bool = False) -> list[Call]:
    """The calls in a value, or none if it is data. `is_call`: the text around it has settled that."""
    if isinstance(value, list):
        each = [blob_calls(item, tools, is_call=is_call) for item in value]
        return [call for calls in each for call in calls] if all(each) else []
    if not isinstance(value, dict):
        return []
    fields = _fields(value)
    for key in _ENVELOPE_KEYS:
        inner = fields.get(key)
        if isinstance(inner, dict | list) and (calls := blob_calls(inner, tools, is_call=is_call)):
            return calls
    name_key = next((key for key in NAME_KEYS if isinstance(fields.get(key), str)), None)
    if name_key and not NOTHING.fullmatch(fields[name_key]):
        return _named_call(fields, name_key, tools, is_call)
    answer_key = next((key for key in _ANSWER_KEYS if fields.get(key) is not None), None)
    rest = fields.keys() - {answer_key, *NAME_KEYS, *_ARGUMENT_KEYS, *THOUGHT_KEYS}
    if answer_key and not rest and (is_call or answer_key == "final_answer" or "thought" in fields):
        return [bind(FINISH, [fields[answer_key]], {})]
    if is_call and len(value) == 1:
        [(name, arguments)] = value.items()
        if tool := find_action(name, tools):
            return [bind_value(tool, arguments)]
    return []


def _named_call(
    fields: dict[str, Any], name_key: str, tools: Sequence[ToolSpec], is_call: bool
) -> list[Call]:
    written = re.match(r"[\w.]+(?=[(\[])", fields[name_key])  # as in {"action": "search[tides]"}
    if written and name_key == "action" and (tool := find_action(written[0], tools)):
        try:
            return [read_brackets(tool, fields[name_key], written.end())[0]]
        except Unreadable as error:
            return [unreadable(tool, error)]
    tool = find_action(fields[name_key], tools)
    argument_key = next((key for key in _ARGUMENT_KEYS if key in fields), None)
    rest = {key: item for key, item in fields.items() if key not in {name_key, argument_key, *_IGNORED_KEYS}}
    if argument_key:
        if not is_call and rest.keys() - set(_ANSWER_KEYS):
            return []  # a tool's definition, say, with its description
        return [bind_value(tool, fields[argument_key]) if tool else unknown_tool(fields[name_key], tools)]
    if tool and (is_call or (name_key != "name" and rest.keys() <= properties(tool).keys())):
        return [bind(tool, [], rest)]
    return [unknown_tool(fields[name_key], tools)] if is_call or "thought" in fields else []
