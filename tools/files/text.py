"""A text file as the model sees it, and how to save a change to it in the file's own form."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...state.charset import Decoded
from ..builtin import PAGE_CHARS
from .diffs import line_changes

_LINE_END = re.compile(r"\r\n|\r|\n")
# A file that needs no more than the smaller set may be read by a program that knows no more.
_SMALLER_SET = {"ascii": "utf-8", "gb18030": "gbk", "big5hkscs": "cp950"}


@dataclass(frozen=True)
class TextFile:
    text: str  # with every line ending as "\n"
    encoding: str = "utf-8"
    bom: bytes = b""
    endings: Sequence[str] = ("\n",)  # of each line where they are mixed, and else the only one

    @classmethod
    def of(cls, data: bytes, decoded: Decoded) -> "TextFile":
        encoding, bom = decoded.encoding or "utf-8", b""
        if smaller := _SMALLER_SET.get(encoding):
            with suppress(UnicodeEncodeError):
                if decoded.text.encode(smaller) == data:
                    encoding = smaller
        # Python would write this machine's byte order.
        if encoding == "utf-16" and data.startswith(codecs.BOM_UTF16_BE):
            encoding, bom = "utf-16-be", codecs.BOM_UTF16_BE
        if "\r" not in decoded.text:
            return cls(decoded.text, encoding, bom)
        text = unify_newlines(decoded.text)
        if decoded.text.count("\r\n") == text.count("\n"):
            return cls(text, encoding, bom, ("\r\n",))
        return cls(text, encoding, bom, _LINE_END.findall(decoded.text))

    def encode(self, text: str, untouched: int | None = None) -> bytes:
        """`text` saved as this file was. Raises UnicodeEncodeError if the encoding lacks a character.

        `untouched` is the number of lines before an edit, which repeated lines would leave in doubt.
        """
        if len(set(self.endings)) == 1:
            return self.bom + text.replace("\n", self.endings[0]).encode(self.encoding)
        *lines, last = text.split("\n")
        endings = [Counter(self.endings).most_common(1)[0][0]] * len(lines)
        for _, old_start, old_end, start, end in line_changes(self.text.split("\n")[:-1], lines, untouched):
            if old_end > old_start:  # a line takes the ending of the one that it replaces
                old = list(self.endings[old_start:old_end])
                endings[start:end] = (old + old[-1:] * (end - start))[: end - start]
        joined = "".join(line + ending for line, ending in zip(lines, endings, strict=True))
        return self.bom + (joined + last).encode(self.encoding)


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def page_lines(text: str) -> list[str]:
    """The lines as read_file counts them: one that is longer than a page is split."""
    lines = text.removesuffix("\n").split("\n")
    if max(map(len, lines)) <= PAGE_CHARS:
        return lines
    return [line[at : at + PAGE_CHARS] for line in lines for at in range(0, len(line) or 1, PAGE_CHARS)]
