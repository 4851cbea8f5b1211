"""A text file as the model sees it, and how to save a change to it in the file's own form."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher

from ...state.charset import Decoded

_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class TextFile:
    text: str  # with every line ending as "\n"
    encoding: str = "utf-8"
    bom: bytes = b""
    endings: tuple[str, ...] = ()  # of each line

    @classmethod
    def of(cls, data: bytes, decoded: Decoded) -> "TextFile":
        encoding, bom = decoded.encoding or "ascii", b""
        if encoding == "ascii":
            encoding = "utf-8"
        # Python would write this machine's byte order.
        if encoding == "utf-16" and data.startswith(codecs.BOM_UTF16_BE):
            encoding, bom = "utf-16-be", codecs.BOM_UTF16_BE
        return cls(unify_newlines(decoded.text), encoding, bom, tuple(_LINE_END.findall(decoded.text)))

    def encode(self, text: str) -> bytes:
        """`text` saved as this file was. Raises UnicodeEncodeError if the encoding lacks a character."""
        kinds = Counter(self.endings)
        newline = max(kinds, key=kinds.__getitem__, default="\n")
        if len(kinds) < 2:
            return self.bom + text.replace("\n", newline).encode(self.encoding)
        lines = text.split("\n")
        endings = [newline] * (len(lines) - 1)
        matcher = SequenceMatcher(None, self.text.split("\n")[:-1], lines[:-1])
        for _, old_start, old_end, start, end in matcher.get_opcodes():
            if old_end - old_start == end - start:
                endings[start:end] = self.endings[old_start:old_end]
        joined = "".join(line + ending for line, ending in zip(lines, [*endings, ""], strict=True))
        return self.bom + joined.encode(self.encoding)


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
