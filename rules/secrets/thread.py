"""The secrets of one thread: it learns values, hides them wherever they appear, and gives them back."""

import hmac
import json
import re
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from secrets import token_bytes
from typing import Any, NamedTuple

from .data import rewritten
from .known import KnownValues, is_plain
from .names import is_literal_secret, is_stand_in, label_kind, looks_generated, shown_kind
from .personal import PERSONAL_KINDS
from .placeholders import LINE_END, PLACEHOLDER, Place, masked, place_of, placeholder
from .redaction import PASSES, labelled_spans, merged, near_placeholders, pattern_spans
from .shapes import Span, pattern, shaped_secrets

_TAG_LETTERS, _TAG_LENGTH = "bcdfghjkmnpqrstvwxz", 6  # no vowel, so that a tag spells no word
_TAGGED = rf"_[{_TAG_LETTERS}]{{{_TAG_LENGTH}}}\]"
# What people give as the key to a local server that wants none.
_DUMMY_WORD = "not?|needed|required|none|empty|dummy|unused|placeholder|local|lm|studio|ollama|api|key|x++"
_DUMMY = rf"(?i)(?:sk-)?(?:(?:{_DUMMY_WORD})[-_ ]?)+"
_PUBLIC_NAME = r"(?i)(?:^|_)(?:id|sha|hash|commit|version|revision|digest|public|publishable)(?:_|$)"
# A setting that names a user, a database or an image, or the user in a URL.
_NAMES = r"""(?i)(?:user(?:name)?|login|name|db|database|host|image)["']? ?[:=] ?["']?([\w-]+)|://([\w-]+):"""


class UnknownPlaceholder(ValueError):
    """Its message is for the model: it names the placeholder and the cure."""


class Hidden(NamedTuple):
    """What one placeholder stands for."""

    placeholder: str
    value: str
    kind: str
    is_known: bool  # hidden wherever it appears; a mere piece of a secret is not
    is_escaped: bool  # it stood inside a JSON string


class Secrets:
    """Safe to share between threads of the process, as the parallel calls of one reply do."""

    def __init__(self, *, personal: bool = False, key: bytes | None = None) -> None:
        self.personal = personal  # hide personal data too
        self.issued: list[Hidden] = []  # only grows
        self._key = key or token_bytes(16)
        self._known = KnownValues()
        self._by_value: dict[str, Hidden] = {}
        self._by_placeholder: dict[str, Hidden] = {}
        self._literals: set[str] = set()
        self._lock = threading.RLock()

    @property
    def version(self) -> int:
        """Grows whenever a value is learnt, so it can key a cache of redacted text."""
        return len(self._known.kinds)

    def values(self) -> list[str]:
        """Every value that is hidden wherever it appears."""
        with self._lock:
            return list(self._known.kinds)

    def add(self, value: str, kind: str = "secret") -> None:
        """Hide this value from now on. One too short or too common is hidden only beside its label."""
        value = value.strip()
        if kind not in PERSONAL_KINDS and not pattern(_DUMMY).fullmatch(value[:40]):
            with self._lock:
                self._known.add(value, shown_kind(kind))

    def learn_settings(self, settings: Mapping[str, str | None], *, private: bool = False) -> None:
        """Learn from variables. In a `private` file, such as .env, a generated value needs no label."""
        given = {name: value for name, value in settings.items() if value}
        names = {value for name, value in given.items() if not label_kind(name)}
        for name, value in given.items():
            kind = label_kind(name)
            is_password = private and kind == "password" and not is_stand_in(value)
            if kind and (is_password or is_literal_secret(value, kind)):
                if not (is_plain(value) and value in names):
                    self.add(value, kind)
                if name.upper().endswith(("KEYS", "TOKENS", "SECRETS")):  # `key,key` or `user:token,...`
                    for entry in value.split(","):
                        self.add(entry.rpartition(":")[2], kind)
            elif private and _is_generated_setting(name, value):
                self.add(value)
            elif private or "@" in value:
                self.learn(value)

    def learn(self, text: str) -> None:
        """Learn the secrets in a text that is not going to be shown."""
        self._learn(text, pattern_spans(text))

    def placeholder_for(self, value: str, kind: str = "secret") -> str:
        """The same for the same value, and different for any other. The value is learnt too."""
        self.add(value, kind)
        return self._issue(value, shown_kind(kind))

    def places(self, text: str) -> list[Place]:
        """Learn the secrets that shapes and labels show, and say where any known secret is."""
        found = pattern_spans(text, self.personal)
        self._learn(text, found)
        return self._placed(text, found)

    def redact(self, text: str) -> str:
        """Learn from the text, and hide every known secret in it. It keeps its number of lines."""
        for _ in range(PASSES):
            if not (places := self.places(text)):
                break
            text = masked(text, places)
            if not pattern_spans(near_placeholders(text), self.personal):
                break
        return text

    def redact_value(self, value: Any) -> Any:
        """`redact` for nested data, where a key or a column's heading is a label too."""

        @cache  # keys and many cells recur in every row
        def rewrite(item: str | int, label: str) -> str | int:
            item = self._by_label(item, label)
            return self.redact(item) if isinstance(item, str) else item

        before = self.version
        clean = rewritten(value, rewrite)
        # A value may appear before the label that gives it away.
        return clean if self.version == before else self.hide(clean)

    def redact_labelled(self, value: Any) -> Any:
        """The quick part of `redact_value`, for data that is about to become text and be redacted."""
        return rewritten(value, self._by_label)

    def hide(self, value: Any) -> Any:
        """For what a model wrote: hides known values and vendors' keys, and takes no label at its word."""

        def rewrite(item: str | int, _: str) -> str | int:
            if not isinstance(item, str):
                return item
            shaped = shaped_secrets(item, item.encode("ascii", "replace").lower())
            keys = [span for span in shaped if span[2] != "password"]
            self._learn(item, keys)
            return masked(item, self._placed(item, keys))

        return rewritten(value, rewrite)

    def note_literals(self, text: str) -> None:
        """Text such as `[REDACTED:email]` in a user's message or a file is text, and may be written again."""
        if "[REDACTED:" in text:
            marks = pattern(PLACEHOLDER).findall(text)
            self._literals.update(mark for mark in marks if not pattern(_TAGGED).search(mark))

    def value_of(self, mark: str) -> str:
        """The value of one placeholder. Raises UnknownPlaceholder."""
        if hidden := self._by_placeholder.get(mark):
            return hidden.value
        if mark in self._literals:
            return mark
        raise UnknownPlaceholder(
            f"The placeholder {mark[1:-1]} stands for no value that this thread knows. Copy a placeholder "
            "exactly as it was shown, get the value again from where it came, or ask the user for it."
        )

    def restore(self, value: Any) -> Any:
        """Text or nested data with the real values in it. Raises UnknownPlaceholder."""

        def rewrite(item: str | int, _: str) -> str | int:
            return self._restored(item) if isinstance(item, str) and "[REDACTED:" in item else item

        return rewritten(value, rewrite)

    def adopt(self, issued: Iterable[Hidden]) -> None:
        """Take over the placeholders that this thread was given in another process."""
        with self._lock:
            for hidden in issued:
                self._by_value.setdefault(hidden.value, hidden)
                self._by_placeholder[hidden.placeholder] = hidden
                if hidden.is_known:
                    self._known.add(hidden.value, hidden.kind)

    def __repr__(self) -> str:
        return f"<Secrets: {self.version} known>"

    def _by_label(self, item: str | int, label: str) -> str | int:
        if not (spans := labelled_spans(item, label, self.personal)):
            return item
        text = str(item)
        self._learn(text, spans)
        return masked(text, self._placed(text, spans))

    def _learn(self, text: str, spans: list[Span]) -> None:
        values = {text[start:end]: kind for start, end, kind in spans}
        if any(map(is_plain, values)):
            # With USER=airflow and PASSWORD=airflow, the word must stay readable elsewhere.
            for setting, url_user in pattern(_NAMES).findall(text):
                if is_plain(name := setting or url_user):
                    values.pop(name, None)
        for value, kind in values.items():
            self.add(value, kind)

    def _placed(self, text: str, spans: list[Span]) -> list[Place]:
        with self._lock:
            spans = merged(text, [*spans, *self._known.find(text)])
        places = []
        for start, end, kind in spans:
            value = text[start:end]
            is_escaped = "\\" in value and text[start - 1 : start] == '"'
            places.append(place_of(text, start, end, self._issue(value, kind, is_escaped)))
        return places

    def _issue(self, value: str, kind: str, is_escaped: bool = False) -> str:
        with self._lock:
            if value in self._by_value:
                return self._by_value[value].placeholder
            seed = value.encode(errors="surrogatepass")
            while True:
                seed = hmac.digest(self._key, seed, "sha256")
                tag = "".join(_TAG_LETTERS[byte % len(_TAG_LETTERS)] for byte in seed[:_TAG_LENGTH])
                if (mark := placeholder(f"{kind}_{tag}")) not in self._by_placeholder:
                    break
            hidden = Hidden(mark, value, kind, value in self._known.kinds, is_escaped)
            self._by_value[value] = self._by_placeholder[mark] = hidden
            self.issued.append(hidden)
            return mark

    def _restored(self, text: str) -> str:
        if (alone := self._by_placeholder.get(text)) and alone.is_escaped:
            with suppress(ValueError):  # lifted out of its JSON string, it sheds that string's escapes
                return str(json.loads(f'"{alone.value}"'))

        def fill(found: re.Match[str]) -> str:
            value, line_ends = self.value_of(found[1]), pattern(LINE_END).findall(found[2])
            # The blank lines that kept the line numbers go; if fewer are left, one ends the line.
            padding = len(pattern(LINE_END).findall(value))
            kept = line_ends[padding:] if len(line_ends) >= padding else line_ends[-1:]
            return value + "".join(kept)

        return re.sub(rf"({PLACEHOLDER})([\r\n]*)", fill, text)


def _is_generated_setting(name: str, value: str) -> bool:
    if pattern(_PUBLIC_NAME).search(name) or not pattern(r"[\w+=-][\w+/=-]{15,}").fullmatch(value):
        return False
    return any(map(looks_generated, pattern(r"[A-Za-z0-9]{16,}").findall(value)))
