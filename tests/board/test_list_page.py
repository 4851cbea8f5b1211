from react_loop.board.list_page import PAGE_SIZE
from react_loop.threads.archive import ThreadSummary
from support.agents import call
from support.board import BOLTS, HOSTILE, LiveRun, request, store_run, text


def tasks(page):
    return [text(link) for link in page.main.findall(".//td/a")]


def cells(page):
    return [text(cell) for cell in page.main.findall(".//tbody/tr/td")]


def test_an_empty_board_says_how_to_start(get):
    assert "react-loop run TASK" in text(get("/").main)


def test_runs_are_listed_with_their_figures_and_filtered(archive, get):
    store_run(archive, "a", BOLTS, "Bolts?")
    store_run(archive, "b", ["你好！"], "你好")
    store_run(archive, "c", [call("note", name="none"), "That failed."], "Notes?")
    assert tasks(get("/")) == ["Notes?", "你好", "Bolts?"]
    assert cells(get("/", status="backed", tool="stock"))[1:4] == [
        "backed",
        "1",
        f"{archive.get('a').tokens:,}",
    ]
    assert tasks(get("/", status="direct", tool="", kind="")) == tasks(get("/", search="你")) == ["你好"]
    assert tasks(get("/", kind="error")) == tasks(get("/", tool="note")) == ["Notes?"]
    nothing = get("/", tool=HOSTILE, search=HOSTILE)
    assert "No run matches" in text(nothing.main)
    assert nothing.main.find(".//input").get("value") == text(nothing.main.find(".//*[@selected]")) == HOSTILE


def test_paging_keeps_the_filters(archive, get):
    for number in range(PAGE_SIZE + 3):
        archive.save(
            ThreadSummary(id=str(number), task=f"task {number}", status="direct" if number else "backed")
        )
    first = get("/", status="direct", page="x")
    second = get(first.main.find(".//a[@rel='next']").get("href"))
    assert (len(tasks(first)), tasks(second)) == (PAGE_SIZE, ["task 2", "task 1"])
    assert tasks(get("/", status="direct", page=99)) == tasks(second)


def test_any_thread_id_has_a_link_that_works(archive, get):
    ids = ["库存/一", "..", "a b+c&id=d#e?%41", '"><b>', "two\nlines"]
    for thread_id in ids:
        archive.save(ThreadSummary(id=thread_id, task="t", status="interrupted"))
    pages = [get(link.get("href")) for link in get("/").main.findall(".//td/a")]
    assert [text(page.by_id("facts").find(".//code")) for page in pages] == ids[::-1]


def test_a_running_thread_shows_its_steps_so_far(archive, board, get):
    with LiveRun(archive, "t", 2) as run:
        before = get("/")
        assert request(board, "/", since=before.main.get("data-version")).status == 204
        run.advance()
        after = get("/", since=before.main.get("data-version"))
    assert (cells(before)[1:3], cells(after)[1:3]) == (["running", "0"], ["running", "1"])


def test_search_and_the_status_filter_cover_every_turn(archive, get):
    store_run(archive, "order-77", BOLTS, "Bolts? " + "padding " * 100 + "The  very\nend.")
    store_run(archive, "order-77", ["Goodbye then."], "Thanks, Émile.")
    store_run(archive, "other", ["Hi."], "Hello")
    for words in ("the very end", " ORDER-77 ", "thanks,  émile", "goodbye", "4417"):
        assert len(tasks(get("/", search=words))) == 1, words
    assert len(tasks(get("/", search="  "))) == len(tasks(get("/", status="direct"))) == 2
    assert len(tasks(get("/", status="backed"))) == 1
    assert "nothing to check" in text(get("/").by_id("legend"))
