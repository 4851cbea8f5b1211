"""Any workbook's sheets. Its bytes decide its kind, since many systems export text or HTML as .xls."""

import csv
import io

from ....state.charset import decode
from .ods import ods_sheets
from .package import OLD_OFFICE, Package, parsing
from .table import Grid, Table
from .xlsx import xlsx_sheets

WORKBOOKS = (".xlsx", ".xlsm", ".xltx", ".xls", ".ods")


def read_sheets(data: bytes, name: str) -> list[Table]:
    """The visible sheets come first. A formula gives its saved value, or itself if it has none."""
    with parsing(name, "a workbook"):
        return sorted(_sheets(data), key=lambda sheet: sheet.hidden)


def workbook_text(data: bytes, name: str) -> str:
    lines = []
    for sheet in read_sheets(data, name):
        lines.append(f"[{'Hidden sheet' if sheet.hidden else 'Sheet'}: {sheet.title}]")
        lines += [f"[{note}]" for note in sheet.notes]
        lines += sheet.lines()
        lines += [f"[{' '.join(comment.split())}]" for comment in sheet.comments]
    return "\n".join(lines)


def _sheets(data: bytes) -> list[Table]:
    if data.startswith(b"PK"):
        package = Package(data)
        return ods_sheets(package) if "meta-inf/manifest.xml" in package.parts else xlsx_sheets(package)
    if data.startswith(OLD_OFFICE):
        from .xls import xls_sheets

        return xls_sheets(data)
    decoded = decode(data)
    if decoded.text.lstrip().startswith("<"):
        from .html import html_tables

        tables = html_tables(decoded.text)
    else:
        tables = [] if decoded.is_binary else _separated(decoded.text)
    if not any(table.rows for table in tables):
        raise ValueError("it holds no table")
    return tables


def _separated(text: str) -> list[Table]:
    delimiter = max("\t,;", key=text[:10_000].count)
    if delimiter not in text:
        return []
    grid = Grid("Sheet1")
    for row, cells in enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)):
        for column, cell in enumerate(cells):
            grid.put(row, column, cell)
    return [grid.finish()]
