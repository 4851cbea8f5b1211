"""Remembers work done on a message for as long as the message lives.

Every prompt holds the whole history, so without this each step would cost more than the last.
"""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def per_message(compute: F) -> F:
    """Only the first argument is the key. The result must not refer to it, or neither is ever freed."""
    results: dict[int, tuple[weakref.ref[Any], Any]] = {}

    @wraps(compute)
    def lookup(message: Any, *rest: Any) -> Any:
        key = id(message)
        if (known := results.get(key)) is None:
            reference = weakref.ref(message, lambda _: results.pop(key, None))
            known = results[key] = (reference, compute(message, *rest))
        return known[1]

    return cast(F, lookup)
