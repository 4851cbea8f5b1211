"""Finds secrets by the heading of their column or row, in CSV, tab-separated text, Markdown and SQL."""

from collections.abc import Iterator

from .labels import looks_the_part
from .names import is_literal_secret, label_kind, shown_kind
from .shapes import Span, pattern

_LONGEST_HEADER = 1000
_HEADING = r"""[ ]*"?[\w][\w ./()#-]{0,60}"?[ ]*\r?"""
_ROW_STEMS = (rb"word +\| ", rb"secret +\| ", rb"token +\| ", rb"key +\| ")
_ROW_VALUE = r" {0,40}`?([!-_a-{}~]{6,200}+)`?(?: {1,80}\|| ?\r?\n|\Z)"
_INSERT = rb"insert into [^\s(]{1,200} ?\(([^()]{1,4000})\)\s*values"
_SQL_VALUE = r"\s*+(?:[EN]?'(?P<text>(?>[^'\\]|''|\\.)*+)'(?:::\w+)?|(?>[^,()']|\([^()]*+\))*+)\s*+[,)]"


def inserted_secrets(text: str, folded: bytes) -> Iterator[Span]:
    """The values that an INSERT gives to a column such as `password`."""
    for insert in pattern(_INSERT).finditer(folded):
        kinds = [label_kind(name.strip(' \n\t"`[]')) for name in text[slice(*insert.span(1))].split(",")]
        at = insert.end()
        while any(kinds) and (row := pattern(r"[\s,]*+\(").match(text, at)):
            at = row.end()
            for kind in kinds:
                if not (value := pattern(_SQL_VALUE).match(text, at)):
                    break
                if kind and value["text"] and is_literal_secret(value["text"], kind):
                    yield *value.span("text"), shown_kind(kind)
                at = value.end()


def row_secrets(text: str, folded: bytes) -> Iterator[Span]:
    """The cell to the right of a label, as in `| Password | ... |`."""
    if b" | " not in folded:
        return
    bars = [found.end() for stem in _ROW_STEMS for found in pattern(stem).finditer(folded)]
    if not text.isascii():
        bars += (found.end() for found in pattern(r"[码碼钥鑰令牌] +\| ").finditer(text))
    for bar in bars:
        cells = text[max(0, bar - 100) : bar].rpartition("\n")[2].split("|")
        label = cells[-2].strip()
        # Without a bar before it, `cat password | base64` would pass for a row.
        is_row = len(cells) > 2 or not pattern(r"[a-z]\S* ").match(label)
        kind = label_kind(label) if is_row else None
        if kind and (value := pattern(_ROW_VALUE).match(text, bar)) and looks_the_part(value[1], kind):
            yield *value.span(1), shown_kind(kind)


def column_secrets(text: str, folded: bytes) -> Iterator[Span]:
    """A header is the first line, or any line that names a password."""
    mentions = [0, *(found.start() for found in pattern(rb'password"? *[,;|\t\r\n]').finditer(folded))]
    if "密码" in text:
        mentions += (found.start() for found in pattern(r'密码"? *[,;|\t\r\n]').finditer(text))
    done = 0
    for mention in sorted(mentions):
        if mention < done:
            continue
        start, done = text.rfind("\n", 0, mention) + 1, _line_end(text, mention)
        delimiter, kinds = _header(text[start:done]) if done - start <= _LONGEST_HEADER else ("", [])
        while any(kinds) and done < len(text):
            cells = _cells(text, done + 1, end := _line_end(text, done + 1), delimiter)
            if len(cells) != len(kinds):
                break
            for (left, right), kind in zip(cells, kinds, strict=True):
                if kind and left < right and is_literal_secret(text[left:right], kind):
                    yield left, right, shown_kind(kind)
            done = end


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _header(line: str) -> tuple[str, list[str | None]]:
    """The delimiter and each column's kind of secret. A list of names in code is no header."""
    delimiter = max("\t|;,", key=line.count)
    if delimiter not in line or (delimiter in ";," and (line.startswith(" ") or delimiter + " " in line)):
        return "", []
    headings = line.strip().strip("|").split(delimiter)
    if not all(pattern(_HEADING).fullmatch(heading.lstrip("\ufeff")) for heading in headings):
        return "", []
    return delimiter, [label_kind(line[left:right]) for left, right in _cells(line, 0, len(line), delimiter)]


def _cells(text: str, start: int, end: int, delimiter: str) -> list[tuple[int, int]]:
    """Where each value lies, without its padding and quotes."""
    cell = pattern(rf'[ ]*+(?:"((?>[^"]|"")*+)"[ \r]*+(?=[{delimiter}]|\Z)|([^{delimiter}]*+))')
    cells = []
    while start <= end and (found := cell.match(text, start, end)):
        left, right = found.span(found.lastindex or 0)
        cells.append((left, left + len(text[left:right].rstrip())))
        start = found.end() + 1
    return cells
