import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.agreement import agree

OBSERVED = "Osric Pellowe, Osric Vandermoor, Triton, Neptune, Corwen feeds cats. 司机：阚青崖 司机：郗望舒"
OBSERVED += " Friday 14 March. Due September 2025 or October 2025. Ashby Storage Ltd, Brill Storage Ltd"


@pytest.mark.parametrize(
    ("question", "one", "other", "expected"),
    [
        ("Who feeds the cat?", "Corwen feeds the cat.", "Corwen", True),
        ("Who leads?", "Osric Pellowe leads.", "Osric Vandermoor", False),
        ("Triton or Neptune?", "Triton aired first.", "Neptune", False),
        ("Triton or Neptune?", "Triton aired first.", "Triton", True),
        ("Cost of 140 copies?", "140 copies cost 2,279.20.", "2279.2", True),
        ("Cost of 140 copies?", "140 copies cost 2,279.20.", "140 copies: 2590", False),
        ("When?", "19 April 2024", "5 March 2024", False),
        ("When?", "It is due in September 2025.", "October 2025", False),
        ("When?", "It is due in October 2025.", "October 2025", True),
        ("When?", "It is due in October 2025.", "2025", True),
        ("Cheapest?", "Ashby Storage Ltd", "Brill Storage Ltd", False),
        ("When?", "It is on 14 March.", "Friday 14", True),
        ("Cheapest?", "Ashby Storage Ltd is.", "Ashby", True),
        ("When?", "At 10:15.", "10:47", False),
        ("Share?", "It is 25%.", "0.25", True),
        ("Each pays?", "Each pays 33.33.", "33.3333333333", True),
        ("Excess?", "The excess is not mentioned.", "250", False),
        ("Excess?", "The excess is not mentioned.", "It cannot be determined.", True),
        ("Both orchids?", "Yes, both are.", "No", False),
        ("Both orchids?", "They both are.", "Yes", True),
        ("谁送的？", "是由阚青崖送的。", "司机是阚青崖", True),
        ("谁送的？", "是由阚青崖送的。", "郗望舒", False),
        ("2024 年用了多少？", "2024 年用了488度。", "821度", False),
    ],
)
def test_only_what_the_answers_add_counts(question, one, other, expected):
    assert agree(one, other, question, OBSERVED) == expected


@given(st.text("ab 19,.no青", max_size=30), st.text("ab 19,.yes崖", max_size=30))
def test_it_is_symmetric_and_an_answer_agrees_with_itself(one, other):
    assert agree(one, one, "", one)
    assert agree(one, other, "", one + other) == agree(other, one, "", one + other)
