"""Reads the action text of another agent's step."""

import ast
import json
import warnings
from typing import Any

from ...state.records import Action
from ..text import regex

_LABEL = r"(?im)^\s*(?:action|行动|动作) ?\d{0,3} ?[:：]\s*"
_INPUT = r"(?is)([^\n]+?)\s*(?:action[ _]input|行动输入) ?\d{0,3} ?[:：]\s*(.*)"
_OPENING = r"([^\W\d][\w.-]{0,80})(?: ?([\[(])| (?=\{))"
_BETWEEN = r"(?i)(?:[\s,;，；、&+]|\band\b|\bthen\b|\d[.)]|->|然后|并且|再|和|并)*"
_NAMED = r"(?s)([^\W\d][\w.-]{0,80})[:：]\s*(?!//)(.*)"
_STRING = r""""(?>\\.|[^"\\])*+"|(?<!\w)'(?>\\.|[^'\\])*+'"""
_THEN = r"(?:,| and) then |(?<! )，?然后| 然后 |，(?:再|接着|随后)|；"
_SQL = (
    r"(?is)(?:select\s.{1,2000}?\sfrom|with\s+\w+\s+as|insert\s+into|update\s+\S+\s+set|delete\s+from"
    r"|(?:create|drop|alter|truncate)\s+(?:table|database|schema|index|view))\s"
)
_PAIRS = {"[": "]", "(": ")", "{": "}"}
_MOST_CALLS = 50


def read_calls(text: str) -> list[Action]:
    """Every call that the text makes, at least one. What is no call is taken for a command line."""
    text = regex(r"(?s)^```\w*\n(.*?)\n?```$|^`([^`]*)`$").sub(r"\1\2", text.strip())
    parts = regex(_LABEL).split(text) if regex(_LABEL).match(text) else [text]
    calls = [call for part in parts if part.strip() for call in _read_part(part.strip())]
    return calls or [{"tool": "", "args": {}}]


def write_call(action: Action) -> str:
    """The spelling that `read_calls` reads back exactly."""
    if regex(r"[^\W\d][\w.-]{0,80}").fullmatch(action["tool"]):
        return f"{action['tool']}({json.dumps(action['args'], ensure_ascii=False, default=str)})"
    return json.dumps(action, ensure_ascii=False, default=str)


def _read_part(text: str) -> list[Action]:
    if calls := _from_json(_json(text)):
        return calls
    if not regex(_OPENING).match(text) and (found := regex(_INPUT).match(text[:200])):
        return [{"tool": found[1], "args": _arguments(text[found.start(2) :])}]
    if calls := _bracketed(regex(r"^1[.)] ").sub("", text)):
        return calls
    if found := regex(_NAMED).match(text):
        return [{"tool": found[1], "args": _arguments(found[2])}]
    if regex(_SQL).match(text):
        return [{"tool": "sql", "args": {"query": text}}]
    return [_read_words(part.strip()) for part in _in_sequence(text) if part.strip()]


def _in_sequence(text: str) -> list[str]:
    """The parts of "read a.txt and then run the tests". Quoted text and a here-document are not cut."""
    joints = [found for found in regex(f"{_STRING}|“[^”]*”|({_THEN})").finditer(text) if found[1]]
    edges = [0, *(edge for joint in joints if "<<" not in text for edge in joint.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _read_words(text: str) -> Action:
    # "Search Paris" and "read_file a.txt" name a tool; "grep x a.txt" is a command.
    if found := regex(
        r"(?s)([A-Z][a-z]+|[a-z]+(?:_[a-z]+)+|search|lookup|finish|[^\x00-\x7f]+)(?: (.*))?$"
    ).match(text):
        return {"tool": found[1], "args": _arguments(found[2] or "")}
    return {"tool": "shell", "args": {"command": text.removeprefix("$ ")}}


def _bracketed(text: str) -> list[Action]:
    calls: list[Action] = []
    at = 0
    while len(calls) < _MOST_CALLS and (opening := regex(_OPENING).match(text, at)):
        if opening[1] in ("if", "while", "until", "test", "echo", "for", "time") and " " in opening[0]:
            break
        start = opening.end() - bool(opening[2])
        end = _closing(text, start)
        inside = text[start + 1 : end] if opening[2] else text[start : end + 1]
        calls.append({"tool": opening[1], "args": _arguments(inside)})
        gap = regex(_BETWEEN).match(text, end + 1)
        at = gap.end() if gap else len(text)
    return calls


def _closing(text: str, start: int) -> int:
    opener, closer = text[start], _PAIRS[text[start]]
    depth = 0
    for token in regex(rf"{_STRING}|[\[\](){{}}]").finditer(text, start):
        depth += (token[0] == opener) - (token[0] == closer)
        if depth == 0:
            return token.start()
    return len(text) - text.endswith(closer)


def _arguments(text: str) -> dict[str, Any]:
    value = _json(text)
    if isinstance(value, dict):
        return value
    if regex(r"""\s*(?:\w+ ?=|["'{])""").match(text) and len(text) < 100_000:
        try:
            return _python_arguments(text)
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            pass
    return {"input": text.strip()} if text.strip() else {}


def _python_arguments(text: str) -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        call = ast.parse(f"f({text})", mode="eval").body
    if not isinstance(call, ast.Call):
        raise ValueError(text)
    values = [ast.literal_eval(node) for node in call.args]
    if len(values) == 1 and isinstance(values[0], dict):
        return {str(key): value for key, value in values[0].items()}
    named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    return {f"input{at or ''}": value for at, value in enumerate(values)} | named


def _json(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip()[:1] in ("{", "[") else None
    except (ValueError, RecursionError):
        return None


def _from_json(value: Any) -> list[Action]:
    if isinstance(value, list):
        return [call for item in value if isinstance(item, dict) for call in _from_json(item)]
    if not isinstance(value, dict):
        return []
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = next((value[key] for key in ("tool", "name", "action") if isinstance(value.get(key), str)), None)
    keys = ("args", "arguments", "action_input", "tool_input", "input", "parameters")
    args: Any = next((value[key] for key in keys if key in value), {})
    if name is None:
        return []
    return [{"tool": name, "args": args if isinstance(args, dict) else _arguments(str(args))}]
