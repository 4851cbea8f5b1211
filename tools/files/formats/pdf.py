"""The words and ruled lines on a PDF file's pages, and a page as a picture."""

import io
import logging
import math
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from ctypes import c_float
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import pypdf
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ...base import ToolFailure
from ...builtin import is_abandoned
from .package import Locked
from .pdf_layout import Box, Word, page_lines
from .pictures import MAX_SIDE, SCANNED

_PDFIUM = threading.Lock()  # the library must not be entered by two threads at once
# Ligatures, and the radicals that PDF writers give for Chinese characters of the same shape.
_PRINTED_FORMS = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5]")
_MOST_SEGMENTS = 20_000  # more make a drawing, not a table
_FEW_WORDS = 100  # characters, such as a scanner's stamp or a page number
_BULLETS = "\uf0b7\uf0a7\uf0d8\uf06c\uf06e"  # of the Symbol and Wingdings fonts
_HIDDEN_FLAGS = 2 | 32


class _Annotation(NamedTuple):
    kind: str
    text: str
    corners: list[float]


def pdf_text(data: bytes) -> str:
    log = logging.getLogger("pypdf")
    if not log.handlers:
        log.addHandler(logging.NullHandler())  # or its remarks on each odd file go to the terminal
    reader = cache(lambda: pypdf.PdfReader(io.BytesIO(data)))
    pages = []
    with _opened(data) as document:
        for index in range(len(document)):
            if is_abandoned():
                raise ToolFailure("Reading it ran out of time.", "timeout")
            with closing(document[index]) as page:
                try:
                    annotations = _annotations(reader().pages[index]) if _has_annotations(page) else []
                except Exception:  # pypdf is stricter, and the page's own text is still worth having
                    annotations = [_Annotation("", "its form fields and comments could not be read", [0] * 4)]
                pages.append(_page_text(page, annotations, index + 1))
    if len(pages) == 1:
        return pages[0]
    return "\n".join(f"[Page {number}]\n{text}".rstrip() for number, text in enumerate(pages, 1))


def page_picture(data: bytes, number: int) -> Any:
    with _opened(data) as document:
        if not 1 <= number <= len(document):
            raise ToolFailure(f"There is no page {number}: the last is {len(document)}.")
        document.init_forms()
        with (
            closing(document[number - 1]) as page,
            closing(page.render(MAX_SIDE / max(page.get_size()))) as bitmap,
        ):
            return bitmap.to_pil().copy()


@contextmanager
def _opened(data: bytes) -> Iterator[Any]:
    with _PDFIUM:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise Locked from None
            raise
        with closing(document):
            yield document


def _page_text(page: Any, annotations: list[_Annotation], number: int) -> str:
    with closing(page.get_textpage()) as text_page:
        turns, words, aslant = _words(text_page)
    rules, comments = list(_rules(page, turns)), []
    for kind, text, (x0, y0, x1, y1) in annotations:
        left, top, right, bottom = _upright(x0, y0, x1, y1, turns)
        if kind == "/StrikeOut":
            rules.append((left, (top + bottom) / 2, right, (top + bottom) / 2))
        if text and kind in ("/Widget", "/FreeText"):
            words.append(Word(left, top, right, bottom, text, is_typed_in=True))
        elif text:
            comments.append(f"[Comment: {text}]")
    text = "\n".join([*page_lines(words, rules), *filter(None, [aslant]), *comments])
    is_garbled = text.count("\ufffd") > len(text) / 4
    if is_garbled or (len(text) < _FEW_WORDS and _is_drawn(page, bool(text))):
        return f"{'' if is_garbled else text}\n{SCANNED.format(number)}".lstrip()
    return _PRINTED_FORMS.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)


def _is_drawn(page: Any, has_text: bool) -> bool:
    if not has_text:
        return bool(raw.FPDFPage_CountObjects(page))
    bounds = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(area > math.prod(page.get_size()) / 3)


def _words(text_page: Any) -> tuple[int, list[Word], str]:
    """The quarter turns that make most text upright, its words as drawn, and the text at other angles."""
    handle, count = text_page.raw, text_page.count_chars()
    angles = [raw.FPDFText_GetCharAngle(handle, at) for at in range(0, count, count // 25 + 1)]
    quarters = [round(angle / math.pi * 2) % 4 for angle in angles]
    turns = max(set(quarters), key=quarters.count, default=0)
    words: list[Word] = []
    aslant, rectangle = [], raw.FS_RECTF()
    word, is_spaced = None, False
    for at in range(count):
        code = raw.FPDFText_GetUnicode(handle, at)
        char = "-" if code == 2 else chr(code or 0xFFFD)  # 2 is a hyphen at a line's end
        if char.isspace():
            is_spaced |= char not in "\r\n"
            continue
        if char < " ":
            char = "\ufffd"
        elif char in _BULLETS:
            char = "•"
        raw.FPDFText_GetLooseCharBox(handle, at, rectangle)
        box = _upright(rectangle.left, rectangle.bottom, rectangle.right, rectangle.top, turns)
        if word and not is_spaced and word.continues_at(box):
            word.text += char
            word.right = max(word.right, box[2])
            word.centres.append((box[0] + box[2]) / 2)
        elif (
            abs(math.remainder(raw.FPDFText_GetCharAngle(handle, at) - turns * math.pi / 2, math.tau)) > 0.45
        ):
            aslant.append(" " * is_spaced + char)
        else:
            words.append(word := Word(*box, char, is_spaced, centres=[(box[0] + box[2]) / 2]))
        is_spaced = False
    for word in words:
        word.text = _paired(word.text)
    return turns, words, _paired("".join(aslant).strip())


def _paired(text: str) -> str:
    """PDFium gives a rare character as its two UTF-16 halves."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _upright(x0: float, y0: float, x1: float, y1: float, turns: int) -> Box:
    """Left, top, right and bottom, growing rightwards and downwards as the text is read."""
    for _ in range(turns):
        x0, y0, x1, y1 = -y0, x0, -y1, x1
    if x0 > x1:
        x0, x1 = x1, x0
    if y0 > y1:
        y0, y1 = y1, y0
    return x0, -y1, x1, -y0


def _rules(page: Any, turns: int) -> Iterator[Box]:
    """The straight strokes across and down the page."""
    x, y, left = c_float(), c_float(), _MOST_SEGMENTS
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        count = raw.FPDFPath_CountSegments(path)
        left -= count
        if left < 0:
            return
        matrix, holder = path.get_matrix(), path.container
        while holder:
            matrix, holder = matrix.multiply(holder.get_matrix()), holder.container
        points = []
        for at in range(count):
            segment = raw.FPDFPath_GetPathSegment(path, at)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            points.append((matrix.on_point(x.value, y.value), raw.FPDFPathSegment_GetType(segment)))
        for ((x0, y0), _), ((x1, y1), kind) in pairwise(points):
            shorter, longer = sorted((abs(x1 - x0), abs(y1 - y0)))
            if kind == raw.FPDF_SEGMENT_LINETO and shorter < 1 and longer > 3:
                yield _upright(x0, y0, x1, y1, turns)


def _has_annotations(page: Any) -> bool:
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, at)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind != raw.FPDF_ANNOT_LINK:
            return True
    return False


def _annotations(page: Any) -> list[_Annotation]:
    found = []
    for annotation in (reference.get_object() for reference in page.annotations or ()):
        kind = annotation.get("/Subtype")
        if kind not in ("/Link", "/Popup") and not int(_entry(annotation, "/F") or 0) & _HIDDEN_FLAGS:
            text = (
                _field_text(annotation) if kind == "/Widget" else str(_entry(annotation, "/Contents") or "")
            )
            found.append(
                _Annotation(kind, " ".join(text.split()), [float(x) for x in annotation["/Rect"][:4]])
            )
    return found


def _field_text(widget: Any) -> str:
    kind, value, flags = (widget.get_inherited(key) for key in ("/FT", "/V", "/Ff"))
    if kind == "/Btn" and not int(flags or 0) & 1 << 16:  # not a push button
        return "☐" if (_entry(widget, "/AS") or value or "/Off") == "/Off" else "☒"
    if kind == "/Sig":
        return "[signed]" if value else ""
    options = (option.get_object() for option in widget.get_inherited("/Opt") or ())
    labels = {option[0]: option[1] for option in options if isinstance(option, list)}
    chosen = value if isinstance(value, list) else [value]
    return ", ".join(str(labels.get(one, one)) for one in chosen if isinstance(one, str))


def _entry(annotation: Any, key: str) -> Any:
    return annotation[key] if key in annotation else None  # noqa: SIM401 (`get` would not follow a reference)
