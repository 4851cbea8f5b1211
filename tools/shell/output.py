"""Text from a command's output, in which each file that it printed may have an encoding of its own.

Redaction depends on this: it would miss a secret in UTF-16, or one with colour codes after its label.
"""

import re

from ..files.text import decode, unify_newlines

_SAMPLE = 65536
_BEFORE_BOM = re.compile(rb"(?:(?<=\n)|(?<=\n\0))(?=\xff\xfe|\xfe\xff)")
_NARROW_LINES = re.compile(rb"(?>[\t\r\x1b -\xfd]*+\n(?!\0))*+")
_SHORTEST_NARROW = 6  # fewer bytes before a line feed may be UTF-16, in which 上 holds one
_PADDING = re.compile(rb"\0(?=[^\0]\0)|(?<=\0[^\0])\0|^\0|(?<![^\n])(?:\xff\xfe|\xfe\xff)")
# What two bytes of GBK turn into when they happen to be valid UTF-8.
_STRAY_LETTERS = re.compile("[\0-\u017f]*+[\u0180-\u07ff][\0-\u07ff]*")


def output_text(data: bytes) -> str:
    text = _utf8(data) if b"\0" not in data else None
    if text is None:
        text = "".join(map(_part, _BEFORE_BOM.split(data)))
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", unify_newlines(text)).removeprefix("\ufeff")


def _part(data: bytes) -> str:
    """UTF-16, with the lines in a narrow encoding that may stand before and after it."""
    head = _narrow_lines(data)
    rest = data[len(head) :]
    after_last_nul = rest[rest.rfind(b"\0") + 1 :] if b"\0" in rest else b""
    tail = after_last_nul.removeprefix(b"\n") if rest.endswith(b"\n") else b""
    after_wide_line = rest.removesuffix(tail).endswith((b"\n\0", b"\0\n"))
    tail = tail if tail == _narrow_lines(tail) or (after_wide_line and tail.isascii()) else b""
    wide = rest.removesuffix(tail)
    if _is_wide(wide) and "\ufffd" not in (text := decode(wide).text):
        return _by_line(head) + text + _by_line(tail)
    return _by_line(_PADDING.sub(b"", data))


def _narrow_lines(data: bytes) -> bytes:
    found = _NARROW_LINES.match(data)
    lines = found[0] if found else b""
    return lines if len(lines) >= _SHORTEST_NARROW and not _is_wide(lines[: len(lines) // 2 * 2]) else b""


def _is_wide(data: bytes) -> bool:
    return decode(data[:_SAMPLE]).encoding.startswith(("utf-16", "utf-32"))


def _by_line(data: bytes) -> str:
    lines = data.splitlines(keepends=True)
    texts = list(map(_utf8, lines))
    foreign = b"".join(line for line, text in zip(lines, texts, strict=True) if text is None)
    other = "latin-1" if _is_wide(foreign) else decode(foreign[:_SAMPLE]).encoding
    return "".join(
        line.decode(other, errors="replace")
        if text is None or (other.startswith("gb") and _STRAY_LETTERS.fullmatch(text))
        else text
        for line, text in zip(lines, texts, strict=True)
    )


def _utf8(data: bytes) -> str | None:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return None
