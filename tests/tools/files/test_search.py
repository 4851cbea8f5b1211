import os
import sqlite3
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.tools import Miss, Workspace, builtin_tools
from react_loop.tools.files import search_index
from react_loop.tools.files.passages import PASSAGE_CHARS, split_passages
from support.files import KEY_LINES, PRIVATE_KEY, TOKEN


@pytest.fixture
def library(folder):
    folder.put("Lighthouse.txt", "It was built in 1874 and is 4,417 feet from the shore.")
    folder.put("harbour.txt", "Boats pass the lighthouse. The harbour was dredged by the council.")
    folder.put("cafe.md", "Intro\n" * 60 + "\nThe café refunds tickets.")
    folder.put("制度.txt", "员工出差后须在三十天内提交发票，由财务部报销。".encode("gbk"))
    folder.put("其他.txt", "他发现车票丢了。")
    folder.put("code.js", "function parseInvoice() {}")
    return folder


@pytest.mark.parametrize(
    ("query", "start"),
    [
        ("When was the lighthouse built?", "Lighthouse.txt:1: It was"),
        ("lighthouse", "Lighthouse.txt"),
        ("who dredges harbours", "harbour.txt"),
        ("4417", "Lighthouse.txt"),
        ("cafe refund", "cafe.md:62: The café"),
        ("发票", "制度.txt:1: 员工"),
        ("出差的发票要在多少天内提交？", "制度.txt"),
        ("丢", "其他.txt"),
        ("invoice", "code.js"),
        ('"dredged" AND (NEAR* -x:', "harbour.txt"),
    ],
)
def test_the_best_passage_comes_first(library, query, start):
    assert library.search(query=query).startswith(start)


@pytest.mark.parametrize(("path", "found"), [("harbour.txt", 1), ("./sea", 1), ("cafe.md", 0)])
def test_a_path_keeps_the_search_to_one_file_or_folder(library, path, found):
    library.put("sea/a.txt", "A lighthouse.")
    library.put("seal.txt", "A lighthouse.")
    assert library.search(query="lighthouse", path=path).count(":1: ") == found


@pytest.mark.parametrize("path", ["build", "build/y.txt", "y.log"])
def test_what_is_ignored_is_searched_when_named_and_never_stored(folder, home, path):
    folder.put(".gitignore", "build/\n*.log")
    for name in ("build/y.txt", "y.log", "z.log"):
        folder.put(name, "oakum")
    assert "Not searched unless given as the path" in folder.search(query="oakum")
    assert folder.search(query="oakum", path=path) == f"{path if '.' in path else 'build/y.txt'}:1: oakum"
    assert not any(b"oakum" in file.read_bytes() for file in home.rglob("*.sqlite"))


def test_a_word_that_most_files_of_a_small_folder_have_still_counts(folder):
    folder.put("a.txt", "Wren Paper pays in 30 days")
    folder.put("b.txt", "Ordered from Wren Paper")
    folder.put("c.txt", "Ash Inks, VAT 318")
    assert "Wren Paper" in folder.search(query="Wren Paper VAT")


def test_characters_that_are_apart_do_not_match(library):
    assert "其他" not in library.search(query="发票")
    assert isinstance(library.search(query="北京"), Miss)


def test_the_index_follows_the_files(folder):
    path = folder.put("a.txt", "apple")
    assert folder.search(query="apple") == "a.txt:1: apple"
    before = path.stat()
    path.write_text("mango")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert isinstance(folder.search(query="apple"), Miss)
    path.rename(folder.root / "b.txt")
    assert folder.search(query="mango") == "b.txt:1: mango"
    folder.put(".gitignore", "b.txt")
    assert isinstance(folder.search(query="mango"), Miss)
    assert sorted(os.listdir(folder.root)) == [".gitignore", "b.txt"]


def test_only_changed_files_are_read_again(library, monkeypatch):
    time.sleep(0.03)  # a file written within the clock's last tick is always read again
    library.search(query="boats")
    read, real = [], search_index.read_bytes
    monkeypatch.setattr(search_index, "read_bytes", lambda path, name: read.append(name) or real(path, name))
    library.put("new.txt", "boats")
    library.search(query="boats")
    assert read == ["new.txt"]


def test_a_damaged_or_outdated_index_is_rebuilt(library, home):
    expected = library.search(query="boats")
    (index,) = home.rglob("*.sqlite")
    db = sqlite3.connect(index)
    db.executescript("DELETE FROM passages; PRAGMA user_version = 999")
    db.close()
    assert library.search(query="boats") == expected
    index.write_bytes(b"damaged" * 999)
    assert library.search(query="boats") == expected


def test_it_works_without_a_home_to_write_in(library, tmp_path):
    (tmp_path / "file").touch()
    (search,) = builtin_tools(Workspace(library.root, home=tmp_path / "file"), only=["search"])
    assert search.invoke("boats").startswith("harbour.txt")


def test_the_index_holds_no_secret(folder, home):
    folder.put("deploy.txt", f"deploy with {TOKEN}\n{'filler ' * 100}\n{PRIVATE_KEY}")
    assert "REDACTED" in folder.search(query="deploy")
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()
    assert all(secret[4:].lower().encode() not in stored for secret in (TOKEN, *KEY_LINES))


@pytest.mark.slow
def test_processes_share_one_index(library):
    code = "import react_loop.tools as t; print(t.builtin_tools(only=['search'])[0].invoke('boats'))"
    for number in range(500):
        library.put(f"many/{number}.txt", f"filler {number}")
    runs = [
        subprocess.Popen([sys.executable, "-c", code], cwd=library.root, stdout=subprocess.PIPE)
        for _ in range(4)
    ]
    assert {run.communicate()[0].decode().strip() for run in runs} == {library.search(query="boats")}


@given(st.lists(st.sampled_from(["word ", "\n", "\n\n", "# h\n", "长" * 700, "A sentence. " * 40])))
def test_passages_lose_nothing_and_know_their_line(pieces):
    text = "".join(pieces)
    passages = list(split_passages(text))
    assert "".join("".join(passage for _, passage in passages).split()) == "".join(text.split())
    for line, passage in passages:
        assert len(passage) <= PASSAGE_CHARS and passage.split("\n")[0] in text.split("\n")[line - 1]


def test_the_rest_of_a_section_keeps_its_heading_and_ends_at_the_next():
    text = "".join(
        f"## {name}\n{'Keep it dry. ' * 30}\n\nLoans: {days} days.\n\n"
        for name, days in (("Maps", 67), ("Film", 146))
    )
    passages = list(split_passages(text, has_headings=True))
    assert (4, "## Maps\nLoans: 67 days.") in passages and (9, "## Film\nLoans: 146 days.") in passages


def test_a_full_name_also_finds_the_surname_alone(folder):
    folder.put("talks.txt", "Keynote: Thandi Rookwood")
    folder.put(
        "guests.txt", "T. Rookwood comes by train, late on the Friday, and stays for both of the nights"
    )
    for n in range(4):
        folder.put(f"n{n}.txt", f"Room {n}")
    assert "guests.txt" in folder.search(query="Thandi Rookwood")
