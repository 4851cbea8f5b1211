"""Classes what an answer says in words: names, quotations, code, and the sentences themselves."""

from collections.abc import Iterator
from itertools import islice

from ..text import has_han, regex, terms, word_set
from .arithmetic import operations
from .echoes import Echoes
from .findings import Finding
from .reading.answer import Answer, Sentence
from .reading.ledger import Ledger
from .reading.notes import says_unknown
from .reading.sentences import Span, blank, stripped
from .reading.sources import CAPITALISED, Place, name_key
from .subjects import Mentions

_QUOTED = r'`+([^`\n]{1,200})`+|"([^"\n]{2,300})"|[「《]([^」》\n]{1,100})[」》]'
_LABEL = r"\*\*[^*\n]{1,60}(?::\*\*|\*\*(?=:| -))|^[^:\n]{1,50}:"
_TALK = (
    r"\b(?:i|me|my|we|let's|please|you(?:'re| are) welcome|thank\w*|sorry|feel free|if you)\b|[?:]\W*$"
    r"|[我请]|谢谢|不客气"
)
_OPINION = r"\b(?:seems?|appears?|likely|probably|might|could|would|should)\b|也许|或许|似乎"
_VERDICT = (
    r"\W*(?:(yes|yeah|true|correct|是的?|对的?|可以|能|有|会)|no|nope|false|incorrect|不是?|不对|否|不可以"
    r"|不能|没有|不会)(?=\s*(?:$|[^\w\s-]))"
)
# Words about the answer and its sources, which no observation has to hold.
_FRAME = frozenset(
    terms("""answer based according given provided passage article data information result summary overall
    additionally however following include mention note state show found currently today total
    detail file value ok okay sure certainly done line first dr mr ms therefore meanwhile""")
)
_HAN_FRAME = "完成|答案|根据|结果|显示|目前|今天|现在|一共|已经|您"
_WEEKDAYS = word_set("monday tuesday wednesday thursday friday saturday sunday")
_NEW_SHARE, _NEW_TERMS = 0.5, 3


def verdict_of(folded: str) -> bool | None:
    """Whether the text opens with yes or with no."""
    found = regex(_VERDICT).match(folded)
    return bool(found[1]) if found else None


class Statements:
    def __init__(self, answer: Answer, ledger: Ledger, echoes: Echoes, mentions: Mentions, task: str) -> None:
        self._task = task[-600:].lower()
        self._mentions = mentions
        self._answer, self._ledger, self._echoes = answer, ledger, echoes
        self._known = ledger.observed_terms | ledger.given_terms | ledger.own_terms | _FRAME
        self._prefixes = {term[:5] for term in self._known}
        self._reads_chinese = any(has_han(source.text) for source in ledger.sources)
        self._places: dict[str, list[Place]] = {}
        self.new_terms: set[str] = set()
        self.all_terms: set[str] = set()

    def code(self) -> Iterator[Finding]:
        for span in self._answer.code:
            code = self._answer.whole[slice(*span)]
            found = self._looked_up(span, code, set())
            # In code, signs matter as much as words.
            is_exact = (
                found
                and found.place
                and "".join(code.split())
                in "".join(
                    found.place.source.text[max(0, found.place.start - 40) : found.place.end + 40].split()
                )
            )
            yield found if found and (is_exact or found.kind == "given") else Finding(span, "own")

    def phrases(self, sentence: Sentence) -> Iterator[Finding]:
        start, text = sentence.span[0], sentence.text
        taken = [(value.start - start, value.end - start) for value in sentence.values]
        for quoted in regex(_QUOTED).finditer(text):
            assert quoted.lastindex
            span = start + quoted.start(quoted.lastindex), start + quoted.end(quoted.lastindex)
            words = quoted[quoted.lastindex]
            is_a_key = text[quoted.end() : quoted.end() + 1] == ":"
            if terms(blank(text, taken)[slice(*quoted.span())]) and not is_a_key:
                is_own = quoted[1] or sentence.advises_at(span[0]) or terms(words) <= self._known
                yield self._looked_up(span, words, sentence.terms) or Finding(
                    span, "own" if is_own else "unfound"
                )
            taken.append(quoted.span())
        if sentence.role == "heading":
            return
        yield from self._entry(sentence)
        taken += [label.span() for label in regex(_LABEL).finditer(text)]
        for run in regex(CAPITALISED).finditer(blank(text, taken)):
            if found := self._name(sentence, (start + run.start(), start + run.end())):
                yield found

    def sentence(self, sentence: Sentence, has_support: bool) -> Finding | None:
        """A sentence is observed if its words are, and else it is the model's own."""
        if sentence.role == "heading" or says_unknown(sentence.text) or sentence.text.endswith("?"):
            return None
        start, parent = sentence.span[0], sentence.line.parent
        taken = [(value.start - start, value.end - start) for value in sentence.values]
        taken += [label.span() for label in regex(_LABEL).finditer(sentence.text)]
        taken += [verdict.span() for verdict in [regex(_VERDICT).match(sentence.folded)] if verdict]
        said = terms(regex(_HAN_FRAME).sub(" ", blank(sentence.text, taken))) - _FRAME
        if not self._reads_chinese:  # it may be a translation
            said = {term for term in said if not has_han(term)}
        telling = said - (self._ledger.given_terms - self._ledger.observed_terms)
        new = {term for term in said - self._known if not self._is_a_form_of_known(term)}
        if has_han(sentence.text):
            # A pair of characters may straddle two words that are both known.
            covered = set("".join(said - new)) | self._known
            straddling = {pair for pair in new if has_han(pair) and all(char in covered for char in pair)}
            said, telling, new = said - straddling, telling - straddling, new - straddling
        span = stripped(self._answer.text, sentence.span, " .。")
        introduction = self._answer.folded[slice(*parent.span)][-200:] if parent else ""
        is_talk = regex(_TALK).search(sentence.folded) or regex(r"\?|please|could you|请").search(
            introduction
        )
        is_opinion = sentence.advises_at(start + 12) or regex(_OPINION).search(sentence.folded)
        if not (is_talk or is_opinion):
            self.all_terms |= said
        only_repeats_the_question = (
            not has_support and not said & self._ledger.observed_terms - self._ledger.given_terms
        )
        if len(new) > _NEW_SHARE * len(telling) or (new and only_repeats_the_question and not is_talk):
            if not has_support and len(new) < 5 and (found := self._value_named(sentence)):
                return found
            if is_talk or (has_support and len(new) < _NEW_TERMS):
                return None
            self.new_terms |= set() if is_opinion else new
            return Finding(span, "own", supports=not is_opinion)
        if has_support or not said:
            return None if has_support else self._value_named(sentence)
        if len(said) <= 12 and (found := self._looked_up(span, self._answer.text[slice(*span)], set())):
            return found
        for place in self._ledger.passages(said):
            if not (self._echoes.is_echo(place) or place.source.found_nothing):
                shared = said & terms(place.source.text[place.start : place.end])
                is_news = bool(shared - self._ledger.given_terms) or shared == said
                if len(shared) > 1 or (is_news and not is_talk):
                    return Finding(span, "observed", place, supports=is_news)
        return None

    def _entry(self, sentence: Sentence) -> Iterator[Finding]:
        """A label is no claim, except in a list whose other labels all name records."""
        line = sentence.line
        labels = [other.label for other in line.neighbours()]
        if not (line.label and labels and sentence.values and sentence.span[0] == line.span[0]):
            return
        keys = [name_key(label) for label in labels]
        are_records = all(key in self._ledger.named and key not in self._ledger.fields for key in keys)
        is_new = terms(line.label) - self._known and not operations(line.label, sentence.values[0])
        if are_records and is_new:
            yield Finding((line.span[0], line.span[0] + len(line.label)), "unfound")

    def _value_named(self, sentence: Sentence) -> Finding | None:
        """A field's value, such as "pending", in a sentence whose other words are the model's."""
        for name in sorted(self._mentions.names([sentence.span]) - self._ledger.fields.keys()):
            name = name.replace(" ", "") if has_han(name) else name
            for place in self._found(name)[:1] if not terms(name) <= self._ledger.given_terms else ():
                written = place.source.folded[place.start : place.end]
                if (at := sentence.folded.find(written)) >= 0 and place.source.ok:
                    start = sentence.span[0] + at
                    return Finding((start, start + len(written)), "observed", place)
        return None

    def _is_a_form_of_known(self, term: str) -> bool:
        if has_han(term):
            return False
        return term[:5] in self._prefixes or term.removeprefix("un") in self._known

    def _name(self, sentence: Sentence, span: Span) -> Finding | None:
        text = self._answer.text
        name = text[slice(*span)]
        words = terms(name) - _FRAME
        if not words or verdict_of(name.lower()) is not None or text[span[1] : span[1] + 1].isdecimal():
            return None
        # Any word has a capital at the start of a sentence, unless there is no sentence but names.
        lead = text[sentence.span[0] : span[0]].rstrip(" *")
        has_more = regex(r"\b[a-z]|\d").search(sentence.text)
        opens = bool(has_more) and (not regex(r"\w").search(lead) or lead.endswith(":"))
        if found := self._looked_up(span, name, sentence.terms):
            place = found.place
            is_a_name = place and place.source.text[place.start : place.start + 1].isupper()
            return found if is_a_name or not opens else None
        new = {word for word in words - self._known if not self._is_a_form_of_known(word)}
        if opens and new <= terms(name.partition(" ")[0]):
            return Finding(span, "unfound") if new and self._takes_a_names_place(sentence, span) else None
        if not new or name.isupper() or name.lower() in _WEEKDAYS:
            return Finding(span, "unfound") if self._joins_two_names(name) else None
        is_a_gloss = regex(r"[\w' ]{0,20}\**\s?\(").match(text, span[1]) or lead.endswith("(")
        # "Python 3.12" and "three Python files" only say what kind of thing the figure is.
        is_a_kind = any(
            value.start - span[1] == 1 or 0 < span[0] - value.end < 3 for value in sentence.values
        )
        is_own = is_a_gloss or is_a_kind or self._reads_chinese or sentence.advises_at(span[0])
        is_own = is_own or len(new) * 2 < len(words)
        return Finding(span, "own" if is_own else "unfound")

    def _joins_two_names(self, name: str) -> bool:
        """ "Alice Jones", where the facts have Alice Smith and Bob Jones."""
        first, _, last = name.partition(" ")
        if not last or " " in last:
            return False
        followed = [
            regex(r" [A-Z][a-z]+(?! [A-Z])\b").match(at.source.text, at.end) for at in self._found(first)
        ]
        preceded = [
            regex(r"[A-Z][a-z]+ $").search(at.source.text[: at.start][-20:]) for at in self._found(last)
        ]
        return (
            bool(followed and preceded)
            and all(followed)
            and all(preceded)
            and len(self._answer.sentences) < 3
        )

    def _takes_a_names_place(self, sentence: Sentence, span: Span) -> bool:
        """Any word has a capital at the start of a sentence. This one stands where the facts have a name."""
        following = " ".join(self._answer.text[span[1] : sentence.span[1]].split()[:2])
        figure = regex(r"\w+ (\d[\d.,]*\b)").match(following)
        places = self._found(following) if len(terms(following)) > 1 or figure else []
        is_bare = figure and len(self._answer.sentences) == 1
        for place in places or (self._found(figure[1]) if figure and is_bare else []):
            before = regex(r"\b([A-Z][a-z]+) $").search(
                place.source.text[max(0, place.start - 30) : place.start]
            )
            if before and terms(before[1]) - sentence.terms:
                return True
        return False

    def _found(self, words: str) -> list[Place]:
        if words not in self._places:
            places = self._ledger.phrase(words, self._ledger.sources)
            self._places[words] = list(
                islice((place for place in islice(places, 24) if not self._echoes.is_echo(place)), 6)
            )
        return self._places[words]

    def _looked_up(self, span: Span, words: str, context: set[str]) -> Finding | None:
        is_given = any(self._ledger.phrase(words, self._ledger.given))
        if places := self._found(words):
            place = max(
                places, key=lambda each: len(context & terms(each.source.quote(each.start, each.end)[0]))
            )
            is_a_choice = regex(r" or |还是|which|哪").search(self._task)
            return Finding(span, "observed", place, supports=not is_given or bool(is_a_choice))
        if is_given:
            return Finding(span, "given")
        # What the model sent in a call that worked is shown by that call.
        calls = [
            source
            for source in self._ledger.sources[-40:]
            if source.ok and source.purpose in ("write", "run")
        ]
        sent = (
            [source for source in calls if "\n" not in words and words in source.args.raw] if context else []
        )
        return Finding(span, "observed", sent[-1].opening(), supports=False) if sent else None
