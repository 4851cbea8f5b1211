"""The files that COPY and the chart tool write: what a name and its options mean, and who must agree."""

from dataclasses import dataclass, field
from pathlib import Path

from ...base import Review, ToolFailure
from ...files.save import version, writable
from ...workspace import Workspace
from ..query import Target

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
_OPTIONS = {
    "csv": (
        "header",
        "delimiter",
        "quote",
        "force_quote",
        "null",
        "dateformat",
        "timestampformat",
        "encoding",
    ),
    "json": ("array", "dateformat", "timestampformat"),
    "xlsx": ("header", "sheet"),
    "parquet": ("compression",),
}
_ALIASES = {"sep": "delimiter", "delim": "delimiter", "nullstr": "null", "codec": "compression"}


@dataclass(frozen=True)
class Output:
    path: str
    format: str
    options: dict[str, str] = field(default_factory=dict)

    @property
    def suffix(self) -> str:
        return Path(self.path).suffix.lower()


def copy_output(target: Target) -> Output:
    suffix = Path(target.path).suffix.lower()
    if suffix not in _FORMATS:
        raise ToolFailure(
            f"COPY cannot write {target.path}. Name a .csv, .tsv, .xlsx, .json or .parquet file."
        )
    file_format = _FORMATS[suffix]
    options = {_ALIASES.get(name, name): value for name, value in target.options.items()}
    stated = options.pop("format", file_format).lower()
    if _FORMATS.get(f".{stated}") != file_format:
        raise ToolFailure(
            f"{target.path} is no name for a {stated} file. Change the name, or leave FORMAT out."
        )
    for name, value in options.items():
        if name not in _OPTIONS[file_format] or (name == "force_quote" and value != "*"):
            offered = ", ".join(_OPTIONS[file_format]).replace("force_quote", "force_quote *").upper()
            raise ToolFailure(f"COPY has no option {name.upper()} for {target.path}. It has: {offered}.")
    if suffix == ".psv":
        options.setdefault("delimiter", "|")
    if "delimiter" in options:
        options["delimiter"] = options["delimiter"].replace("\\t", "\t")
    return Output(target.path, file_format, options)


def review_write(workspace: Workspace, output: Output, preview: str) -> Review:
    try:
        exists = writable(workspace, output.path).exists()
    except ToolFailure as refusal:
        return Review("deny", str(refusal), failure=refusal.kind)
    if workspace.yes:
        return Review()
    verb = "replaces" if exists else "creates"
    if exists and "sheet" in output.options:
        verb = f"writes the sheet {output.options['sheet']} of"
    basis = version(workspace, output.path)
    return Review("ask", f"It {verb} {output.path}.", preview, basis=basis, routine="edit")
