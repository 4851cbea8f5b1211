import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.state.charset import decode
from react_loop.tools.files.formats.html import html_to_text
from react_loop.tools.files.text import TextFile

SAVED = [
    *(
        (text, encoding)
        for text in (
            "发票须在三十天内提交。",
            "name,city\n1,北京",
            "發票須在三十天內提交",
            "# 注释",
        )
        for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    ),
    *((text, "cp1252") for text in ("Müller", "élève", "informação", "20°C – “ok” €5", "Ærø på Åland")),
    ("; 伺服器設定，請勿修改\nport=1", "cp950"),
    ("氏名,部署,給与\n山田太郎,営業部,300000", "cp932"),
    ("이름,부서\n김철수,영업부", "cp949"),
    ("имя,город\nИван,Москва", "cp1251"),
    ("imię,miasto\nŁukasz,Łódź", "cp1250"),
    ("a \x1b[31mred\x1b[0m log", "utf-8"),
    ("x" * 300_000 + "你好", "utf-8"),
]


def opened(data):
    return TextFile.of(data, decode(data))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_is_read_and_saved_back_as_it_was(newline):
    for text, encoding in SAVED:
        data = f"{text}\n".replace("\n", newline).encode(encoding)
        assert (opened(data).text, decode(data).is_binary) == (f"{text}\n", False), encoding
        assert opened(data).encode(f"{text}\n") == data


def test_a_big_endian_file_stays_so():
    assert opened("\ufeffa\n".encode("utf-16-be")).encode("b\n") == "\ufeffb\n".encode("utf-16-be")


def test_a_cut_character_does_not_change_the_encoding():
    assert decode("发票须在三十天内提交".encode()[:-1]).text == "发票须在三十天内提\ufffd"


def test_a_weak_guess_is_called_one(folder):
    line = "华东地区增长明显，需要增加库存。\n"
    folder.put("damaged.txt", (line * 5).encode() + b"\xff" + line.encode())
    folder.put("sound.txt", line.encode("gbk"))
    assert "is a guess" in folder.read_file(path="damaged.txt")
    assert folder.read_file(path="sound.txt") == line.strip()


def test_mixed_line_endings_stay_with_their_lines():
    assert opened(b"a\r\nb\nc\r\nd").encode("new\na\nb\nc\nd") == b"new\r\na\r\nb\nc\r\nd"


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(range(256)), bytes(100), b"ab\0cde", b"\0\1\2\3" * 99]
)
def test_binary_data_is_known(data):
    assert decode(data).is_binary


@given(st.binary())
def test_any_bytes_give_text(data):
    assert bool(decode(b"a" + data).text)


def test_html_gives_what_a_reader_sees():
    page = (
        "<title>T</title><style>p{}</style><script>if (a<b) x()</script><![if x]>"
        "<p>Caf&eacute; <b>op</b>en\n now"
        "<ul><li><p>one</p><li>two</ul><table><tr><td><p>a</p><td>1<tr><td>b<td>2</table>"
        "<pre>x\n  y</pre><svg/>end"
    )
    assert html_to_text(page) == "T\nCafé open now\n- one\n- two\na | 1\nb | 2\nx\n  y\nend"


@given(st.lists(st.sampled_from(["<", ">", "</", "<![", "<!--", "p", "td", "pre", "&#", "x", "9", '"', " "])))
def test_broken_html_keeps_the_text_before_it(pieces):
    assert html_to_text("<p>kept</p>" + "".join(pieces)).startswith("kept")
