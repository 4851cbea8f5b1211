"""Drawing a result. Its first column labels the points, and each other column is a series."""

import base64
import io
import math
from dataclasses import dataclass, replace
from typing import Any

from ...base import ToolFailure
from ...builtin import MissingExtra, clip
from ...context import current_call
from ...files.save import save, writable
from ...workspace import Workspace
from ..engine import PRIVATE, identifier, literal
from ..runner import Result
from .fonts import families_for
from .page import show_page
from .targets import Output
from .workbook import workbook_with

MAX_POINTS = {"bar": 200, "stacked": 200, "barh": 100, "pie": 20, "line": 100_000, "scatter": 100_000}
MAX_SERIES = 20
_LABEL_CHARS = 40
_MOST_TICKS = 30
_SHAPE = "Give a query whose first column is the label, and whose other columns are numbers."
_NUMBERS = ("int", "integer", "float", "double", "decimal")


@dataclass(frozen=True)
class _Data:
    axis: str
    labels: list[Any]
    series: dict[str, list[float]]  # NaN where there is no value


def draw(workspace: Workspace, output: Output, kind: str, title: str, result: Result) -> str:
    result = _wide(result, kind)
    data = _data(result, kind)
    figure = _figure(data, kind, title)
    picture = _saved(figure, "png", 100)
    if output.format == "xlsx":
        real, names = writable(workspace, output.path), result.rows.columns
        content = workbook_with(result, names, output, real, lambda sheet: _embed(sheet, data, kind, title))
    else:
        content = _saved(figure, output.format, 200)
    shown = show_page(result)
    save(workspace, output.path, content)
    if call := current_call():
        encoded = base64.b64encode(picture).decode()
        call.notes["picture"] = {"path": output.path, "mime_type": "image/png", "base64": encoded}
    place = f"the sheet {output.options['sheet']} of {output.path}" if output.options else output.path
    return f"Drew a {kind} chart in {place}, from:\n{shown}"


def _is_number(sql_type: Any) -> bool:
    return bool(sql_type.id.endswith(_NUMBERS))


def _wide(result: Result, kind: str) -> Result:
    """The rows, run once. Those such as (month, region, total) get a column for each region."""
    engine, names, types = result.engine, result.rows.columns, result.rows.types
    is_long = len(names) == 3 and not _is_number(types[1]) and _is_number(types[2])
    if not is_long and (len(names) < 2 or not all(map(_is_number, types[1:]))):
        found = ", ".join(f"{name} {sql_type}" for name, sql_type in zip(names, types, strict=True))
        raise ToolFailure(f"{_SHAPE} This one has: {clip(found, 500)}.")
    table = f"{PRIVATE}_chart"
    result.rows.limit(MAX_POINTS[kind] * MAX_SERIES + 1).create(table)
    rows = engine.db.table(table)
    if is_long:
        label, group, value = map(identifier, rows.columns)
        group = f"coalesce({group}::VARCHAR, 'NULL')"
        if engine.rows(f"SELECT 1 FROM {table} GROUP BY {label}, {group} HAVING count(*) > 1 LIMIT 1"):
            raise ToolFailure(f"Some {names[0]} has the same {names[1]} twice. Aggregate with GROUP BY.")
        groups = engine.values(
            f"SELECT {group} FROM {table} GROUP BY 1 ORDER BY min(rowid) LIMIT {MAX_SERIES + 1}"
        )
        series = (
            f"max({value}) FILTER ({group} = {literal(name)}) AS {identifier(name or ' ')}" for name in groups
        )
        rows = engine.db.sql(
            f"SELECT {', '.join([label, *series])} FROM {table} GROUP BY 1 ORDER BY min(rowid)"
        )
    return replace(result, rows=rows)


def _data(result: Result, kind: str) -> _Data:
    axis, *names = result.rows.columns
    first = result.rows.types[0]
    label = "coalesce(#1::VARCHAR, 'NULL')"
    if kind in ("line", "scatter") and _is_number(first):
        label = "#1::DOUBLE"
    elif kind in ("line", "scatter") and first.id.startswith(("date", "timestamp")):
        label = "#1::TIMESTAMP"
    values = (f"#{number}::DOUBLE" for number in range(2, len(names) + 2))
    rows = result.rows.limit(MAX_POINTS[kind] + 1).project(", ".join([label, *values])).fetchall()
    if not rows:
        raise ToolFailure("The query has no rows, so there is nothing to draw.")
    if len(rows) > MAX_POINTS[kind] or len(names) > MAX_SERIES:
        raise ToolFailure(
            f"A {kind} chart takes {MAX_POINTS[kind]:,} rows and {MAX_SERIES} series. Aggregate first."
        )
    if any(row[0] is None for row in rows):
        raise ToolFailure(f"Some rows have no {axis}. Leave them out with WHERE.")
    labels, *columns = zip(*rows, strict=True)
    series = {
        name: [math.nan if value is None else value for value in column]
        for name, column in zip(names, columns, strict=True)
    }
    is_shares = len(series) == 1 and all(value >= 0 for value in series[names[0]]) and any(series[names[0]])
    if kind == "pie" and not is_shares:
        raise ToolFailure("A pie takes one column of numbers, none negative or NULL. Draw bars instead.")
    return _Data(axis, list(labels), series)


def _figure(data: _Data, kind: str, title: str) -> Any:
    try:
        from matplotlib import colormaps
        from matplotlib.figure import Figure
        from matplotlib.text import Text
    except ImportError:
        raise MissingExtra("A chart", "sql") from None
    height = max(4.5, 0.25 * len(data.labels)) if kind == "barh" else 4.5
    figure = Figure(figsize=(8, height), layout="constrained")
    axes: Any = figure.add_subplot()
    colours = len(data.labels) if kind == "pie" else len(data.series)
    palette: Any = colormaps["tab10" if colours <= 10 else "tab20"]
    axes.set_prop_cycle(color=palette.colors)
    axes.set_title(title)
    texts = [clip(" ".join(label.split()), _LABEL_CHARS) for label in data.labels if isinstance(label, str)]
    if kind == "pie":
        axes.pie(*data.series.values(), labels=texts, autopct="%.1f%%", startangle=90, counterclock=False)
    else:
        _plot(axes, data, kind, texts)
    families = families_for("".join([title, data.axis, *data.series, *texts]))
    for text in figure.findobj(Text):
        text.set_fontfamily(families)
        text.set_parse_math(False)  # or what stands between two $ would be set as a formula
    return figure


def _plot(axes: Any, data: _Data, kind: str, texts: list[str]) -> None:
    places = list(range(len(texts))) or data.labels
    ends = {True: [0.0] * len(places), False: [0.0] * len(places)}  # of the stacks above and below zero
    width, drawn = 0.8 / len(data.series), []
    for number, values in enumerate(data.series.values()):
        if kind == "line":
            drawn += axes.plot(places, values, marker="o" if len(places) <= 50 else "")
        elif kind == "scatter":
            drawn.append(axes.scatter(places, values, s=16))
        elif kind == "stacked":
            drawn.append(
                axes.bar(places, values, bottom=[ends[value >= 0][at] for at, value in enumerate(values)])
            )
            for at, value in enumerate(values):
                ends[value >= 0][at] += 0 if math.isnan(value) else value
        else:
            bar = axes.barh if kind == "barh" else axes.bar
            drawn.append(bar([place - 0.4 + width * (number + 0.5) for place in places], values, width))
    along, across = (axes.yaxis, axes.xaxis) if kind == "barh" else (axes.xaxis, axes.yaxis)
    along.set_label_text(data.axis)
    across.set_major_formatter("{x:,.10g}")
    across.grid(alpha=0.3)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    if kind == "barh":
        along.set_ticks(places, texts)
        axes.invert_yaxis()
    elif texts:
        step = math.ceil(len(texts) / _MOST_TICKS)
        is_crowded = max(len(text.encode()) for text in texts) * len(texts[::step]) > 90
        along.set_ticks(
            places[::step], texts[::step], **({"rotation": 45, "ha": "right"} if is_crowded else {})
        )
    elif isinstance(places[0], float):
        along.get_major_locator().set_params(integer=all(place % 1 == 0 for place in places))
        along.set_major_formatter("{x:.10g}")
    else:
        axes.figure.autofmt_xdate()
    if len(drawn) > 1:
        axes.figure.legend(drawn, list(data.series), loc="outside right upper", frameon=False)
    else:
        across.set_label_text(*data.series)


def _saved(figure: Any, file_format: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=dpi)
    return buffer.getvalue()


def _embed(sheet: Any, data: _Data, kind: str, title: str) -> None:
    """A chart of the spreadsheet's own, which follows the cells beside it."""
    from openpyxl import chart
    from openpyxl.utils import get_column_letter

    kinds = {"line": chart.LineChart, "pie": chart.PieChart, "scatter": chart.ScatterChart}
    drawing = kinds.get(kind, chart.BarChart)()
    last_row = len(data.labels) + 1
    labels = chart.Reference(sheet, 1, 2, 1, last_row)
    for column in range(2, len(data.series) + 2):
        values = chart.Reference(sheet, column, 1, column, last_row)
        series = chart.Series(values, labels if kind == "scatter" else None, title_from_data=True)
        if kind in ("line", "scatter"):
            series.smooth = False
        if kind == "scatter":
            series.marker.symbol, series.graphicalProperties.line.noFill = "circle", True
        drawing.series.append(series)
    if kind != "scatter":
        drawing.set_categories(labels)
    if kind != "pie":
        drawing.x_axis.delete = drawing.y_axis.delete = drawing.varyColors = False
    if kind == "barh":
        drawing.type = "bar"
    if kind == "stacked":
        drawing.grouping, drawing.overlap = "stacked", 100
    if title:
        drawing.title = title
        drawing.title.overlay = False
    drawing.width, drawing.height = 20, 11  # cm
    sheet.add_chart(drawing, f"{get_column_letter(len(data.series) + 3)}2")
