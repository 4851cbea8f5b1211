"""Finds secrets, and on request personal data, by shape and label.

`redact` is for text that belongs to no thread, such as a log line. Its placeholders cannot be restored.
"""

from typing import Any

from .data import rewritten
from .labels import labelled_secrets
from .names import is_literal_secret, label_kind, shown_kind
from .personal import personal_data
from .placeholders import PLACEHOLDER, masked, place_of, placeholder
from .shapes import Span, pattern, shaped_secrets
from .tables import column_secrets, inserted_secrets, row_secrets

PASSES, _NEAR_CHARS = 4, 250
# Keys whose value can be judged only together with the key.
_TELLING_KEY = (
    r"(?i)(?:authorization|cookie|phone|mobile|passport|ssn|电话|手机|身份证|护照|地址)(?=_number$|号?码?$)"
)


def redact(text: str, *, personal: bool = False) -> str:
    """The text with a placeholder for each secret. It keeps its number of lines."""
    for _ in range(PASSES):
        if not (spans := pattern_spans(text, personal)):
            break
        text = _masked(text, spans)
        # A placeholder can change how its neighbours read. Reading only those again saves a whole pass.
        if not pattern_spans(near_placeholders(text), personal):
            break
    return text


def redact_value(value: Any, *, personal: bool = False) -> Any:
    """A copy of nested data with every text redacted, and whatever is under a sensitive key."""

    def rewrite(item: str | int, label: str) -> str | int:
        spans = labelled_spans(item, label, personal)
        text = _masked(str(item), spans) if spans else item
        return redact(text, personal=personal) if isinstance(text, str) else text

    return rewritten(value, rewrite)


def find_secrets(text: str) -> list[str]:
    """The kinds of secret in the text, each once."""
    return list(dict.fromkeys(kind for _, _, kind in pattern_spans(text)))


def labelled_spans(item: str | int, label: str, personal: bool) -> list[Span]:
    """The secrets that only the key or heading of a value reveals."""
    if not label or len(label) > 80:
        return []
    text = str(item)
    kind = label_kind(label)
    if kind and (isinstance(item, str) or kind == "password") and is_literal_secret(text, kind):
        return merged(text, [(0, len(text), shown_kind(kind))])
    if telling := pattern(_TELLING_KEY).search(label):
        lead = f"{telling[0]}: "
        spans = pattern_spans(lead + text, personal)
        return [(max(start - len(lead), 0), end - len(lead), kind) for start, end, kind in spans]
    return []


def pattern_spans(text: str, personal: bool = False) -> list[Span]:
    """Where shapes and labels show secrets, in order and without overlap."""
    folded = text.encode("ascii", "replace").lower()
    found = [*shaped_secrets(text, folded), *labelled_secrets(text, folded)]
    found += [*column_secrets(text, folded), *row_secrets(text, folded), *inserted_secrets(text, folded)]
    if personal:
        found += personal_data(text, folded)
    return merged(text, found)


def merged(text: str, spans: list[Span]) -> list[Span]:
    """In order, without overlap, and clear of the placeholders that the text already has."""
    result: list[Span] = []
    for start, end, kind in sorted(_outside_placeholders(text, spans), key=lambda span: span[0]):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]), result[-1][2])
        else:
            result.append((start, end, kind))
    return result


def near_placeholders(text: str) -> str:
    pieces, done = [], 0
    for found in pattern(PLACEHOLDER).finditer(text):
        start, end = max(done, found.start() - _NEAR_CHARS), found.end() + _NEAR_CHARS
        pieces += ["\n" * (start > done), text[start:end]]
        done = end
    return "".join(pieces)


def _masked(text: str, spans: list[Span]) -> str:
    return masked(text, [place_of(text, start, end, placeholder(kind)) for start, end, kind in spans])


def _outside_placeholders(text: str, spans: list[Span]) -> list[Span]:
    if not spans or "[REDACTED:" not in text:
        return spans
    blanked = pattern(PLACEHOLDER).sub(lambda found: "\0" * len(found[0]), text)
    return [
        span
        for span in spans
        if blanked[span[0]] == text[span[0]] and blanked[span[1] - 1] == text[span[1] - 1]
    ]
