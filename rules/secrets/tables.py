"""Finds secrets by the heading of their column or row, in CSV, tab-separated text, Markdown and SQL."""

from collections.abc import Iterator

from .labels import looks_the_part
from .names import is_literal_secret, label_kind, looks_generated, shown_kind
from .shapes import Span, pattern

_LONGEST_HEADER = 1000
_HEADING = r"""[ ]*"?[\w][\w ./()#-]{0,60}"?[ ]*\r?"""
_HEADER_STEMS = (rb'password"? *[,;|\t\r\n]', rb'value(?<=[,;|\t" ]value)"? *[,;|\t\r\n]')
_VALUE_HEADINGS = ("value", "值", "参数值", "配置值")  # the column before such a one names each row's value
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
    """A header is the first line, or any line that names a password or a column of values."""
    mentions = [0, *(found.start() for stem in _HEADER_STEMS for found in pattern(stem).finditer(folded))]
    if not text.isascii():
        mentions += (found.start() for found in pattern(r'(?:密码|值)"? *[,;|\t\r\n]').finditer(text))
    done = 0
    for mention in sorted(mentions):
        if mention < done:
            continue
        start, done = text.rfind("\n", 0, mention) + 1, _line_end(text, mention)
        delimiter = _delimiter(text[start:done]) if done - start <= _LONGEST_HEADER else ""
        if not delimiter:
            continue
        header = _cells(text, start, done, delimiter)
        headings = [text[left:right].lstrip("\ufeff") for left, right in header]
        kinds = list(map(label_kind, headings))
        if named := _named_value(headings, kinds):  # a row of settings, and no header
            yield *header[named[0]], named[1]
            continue
        value_at = next((at for at, name in enumerate(headings) if at and name.lower() in _VALUE_HEADINGS), 0)
        while (value_at or any(kinds)) and done < len(text):
            cells = _cells(text, done + 1, end := _line_end(text, done + 1), delimiter)
            if len(cells) != len(kinds):
                break
            if value_at:
                kinds[value_at] = label_kind(text[slice(*cells[value_at - 1])][:80])
            for (left, right), kind in zip(cells, kinds, strict=True):
                if kind and left < right and is_literal_secret(text[left:right], kind):
                    yield left, right, shown_kind(kind)
            done = end


def _named_value(cells: list[str], kinds: list[str | None]) -> tuple[int, str] | None:
    for at, (kind, value) in enumerate(zip(kinds, cells[1:], strict=False), 1):
        if kind and looks_generated(value) and looks_the_part(value, kind):
            return at, shown_kind(kind)
    return None


def _line_end(text: str, start: int) -> int:
    end = text.find("\n", start)
    return len(text) if end < 0 else end


def _delimiter(line: str) -> str:
    """Of a line that could be a header. A list of names in code is none."""
    delimiter = max("\t|;,", key=line.count)
    if delimiter not in line or (delimiter in ";," and (line.startswith(" ") or delimiter + " " in line)):
        return ""
    headings = line.strip().strip("|").split(delimiter)
    return delimiter if all(pattern(_HEADING).fullmatch(name.lstrip("\ufeff")) for name in headings) else ""


def _cells(text: str, start: int, end: int, delimiter: str) -> list[tuple[int, int]]:
    """Where each value lies, without its padding and quotes."""
    cell = pattern(rf'[ ]*+(?:"((?>[^"]|"")*+)"[ \r]*+(?=[{delimiter}]|\Z)|([^{delimiter}]*+))')
    cells = []
    while start <= end and (found := cell.match(text, start, end)):
        left, right = found.span(found.lastindex or 0)
        cells.append((left, left + len(text[left:right].rstrip())))
        start = found.end() + 1
    return cells
