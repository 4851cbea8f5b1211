import difflib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from react_loop.tools import ToolFailure
from react_loop.tools.files.diffs import unified_diff
from support.calls import in_call
from support.files import KEY_LINES, PRIVATE_KEY, TOKEN, Folder

BUGGY = "import os\n\n\ndef add(a, b):\n    return a - b\n"


def test_a_new_file_is_written_exactly(folder):
    assert folder.write_file(path="新/a.bat", content="a\r\n") == "Created 新/a.bat\n@@ -0,0 +1 @@\n+a"
    assert (folder.root / "新/a.bat").read_bytes() == b"a\r\n"
    folder.write_file(path="empty", content="")
    assert (folder.root / "empty").read_bytes() == b""


@pytest.mark.parametrize(
    ("word", "encoding"), [("金额", "gbk"), ("café", "cp1252"), ("é", "utf-16"), ("é", "utf-8-sig")]
)
def test_encoding_line_endings_and_mode_are_kept(folder, word, encoding):
    path = folder.put("a.sh", f"{word}\r\nx = 1\r\n".encode(encoding))
    path.chmod(0o751)
    folder.edit_file(path="a.sh", old=f"{word}\nx = 1", new=f"{word}\nx = 2")
    assert path.read_bytes() == f"{word}\r\nx = 2\r\n".encode(encoding)
    folder.write_file(path="a.sh", content=f"{word}\n")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (f"{word}\r\n".encode(encoding), 0o751)


def test_a_link_stays_a_link(folder):
    target = folder.put("real.txt", "a")
    (folder.root / "link.txt").symlink_to("real.txt")
    folder.write_file(path="link.txt", content="b")
    assert target.read_text() == "b" and (folder.root / "link.txt").is_symlink()


def test_a_failed_write_leaves_the_file_and_nothing_else(folder, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = folder.put("a.txt", "old")
    monkeypatch.setattr(os, "fsync", full)
    assert str(folder.failure("write_file", path="a.txt", content="new")) == "No space left on device: a.txt"
    assert path.read_text() == "old" and os.listdir(folder.root) == ["a.txt"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", "café x".encode("cp1252"), "has no '中'"),
        ("a.txt", "x 发票发票".encode()[:-1], "not valid utf-8"),
        ("a.bin", bytes(9) + b"x", "binary"),
        ("a.xlsx", b"x", "not plain text"),
    ],
)
def test_a_write_that_would_lose_something_is_refused(folder, name, data, cause):
    path = folder.put(name, data)
    assert cause in str(folder.failure("edit_file", path=name, old="x", new="中"))
    assert cause in str(folder.failure("write_file", path=name, content="中"))
    assert path.read_bytes() == data


def test_a_read_only_file_is_left_alone(folder):
    folder.put("a.txt", "a").chmod(0o444)
    assert folder.failure("write_file", path="a.txt", content="b").kind == "permission"


@pytest.mark.parametrize(
    ("old", "hint"),
    [
        ("return a-b", "line 5:\n    return a - b"),
        ("def add(a,b):\n\treturn a - b", "line 4:\ndef add(a, b):\n    return a - b"),
        ("zzz qqq", "Read the file"),
        ("b", "more than once in m.py (line 4, 5)"),
        ("", "old is empty"),
        ("\t", "not found"),
    ],
)
def test_a_failed_edit_says_what_to_do(folder, old, hint):
    path = folder.put("m.py", BUGGY)
    assert hint in str(folder.failure("edit_file", path="m.py", old=old, new="x"))
    assert path.read_text() == BUGGY


def test_approval_shows_the_diff_and_changes_nothing(folder):
    path = folder.put("m.py", BUGGY)
    edit = {"path": "m.py", "old": "a - b", "new": "a + b"}
    review = folder.review("edit_file", **edit)
    lines = (text.splitlines(keepends=True) for text in (BUGGY, BUGGY.replace("-", "+")))
    assert (review.decision, review.preview) == (
        "ask",
        "".join(difflib.unified_diff(*lines, "a/m.py", "b/m.py")),
    )
    assert path.read_text() == BUGGY
    assert Folder(folder.root, yes=True).review("edit_file", **edit).decision == "allow"
    with pytest.raises(ToolFailure, match="not found"):
        folder.review("edit_file", **edit | {"old": "nothing"})


@pytest.mark.parametrize("path", [".env", ".git/hooks/pre-commit", "../a.txt"])
def test_red_lines_hold_with_yes_and_without_review(tmp_path, path):
    folder = Folder(tmp_path / "work", yes=True)
    assert folder.review("write_file", path=path, content="x").decision == "deny"
    assert folder.failure("write_file", path=path, content="x").kind == "permission"
    assert not (folder.root / path).exists()


@given(*[st.lists(st.sampled_from(["a\n", "b\n", "c\n", "d\n" * 8]))] * 2)
def test_a_diff_turns_the_old_text_into_the_new(before, after):
    old, rebuilt, at = "".join(before).splitlines(keepends=True), [], 0
    for line in unified_diff("".join(before), "".join(after), "f").splitlines(keepends=True)[2:]:
        if line.startswith("@@"):
            first, _, count = line.split()[1][1:].partition(",")
            start = int(first) - (count != "0")
            rebuilt, at = rebuilt + old[at:start], start
        else:
            assert line[0] == "+" or old[at] == line[1:]
            rebuilt, at = rebuilt + [line[1:]] * (line[0] != "-"), at + (line[0] != "+")
    assert "".join(rebuilt + old[at:]) == "".join(after)


def test_every_occurrence_can_be_replaced(folder):
    path = folder.put("a.txt", "aaa\r\nb aa\n")
    folder.edit_file(path="a.txt", old="aa", new="c", replace_all=True)
    assert path.read_bytes() == b"ca\r\nb c\n"


@pytest.mark.parametrize("new", ["longer than before\n", "x\n"])
def test_a_hard_link_survives(folder, new):
    path = folder.put("a.txt", "timeout\n")
    os.link(path, folder.root / "b.txt")
    folder.edit_file(path="a.txt", old="timeout\n", new=new)
    assert (folder.root / "b.txt").read_text() == new and path.stat().st_nlink == 2


ROWS = st.lists(st.sampled_from([b"idle\r\n", b"idle\n"]), max_size=250).map(b"".join)


@settings(max_examples=30)
@given(
    ROWS,
    ROWS,
    st.sampled_from([("start", "a\nb"), ("idle\nstart\n", ""), ("start\n", "idle\nidle\nidle\n")]),
)
def test_an_edit_leaves_the_endings_of_other_lines(tmp_path, head, tail, edit):
    folder = Folder(tmp_path)
    path = folder.put("a.csv", head + b"idle\nstart\r\n" + tail)
    folder.edit_file(path="a.csv", old=edit[0], new=edit[1])
    assert path.read_bytes().startswith(head) and path.read_bytes().endswith(tail)


@pytest.mark.parametrize(
    ("text", "encoding", "fits", "lacking"),
    [("; 伺服器設定，請勿修改", "cp950", "臺北", "设"), ("; 发票须在三十天内提交", "gbk", "臺北", "😀")],
)
def test_an_edit_never_mixes_encodings(folder, text, encoding, fits, lacking):
    path = folder.put("a.ini", f"{text}\nport=1".encode(encoding))
    assert "has no" in str(folder.failure("edit_file", path="a.ini", old="=1", new=lacking))
    folder.edit_file(path="a.ini", old="=1", new=f"={fits}")
    assert path.read_bytes().decode(encoding) == f"{text}\nport={fits}"


@pytest.mark.parametrize(
    ("text", "old", "named"),
    [
        ("up to 20\xa0kg", "up to 20 kg", 'The file has U+00A0 NO-BREAK SPACE after "up to 20"'),
        ("up to 20 kg", "up to\u200b 20 kg", "Your old text has U+200B ZERO WIDTH SPACE"),
        ("\treturn total", "    return total", "TAB at the start of a line"),
        ("def f(): \n    pass", "def f():\n    pass", 'The file has 1 more U+0020 SPACE after "def f():"'),
        ("the user’s name", "the user's name", "RIGHT SINGLE QUOTATION MARK"),
        ("合计金额（元）如下", "合计金额(元)如下", "FULLWIDTH LEFT PARENTHESIS"),
    ],
)
def test_a_failed_edit_names_what_cannot_be_seen(folder, text, old, named):
    folder.put("a.txt", text)
    assert named in str(folder.failure("edit_file", path="a.txt", old=old, new="x"))


@pytest.mark.parametrize("name", ["a.pptx", "a.XLS", "a.odt", "a.pdf", "a.png", "a.zip", "a.parquet"])
def test_text_is_not_saved_under_a_binary_name(folder, name):
    assert "not plain text" in str(folder.failure("write_file", path=name, content="x"))
    assert not (folder.root / name).exists()


class TestSecrets:
    TEXT = f"token = {TOKEN}\n{PRIVATE_KEY}\nport = 80\n"

    @pytest.fixture
    def config(self, folder):
        return folder.put("app.ini", self.TEXT)

    def test_writing_back_what_was_read_keeps_them(self, folder, config):
        content = folder.read_file(path="app.ini").replace("80", "81") + "\n"
        shown = folder.review("write_file", path="app.ini", content=content).preview
        shown += folder.write_file(path="app.ini", content=content)
        assert config.read_text() == self.TEXT.replace("= 80", "= 81")
        assert "+port = 81" in shown and TOKEN not in shown and KEY_LINES[-1] not in shown

    def test_an_edit_may_span_a_placeholder(self, folder, config):
        line = folder.read_file(path="app.ini").split("\n")[0]
        folder.edit_file(path="app.ini", old=line, new=f"# auth\n{line}")
        assert config.read_text() == f"# auth\n{self.TEXT}"

    @pytest.mark.parametrize("old", ["REDACTED:private", "private_key", TOKEN[6:14], KEY_LINES[1][:20]])
    def test_an_edit_cannot_land_inside_one(self, folder, config, old):
        assert TOKEN not in str(folder.failure("edit_file", path="app.ini", old=old, new="x"))
        assert config.read_text() == self.TEXT

    @pytest.mark.parametrize("mark", ["[REDACTED]", "<redacted>", "[REDACTED:id_card]"])
    def test_a_miscopied_placeholder_is_refused(self, folder, config, mark):
        assert "placeholder exactly" in str(
            folder.failure("write_file", path="app.ini", content=f"token = {mark}")
        )
        assert config.read_text() == self.TEXT

    def test_one_can_be_replaced_on_purpose(self, folder, config):
        folder.edit_file(path="app.ini", old=TOKEN, new="<redacted>")
        assert config.read_text() == self.TEXT.replace(TOKEN, "<redacted>")

    def test_hidden_personal_data_is_kept_too(self, folder):
        path = folder.put("a.txt", "mail: ann@gmail.com\n")
        with in_call(None) as call:
            call.secrets.personal = True
            line = folder.read_file(path="a.txt")
            folder.write_file(path="a.txt", content=f"# team\n{line}\n")
            folder.edit_file(path="a.txt", old=line, new=f"{line} (Ann)")
        assert "gmail" not in line and path.read_text() == "# team\nmail: ann@gmail.com (Ann)\n"

    def test_they_move_to_another_file(self, folder, config):
        other = folder.put("b.ini", "[auth]\n")
        with in_call(None):
            shown = folder.read_file(path="app.ini")
            said = folder.write_file(path="copy.ini", content=f"{shown}\n")
            said += folder.edit_file(path="b.ini", old="]", new="]\n" + shown.partition("\n")[0])
        assert (folder.root / "copy.ini").read_text() == self.TEXT
        assert other.read_text() == f"[auth]\ntoken = {TOKEN}\n" and TOKEN not in said

    def test_text_that_only_looks_like_a_placeholder_stays(self, folder):
        text = "Keys read as [REDACTED:password_kqzvbn] or [REDACTED:email].\n"
        path = folder.put("a.md", text)
        folder.write_file(path="a.md", content=f"# Notes\n{text}")
        assert path.read_text() == f"# Notes\n{text}"

    def test_no_tool_tells_a_right_guess_from_a_wrong_one(self, folder):
        folder.put("a.ini", "password=Xk9mQ2vLp7Fake01\n")
        folder.put("notes.txt", "the old login was Xk9mQ2vLp7Fake01 until May")

        def answers(guess):
            with in_call(None):
                folder.read_file(path="a.ini")
                said = [
                    folder.grep(pattern=f"(=|was ){guess[:2]}"),
                    folder.grep(pattern=f"password=[\\[{guess[0]}]"),
                    folder.search(query=guess),
                    folder.failure("edit_file", path="a.ini", old=f"password={guess[:7]}", new="x"),
                ]
            return [(type(text), len(str(text))) for text in said]

        assert answers("Xk9mQ2vLp7Fake01") == answers("Zz1mQ2vLp7Fake02")
        assert "Xk9mQ2vLp7Fake01" in folder.search(query="old login")  # the index itself was left as it was
