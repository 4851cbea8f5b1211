from hypothesis import given
from hypothesis import strategies as st

from react_loop.board.markup import tag
from react_loop.board.quotes import Citation, highlighted, with_claims
from react_loop.board.trails import Trail
from support.agents import call, declared
from support.board import Page, store_run, text

TEXT = '<b>a & b</b>\n螺栓 &lt; "4417"'
edges = st.lists(st.integers(0, len(TEXT)), min_size=2, max_size=2, unique=True)


@given(st.sets(edges.map(sorted).map(tuple), max_size=5))
def test_overlapping_quotes_each_light_up_their_own_text(spans):
    page = Page(tag("html", tag("main", highlighted(TEXT, "k", spans))))
    assert text(page.main) == TEXT
    for start, end in spans:
        assert page.highlight({"href": f"#k-q{start}-{end}"}) == TEXT[start:end]


def test_a_claim_is_linked_only_where_it_stands_whole():
    answer = "In 2017, 17.5 or 1,17 was not 17kg; 共17件 in a.txt (c++), not data.txt."
    cited = [Citation(claim, "", "", Trail("t1", "", [], None), 1) for claim in ("17", "a.txt", "c++", "")]
    page = Page(tag("html", tag("main", with_claims(answer, cited))))
    assert text(page.main) == answer
    assert [(link.text, link.tail[:2]) for link in page.main] == [
        ("17", "kg"),
        ("17", "件 "),
        ("a.txt", " ("),
        ("c++", "),"),
    ]


def test_a_quote_is_not_found_in_the_start_of_a_longer_value(archive, get):
    @declared
    def totals() -> str:
        return "total: 44170\ntotal: 4417"

    store_run(archive, "t", [call("totals"), "The total is 4417."], tools=[totals])
    assert get("/run", id="t").main.find(".//pre/samp").text == "total: 44170\n"
