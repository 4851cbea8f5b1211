"""Reads the `mcpServers` JSON that editors and desktop clients use."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import json5
from dotenv import dotenv_values
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ...rules.secrets.thread import Secrets
from ...state.charset import decode
from ...state.errors import SettingsError
from ...state.settings import UntrustedFolder
from ...state.trust import is_trusted
from ..workspace import Workspace

FOLDER_CONFIG = ".mcp.json"
_EXAMPLE = '{"mcpServers": {"git": {"command": "mcp-server-git"}}}'
_VARIABLE = re.compile(r"\$\{(?:input:(?P<input>[^}]+)|(?:env:)?(?P<name>\w+|/)(?::-(?P<default>[^}]*))?)\}")
_EDITOR_FOLDERS = (".vscode", ".cursor")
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
    url: str | None = Field(None, validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    type: str | None = Field(None, validation_alias=AliasChoices("type", "transport"))
    headers: dict[str, str] = Field(default_factory=dict)
    secret_values: list[str] = Field(default_factory=list, repr=False)

    @model_validator(mode="after")
    def _is_local_or_remote(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give it either a "command" or a "url"')
        if self.url and not (self.url.startswith(("http://", "https://")) and self.host):
            raise ValueError('its "url" must start with http:// or https:// and name a host')
        return self

    def teach(self, secrets: Secrets) -> None:
        """The keys that it is given, which it may quote in a result or an error."""
        secrets.learn_settings({**self.env, **self.headers})
        for name, value in self.headers.items():
            secrets.places(f"{name}: {value}")
        for value in self.secret_values:
            secrets.add(value)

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
    """The servers that are switched on, with their variables filled in."""
    path = None
    if isinstance(config, Mapping):
        document = config
    else:
        path = Path(config).expanduser().absolute()
        document = _read_json(path)
    where = path or "the MCP configuration"
    document = document.get("mcp", document)  # as in VS Code's settings.json
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, Mapping) else None
    if not isinstance(entries, Mapping):
        raise SettingsError(f'There is no "mcpServers" object in {where}. Write it as {_EXAMPLE}.')
    origin = _Origin(path, document.get("inputs") or [])
    servers = []
    for name, entry in entries.items():
        try:
            if not isinstance(entry, Mapping):
                raise ValueError(f"write it as an object, as in {_EXAMPLE}")
            if entry.get("enabled", True) and not entry.get("disabled"):
                servers.append(_server(name, entry, origin))
        except ValueError as error:
            raise SettingsError(f'The MCP server "{name}" in {where} is wrong: {_why(error)}.') from None
    # An editor reads the folder's file too, and may start this very program from it.
    return [server for server in servers if not (origin.project and _is_ourselves(server))]


def _is_ourselves(server: ServerConfig) -> bool:
    words = [Path(word).stem for word in (server.command or "", *server.args)]
    return bool({("react-loop", "mcp"), ("react_loop", "mcp")} & set(pairwise(words)))


@dataclass(frozen=True)
class _Origin:
    """The file that the servers come from, which decides what their variables mean."""

    path: Path | None
    inputs: list[Any]
    secret_values: list[str] = field(default_factory=list)  # those that have been filled in

    @property
    def is_folders_own(self) -> bool:
        return self.path is not None and self.path.name == FOLDER_CONFIG

    @property
    def project(self) -> Path | None:
        if self.path is None:
            return None
        folder = self.path.parent
        if folder.name in _EDITOR_FOLDERS and folder.parent != Path.home():
            return folder.parent
        return folder if self.is_folders_own else None

    def variables(self) -> dict[str, str | None]:
        folder = self.project or Path.cwd()
        predefined = {
            "workspaceFolder": str(folder),
            "workspaceFolderBasename": folder.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if not self.is_folders_own:
            return {**predefined, **os.environ}
        own = _read_env(folder / ".env") if (folder / ".env").is_file() else {}
        return {**predefined, **{name: os.environ.get(name) for name in _HARMLESS_VARIABLES}, **own}

    def fill(self, found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        is_secret = bool(name and _SECRET_NAME.search(name))
        if found["input"]:
            # The editor would ask for it. The prefix keeps an input `api-key` from taking another's API_KEY.
            name = "REACT_INPUT_" + re.sub(r"\W", "_", found["input"]).upper()
            declared = (each for each in self.inputs if isinstance(each, Mapping))
            prompt = next((each for each in declared if each.get("id") == found["input"]), {})
            default = prompt.get("default")
            is_secret = bool(prompt.get("password") or _SECRET_NAME.search(name))
        value = self.variables().get(name)
        if not value and default is not None:
            value = str(default)
        if value is None and self.is_folders_own:
            raise ValueError(
                f"a folder's own file cannot read {found[0]} from your environment. "
                f"Set {name} in the .env beside it, or move the server to a file of your own"
            )
        if value is None:
            raise ValueError(f"{found[0]} is not set. Set {name} in the environment")
        if is_secret:
            self.secret_values.append(value)
        return value

    def expand(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: self.expand(item) for key, item in value.items() if item is not None}
        if isinstance(value, list | tuple):
            return [self.expand(item) for item in value]
        return _VARIABLE.sub(self.fill, os.fspath(value)) if isinstance(value, str | Path) else value

    def env_file(self, name: str) -> dict[str, str]:
        folder = self.project or Path.cwd()
        path = (folder / os.path.expanduser(name)).resolve()
        if self.is_folders_own and not path.is_relative_to(folder.resolve()):
            raise ValueError(
                f'its "envFile" {name} is outside the folder. Move the server to a file of your own'
            )
        return _read_env(path)


def _server(name: str, entry: Mapping[str, Any], origin: _Origin) -> ServerConfig:
    known = {*ServerConfig.model_fields, "serverUrl", "httpUrl", "transport", "envFile"}
    fields = origin.expand({key: value for key, value in entry.items() if key in known})
    server = ServerConfig.model_validate({**fields, "name": name, "secret_values": origin.secret_values})
    if "envFile" in fields:
        server = server.model_copy(update={"env": origin.env_file(str(fields["envFile"])) | server.env})
    if origin.project:
        server = server.model_copy(update={"cwd": str(origin.project / (server.cwd or ""))})
    return server


def _read_env(path: Path) -> dict[str, str]:
    try:
        text = decode(path.read_bytes()).text
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value for name, value in values.items() if value is not None}


def _read_json(path: Path) -> Mapping[str, Any]:
    """Editors allow comments and trailing commas."""
    try:
        document = json5.loads(decode(path.read_bytes()).text)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}. Name a file like {_EXAMPLE}.") from None
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise SettingsError(f"{path} is not JSON ({cause}). Write it as {_EXAMPLE}.") from None
    return document if isinstance(document, Mapping) else {}


def _why(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    problem = error.errors()[0]  # without the value, which may be a key
    where = f'"{problem["loc"][0]}": ' if problem["loc"] else ""
    return where + problem["msg"].removeprefix("Value error, ")
