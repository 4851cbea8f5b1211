import os

import pytest

from react_loop.tools import Miss, Workspace, builtin_tools
from react_loop.tools.files import grep
from support.files import KEY_LINES, PRIVATE_KEY, TOKEN, docx


@pytest.mark.parametrize(
    ("pattern", "lines"),
    [
        ("add", [1, 3]),
        ("Add", [3]),
        (r"^\s+return", [2]),
        ("add(a, b)", [1]),
        ("add(", [1]),
        (r"def\|return", [1, 2]),
        (r"b\s+#", []),
        ("café ouvert", [3]),
    ],
)
def test_patterns(folder, pattern, lines):
    folder.put(
        "m.py", "def add(a, b):\r\n    return a - b\r\n# Add cafe\u0301\xa0ouvert\r\n".encode("utf-16")
    )
    found = folder.grep(pattern=pattern)
    assert isinstance(found, Miss) == (not lines)
    assert [int(line.split(":")[1]) for line in found.split("\n") if lines] == lines


def test_documents_are_searched_and_unreadable_ones_are_named(folder):
    folder.put("a.docx", docx("Intro", "退款 30 天"))
    folder.put("b.html", "<p>退<b>款</b></p>")
    folder.put("broken.pdf", "x")
    folder.put("c.bin", bytes(20))
    first, second, note = folder.grep(pattern="退款").split("\n")
    assert (first, second) == ("a.docx:2: 退款 30 天", "b.html:1: 退款")
    assert note.startswith("[Not searched: broken.pdf") and "c.bin" not in note


def test_ignored_files_are_searched_only_when_named(folder):
    folder.put(".gitignore", "build/\n*.log\n!keep.log\n[\n\\\n")
    folder.put("sub/.gitignore", "/local.txt\n!b.log")
    for name in ("build/a.txt", "a.log", "keep.log", "sub/local.txt", "sub/b.log", "sub/c.log", ".git/x"):
        folder.put(name, "needle")
    assert folder.grep(pattern="needle") == "keep.log:1: needle\nsub/b.log:1: needle"
    assert folder.grep(pattern="needle", path="sub") == "sub/b.log:1: needle"
    assert folder.grep(pattern="needle", path="build") == "build/a.txt:1: needle"
    assert folder.grep(pattern="needle", path="c.*") == "sub/c.log:1: needle"


def test_links_out_pipes_and_the_home_folder_are_passed_over(folder, tmp_path):
    (tmp_path / "outside.txt").write_text("needle")
    (folder.root / "link.txt").symlink_to(tmp_path / "outside.txt")
    (folder.root / "up").symlink_to(tmp_path)
    os.mkfifo(folder.root / "pipe")
    home = folder.put("home/stored.txt", "needle").parent
    grep_tool, search_tool = builtin_tools(Workspace(folder.root, home=home), only=["grep", "search"])
    assert isinstance(grep_tool.invoke("needle"), Miss)
    assert isinstance(search_tool.invoke("needle"), Miss)


def test_a_catastrophic_pattern_fails_cleanly(folder, monkeypatch):
    monkeypatch.setattr(grep, "FILE_SECONDS", 0.05)
    folder.put("a.txt", "a" * 80 + "!")
    assert "took too long" in str(folder.failure("grep", pattern="(a|aa)+$"))
    assert "too large" in str(folder.failure("grep", pattern="(a{9999}){9999}"))


def test_many_hits_and_long_lines_are_cut(folder):
    folder.put("a.txt", ("x" * 900 + "needle" + "y" * 900 + "\n") * 500)
    found = folder.grep(pattern="needle")
    assert len(found) < 8000 and "xneedley" in found and "of 500 matching lines" in found


def test_no_hit_shows_a_part_of_a_secret(folder):
    folder.put("key.txt", PRIVATE_KEY)
    folder.put("long.txt", f"needle {'x ' * 135}{TOKEN}")
    assert KEY_LINES[2][:12] not in folder.grep(pattern="^MII")
    assert TOKEN[:10] not in folder.grep(pattern="needle")
