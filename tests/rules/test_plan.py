import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.plan import Part, PlanError, order_parts, read_plan

PLAN = '[{"id": "a", "task": "Read"}, {"id": "b", "task": "Sum", "needs": ["a"], "risky": true, "cost": 3}]'


@pytest.mark.parametrize(
    "text",
    [
        PLAN,
        f'{{"parts": {PLAN}}}',
        f'Given {{the task}} and ["x"], here it is:\n```json\n{{"plan": {{"steps": {PLAN}}}}}\n```\nSee [1].',
        f'<think>[{{"id": "z", "task": "No"}}]</think>{PLAN}',
        "[{ID: 'a', description: 'Read', depends_on: 'none'},\n"
        " {ID: 'b', description: 'Sum', dependsOn: 'A', risk: 'high', effort: 'high'},]",
    ],
)
def test_json_in_its_many_forms(text):
    assert read_plan(text) == [Part("a", "Read"), Part("b", "Sum", ("a",), True, 3)]


@pytest.mark.parametrize(
    "text",
    [
        "Plan:\n1. Read it\n2. Sum\nThat is all.",
        "1) **Read**\n   it\n2) Sum",
        "Step 1: Read it\nStep 2: Sum",
        "1、Read it\n2、Sum",
        '["Read it", "Sum"]',
        '[{"step": 1, "task": "Read it"}, {"step": 2, "task": "Sum", "deps": ["Step 1"]}]',
    ],
)
def test_numbered_parts_follow_one_another(text):
    assert read_plan(text) == [Part("1", "Read it"), Part("2", "Sum", ("1",))]


def test_json_inside_a_numbered_part_is_text():
    parts = read_plan('1. Write [{"a": 1}] to x.json\n2. Check the keys ["a"]')
    assert [part.task for part in parts] == ['Write [{"a": 1}] to x.json', 'Check the keys ["a"]']


@pytest.mark.parametrize(
    ("text", "correction"),
    [
        ("", "empty"),
        ('{"parts": []}', "empty"),
        (PLAN[:-20], "cut off"),
        ('[{"id": "a"}]', "no task"),
        ('[{"id": "a", "task": "x"}, {"id": "a", "task": "y"}]', 'id "a"'),
        ('[{"id": "a", "task": "x", "needs": ["q"]}]', 'needs "q"'),
        ('[{"id": "a", "task": "x", "needs": ["a"]}]', "cycle: a needs a"),
    ],
)
def test_a_bad_plan_gets_its_correction(text, correction):
    with pytest.raises(PlanError, match=correction):
        read_plan(text)


def test_a_cycle_is_named_in_its_direction():
    with pytest.raises(PlanError, match="a needs b needs c needs a"):
        order_parts([Part("a", "", ("b",)), Part("b", "", ("c",)), Part("c", "", ("a",))])


def test_needs_then_risk_then_cost_then_as_written():
    parts = [
        Part("dear", "", cost=5),
        Part("first", "", cost=2),
        Part("second", "", cost=2),
        Part("waits", "", ("first",), risky=True),
        Part("risky", "", risky=True, cost=9),
    ]
    assert [part.id for part in order_parts(parts)] == ["risky", "first", "waits", "second", "dear"]


@given(st.lists(st.tuples(st.sets(st.integers(0, 9)), st.booleans(), st.integers(1, 4)), min_size=1))
def test_every_part_comes_once_and_after_its_needs(rows):
    parts = [
        Part(str(n), "", tuple(str(need) for need in needs if need < n), risky, cost)
        for n, (needs, risky, cost) in enumerate(rows)
    ]
    done = []
    for part in order_parts(parts[::-1]):
        assert set(part.needs) <= set(done)
        done.append(part.id)
    assert sorted(done) == sorted(part.id for part in parts)


@given(st.integers(0, len(PLAN)), st.text(max_size=5))
def test_a_damaged_plan_is_read_or_corrected(at, noise):
    with contextlib.suppress(PlanError):
        assert read_plan(PLAN[:at] + noise + PLAN[at + 1 :])
