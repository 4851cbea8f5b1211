from hypothesis import given
from hypothesis import strategies as st

from react_loop.board.markdown import typeset
from react_loop.board.quotes import Citation, pieces
from react_loop.threads.archive import turns_namespace
from support.agents import call, declared
from support.board import Page, store_run, text

TEXT = '<b>a & b</b>\n螺栓 &lt; "4417"'
edges = st.lists(st.integers(0, len(TEXT)), min_size=2, max_size=2, unique=True)


@given(st.sets(edges.map(sorted).map(tuple), max_size=5))
def test_overlapping_quotes_each_cover_their_own_text(spans):
    cut = list(pieces(TEXT, spans))
    assert "".join(piece for piece, _ in cut) == TEXT
    for span in spans:
        assert "".join(piece for piece, covering in cut if span in covering) == TEXT[slice(*span)]


def typeset_page(answer, *places):
    citations = [Citation("", "", formula=str(place), place=place) for place in places]
    return Page(f"<html><main>{typeset(answer, citations)}</main></html>")


SYNTAX = "**,`,```\n,\n,\r\n,|,---,> ,- ,1. ,# ,\\,&amp;, ,：,<img src=x>,[a](b),\t,值,7"
MARKDOWN = st.lists(st.sampled_from(SYNTAX.split(",")), max_size=12).map("".join)


@given(MARKDOWN, MARKDOWN)
def test_a_claim_is_linked_in_its_own_place_and_changes_no_text(before, after):
    answer = f"{before} 4417 or 4417 {after}"
    start = answer.rindex("4417")
    page = typeset_page(answer, (start, start + 4))
    assert text(page.main) == text(typeset_page(answer).main)
    assert page.main.find(".//img") is None
    if text(page.main).count("4417") == 2:  # the line that opens a fence is not shown
        (link,) = page.main.iter("a")
        assert (link.text, "4417" in (link.tail or "")) == ("4417", False)


def test_markdown_has_tables_and_chinese_emphasis_and_no_links():
    answer = "**合计：**1200 件\n\n| item | n |\n|---|--:|\n| a | 1 |\n\n1. 1 [x](javascript:a) <b>"
    page = typeset_page(answer, (answer.rindex("1"), answer.rindex("1") + 1))
    assert text(page.main.find(".//strong")) == "合计："
    assert [(cell.text, cell.get("class")) for cell in page.main.iter("td")] == [("a", None), ("1", "right")]
    assert [(link.text, link.tail) for link in page.main.iter("a")] == [("1", " [x](javascript:a) <b>")]


def with_report(archive, **fields):
    """The first of two turns, with a report that says exactly this."""
    shelves = declared(lambda: "shelf: 17\nshelf: 17\nprice: 3")
    shelves.name = "shelves"
    store_run(archive, "t", [call("shelves"), "Done."], tools=[shelves])
    store_run(archive, "t", ["Bye."], "Thanks.")
    record = archive.store.get(turns_namespace("t"), "1").value
    record["report"] |= {"claims": [], "evidence": [], **fields}
    archive.store.put(turns_namespace("t"), "1", record)


def test_each_occurrence_has_its_own_kind_and_quote(archive, get):
    def claim(span, kind, at=None, formula=""):
        found = {"step": None, "quote": ""} if at is None else {"step": 1, "quote": "shelf: 17", "at": at}
        return {"text": answer[slice(*span)], "kind": kind, "formula": formula, "span": span, **found}

    answer = "17 and 17 cost 102, not 99."
    claims = [claim([0, 2], "observed", 10), claim([7, 9], "observed", 0)]
    claims += [claim([15, 18], "derived", formula="34 × 3 = 102"), claim([24, 26], "unfound")]
    with_report(archive, answer=answer, claims=claims)
    page = get("/run", id="t")
    assert [(link.get("class"), link.get("href")) for link in page.by_class("answer")[0].iter("a")] == [
        ("claim observed", "#t1-s1-q10-19"),
        ("claim observed", "#t1-s1-q0-9"),
        ("claim derived", None),
        ("claim unfound", None),
    ]
    assert text(page.by_class("evidence")[0][2]) == "102derived34 × 3 = 102"


def test_a_claim_of_version_1_is_linked_only_where_it_stands_whole(archive, get):
    answer = "In 2017, 17.5 or 1,17 was not 17kg; 共17件 in a.txt (c++), not data.txt."
    evidence = [{"claim": claim, "step": 1, "quote": "shelf: 17"} for claim in ("17", "a.txt", "c++", "")]
    with_report(archive, answer=answer, evidence=evidence)
    shown = get("/run", id="t").by_class("answer")[0]
    assert text(shown).strip() == answer
    links = [(link.text, link.tail[:2]) for link in shown.iter("a")]
    assert links == [("17", "kg"), ("17", "件 "), ("a.txt", " ("), ("c++", "),")]


def test_a_quote_is_not_found_in_the_start_of_a_longer_value(archive, get):
    @declared
    def totals() -> str:
        return "total: 44170\ntotal: 4417"

    store_run(archive, "t", [call("totals"), "The total is 4417."], tools=[totals])
    assert get("/run", id="t").main.find(".//pre/samp").text == "total: 44170\n"
