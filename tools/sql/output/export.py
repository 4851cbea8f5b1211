"""COPY ... TO: a file that is what its name says, and in which text stays text."""

import codecs
from dataclasses import replace
from pathlib import Path

from ....state.charset import decode
from ...base import ToolFailure
from ...files.save import MAX_REPLACED_BYTES, encode_as, save, writable
from ...files.text import TextFile
from ...workspace import Workspace
from ..engine import PRIVATE, identifier, literal
from ..options import encoding_named, flag
from ..reading.header import unique_names
from ..runner import Result
from ..table import Leaf, rebuilt
from .targets import Output
from .workbook import workbook_with

_RESULT = f"{PRIVATE}_result"
# What a spreadsheet would take for a formula. A bare number or dash is none.
_IS_FORMULA = (
    "(regexp_matches({0}, '^\\s*[=+@＝＋－＠-]') AND NOT regexp_full_match({0}, '[-+]?[0-9.,]*%?|-+'))"
)


def export(workspace: Workspace, output: Output, result: Result) -> str:
    engine, relation = result.engine, result.rows
    # A repeated name would lose a column in JSON.
    names = unique_names(relation.columns, list(range(len(relation.columns))))
    leaves = [
        Leaf(name, f"c{index}", kind)
        for index, (name, kind) in enumerate(zip(names, relation.types, strict=True))
    ]
    relation.project(", ".join(f"#{index + 1} AS c{index}" for index in range(len(names)))).create(
        f"{_RESULT}_hidden"
    )
    revealed = ", ".join(f"{rebuilt(leaf, result.veil.reveal)} AS {leaf.expression}" for leaf in leaves)
    engine.rows(f"CREATE VIEW {_RESULT} AS SELECT {revealed} FROM {_RESULT}_hidden")
    count = engine.values(f"SELECT count(*) FROM {_RESULT}_hidden")[0]
    real = writable(workspace, output.path)
    remark = ""
    if output.format == "xlsx":
        data = workbook_with(replace(result, rows=engine.db.sql(f"FROM {_RESULT}")), names, output, real)
    elif output.format == "csv":
        data, remark = _delimited(result, leaves, output, real)
    else:
        data = _copied(result, {leaf.name: leaf.expression for leaf in leaves}, output, _options(output))
    save(workspace, output.path, data)
    return f"Wrote {count} rows to {output.path}{remark}"


def _options(output: Output) -> dict[str, str]:
    options = {name: value for name, value in output.options.items() if name != "encoding"}
    if output.format == "json":
        options.setdefault("array", str(output.suffix == ".json").lower())
    if output.suffix in (".tsv", ".tab"):
        options.setdefault("delimiter", "\t")
    return options


def _copied(result: Result, columns: dict[str, str], output: Output, options: dict[str, str]) -> bytes:
    draft = result.engine.scratch / _RESULT
    listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in columns.items())
    settings = "".join(f", {name} {_setting(name, options)}" for name in options)
    try:
        result.engine.rows(
            f"COPY (SELECT {listed} FROM {_RESULT}) TO {literal(str(draft))} "
            f"(FORMAT {output.format}{settings})"
        )
        if draft.stat().st_size > MAX_REPLACED_BYTES:
            raise ToolFailure(f"{output.path} would be over {MAX_REPLACED_BYTES:,} bytes. Write it in parts.")
        return draft.read_bytes()
    finally:
        draft.unlink(missing_ok=True)


def _setting(name: str, options: dict[str, str]) -> str:
    if name in ("header", "array"):
        return str(flag(options, name))
    return "*" if name == "force_quote" else literal(options[name])


def _delimited(result: Result, leaves: list[Leaf], output: Output, real: Path) -> tuple[bytes, str]:
    columns, tests = {}, ["0"]
    for leaf in leaves:
        is_formula = result.engine.values(f"SELECT {_IS_FORMULA.format(literal(leaf.name))}")[0]
        name, value = "'" * is_formula + leaf.name, leaf.expression
        tests.append(str(int(is_formula)))
        if leaf.type.id in ("varchar", "enum"):
            test = _IS_FORMULA.format(f"{value}::VARCHAR")
            tests.append(f"count(*) FILTER ({test})")
            value = f"CASE WHEN {test} THEN '''' || {value} ELSE {value}::VARCHAR END"
        columns[name] = value
    guarded = result.engine.values(f"SELECT 0 * count(*) + {' + '.join(tests)} FROM {_RESULT}")[0]
    remark = ""
    if guarded:
        remark = (
            f"\n[{guarded} texts start like a formula, so each got a ' in front for spreadsheets. "
            "An .xlsx, .json or .parquet file keeps them as they are.]"
        )
    return _encoded(_copied(result, columns, output, _options(output)), output, real), remark


def _encoded(data: bytes, output: Output, real: Path) -> bytes:
    """A file that is replaced keeps its encoding and line ends. Excel knows UTF-8 only by its BOM."""
    form = TextFile("")
    if real.exists():
        with real.open("rb") as file:
            start = file.read(1_000_000) + file.readline(1_000_000)
        if not (decoded := decode(start)).is_binary:
            old = TextFile.of(start, decoded)
            form = TextFile("", old.encoding, old.bom, old.endings[:1] or ("\n",))
    if "encoding" in output.options:
        form = TextFile("", encoding_named(output.options["encoding"]), b"", form.endings)
    elif form.encoding == "utf-8" and not data.isascii():
        form = TextFile("", "utf-8", codecs.BOM_UTF8, form.endings)
    text = data.decode()
    if form.endings[0] != "\n":
        text = text.replace("\r\n", "\n")
    return encode_as(form, text, output.path)
