import time
from contextlib import suppress
from pathlib import Path

import pytest

from react_loop import ModelError
from react_loop.models.endpoint import retries
from react_loop.tools import current_call
from support.agents import call, declared, text_of
from support.board import BOLTS, HOSTILE, LiveRun, Page, planned, request, stalled, store_run, text
from support.endpoint import calls, error


def rows(entry):
    return {text(row[0]): text(row[1]) for row in entry.findall("./div[@class='row']")}


def call_ids(node):
    return [details.get("id") for details in node.findall(".//details[@class='call']")]


def claims(page, turn="t1"):
    return {text(link): link for link in page.by_class("answer", page.by_id(turn))[0].iter("a")}


def test_a_step_shows_all_that_happened_in_it(archive, get):
    faults = [ConnectionError("connection reset by peer")]

    @declared
    def stock(item: str) -> str:
        if faults:
            raise faults.pop()
        return "\n4417 bolts in bin C"

    store_run(archive, "t", BOLTS, tools=[stock])
    page = get("/run", id="t")
    step = rows(page.by_id("t1-s1"))
    assert list(step) == ["Thought", "Action", "Retry 1", "Observation", "Guard", "Model"]
    assert (step["Thought"], step["Observation"]) == ("Look it up.", "\n4417 bolts in bin C")
    assert step["Action"].startswith("stock item bolts")
    assert "reset by peer" in step["Retry 1"]
    assert page.highlight(claims(page)["4417"]) == "4417 bolts in bin C"


def test_branches_and_reflections_stand_in_order_with_their_calls(archive, get):
    store_run(archive, "t", stalled(), "What is left? Use no more than eight steps.")
    page = get("/run", id="t")
    entries = {entry.get("id"): entry for entry in page.by_class("entry")}
    assert {key: call_ids(entry) for key, entry in entries.items()} == {
        "t1-told": [],
        "t1-s1": ["call-1"],
        "t1-s2": ["call-2"],
        "t1-s3-branches": ["call-3"],
        "t1-s3": [],
        "t1-s4": [],
        "t1-r1": ["call-4", "call-5"],
        "t1-s5": ["call-6"],
    }
    assert rows(entries["t1-told"]) == {"Settings": "at most 8 steps"}
    assert rows(entries["t1-s2"])["Guard"].startswith("change strategy")
    assert ["chosen" in rows(entries[key])["Action"] for key in ("t1-s3", "t1-s4")] == [False, True]
    assert rows(entries["t1-r1"])["Reflection"] == "Copy the figure from the observation."


def test_a_prompt_is_left_out_until_asked_for_and_is_then_exact(archive, get):
    model = store_run(archive, "t", BOLTS)
    page = get("/run", id="t")
    assert model.prompts[0][0].text not in text(page.main)
    exchange = get(page.by_id("call-2").find(".//a").get("href"))
    shown = [text(message.find("pre")) for message in exchange.by_class("message")]
    assert shown == [*(message.text for message in model.prompts[1]), BOLTS[1]]


def test_a_claim_leads_into_an_earlier_turn(archive, get):
    store_run(archive, "t", BOLTS)
    store_run(archive, "t", [call("stock", item="nuts"), "4417 bolts and 230 nuts."], "And nuts?")
    page = get("/run", id="t")
    links = claims(page, "t2")
    assert [links[claim].get("href")[:6] for claim in ("4417", "230")] == ["#t1-s1", "#t2-s1"]
    assert page.highlight(links["4417"]) == "4417 bolts in bin C"
    assert text(page.by_id("t2").find(".//h2")) == "And nuts?"


def test_a_value_that_occurs_twice_leads_to_each_of_its_rows_in_a_follow_up_too(archive, get):
    @declared
    def bins() -> str:
        return "item,count\nbolts,4417\nrivets,4417"

    answer = "There are 4417 rivets.\n\nThere are 4417 bolts."
    store_run(archive, "t", [call("bins"), answer], "How many of each?", [bins])
    store_run(archive, "t", [answer], "Say that again.", [bins])
    page = get("/run", id="t")
    for shown in page.by_class("answer"):
        links = [link for link in shown.iter("a") if "4417" in text(link)]
        assert [page.highlight(link) for link in links] == ["rivets,4417", "bolts,4417"]


def test_a_plan_its_sub_agents_and_the_way_down_to_their_observations(archive, get):
    store_run(archive, "t", planned, "How many of each?", plan=True)
    page = get("/run", id="t")
    assert [text(part[0]) + text(part[2]) for part in page.by_class("plan")[0]] == ["adone", "bdone"]
    assert call_ids(page.by_id("t1-plan")) == ["call-1"]
    assert call_ids(page.by_id("t1-s2-agent")) == ["call-4", "call-5"]
    link = claims(page)["230"]
    assert (link.get("href")[:10], page.highlight(link)) == ("#t1-s2-s1-", "230 nuts in bin A")


def test_sub_agents_whose_tasks_start_alike_keep_their_own_calls(archive, get):
    preamble = "Work with care. " * 20

    def script(prompt):
        item = prompt[1].text.removeprefix(preamble)
        if prompt[-1].type == "tool":
            return "4417 bolts" if item != "nuts" else "230 nuts"
        if item in ("bolts", "nuts"):
            return call("stock", item=item)
        return call("delegate", tasks=[preamble + "bolts", preamble + "nuts"])

    store_run(archive, "t", script, delegate=True)
    page = get("/run", id="t")
    for key, item in (("t1-s1-agent", "bolts"), ("t1-s2-agent", "nuts")):
        prompts = [text(get(link.get("href")).main) for link in page.by_class("load", page.by_id(key))]
        assert [preamble + item in prompt for prompt in prompts] == [True, True]


def test_a_sub_agent_at_work_is_seen_by_its_calls(archive, get):
    seen = []

    def script(prompt):
        if "230 nuts in bin A" in text_of(prompt) and not seen:
            seen.append(get("/run", id="t"))
        return planned(prompt)

    store_run(archive, "t", script, "How many of each?", plan=True)
    (page,) = seen
    now = rows(page.by_id("t1-s2"))
    assert (now["Now"], now["Sub-agent"][:10]) == ("Sub-agents are at work", "Count nuts")
    assert [text(part[2]) for part in page.by_class("plan")[0]] == ["done", "waiting"]


def test_memory_hints_are_shown(cli, get):
    Path("stock.txt").write_text("bolts: 4417\n")
    cli("run", "How many bolts are in stock?", script=[calls(("read_file", {"path": "stock.txt"})), "4417"])
    cli("run", "Count the bolts in stock", "--thread", "later")
    hint = rows(get("/run", id="later").by_id("t1-told"))["Memory"]
    assert "4417" in hint
    assert "<observation>" not in hint


def test_text_stays_text_on_every_page(archive, board):
    script = [call("note", HOSTILE, name="hostile"), call("note", name=HOSTILE), f"8125 parts {HOSTILE}"]
    store_run(archive, HOSTILE, script, HOSTILE + "\x1b\u202e", limits={"max_reflections": 0})
    for path in ("/", "/run", "/call", "/export"):
        page = Page(request(board, path, id=HOSTILE, n=3).html)
        assert HOSTILE[:70] in text(page.main)
        assert not {"script", "img"} & {node.tag for node in page.main.iter()}
        assert not {"\x1b", "\u202e"} & set(text(page.root))


def test_a_live_page_is_sent_only_what_it_lacks(archive, board, get):
    def newer(page):
        return get("/run", id="t", since=page.main.get("data-version"))

    with LiveRun(archive, "t", 3) as run:
        first = get("/run", id="t")
        assert rows(first.by_id("t1-s1"))["Now"] == "Running wait"
        assert rows(first.by_id("t1-told")) == {"Settings": "at most 9 steps"}
        assert request(board, "/run", id="t", since=first.main.get("data-version")).status == 204
        run.advance()
        second = newer(first)
        run.advance()
        third = newer(second)
    assert "7039 parts" in text(second.by_id("t1-s1"))
    assert (text(third.by_id("t1-s1")), "14039 parts" in text(third.by_id("t1-s2"))) == ("", True)
    last = newer(third)
    assert "7039 parts" in last.highlight(claims(last)["7039"])
    assert "7039 parts" in text(get("/run", id="t", since="~~nonsense~").by_id("t1-s1"))


def test_an_interrupted_run_shows_the_call_in_hand_without_its_secret(archive, board):
    secret = "ghp_" + "a1B2" * 9

    @declared
    def send(text: str) -> str:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store_run(archive, "my run", [call("send", "Send it.", text=f"use {secret}")], tools=[send])
    for path in ("/run", "/export"):
        html = request(board, path, id="my run").html
        assert rows(Page(html).by_id("t1-s1"))["Action"].startswith("send text use [REDACTED")
        assert "react-loop resume 'my run'" in text(Page(html).main)
        assert secret not in html


def test_an_answer_is_typeset_and_its_claims_are_still_links(archive, get):
    answer = "## Stock\n**`4417` bolts**\n```sh\n# <b>`x`\n```\n![a](b.png)"
    store_run(archive, "t", [BOLTS[0], answer], limits={"max_reflections": 0})
    page = get("/run", id="t")
    (shown,) = page.by_class("answer")
    assert [(node.tag, text(node)) for node in shown] == [
        ("h5", "Stock"),
        ("p", "4417 bolts"),
        ("pre", "# <b>`x`"),
        ("p", "![a](b.png)"),
    ]
    assert page.highlight(claims(page)["4417"]) == "4417 bolts in bin C"


def test_a_stopped_run_shows_why_and_its_gaps(archive, get):
    script = [call("stock", item="bolts"), call("stock", item="nuts"), "Out of steps."]
    store_run(archive, "t", script, limits={"max_steps": 1})
    page = get("/run", id="t")
    assert "max steps" in text(page.by_class("card")[0][0])
    assert [text(gap) for gap in page.by_class("gaps")[0]] == archive.values("t")["report"]["gaps"]


@pytest.mark.parametrize(("status", "attempts"), [(400, 1), (401, 1), (429, 5), (500, 5)])
def test_a_run_that_an_endpoint_ended_shows_the_error_each_retry_and_its_tokens(
    cli, get, monkeypatch, status, attempts
):
    monkeypatch.setattr(retries, "FIRST_WAIT_S", 0)
    Path("stock.txt").write_text("bolts: 4417\n")
    script = [calls(("read_file", {"path": "stock.txt"})), *[error(status, "the cause")] * attempts]
    assert cli("run", "How many bolts?", "--thread", "t", script=script).code == 3
    (spent,) = (summary["tokens"] for summary in cli("runs", "--json").json)
    cli("run", "Never mind.", "--thread", "t")
    page = get("/run", id="t")
    assert f"(HTTP {status}): the cause" in text(page.by_class("card")[0])
    failures = [text(node) for node in page.by_class("retried", page.by_id("t1-s2"))]
    assert [f"(HTTP {status}): the cause" in failure for failure in failures] == [True] * attempts
    assert "bolts: 4417" in text(get("/call", id="t", n=2).by_class("prompt")[0])
    total = cli("runs", "--json").json[0]["tokens"]
    last = cli("show", "t", "--json").json["report"]["usage"]
    assert spent > 0 and total == spent + last["input_tokens"] + last["output_tokens"]
    assert f"{total:,} tokens" in text(page.by_id("facts"))


def test_a_call_that_timed_out_is_shown_with_its_prompt(archive, get):
    def never(prompt):
        time.sleep(30)

    with suppress(ModelError):
        store_run(archive, "t", never, limits={"step_timeout_s": 0.3, "run_timeout_s": 0.5})
    page = get("/run", id="t")
    assert "timed out" in text(page.by_class("retried")[0])
    assert "How many bolts?" in text(get("/call", id="t", n=1).by_class("prompt")[0])


def test_a_step_shows_the_files_that_it_changed_and_its_chart(archive, get):
    @declared
    def draw() -> str:
        changes = [{"path": "<a>.png", "change": "made"}, {"path": "old.png", "change": "deleted"}]
        picture = {"path": "<a>.png", "mime_type": "image/png", "base64": "iVBORw0KGgo="}
        current_call().notes.update(changes=changes, more_changes=3, picture=picture)
        return "Drawn."

    store_run(archive, "t", [call("draw"), "Drawn."], tools=[draw])
    for path in ("/run", "/export"):
        step = get(path, id="t").by_id("t1-s1")
        assert rows(step)["Files"] == "made <a>.pngdeleted old.pngand 3 more "
        assert step.find(".//img").get("src") == "data:image/png;base64,iVBORw0KGgo="


def test_every_correction_and_refusal_is_on_the_timeline_whole_and_in_order(archive, get):
    wrong = "There are 4471 bolts. " + "They are in stock, as I have checked. " * 40
    script = [BOLTS[0], call("stok", item="nuts"), wrong, "Copy it.", call("stock"), BOLTS[1]]
    store_run(archive, "t", script)
    entries = get("/run", id="t").by_class("reflection")
    assert [(entry.get("id"), call_ids(entry)) for entry in entries] == [
        ("t1-c1", ["call-2"]),
        ("t1-r1", ["call-3", "call-4"]),
        ("t1-c2", ["call-5"]),
    ]
    assert "stok" in rows(entries[0])["Correction"] and "stok" in rows(entries[0])["Unusable"]
    assert wrong.strip() in rows(entries[1])["Refused"]


def test_a_commands_changes_are_on_the_timeline(cli, get):
    Path("old.txt").write_text("old")
    script = [calls(("shell", {"command": "mv old.txt new.txt"})), "Done."]
    cli("run", "Rename it", "--thread", "t", "--yes", "--unsandboxed", script=script)
    changes = get("/run", id="t").by_class("changes")[0]
    assert sorted(map(text, changes)) == ["deleted old.txt", "made new.txt"]


def test_a_turn_that_goes_on_after_a_limit_is_counted_once(cli):
    Path("a.txt").write_text("4417")
    script = [calls(("read_file", {"path": "a.txt"})), calls(("list_dir", {})), "Out of steps."]
    cli("run", "Read it", "--thread", "t", "--max-steps", "1", script=script)
    usage = cli("resume", "t", "--json", script=["4417"]).json["report"]["usage"]
    (summary,) = cli("runs", "--json").json
    assert summary["tokens"] == usage["input_tokens"] + usage["output_tokens"]
    assert cli("runs", "--json", "--status", "stopped").json == []
