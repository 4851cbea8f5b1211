"""Mends the two things in JSON that a checkpoint cannot hold."""

from typing import Any

_INT64 = range(-(2**63), 2**63)


def storable(value: Any) -> Any:
    """A lone surrogate is spelt out. A huge integer becomes text, which a typed argument reads back."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable(item) for item in value]
    return str(value) if type(value) is int and value not in _INT64 else value
