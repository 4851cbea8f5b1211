"""Messages that plainly need no tool."""

import re

_PLEASANTRY = (
    r"hi|hello|hey|howdy|greetings|good (?:morning|afternoon|evening|night)|(?:good)?bye|see you(?: later)?"
    r"|(?:many )?thanks(?: a lot| so much| again)?|thank you(?: (?:very|so) much)?|thx|cheers"
    r"|for (?:your|the) help|how are you(?: doing)?(?: today)?|how's it going|what's up|nice to meet you"
    r"|who are you|[你您]好|嗨|哈喽|早上好|早安|[上中下]午好|晚上好|晚安|再见|拜拜|在吗|你是谁|辛苦了"
    r"|(?:非常|太)?(?:谢谢|感谢|多谢)[你您]?(?:的帮助)?"
)
_FILLER = r"there|everyone|all|great|perfect|nice|ok|okay|好的|很好|太好了|[啊呀啦了吗哦]"
_GREETING = re.compile(
    rf"(?:(?:{_FILLER})\W*+)*(?:{_PLEASANTRY})\W*+(?>(?:{_PLEASANTRY}|{_FILLER})\W*+)*+", re.I
)
_CREATIVE = re.compile(
    rf"(?:(?:{_PLEASANTRY})\W++)?(?:(?:please |(?:can|could|would) you ){{0,2}}"
    r"(?:write|compose|tell|make up|give)(?: me| us)? (?:an?|another|some|one|two|three) (?:[\w-]+ ){0,2}"
    r"(?:poem|haiku|limerick|sonnet|joke|riddle|story|fairy tale|song|pun|lullaby)s?"
    r"(?: (?:about|on|for) [\w' -]{1,60})?(?:,? please)?"
    r"|请?你?(?:[给帮为]我)?(?:写|作|讲|说|编|来)[一两几]?[首个则段篇副]\w{0,20}?(?:诗歌?|笑话"
    r"|故事|谜语|对联|绝句|童话|俳句)吧?)\W*",
    re.I,
)
_NEEDS_FACTS = re.compile(
    r"\b(?:this|these|that|our|my|files?|folder|repo\w*|project|code\w*|readme|data|logs?"
    r"|docs?|user|save|and|then"
    r"|using|based|from|in|into|today\w*|latest|current|news)\b|[_\d]"
    r"|这|文件|目录|项目|代码|数据|日志|文档|保存|根据|用户|今天|最新|新闻",
    re.I,
)


def is_small_talk(text: str) -> bool:
    """Whether the whole message is a greeting, thanks or a creative request. In doubt, it is not."""
    text = " ".join(text.replace("’", "'").split())
    if len(text) > 120:
        return False
    return bool(_GREETING.fullmatch(text) or (_CREATIVE.fullmatch(text) and not _NEEDS_FACTS.search(text)))
