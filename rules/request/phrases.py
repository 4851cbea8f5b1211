"""The English and Chinese wordings of each setting. Every pattern is matched after START."""

from ..numerals import NUMBER

# [^\0-~] stands for a Chinese character: the true range takes far longer to compile.
START = (
    r"(?:^|(?<=[.;!?,:(。—–、])|(?<= -)|(?P<joined>\b(?:and|but|then) |并且?|而且|但是?|然后)|(?<=[^\0-~] ))"
    r" ?(?:[-*•] |\d{1,2}[.)] )?"
    r"(?:(?:please|pls|also|just|kindly|now|and|but|this time|try to|remember to|(?:make|be) sure (?:to|you)"
    r"|(?:can|could|would) you|I (?:want|need|would like|'d like) you to|you(?: (?:may|can|must|should"
    r"|are allowed to))?) |请你?|麻烦你?|你|这次|本次|全程|务必|必须|一定要|记得|注意){0,3}"
)
_END = (
    r"(?= ?(?:$|[;!?,:)。—–(]|\.(?!\w)|- |吧|哦|啊|即可|就行|就好|并|然后)"
    r"| (?:and|but|then|please|thanks|in (?:total|all)|total|this time|here|at all"
    r"|if (?:needed|necessary|possible|you (?:need|must|can|have to))"
    r"|for (?:this|it|that|the (?:task|job)))\b)"
)
_GOES_ON = rf"(?:{_END}|(?= (?:to|when|while|before) | ?[^\0-~]))"

_N = rf"(?P<n>{NUMBER})"
_AT_MOST = r"(?:(?:no|not) more than|at most|up to|as many as|(?:a )?max(?:imum|\.)?(?: of)?|only|just|<=|≤)"
_BOUND = rf"(?:{_AT_MOST}|(?P<below>(?:fewer|less) than|under))"
_STEPS = r"(?:(?:ReAct |tool )?steps?|tool calls?|actions?|iterations?|rounds?)"
_OR_FEWER = r"(?:or (?:fewer|less)|at (?:the )?most|max(?:imum)?|tops|only)"
_DONT = r"(?:do not|don't|dont|never|must not)"
_WORK = (
    r"(?:do|finish|complete|solve|answer|fix|find|check|count|get|figure|work|debug|locate"
    r"|search|look|read|run"
    r"|calculate|compute|investigate|merge|try|keep|stay)"
    r"(?:(?! (?:that|which|whether|if|how|way|path|route|recipe|to)\b)(?:[^.;!?,\n]|\.(?=\w))){0,120}?"
)
_ZH_STEPS = r" ?(?:步(?!骤)|个?步骤|轮|次工具调用)"
_ZH_DONT = r"(?:不要|别|不许|不准|不得|不能|不用|无需|不必|禁止|勿|不)"
_ZH_WORK = r"(?:完成|做完|解决|搞定|回答|给出|找|查|算|修|读|做|把|统计|分析|处理|结束)"
MAX_STEPS = (
    rf"(?:(?:use|take|spend|have|using|in|with) )?{_BOUND} ?{_N} {_STEPS}(?:{_END}|(?= to ))",
    rf"(?:only (?:use|take)|(?:only )?(?:(?<=you )|(?<=you only ))(?:have|get)|{_DONT} (?:"
    r"(?:use|take|spend) more than|exceed|go (?:over|beyond|past))"
    rf"|stop after|(?:limit|restrict|cap|keep) (?:yourself|it|this|the run) (?:to|at)|limit to|within)"
    rf" (?:{_AT_MOST} )?{_N} {_STEPS}(?:{_END}|(?= to ))",
    rf"(?:(?:use|take|in|{_WORK} in) )?{_N} {_STEPS},? {_OR_FEWER}{_END}",
    rf"(?:use|take) {_N} or fewer {_STEPS}{_END}",
    rf"{_WORK} (?:(?:in|using) {_BOUND}|within|under) {_N} {_STEPS}{_END}",
    r"(?:set (?:the )?)?(?:max(?:imum)?[ _-]steps|steps? (?:limit|budget))(?: ?[:=] ?| to "
    rf"| is | of | ){_N}{_END}",
    rf"(?:最多|至多|顶多|{_ZH_DONT}超过|只|仅|限制在|控制在|限)(?:只?(?:能|可以|允许|许|准))?"
    rf"(?:使用|用|走|执行|跑)? ?{_N}"
    rf"{_ZH_STEPS}(?:以内|之内|内)?(?:{_END}|(?=来?{_ZH_WORK}))",
    rf"(?:在|用)? ?{_N}{_ZH_STEPS}(?:以内|之内|内)(?:{_END}|(?={_ZH_WORK}))",
    rf"把?(?:最大步数|步数)(?:上限|限制)?(?:设置?为|为|是|在|不要?超过|最多|:)? ?{_N}(?: ?步)?"
    rf"(?:以内)?{_END}",
)
MAX_RETRIES = (
    rf"(?:no (?:retries|retry|retrying)|{_DONT} retry(?: (?:anything|it|on (?:errors?|failures?)|failed \w+"
    rf"|if [^.,;]{{1,40}}))?|(?:{_WORK} )?without (?:any )?(?:retries|retrying)"
    rf"|disable retries(?= ?$|\.)){_END}",
    rf"(?:(?:only )?retry (?:{_AT_MOST} )?|{_DONT} retry more than ){_N}(?: times?)?(?: {_OR_FEWER})?{_END}",
    rf"(?:use |allow )?(?:{_AT_MOST} )?{_N} retr(?:y|ies)(?: {_OR_FEWER})?{_END}",
    rf"max[ _-]retries ?[:= ] ?{_N}{_END}",
    rf"(?:(?:失败|出错)(?:了|后|时)?也?)?{_ZH_DONT}再?重试{_END}",
    rf"(?:(?:最多|至多)?只?能?重试|重试(?:最多|不要?超过)) ?{_N} ?次{_END}",
)
STOP_ON_ERROR = (
    r"(?:stop|halt|abort|quit|bail(?: out)?|give up) (?:immediately |right away )?"
    r"(?:(?:at|on|after|upon) (?:the |your )?(?:very )?(?:first |any |an )?(?:errors?|failures?)(?: you \w+)?"
    r"|(?:if|when|as soon as) (?:(?:anything|something|any \w+|a (?:tool|step|command)) (?:fails|goes wrong)"
    rf"|(?:you (?:hit|get|see)|there is|there's) (?:an|any) error|(?:an|any) error occurs)){_END}",
    rf"(?:fail fast|if (?:anything|something|a (?:tool|step|command)) (?:fails|goes wrong),? stop){_END}",
    r"(?:一旦|如果|只要|一|在)?(?:(?:遇到|碰到|出现|发生|有|遇)?(?:第一[个次]|首[个次]|任何)?"
    r"(?:错误|报错|失败|出错)|遇错)"
    r"(?:时|后|了|处)?,?(?:就|即|便|请)?(?:立即|立刻|马上|直接)?(?:停止|停下来?|停|终止|中止)"
    rf"(?:执行)?{_END}",
)
_LANGUAGE = r"(?P<language>(?:simplified )?chinese|mandarin|english)"
_ZH_LANGUAGE = r"(?P<language>(?:简体)?中文|汉语|英文|英语)"
LANGUAGES = (
    r"(?:only |always )?(?:answer|reply|respond|output|speak|talk|explain|(?:write|give) (?:the|your) "
    rf"(?:answer|reply))(?: (?:me|to me|it|this|everything))?(?: only)? (?:in )?{_LANGUAGE}(?: only)?{_END}",
    rf"(?:in )?{_LANGUAGE}(?: output)?(?: only|,? please){_END}",
    rf"(?:use (?:only )?|only (?:use |in )?){_LANGUAGE}{_END}",
    rf"(?:只要|只|仅|全部|都)?(?:使用|用|以|说)?{_ZH_LANGUAGE}来?(?:输出|回答|回复|作答)(?![的是])",
    rf"(?:只|仅|全部|都)?(?:使用|用){_ZH_LANGUAGE}来?(?:解释|说明|总结|告诉|介绍|[跟和]我)",
    rf"(?:回答|回复|输出)?请?只?(?:要|使用|用|说|输出){_ZH_LANGUAGE}{_END}",
)
_REACT = r"(?-i:ReAct)"  # React is a JavaScript library
EVIDENCE = (
    r"(?:look (?:it|this|that|them|things) up|(?:search|check|verify|research)(?: (?:it|this|that|the \w+))?)"
    rf" (?:first|before (?:you )?(?:answer|reply)(?:ing)?){_END}",
    r"(?:(?:first,? )?look (?:it|this|that) up|cite (?:your )?(?:sources|evidence)|use "
    rf"(?:your|the) tools){_END}",
    rf"(?:tell me|what|who|which)[^.;!?,\n]{{0,80}}? step[ -]by[ -]step (?:with|using) {_REACT}{_END}",
    rf"{_DONT} (?:guess|answer from memory){_END}",
    rf"(?:(?:{_WORK}|go|think|reason) )?(?:step[ -]by[ -]step,? )?"
    rf"(?:with|using|use|via) (?:the )?{_REACT}"
    rf"(?: (?:loop|mode|method|pattern))?(?: step[ -]by[ -]step)?{_GOES_ON}",
    rf"(?:使用|用|按照?|以) ?{_REACT} ?(?:的?(?:方式|模式|方法|框架))?来?(?:{_END}|分步|一步"
    rf"|逐步|做|{_ZH_WORK})",
    rf"先去?(?:查|搜|检索|核实)(?:一下|一查|查|证|询|索|找|资料){{0,2}}(?:{_END}"
    rf"|[^,。]{{0,12}}再(?:回答|说|答))",
    rf"(?:{_ZH_DONT}(?:瞎猜|猜|凭记忆回答)|查证后再?回答){_END}",
)
NO_TOOLS = (
    rf"(?:{_DONT} (?:use|call) (?:any )?tools|(?:use )?no tools|(?:answer )?without "
    rf"(?:using )?(?:any )?tools){_END}",
    rf"{_ZH_DONT}(?:使用|用|调用)?(?:任何)?工具{_GOES_ON}",
)
TOOL = r"[A-Za-z_][A-Za-z0-9_-]*+"
_TOOL_LIST = (
    rf" ?(?:(?:the|these|following) ){{0,2}}(?:tools?:? )?(?P<names>{TOOL}"
    rf"(?: ?(?:,? (?:and|or) |[,、和与或及/&+]) ?(?:the )?{TOOL}){{0,20}})(?: tools?| ?(?:这.个)?工具)?"
)
ONLY_TOOLS = (
    rf"(?:only (?:use|using|call)|(?:use|using|call|{_WORK} using) (?:only|just|nothing but)|stick to"
    r"|(?:limit|restrict) yourself to|(?:只|仅)(?:能|许|准|可以|允许|限)?(?:使用|用"
    rf"|调用)){_TOOL_LIST}{_GOES_ON}",
    rf"use{_TOOL_LIST} only{_END}",
)
BARRED_TOOLS = (rf"(?:{_DONT} (?:use|call)|without using|{_ZH_DONT}(?:使用|用|调用)){_TOOL_LIST}{_GOES_ON}",)

# Every wording holds one of its cues. Without a cue, its patterns are spared the time they take to compile.
CUES: dict[tuple[str, ...], str] = {
    MAX_STEPS: "step|tool call|action|iteration|round|步|轮|工具调用",
    MAX_RETRIES: "retr[iy]|重试",
    STOP_ON_ERROR: "stop|halt|abort|quit|bail|give up|fail fast|停|止",
    LANGUAGES: "chinese|mandarin|english|中文|汉语|英文|英语",
    EVIDENCE: "look .* up|first|before|cite|tools|guess|memory|react|先|猜|记忆|查证",
    NO_TOOLS: "tools|工具",
    ONLY_TOOLS: "only|just|nothing but|stick to|yourself|只|仅",
    BARRED_TOOLS: "use|call|using|用",
}
