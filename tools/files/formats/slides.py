"""The text of a presentation: each slide's shapes, tables, charts, notes and comments."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from .charts import chart_text
from .equations import equation_text
from .list_numbers import numeral
from .marks import joined, marked
from .package import Package, is_on
from .table import Grid

_COUNTING = {
    "alphaLc": "lowerLetter",
    "alphaUc": "upperLetter",
    "romanLc": "lowerRoman",
    "romanUc": "upperRoman",
}


def slides_text(data: bytes) -> str:
    package = Package(data)
    main = package.main_part()
    presentation, parts = package.xml(main), package.related(main, "slide")
    if presentation.tag != "presentation":
        raise ValueError("it is not a presentation")
    lines = []
    for number, entry in enumerate(presentation.findall("sldIdLst/sldId"), 1):
        part = parts[entry.attrib["link"]]
        slide = package.xml(part)
        lines.append(f"[{'Slide' if is_on(slide.get('show', '1')) else 'Hidden slide'} {number}]")
        lines += _lines(slide, package, part)
        for notes in package.related_xml(part, "notesSlide"):
            bodies = (shape for shape in notes.iter("sp") if shape.find(".//ph[@type='body']") is not None)
            said = " ".join(line for body in bodies for line in _lines(body, package, part))
            lines += [f"[Speaker notes: {said}]"] if said.strip() else []
        for comments in package.related_xml(part, "comments"):
            lines += [f"[Comment: {' '.join(' '.join(comment.itertext()).split())}]" for comment in comments]
    return "\n".join(line for line in lines if line.strip())


def _lines(element: Element, package: Package, part: str) -> Iterator[str]:
    for child in sorted(element, key=_reading_order) if element.tag in ("spTree", "grpSp") else element:
        about = child.find("*/cNvPr") if child.tag in ("sp", "pic", "graphicFrame", "grpSp") else None
        if about is not None and is_on(about.get("hidden")):
            yield from (f"[hidden: {line}]" for line in _lines(child, package, part) if line.strip())
        elif child.tag == "pic":
            described = about is not None and about.get("descr")
            yield f"[Picture: {described}]" if described else "[Picture]"
        elif child.tag == "txBody":
            yield from _paragraphs(child)
        elif child.tag == "tbl":
            yield from _table(child)
        elif child.tag == "chart":
            chart = package.related(part, "chart").get(child.get("link", ""))
            yield chart_text(package.xml(chart)) if chart else "[A chart, not read]"
        elif child.tag == "relIds":
            diagram = package.related(part, "diagramData").get(child.get("dm", ""))
            yield from map(_text, package.xml(diagram).iter("p")) if diagram else ["[A diagram, not read]"]
        elif child.tag == "oleObj":
            yield "[An embedded object, not read]"
        elif child.tag != "Fallback":
            yield from _lines(child, package, part)


def _reading_order(shape: Element) -> bool:
    """The title first. The rest keep their order, which is the one that a screen reader follows."""
    return not any(holder.get("type") in ("title", "ctrTitle") for holder in shape.findall("*/nvPr/ph"))


def _paragraphs(body: Element) -> Iterator[str]:
    counts: dict[int, int] = {}
    for paragraph in body.findall("p"):
        text, counting = _text(paragraph), paragraph.find("pPr/buAutoNum")
        if not text.strip():
            continue
        depth = next((int(look.get("lvl", 0)) for look in paragraph.findall("pPr")), 0)
        count = counts.get(depth, 0)
        counts = {at: counted for at, counted in counts.items() if at < depth}
        if counting is not None:
            counts[depth] = count + 1
            kind = _COUNTING.get(counting.get("type", "")[:7], "decimal")
            text = f"{numeral(int(counting.get('startAt', 1)) + count, kind)}. {text}"
        yield "  " * min(depth, 8) + text


def _text(element: Element) -> str:
    if element.tag == "br":
        return "\n"
    if element.tag == "oMath":
        return equation_text(element)
    if element.tag not in ("r", "fld"):
        return joined([_text(child) for child in element if child.tag != "Fallback"])
    look = next((found.attrib for found in element.findall("rPr")), {})
    offset = float(look.get("baseline", "0").rstrip("%"))
    position = "superscript" if offset > 0 else "subscript"
    is_struck = look.get("strike", "noStrike") != "noStrike"
    return marked(element.findtext("t", ""), position=position if offset else None, struck=is_struck)


def _table(table: Element) -> list[str]:
    grid = Grid()
    for row, cells in enumerate(table.findall("tr")):
        for column, cell in enumerate(cells.findall("tc")):
            if not (is_on(cell.get("hMerge")) or is_on(cell.get("vMerge"))):
                text = " ".join(line for body in cell.findall("txBody") for line in _paragraphs(body))
                grid.put(row, column, text, int(cell.get("rowSpan", 1)), int(cell.get("gridSpan", 1)))
    return grid.finish().lines()
