"""Reads the call markup of chat templates, which leaks into the text when a server fails to parse it."""

import re
from collections.abc import Sequence

from ...rules.literals import CutOff
from ..types import Call, ToolSpec
from .actions import Action, read_arguments, read_blob
from .binding import Bare, bind, find_action, tool_list, unknown_tool, unreadable
from .layout import SPACE, line_end, skip
from .reasoning import opens_line

_PREFIX = r"(?:[|｜]{1,2}DSML[|｜]{1,2} ?|\w{1,12}:)?"
_WRAPPER = (
    rf"<{_PREFIX}(?:tool_?calls?|function_?calls?|tool_use|tool_code|action)>|\[TOOL_(?:CALLS|REQUEST)\]"
    r"|<[|｜](?:python_tag|python_start|action_start|plugin|START_ACTION"
    r"|tool[_▁]calls?(?:[_▁]section)?(?:[_▁](?:begin|start))?)[|｜]?>"
)
_FUNCTION = rf"<{_PREFIX}(?:function ?=|(?:function|invoke) name ?=)"
_RECIPIENT = (
    r"(?:<\|start\|>assistant ?)?(?:<\|channel\|>\w{1,12} )?to=(?=functions\.)|<\|channel\|>\w{1,12} to="
)
OPENER = rf"{_WRAPPER}|{_FUNCTION}|{_RECIPIENT}"
# The end of a call whose beginning the server has eaten.
DEBRIS = (
    rf"</{_PREFIX}(?:tool_calls?|function_calls?)>|</[|｜]DSML[|｜]"
    r"|<[|｜]tool[_▁](?:sep|calls?[_▁](?:end|section_end|argument_begin))[|｜]>"
)

_LEAD = re.compile(rf"(?>\s++|{_WRAPPER}|{_RECIPIENT}|```\w*+|function<｜tool▁sep｜>|call:|<name>)*+", re.I)
_FUNCTION_TAG = re.compile(rf"""{_FUNCTION} ?["']?(?P<name>[^\s"'<>{{(]{{1,120}})["']? ?>?""", re.I)
_NAME = re.compile(r"\[?(?P<name>[^\W\d][\w.-]{0,120}+(?::\d+)?)")
_SEPARATOR = re.compile(
    r"(?>\s++|\[ARGS\]|\[CALL_ID\]\w*+|<\|channel\|>\w++|<[|｜](?![^<>]*end)[^<>\"]{1,40}>|(?:```)?json\b"
    r"|</name>|<arguments>)*+"
)
_PARAMETER = re.compile(
    rf"""\s*+(?:<{_PREFIX}param(?:eter)?(?: ?=| name ?=) ?["']?(?P<name>[^\s"'<>]++)[^<>]*+>"""
    r"|<arg_key>(?P<key>[^<>]*+)</arg_key>\s*+<arg_value>)",
    re.I,
)
_PARAMETER_END = re.compile(rf"</{_PREFIX}(?:param(?:eter)?|arg_value)>(?=\s*+(?:<|\Z))", re.I)
_CALL_END = re.compile(rf"\s*+</{_PREFIX}(?:function|invoke|tool_call)>", re.I)


def read_markup(text: str, start: int, tools: Sequence[ToolSpec]) -> Action | None:
    """The call that starts here, or None if the tag is only a word in a sentence."""
    at = skip(_LEAD, text, start)
    if re.compile(r"\{|\[\s*+(?:\{|\Z)").match(text, at):
        return read_blob(text, at, tools)
    name = _FUNCTION_TAG.match(text, at) or _NAME.match(text, at)
    tool = find_action(name["name"], tools) if name else None
    body = skip(_SEPARATOR, text, name.end()) if name else at
    if text.startswith("<action>", start) and not tool:
        return None  # a common tag in ordinary XML
    has_body = name and text[body : body + 1] in ("{", "(", "<", "")
    if not has_body and at < len(text) and not opens_line(text, start) and not (tool and text[body] == "["):
        return None
    if not name or not (tool or has_body):
        return Action([broken_markup(tools)], at)
    if not tool:
        return Action([unknown_tool(name["name"], tools)], line_end(text, body))
    if text.startswith(("(", "["), body):
        return read_arguments(tool, text, body)
    if text.startswith("{", body):
        return read_arguments(tool, text, body, in_brackets=False)
    return _read_parameters(tool, text, body)


def broken_markup(tools: Sequence[ToolSpec]) -> Call:
    problem = f"The tool call was broken, so nothing was run. Send the whole call again. {tool_list(tools)}"
    return Call("unknown", {}, problem=problem)


def _read_parameters(tool: ToolSpec, text: str, at: int) -> Action:
    named = {}
    while parameter := _PARAMETER.match(text, at):
        end = _PARAMETER_END.search(text, parameter.end())
        if not end:
            return Action([unreadable(tool, CutOff("a parameter is never closed"))], len(text))
        # The template puts a value on lines of its own; any further white space belongs to the value.
        value = text[parameter.end() : end.start()]
        value = value[1:].removesuffix("\n") if value.startswith("\n") else value
        named[(parameter["name"] or parameter["key"]).strip()] = Bare(value)
        at = end.end()
    if closing := _CALL_END.match(text, at):
        return Action([bind(tool, [], named)], closing.end())
    return Action([unreadable(tool, CutOff("the call is never closed"))], skip(SPACE, text, at))
