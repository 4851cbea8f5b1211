"""GBNF grammars for guided replies, built from the tools' JSON Schemas."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ...types import ToolSpec
from .query_grammar import query_rules

THOUGHT_CHARS = 320
ANSWERED = "That answers it."  # any other conclusion is `unanswered`
_MAX_DEPTH = 6  # below this, and so in a recursive schema, any JSON value is allowed
_COMMON = rf"""
sentence ::= [^\r\n]{{1,{THOUGHT_CHARS}}} "\n"
quotation ::= "\"" ([^\r\n"\\] | "\\" [^\r\n]){{1,{THOUGHT_CHARS}}} "\""
quotations ::= quotation ((", " | " and " | ", and ") quotation){{0,3}} "."? " "
unanswered ::= ([^T\r\n ] | "T" [^h\r\n] | "Th" [^a\r\n] | "That " [^a\r\n]) sentence
aside ::= [a-z] [^\r\n]{{1,80}}
answer ::= "Answer: " [^\r\n\t ] [^\x00]*
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{{4}}))* "\""
arithmetic ::= "\"" ([0-9 +*/().,%^-] | ("round" | "sqrt" | "abs" | "min" | "max") "(" [0-9(-])+ "\""
integer ::= "-"? ("0" | [1-9] [0-9]{{0,18}})
number ::= integer ("." [0-9]{{1,18}})? ([eE] [-+]? [0-9]{{1,3}})?
boolean ::= "true" | "false"
null ::= "null"
array ::= "[" (value (", " value)*)? "]"
object ::= "{{" (string ": " value (", " string ": " value)*)? "}}"
value ::= string | number | boolean | null | array | object
"""
# The schema of a string of numbers, operators and function calls, with no variables.
ARITHMETIC = {"type": "string", "format": "arithmetic"}
QUERY_OF = "x-query-of"  # a keyword of our own, for a query of these tables, each with its columns
_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")


class Moves(NamedTuple):
    """What may follow the thought: a call of one of `tools`, and with `answer` also an answer."""

    tools: Sequence[ToolSpec] = ()
    answer: bool = False
    thought: str | None = ""  # how it must begin; None for no thought
    verbs: Sequence[str] = ()  # of which a conclusion must have one
    conclusions: Sequence["Moves"] = ()  # if any, the thought quotes, and then goes on as one of these


def reply_grammar(*choices: Moves) -> str:
    rules = _Rules()
    return rules.grammar(" | ".join(map(rules.reply, choices)))


def one_of(texts: Iterable[str]) -> str:
    return " | ".join(map(_literal, texts))


def branch_grammar(moves: Sequence[Sequence[ToolSpec]]) -> str:
    """A thought, then for each move a call of one of its tools."""
    rules = _Rules()
    return rules.grammar('"Thought: " sentence ' + ' "\\n" '.join(map(rules.action, moves)))


class _Rules:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._queries = ""

    def add(self, body: str) -> str:
        return self._names.setdefault(body, f"r{len(self._names)}")

    def grammar(self, root: str) -> str:
        rules = "".join(f"\n{name} ::= {body}" for body, name in self._names.items())
        return f"root ::= {root}{rules}{_COMMON}{self._queries.lstrip()}"

    def reply(self, moves: Moves) -> str:
        if moves.thought is None:
            return self._move(moves)
        begins = _literal(f"Thought: {moves.thought}")
        if not moves.conclusions:
            return f"{begins} sentence {self._move(moves)}"
        return f"{begins} quotations ({' | '.join(map(self._conclusion, moves.conclusions))})"

    def _conclusion(self, moves: Moves) -> str:
        if moves.verbs:
            verbs = self.add(one_of(f" {verb}" for verb in moves.verbs))
            return f'(aside " ")? "I" [a-z ]{{0,20}} {verbs} sentence {self._move(moves)}'
        said = _literal(f"{moves.thought}\n") if moves.thought else "unanswered"
        return f"{said} {self._move(moves)}"

    def _move(self, moves: Moves) -> str:
        choices = [self.action(moves.tools)] if moves.tools else []
        return f"({' | '.join(choices + ['answer'] * moves.answer)})"

    def action(self, tools: Sequence[ToolSpec]) -> str:
        return self.add(f'"Action: " ({" | ".join(map(self._call, tools))})')

    def _call(self, tool: ToolSpec) -> str:
        arguments = self._members(tool.parameters, tool.parameters, depth=0)
        return self.add(f'{_literal(tool.name + "(")} {arguments} ")"')

    def _members(self, schema: Mapping[str, Any], root: Mapping[str, Any], depth: int) -> str:
        """The required members in their order, then any of the optional ones in theirs."""
        required: list[str] = []
        optional: list[str] = []
        for name, member in schema.get("properties", {}).items():
            label = f"{_json(name)}: " if depth else f"{name}="
            rule = f"{_literal(label)} {self._value(member, root, depth + 1)}"
            (required if name in schema.get("required", ()) else optional).append(rule)

        def any_of(members: list[str]) -> str:
            return "".join(f' (", " {member})?' for member in members)

        if required:
            return ' ", " '.join(required) + any_of(optional)
        starts = [first + any_of(optional[index + 1 :]) for index, first in enumerate(optional)]
        return f"({' | '.join(starts)})?" if starts else ""

    def _value(self, schema: Any, root: Mapping[str, Any], depth: int) -> str:
        if not isinstance(schema, Mapping) or depth > _MAX_DEPTH:
            return "value"
        if schema == ARITHMETIC:
            return "arithmetic"
        if QUERY_OF in schema:
            self._queries = query_rules(schema[QUERY_OF])
            return r'"\"" query "\""'
        if isinstance(schema.get("$ref"), str):
            return self._value(_resolve(schema["$ref"], root), root, depth + 1)
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if values:
            return self.add(one_of(map(_json, values)))
        kind = schema.get("type")
        choices = schema.get("anyOf") or schema.get("oneOf")
        if isinstance(kind, list):
            choices = [{**schema, "type": one} for one in kind]
        if choices:
            return self.add(" | ".join(self._value(choice, root, depth + 1) for choice in choices))
        if kind == "array" and "items" in schema:
            item = self._value(schema["items"], root, depth + 1)
            return self.add(f'"[" ({item} (", " {item})*)? "]"')
        if schema.get("properties"):
            return self.add(f'"{{" {self._members(schema, root, depth)} "}}"')
        return str(kind) if kind in _TYPES else "value"


def _resolve(reference: str, root: Any) -> Any:
    for key in reference.split("/")[1:]:
        root = root.get(key) if isinstance(root, Mapping) else None
    return root


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    escaped = escaped.translate({code: f"\\x{code:02x}" for code in range(ord(" "))})
    return f'"{escaped}"'
