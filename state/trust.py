"""The folders whose own files may name an endpoint or an MCP server."""

import hashlib
from pathlib import Path


def is_trusted(folder: Path, home: Path) -> bool:
    return _marker(folder, home).exists()


def set_trust(folder: Path, home: Path, trusted: bool = True) -> None:
    marker = _marker(folder, home)
    if trusted:
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.write_bytes(bytes(folder.resolve()))
    else:
        marker.unlink(missing_ok=True)


def _marker(folder: Path, home: Path) -> Path:
    """One file to a folder, so that processes sharing a home never rewrite each other's list."""
    return home / "trusted" / hashlib.sha256(bytes(folder.resolve())).hexdigest()[:32]
