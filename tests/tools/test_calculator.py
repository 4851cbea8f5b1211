from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.tools import ToolFailure
from react_loop.tools.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("0.1 + 0.2", "0.3"),
        ("1,204.50 × 3 =", "3613.5"),
        ("$1,000,000 / 8", "125000"),
        ("2^10 - 3²", "1015"),
        ("（１２＋３）÷４", "3.75"),
        ("12 x 4", "48"),
        ("1/3*3", "1"),
        ("2/3", "0.666666666666667"),
        ("2**100", "1267650600228229401496703205376"),
        ("15% of 200", "30"),
        ("200 * (1 + 15%)", "230"),
        ("200 * 15% - 5", "25"),
        ("17 % 5", "2"),
        ("2(3+4)", "14"),
        ("007 + 1e3", "1007"),
        ("max(100,200)", "200"),
        ("round(mean(120,135,150), 1)", "135"),
        ("mean([120,135,150]) + mean((120,135,150)) + 1,000", "1270"),
        ("max(100,200) + min(1, 2)", "201"),
        ("max((1,200 + 3), sqrt(1,600))", "1203"),
        ("sum(1,000, 2,500)", "3500"),
        ("sum($1,200, $950) x $2", "4300"),
        ("log(1,000)", "6.90775527898214"),
        ("sum([1, 2.5]) + 1,000", "1003.5"),
        ("round(2.675, 2)", "2.68"),
        ("round(1,234.567, 1)", "1234.6"),
        ("math.sqrt(16) + log10(1000)", "7"),
        ("sqrt(2)^2", "2"),
        ("sin(pi)", "0"),
        ("log(1000, 10)", "3"),
        ("total = 1 204.5 * 2 = 2400", "2409"),
        ("0.1 * 3 == 0.3", "true"),
        ("5!", "120"),
        ("1½ * 2", "3"),
        ("round(1.0001^36500, 12)", "38.467645531151"),
        ("1874 > 1902", "false"),
        ("2024-03-01 - 2024-02-01", "29"),
        ("1000-50-25", "925"),
    ],
)
def test_results(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("1/0", "division by zero"),
        ("9**9**9**9", "too large"),
        ("1e999999999", "too large"),
        ("factorial(10**9)", "too large"),
        ("round(1, 10**9)", "too large"),
        ("price * 2", "price is not a number"),
        ("open(1)", "no function open"),
        ("(1).real", "use only numbers"),
        ("1,5 + 2", "decimals with a point"),
        ("mean(120,135, 150)", "120,135 could be one number or several"),
        ("max(1,200, 950)", "1,200 could be one number or several"),
        ("sum(1,000,2,500)", "could be one number or several"),
        ("log(1,200)", "could be one number or several"),
        ("mean(120 135 150)", "put commas between"),
        ("200 + 15%", "percentage of what"),
        ("2024-03-01 + 30", "with dates"),
        ("", "use only numbers"),
        ("1+" * 2000, "2000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(expression, cause):
    with pytest.raises(ToolFailure, match=cause):
        calculate(expression)


@given(*[st.decimals(-(10**9), 10**9, places=4)] * 2)
def test_decimals_are_exact(a, b):
    assert Decimal(calculate(f"{a:,f} * {b:f} + {a:f}")) == a * b + a


@given(st.lists(st.sampled_from([*"0129.,+-*/^%!()[]e x'\\\0", "max(", "sqrt(", "pi", "999"])))
def test_any_input_gives_a_number_or_a_reason(pieces):
    try:
        assert Decimal(calculate("".join(pieces))).is_finite()
    except ToolFailure as failure:
        assert str(failure).startswith("Cannot calculate")


@given(st.lists(st.integers(1, 2000), min_size=2), st.sampled_from([",", ", ", "，"]))
def test_commas_between_arguments_separate_them(numbers, comma):
    assert calculate(f"round(sum({comma.join(map(str, numbers))}), 1)") == str(sum(numbers))
