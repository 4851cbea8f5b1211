import shutil
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import pytest

from react_loop.board.export import export_page
from react_loop.threads.deletion import delete_threads
from support.agents import call, text_of
from support.board import BOLTS, HOSTILE, LiveRun, planned, stalled, store_run

pytestmark = pytest.mark.browser
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)
OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE])
        yield launched
        launched.close()


@pytest.fixture
def page(browser, board):
    """Fails a test in which a script threw, or the page's own policy refused something."""
    faults = []
    with browser.new_page(base_url=board.url, viewport={"width": 1200, "height": 500}) as opened:
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on(
            "console", lambda message: "Security Policy" in message.text and faults.append(message.text)
        )
        opened.context.request.get(board.url)
        yield opened
    assert faults == []


def test_filters_claims_and_prompts_work_without_javascript(archive, board, browser):
    store_run(archive, "库存/一", BOLTS, "还有多少螺栓？")
    store_run(archive, "b", ["Hi."], "Hello")
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(board.url)
        page.select_option("[name=tool]", "stock")
        page.click("button")
        expect(page.locator("td a")).to_have_text(["还有多少螺栓？"])
        page.click("td a")
        page.click(".answer .claim")
        expect(page.locator(":target")).to_have_text("4417 bolts in bin C")
        page.click("#call-1 summary")
        page.click("#call-1 .load")
        expect(page.locator(".prompt")).to_contain_text("还有多少螺栓？")


def test_a_claim_opens_the_sub_agent_and_shows_its_quote(archive, page):
    store_run(archive, "t", planned, "How many of each?", plan=True)
    page.goto("/run?id=t")
    page.click("aside .answer >> text=230")
    expect(page.locator("#t1-s2-s1 mark.lit")).to_be_in_viewport()
    page.click("aside .answer >> text=4417")
    expect(page.locator("mark.lit")).to_have_text(["4417 bolts in bin C"])
    page.go_back()
    expect(page.locator("mark.lit")).to_have_text(["230 nuts in bin A"])


def test_a_quote_deep_in_a_long_observation_is_reached_on_a_narrow_screen(archive, page):
    script = [call("note", HOSTILE, name="hostile"), call("note", name="long"), "There are 7719 parts."]
    store_run(archive, "x" * 200, script, HOSTILE)
    page.set_viewport_size({"width": 340, "height": 600})
    for path in ("/", "/run?id=" + "x" * 200):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 340
    page.click(".answer .claim")
    expect(page.locator("mark.lit")).to_be_in_viewport()
    assert page.title().endswith("react-loop")


def test_a_live_run_is_followed_without_losing_the_readers_place(archive, page):
    def place():
        return page.locator("#t1-s1 pre").first.evaluate(
            "pre => [pre.getBoundingClientRect().top, pre.scrollTop]"
        )

    with LiveRun(archive, "t", 3) as run:
        run.advance()
        page.goto("/run?id=t")
        page.click("#call-2 summary")
        expect(page.locator("#call-2 .prompt")).to_contain_text("shelf 1 bin 39")
        page.locator("#t1-s1 pre").first.evaluate("pre => { pre.scrollTop = 120; scrollTo(0, 250); }")
        before = place()
        run.advance()
        expect(page.locator("#t1-s3")).to_contain_text("Running wait")
        assert place() == before
    expect(page.locator("#facts .badge")).to_have_text("backed")
    assert place() == before
    expect(page.locator("#call-2 .prompt")).to_be_visible()
    page.click("#call-2 summary")
    followed = page.locator("main").inner_text()
    page.reload()
    assert page.locator("main").inner_text() == followed
    delete_threads(archive, [archive.get("t")])
    expect(page.locator("#connection")).to_contain_text("deleted")


def test_a_reader_at_the_end_of_a_live_run_stays_there(archive, page):
    with LiveRun(archive, "t", 3) as run:
        run.advance()
        page.goto("/run?id=t")
        page.evaluate("scrollTo(0, document.documentElement.scrollHeight)")
        run.advance()
        expect(page.locator("#t1-s3.now")).to_be_in_viewport()


def test_the_list_gains_a_run_and_keeps_what_is_being_typed(archive, page):
    page.goto("/")
    page.fill("[name=search]", "螺")
    store_run(archive, "t", BOLTS)
    expect(page.locator("td a")).to_have_text(["How many bolts?"])
    expect(page.locator("[name=search]")).to_have_value("螺")


def test_an_export_needs_no_server_and_rebuilds_every_prompt(archive, page, tmp_path):
    model = store_run(archive, "t", stalled())
    (file := tmp_path / "run.html").write_text(export_page(archive, "t", personal=True))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    page.click(".answer .claim")
    expect(page.locator("mark.lit")).to_be_in_viewport()
    for number in (4, 6, 2, 1, 5, 3):
        page.click(f"#call-{number} summary")
        expect(page.locator(f"#call-{number} :is(.earlier, .same)")).to_have_count(0)
        shown = page.locator(f"#call-{number} .prompt pre:not(.fields)").all_text_contents()
        assert shown == [message.text for message in model.prompts[number - 1] if message.text]
    assert requests == [file.as_uri()]


@pytest.mark.parametrize("plan", [True, False])
def test_a_page_updated_at_every_model_call_ends_as_a_fresh_one_does(archive, page, plan):
    replies, asked, seen = iter(stalled()), Queue(), Queue()

    def script(prompt):
        asked.put(True)
        seen.get(timeout=120)
        return planned(prompt) if plan else next(replies)

    with ThreadPoolExecutor() as pool:
        run = pool.submit(store_run, archive, "t", script, "How many of each?", plan=plan)
        run.add_done_callback(lambda _: asked.put(False))
        while asked.get(timeout=120):
            page.goto("/run?id=t") if page.url == "about:blank" else page.evaluate("refresh()")
            seen.put(True)
        run.result()
    expect(page.locator("#facts .badge")).to_have_text("backed")
    followed = page.locator("main").text_content()
    page.reload()
    assert page.locator("main").text_content() == followed


def test_back_restores_the_form_with_the_list(archive, page):
    store_run(archive, "a", BOLTS)
    store_run(archive, "b", ["Hi."], "Hello")
    page.goto("/")
    for words in ("bolts", "hello"):
        page.fill("[name=search]", words)
        page.select_option("[name=status]", "backed" if words == "bolts" else "direct")
        page.click("button")
        page.wait_for_url(f"**search={words}*")
    page.go_back()
    expect(page.locator("td a")).to_have_text(["How many bolts?"])
    expect(page.locator("[name=search]")).to_have_value("bolts")
    expect(page.locator("[name=status]")).to_have_value("backed")


def test_the_clock_runs_while_nothing_else_happens(archive, page):
    with LiveRun(archive, "t", 1):
        for path in ("/", "/run?id=t"):
            page.goto(path)
            clock = page.locator("[data-since]")
            expect(clock).not_to_have_text(clock.text_content())
    expect(clock).to_have_count(0)


def test_a_prompt_opened_in_a_sub_agent_stays_open_when_it_reports(archive, page):
    asked, seen = Queue(), Queue()

    def script(prompt):
        if prompt[1].text.startswith("Count bolts") and "4417 bolts in bin C" in text_of(prompt):
            asked.put(True)
            seen.get(timeout=120)
        return planned(prompt)

    with ThreadPoolExecutor() as pool:
        pool.submit(store_run, archive, "t", script, "How many of each?", plan=True)
        asked.get(timeout=120)
        page.goto("/run?id=t")
        page.click("#call-3 summary")
        expect(page.locator("#call-3")).to_contain_text("No reply has come")
        seen.put(True)
    expect(page.locator("#t1-s1-agent #call-3 .exchange > .message")).to_be_visible()
