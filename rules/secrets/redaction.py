"""Replaces secrets, and on request personal data, with marked placeholders."""

from collections.abc import Iterator, Mapping
from copy import copy
from typing import Any

from .labels import is_literal_secret, label_kind, labelled_secrets
from .personal import personal_data
from .placeholders import PLACEHOLDER, masked, placeholder, put_back
from .shapes import Span, pattern, shaped_secrets
from .tables import column_secrets, row_secrets

_PASSES, _NEAR_CHARS = 4, 250
_SHORTEST_REMEMBERED = 8
# What people give as the key to a local server that wants none.
_DUMMY_WORD = "not?|needed|required|none|empty|dummy|unused|placeholder|local|lm|studio|api|key|x++"
_DUMMY = rf"(?i)(?:sk-)?(?:(?:{_DUMMY_WORD})[-_ ]?)+"
# Keys whose value can be judged only together with the key.
_TELLING_KEY = (
    r"(?i)(?:authorization|cookie|phone|mobile|passport|ssn|电话|手机|身份证|护照|地址)(?=_number$|号?码?$)"
)
_remembered: set[str] = set()


def redact(text: str, *, personal: bool = False) -> str:
    """The text with a placeholder for each secret. It keeps its number of lines."""
    for _ in range(_PASSES):
        if not (spans := _spans(text, personal)):
            break
        text = masked(text, spans)
        # A placeholder can change how its neighbours read. Reading only those again saves a whole pass.
        if not _spans(_near_placeholders(text), personal):
            break
    return text


def redact_value(value: Any, *, personal: bool = False) -> Any:
    """A copy of JSON-like data with every string redacted, and whatever is under a sensitive key.

    Bytes, sets, dataclasses and pydantic models are looked into as well. Other objects pass as they are.
    """
    if isinstance(value, str):
        clean = redact(value, personal=personal)
        return value if clean == value else clean
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {
            redact_value(key, personal=personal): _redact_entry(key, item, personal)
            for key, item in value.items()
        }
    if isinstance(value, bytes):
        return redact(value.decode(errors="surrogateescape"), personal=personal).encode(
            errors="surrogateescape"
        )
    for container in (list, tuple, set, frozenset):
        if isinstance(value, container):
            rebuild = getattr(value, "_make", container)  # a named tuple stays one
            return rebuild([redact_value(item, personal=personal) for item in value])
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "model_copy"):
        record = copy(value)
        for name in getattr(kind, "__dataclass_fields__", None) or list(vars(value)):
            if hasattr(value, name):
                object.__setattr__(record, name, _redact_entry(name, getattr(value, name), personal))
        return record
    return value


def remember_secret(value: str) -> None:
    """Remove this very string from now on, whatever its shape. Short and dummy values are ignored."""
    value = value.strip()
    if len(value) >= _SHORTEST_REMEMBERED and not pattern(_DUMMY).fullmatch(value[:40]):
        _remembered.add(value)


def find_secrets(text: str) -> list[str]:
    """The kinds of secret in the text, each once."""
    return list(dict.fromkeys(kind for _, _, kind in _spans(text)))


def has_placeholder(text: str) -> bool:
    return pattern(PLACEHOLDER).search(text) is not None


def restore(new_text: str, original_text: str) -> str:
    """Put the secrets of `original_text` back where `new_text` has their placeholders.

    Raises ValueError, with a cure, when a placeholder cannot be matched to one secret.
    """
    if not has_placeholder(new_text):
        return new_text
    return put_back(new_text, original_text, _spans)


def _redact_entry(key: Any, item: Any, personal: bool) -> Any:
    if isinstance(key, str) and len(key) <= 80 and isinstance(item, str | int) and not isinstance(item, bool):
        kind = label_kind(key) if key not in ("PWD", "OLDPWD") else None
        if kind and (isinstance(item, str) or kind == "password") and is_literal_secret(str(item), kind):
            return placeholder("api_key" if kind == "key" else kind)
        if label := pattern(_TELLING_KEY).search(key):
            clean = redact(f"{label[0]}: {item}", personal=personal).removeprefix(f"{label[0]}: ")
            return item if clean == str(item) else clean
    return redact_value(item, personal=personal)


def _spans(text: str, personal: bool = False) -> list[Span]:
    """Where the secrets are, in order and without overlap."""
    folded = text.encode("ascii", "replace").lower()
    found = [*shaped_secrets(text, folded), *_remembered_in(text), *labelled_secrets(text, folded)]
    found += [*column_secrets(text, folded), *row_secrets(text, folded)]
    if personal:
        found += personal_data(text, folded)
    merged: list[Span] = []
    for start, end, kind in sorted(_outside_placeholders(text, found), key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]), merged[-1][2])
        else:
            merged.append((start, end, kind))
    return merged


def _near_placeholders(text: str) -> str:
    pieces, done = [], 0
    for found in pattern(PLACEHOLDER).finditer(text):
        start, end = max(done, found.start() - _NEAR_CHARS), found.end() + _NEAR_CHARS
        pieces += ["\n" * (start > done), text[start:end]]
        done = end
    return "".join(pieces)


def _outside_placeholders(text: str, spans: list[Span]) -> list[Span]:
    if not spans or "[REDACTED:" not in text:
        return spans
    blanked = pattern(PLACEHOLDER).sub(lambda found: "\0" * len(found[0]), text)
    return [
        span
        for span in spans
        if blanked[span[0]] == text[span[0]] and blanked[span[1] - 1] == text[span[1] - 1]
    ]


def _remembered_in(text: str) -> Iterator[Span]:
    for secret in tuple(_remembered):
        end = 0
        while (start := text.find(secret, end)) >= 0:
            end = start + len(secret)
            yield start, end, "api_key"
