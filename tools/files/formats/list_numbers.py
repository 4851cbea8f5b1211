"""The labels that a program works out for a list's items, such as "4.2", "(b)" or "第三条"."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from .package import value_of

_ROMAN = dict(M=1000, CM=900, D=500, CD=400, C=100, XC=90, L=50, XL=40, X=10, IX=9, V=5, IV=4, I=1)  # noqa: C408
_SEQUENCES = {
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "decimalEnclosedCircleChinese": "①②③④⑤⑥⑦⑧⑨⑩",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
}


def numeral(number: int, kind: str) -> str:
    """`kind` is Word's name for a style of counting. One that is not known gives digits."""
    if kind == "none":
        return ""
    if not 0 < number < 1000:
        return str(number)
    if kind.endswith(("Letter", "Roman")):
        letters = chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)
        text = letters if kind.endswith("Letter") else _roman(number)
        return text.lower() if kind.startswith("lower") else text
    if kind.startswith(("chinese", "japanese", "taiwanese")):
        return _chinese(number)
    if kind == "decimalZero":
        return f"{number:02}"
    return _SEQUENCES.get(kind, "")[number - 1 : number] or str(number)


def _roman(number: int) -> str:
    text = ""
    for letters, worth in _ROMAN.items():
        count, number = divmod(number, worth)
        text += letters * count
    return text


def _chinese(number: int) -> str:
    text = ""
    for digit, unit in zip(f"{number:03}", ("百", "十", ""), strict=True):
        text += "零" if digit == "0" else "零一二三四五六七八九"[int(digit)] + unit
    text = text.strip("零")
    return text[1:] if text.startswith("一十") else text


class WordLists:
    """Counts a Word document's list items, in the order in which they are met."""

    def __init__(self, numbering: Element) -> None:
        self._definitions = {found.get("abstractNumId"): found for found in numbering.findall("abstractNum")}
        self._lists = {found.get("numId"): found for found in numbering.findall("num")}
        # Lists of one definition count on from each other, unless one says where it starts.
        self._counts: defaultdict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, list_id: str, depth: int) -> str:
        own = self._lists.get(list_id)
        definition = self._definition(own)
        if own is None or definition is None:
            return ""

        def level(at: int) -> Element | None:
            changed = own.find(f"lvlOverride[@ilvl='{at}']/lvl")
            return definition.find(f"lvl[@ilvl='{at}']") if changed is None else changed

        def start(at: int) -> int:
            return int(value_of(level(at), "start", "0"))

        counts = self._counts[definition]
        counts[depth] = counts.get(depth, start(depth) - 1) + 1
        restart = value_of(own, f"lvlOverride[@ilvl='{depth}']/startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart)
        self._begun.add((list_id, depth))
        for deeper in [at for at in counts if at > depth and value_of(level(at), "lvlRestart") != "0"]:
            del counts[deeper]
        if value_of(level(depth), "numFmt") == "bullet":
            return "-"

        def number(field: re.Match[str]) -> str:
            at = int(field[1]) - 1
            kind = "decimal" if value_of(level(depth), "isLgl") else value_of(level(at), "numFmt")
            return numeral(counts.setdefault(at, start(at)), kind)

        return re.sub("%([1-9])", number, value_of(level(depth), "lvlText"))

    def _definition(self, own: Element | None) -> Element | None:
        definition = self._definitions.get(value_of(own, "abstractNumId"))
        if style := value_of(definition, "numStyleLink"):
            linked = (found for found in self._definitions.values() if value_of(found, "styleLink") == style)
            return next(linked, None)
        return definition
