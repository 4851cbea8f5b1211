"""Checks an answer that no number, name or quotation settles, by its words."""

import re
from dataclasses import replace

from ..text import HAN, fold, has_han, regex, spaced_words, stem, terms
from .claims import Claim
from .ledger import Hit, Ledger
from .vocabulary import FILLER, HAN_FILLER

_MOST_WORDS, _MOST_CHARACTERS = 12, 24
_VERDICT = (
    r"\W*(?:(?:yes|no|yeah|nope|true|false|correct|incorrect)\b(?![ -]\w)"
    r"|(?:是的?|不是|对的?|不对|否|没错|可以|不可以|能|不能|有|会|不会)(?:\W|$))"
)
_PREDICATE = (
    r"(?:\b(?:is|are|was|were|be|been|has|have|says|reads)\b:?|: |[是为]|已经?)([^:,;，；]{1,60}?)[\W]*$"
)
_COMPARISON = (
    r"(?<!\ba )(?<!\ban )\b\w+(?:er|est)\W*$|\b(?:more|less|most|least|than|not)\b"
    r"|[更较最比]|[高低大小多少]于"
)
_NEGATION = r"(?:\b(?:not|never|no)|n't) (?:yet |been )?|[未没不]有?"
_CONVERSATION = r"\b(?:i|you|we|me)\b|[我你您]"
_SUMMARY_TERMS, _SUMMARY_SHARE = 4, 0.7
_SUMMARY_SOURCES = 20


def is_verdict(body: str) -> bool:
    """Whether the answer opens with yes or no, which no observation has to spell out."""
    return bool(regex(_VERDICT).match(fold(body)))


def is_conversation(body: str) -> bool:
    return bool(regex(_CONVERSATION).search(fold(body)))


def predicate(body: str) -> str:
    """What a short answer says that its subject is: "blue", in "The sky is blue"."""
    found = regex(_PREDICATE).search(fold(body)) if _is_short(body) else None
    return found[1] if found and not is_verdict(body) else ""


def compares(text: str) -> bool:
    return bool(regex(_COMPARISON).search(text))


def affirmed_words(body: str) -> list[Claim]:
    """The predicate's words, the user's own too: "paid", when "Is it paid?" gets "Yes, it is paid"."""
    rest = predicate(regex(r"^\W*(?:yes\b|是的)").sub("", fold(body)))
    words = [] if compares(rest) else [*spaced_words(rest), *regex(f"[{HAN}]{{2,}}").findall(rest)]
    return [Claim("words", word, sentence=body) for word in words if word not in FILLER]


def telling_words(body: str, ledger: Ledger) -> list[Claim]:
    """The words of a short answer that are neither filler nor the user's own."""
    if not _is_short(body):
        return []
    text, asked = fold(body), terms(ledger.user.raw)
    words = [word for word in spaced_words(text) if word not in FILLER and stem(word) not in asked]
    for run in regex(f"[{HAN}]+").findall(regex(HAN_FILLER).sub(" ", text)):
        pairs = (at for at in range(len(run) - 1) if run[at : at + 2] in ledger.user.folded)
        known = {at + side for at in pairs for side in (0, 1)}
        words += "".join(" " if at in known else char for at, char in enumerate(run)).split()
    return [Claim("words", word, sentence=body) for word in words]


def find_words(words: list[Claim], ledger: Ledger) -> Hit | None:
    hits = [_find_word(word, ledger) for word in words]
    return hits[0] if hits and all(hits) else None


def any_is_found(words: list[Claim], ledger: Ledger) -> bool:
    """Whether an observation has one of the words. A run of Chinese may be several."""
    pairs = [replace(word, text=term) for word in words if has_han(word.text) for term in terms(word.text)]
    return any(_find_word(word, ledger) for word in (*words, *pairs))


def find_restated(body: str, ledger: Ledger) -> Hit | None:
    """The line that has every word of an answer made of the question's words: "Redis is running"."""
    hit = find_words(affirmed_words(body), ledger)
    is_whole = hit and terms(body) - set(map(stem, FILLER)) <= terms(hit.quote)
    return hit if hit and is_whole and hit.source.is_data else None


def find_summary(body: str, ledger: Ledger) -> Hit | None:
    """The line that a retelling is closest to, if nearly all of its words are the observations' own."""
    wanted = terms(regex(HAN_FILLER).sub(" ", body)) - terms(ledger.user.raw) - set(map(stem, FILLER))
    if len(wanted) < _SUMMARY_TERMS:
        return None
    written = [source for source in ledger.sources if source.purpose == "write"]
    wanted_here = wanted.difference(*(terms(source.args.raw) for source in written))
    lines = [
        (wanted_here & terms(line) - terms(source.args.raw), source, line.strip())
        for source in ledger.sources[-_SUMMARY_SOURCES:]
        if source.is_data
        for line in source.text.raw.splitlines()
    ]
    if len(set().union(*(shared for shared, _, _ in lines))) < _SUMMARY_SHARE * len(wanted):
        return None
    _, source, line = max(lines, key=lambda item: len(item[0]))
    return Hit(source, line[:160])


def _is_short(body: str) -> bool:
    return len(spaced_words(body)) <= _MOST_WORDS and len(regex(f"[{HAN}]").findall(body)) <= _MOST_CHARACTERS


def _find_word(word: Claim, ledger: Ledger) -> Hit | None:
    """Unless the observation denies it and the answer does not: "not shipped" is no proof of "shipped"."""
    hit = _find_any_form(word, ledger)
    if hit and not regex(_NEGATION).search(fold(word.sentence)):
        root, quote = re.escape(stem(word.text)), fold(hit.quote)
        denials = re.findall(rf"(?:{_NEGATION}){root}|{root}\w*\W?[:=] ?(?:false|no|否)\b", quote)
        if 0 < len(denials) == len(re.findall(root, quote)):
            return None
    return hit


def _find_any_form(word: Claim, ledger: Ledger) -> Hit | None:
    if has_han(word.text):
        # Without spaces a run may hold several words, which the observation has in another order.
        halves = [(word.text[:at], word.text[at:]) for at in range(2, len(word.text) - 1)]
        for parts in [(word.text,), *halves]:
            hits = [ledger.find(Claim("words", part)) for part in parts]
            if all(hits):
                return hits[0]
        # A value of one character, such as 晴, takes a second in a sentence: 晴天.
        for char in word.text if len(word.text) == 2 else ():
            hit = ledger.find(Claim("words", char))
            if hit and char in regex(f"[{HAN}]+").findall(hit.quote):
                return hit
        return None
    endings = ("", "s", "e", "es", "ed", "ing", "y", "ies")
    forms = dict.fromkeys([word.text, *(stem(word.text) + ending for ending in endings)])
    if word.text.startswith("un"):
        forms[f"not {word.text[2:]}"] = None
    return next(
        filter(None, (ledger.find(Claim("words", form, sentence=word.sentence)) for form in forms)), None
    )
