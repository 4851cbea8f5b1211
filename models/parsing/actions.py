"""Reads what follows `Action:`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...rules.literals import CutOff, OpenText, Unreadable, read_value
from ..types import Call, ToolSpec
from .arguments import CLOSERS, NOTHING, SHELL, read_brackets, read_input
from .binding import FINISH, bind, find_action, find_tool, properties, tool_list, unknown_tool, unreadable
from .blobs import blob_calls
from .layout import BOUNDARY, FENCE, INPUT, SPACE, keyword, label, line_end, read_fence, skip
from .prose import command_end, is_command

_DECORATION = r"""[`*"'“”「」]{0,3}"""
_NAME = re.compile(
    rf"{_DECORATION}(?P<name>final answer|[^\W\d](?>[\w\\-]|\.(?=\w)){{0,120}}+){_DECORATION}", re.I
)
_INPUT_BELOW = re.compile(
    rf"\s*+{keyword(INPUT + '|input|args|arguments|parameters|params|参数|输入')}", re.I
)
_INPUT_BESIDE = re.compile(rf"\"[^\"]*+\"|'[^']*+'|`[^`]*+`|(?P<input>{label(INPUT)})", re.I)
_POLITE = re.compile(
    r"^(?:(?:I will |I'll )?(?:use|call) (?:the )?|使用|调用)| tool\W?$|工具\W?$| ?[(（].*", re.I
)
_NO_ACTION = re.compile(
    r"\W{0,3}(?:none|n/a|no (?:\w+ )?(?:action|tool)s?\b|无需|不需要|无(?!\w))(?!\w*[(\[])", re.I
)
_WORDS_NOT_ARGUMENT = re.compile(
    r"(?:for|the|an?|to|it|on|in|with|about|tool|is|and)\b|-|.*[a-z]\.$|.*。$", re.I
)
_WITH = re.compile(r"[ \t]*+(?:[:：]|with (?:input|arguments?):?|(?=\{)|(?:with )?(?=\w++=))")
_ARITHMETIC = re.compile(r"(?<=\d\)) ?[-+*/^%]{1,2} ?[\d(]")  # as in calculator(1 + 2) * 3
_SHELL_LANGUAGES = {"sh", "bash", "shell", "zsh", "console"}


@dataclass(frozen=True)
class Action:
    """Calls and where their text ends. There are none for `Action: None`."""

    calls: Sequence[Call]
    end: int
    explicit: bool = True  # written in a call's syntax, which ordinary prose does not have


def read_action(text: str, start: int, tools: Sequence[ToolSpec]) -> Action:
    at = skip(SPACE, text, start)
    if fence := FENCE.match(text, at):
        return _read_fenced(text, fence, tools)
    if at == len(text) or ("\n" in text[start:at] and BOUNDARY.match(text, at)):
        return Action([], start, explicit=False)
    if re.compile(r"`?(?:\[\s*+)?\{").match(text, at):
        return read_blob(text, at + text.startswith("`", at), tools)
    head = text[at : line_end(text, at)]
    name = _NAME.match(text, at + head.startswith("["))
    tool = find_action(name["name"], tools) if name else None
    if name and tool and text[name.end() : name.end() + 1] in CLOSERS:
        action = read_arguments(tool, text, name.end())
        if _ARITHMETIC.match(text, action.end):
            return read_arguments(tool, text, name.end(), in_brackets=False)
        below = _INPUT_BELOW.match(text, line_end(text, action.end))
        if not (below and (action.calls[0].problem or not action.calls[0].args)):
            return action
    beside = next((match for match in _INPUT_BESIDE.finditer(head) if match["input"]), None)
    below = _INPUT_BELOW.match(text, at + len(head))
    title = (head[: beside.start()] if beside else head).strip(" \t,，;|")
    input_at = below.end() if below else None
    if beside:
        input_at = at + beside.end()
    named = find_action(title, tools) or find_action(_POLITE.sub("", title[:200]), tools)
    if not (named or tool) and (NOTHING.fullmatch(title) or _NO_ACTION.match(title)):
        return Action([], line_end(text, input_at or at), explicit=False)
    if input_at is not None:
        if chosen := named or tool:
            if below and below[0].count("**") == 1 and _line(text, input_at).endswith("**"):
                text = text[: text.rindex("**", input_at, line_end(text, input_at))]  # the whole line is bold
            return read_arguments(chosen, text, input_at, in_brackets=False)
        if not (" " in title and is_command(title) and NOTHING.fullmatch(_line(text, input_at))):
            return Action([unknown_tool(title, tools)], line_end(text, input_at))
    if name and tool:
        return _read_beside(tool, text, at, name.end(), tools)
    if named:
        return Action([bind(named, [], {})], at + len(head), explicit=False)
    return _read_command(text, at, tools) or _not_an_action(text, at, name, tools)


def read_arguments(tool: ToolSpec, text: str, start: int, *, in_brackets: bool = True) -> Action:
    try:
        call, end = (read_brackets if in_brackets else read_input)(tool, text, start)
    except Unreadable as error:
        return Action([unreadable(tool, error)], _give_up(text, start, error))
    return Action([call], end)


def read_blob(text: str, start: int, tools: Sequence[ToolSpec]) -> Action:
    """Read JSON that is known to be meant as a call."""
    try:
        value, end = read_value(text, start)
    except Unreadable as error:
        fault = "was cut off" if isinstance(error, CutOff) else "cannot be read"
        problem = f"The tool call {fault} ({error}), so nothing was run. Send the whole call again."
        return Action([Call("unknown", {}, problem=problem)], _give_up(text, start, error))
    nameless = Call("unknown", {}, problem=f"The call does not name its tool. {tool_list(tools)}")
    return Action(blob_calls(value, tools, is_call=True) or [nameless], end)


def _give_up(text: str, start: int, error: Unreadable) -> int:
    """Where to read on. What follows a string that is never closed is still that string."""
    return len(text) if isinstance(error, OpenText) else line_end(text, start)


def _line(text: str, start: int) -> str:
    return text[start : line_end(text, start)].strip()


def _read_beside(tool: ToolSpec, text: str, start: int, at: int, tools: Sequence[ToolSpec]) -> Action:
    """Read a known name that has no bracket straight after it and no `Action Input`."""
    rest, end = _line(text, at), line_end(text, at)
    if not rest.strip("].。"):
        below = skip(SPACE, text, end)
        if tool is FINISH or FENCE.match(text, below) or text.startswith("{", below):
            if properties(tool) or text.startswith("{", below):
                return read_arguments(tool, text, end, in_brackets=False)
        elif _WITH.match(text, below) or text.startswith(tuple(f"{p}:" for p in properties(tool)), below):
            return read_arguments(tool, text, end, in_brackets=False)
        return Action([bind(tool, [], {})], end, explicit=False)
    if CLOSERS.get(rest[0]) == rest[-1] and not re.match(r"\([^()]*+\).", rest):
        return read_arguments(tool, text, skip(SPACE, text, at))
    if joined := _WITH.match(text, at):
        return read_arguments(tool, text, joined.end(), in_brackets=False)
    if (
        tool.name != SHELL
        and is_command(_line(text, start))
        and (command := _read_command(text, start, tools))
    ):
        return command
    if not properties(tool) or (tool is not FINISH and _WORDS_NOT_ARGUMENT.match(rest)):
        return _not_an_action(text, start, None, tools)
    action = read_arguments(tool, text, at, in_brackets=False)
    return Action(action.calls, action.end, explicit=False)


def _read_command(text: str, start: int, tools: Sequence[ToolSpec]) -> Action | None:
    shell = find_tool(SHELL, tools)
    line = _line(text, start)
    span = re.fullmatch(r"""(`{1,3}|")((?:(?!\1).)+)\1\.?""", line)
    if not shell or not is_command((span[2] if span else line).removeprefix("$ ")):
        return None
    try:
        end = line_end(text, start) if span else command_end(text, start)
    except CutOff as error:
        return Action([unreadable(shell, error)], _give_up(text, start, error), explicit=False)
    command = (span[2] if span else text[start:end]).strip().removeprefix("$ ")
    return Action([bind(shell, [command], {})], end, explicit=False)


def _read_fenced(text: str, fence: re.Match[str], tools: Sequence[ToolSpec]) -> Action:
    body, end = read_fence(text, fence)
    inside = skip(SPACE, text, fence.end())
    if text.startswith(("{", "["), inside):
        action = read_blob(text, inside, tools)
        return Action(action.calls, max(action.end, end))
    if body is None:
        problem = "The action was cut off (a fence is never closed), so nothing was run. Send it again."
        return Action([Call("unknown", {}, problem=problem)], end)
    shell, body = find_tool(SHELL, tools), body.strip()
    name = _NAME.match(body)
    is_call = name and find_action(name["name"], tools) and not is_command(body.partition("\n")[0])
    is_script = fence["info"].strip() in _SHELL_LANGUAGES or is_command(body.partition("\n")[0])
    if shell and body and is_script and not is_call:
        return Action([bind(shell, [body.removeprefix("$ ")], {})], end, explicit=False)
    return Action(read_action(body, 0, tools).calls if name else [], end)


def _not_an_action(text: str, start: int, name: re.Match[str] | None, tools: Sequence[ToolSpec]) -> Action:
    end = line_end(text, start)
    if name and text[name.end() : name.end() + 1] in CLOSERS:
        return Action([unknown_tool(name["name"], tools)], end)
    if name and name["name"].isascii() and not _line(text, name.end()):
        return Action([unknown_tool(name["name"], tools)], end, explicit=False)
    problem = f"An action is a tool's name with its arguments, not a description. {tool_list(tools)}"
    return Action([Call("unknown", {}, problem=problem)], end, explicit=False)
