"""The options of read_csv and its kin. Each is honoured or refused, never passed over."""

import codecs
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..base import ToolFailure

_GRIDS, _UNTYPED, _ALL = ("csv", "xlsx"), ("csv", "xlsx", "json"), ("csv", "xlsx", "json", "parquet")
_FORMATS_OF = {
    "delim": ("csv",),
    "header": _GRIDS,
    "skip": _GRIDS,
    "sheet": ("xlsx",),
    "encoding": ("csv", "json"),
    "decimal_separator": _UNTYPED,
    "thousands": _UNTYPED,
    "dateformat": _UNTYPED,
    "all_varchar": _UNTYPED,
    "union_by_name": _ALL,
    "filename": _ALL,
    "hive_partitioning": ("parquet",),
    "format": ("json",),
    # These ask for what is always done.
    "auto_detect": _UNTYPED,
    "null_padding": _GRIDS,
    "sample_size": _UNTYPED,
}
_ALIASES = {"sep": "delim", "delimiter": "delim"}


@dataclass(frozen=True)
class Options:
    """Those that change how one file is read."""

    delimiter: str = ""
    header: bool | None = None
    skip: int | None = None
    sheet: str | None = None
    encoding: str = ""
    decimal_mark: str = ""
    date_format: str = ""
    all_text: bool = False
    json_format: str = "auto"


def read_options(given: Mapping[str, str], formats: Collection[str]) -> Options:
    given = {_ALIASES.get(name, name): value for name, value in given.items()}
    offered = [name for name, kinds in _FORMATS_OF.items() if set(kinds) & set(formats)]
    for name in given.keys() - set(offered):
        raise ToolFailure(f"There is no option {name} for such a file. There are: {', '.join(offered)}.")
    for name in ("auto_detect", "null_padding"):
        if not flag(given, name, True):
            raise ToolFailure(
                f"{name} cannot be switched off. To read every column as text: all_varchar=true."
            )
    delimiter = given.get("delim", "").replace("\\t", "\t")
    if len(delimiter) > 1 or delimiter in ('"', "\n"):
        raise ToolFailure("delim must be one character, such as ';' or '\\t'.")
    if not given.get("skip", "0").isdecimal():
        raise ToolFailure("skip must be the number of lines above the header.")
    mark = given.get("decimal_separator") or {",": ".", ".": ","}.get(given.get("thousands", ""), "")
    if mark not in ("", ".", ","):
        raise ToolFailure("decimal_separator must be '.' or ','.")
    return Options(
        delimiter=delimiter,
        header=flag(given, "header") if "header" in given else None,
        skip=int(given["skip"]) if "skip" in given else None,
        sheet=given.get("sheet"),
        encoding=encoding_named(given["encoding"]) if "encoding" in given else "",
        decimal_mark=mark,
        date_format=given.get("dateformat", ""),
        all_text=flag(given, "all_varchar"),
        json_format=given.get("format", "auto"),
    )


def flag(given: Mapping[str, str], name: str, default: bool = False) -> bool:
    value = given.get(name, str(default)).lower()
    if value not in ("true", "1", "false", "0"):
        raise ToolFailure(f"{name} must be true or false.")
    return value in ("true", "1")


def encoding_named(label: str) -> str:
    try:
        "a".encode(label)  # refuses codecs that are not for text, such as zlib
    except (LookupError, ValueError):
        raise ToolFailure(f"There is no encoding {label}. Name one such as 'utf-8' or 'gbk'.") from None
    return codecs.lookup(label).name
