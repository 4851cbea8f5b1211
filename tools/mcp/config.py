"""Reads the `mcpServers` JSON that editors and desktop clients use."""

import io
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ...rules.secrets.redaction import remember_secret
from ...state.charset import decode
from ...state.errors import SettingsError
from ...state.settings import UntrustedFolder
from ...state.trust import is_trusted
from ..workspace import Workspace

FOLDER_CONFIG = ".mcp.json"
_EXAMPLE = '{"mcpServers": {"git": {"command": "mcp-server-git"}}}'
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
# All that a folder's own file may read of the user's environment.
_HARMLESS_VARIABLES = ("HOME", "LANG", "PATH", "TMPDIR", "USER", "USERPROFILE")


class ServerConfig(BaseModel):
    """One entry. Keys that only other clients know are ignored."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    name: str
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    type: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_local_or_remote(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give it either a "command" or a "url"')
        if self.url and not (self.url.startswith(("http://", "https://")) and self.host):
            raise ValueError('its "url" must start with http:// or https:// and name a host')
        return self

    @property
    def host(self) -> str | None:
        return urlsplit(self.url).hostname if self.url else None


def workspace_mcp_config(workspace: Workspace | str | Path) -> Path | None:
    """The folder's own `.mcp.json`, if it has one. Raises UntrustedFolder unless the user trusts it."""
    if not isinstance(workspace, Workspace):
        workspace = Workspace(Path(workspace))
    path = workspace.root / FOLDER_CONFIG
    if not path.is_file():
        return None
    if not is_trusted(workspace.root, workspace.home):
        raise UntrustedFolder(workspace.root, f"The list of MCP servers in {FOLDER_CONFIG}")
    return path


def read_servers(config: str | Path | Mapping[str, Any]) -> list[ServerConfig]:
    """The servers that are switched on, with `${VAR}` and `${VAR:-default}` filled in."""
    folder = None
    if isinstance(config, Mapping):
        origin, document = "the MCP configuration", config
    else:
        path = Path(config).expanduser().absolute()
        origin, document = str(path), _read_json(path)
        folder = path.parent if path.name == FOLDER_CONFIG else None
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, Mapping) else None
    if not isinstance(entries, Mapping):
        raise SettingsError(f'There is no "mcpServers" object in {origin}. Write it as {_EXAMPLE}.')
    servers = []
    for name, entry in entries.items():
        try:
            if not isinstance(entry, Mapping):
                raise ValueError(f"write it as an object, as in {_EXAMPLE}")
            if not entry.get("disabled"):
                servers.append(_server(name, entry, folder))
        except ValueError as error:
            raise SettingsError(f'The MCP server "{name}" in {origin} is wrong: {_why(error)}.') from None
    # An editor reads the folder's file too, and may start this very program from it.
    return [server for server in servers if not (folder and _is_ourselves(server))]


def _is_ourselves(server: ServerConfig) -> bool:
    words = [Path(word).stem for word in (server.command or "", *server.args)]
    return bool({("react-loop", "mcp"), ("react_loop", "mcp")} & set(pairwise(words)))


def _server(name: str, entry: Mapping[str, Any], folder: Path | None) -> ServerConfig:
    variables = {"workspaceFolder": str(folder or Path.cwd()), **_variables(folder)}

    def fill(found: re.Match[str]) -> str:
        if (value := variables.get(found[1]) or found[2]) is not None:
            if _SECRET_NAME.search(found[1]):
                remember_secret(value)  # a server may quote it in an error
            return value
        if folder:
            raise ValueError(
                f"a folder's own file cannot read {found[0]} from your environment. "
                f"Set {found[1]} in {folder / '.env'}, or move the server to a file of your own"
            )
        raise ValueError(f"{found[0]} is not set. Set it in the environment")

    def expand(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: expand(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [expand(item) for item in value]
        return _VARIABLE.sub(fill, os.fspath(value)) if isinstance(value, str | Path) else value

    fields = {key: expand(value) for key, value in entry.items() if key in ServerConfig.model_fields}
    server = ServerConfig.model_validate({"type": entry.get("transport"), **fields, "name": name})
    return server.model_copy(update={"cwd": str(folder / (server.cwd or ""))}) if folder else server


def _variables(folder: Path | None) -> Mapping[str, str | None]:
    if folder is None:
        return os.environ
    text = ""
    with suppress(OSError):
        text = decode((folder / ".env").read_bytes()).text
    own = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: os.environ.get(name) for name in _HARMLESS_VARIABLES} | own


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Name a file like {_EXAMPLE}.") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not JSON ({error}). Write it as {_EXAMPLE}.") from None


def _why(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]  # without the value, which may be a key
    where = f'"{problem["loc"][0]}": ' if problem["loc"] else ""
    return where + problem["msg"].removeprefix("Value error, ")
