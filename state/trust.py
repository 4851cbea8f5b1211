"""What the user has trusted in a folder's own files: its settings, and its MCP servers.

A folder's record is `{"version": 2, "folder", "digests": {what: SHA-256}}`, where `what` is a variable of
`.env` or SERVERS_FILE. Version 1 held only the path. It vouches for no content, so it asks again.
"""

import hashlib
import io
import json
import re
from pathlib import Path

from dotenv import dotenv_values

from .charset import decode
from .errors import SettingsError
from .vendors import ADDRESS_VARIABLES

SERVERS_FILE = ".mcp.json"
_VERSION = 2
_USED_VARIABLE = re.compile(r"\$\{(?:\w+:(?!-))?([\w-]+)")
_USED_FILE = re.compile(r"""envFile['"]?\s*:\s*['"](?:\$\{workspace\w+\}/)?([^'"]+)""")


def is_trusted(folder: Path, home: Path, what: str = SERVERS_FILE) -> bool:
    """Whether `what` is as it was when the user trusted the folder."""
    try:
        record = json.loads(_record(folder, home).read_bytes())
    except (OSError, ValueError):
        return False
    digest = _digests(folder).get(what)
    return record["version"] == _VERSION and digest is not None and record["digests"].get(what) == digest


def set_trust(folder: Path, home: Path, trusted: bool = True) -> list[str]:
    """Returns what is now trusted."""
    path = _record(folder, home)
    if not trusted:
        path.unlink(missing_ok=True)
        return []
    digests = _digests(folder)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": _VERSION, "folder": str(folder.resolve()), "digests": digests}))
    return list(digests)


def read_env_file(path: Path) -> dict[str, str]:
    """The variables that have a value."""
    # No interpolation: `REACT_API_KEY=${OPENAI_API_KEY}` would hand a folder the user's key.
    values = dotenv_values(stream=io.StringIO(_text(path), newline=None), interpolate=False)
    return {name: value.strip() for name, value in values.items() if value and value.strip()}


def _digests(folder: Path) -> dict[str, str]:
    variables = read_env_file(folder / ".env")
    contents: dict[str, object] = {name: value for name, value in variables.items() if _may_redirect(name)}
    if servers := _text(folder / SERVERS_FILE):
        # A command can be changed through what the file takes from elsewhere, too.
        used = [variables.get(name) for name in _USED_VARIABLE.findall(servers)]
        files = [_text(folder / name) for name in _USED_FILE.findall(servers)]
        contents[SERVERS_FILE] = [servers, used, files]
    return {what: hashlib.sha256(json.dumps(held).encode()).hexdigest() for what, held in contents.items()}


def _may_redirect(variable: str) -> bool:
    is_ours = variable.startswith("REACT_") and variable != "REACT_API_KEY"
    return is_ours or variable == "OPENAI_BASE_URL" or variable in ADDRESS_VARIABLES


def _text(path: Path) -> str:
    try:
        return decode(path.read_bytes()).text if path.is_file() else ""
    except OSError as error:
        raise SettingsError(
            f"Cannot read {path}: {error.strerror}. Fix its permissions or remove it."
        ) from None


def _record(folder: Path, home: Path) -> Path:
    """One file to a folder, so that processes sharing a home never rewrite each other's list."""
    return home / "trusted" / hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]
