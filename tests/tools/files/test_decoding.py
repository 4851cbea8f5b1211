import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.tools.files.html_text import html_to_text
from react_loop.tools.files.text import decode

CHINESE = [
    "发票须在三十天内提交。",
    "金额",
    "张",
    "name,city\n1,北京",
    "A型血",
    "發票須在三十天內提交",
    "x = 1  # 注释",
]
WESTERN = [
    "Müller",
    "élève",
    "Größe",
    "informação",
    "INFORMAÇÃO",
    "20°C – “ok” €5",
    "café",
    "« été »",
    "Ærø på Åland",
]
SAVED = [
    *(
        (text, encoding)
        for text in CHINESE
        for encoding in ("gbk", "utf-8", "utf-16", "utf-16-le", "utf-16-be")
    ),
    *((text, encoding) for text in WESTERN for encoding in ("cp1252", "utf-8-sig", "utf-16-le", "utf-32")),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_is_read_and_saved_back_as_it_was(newline):
    for text, encoding in SAVED:
        data = f"{text}\n".replace("\n", newline).encode(encoding)
        decoded = decode(data)
        assert (decoded.text, decoded.newline, decoded.is_binary) == (f"{text}\n", newline, False), encoding
        assert decoded.encode(decoded.text) == data


def test_one_damaged_byte_does_not_change_the_encoding():
    assert decode("发票须在三十天内提交".encode()[:-1]).text == "发票须在三十天内提\ufffd"
    assert decode("发票须在三十天内提交".encode("gbk")[:-1]).text == "发票须在三十天内提\ufffd"


def test_mixed_line_endings_stay_with_their_lines():
    assert decode(b"a\r\nb\nc\r\nd").encode("new\na\nb\nc\nd") == b"new\r\na\r\nb\nc\r\nd"


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(range(256)), bytes(100), b"ab\0cde", b"\0\1\2\3" * 99]
)
def test_binary_data_is_known(data):
    assert decode(data).is_binary


@given(st.binary())
def test_any_bytes_come_back_or_are_marked_as_damaged(data):
    decoded = decode(data)
    assert "\ufffd" in decoded.text or decoded.encode(decoded.text) == data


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


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["销售额合计", "发票须在三十天内提交。", "一二三四，上下"])
def test_utf16_chinese_with_no_bom_and_no_ascii(text, encoding):
    assert decode(text.encode(encoding)).text == text
