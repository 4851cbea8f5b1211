"""Settings that a user states in plain words, and requests that need no tool.

A phrase counts only as a clause of its own, addressed to the agent. Missing a wish costs little, since
the model still reads it; taking a mention for a wish would cut a run short.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..numerals import read_number
from . import phrases as phrases
from .small_talk import is_small_talk

__all__ = ["Wishes", "is_small_talk", "read_request"]

EDGE_CHARS = 2000  # of a long message only the two ends are read: the middle is pasted material


@dataclass(frozen=True)
class Wishes:
    max_steps: int | None = None
    tools: tuple[str, ...] | None = None  # the only ones to offer; () is none at all
    language: str | None = None  # "zh" or "en"
    max_retries: int | None = None
    stop_on_error: bool = False
    require_evidence: bool = False


_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|~~~.*?(?:~~~|\Z)|`[^`\n]*+`|\"[^\"]*+\"|“[^“”]*+”|「[^「」]*+」"
    r"|《[^《》]*+》|‘[^‘’\n]*+’"
    r"|(?<![A-Za-z0-9])'(?>[^'\n]|(?<=[a-z])'(?=[a-z])){0,300}+'|^(?:[ ]{0,3}>|    |\t)[^\n]*+",
    re.S | re.M,
)

_SENTENCE_START = re.compile(r".*(?:[!?;。\n]|\.\s)", re.S)
_REPORTED = re.compile(
    r"\b(?:says?|said|reads|states?|wrote|told|tells|translate|rephrase|proofread|phrase"
    r"|sentence|slogan|motto"
    r"|titled?|called|means?|example|rule (?:is|was))\b[^,]*+,? ?$|\be\.g\b|(?:翻译|写着|写道"
    r"|提到|[^来]说|例如|比如|这句|标题)[^,]*+,? ?$",
    re.I,
)
_STATEMENT = re.compile(
    r"\s*(?:the|this|that|these|it|its|my|our|their|there|an?|he|she|they|we)\b"
    r"|\s*(?:这个?|那个?|该|它|他|她|我的|我们的)",
    re.I,
)
# What follows these describes the thing to be made or explained, and not the agent's own work.
_ABOUT_THE_PRODUCT = re.compile(
    r"\b(?:how|why|write|design|create|implement|add|change|explain|describe|recipe|tutorial|guide)\b"
    r"|写|设计|实现|解释|介绍|食谱|菜谱|教程|流程|算法",
    re.I,
)
_SUBORDINATE = re.compile(r"\b(?:that|which|so|whether|if|should|make)\b|让", re.I)
_HAS_VERB = re.compile(
    r"\b(?:use|take|spend|stop|do|don't|never|answer|reply|respond|limit|keep|finish|look"
    r"|you)\b|[用请你答复]",
    re.I,
)


def read_request(text: str, tool_names: Sequence[str]) -> Wishes:
    """What the user's own message asks of this turn. Of two wishes of one kind, the later counts."""
    words = _own_words(text, tool_names)
    steps = _last(phrases.MAX_STEPS, words)
    retries = _last(phrases.MAX_RETRIES, words)
    language = _last(phrases.LANGUAGES, words)
    tools = _tools(words, tool_names)
    return Wishes(
        max_steps=(max(0, _count(steps)) or None) if steps else None,
        tools=tools,
        language=_language_code(language["language"]) if language else None,
        max_retries=_count(retries) if retries else None,
        stop_on_error=_last(phrases.STOP_ON_ERROR, words) is not None,
        require_evidence=tools != () and _last(phrases.EVIDENCE, words) is not None,
    )


def _own_words(text: str, tool_names: Sequence[str]) -> str:
    def hide(quoted: re.Match[str]) -> str:
        return quoted[0][1:-1] if quoted[0][1:-1] in tool_names else "□"

    text = _QUOTED.sub(hide, text.strip())
    if len(text) > 2 * EDGE_CHARS:
        text = f"{text[:EDGE_CHARS]}□\n□{text[-EDGE_CHARS:]}"
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("**", "")
    return re.sub(r"[^\S\n]+", " ", text)


def _orders(patterns: tuple[str, ...], words: str) -> Iterator[re.Match[str]]:
    if not re.search(phrases.CUES[patterns], words, re.I):
        return
    for pattern in patterns:
        for match in re.finditer(f"{phrases.START}(?:{pattern})", words, re.I | re.M):
            if _is_addressed_to_agent(match, words):
                yield match


def _is_addressed_to_agent(match: re.Match[str], words: str) -> bool:
    earlier = _SENTENCE_START.match(words, 0, match.start() + words.startswith(" ", match.start()))
    before = words[earlier.end() if earlier else 0 : match.start()]
    if _REPORTED.search(before):
        return False
    has_verb = _HAS_VERB.search(match[0])
    if words[match.end() :].lstrip().startswith("?") and not re.search(r"\byou\b", match[0], re.I):
        return False
    if match["joined"] or not has_verb:
        is_product = "language" not in match.groupdict() and _ABOUT_THE_PRODUCT.search(before)
        is_subordinate = match["joined"] and _SUBORDINATE.search(before)
        return not (is_product or is_subordinate or _STATEMENT.match(before))
    return True


def _last(patterns: tuple[str, ...], words: str) -> re.Match[str] | None:
    return max(_orders(patterns, words), key=lambda match: match.end(), default=None)


def _count(match: re.Match[str]) -> int:
    groups = match.groupdict()
    return read_number(groups.get("n") or "0") - bool(groups.get("below"))


def _language_code(name: str) -> str:
    return "en" if name.lower().startswith(("en", "英")) else "zh"


def _tools(words: str, tool_names: Sequence[str]) -> tuple[str, ...] | None:
    if _last(phrases.NO_TOOLS, words):
        return ()
    known = {name.lower(): name for name in tool_names}
    if not any(name in words.lower() for name in known):
        return None

    def named(patterns: tuple[str, ...]) -> list[str]:
        lists = " ".join(match["names"].lower() for match in _orders(patterns, words))
        return list(dict.fromkeys(known[name] for name in re.findall(phrases.TOOL, lists) if name in known))

    only, barred = named(phrases.ONLY_TOOLS), named(phrases.BARRED_TOOLS)
    return tuple(name for name in only or tool_names if name not in barred) if only or barred else None
