"""Answers that say in other words what a tool gave or did."""

import calendar

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.evidence import check_answer
from support.ledgers import numbered, read, step, wrote


def is_backed(answer, task, *steps):
    return check_answer(answer, numbered(*steps), turn=1, user_texts=[task], task=task).backed


def queried(result):
    return step("sql", {"query": "SELECT * FROM 'fuel.csv'"}, result)


@given(
    st.integers(1, 12),
    st.sampled_from(["month(date) | sum\n{} | 3531", "m | sum\n2025-{:02} | 3531", "signed: 2025-{:02}-14"]),
)
def test_a_month_is_backed_by_its_number_and_no_other_is(month, result):
    source, other = queried(result.format(month)), month % 12 + 1
    assert is_backed(f"It was in {calendar.month_name[month]}.", "When?", source)
    assert is_backed(f"是{month}月。", "哪个月？", source)
    assert not is_backed(f"It was in {calendar.month_name[other]}.", "When?", source)
    assert not is_backed(f"是{other}月。", "哪个月？", source)


def test_a_month_must_be_the_querys_and_its_figures():
    table = queried("date | litres\n2025-02-01 | 317\n2025-03-01 | 234")
    assert not is_backed("It was in March.", "When?", table, queried("month | sum\n2 | 3531"))
    assert is_backed("In March we bought 234 litres.", "How much?", table)
    assert not is_backed("In March we bought 317 litres.", "How much?", table)


def test_a_number_of_months_is_no_month():
    assert not is_backed("It was in February.", "When?", queried("months_left | sum\n2 | 3531"))


@pytest.mark.parametrize(
    ("rate", "factor"),
    [("八五折", 0.85), ("85折", 0.85), ("8.5 折", 0.85), ("七折", 0.7), ("三成", 0.3), ("三成半", 0.35)],
)
def test_a_chinese_rate_is_the_source_of_its_factor(rate, factor):
    def priced(factor):
        price = round(2680 * factor)
        steps = read("登山包 2680元"), step("calculator", f"2680 * {factor}", str(price))
        return is_backed(f"是{price}元。", f"登山包按{rate}是多少钱？", *steps)

    assert priced(factor) and not priced(0.55)


@pytest.mark.parametrize("source", ["折扣：8.5", "折扣：0.85", "会员可八五折购买", "按85%收费"])
def test_a_discount_is_found_in_any_spelling(source):
    assert is_backed("打8.5折。", "打几折？", read(source))
    assert not is_backed("打7.5折。", "打几折？", read(source))


@pytest.mark.parametrize("words", ["周五折扣最大", "格式统一成“年月日”", "做法一成不变"])
def test_other_words_hold_no_rate(words):
    assert not is_backed("是10%或50%。", "多少？", read(words))


@pytest.mark.parametrize(
    ("answer", "task"),
    [
        ("I created {}.", "Create {} for the closure."),
        ("{} contains chalk and tape, each on a separate line.", "Put chalk and tape in {}."),
        ("{} 中的价格改为72元。", "把 {} 的价格改成72元"),
    ],
)
@pytest.mark.parametrize(("name", "other"), [("closure.txt", "close.txt"), ("通知.txt", "公告.txt")])
def test_a_write_is_the_receipt_for_its_own_file_only(answer, task, name, other):
    def after_writing(path):
        return is_backed(answer.format(name), task.format(name), wrote(path, "chalk\ntape\n价格：72元"))

    assert after_writing(name) and not after_writing(other)


def test_writing_a_guess_down_does_not_answer_a_question():
    assert not is_backed("a.txt contains rope.", "What is in a.txt?", wrote("a.txt", "rope"))


@pytest.mark.parametrize(
    ("task", "answer"), [("At 15% off?", "15% off $2680 is ${}."), ("打八五折呢？", "2680元打八五折是{}元。")]
)
def test_a_discounted_price_is_recomputed(task, answer):
    price = read("Bag: 2680")
    assert is_backed(answer.format(2278), task, price) and not is_backed(answer.format(2178), task, price)


def test_tenths_are_the_same_in_any_sentence():
    assert is_backed("占三成。", "多少用户续费？", read("三成用户续费"))
    assert is_backed("占30%。", "多少用户续费？", read("三成用户续费"))
    assert not is_backed("占40%。", "多少用户续费？", read("三成用户续费"))
