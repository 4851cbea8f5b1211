"""The figures behind a chart in a document or on a slide."""

from xml.etree.ElementTree import Element

from .number_formats import number_cell
from .table import Grid


def chart_text(chart: Element) -> str:
    title = " ".join(text.text or "" for text in chart.findall("chart/title//t"))
    grid = Grid()
    for column, series in enumerate(chart.iter("ser"), 1):
        grid.put(0, column, series.findtext("tx//v", ""))
        for names, place in ((("cat", "xVal"), 0), (("val", "yVal"), column)):
            for values in (found for found in series if found.tag in names):
                number_format = values.findtext(".//formatCode")
                for point in values.iter("pt"):
                    text = point.findtext("v", "")
                    if number_format and text[-1:].isdigit():
                        text = number_cell(float(text), number_format)
                    grid.put(int(point.attrib["idx"]) + 1, place, text)
    lines = grid.finish().lines()
    return "\n".join(
        [f"[Chart: {title}]" if title else "[Chart]", *(lines or ["[Its figures were not read]"])]
    )
