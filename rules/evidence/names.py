"""Finds the names in an answer."""

import re
from collections.abc import Iterator

from ..text import HAN, has_han, regex
from .dates import MONTHS
from .vocabulary import (
    FILLER,
    GENERIC,
    HAN_COMMON_SURNAMES,
    HAN_NOT_NAMES,
    HAN_PLACES,
    HAN_SURNAMES,
    KNOWN_NAMES,
    OPENERS,
    TITLES,
    WEEKDAYS,
)

Found = tuple[int, int, bool]  # start, end, and whether it is surely a name

_WORD = r"(?:[A-Z]\.(?= ?[A-Z])|[A-Z][A-Za-z]*+(?:['-][A-Z][A-Za-z]++){0,3})"
_RUN = rf"(?<![A-Za-z0-9]){_WORD}(?: (?:(?:of|de|van|von|der|da|del|la|&) (?:the )?)?{_WORD}){{0,9}}"
_OPENS_SENTENCE = r"(?:^|(?<!\b[DM]r)(?<!\bMs)(?<!\bMrs)\.|[!?:;|\n(—-]|\d[.)])[\s*_#>•\"']*$"
_ACTS_AS_A_PERSON = (
    r"(?:'s (?!(?:been|not|a|an|the)\b)| (?:owns|wrote|leads|manages|founded|directed|lives|earns|won"
    r"|maintains|authored|works (?:at|in|for)"
    r"|was born|is the (?:owner|author|manager|lead|capital|winner|ceo|maintainer))\b| and [A-Z][a-z]"
    r"|, [A-Z][a-z]+(?:,| and))"
)
_ROLE = "(?:人|者|员|经理|师|长|主任|主管|总监|客户|用户|导演|名字|姓名|冠军)"
_AFTER_A_NAME = (
    rf"(?=[^{HAN}]|$|[的了和与及是在于]|负责|先生|女士|老师|同学|经理|担任|提交|编写|创建|完成|说)"
)
_ORGANISATION = "(?:公司|集团|大学|学院|银行|医院|研究所|科技|机场|[市省县])"


def names_in(text: str) -> Iterator[Found]:
    for run in regex(_RUN).finditer(text):
        if found := _latin_name(run):
            yield found
    if has_han(text):
        yield from _han_names(text)


def _latin_name(run: re.Match[str]) -> Found | None:
    text, (start, end) = run.string, run.span()
    words = list(regex(r"\S+").finditer(text, start, end))
    opens = bool(regex(_OPENS_SENTENCE).search(text[max(0, start - 12) : start]))
    while words and _is_ordinary(words[0][0], opens and words[0].start() == start):
        words.pop(0)
    if opens and len(words) > 1 and words[0].start() == start and _begins_a_name(words[1][0], words[0][0]):
        words.pop(0)
    while words and words[-1][0] in ("I", "A"):
        words.pop()
    if all(word[0].lower() in FILLER | GENERIC | TITLES for word in words):
        return None
    opens = opens and words[0].start() == start
    span = words[0].start(), words[-1].end()
    first = words[0][0]
    if first.lower() in KNOWN_NAMES:
        return *span, True
    if _is_label(text, start, end):
        return *span, False
    if len(words) > 1 or not opens or (first.isupper() and len(first) > 1):
        return *span, len(first) > 1 or len(words) > 1
    is_list_item = regex(r"(?:^|\n)\s*(?:[-*•]|\d+[.)])? *$").search(
        text[max(0, start - 8) : start]
    ) and regex(r" *(?:\n|$)").match(text, end)
    return *span, bool((is_list_item and "\n" in text.strip()) or regex(_ACTS_AS_A_PERSON).match(text, end))


def _begins_a_name(word: str, after: str) -> bool:
    """In "Contact Alice" and "Due Tuesday" the first word only has the sentence's capital."""
    lower = word.lower()
    is_known = lower in KNOWN_NAMES or lower in WEEKDAYS or lower in MONTHS
    return after.lower() in OPENERS or (is_known and after.lower() not in KNOWN_NAMES)


def _is_ordinary(word: str, opens_sentence: bool) -> bool:
    lower = word.lower()
    if lower in KNOWN_NAMES:
        return False
    return (
        lower in FILLER
        or lower in TITLES
        or (opens_sentence and bool(regex(r"\w{3,}(?:ly|ing|ed)$").match(lower)))
    )


def _is_label(text: str, start: int, end: int) -> bool:
    """A heading, a table's header, or the label of a value: the answer's own words, in capitals."""
    line_start = text.rfind("\n", max(0, start - 300), start) + 1
    before = text[max(line_start, start - 300) : start]
    if regex(r"\s*#").match(before) or regex(r"[^\n]{0,300}\n[ |:]*-{3,}").match(text, end):
        return True
    if regex(r"\s*\*\*").fullmatch(before) and regex(r"\*\* *\n").match(text, end):
        return True
    return bool(
        regex(r"[\W\d]*").fullmatch(before) and regex(r"[*_]*(?: \([^)\n]{1,20}\))?:").match(text, end)
    )


def _han_names(text: str) -> Iterator[Found]:
    """Chinese marks no names, so only those that a surname, a suffix or a frame gives away are found."""
    given = rf"(?![的了是在和])[{HAN}]{{1,2}}?"
    frames = (
        rf"({HAN_PLACES})",
        rf"(?:^|(?<=[^{HAN}])|(?<=[是为叫由和与及给]))(?!{HAN_NOT_NAMES})"
        rf"([{HAN_SURNAMES}]{given}){_AFTER_A_NAME}",
        rf"{_ROLE}(?:是|为|叫|: ?)(?!{HAN_NOT_NAMES})([{HAN_COMMON_SURNAMES}]{given}){_AFTER_A_NAME}",
        r"(?:是|为|于|自|在|: ?)(?![一这那该本某各每此其哪两同城])"
        rf"((?:(?![的是为于在和了])[{HAN}]){{2,10}}{_ORGANISATION})(?![场])",
        rf"(?:是|为|叫|由|: ?)([{HAN}]{{1,6}}(?:·[{HAN}]{{1,6}}?){{1,3}}){_AFTER_A_NAME}",
    )
    for frame in frames:
        for found in regex(frame).finditer(text):
            yield *found.span(1), True
