"""Reads a bash script into the simple commands that it would run. Nothing is executed."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

UNKNOWN = "\ufffd"  # stands for text that is only known at run time
_SPLIT = "\0"  # where an unquoted expansion breaks into words
_LONGEST_VALUE = 10_000
_PRESET = {"HOME": "~", "IFS": " ", "SHELL": "bash", "BASH": "bash", "0": "bash"} | dict.fromkeys(
    ("PWD", "OLDPWD", "TMPDIR", "VIRTUAL_ENV", "PATH", "USER", "RANDOM"), UNKNOWN
)
_SUBSTITUTIONS = ("command_substitution", "process_substitution")


@dataclass
class Command:
    words: list[str] = field(default_factory=list)  # without quotes, and with known variables filled in
    writes: list[str] = field(default_factory=list)  # targets of output redirections
    stdin: str | None = None  # a here-document or here-string
    source: Command | None = None  # the command piped into this one
    inner: list[Command] = field(default_factory=list)  # substitutions in its words
    function: str | None = None  # the function whose body it is in
    statement: int = 0  # which of the script's top-level statements it is in


@dataclass
class Script:
    commands: list[Command]
    syntax: set[str]  # every type of node in the parse, and "ERROR" if there is a fault


def parse(text: str, variables: dict[str, str] | None = None) -> Script:
    """Raises RecursionError for a script that is nested absurdly deep."""
    # tree-sitter takes a continued line for a word break; bash does not.
    root = _tree(re.sub(r"(?<=[\w/-])\\\n(?=[\w/-])", "", text))
    reader = _Reader(_PRESET | (variables or {}))
    for number, statement in enumerate(root.named_children):
        count = len(reader.commands)
        reader.visit(statement)
        for command in reader.commands[count:]:
            command.statement = number
    syntax, pending = {"ERROR"} if root.has_error else set(), [root]
    while pending:
        node = pending.pop()
        syntax.add(node.type)
        pending += node.children
    return Script(reader.commands, syntax)


def printed(command: Command | None) -> str | None:
    """What the command writes, where the script alone tells."""
    if command is None or not command.words:
        return None
    name, args = posixpath.basename(command.words[0]), command.words[1:]
    if name in ("echo", "printf"):
        shown = [arg for arg in args if not re.fullmatch(r"-[neE]+|%[sb](?:\\n)?", arg)]
        return " ".join(shown).replace("\\n", "\n")
    if name == "which" or (name == "command" and "-v" in args):
        return args[-1] if args else None
    if name == "tee" or (name == "cat" and not args):
        return command.stdin or printed(command.source)
    if name == "base64" and {"-d", "-D", "--decode"} & set(args):
        import base64

        try:
            return base64.b64decode(command.stdin or printed(command.source) or "").decode() or None
        except ValueError:
            return None
    return None


def without_ampersand(text: str) -> str | None:
    """For a script that is one statement followed by `&`, that statement."""
    children = _tree(text).children
    if len(children) == 2 and children[1].type == "&":
        return text.rstrip().removesuffix("&")
    return None


def is_single_quoted(text: str, word: str) -> bool:
    """Whether `word` stands in the script only as a whole string of its own, in single quotes."""
    count, pending = 0, [_tree(text)]
    while pending:
        node = pending.pop()
        count += node.type == "raw_string" and _text(node) == f"'{word}'"
        pending += node.children
    return count == text.count(word)


def _tree(text: str) -> Node:
    from tree_sitter import Parser

    # Its scanner for {1..9} looks a character up in an ASCII table, and a high one crashes the process.
    source = re.sub(r"(\{[0-9.]*)[^\x00-\x7f]|[^\x00-\uffff]", r"\1_", text).encode(errors="replace")
    return Parser(_language()).parse(source).root_node


@cache
def _language() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


class _Reader:
    def __init__(self, variables: dict[str, str]) -> None:
        self.commands: list[Command] = []
        self.variables = variables
        self.function: str | None = None
        self.unset = ""  # the sandbox starts with a cleared environment

    def visit(self, node: Node) -> None:
        match node.type:
            case "command":
                self._command(node)
            case "test_command":
                self._test(node)
            case "pipeline":
                self._pipeline(node, None)
            case "redirected_statement":
                self._redirected(node)
            case "file_redirect":
                self.commands.append(command := Command())
                self._redirect(node, command)
            case "variable_assignment":
                value = node.child_by_field_name("value")
                text = self._value(value, Command()) if value else ""
                self.variables[_text(node.child_by_field_name("name"))] = text.replace(_SPLIT, " ")
            case "for_statement":
                values = [self._value(item, Command()) for item in node.children_by_field_name("value")]
                self.variables[_text(node.child_by_field_name("variable"))] = " ".join(values) or UNKNOWN
                for body in node.children_by_field_name("body"):
                    self.visit(body)
            case "function_definition":
                outer, self.function = self.function, _text(node.child_by_field_name("name"))
                self._visit_children(node)
                self.function = outer
            case _:
                self._visit_children(node)

    def _visit_children(self, node: Node) -> None:
        for child in node.named_children:
            self.visit(child)

    def _command(self, node: Node) -> None:
        command = Command(function=self.function)
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self._redirect(child, command)
            elif child.type in ("variable_assignment", "subshell"):
                self.visit(child)
            else:
                command.words += self._words(child, command)
        if command.words[:1] in (["source"], ["."], ["read"], ["eval"], ["mapfile"]):
            self.unset = UNKNOWN
        self.commands.append(command)

    def _test(self, node: Node) -> None:
        """`[ -f a ]` is read as `test a`."""
        command, pending = Command(["test"], function=self.function), node.named_children[::-1]
        while pending:
            child = pending.pop()
            if child.type.endswith("_expression"):
                pending += child.named_children[::-1]
            elif child.type != "test_operator":
                command.words.append(self._value(child, command).replace(_SPLIT, " "))
        self.commands.append(command)

    def _pipeline(self, node: Node, source: Command | None) -> None:
        for stage in node.named_children:
            count = len(self.commands)
            self.visit(stage)
            for command in self.commands[count:]:
                command.source = command.source or source
            source = self.commands[-1] if len(self.commands) > count else source

    def _redirected(self, node: Node) -> None:
        count = len(self.commands)
        if body := node.child_by_field_name("body"):
            self.visit(body)
        if len(self.commands) == count:
            self.commands.append(Command())
        command = self.commands[-1]
        for child in node.named_children:
            if child != body:
                self._redirect(child, command)

    def _redirect(self, node: Node, command: Command) -> None:
        if node.type == "file_redirect":
            parts = node.children_by_field_name("destination")
            words = [word for part in parts for word in self._words(part, command)]
            operator = next((child.type for child in node.children if not child.is_named), ">")
            copies_descriptor = operator.endswith("&") and "".join(words[:1]).isdigit()
            if ">" in operator and not copies_descriptor and not operator.endswith("-"):
                command.writes += words[:1]
            # The grammar files arguments that follow a redirection under it.
            command.words += words if operator.endswith("-") else words[1:]
        elif node.type == "herestring_redirect":
            command.stdin = self._value(node.named_children[-1], command) if node.named_children else ""
        else:
            self._here_document(node, command)

    def _here_document(self, node: Node, command: Command) -> None:
        for child in node.named_children:
            if child.type == "heredoc_body":
                command.stdin = _text(child)
                self.visit(child)
            elif child.type == "file_redirect":
                self._redirect(child, command)
            elif child.type == "pipeline":
                self._pipeline(child, command)
            elif child in node.children_by_field_name("argument"):
                command.words += self._words(child, command)
            else:
                self.visit(child)

    def _words(self, node: Node, command: Command) -> list[str]:
        value = self._value(node, command)
        if not value and "$" not in _text(node):
            return [""]
        words = [word for word in value.split(_SPLIT) if word]
        braces = re.fullmatch(r"([^{}]*)\{([^{},]*,[^{}]*)\}([^{}]*)", value)
        if braces and len(words) == 1 and not set(_text(node)) & set("'\""):
            return [braces[1] + choice + braces[3] for choice in braces[2].split(",")[:100]]
        return words

    def _value(self, node: Node, command: Command) -> str:
        text = _text(node)
        match node.type:
            case "word" | "number":
                return re.sub(r"(?s)\\(.)", r"\1", text)
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _unescape, text[2:-1])
            case "string":
                return self._string(node, command)
            case "concatenation" | "command_name" | "translated_string":
                return "".join(self._value(child, command) for child in node.named_children)
            case "simple_expansion" | "expansion":
                self._visit_children(node)
                return re.sub(r"\s+", _SPLIT, self._expansion(text))[:_LONGEST_VALUE]
        count = len(self.commands)
        self._visit_children(node)
        command.inner += self.commands[count:]
        if node.type in _SUBSTITUTIONS and len(self.commands) > count:
            return re.sub(r"\s+", _SPLIT, printed(self.commands[-1]) or UNKNOWN)[:_LONGEST_VALUE]
        return UNKNOWN

    def _string(self, node: Node, command: Command) -> str:
        raw, pieces, done = node.text or b"", [], 1
        for child in node.named_children:
            if child.type != "string_content":
                # The grammar may count the space before an expansion as part of it.
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                pieces += [_unquote(raw[done:start]), self._value(child, command)]
                done = child.end_byte - node.start_byte
        return "".join([*pieces, _unquote(raw[done:-1])]).replace(_SPLIT, " ")

    def _expansion(self, text: str) -> str:
        found = re.fullmatch(r"\s*\$\{?(\w+|[@*])(?::?([-=?])([^{}$`]*))?\}?", text)
        if found is None:
            return UNKNOWN
        name, operator, default = found.groups()
        value = self.variables.get(name, self.unset if name[0].isalpha() else UNKNOWN)
        return value or (UNKNOWN if operator == "?" else (default or "").strip("'\""))


def _unquote(raw: bytes) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", raw.decode(errors="replace"))


def _unescape(found: re.Match[str]) -> str:
    code = found[1]
    if len(code) > 1 and code[0] == "x":
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    return {"n": "\n", "t": "\t"}.get(code, code)
