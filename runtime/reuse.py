"""Saves doing the same work again on a list that has changed little since the last time."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from operator import is_
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class ReusedMap(Generic[T, R]):
    """Like `map`, but an object that the last call had too keeps its result. None may be changed in place."""

    def __init__(self, function: Callable[[T], R]) -> None:
        self._function = function
        self._last: dict[int, tuple[T, R]] = {}  # each item is held, so that no other object gets its id

    def __call__(self, items: Iterable[T]) -> list[R]:
        last = self._last
        pairs = [last.get(id(item)) or (item, self._function(item)) for item in items]
        self._last = {id(pair[0]): pair for pair in pairs}
        return [result for _, result in pairs]


class Index(Generic[T]):
    """Finds a list's items by key. Only new items are read, unless the list has changed before its end."""

    def __init__(self, key: Callable[[T], Hashable]) -> None:
        self._key = key
        self._read: list[T] = []
        self._by_key: dict[Hashable, list[T]] = {}
        self._lock = threading.Lock()

    def find(self, items: Sequence[T], key: Hashable) -> list[T]:
        with self._lock:
            if not starts_with(items, self._read):
                self._read, self._by_key = [], {}
            for item in items[len(self._read) :]:
                self._by_key.setdefault(self._key(item), []).append(item)
                self._read.append(item)
            return list(self._by_key.get(key, ()))


def starts_with(items: Sequence[T], start: Sequence[T]) -> bool:
    """With these very objects. Comparing values is slow, and raises on an artifact such as an array."""
    return len(start) <= len(items) and all(map(is_, items, start))
