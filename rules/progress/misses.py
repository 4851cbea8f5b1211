"""Recognises a result that says "I found nothing", in English and Chinese."""

import json
import re
from typing import Any

from ...state.records import Action, Step
from ..text import leaves, regex, word_set

_SHORT_CHARS = 200
_THINGS = (
    r"(?:results?|match(?:es)?|hits?|records?|rows?|entr(?:y|ies)|items?|data|documents?|files?|pages?"
    r"|information|info|output|content|answers?|articles?|occurrences?)"
)
# "No errors found" is a finding.
_NOT_GOOD_NEWS = r"(?!(?:\w+ )?(?:errors?|issues?|problems?|warnings?|vulnerabilit|failures?|conflicts?))"
_OPENS_WITH_A_MISS = rf"""(?ix) \W{{0,4}} (?:
        (?:sorry|unfortunately|warning|result|info|抱歉|很抱歉|对不起)\W+)?
    (?:(?:i|we|there\ (?:is|are|were|was))\ )? (?:
      (?:could\ ?n[o']t|can\ ?n?[o']t|did\ ?n[o']t|unable\ to|failed\ to)\ (?:find|locate)\b
    | (?:found\ )?(?:no|0|zero)\ (?:(?:more|matching|relevant|good|search|further|new|such|other
        |related)\ ){{0,2}}
        {_THINGS} (?=\s*(?:$|[.,:;!)\]\n])|\ (?:for|found|were|was|match\w*|in|on|about|available|returned)\b)
    | no\ such\ | (?:no|0)\ {_NOT_GOOD_NEWS}(?:[\w-]+\ ){{1,5}}(?:found|match(?:es|ed|ing)?)\b
    | nothing\ (?:\w+\ )?(?:found|match\w*|relevant|new|here|to\ show|returned) | not\ found
    | (?:未能?|没有?|沒有|无法|無法)(?:找|搜索|搜|查询|查|检索|匹配|获取)到(?!错误|问题|异常)
    | 找不到 | 查不到 | 搜不到 | 查无 | 暂无 | 没有更多
    | (?:没有|沒有|无|無)(?:任何|相关|匹配|符合条件|搜索|的){{0,4}}
        (?:结果|結果|记录|数据|内容|信息|文件|匹配|输出) )"""
_IS_A_MISS = rf"""(?ix) ^\W*(?:none|null|nil|n/a|empty|nothing|unknown|empty\ (?:set|result|list)|无|空)\W*$
    | \b(?:not\ (?:be\ )?found|does\ ?n[o']t\ exist|did\ ?n[o']t\ (?:match|return)\ any)\b
    | \b(?:returned|found|gave|yielded|produced|has)\ (?:nothing|(?:no|0|zero)\ (?:\w+\ )?{_THINGS})\b
    | [:.-]\ (?:no\ (?:{_THINGS}|matching\ \w+)(?:\ found)?|nothing\ found)\W*$ | \(0\ rows\)
    | 不存在 | 未找到(?!错误|问题) | 没有?找到(?!错误|问题) | 结果为空 | 无结果
        | (?:找到|共|返回)\ ?0\ ?[条个项]"""
# Here "§" stands for what the call asked about.
_LACKS_THE_SUBJECT = rf"""(?x) (?:\bno|(?:\bnot|n't)\ (?:\w+\ )?any)\ {_NOT_GOOD_NEWS}(?:\w+\ ){{0,2}}
        (?:{_THINGS}\b|named|called|titled|matching) [^.,;§]{{0,30}} §
    | ^\W*(?:unknown|unrecogni[sz]ed|invalid|unsupported|未知|无效)[^.,;§]{{0,20}} § \W*$
    | (?:没有|无)[^，。]{{0,8}} § [^，。]{{0,8}}(?:结果|记录|数据|内容|信息|资料)
    | § \W*(?:没有|无)(?:匹配|相关)"""
_ENVELOPE = word_set(
    "query q status ok success code message msg page limit offset took time has_more next error"
)
_COUNTS = word_set("total count total_count total_results found")


def is_miss(step: Step) -> bool:
    """The tool's own word if it gave one, and otherwise what the text says."""
    if "miss" in step:
        return step["miss"]
    if reads_as_miss(step["observation"]):
        return True
    return bool(regex(_LACKS_THE_SUBJECT).search(_template(step["observation"], step["action"])))


def without_subject(text: str, action: Action) -> str:
    """The text in lower case, with "§" where it names the call's arguments."""
    text = text.lower()
    for value in sorted((value.lower() for _, value in leaves(action["args"])), key=len, reverse=True):
        if value.strip() and value in text:
            text = re.sub(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", "§", text)
    return text


def _template(text: str, action: Action) -> str:
    """A one-line reply that names the call's arguments and has no figure of its own, with "§" for them."""
    if len(text) > _SHORT_CHARS or "\n" in text.strip():
        return ""
    text = without_subject(text.strip(), action)
    return text if "§" in text and not regex(r"\d").search(text) else ""


def reads_as_miss(text: str) -> bool:
    text = text.strip()
    if not text or regex(_OPENS_WITH_A_MISS).match(text[:_SHORT_CHARS]):
        return True
    if len(text) > _SHORT_CHARS:
        return False
    if text[0] in "[{(":
        try:
            return _holds_nothing(
                json.loads(text.replace("'", '"').replace("None", "null").replace("()", "[]"))
            )
        except ValueError:
            pass
    # A line of a log or of source code may well contain "not found".
    is_excerpt = "\n" in text or regex(r"\S+:\d+[:-]|\W?\d{4}-\d\d-\d\d.*(?:ERROR|WARN)").match(text)
    return not is_excerpt and bool(regex(_IS_A_MISS).search(text))


def _holds_nothing(value: Any) -> bool:
    if not isinstance(value, dict):
        return all(map(_holds_nothing, value)) if isinstance(value, list) else value in (None, "")
    if any(
        isinstance(value.get(key), str) and reads_as_miss(value[key] or "-") for key in ("message", "msg")
    ):
        return True
    payload = [item for key, item in value.items() if key not in _ENVELOPE | _COUNTS]
    if not payload:
        counts = [value[key] for key in _COUNTS & value.keys()]
        is_empty_search = bool(counts) and not any(counts) and len(counts) < len(value)
        return not value or value.get("found") is False or is_empty_search
    return all(map(_holds_nothing, payload))
