"""Which language to speak to the user."""

from ..text import HAN, regex

_SAMPLE_CHARS = 4000
_QUOTED = r"(?s)```.*?(?:```|$)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|「[^」\n]*」|《[^》\n]*》"
_HAN = f"[{HAN}]"
_KANA = "[\u3041-\u30fa]"
# A plain word, not a piece of a path or an identifier.
_WORD = r"(?<![A-Za-z0-9_./\\-])[A-Za-z]+(?![A-Za-z0-9_/\\-]|\.[A-Za-z])"
_GRAMMAR = "[的了吗呢吧么麼嗎是在把请請帮幫我你哪几幾，。？！]|多少|一下"


def detect_language(text: str) -> str:
    """Return "zh" or "en", going by the sentence and not by the code, names or quotations in it."""
    if text.isascii():
        return "en"
    if len(text) > _SAMPLE_CHARS:
        text = text[: _SAMPLE_CHARS // 2] + "\n" + text[-_SAMPLE_CHARS // 2 :]
    prose = regex(_QUOTED).sub(" ", text)
    if not regex(_HAN).search(prose) and not regex(_WORD).search(prose):
        prose = text
    han = len(regex(_HAN).findall(prose))
    if not han or len(regex(_KANA).findall(prose)) * 4 > han:
        return "en"
    # Chinese grammar marks a Chinese sentence even around a long pasted English message.
    weight = han + 8 * len(regex(_GRAMMAR).findall(prose))
    opens_in_chinese = bool(regex(_HAN).match(prose.lstrip()))
    return "zh" if weight * (3 if opens_in_chinese else 1) > 1.5 * len(regex(_WORD).findall(prose)) else "en"


def pick(language: str, english: str, chinese: str) -> str:
    return chinese if language == "zh" else english
