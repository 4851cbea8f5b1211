"""Rewrites the text in nested data, and tells the rewriter under which key or heading each value stands."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import fields, is_dataclass
from typing import Any, Protocol, runtime_checkable

from .shapes import pattern

# Gets a text or a whole number, and its label or "". Returns it, or the text to stand in its place.
Rewrite = Callable[[str | int, str], str | int]

MAX_DEPTH = 100
# An image, a sound or a PDF in base64. A chance match inside it would ruin it.
_MEDIA = r"(?:data:[\w/.+-]+;base64,)?(?:iVBORw0KGgo|/9j/|R0lGOD|UklGR|JVBERi|SUQz|T2dnUw)[\w+/=\s-]++"
_HEADINGS = ("columns", "headers", "header", "fields", "cols")
_ROWS = ("rows", "data", "values", "records", "results")


@runtime_checkable
class _Wrapped(Protocol):
    """Pydantic's SecretStr prints as stars, but a checkpoint stores its value."""

    def get_secret_value(self) -> Any: ...


@runtime_checkable
class _Model(Protocol):
    def model_copy(self, *, update: Mapping[str, Any]) -> Any: ...
    def __iter__(self) -> Any: ...


@runtime_checkable
class _NamedTuple(Protocol):
    _fields: tuple[str, ...]

    def _make(self, items: Any) -> Any: ...


def rewritten(value: Any, rewrite: Rewrite) -> Any:
    """Looks into containers, bytes, dataclasses and pydantic models. What has no change is not copied."""
    return _Walk(rewrite).visit(value, "")


class _Walk:
    def __init__(self, rewrite: Rewrite) -> None:
        self._rewrite = rewrite
        self._path: set[int] = set()
        self._seen: dict[int, Any] = {}  # holds each object, so that its id is not used again
        self._has_cycle = False
        self._changes = 0

    def visit(self, value: Any, label: str, headings: Sequence[str] = ()) -> Any:
        new = self._visit(value, label, headings)
        self._changes += new is not value
        return new

    def _visit(self, value: Any, label: str, headings: Sequence[str]) -> Any:
        if value is None or isinstance(value, bool | float):
            return value
        if isinstance(value, str) and len(value) > 200 and pattern(_MEDIA).fullmatch(value):
            return value
        if isinstance(value, str | int):
            new = self._rewrite(value, label)
            return value if new == value else new
        if isinstance(value, bytes | bytearray):
            text = str(self._rewrite(value.decode(errors="surrogateescape"), label))
            data = text.encode(errors="surrogateescape")
            return value if data == value else data
        if id(value) in self._path:
            self._has_cycle = True
            return "(refers to itself)"
        # Following every path through linked records would take exponential time.
        if self._has_cycle and id(value) in self._seen and (isinstance(value, dict) or is_dataclass(value)):
            return "(given above)"
        if len(self._path) >= MAX_DEPTH:
            return "(nested too deeply)"
        self._path.add(id(value))
        self._seen[id(value)] = value
        try:
            changes = self._changes
            new = self._parts(value, label, headings)
            return new if self._changes > changes else value
        finally:
            self._path.remove(id(value))

    def _parts(self, value: Any, label: str, headings: Sequence[str]) -> Any:
        if isinstance(value, Mapping):
            return self._mapping(value)
        if isinstance(value, tuple) and isinstance(value, _NamedTuple):
            return value._make(map(self.visit, value, value._fields))
        for container in (list, tuple, set, frozenset, deque):
            if isinstance(value, container):
                return container(self._items(list(value), label, headings))
        if isinstance(value, type):
            return value
        if isinstance(value, _Wrapped):
            return self.visit(value.get_secret_value(), "password")
        if isinstance(value, _Model):
            return value.model_copy(update=self._mapping(dict(iter(value))))
        if is_dataclass(value):
            record = copy(value)
            present = {each.name: getattr(value, each.name, None) for each in fields(value)}
            for name, item in self._mapping(present).items():
                object.__setattr__(record, name, item)
            return record
        if isinstance(value, BaseException):  # a checkpoint stores its text
            return self.visit(repr(value), label)
        return value

    def _mapping(self, value: Mapping[Any, Any]) -> dict[Any, Any]:
        headings = next((_names(value[key]) for key in _HEADINGS if key in value), [])
        name = value.get("name") or value.get("key")  # as in {"name": "DB_PASSWORD", "value": ...}
        result = {}
        for key, item in value.items():
            label = name if key == "value" and isinstance(name, str) else key
            result[self.visit(key, "")] = self.visit(
                item, label if isinstance(label, str) else "", headings if key in _ROWS else ()
            )
        return result

    def _items(self, items: list[Any], label: str, headings: Sequence[str]) -> list[Any]:
        is_table = bool(items) and all(type(item) in (list, tuple) for item in items)
        if not is_table:
            labels = headings if len(headings) == len(items) else [label] * len(items)
            return list(map(self.visit, items, labels))
        if headings:
            return [self.visit(row, "", headings) for row in items]
        first_row = _names(items[0])
        rows = [self.visit(items[0], label), *(self.visit(row, label, first_row) for row in items[1:])]
        if all(len(row) == 2 and isinstance(row[0], str) for row in rows):  # pairs, such as HTTP headers
            return [type(row)([row[0], self._second(row)]) for row in rows]
        return rows

    def _second(self, pair: Sequence[Any]) -> Any:
        return self.visit(pair[1], pair[0]) if isinstance(pair[1], str | int) else pair[1]


def _names(headings: Any) -> list[str]:
    if not isinstance(headings, list | tuple):
        return []
    names = [each.get("name") if isinstance(each, Mapping) else each for each in headings]
    return [name if isinstance(name, str) else "" for name in names]
