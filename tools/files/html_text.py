"""The readable text of a web page."""

import re
from html.parser import HTMLParser

_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe"}
_BLOCKS = re.compile(
    "address|article|aside|blockquote|body|br|caption|d[dlt]|details|div|fieldset|figcaption|figure|footer|"
    "form|h[1-6r]|header|li|main|nav|[ou]l|option|p|pre|section|summary|table|title|tr"
)


def html_to_text(html: str) -> str:
    """One line to a block, with table cells joined by ` | `, and without scripts or styles."""
    reader = _Reader()
    # Some Python versions raise on a marked section that they do not know, as in Word's `<![if ...]>`.
    reader.feed(html.replace("<![", "<!-["))
    reader.close()
    reader.end_line()
    return "\n".join(reader.lines)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._pieces: list[str] = []
        self._unseen: list[str] = []
        self._preformatted = False
        self._bullet = ""
        self._cells = 0  # so far in the open table row

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSEEN:
            self._unseen.append(tag)
        elif self._unseen:
            return
        elif tag in ("td", "th"):
            self._pieces.append(" | " if self._cells else "")
            self._cells += 1
        elif tag == "img":
            self._pieces.append(f" {dict(attrs).get('alt') or ''} ")
        elif _BLOCKS.fullmatch(tag):
            self._boundary(tag)
            self._preformatted |= tag == "pre"
            self._bullet = "- " if tag == "li" else self._bullet

    def handle_endtag(self, tag: str) -> None:
        if tag in self._unseen:
            del self._unseen[self._unseen.index(tag) :]
        elif not self._unseen and _BLOCKS.fullmatch(tag):
            self._boundary(tag)
            self._preformatted &= tag != "pre"
            self._bullet = "" if tag == "li" else self._bullet

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._pieces.append(data)

    def _boundary(self, tag: str) -> None:
        if tag in ("tr", "table"):
            self._cells = 0
        if self._cells and tag in ("p", "div", "br"):
            self._pieces.append(" ")
        else:
            self.end_line()

    def end_line(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        if text.strip():
            self.lines.append(
                self._bullet + (text.strip("\r\n") if self._preformatted else " ".join(text.split()))
            )
            self._bullet = ""
