"""Reads a tool's arguments: between brackets, or after `Action Input:`."""

import re
import textwrap
from typing import Any

from ...rules.literals import OPEN_QUOTE, CutOff, OpenText, Unreadable, read_string, read_value, read_whole
from ..types import Call, ToolSpec
from .binding import FINISH, Bare, bind, bind_value, properties, required
from .layout import BOUNDARY, END_TOKEN, FENCE, SPACE, line_end, read_fence, skip
from .prose import command_end, is_aside

SHELL = "shell"
CLOSERS = {"(": ")", "[": "]", "（": "）", "【": "】"}
NOTHING = re.compile(
    r"[(（`*\"]{0,2}(?:none|null|n/?a|nothing|no (?:input|arguments?)|-|无|空)?[)）`*\".。]{0,3}", re.I
)

_NAME = re.compile(r"""["']?(?P<name>[^\W\d]\w*+)["']?[ \t]*+(?P<sign>=(?!=)|[:：])[ \t]*+""")
_OBJECT = re.compile(r"""\{\s*+(?:\}|\Z|["'“‘/#]|<\||[\w-]++\s*+(?:[:：=]|\Z))""")
_COMMA = re.compile(r"\s*+[,，]\s*+|[ \t]*+\n\s*+")
_BARE_TOKEN = re.compile(r"""\\.|"[^"\n]*+"|(?<!\w)'[^'\n]*+'|[][()（）【】,，]|\n\s*+""")
_LINE_OVER = re.compile(r"[ \t`*]*+(?:\n|\Z|<|(?:observation|观察) ?[:：])", re.I)
_SAME_LINE_REST = re.compile(rf"\"[^\"]*+\"|'[^']*+'|(?P<rest>{END_TOKEN}|(?<! )</think>| Observation:\s*+$)")
# Before an object: a code span, or the doubled brace of a prompt template.
_OBJECT_LEAD = re.compile(r'`{1,3}(?:json ?)?|\{(?=\{")')
_YAML_BLOCK = re.compile(r"\|(?P<chomp>-)?(?P<body>(?>\n++[ \t].*+)++)")
_SEVERAL = re.compile(r"[^\s,]+(?:, ?(?:-?[\d.]+|\w+=[^,]+))+")


def read_brackets(tool: ToolSpec, text: str, start: int) -> tuple[Call, int]:
    """Read `(a, b=1)` or `[a]` from its opening bracket."""
    return _read_list(tool, text, start + 1, text[start])


def read_input(tool: ToolSpec, text: str, start: int) -> tuple[Call, int]:
    """Read arguments that have no brackets around them."""
    at = skip(SPACE, text, start)
    if fence := FENCE.match(text, at):
        return _read_fenced(tool, text, fence)
    if "\n" in text[start:at] and BOUNDARY.match(text, text.rfind("\n", start, at) + 1):
        return bind(tool, [], {}), start
    if _OBJECT.match(text, opening := skip(_OBJECT_LEAD, text, at)):
        value, end = read_value(text, opening)
        return bind(tool, [], value), end
    if OPEN_QUOTE.match(text, at):
        value, end = read_string(text, at)
        if _LINE_OVER.match(text, end):
            return _bind_items(tool, [value], {}), end
    if tool is FINISH:
        return bind(tool, [text[at:]], {}), len(text)
    name = _NAME.match(text, at)
    if name and name["name"] in properties(tool):
        return _read_list(tool, text, at, "")
    end = _unquoted_end(tool, text, at)
    return _bind_text(tool, text[at:end].strip()), end


def _read_fenced(tool: ToolSpec, text: str, fence: re.Match[str]) -> tuple[Call, int]:
    body, end = read_fence(text, fence)
    opening = skip(SPACE, text, fence.end())
    if _OBJECT.match(text, opening) and tool is not FINISH:
        value, value_end = read_value(text, opening)
        closing = FENCE.match(text, skip(SPACE, text, value_end))
        return bind(tool, [], value), closing.end() if closing else value_end
    if body is None:
        raise OpenText("a fence is never closed")
    name = _NAME.match(body)
    if name and name["name"] in properties(tool) and fence["info"].strip() in ("", "yaml"):
        return _read_list(tool, body, 0, "")[0], end
    return bind(tool, [Bare(body)] if body.strip() else [], {}), end


def _unquoted_end(tool: ToolSpec, text: str, start: int) -> int:
    end_of = command_end if tool.name == SHELL else line_end
    first = text[start : line_end(text, start)]
    for match in _SAME_LINE_REST.finditer(first):
        if match["rest"]:
            return start + match.start()
    end = end_of(text, start)
    while (at := skip(SPACE, text, end)) < len(text):
        line_start = text.rfind("\n", end, at) + 1
        if BOUNDARY.match(text, line_start) or is_aside(
            text[line_start : line_end(text, at)].rstrip(), first
        ):
            break
        end = end_of(text, at)
    return end


def _bind_text(tool: ToolSpec, text: str) -> Call:
    if span := re.fullmatch(r"(`{1,3})([^`]+)\1", text):
        text = span[2].strip()
    if NOTHING.fullmatch(text):
        return bind(tool, [], {})
    if len(properties(tool)) > 1 and (OPEN_QUOTE.match(text) or _SEVERAL.fullmatch(text)):
        return _read_list(tool, text, 0, "")[0]
    if text.startswith('{\\"'):  # encoded twice, less the outer quotes
        return bind_value(tool, f'"{text}"')
    if re.match(r"""\[\s*+["'{]""", text):
        return bind_value(tool, text)
    if (own := re.match(rf"{re.escape(tool.name)}(?=[(\[])", text)) and text[-1] in ")]":
        return read_brackets(tool, text, own.end())[0]
    if tool.name == "calculator" and text.count("(") > text.count(")"):
        raise CutOff("a bracket is never closed")
    return bind(tool, [Bare(text)], {})


def _read_list(tool: ToolSpec, text: str, start: int, opener: str) -> tuple[Call, int]:
    """Read items up to the bracket that closes `opener`, or to the end of the line if there is none."""
    closer = CLOSERS.get(opener, "")
    closing = re.compile(rf"\s*+[,，]?\s*+{re.escape(closer)}" if closer else r"[ \t,]*+(?=\n|\Z)")
    positional: list[Any] = []
    named: dict[str, Any] = {}
    at = start
    while not (end := closing.match(text, at)) or (not closer and _next_name(tool, text, at)):
        at = skip(SPACE, text, skip(_COMMA, text, at) if at > start else at)
        if at >= len(text):
            raise CutOff("a bracket is never closed")
        if len(positional) > len(properties(tool)) + 1:
            raise Unreadable("there are too many")
        name = _NAME.match(text, at)
        if name and _is_argument(tool, text, name, opener == "(", after_named=bool(named)):
            named[name["name"]], at = _read_item(tool, text, name.end(), opener, closing, is_named=True)
        elif named:
            raise Unreadable("a value without a name follows a named one")
        else:
            value, at = _read_item(tool, text, at, opener, closing, is_named=False)
            positional.append(value)
    if len(positional) == 1 and isinstance(positional[0], Bare):
        positional = _split_bare(tool, positional[0], named)
    return _bind_items(tool, positional, named), end.end()


def _is_argument(tool: ToolSpec, text: str, name: re.Match[str], in_call: bool, *, after_named: bool) -> bool:
    """Whether `name=` names an argument. In `shell[CC=gcc make]` it does not."""
    if name["name"] in properties(tool):
        return tool is not FINISH or name["sign"] == "="
    if after_named:
        return True
    return (
        in_call and name["sign"] == "=" and bool(OPEN_QUOTE.match(text, name.end()) or name["name"].islower())
    )


def _next_name(tool: ToolSpec, text: str, at: int) -> bool:
    """Whether another named argument follows the separator at `at`."""
    after = skip(_COMMA, text, at)
    name = _NAME.match(text, after)
    return after > at and name is not None and name["name"] in properties(tool)


def _read_item(
    tool: ToolSpec, text: str, start: int, opener: str, closing: re.Pattern[str], *, is_named: bool
) -> tuple[Any, int]:
    def is_whole(end: int) -> bool:
        if tool is FINISH and opener != "(":
            return bool(closing.match(text, end))
        after_space = is_named and _NAME.match(text, skip(SPACE, text, end))
        return bool(closing.match(text, end) or _COMMA.match(text, end) or after_space)

    is_apostrophe = opener == "[" and text.startswith("'", start) and text.find("'", start + 1) < 0
    if OPEN_QUOTE.match(text, start) and not is_apostrophe:
        value, end = read_string(text, start, inner_quotes=is_named)
        if is_whole(end):
            return value, end
    elif _OBJECT.match(text, start) or (text.startswith("[", start) and (is_named or opener == "(")):
        value, end = read_value(text, start)
        if is_whole(end):
            return value, end
    elif not opener and (block := _YAML_BLOCK.match(text, start)):
        return textwrap.dedent(block["body"]).strip("\n") + ("" if block["chomp"] else "\n"), block.end()
    end = _bare_end(tool, text, start, opener)
    return Bare(text[start:end].strip()), end


def _bare_end(tool: ToolSpec, text: str, start: int, opener: str) -> int:
    depth = 0
    for token in _BARE_TOKEN.finditer(text, start):
        mark, at = token[0][0], token.start()
        if mark == opener:
            depth += 1
        elif mark == CLOSERS.get(opener) and depth:
            depth -= 1
        elif mark == CLOSERS.get(opener):
            # A spare closing bracket at the end of the line makes this one part of the text.
            rest = text[at + 1 : line_end(text, at)].rstrip()
            is_text = rest.strip(mark) and rest.endswith(mark) and rest.count(mark) > rest.count(opener)
            return at + len(rest) if is_text else at
        elif mark in ",，\n" and not depth and tool is not FINISH and _next_name(tool, text, at):
            return at
        elif mark == "\n" and tool is not FINISH and BOUNDARY.match(text, token.end()):
            if opener:
                break
            return at
        elif mark == "\n" and not opener and _ends_here(text, start, token.end()):
            return at
    if opener:
        raise CutOff("a bracket is never closed")
    return len(text)


def _ends_here(text: str, start: int, at: int) -> bool:
    return is_aside(text[at : line_end(text, at)], text[start : start + 200].partition("\n")[0])


def _split_bare(tool: ToolSpec, text: Bare, named: dict[str, Any]) -> list[Any]:
    """Commas part values only where the tool plainly needs that: `search[Hobart, Tasmania]` is one."""
    free = [name for name in properties(tool) if name not in named]
    needed = len([name for name in required(tool) if name not in named])
    if needed < 2 and not (len(free) > 1 and re.fullmatch(r"[^\s,]*[./][^\s,]*(?:, ?\d+)+", text[:300])):
        return [text]
    count = needed if needed > 1 else len(free)
    pieces = [piece.strip() for piece in re.split("[,，]", text, maxsplit=count - 1)]
    return [read_whole(piece) if OPEN_QUOTE.match(piece) else Bare(piece) for piece in pieces]


def _bind_items(tool: ToolSpec, positional: list[Any], named: dict[str, Any]) -> Call:
    """A lone object, even one encoded as a string, is the arguments and not the first of them."""
    if len(positional) == 1 and not named:
        [only] = positional
        names = properties(tool)
        if isinstance(only, dict):
            first = next(iter(names.values()), None)
            takes_object = isinstance(first, dict) and first.get("type") == "object"
            if not takes_object or only.keys() & names.keys():
                return bind(tool, [], only)
        elif isinstance(only, str) and _OBJECT.match(only):
            key = _NAME.search(only[:200])
            if not names or (key and key["name"] in names):
                return bind_value(tool, only)
        elif only == "" and required(tool):
            return bind(tool, [], {})
    return bind(tool, positional, named)
