"""Which language to speak to the user."""

import re

HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_SAMPLE_CHARS = 4000
_QUOTED = re.compile(r"```.*?(?:```|$)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|「[^」\n]*」|《[^》\n]*》", re.S)
_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3041-\u30fa]")
# A plain word, not a piece of a path or an identifier.
_WORD = re.compile(r"(?<![A-Za-z0-9_./\\-])[A-Za-z]+(?![A-Za-z0-9_/\\-]|\.[A-Za-z])")
_GRAMMAR = re.compile("[的了吗呢吧么麼嗎是在把请請帮幫我你哪几幾，。？！]|多少|一下")


def detect_language(text: str) -> str:
    """Return "zh" or "en", going by the sentence and not by the code, names or quotations in it."""
    if len(text) > _SAMPLE_CHARS:
        text = text[: _SAMPLE_CHARS // 2] + "\n" + text[-_SAMPLE_CHARS // 2 :]
    prose = _QUOTED.sub(" ", text)
    if not _HAN.search(prose) and not _WORD.search(prose):
        prose = text
    han = len(_HAN.findall(prose))
    if not han or len(_KANA.findall(prose)) * 4 > han:
        return "en"
    # Chinese grammar marks a Chinese sentence even around a long pasted English message.
    weight = han + 8 * len(_GRAMMAR.findall(prose))
    opens_in_chinese = bool(_HAN.match(prose.lstrip()))
    return "zh" if weight * (3 if opens_in_chinese else 1) > 1.5 * len(_WORD.findall(prose)) else "en"


def pick(language: str, english: str, chinese: str) -> str:
    return chinese if language == "zh" else english
