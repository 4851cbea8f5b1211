import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.board.export import export_page
from react_loop.board.redaction import moved
from react_loop.rules.secrets.redaction import redact
from react_loop.threads.archive import Archive
from react_loop.tools import current_call
from support.agents import call, declared
from support.board import Page, request, serving, store_run, text
from support.endpoint import calls

CONTACTS = "ann@example.org leads\n张三 电话 138 1234 5678 管理 4417 件\nbob@example.org has 230 nuts\n"


def test_the_command_writes_one_file_without_personal_data_whose_claims_still_lead_somewhere(cli):
    Path("people.txt").write_text(CONTACTS)
    script = [
        calls(("read_file", {"path": "people.txt"})),
        "bob@example.org has 230 nuts; 138 1234 5678: 4417.",
    ]
    cli("run", "Who has what? Tell eve@example.org", "--thread", "t", script=script)
    assert cli("export", "t", "--html", "-o", "run.html").code == 0
    html = Path("run.html").read_text()
    page = Page(html)
    assert not [word for word in ("@example.org", "1234", "5678", "://") if word in html]
    assert all(link.get("href").startswith("#") for link in page.main.iter("a"))
    assert "default-src 'none'" in page.root.find(".//meta[@http-equiv]").get("content")
    lit = {text(a): page.highlight(a) for a in page.by_class("answer")[0].findall(".//a[@href]")}
    assert re.fullmatch(r"\[REDACTED:email\w*\] has 230 nuts", lit["230"])
    assert re.fullmatch(r"张三 电话 \[REDACTED:phone\w*\] 管理 4417 件", lit["4417"])
    assert "bob@example.org" in cli("export", "t", "--html", "--keep-personal").out


@given(st.integers(0, len(CONTACTS)), st.integers(0, len(CONTACTS)))
def test_a_quote_cut_anywhere_keeps_what_was_not_personal(one, other):
    start, end = sorted((one, other))
    after = redact(CONTACTS, personal=True)
    quote = after[slice(*moved((start, end), CONTACTS, after))]
    assert all((word in quote) == (word in CONTACTS[start:end]) for word in ("leads", "4417", "230 nuts"))
    assert quote.count("\n") == CONTACTS.count("\n", start, end)


def test_each_message_is_written_once_however_many_prompts_held_it(archive):
    @declared
    def shelf(number: int) -> str:
        return f"shelf {number} holds {number * 7001} parts"

    script = [*(call("shelf", number=number) for number in range(1, 9)), "56008 parts"]
    store_run(archive, "t", script, tools=[shelf])
    page = Page(export_page(archive, "t", personal=False))
    assert text(page.main).count("holds 7001 parts") == 2  # as an observation, and in one prompt
    last = page.by_class("earlier")[-1]
    assert (last.get("href"), last.get("data-kept")) == ("#call-8", "15")


def test_a_secret_that_a_tool_may_show_the_model_is_still_not_exported(archive):
    secret = "ghp_" + "a1B2" * 9

    def log_in() -> str:
        return f"session 5521 has the token {secret}"

    store_run(archive, "t", [call("log_in"), "Session 5521."], tools=[declared(log_in, redact=False)])
    assert secret in archive.values("t")["steps"][0]["observation"]
    assert secret not in export_page(archive, "t", personal=False)


@pytest.mark.parametrize("form", [["--html"], [], ["--recording"], ["--training"]])
def test_an_export_holds_no_other_thread_and_no_known_secret(cli, form):
    password, key = "Pl4ceh0lder9xyz", "Zq81xKv72mWp03Lr55aB"
    Path(".env").write_text(f"WAREHOUSE={key}\n")
    Path("pay.txt").write_text("The salary of the clerk is 91500.")
    Path("bands.txt").write_text("Salary band C starts at 60000.")
    cli(
        "run",
        "What is the salary of the band clerk?",
        script=[calls(("read_file", {"path": "pay.txt"})), "91500"],
    )
    script = [calls(("read_file", {"path": "bands.txt"}), content=f"I have {password}."), "60000"]
    task = f"What is the salary of the band? {key} (password: {password})"
    assert "91500" in str(cli("run", task, "--thread", "t", script=script).requests)
    exported = cli("export", "t", *form).out
    assert "60000" in exported
    assert [text for text in ("91500", "clerk", password, key) if text in exported] == []


def test_the_board_hides_a_secret_that_was_stored_before_it_was_known(archive, monkeypatch):
    store_run(archive, "t", [call("stock", "Try Zq81xKv72mWp.", item="Zq81xKv72mWp"), "There are none."])
    monkeypatch.setenv("WAREHOUSE_PASSWORD", "Zq81xKv72mWp")
    with serving(Archive()) as board:
        for path in ("/run", "/call", "/export"):
            html = request(board, path, id="t", n=2).html
            assert ("[REDACTED:" in html, "Zq81xKv72mWp" in html) == (True, False)


def test_a_chart_of_personal_data_goes_with_it(archive):
    @declared
    def draw() -> str:
        current_call().notes["picture"] = {"path": "c.png", "base64": "iVBORw0KGgo="}
        return "Drew ann@example.org | 12"

    store_run(archive, "t", [call("draw"), "It is 12."], tools=[draw])
    assert ["iVBOR" in export_page(archive, "t", personal) for personal in (False, True)] == [True, False]


def test_a_saved_run_is_named_after_its_thread(archive, board):
    store_run(archive, '库存/"a"\r\nb', ["Hi."])
    saved = request(board, "/export", id='库存/"a"\r\nb').headers["Content-Disposition"]
    assert saved == "attachment; filename=\"__-a-b.html\"; filename*=UTF-8''%E5%BA%93%E5%AD%98-a-b.html"
