"""How an answer says that something worked, failed, or is not there."""

from ...text import fold, regex

TESTS_PASS = r"""(?x) \b(?:tests?|suite|specs|pytest|build|ci)\b (?:\ [\w`./-]+){0,4}?
        \ (?:pass(?:e[sd]|ing)?|green|succeed(?:s|ed))\b(?!\ or\b)
    | \bpass(?:e[sd]|ing)?\ (?:all|every)\ (?:\w+\ ){0,2}tests?\b | \ball\ green\b | \bno\ tests?\ fail
    | (?:测试|用例)[^，。；\n]{0,8}?(?:通过|成功) | 通过了?(?:所有|全部)的?测试"""
# After a run of tests, any good news is about them.
ALL_IS_WELL = r"""(?x) \b(?:pass(?:e[sd]|ing)?|green|works|working|fine|checks\ out|ran\ successfully)
        (?:\W*$|:|\ (?:now|again|in|with|without|after|and)\b)
    | \bno\ (?:more\ )?(?:fail|error) | n't\ fail | \beverything\ (?:is\ )?ok | 通过了?\W*$ | 一切正常
        | 没有(?:错误|问题)"""
TEST_SUMMARY = r"\b\d+ (?:tests? )?(?:pass|fail)(?:ed|ing)\b|\bran \d+ tests?\b|\d ?个?(?:测试|用例)?通过"
# The first can be done in the reply itself. The second cannot.
_EDITS = (
    "wrote|written|created|fixed|edited|changed|updated|replaced|added|removed|corrected|modified|implemented"
)
_EFFECTS = (
    "saved|sent|emailed|deleted|renamed|moved|installed|deployed|committed|pushed|merged|booked|cancell?ed|paid"
    "|refunded|transferred|scheduled"
    "|uploaded|submitted|restarted|archived|reserved|processed|ran(?=[ ](?:the|all|it)\\b)"
)
_HAN_EDITS, _HAN_EFFECTS = (
    "创建|修复|修改|更新|替换|添加|改为|改成",
    "写入|保存|删除|发送|安装|部署|提交|预订|取消|支付|退款|上传",
)
WORK = f"send write pay run cancel commit submit transfer {_EDITS} {_EFFECTS} {_HAN_EDITS} {_HAN_EFFECTS}"
DID = rf"""(?x) (?:\bi(?:'ve|\ have)?(?:\ (?:\w+ly|also|just|now|already))?[ ]
        | ^\W*(?:and\ |then\ )?(?=\w+\ (?:the|it|\S+\.\w))
        | \b(?:ha(?:s|ve)\ (?:now\ |all\ )?been
        |successfully)\ (?:successfully\ )?) (?:(?P<effect>{_EFFECTS})|{_EDITS})\b
    | (?:我已?|已)经?(?:成功)?(?:[为帮][你您])?(?:[把将][^，。]{{1,30}})?(?:(?P<han_effect>{_HAN_EFFECTS})
        |{_HAN_EDITS})(?!的)"""
DONE = r"""(?x) ^\W*(?:(?:it|that|the\ task|task|all|everything)(?:'s|\ is)?\ )?(?:done|finished|completed?
        |success)\W*$
    | \b(?:succeeded|successful(?:ly)?)\b | ^\W*(?:任务|已经?|全部)*(?:完成|搞定|好了)了?\W*$"""
ANY_WORK = (
    r"^\W*\w{3,}ed \S|\b(?:i(?:'ve| have)?|ha(?:s|ve) been|was|were|is now) (?:\w{3,}ed|set|put|made|sent"
    r"|ran)\b|已"
)
# What a file is like after a write. Chinese needs no mark of the past.
RESULTING_STATE = r"\b(?:contains|now (?:has|holds|reads|says))\b|[改设换][为成]|内容[为是]"
_UNREAL = r"""(?x) \b(?:not|never|cannot|unable|if|whether|unless|until|once|when|should|would|could|will
        |can|may|must
    |ensure|sure|verify|to\ (?:make|get|see)|none\ of|no(?!\ (?:more\ |tests?\ )?(?:fail|error)))\b
    | n't(?!\ fail) | [不未无]|没(?!有错误|有问题)|如果|是否|才能|确保"""
_ADMITS = r"""(?x) \b(?:fail\w*|errors?|except|denied|declined|refused|unable|cannot|timed\ out
        |unfortunately|issue
    |(?:could|did|do|does|was|is)\ not|no\ (?:access|permission))\b | n't
        | 失败|[未没不]有?通过|报错|错误|无法|未能|拒绝|超时|权限"""
_GOOD_NEWS = r"""(?x) \b(?:no|0|zero|without|fix(?:ed|es)?|resolved
        |previously)\ (?:(?!but)\w+\ ){0,2}(?:errors?|fail\w*|issues?)\b
    | (?:\bnot|n't|\bno\ longer)\ fail\w* | (?:没有|无|修复|解决)[^，。；但]{0,6}?(?:错误|失败|报错|问题)"""
_NOT_THERE = r"""(?x) (?:\bnot|n't|\bcannot|\bunable\ to)\ (?:be\ |seem\ to\ |appear\ to\ |able\ to\ )?
        (?:exist|found|find|locate|present|there|contain|mention|appear|include|match|available|have\ any)
    | \b(?:there(?:'s|\ is|\ are|\ was|\ were)|found|has|have|contains?|returned)\ (?:no|nothing|none)\b
    | ^\W*(?:no\ \w|none\b|nothing\b) | \bno\ such | \b(?:is|are|was)\ (?:missing|empty|absent) | 不存在
        | [找查]不到 | [未没]能?找到 | 没有 | 为空"""
SKIPPED = r"\b(?:skipped|not searched)\b|未搜索|已跳过"


def says_absent(text: str) -> bool:
    return bool(regex(_NOT_THERE).search(regex(_GOOD_NEWS).sub(" ", fold(text))))


def admits_failure(text: str) -> bool:
    return bool(regex(_ADMITS).search(regex(_GOOD_NEWS).sub(" ", fold(text))))


def reports_work(folded: str) -> bool:
    return any(regex(pattern).search(folded) for pattern in (DID, DONE, ANY_WORK))


def asserts(pattern: str, clause: str) -> bool:
    found = regex(pattern).search(clause)
    return found is not None and not regex(_UNREAL).search(clause[: found.end()])
