"""What happens when a small model gives up while there are ways left."""

from functools import partial

import pytest

from react_loop import Limits
from react_loop.models.protocols.guided.paths import respelt
from react_loop.rules.admissions import gives_up
from support.agents import tools_used
from support.guided import FILLER, SALES, replayed, run

ask = partial(run, kind="question")
NOTES = {
    f"n{n}.txt": f"Room {n} is aired on Mondays, and its curtains are washed in May.\n" * 2 for n in range(9)
}
NOTES["n9.txt"] = "A dog costs 37 a night."
FEE = "what's our pet fee?"
GIVING_UP = ["Read: n0.txt", "Answer: The fee is not mentioned."]
FOUND = ["Search: animal charge\nRead: every file", "Answer: 37", "Answer: 37"]
NORTH = "Action: sql(query=\"SELECT COUNT(*) FROM 's.csv' WHERE region = 'Northern'\")"
QUERY = "Action: sql(query=\"SELECT SUM(amount) FROM 's.csv' WHERE region = 'North'\")"


def probes(out):
    return [step["action"] for step in out["steps"] if step.get("kind") == "probe"]


def test_a_small_folder_is_read_whole_before_the_model_may_give_up():
    model, out = ask(FEE, NOTES, *GIVING_UP, *FOUND)
    assert [probe["tool"] for probe in probes(out)] == ["search", "grep"] and "aired" not in model.saw(2)
    assert "A dog costs 37" in model.saw(3) and model.saw(3).count("Room 0") == 2
    assert (out["report"]["answer"], out["report"]["status"]) == ("37", "backed")


def test_a_large_folder_is_searched_in_other_words_and_the_other_language():
    moves = "Search: dog night\nSearch: 宠物\nRead: n1.txt"
    model, out = ask(FEE, {**NOTES, "rooms.md": FILLER}, *GIVING_UP, moves, *FOUND[1:])
    assert "Chinese" in model.saw(2) and not model.may("every file", 2) and not model.may("n0.txt", 2)
    assert len(probes(out)) == 3 and (out["report"]["answer"], out["report"]["status"]) == ("37", "backed")


def test_it_may_give_up_the_second_time():
    script = [*GIVING_UP, "Search: a\nSearch: b\nRead: n1.txt", *GIVING_UP[1:] * 2]
    _, out = ask(FEE, {**NOTES, "rooms.md": FILLER}, *script)
    assert len(probes(out)) == 3 and out["report"]["answer"] == "The fee is not mentioned."


@pytest.mark.parametrize("limits", [{"max_branches": 0}, {"max_steps": 3}, {"max_model_calls": 4}])
def test_without_room_for_a_detour_the_answer_stands(limits):
    _, out = ask(FEE, NOTES, *GIVING_UP, *GIVING_UP[1:], limits=Limits(**limits))
    assert not probes(out) and out["report"]["answer"] == "The fee is not mentioned."


@pytest.mark.parametrize(("text", "read"), [("Fees have moved to n9.txt.", ["n9.txt"]), ("No smoking.", [])])
def test_from_a_named_file_only_the_files_that_it_names_are_tried(text, read):
    _, out = ask("Pet fee in fees.md?", {**NOTES, "fees.md": text}, *GIVING_UP[1:], *FOUND[1:])
    assert [probe["args"]["path"] for probe in probes(out)] == read


def test_a_table_that_only_the_detour_found_is_queried():
    script = [*GIVING_UP, "Search: a\nSearch: b\nRead: s.csv", QUERY, "Answer: 239800"]
    model, _ = ask(FEE, {**NOTES, "s.csv": SALES}, *script, *GIVING_UP[1:] * 2)
    assert model.after("Thought", 3) == {"sql"}


def test_a_value_that_the_table_spells_otherwise_is_chosen_from_its_own():
    script = [NORTH, "Answer: None.", "Value: 'North'", "Answer: 200"]
    model, out = ask("Rows for Northern in s.csv?", {"s.csv": SALES}, *script)
    assert model.may(""""'North'" | "'South'" | "none\"""", 2) and out["report"]["answer"] == "200"
    assert probes(out)[1]["args"]["query"].endswith("region = 'North'")


def test_a_value_that_was_taken_for_another_is_a_gap():
    script = [NORTH, "Answer: None.", "Value: 'South'", "Answer: 200"]
    _, out = ask("Rows for Northern in s.csv?", {"s.csv": SALES}, *script)
    assert out["report"]["status"] == "unbacked" and "region = 'South'" in out["report"]["gaps"][0]


def test_when_no_value_fits_it_may_answer():
    script = [NORTH, "Answer: None.", "Value: none", "Answer: There are no rows for Northern."]
    model, out = ask("Rows for Northern in s.csv?", {"s.csv": SALES}, *script)
    assert tools_used(out) == ["sql", "sql", "search"] and "answer" in model.after("Thought", 3)


@pytest.mark.parametrize(
    ("name", "is_read"),
    [
        ("north-prices.docx", True),
        ("north_pricess.txt", True),
        ("south_prices.txt", False),
        ("north_prices2.txt", False),
        ("north_prices_b.txt", False),
        ("b/north_prices.txt", False),
    ],
)
def test_a_slip_in_a_files_name_leads_to_the_file_and_another_name_does_not(name, is_read):
    script = [f'Action: read_file(path="{name}")', *["Answer: It does not exist."] * 3]
    model, _ = ask(f"What is in {name}?", {"a/north_prices.txt": "tea 3"}, *script)
    assert (model.may("a/north_prices.txt", 1), model.may_answer(1)) == (is_read, not is_read)


def test_a_detour_replays_as_it_went():
    _, out = ask(FEE, NOTES, *GIVING_UP, *FOUND)
    first = f'Thought: {out["steps"][0]["thought"]}\nAction: search(query="{FEE}")'
    roles = ["act", "act", "act", "branch", "act", "check"]
    now, divergence = replayed(FEE, out, zip(roles, [first, *GIVING_UP, *FOUND], strict=True))
    assert divergence is None and now["report"]["answer"] == "37"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The text doesn't specify who stands in.", True),
        ("It cannot be determined.", True),
        ("There is no further information on that.", True),
        ("文件中没有明确提到押金。", True),
        ("No, the shop is not open on Sundays.", False),
        ("周日没有班车。", False),
    ],
)
def test_a_plain_no_is_not_giving_up(answer, expected):
    assert gives_up(answer) == expected


@pytest.mark.parametrize(
    ("name", "is_meant"), [("maintenence.txt", True), ("maintenacne.txt", True), ("resort.txt", False)]
)
def test_one_wrong_letter_is_a_slip_only_in_a_long_word(name, is_meant):
    assert bool(respelt(name, ["maintenance.txt", "report.txt"])) == is_meant
