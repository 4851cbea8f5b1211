"""The sums that a model does in its head, done again. The words choose the operation, never the result."""

import ast
import operator
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ..text import regex
from .findings import Finding, contradicted
from .reading.sources import Fact, Place
from .reading.units import converted, measures
from .reading.values import Value, shown
from .subjects import Subject

_CUES = {
    "mean": r"\b(?:average|mean)|平均|均值",
    "sum": r"\b(?:total\w*|sum|in all|combined|altogether|together|overall|both|comes? to|aggregate"
    r"|cumulative)\b"
    r"|[共总]|合计|之和|加起来",
    "difference": r"\b(?:chang|differ|[id][ne]creas|more\b|less\b|fewer|higher|lower|sav(?:e|ing)|remain"
    r"|left\b|extra"
    r"|additional|r[io]se|f[ae]ll|gr[eo]w|drop|declin|reduc|gain|up\b|down\b|net\b|exclud"
    r"|refund|exceed|cheaper"
    r"|[a-z]+er than|short|gap|old\b|age\b|improv|variance|after\b)|[差增减升降涨跌剩余]"
    r"|[多少高低]了|变化|比",
    "product": r"\b(?:total\w*|each|per|for|costs?|times|tax|discount|off|tip|interest)\b"
    r"|[共总每乘税折]|合计",
    "ratio": r"\b(?:ratio|proportion|percent\w*|share|margin|rate|per|each|times|fraction|turnover"
    r"|return on)\b"
    r"|[占率倍每]|比例|比重",
}
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_RISES = r"\b(?:rose|risen|grew|grown|increased?|up|climbed|gained)\b|增[长加]|上[升涨]|提高"
_FALLS = r"\b(?:fell|fallen|dropped|declined?|decreased?|down|shrank)\b|减少|下[降跌滑]|降低"
_EQUALS = r"[=≈][ *~]*(?:about |approximately )?$"
# Between two operands: emphasis, "/day", an aside, a word, or any other character that is no sign.
_NO_SIGN = r"\*\*|/ ?[a-z]+|\([a-z ]+\)|[a-z]{2,}(?:-[a-z]+)*|[^-+*/×÷x·()\[\]]"
_SIGNS = str.maketrans("×x·÷[]", "***/()")
_LONGEST_RUN = 6


class Operand(NamedTuple):
    value: Value
    place: Place | None
    fact: Fact | None = None


class Result(NamedTuple):
    number: float
    operation: str
    operands: Sequence[Operand]
    form: str  # with {} for each operand

    def formula(self) -> str:
        mixed = len({operand.value.scale for operand in self.operands}) > 1
        numbers = [shown(each.value.amount if mixed else each.value.number) for each in self.operands]
        return f"{self.form.format(*numbers)} = {shown(self.number)}"


def operations(text: str, claimed: Value) -> set[str]:
    asked = {name for name, cue in _CUES.items() if regex(cue).search(text)}
    return asked | {"ratio", "difference"} if claimed.unit == "%" else asked


def direction_of(text: str) -> bool | None:
    """Whether the text says that something went up. None if it says neither, or both."""
    rises, falls = bool(regex(_RISES).search(text)), bool(regex(_FALLS).search(text))
    return None if rises == falls else rises


def agrees(claimed: Value, number: float, scales: set[float], slack: float = 0) -> bool:
    """Whether it is the number to the digits shown, in any of the scales that the operands may be in."""
    room = max(claimed.step / 2, slack) * (1 + 1e-9)
    return any(
        abs(abs(claimed.number) - abs(number) * factor) <= room
        for factor in {1, *(scale / claimed.scale for scale in scales)}
    )


def of_pair(first: Operand, second: Operand, asked: set[str], claimed: Value) -> Iterator[Result]:
    a, b = _numbers((first, second))
    pair, reverse = (first, second), (second, first)
    units = [each.value.unit for each in pair]
    alike = len(set(units) - {""}) < 2 and (units[0] == "%") == (units[1] == "%")
    if alike and (claimed.unit != "%" or "%" in units or max(abs(a), abs(b)) <= 100):
        if "difference" in asked:
            yield Result(b - a, "difference", reverse, "{} - {}")
        yield from of_all(pair, asked)
    for (x, y), order in (((a, b), pair), ((b, a), reverse)):
        if not y:
            continue
        if "ratio" in asked and claimed.unit != "%":
            yield Result(x / y, "ratio", order, "{} / {}")
        elif "ratio" in asked and alike:
            yield Result(x / y * 100, "ratio", order, "{} / {} × 100")
        if "difference" in asked and claimed.unit == "%" and alike:
            yield Result((x - y) / y * 100, "difference", order, "({0} - {1}) / {1} × 100")
        if order[1].value.unit == "%" and not alike and claimed.unit != "%" and asked:
            yield Result(x * y / 100, "product", order, "{} × {}%")
            yield Result(x * (1 + y / 100), "product", order, "{} × (1 + {}%)")
            yield Result(x * (1 - y / 100), "product", order, "{} × (1 - {}%)")
    if (
        "product" in asked
        and claimed.unit != "%"
        and "%" not in units
        and not (units[0] and units[0] == units[1])
    ):
        yield Result(a * b, "product", pair, "{} × {}")


def of_all(operands: Sequence[Operand], asked: set[str]) -> Iterator[Result]:
    total = sum(_numbers(operands))
    form = (
        " + ".join(["{}"] * len(operands)) if len(operands) <= 12 else f"{{}} + {{}} + ... ({len(operands)})"
    )
    if "sum" in asked:
        yield Result(total, "sum", operands, form)
    if "mean" in asked:
        yield Result(total / len(operands), "mean", operands, f"({form}) / {len(operands)}")


def of_series(operands: Sequence[Operand], asked: set[str], claimed: Value) -> Iterator[Result]:
    """Of any two, and of any unbroken run."""
    for first, second in combinations(operands, 2):
        yield from of_pair(first, second, asked, claimed)
    for length in range(3, min(len(operands), _LONGEST_RUN) + 1):
        for start in range(len(operands) - length + 1):
            yield from of_all(operands[start : start + length], asked)


def of_bill(items: Sequence[Operand], counts: Sequence[Operand]) -> Iterator[Result]:
    """Some of the amounts added up, perhaps for each of several people or days."""
    for size in range(1, min(len(items), 4) + 1):
        for chosen in combinations(items, size):
            total, form = sum(_numbers(chosen)), " + ".join(["{}"] * size)
            if size > 1:
                yield Result(total, "sum", chosen, form)
            for count in counts if size < 3 else ():
                product = f"({form}) × {{}}" if size > 1 else "{} × {}"
                yield Result(total * count.value.number, "product", (*chosen, count), product)


def conversions(operand: Operand, unit: str, into: str) -> Iterator[Result]:
    if unit != into and measures(unit) == measures(into) != "":
        for number in converted(operand.value.amount, unit, into):
            yield Result(number, "conversion", (operand,), f"{{}} {unit} -> {into}")


def worked_out(subject: Subject) -> Finding | None:
    """The verdict on a figure that follows its own working: "36 × 47.50 = 1,710"."""
    claimed, text = subject.value, subject.answer.folded
    equals = regex(_EQUALS).search(subject.before)
    is_an_operand = regex(r"[a-z ]{0,12}[-+*/×÷x] ?[$€£(]*\d").match(text, claimed.end)
    if not equals or is_an_operand:
        return None
    end = claimed.start - len(equals[0])
    left = text[max(subject.sentence.line.span[0], end - 300) : end]
    start = end - len(regex(r"[=≈:，]|, ").split(left)[-1])
    operands = [value for value in subject.mentions.values([(start, end)]) if value.kind == "number"]
    edges = [start, *(edge for value in operands for edge in (value.start, value.end)), end]
    gaps = [text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)]
    signs = [regex(_NO_SIGN).sub("", gap).translate(_SIGNS) for gap in gaps]
    in_full = [value.amount / 100 if value.unit == "%" else value.amount for value in operands]
    # The model may have rounded on the way.
    is_rounded = claimed.step < 1 or claimed.scale > 1 or any(value.step < 1 for value in operands)
    slack = max(claimed.step, abs(claimed.number) * 0.005) if is_rounded else subject.leeway
    formulas = []
    for numbers in ([value.number for value in operands], in_full):
        expression = "".join(f"{sign} {shown(number)} " for sign, number in zip(signs, numbers, strict=False))
        result = _evaluated(expression + signs[-1])
        if result is not None:
            formulas.append(f"{_tidy(expression + signs[-1])} = {shown(result)}")
            if agrees(claimed, result, {1, 1e-3, 1e3, 1e6, 100 if claimed.unit == "%" else 1}, slack):
                return Finding(subject.span, "derived", None, formulas[-1])
    units = {value.unit for value in (*operands, claimed)} - {"", "%"}
    has_more_to_it = any(value.is_year for value in operands) or regex("[a-wyz^]").search("".join(gaps[1:]))
    if formulas and len(units) < 2 and not has_more_to_it:
        return contradicted(subject.span, None, "sum", formulas[0])
    return None


def _tidy(expression: str) -> str:
    spaced = regex(r"(?<=[\d)]) ?([-+*/])").sub(r" \1 ", expression).replace("*", "×")
    return " ".join(spaced.split()).replace("( ", "(").replace(" )", ")")


def _evaluated(expression: str) -> float | None:
    """The value of plain arithmetic that has at least one operation."""
    try:
        tree = ast.parse(expression.strip(), mode="eval").body
        return _value_of(tree) if isinstance(tree, ast.BinOp) else None
    except (SyntaxError, ValueError, ArithmeticError, RecursionError):
        return None


def _value_of(node: ast.expr) -> float:
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return float(node.value)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_value_of(node.operand)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        return float(_OPERATORS[type(node.op)](_value_of(node.left), _value_of(node.right)))
    raise ValueError("not arithmetic")


def _numbers(operands: Sequence[Operand]) -> list[float]:
    is_mixed = len({operand.value.scale for operand in operands}) > 1
    return [operand.value.amount if is_mixed else operand.value.number for operand in operands]
