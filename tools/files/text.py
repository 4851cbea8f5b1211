"""Text from bytes, however it was saved, and back again in the same form."""

import codecs
import re
from dataclasses import dataclass
from difflib import SequenceMatcher

_SAMPLE = 65536
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"\x84\x31\x95\x33", "gb18030"),
)
_LINE_END = re.compile(r"\r\n|\r|\n")
_CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c\x1d]")
# Latin, Greek, Cyrillic, punctuation, kana, Han, Hangul and full-width forms.
_EVERYDAY = re.compile("[\t\n\r -\u052f\u2000-\u27bf\u3000-\u30ff\u4e00-\u9fff\uac00-\ud7a3\uff00-\uffef]")
_GBK_RUN = re.compile(rb"(?:[\x81-\xfe][\x40-\xfe])+")


@dataclass(frozen=True)
class Decoded:
    text: str  # without the BOM, and with every line ending as "\n"
    encoding: str = "utf-8"
    bom: bytes = b""
    newline: str = "\n"  # the commonest line ending
    endings: tuple[str, ...] = ()  # of each line, only where they are mixed

    @property
    def is_binary(self) -> bool:
        sample = self.text[:_SAMPLE]
        strays = len(sample) // 100 or int(sample.count("\n") > 1)
        return len(_CONTROL.findall(sample)) > strays

    def encode(self, text: str) -> bytes:
        """`text` saved as this file was. Raises UnicodeEncodeError if the encoding lacks a character."""
        if not self.endings:
            return self.bom + text.replace("\n", self.newline).encode(self.encoding)
        lines = text.split("\n")
        endings = [self.newline] * (len(lines) - 1)
        matcher = SequenceMatcher(None, self.text.split("\n")[:-1], lines[:-1])
        for _, old_start, old_end, start, end in matcher.get_opcodes():
            if old_end - old_start == end - start:
                endings[start:end] = self.endings[old_start:old_end]
        joined = "".join(line + ending for line, ending in zip(lines, [*endings, ""], strict=True))
        return self.bom + joined.encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Read UTF-8, UTF-16, UTF-32, GBK or cp1252. Never raises: a damaged byte becomes U+FFFD."""
    bom, encoding = next(((bom, name) for bom, name in _BOMS if data.startswith(bom)), (b"", ""))
    encoding = encoding or _chinese_utf16(data[:400]) or _bare_utf16(data[:_SAMPLE]) or _narrow_encoding(data)
    text = data[len(bom) :].decode(encoding, errors="replace")
    if "\r" not in text:
        return Decoded(text, encoding, bom)
    pairs = text.count("\r\n")
    counts = {"\r\n": pairs, "\n": text.count("\n") - pairs, "\r": text.count("\r") - pairs}
    newline = max(counts, key=counts.__getitem__)
    mixed = counts[newline] < sum(counts.values())
    endings = tuple(_LINE_END.findall(text)) if mixed else ()
    return Decoded(unify_newlines(text), encoding, bom, newline, endings)


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _bare_utf16(sample: bytes) -> str:
    """Without a BOM, UTF-16 shows in the zero half of each ASCII character."""
    if b"\0" not in sample or len(sample) % 2:
        return ""
    texts = {name: sample.decode(name, errors="replace") for name in ("utf-16-le", "utf-16-be")}
    name = max(texts, key=lambda name: len(texts[name].encode("ascii", errors="ignore")))
    text = texts[name]
    readable = len(_EVERYDAY.findall(text)) >= 0.9 * len(text) and not _CONTROL.search(text)
    # ASCII with a stray NUL reads as Han too, but then nearly every byte is printable.
    narrow = sample.isascii() and sample.count(0) < len(sample) / 4 and "\n" not in text
    return name if readable and not narrow else ""


def _chinese_utf16(sample: bytes) -> str:
    """With no ASCII to show it, UTF-16 shows in that nearly every pair of bytes is an everyday character."""
    if len(sample) % 2 or (_decodes(sample, "utf-8") and not _CONTROL.search(sample.decode())):
        return ""
    for name in ("utf-16-le", "utf-16-be"):
        text = sample.decode(name, errors="replace")
        wide = re.sub(r"[\t\n\r -~]", "", text)
        # GB 2312 puts punctuation and the 3,755 commonest characters first.
        common = sum(b"\xa1" <= char.encode("gb2312", errors="ignore") < b"\xd8" for char in wide)
        if common >= max(4, 0.8 * len(wide)):
            return name
    return ""


def _narrow_encoding(data: bytes) -> str:
    if _decodes(data, "utf-8"):
        return "utf-8"
    text = data.decode("utf-8", errors="replace")
    damaged = text.count("\ufffd")
    sound = len(text) - len(text.encode("ascii", errors="ignore")) - damaged
    if sound >= 2 * damaged:
        return "utf-8"
    if _reads_as_chinese(data):
        return "gbk" if _decodes(data, "gbk") else "gb18030"
    return "cp1252" if _decodes(data, "cp1252") else "latin-1"


def _decodes(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _reads_as_chinese(data: bytes) -> bool:
    """Western text is often valid GBK too, but as rare characters that stand alone inside a word."""
    chinese, western = 0, 2 * data.decode("gb18030", errors="replace").count("\ufffd")
    for run in _GBK_RUN.finditer(data):
        pairs, start, end = run[0], run.start(), run.end()
        common = sum(
            lead > 0xA0 and trail > 0xA0 for lead, trail in zip(pairs[::2], pairs[1::2], strict=True)
        )
        letters_beside = data[start - 1 : start].isalpha() + data[end : end + 1].isalpha()
        rare = pairs[0] > 0xD7
        if len(pairs) == 2 and letters_beside + rare >= 2:
            common = 0
        chinese += common
        # In a run with everyday characters, the others are traditional forms or names.
        western += 0 if common else len(pairs) // 2
        if chinese > western + 1000:
            break
    return chinese > western
