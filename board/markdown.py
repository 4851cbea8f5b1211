"""An answer as HTML, in which each claim leads to its quote."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from . import meanings
from .quotes import Citation, pieces

# CommonMark ends no emphasis between punctuation and a letter, as in **合计：**1200, so it is shown none.
_WIDE = "，。、：；！？（）【】《》「」“”"
_STAND_INS = "".join(chr(0xF0000 + index) for index in range(len(_WIDE)))
_DISGUISED, _REVEALED = str.maketrans(_WIDE, _STAND_INS), str.maketrans(_STAND_INS, _WIDE)
_CLAIM = Markup('<a class="claim {kind}" title="{title}"{href}>{text}</a>')


def typeset(answer: str, citations: Sequence[Citation] = ()) -> Markup:
    """Links, images and HTML stay text: what a model wrote may neither load anything nor hide an address."""
    parser = MarkdownIt("js-default", {"breaks": True})
    parser.disable(["link", "image", "autolink", "reference", "text_join"])
    source = _Source(answer, citations)
    tokens = parser.parse(source.text)
    for token in tokens:
        source.mark_block(token)
    return Markup(parser.renderer.render(tokens, parser.options, {}).translate(_REVEALED))


class _Source:
    """Tokens know their lines but not their columns, so each text is looked for after the one before."""

    def __init__(self, answer: str, citations: Sequence[Citation]) -> None:
        self.text = answer.translate(_DISGUISED)
        self._flat = self.text.replace("\n", " ")  # as a code span has it
        self._lines = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", answer)), len(answer)]
        self._claims = {citation.place: citation for citation in citations if citation.place}
        self._at, self._end = 0, len(answer)

    def mark_block(self, token: Token) -> None:
        if token.map:
            first, last = token.map[0] + (token.type == "fence"), token.map[1]
            self._at, self._end = max(self._at, self._lines[first]), self._lines[last]
        if token.type in ("fence", "code_block"):
            lines = Markup("\n").join(map(self._marked, token.content.removesuffix("\n").split("\n")))
            token.type, token.content = "html_block", Markup("<pre><code>{}</code></pre>").format(lines)
        elif token.type == "list_item_open":
            self._at = max(self._at, self._find(token.info + token.markup) + len(token.info) + 1)
        elif token.type in ("heading_open", "heading_close"):
            token.tag = "h5"  # below the page's own
        elif alignment := token.attrs.pop("style", None):  # the page's policy allows no style attribute
            token.attrs["class"] = str(alignment).rpartition(":")[2]
        for child in token.children or ():
            self._mark_inline(child)

    def _mark_inline(self, token: Token) -> None:
        if token.type not in ("text", "text_special", "code_inline"):
            return
        marked = self._marked(token.content, token.markup if token.type == "text_special" else "")
        token.content = Markup("<code>{}</code>").format(marked) if token.type == "code_inline" else marked
        token.type = "html_inline"

    def _marked(self, text: str, written: str = "") -> Markup:
        """`written` is how an escape or an entity stands in the source."""
        start = self._find(written or text)
        if start < 0:
            return Markup.escape(text)
        self._at = start + len(written or text)
        marked = []
        for piece, covering in pieces(text, self._claims, start):
            if covering:
                innermost = min(covering, key=lambda span: span[1] - span[0])
                marked.append(_link(self._claims[innermost], piece))
            else:
                marked.append(Markup.escape(piece))
        return Markup().join(marked)

    def _find(self, text: str) -> int:
        return self._flat.find(text, self._at, self._end)


def _link(citation: Citation, text: str) -> Markup:
    title = f"{citation.kind}: {citation.formula or meanings.CLAIMS.get(citation.kind, '')}"
    href = Markup(' href="#{}"').format(citation.anchor) if citation.anchor else ""
    return _CLAIM.format(kind=citation.kind, title=title, href=href, text=text)
