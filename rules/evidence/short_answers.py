"""A short answer with no number, name or quotation is checked as a whole."""

from ..text import HAN, fold, has_han, regex, stem, terms
from .claims import Claim
from .ledger import Hit, Ledger
from .vocabulary import FILLER, HAN_FILLER

_MOST_WORDS, _MOST_CHARACTERS = 12, 24
_VERDICT = r"\W*(?:(?:yes|no|yeah|nope|true|false|correct|incorrect)\b(?![ -]\w)|(?:是的?|不是|对的?|不对|否|没错|可以|不可以|能|不能|有|会|不会)(?:\W|$))"


def is_verdict(body: str) -> bool:
    """Whether the answer opens with yes or no, which no observation has to spell out."""
    return bool(regex(_VERDICT).match(fold(body)))


def telling_words(body: str, ledger: Ledger) -> list[Claim]:
    """The words of a short answer that are neither filler nor the user's own."""
    text = fold(body)
    words = regex(rf"[^\W_{HAN}]+").findall(text)
    if len(words) > _MOST_WORDS or len(regex(f"[{HAN}]").findall(text)) > _MOST_CHARACTERS:
        return []
    asked = terms(ledger.user.raw)
    words = [word for word in words if word not in FILLER and stem(word) not in asked]
    for run in regex(f"[{HAN}]+").findall(regex(HAN_FILLER).sub(" ", text)):
        known = {
            at + side
            for at in range(len(run) - 1)
            if run[at : at + 2] in ledger.user.folded
            for side in (0, 1)
        }
        words += "".join(" " if at in known else char for at, char in enumerate(run)).split()
    return [Claim("words", word, sentence=body) for word in words]


def find_whole(body: str, words: list[Claim], ledger: Ledger) -> Hit | None:
    """The answer as it stands, or else every one of its telling words."""
    if hit := ledger.find(Claim("words", body.strip(), sentence=body)):
        return hit
    hits = [_find_word(word, ledger) for word in words]
    return hits[0] if hits and all(hits) else None


def _find_word(word: Claim, ledger: Ledger) -> Hit | None:
    if has_han(word.text):
        # Without spaces a run may hold several words, which the observation has in another order.
        halves = [(word.text[:at], word.text[at:]) for at in range(2, len(word.text) - 1)]
        for parts in [(word.text,), *halves]:
            hits = [ledger.find(Claim("words", part)) for part in parts]
            if all(hits):
                return hits[0]
        return None
    root = stem(word.text)
    forms = dict.fromkeys(
        [word.text, *(root + ending for ending in ("", "s", "e", "es", "ed", "ing", "y", "ies"))]
    )
    return next(
        filter(None, (ledger.find(Claim("words", form, sentence=word.sentence)) for form in forms)), None
    )
