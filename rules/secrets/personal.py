"""Finds personal data: e-mail, phone and ID numbers, and postal addresses as far as patterns allow."""

from collections.abc import Iterator

from .shapes import Span, pattern

PERSONAL_KINDS = frozenset({"email", "phone", "id_number", "card_number", "address"})
_DOMAIN = r"@(?:[A-Za-z0-9-]{1,63}+\.){1,8}([A-Za-z]{2,24})(?![A-Za-z0-9_(-])"
_MAILBOX = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._%+-"
_FILE_TYPES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "service", "socket"})
# Numbers are first looked for in a sketch of the text, where a digit is 0 and a separator is a dash.
_SKETCH = bytes(
    ord("0" if char in "0123456789" else "-" if char in " ().-" else " ") for char in map(chr, range(256))
)
_CANDIDATE = rb"0000(?:(?<=00-0000)|000)[0-]*+"
_NUMBERS = r"""(?ax) (?<![\w.+-]) (?:
    (?P<id_number> [1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])\d{3}[\dXx]
      | (?!000|666|9)\d{3}-(?!00)\d\d-\d{4} )
  | (?P<card> (?:4\d|5[1-5]|6[025])\d\d(?P<gap>[ -]?)\d{4}(?P=gap)\d{4}(?P=gap)\d{4}(?:(?P=gap)\d{3})?
      | 3[47]\d\d[ -]?\d{6}[ -]?\d{5} )
  | (?P<phone> (?:(?:\+|00)?86[ -]?)?1[3-9]\d(?:\d{8}|[ -]\d{4}[ -]\d{4})
      | \+[1-9]\d{9,13}
      | \+[1-9]\d{0,2}[ -](?=(?:[ ().-]{0,2}\d){7})(?!\d{4}-\d\d-)
        (?:\(\d{1,4}\)[ ]?)?\d{1,11}(?:[ -]\d{2,8}){0,4}
      | (?:\+?1[ .-])?(?:\([2-9]\d\d\)[ ]?\d{3}[ .-]|[2-9]\d\d-\d{3}-|[2-9]\d\d\.\d{3}\.)\d{4}
      | (?:0[1-9]\d{1,2}-|\(0[1-9]\d{1,2}\)[ ]?)\d{3,4}[ -]?\d{4} | 0[1-9]\d{1,3}[ ]\d{3,4}[ ]?\d{3,4} )
  ) (?![\w]|[.-]\d)"""
_GAP = r"""["']?[ ]?(?:number|no\.?)?[ ]?[:=]?[ ]?["']?"""
_LABELLED = (
    (b"phone", rf"phone{_GAP}(\+?\(?\d[\d ()-]{{5,18}}\d)\b", "phone"),
    (b"mobile", rf"mobile{_GAP}(\+?\(?\d[\d ()-]{{6,18}}\d)\b", "phone"),
    (b"tel", r"tel(?<![a-z]tel)[.:] ?(\+?\(?\d[\d ()-]{5,18}\d)\b", "phone"),
    (b"passport", rf"passport{_GAP}([a-z]{{0,2}}\d{{6,9}})\b", "id_number"),
    (b"ssn", rf"ssn{_GAP}(\d{{9}})\b", "id_number"),
)
_ROAD = "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Parkway|Pkwy|Terrace"
_STREET = (
    r"""(?x) [0-9](?<![\w.,-][0-9])[0-9]{0,4}[A-Z]?[ ]
    (?:(?:[A-Z][A-Za-z]{0,20}\.?|\d{1,3}(?:st|nd|rd|th))[ ]){1,4}
    (?:ROAD)\b    (?:[ ][NS][EW]\b)? (?:\.?,?[ ](?:Apt|Apartment|Suite|Unit|\#)\.?[ ]?\w{1,6})?
    (?:\.?,[ ][A-Z][A-Za-z ]{1,30}?,?[ ](?:[A-Z]{2}[ ]\d{5}(?:-\d{4})?|[A-Z]{1,2}\d\w?[ ]\d[A-Z]{2}))?"""
).replace("ROAD", _ROAD)
_HAN = "[\u4e00-\u9fff]"
_COUNT = "[0-9一二三四五六七八九十百]"
_HOUSE = (
    rf"[路街道巷弄村胡里](?:同)?[甲乙]? ?{_COUNT}{{1,5}} ?[号號弄](?!线)院?"
    rf"(?:{_HAN}{{0,8}}? ?[0-9A-Z一二三四五六七八九十-]{{1,6}} ?(?:号楼|单元|[号號栋幢座楼层室]))*"
)
# Read backwards from the street: its name, then the district, city and province before it.
_PLACE_BACKWARDS = r"(?:(?![在于是为到往至址住的和与])[\u4e00-\u9fff]){1,30}"
_CHINESE_LABELLED = (
    (r"(?:电话|手机|電話|手機|座机|传真)(?:号码?)?[ :：是为]{0,3}(\+?[0-9][0-9 -]{5,18}[0-9])", "phone"),
    (r"(?:身份证|身分證|护照|证件)(?:号码?)?[ :：是为]{0,3}([A-Z]{0,2}[0-9]{7,18}[Xx]?)", "id_number"),
    (rf"[地住]址[:：] ?((?={_HAN}{{1,12}}[省市区县镇路街村]){_HAN}[^\s，。；,;\"'\[]{{4,60}})", "address"),
)


def personal_data(text: str, folded: bytes) -> Iterator[Span]:
    yield from _emails(text)
    yield from _numbers(text, folded)
    for literal, regex, kind in _LABELLED:
        for labelled in pattern(regex.encode()).finditer(folded) if literal in folded else ():
            yield *labelled.span(1), kind
    for road in pattern(rf" (?=[A-W])(?:{_ROAD})\b").finditer(text):
        for found in pattern(_STREET).finditer(text, max(0, road.start() - 100), road.end() + 100):
            if found.start() < road.start() < found.end():
                yield *found.span(), "address"
    if not text.isascii() and pattern(_HAN).search(text):
        yield from _chinese(text)


def _emails(text: str) -> Iterator[Span]:
    for found in pattern(_DOMAIN).finditer(text):
        before = text[max(0, found.start() - 64) : found.start()]
        mailbox = before[len(before.rstrip(_MAILBOX)) :].lstrip(".+-")
        if mailbox and mailbox != "git" and found[1] not in _FILE_TYPES:
            yield found.start() - len(mailbox), found.end(), "email"


def _numbers(text: str, folded: bytes) -> Iterator[Span]:
    sketch, numbers = folded.translate(_SKETCH), pattern(_NUMBERS)
    matches = [numbers.match(text, plus.start()) for plus in pattern(r"\+[1-9]").finditer(text)]
    for digits in pattern(_CANDIDATE).finditer(sketch):
        matches += numbers.finditer(text, sketch.rfind(b" ", 0, digits.start()) + 1, digits.end() + 2)
    for found in filter(None, matches):
        if found["card"] is None:
            yield *found.span(), "phone" if found["phone"] else "id_number"
        elif _passes_luhn(found["card"]):
            yield *found.span(), "card_number"


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _chinese(text: str) -> Iterator[Span]:
    for regex, kind in _CHINESE_LABELLED:
        for found in pattern(regex).finditer(text):
            yield *found.span(1), kind
    for house in pattern(_HOUSE).finditer(text):
        backwards = text[max(0, house.start() - 30) : house.start()][::-1]
        place = pattern(_PLACE_BACKWARDS).match(backwards)
        if place and (house[0][0] in "路街巷弄胡" or pattern("^大|[省市区县镇乡]").search(place[0])):
            yield house.start() - place.end(), house.end(), "address"
