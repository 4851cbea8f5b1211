"""An answer as Markdown for the terminal, with nothing of its text lost or obeyed."""

from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement, TableElement
from rich.syntax import Syntax
from rich.table import Table

from ..rules.printable import printable

_PLAIN = {"paragraph_open", "paragraph_close", "inline", "text", "hardbreak"}


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Code(CodeBlock):
    """With no margin, so that it can be copied."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield Syntax(self.text.plain.rstrip(), self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Table(TableElement):
    """A narrow column folds its cells. By default it would cut them, and a number with them."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class Answer(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _Heading,
        "fence": _Code,
        "code_block": _Code,
        "table_open": _Table,
    }

    def __init__(self, text: str) -> None:
        # A link shows its address, which a terminal's own hyperlink would hide.
        super().__init__("", hyperlinks=False)
        # HTML, images and link definitions would vanish, as the <T> of List<T> would.
        parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
        self.parsed = parser.disable(["entity", "image", "reference"]).parse(printable(text))
        for block in self.parsed:
            _keep_as_written(block.children or [])

    @property
    def is_plain(self) -> bool:
        return all(token.type in _PLAIN for token in self._all_tokens())

    def _all_tokens(self) -> Iterator[Token]:
        for block in self.parsed:
            yield block
            yield from block.children or []


def _keep_as_written(tokens: list[Token]) -> None:
    """Line breaks stay, and so do the marks in 2*3*4, *.py and __init__.py, which are no emphasis."""
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.type in ("em_open", "strong_open"):
            opened.append(index)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            if _is_literal(tokens, start):
                for mark in (tokens[start], token):
                    mark.type, mark.content = "text", mark.markup


def _is_literal(tokens: list[Token], start: int) -> bool:
    before = tokens[start - 1].content[-1:] if start else ""
    after = tokens[start + 1].content[:1]
    inside_a_word = before.isascii() and (before.isalnum() or before in (")", "/"))
    return tokens[start].markup == "__" or inside_a_word or after in (".", "/")
