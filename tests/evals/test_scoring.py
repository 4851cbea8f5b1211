import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.evals.scoring import exact_match, f1, wilson_interval


@pytest.mark.parametrize(
    ("answer", "gold", "same"),
    [
        ("The Beatles.", "beatles", True),
        ("“U.S. Navy”", "US Navy", True),
        ("北京 大学。", "北京大学", True),
        ("１２个", "12 个", True),
        ("1,204.50", "1204.5", True),
        ("12.0", "12", True),
        ("1.5", "15", False),
        ("-3", "3", False),
        ("100", "10", False),
        ("A", "the", False),
        ("", "?", False),
        ("It is Oslo", "Oslo", False),
    ],
)
def test_exact_match(answer, gold, same):
    assert exact_match(answer, gold) is same


def test_f1_counts_words_and_chinese_characters():
    assert f1("It is Oslo", "Oslo") == 0.5
    assert f1("北京", "北京大学") == pytest.approx(2 / 3)
    assert f1("no idea", "no") == 0


@given(st.text(), st.text())
def test_f1_is_a_symmetric_proportion(one, other):
    assert 0 <= f1(one, other) == f1(other, one) <= 1
    assert f1(one, one) == 1


def test_the_wilson_interval_has_its_textbook_values():
    assert wilson_interval(5, 10) == pytest.approx((0.2366, 0.7634), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert wilson_interval(10, 10)[1] == 1
