"""Each claim's kind, place and formula, and which of them are sent back."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_loop.rules.evidence import check_answer
from support.ledgers import failed, numbered, read, step, wrote

FLIGHTS = '[{"flight":"HAT069","price":121,"dep":"09:00"},{"flight":"HAT083","price":100,"dep":"14:30"}]'
INVOICES = "invoice,due,status\nA-11,900,open\nA-12,1240,paid\nA-13,75,open"
REVENUE = "year,revenue\n2023,840\n2024,945"
ORDER = "Order 1187: 36 oak shelves at 47.50 euros each."
GREEN = step("shell", "pytest", "14 passed in 0.2s")
EDIT = step("edit_file", {"path": "a.py", "old": "x - 1", "new": "x + 1"}, "Changed a.py")


def check(answer, *steps, task="Look it up.", turn=1, **options):
    ledger = numbered(*(read(item) if isinstance(item, str) else item for item in steps))
    return check_answer(answer, ledger, turn=turn, user_texts=[task], task=task, **options)


def kinds(result):
    return {claim["text"]: claim["kind"] for claim in result.claims}


def test_every_kind_of_claim():
    answer = (
        "For 3500 miles, HAT069 is $100. HAT083 leaves at 14:30, 5.5 hours after 09:00. Gate 77. Try SPF 30."
    )
    result = check(answer, FLIGHTS, task="I fly 3500 miles.")
    assert (
        kinds(result).items()
        >= {
            "3500 miles": "given",
            "$100": "contradicted",
            "14:30": "observed",
            "5.5 hours": "derived",
            "77": "unfound",
            "30": "own",
        }.items()
    )
    assert all(answer[slice(*claim["span"])] == claim["text"] for claim in result.claims)
    [fault] = result.faults
    assert "$100" in fault
    assert "121" in fault
    assert len(check(answer, FLIGHTS, task="I fly 3500 miles.", strict=True).faults) > 2


@pytest.mark.parametrize(
    ("answer", "observation", "task", "formula"),
    [
        ("They cost €1,710.00 in total.", ORDER, "What do they cost?", "47.5 = 1710"),
        ("Revenue rose 12.5%.", REVENUE, "How did it change?", "(945 - 840) / 840 × 100 = 12.5"),
        ("营收同比增长12.5%。", "年份,营收\n2023,840\n2024,945", "变化如何？", "= 12.5"),
        ("2,215 in all.", INVOICES, "What is due?", "900 + 1240 + 75 = 2215"),
        ("The open ones total 975.", INVOICES, "What is due?", "900 + 75 = 975"),
        ("738.33", INVOICES, "What is the average?", "(900 + 1240 + 75) / 3"),
        ("2 are open.", INVOICES, "How many?", "count = 2"),
        ("(840 + 945) / 2 = 892.5", REVENUE, "Work it out.", "(840 + 945) / 2 = 892.5"),
        ("A-12 has the highest due.", INVOICES, "Which?", "max(900, 1240, 75) = 1240"),
        ("It is 26.1 miles.", "Distance: 42 km", "How far?", "42 km"),
        ("It is 22°C (72°F).", "22°C, sunny", "How warm?", "= 71.6"),
        ("It is 1.5 MB.", '{"size_bytes": 1572864}', "How big?", "= 1.5"),
        ("You stay 6 nights.", '{"in": "2025-03-03", "out": "2025-03-09"}', "How long?", "= 6"),
        ("For two people HAT083 costs $200.", FLIGHTS, "How much?", "100 × 2 = 200"),
    ],
)
def test_a_sum_done_in_the_head_is_derived(answer, observation, task, formula):
    result = check(answer, observation, task=task)
    assert result.backed
    assert any(formula in claim["formula"] for claim in result.claims if claim["kind"] == "derived")


@pytest.mark.parametrize(
    ("answer", "observation", "told"),
    [
        ("HAT083 costs $121.", FLIGHTS, "has 100"),
        ("HAT069:\n- Departs: 14:30\n\nHAT083:\n- Departs: 09:00", FLIGHTS, "has 09:00"),
        ("| Flight | Price |\n|---|---|\n| HAT069 | 100 |\n| HAT083 | 121 |", FLIGHTS, "has 121"),
        ("HAT069 costs $127.", FLIGHTS, "has 121"),
        ("Take HAT096.", FLIGHTS, "has HAT069"),
        ("South sold 101 in Q2.", "region,Q1,Q2,Q3\nNorth,120,131,140\nSouth,95,98,101", "has 98"),
        ("Ritz is rated 4.2.", "- name: Ritz\n  rating: 4.8\n- name: Savoy\n  rating: 4.2", "has 4.8"),
        ("Ritz is rated 4.2.", "{'Ritz': 'Rating: 4.8\\nNice', 'Savoy': 'Rating: 4.2\\nOld'}", "has 4.8"),
        ("HAT083 costs $121.", json.dumps({"text": json.dumps({"text": FLIGHTS})}), "has 100"),
        ("Ann has 12.", "[('Ann', 40), ('Bob', 12)]", "has 40"),
        ("Ann holds 12 crates.", "Bob holds 12 crates. Ann holds 40 crates.", "has 40"),
        ("北京人口2487万。", "北京人口2189万，上海人口2487万。", "2189万"),
        ("Ann is an admin.", '[{"name":"Ann","role":"guest"},{"name":"Bob","role":"admin"}]', "guest"),
        ("It is 42 miles away.", "Distance: 42 km", "unit"),
        ("It weighs 5 lb.", "weight_kg: 5", "unit"),
        ("It costs $40.", "Price: €40", "unit"),
        ("It is due on May 3, 2024.", "Issued 25/02/2024\nDue 05/03/2024", "05/03/2024"),
        ("They total 2,251.", INVOICES, "= 2215"),
        ("A-11 and A-12 total 2,170.", INVOICES, "= 2140"),
        ("36 × 47.50 = 1,810", ORDER, "= 1710"),
        ("Revenue fell 12.5%.", REVENUE, "direction"),
        ("Revenue fell from 840 to 945.", REVENUE, "direction"),
        ("A-11 has the highest due, at 900.", INVOICES, "= 1240"),
        ("The ticket is refundable.", "refundable: no", "refundable: no"),
        ("The ticket is refundable.", "The ticket is not refundable.", "not refundable"),
    ],
)
def test_what_the_facts_contradict_is_sent_back_with_the_fact(answer, observation, told):
    result = check(answer, observation, task="Well?")
    assert "contradicted" in kinds(result).values()
    assert any(told in fault for fault in result.faults)


@pytest.mark.parametrize(
    "answer",
    [
        "HAT069 and HAT083 cost $121 and $100.",
        "I would take HAT083 over the $121 option.",
        "With the $30 bag fee HAT083 comes to $130.",
        "HAT083 leaves at 14:30. Be at the gate by 13:30.",
        "## Option 1\n1. HAT069 from Atlanta (ATL), $121\n\n```\nhome --> gate 12\n```",
        "The new total is $221, or 2024 - 2023 = $21 more.",
    ],
)
def test_sound_work_is_never_sent_back(answer):
    assert check(answer, FLIGHTS).faults == []


def test_a_line_number_is_no_records_value():
    found = step("grep", "flake8|120", "setup.cfg:8: [flake8]\nsetup.cfg:9: max-line-length = 120")
    assert check("flake8 allows 120 columns.", found).backed


def test_a_year_that_the_observation_leaves_out_must_be_one_that_it_has():
    plans = "Holiday 2024\nJune 13: hiking"
    assert check("You hike on June 13, 2024.", plans).backed
    assert not check("You hike on June 13, 2021.", plans).backed


def test_what_was_cut_or_redacted_is_not_held_against_the_answer():
    assert check("It is big.docx.", read("a.docx\n[cut]", stored="key")).faults == []
    links = "Ann: [REDACTED:token_abcdef]\nBob: [REDACTED:token_ghijkl]"
    assert "token" not in str(kinds(check("Ann has [REDACTED:token_ghijkl].", links)))


def test_a_bare_yes_is_held_against_the_field_that_was_asked_about():
    task = "Is the ticket refundable?"
    assert check("Yes [step 1].", "refundable: no", task=task).faults
    assert check("No.", "refundable: no", task=task).backed


def test_each_occurrence_has_its_own_place():
    observation = '{"note": "caf\\u00e9", "stock": "17 bolts, 17 nuts"}'
    claims = check("1. 17 nuts\n2. 17 bolts", observation).claims
    assert [claim["text"] for claim in claims] == ["17", "17"]
    assert [("nuts" in claim["quote"], "bolts" in claim["quote"]) for claim in claims] == [(1, 0), (0, 1)]
    assert all(observation.startswith(claim["quote"], claim["at"]) for claim in claims)


def test_a_reviewers_arguments_are_given():
    lookup = step("stock", {"query": "bin 7731"}, "4417 bolts")
    assert kinds(check("Bin 7731 has 4417.", lookup))["7731"] == "unfound"
    assert kinds(check("Bin 7731 has 4417.", {**lookup, "edited": True}))["7731"] == "given"


def test_a_follow_up_is_checked_against_earlier_turns():
    right = check("47.50 euros each.", ORDER, task="And the price?", turn=2)
    assert (right.backed, right.direct, right.claims[0]["turn"]) == (True, False, 1)
    assert not check("99.90 euros each.", ORDER, task="And the price?", turn=2).backed
    assert check("You are welcome.", ORDER, task="Thanks!", turn=2).direct
    assert check("In 1945.", ORDER, task="When did the war end?", turn=2).direct


def test_a_value_is_found_however_long_ago_it_was_seen():
    later = [read(f"page {n} is blank", turn=n, n=1) for n in range(2, 300)]
    result = check("The shelves are €47.50.", read(ORDER), *later, turn=300)
    assert [(item["turn"], item["claim"]) for item in result.evidence] == [(1, "€47.50")]


@pytest.mark.parametrize(
    "answer",
    [
        "I fixed it and the tests pass.",
        "I've sent the email to Bob.",
        "I have fixed add.py:\n```python\nreturn a + b\n```",
        "Done.",
        "已为您取消订单。",
    ],
)
def test_success_with_no_step_is_sent_back(answer):
    result = check(answer, task="Fix add.py and tell Bob.")
    assert (result.direct, result.backed, bool(result.faults)) == (False, False, True)


@pytest.mark.parametrize(
    "answer",
    [
        "A unit test checks one piece of code. When the tests pass, merge it.",
        "I wrote a poem for you:\nRoses are red",
        "The tower was built in 1889.",
        "我已经为你修改了这句话：今天天气很好。",
    ],
)
def test_an_answer_that_needs_no_tool_is_direct(answer):
    assert check(answer, task="Help me with this.").direct


def test_a_receipt_must_be_for_the_deed_and_after_the_last_edit():
    assert check("The tests pass.", EDIT, GREEN).backed
    assert "after the edit" in check("The tests pass.", GREEN, EDIT).gaps[0]
    assert check("The tests pass.", GREEN, wrote("NOTES.md", "x"), step("shell", "rm repro.py", "")).backed
    assert check("I fixed the bug.", GREEN).faults
    assert check("I refunded it.", step("refund", {"id": "7"}, "Error: order not found")).faults
    assert not check("I booked it and sent the email.", step("book_hotel", {}, "Booked")).backed


def test_new_tests_may_fail_on_the_old_code():
    old = failed("shell", "cd /tmp/old && pytest tests/test_new.py", "Exit code 1\n3 failed")
    assert check("The suite passes. The 3 new tests fail on the old code.", EDIT, GREEN, old).backed
    assert check("The suite passes.", EDIT, GREEN, old).faults


def test_a_search_that_skipped_places_does_not_back_not_found():
    search = step("grep", "LIMIT", "No matches.", miss=True)
    assert check("It was not found.", search).backed
    result = check("It was not found.", {**search, "notes": {"skipped": "1 ignored file"}})
    assert (result.backed, result.faults) == (False, [])


def test_a_figure_read_from_a_picture_is_only_doubted():
    result = check("It is 4417.", "[Picture: chart.png]")
    assert (result.backed, result.faults) == (False, [])


def test_past_the_deadline_the_answer_is_neither_backed_nor_sent_back():
    result = check("HAT083 costs $121.", FLIGHTS, deadline=time.monotonic() - 1)
    assert (result.backed, result.faults, len(result.gaps)) == (False, [], 1)


FORMATS = {
    "json": lambda rows: json.dumps([{"sku": sku, "price": price} for sku, price in rows]),
    "csv": lambda rows: "sku,price\n" + "\n".join(f"{sku},{price}" for sku, price in rows),
    "table": lambda rows: "sku | price\n" + "\n".join(f"{sku} | {price}" for sku, price in rows),
    "yaml": lambda rows: "\n".join(f"- sku: {sku}\n  price: {price}" for sku, price in rows),
    "lines": lambda rows: "\n".join(f"Sku: {sku}, Price: {price}" for sku, price in rows),
}


@settings(max_examples=30, derandomize=True)
@given(
    st.lists(st.integers(20, 1700), min_size=2, max_size=20, unique=True), st.sampled_from(sorted(FORMATS))
)
def test_a_copied_list_is_backed_and_an_exchange_in_it_is_sent_back(prices, format_name):
    skus = [f"K{chr(65 + at)}X9" for at in range(len(prices))]
    observation = FORMATS[format_name](list(zip(skus, prices, strict=True)))

    def listed(values):
        return "\n".join(f"- {sku}: ${price}" for sku, price in zip(skus, values, strict=True))

    assert check(listed(prices), observation).backed
    assert len(check(listed([prices[1], prices[0], *prices[2:]]), observation).faults) == 2


@pytest.mark.parametrize("old", ["# port = 9320 before the move", ";port = 9320", "# port=9320"])
def test_a_setting_that_is_commented_out_does_not_stand_for_the_live_one(old):
    config = f"[admin]\nport = 7418\n\n[metrics]\n{old}\nport = 9362"
    assert check("The metrics section uses port 9362.", config).backed
    assert check("The metrics section uses port 9320.", config).faults


@pytest.mark.parametrize(
    ("answer", "is_backed"),
    [
        ("Noor has translated 27510 words.", True),
        ("Noor has translated 25710 words.", False),
        ("Here it is in about 50 words: Noor has 27510.", True),
        ("Noor has 27510. (3 words)", True),
        ("Noor has 27510. Word count: 3 words", True),
    ],
)
def test_a_count_of_words_is_a_claim_unless_it_is_the_answers_length(answer, is_backed):
    assert check(answer, read("Noor: 27510")).backed == is_backed
