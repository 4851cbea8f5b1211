"""What a model's free text amounts to, where the loop must act on it."""

import re

_UNFINISHED = (
    r"\b(?:(?:ran|run|out) (?:out )?of steps|step limit|unfinished|incomplete|partial(?:ly)?|so far"
    r"|(?:not|n't|unable to) (?:yet )?(?:be )?(?:done|finish(?:ed)?|completed?))\b"
    r"|步数|[未没](?:能|有)?[完做]|尚未|到目前为止"
)
_PROPOSAL = (
    r"^\W*(?:(?:I|we) (?:could|can|will|might|should|would|suggest|propose)(?! ?not\b|n?'t)"
    r"|I'll|let(?:'s| me)|(?:option|move|candidate|idea)s? ?[\d:a-c]\b|try\b|1[.)、]\D"
    r"|我?(?:可以|打算|建议|将)|尝试|方案)"
)
_DENIAL = r"\b(?:no|not|none|cannot|unknown)\b|n['’]t\b|没有|未[提找给列知]|无法|[找查]不到"
_GIVING_UP = (
    r"(?:\bnot|n['’]t|\bcannot|\bunable to) (?:\w+ ){0,2}?(?:mention|provide|specif|state|contain|include"
    r"|list|given|available|find|found|say|determine|answer|know)"
    r"|\bno (?:\w+ ){0,2}?(?:information|data|record|mention|detail)|\bunknown\b"
    r"|[没未]有?(?:明确|直接)?(?:提[到及供]|找到|列出|给出|记[录载]|包含|说明|相关)|无法|[找查]不到|不知道"
)
_APPROVAL = r"\bsupported\b|\byes\b|支持"
_REFUSAL = (
    r"\bunsupported\b|(?:\bnot|n't|\bpartly|\bpartially) (?:\w+ ){0,2}support|supported\W{0,4}(?:false|no)\b"
    r"|^\W*no\s*(?:[,.:;!]|$)|(?:不|无法|未|没有?|部分)[^，。]{0,4}支持"
)


def admits_unfinished_work(answer: str) -> bool:
    return bool(re.search(_UNFINISHED, answer, re.I))


def denies(text: str) -> bool:
    return bool(re.search(_DENIAL, text, re.I))


def gives_up(answer: str) -> bool:
    """Whether it says that what was asked for could not be found."""
    return bool(re.search(_GIVING_UP, answer, re.I))


def proposes_moves(reply: str) -> bool:
    """Whether a reply says what might be done next, rather than what was found."""
    return bool(re.search(_PROPOSAL, reply, re.I))


def judges_supported(opinion: str) -> bool | None:
    """None when it gives no verdict."""
    if re.search(_REFUSAL, opinion, re.I):
        return False
    return True if re.search(_APPROVAL, opinion, re.I) else None
