from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.focus import GAP, focused

FILLER = "".join(f"Nothing happened on day {n}.\n" for n in range(50))


def test_a_line_comes_with_its_heading_and_gaps_are_marked():
    text = f"{FILLER}# Parking\n{FILLER}Permits cost 47 euros.\n{FILLER}"
    assert focused(text, "the cost of a permit", 40) == "…\n# Parking\n…\nPermits cost 47 euros.\n…"


def test_a_row_comes_with_its_header():
    table = "name,desk\n" + "".join(f"person{n},{n}\n" for n in range(90)) + "王芳,417"
    assert focused(table, "王芳的工位", 20) == "name,desk\n…\n王芳,417"


def test_a_long_paragraph_is_cut_into_sentences_under_its_passages_label():
    filler = FILLER.replace("\n", " ")
    text = f"a.txt:1: {filler}The pier was built by Ada Voss. {filler}"
    assert focused(text, "Who built the pier?", 45).startswith("a.txt:1: … The pier was built by Ada Voss.")


def test_the_line_that_the_best_one_points_to_is_kept():
    text = f"{FILLER}The review is in Rowan.\n{FILLER}Rowan: 6047\n{FILLER}"
    assert "Rowan: 6047" in focused(text, "code for the review", 120)


def test_an_item_comes_with_the_line_above_its_list():
    text = f"{FILLER}\nBuild 41\n- Faster login.\n- Fixed the printer.\n\n{FILLER}"
    assert focused(text, "printer", 30) == "…\nBuild 41\n…\n- Fixed the printer.\n…"


def test_weak_matches_can_be_kept_from_filling_the_room():
    text = f"{FILLER}A flood happened at the mill.\n{FILLER}"
    question = "what happened at the mill"
    short, full = (focused(text, question, 900, share=share) for share in (0.7, 0))
    assert "flood" in short and len(short) < len(full) / 2


def test_with_no_match_the_start_is_shown():
    assert focused(FILLER, "摘要", 60).startswith("Nothing happened on day 0.\nNothing happened on day 1.")


@given(st.text("ab1 ,.#[\n表。", max_size=300), st.text("ab1 表", max_size=9), st.integers(1, 99))
def test_nothing_is_made_up_or_reordered(text, question, room):
    rest = iter(text)
    assert all(char in rest for char in "".join(focused(text, question, room).replace(GAP, "").split()))


def test_a_short_table_is_shown_whole():
    table = "| Value | Approver |\n|---|---|\n| Up to 750 | Lead |\n| To 20,000 | Head |\n| More | Board |"
    text = "The yard is swept daily.\n" * 40 + f"{table}\n" + "The gate is locked at six.\n" * 40
    assert table in focused(text, "Who is the approver for 18,000?", 60)
