"""The built-in tools, bound to one workspace."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from langchain_core.tools import BaseTool

from ..state.errors import SettingsError
from .builtin import MissingExtra
from .calculator import calculator_tool
from .files.grep import grep_tool
from .files.read import list_dir_tool, read_file_tool
from .files.search import search_tool
from .files.write import edit_file_tool, write_file_tool
from .shell.tool import shell_tool
from .sql.tool import Database, chart_tool, sql_tool
from .workspace import Workspace

_WRITERS = ("write_file", "edit_file", "shell", "chart")
_NEED_DUCKDB = {"sql", "chart"}


def builtin_tools(
    workspace: str | Path | Workspace = ".",
    *,
    read_only: bool = False,
    yes: bool = False,
    only: Sequence[str] | None = None,
    extra_roots: Sequence[str | Path] = (),
    allow_protected: bool = False,
    unsandboxed: bool = False,
    allow_network: bool = False,
    allow_git: bool = False,
    env: Sequence[str] = (),
) -> list[BaseTool]:
    """The file, search, calculator, shell and (with the extra `sql`) SQL and chart tools for `workspace`.

    `read_only` offers nothing that writes; `yes` lets writes and sandboxed commands run unasked; `only`
    picks tools by name. `allow_network` lets commands connect, `allow_git` lets them write to `.git`, and
    `env` names variables to pass to them. Given a `Workspace`, the options add to its own.
    """
    given = workspace if isinstance(workspace, Workspace) else Workspace(Path(workspace))
    folder = replace(
        given,
        extra_roots=(*given.extra_roots, *map(Path, _listed(extra_roots))),
        read_only=given.read_only or read_only,
        yes=given.yes or yes,
        allow_protected=given.allow_protected or allow_protected,
        allow_network=given.allow_network or allow_network,
        allow_git=given.allow_git or allow_git,
        env=(*given.env, *_listed(env)),
    )
    database = Database(folder)
    makers: dict[str, Callable[[Workspace], BaseTool]] = {
        "list_dir": list_dir_tool,
        "read_file": read_file_tool,
        "grep": grep_tool,
        "search": search_tool,
        "calculator": lambda _: calculator_tool(),
        "write_file": write_file_tool,
        "edit_file": edit_file_tool,
        "shell": lambda folder: shell_tool(folder, unsandboxed=unsandboxed),
        "sql": lambda _: sql_tool(database),
        "chart": lambda _: chart_tool(database),
    }
    names = list(makers) if only is None else _listed(only)
    if unknown := [name for name in names if name not in makers]:
        raise SettingsError(
            f"There is no built-in tool {', '.join(unknown)}. Choose from: {', '.join(makers)}."
        )
    if _NEED_DUCKDB.intersection(names) and not find_spec("duckdb"):
        if only is not None:
            raise SettingsError(str(MissingExtra("The sql tool", "sql")))
        names = [name for name in names if name not in _NEED_DUCKDB]
    tools = [makers[name](folder) for name in names if not (folder.read_only and name in _WRITERS)]
    return [tool.model_copy(update={"workspace": folder}) for tool in tools]


def _listed(values: Sequence[str | Path] | Path) -> list[str]:
    """One bare name counts as a list of one, not as its letters."""
    if isinstance(values, str | Path):
        return [str(values)]
    return list(dict.fromkeys(map(str, values)))
