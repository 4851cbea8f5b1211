"""calculator: bounded arithmetic on exact fractions."""

import ast
import math
import operator
import re
import statistics
import unicodedata
from collections.abc import Callable
from datetime import date
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from .base import ReviewedTool, ToolFailure
from .builtin import declare

Number = Fraction | float  # a float once a step could not be exact
MAX_CHARS = 2000
MAX_DIGITS = 4000
_MAX_BITS = int(MAX_DIGITS * math.log2(10))
_SYMBOLS = str.maketrans(
    {"×": "*", "·": "*", "⋅": "*", "∗": "*", "÷": "/", "⁄": "/", "−": "-", "–": "-", "^": "**", "π": "pi"}
    | {"{": "(", "}": ")"}
    | dict.fromkeys("€£¥", "$")
    | dict.fromkeys("`'\"", "")
)
_NUMBER = re.compile(r"(?<![\w.])(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_GROUPED = re.compile(r"(?<![\w.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)")
_SPACED = re.compile(r"(?<=\d) (?=\d{3}(?!\d))")
_SURELY_GROUPED = re.compile(r"\$ ?\d{1,3},\d{3}|\d,0\d\d")
_TAKES_SEVERAL = re.compile(r"\b(sum|min|max|median|mean|avg|average|pow|gcd|lcm|comb|log) ?$")
_ASIDE = 0xF0000  # private-use characters stand in for the brackets that have been read
_DATE = r"(\d{4}-\d\d-\d\d)\b"
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


def calculator_tool() -> ReviewedTool:
    def calculator(expression: str) -> str:
        """Do arithmetic, like (2.5+4)*3."""
        return calculate(expression)

    tool = declare(calculator, "read_only")
    tool.metadata = {"effect": "read_only", "placeholders": "refuse"}  # a sum would give a secret away
    return tool


def calculate(expression: str) -> str:
    if len(expression) > MAX_CHARS:
        raise ToolFailure(f"The expression is over {MAX_CHARS} characters. Work it out in parts.")
    try:
        text = _tidy(expression)
        if dates := re.fullmatch(rf"{_DATE} *- *{_DATE}", text):
            return str((date.fromisoformat(dates[1]) - date.fromisoformat(dates[2])).days)
        if re.search(rf"\b{_DATE}", text) and re.search(r"\d{4}-(0\d|1[0-2])-[0-3]\d\b", text):
            raise ValueError("with dates, only DATE - DATE works; to subtract numbers, put spaces round -")
        # Numbers are quoted so that Python does not round them to floats.
        tree = ast.parse(_NUMBER.sub(lambda number: f"('{number[0]}')", text), mode="eval").body
        if isinstance(tree, ast.Compare) and len(tree.ops) == 1 and type(tree.ops[0]) in _OPERATORS:
            sides = (_as_shown(_value(side)) for side in (tree.left, *tree.comparators))
            return str(_OPERATORS[type(tree.ops[0])](*sides)).lower()
        return _show(_value(tree))
    except ZeroDivisionError:
        reason = "division by zero"
    except OverflowError:
        reason = f"a number is too large (the limit is {MAX_DIGITS} digits)"
    except (RecursionError, MemoryError):
        reason = "it is too long or too deeply nested"
    except SyntaxError:
        reason = "use only numbers, + - * / ^ % and brackets, like (2.5+4)*3"
    except TypeError:
        reason = "a function got the wrong number of arguments"
    except ValueError as error:
        reason = str(error)
    raise ToolFailure(f"Cannot calculate {expression.strip()}: {reason}.")


def _tidy(expression: str) -> str:
    """From how people and small models write sums to how Python does."""
    text = re.sub("[⁰¹²³⁴-⁹⁻]+", r"^(\g<0>)", expression)
    text = re.sub(r"(\d*) ?([¼-¾⅐-⅞])", r"(0\1+\2)", text)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_SYMBOLS).lower().split())
    text = text.replace("math.", "").strip("=? ")
    text = re.sub(r"\\(times|cdot)|(?<=[\d)]) ?x ?(?=[\d($])", "*", text)
    # A label before the sum, or a guess at its result after it, is left out.
    text = re.sub(r"^[^\W\d][\w ]*=(?!=) ?|(?<![<>=!])= ?-?\$?[\d.,]+$", "", text)
    text = _without_thousands_marks(text).replace("$", "").strip()
    text = re.sub(r"√ ?([\d.]+)", r"sqrt(\1)", text).replace("√", "sqrt")
    text = re.sub(r"(?<![\w.])(\d+)!(?!=)", r"factorial(\1)", text)
    text = re.sub(r"([\d.]+) ?%(?! ?[\d(.]| -\d)", r"percent(\1)", text)
    text = text.replace(" of ", " * ").replace(" mod ", " % ")
    return re.sub(r"(?<![\w.])([\d.]+) ?(?=\(|pi\b)|(\)) ?(?=\()", r"\1\2*", text).strip()


def _without_thousands_marks(text: str) -> str:
    """Each pair of brackets is judged by its own commas, from the inside out."""
    done: list[str] = []

    def put_aside(found: re.Match[str]) -> str:
        function = _TAKES_SEVERAL.search(found.string[: found.start()].removesuffix("("))
        is_nested = found.string[: found.start()].endswith("(")
        fills_call = not is_nested or found.string.startswith(")", found.end())
        if found[1] == "[" or (function and fills_call):
            inside = _arguments(found[2], function[1] if function else "")
        else:
            inside = _ungrouped(found[2])
        done.append(found[1] + inside + found[3])
        return chr(_ASIDE + len(done) - 1)

    while found := re.search(r"([(\[])([^()\[\]]*)([)\]])", text):
        text = text[: found.start()] + put_aside(found) + text[found.end() :]
    text = _ungrouped(text)
    for number in reversed(range(len(done))):
        text = text.replace(chr(_ASIDE + number), done[number])
    return text


def _ungrouped(text: str) -> str:
    return _GROUPED.sub(lambda number: number[0].replace(",", ""), _SPACED.sub("", text))


def _arguments(text: str, function: str) -> str:
    """Commas separate arguments, unless the list shows that it also has them inside numbers."""
    if _SPACED.search(text) and "," not in text:
        raise ValueError("put commas between the arguments, and no spaces inside a number")
    grouped = _GROUPED.findall(text)
    is_spaced, is_sure = ", " in text, bool(_SURELY_GROUPED.search(text))
    is_one_number = len(grouped) == 1 and (text.count(",") == 1 or function == "log")
    if is_sure and (is_spaced or is_one_number):
        return _ungrouped(text)
    if grouped and (is_spaced or is_sure or function == "log"):
        raise ValueError(
            f"{grouped[0]} could be one number or several. "
            "Leave out thousands separators, and put a space after each comma between arguments"
        )
    return _SPACED.sub("", text)


def _value(node: ast.expr) -> Number:
    result: Number
    match node:
        case ast.Constant(value=str(digits)):
            result = _number(digits)
        case ast.Name(id="pi" | "e" as name):
            result = getattr(math, name)
        case ast.Name(id=name):
            raise ValueError(f"{name} is not a number; write its value instead")
        case ast.BinOp(left, ast.Pow(), right):
            result = _power(_value(left), _value(right))
        case ast.BinOp(left, ast.Add() | ast.Sub(), ast.Call(ast.Name("percent"))) if _value(left) > 1:
            raise ValueError("a percentage of what? Write it like 200 * (1 + 15%)")
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(left), _value(right))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(operand))
        case ast.Call(ast.Name(name), arguments, []):
            result = _call(name, arguments)
        case ast.Tuple():
            raise ValueError("give one expression, and write decimals with a point")
        case _:
            raise SyntaxError
    return _bounded(result)


def _bounded(number: Number) -> Number:
    if isinstance(number, float) and math.isfinite(number):
        return number
    if isinstance(number, float) or _bits(Fraction(number)) > _MAX_BITS:
        raise OverflowError
    return Fraction(number)


def _call(name: str, arguments: list[ast.expr]) -> Any:
    items = [
        item
        for node in arguments
        for item in (node.elts if isinstance(node, ast.List | ast.Tuple) else [node])
    ]
    if name in _OF_A_LIST:
        return _OF_A_LIST[name]([_value(item) for item in items])
    if name in _FUNCTIONS:
        return _FUNCTIONS[name](*map(_value, items))
    raise ValueError(f"there is no function {name}; there are {', '.join(sorted(_FUNCTIONS | _OF_A_LIST))}")


def _number(digits: str) -> Fraction:
    if abs(int(digits.partition("e")[2] or 0)) > MAX_DIGITS:
        raise OverflowError
    return Fraction(digits.replace("_", ""))


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _as_shown(number: Number) -> Fraction:
    """A float without the noise in its last digit."""
    return Fraction(f"{number:.15g}") if isinstance(number, float) else number


def _whole(number: Number, most: float = math.inf) -> int:
    number = _as_shown(number)
    if number.denominator != 1:
        raise ValueError(f"{_show(number)} is not a whole number")
    if abs(number) > most:
        raise OverflowError
    return number.numerator


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and isinstance(exponent, Fraction) and exponent.denominator == 1:
        if _bits(base) * abs(exponent) <= 2 * _MAX_BITS:
            exact = base**exponent.numerator
            if _bits(exact) <= _MAX_BITS:
                return exact
        # Too long to be exact, like daily interest over a century. A float base would drift.
        context = Context(prec=40, traps=[])
        return float(context.power(context.divide(base.numerator, base.denominator), exponent.numerator))
    if base < 0 and exponent % 1:
        raise ValueError("a negative number has no real root")
    return math.pow(base, exponent)


def _round(number: Number, places: Number = Fraction(0)) -> Fraction:
    """Halves go away from zero, as on an invoice."""
    scale = Fraction(10) ** _whole(places, MAX_DIGITS)
    return (1 if number >= 0 else -1) * math.floor(abs(_as_shown(number)) * scale + Fraction(1, 2)) / scale


def _show(number: Number) -> str:
    """Every digit of an exact number that ends within 30 decimals, and otherwise 15 significant ones."""
    if isinstance(number, float) and abs(number) >= 1e15:
        return f"{number:.15g}"
    number = _as_shown(number)
    whole_digits = len(str(abs(math.trunc(number))))
    ends = 10**30 % number.denominator == 0
    context = Context(prec=whole_digits + 30 if ends else max(15, whole_digits + 2))
    decimal = context.divide(Decimal(number.numerator), Decimal(number.denominator)).normalize(context)
    return f"{decimal:f}" if decimal.adjusted() > -30 else f"{decimal:e}"


_OF_A_LIST: dict[str, Callable[[list[Any]], Any]] = {
    "sum": sum,
    "min": min,
    "max": max,
    "median": statistics.median,
    **dict.fromkeys(("mean", "avg", "average"), statistics.mean),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "round": _round,
    "pow": _power,
    "int": math.trunc,
    "ln": math.log,
    "sin": lambda angle: round(math.sin(angle), 15),
    "cos": lambda angle: round(math.cos(angle), 15),
    "tan": lambda angle: round(math.tan(angle), 15),
    "percent": lambda number: number / 100,
    "factorial": lambda number: math.factorial(_whole(number, MAX_DIGITS)),
    "comb": lambda total, chosen: math.comb(_whole(total, _MAX_BITS), _whole(chosen)),
    "gcd": lambda *numbers: math.gcd(*map(_whole, numbers)),
    "lcm": lambda first, second: math.lcm(_whole(first), _whole(second)),
    **{name: getattr(math, name) for name in ("floor", "ceil", "sqrt", "exp", "log", "log2", "log10")},
    **{name: getattr(math, name) for name in ("asin", "acos", "atan", "radians", "degrees")},
}
