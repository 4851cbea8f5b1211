import pytest

from react_loop.rules.request.language import detect_language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("", "en"),
        ("Which invoices are overdue?", "en"),
        ("哪些发票逾期了？", "zh"),
        ("修复 calc.py 里的 add(a, b)", "zh"),
        ("读 README.md", "zh"),
        ("ImportError: cannot import name foo from partially initialized module bar 是什么意思？", "zh"),
        ('What does "你好，世界" mean?', "en"),
        ("Find the phone number of 张伟 in the contacts", "en"),
        ("Summarise 年度报告.txt for me", "en"),
        ("「你好」", "zh"),
        ("このファイルを読んでください", "en"),
    ],
)
def test_the_sentence_decides_and_not_what_it_quotes(text, language):
    assert detect_language(text) == language
