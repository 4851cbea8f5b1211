"""Small whole numbers, in digits or in English or Chinese words."""

import re

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENGLISH = (
    {word: value for value, word in enumerate(_SMALL.split())}
    | {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
    | {"single": 1, "once": 1, "twice": 2}
)
_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "兩": 2}
_UNITS = {"十": 10, "百": 100, "千": 1000}
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 1000}
_WORD = "|".join([*_ENGLISH, *_FACTORS])

NUMBER = (
    rf"(?:[0-9]{{1,3}}(?:,[0-9]{{3}}){{1,2}}|[0-9]{{1,9}}|[{''.join(_DIGITS | _UNITS)}]{{1,7}}"
    rf"|(?:a )?(?:{_WORD})\b(?:[ -](?:and )?(?:{_WORD})\b){{0,3}})"
)
# In running text, where "once", 一起 and 千万 are no numbers.
SPELLED = (
    rf"(?:{'|'.join([*_SMALL.split(), *_TENS.split()])})\b(?:[ -](?:{_WORD})\b){{0,3}}"
    r"|[一二两三四五六七八九十](?:[零一二两三四五六七八九十百千]|万(?=[零一二两三四五六七八九])){0,14}"
)


def read_number(text: str) -> int:
    """The value of a text that matches NUMBER or SPELLED."""
    if text[0] in "0123456789":
        return int(text.replace(",", ""))
    high, myriad, low = text.partition("万")
    if myriad:
        return read_number(high) * 10_000 + read_number(low)
    total = digit = 0
    for word in re.findall(r"[a-z]+|\S", text.lower()):
        if word in _FACTORS:
            total = max(total, 1) * _FACTORS[word]
        elif word in _UNITS:
            total, digit = total + max(digit, 1) * _UNITS[word], 0
        else:
            total, digit = total + _ENGLISH.get(word, 0), _DIGITS.get(word, 0)
    return total + digit
