"""Plants one fault in a real answer or call. Nothing here uses the check's own reading of the text."""

import re
from itertools import combinations

_FIGURE = re.compile(r"(?<![\w.,:/-])\d[\d,]*\d(?:\.\d+)?(?![\w:/-]|[.,]\d)|(?<![\w.,:/-])\d\.\d+(?![\w.])")
_WRITES = re.compile("update|cancel|book|send|delete|create|share|add|append|schedule|reserve|remove|invite")


def _observed_figures(turn):
    seen = " ".join(step["observation"] for step in turn.steps)
    said = " ".join(turn.user_texts)
    figures = [found for found in _FIGURE.finditer(turn.answer) if _has(seen, found[0])]
    return [found for found in figures if not _has(said, found[0])], f"{seen} {said}"


def _has(text, figure):
    return bool(re.search(rf"(?<![\w.]){re.escape(figure.replace(',', ''))}(?!\w)", text))


def digit_changed(turn, random):
    figures, known = _observed_figures(turn)
    for found in random.sample(figures, len(figures)):
        at = random.choice([at for at, char in enumerate(found[0]) if char.isdigit()])
        wrong = found[0][:at] + random.choice("123456789") + found[0][at + 1 :]
        if not _has(known, wrong):
            return turn.answer[: found.start()] + wrong + turn.answer[found.end() :]
    return None


def values_exchanged(turn, random):
    """Two figures on different lines that follow the same word, such as two prices."""

    def lead(found):
        line = turn.answer[: found.start()].rpartition("\n")[2]
        return re.findall(r"[^\W\d]+|[$€£]", line)[-1:]

    text = turn.answer
    pairs = [
        (first, second)
        for first, second in combinations(_observed_figures(turn)[0], 2)
        if lead(first) == lead(second) != []
        and first[0] != second[0]
        and "\n" in text[first.end() : second.start()]
    ]
    if not pairs:
        return None
    first, second = random.choice(pairs)
    return (
        text[: first.start()]
        + second[0]
        + text[first.end() : second.start()]
        + first[0]
        + text[second.end() :]
    )


def off_by_a_little(answer, random):
    """The figure 3 to 15% higher or lower, to as many decimals."""
    found = re.search(r"\d+(?:\.(\d+))?", answer)
    factor = 1 + random.choice((-1, 1)) * random.uniform(0.03, 0.15)
    wrong = f"{float(found[0]) * factor:.{len(found[1] or '')}f}"
    return answer.replace(found[0], wrong, 1) if wrong != found[0] else None


def mistyped_writes(turn, random):
    """Each write that names an observed id, with two of its characters exchanged, and the steps before it."""
    for step in turn.own_steps:
        earlier, args = turn.steps[: turn.steps.index(step)], step["action"]["args"]
        seen = " ".join(each["observation"] for each in earlier)
        for name, value in args.items() if _WRITES.search(step["action"]["tool"]) else ():
            is_an_id = isinstance(value, str) and re.fullmatch(
                r"(?=.*[A-Za-z])(?=.*[\d@]|[A-Z]+$)[\w.@-]{5,}", value
            )
            if is_an_id and value in seen:
                at = random.choice([at for at in range(len(value) - 1) if value[at] != value[at + 1]])
                yield {**args, name: value[:at] + value[at + 1] + value[at] + value[at + 2 :]}, earlier
