"""Mends what JSON allows and a database cannot hold."""

from typing import Any

_INT64 = range(-(2**63), 2**63)


def storable(value: Any, *, nul: bool = True) -> Any:
    """A lone surrogate is spelt out. A huge integer becomes text, which a typed argument reads back."""
    if isinstance(value, str):
        value = value if nul else value.replace("\0", "\\x00")
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {storable(key, nul=nul): storable(item, nul=nul) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item, nul=nul) for item in value]
    return str(value) if type(value) is int and value not in _INT64 else value
