"""What the loop itself says to the user, in English and Chinese, and to the model."""

# Stored as the problem of a correction, and recognised by these words.
DEAD_END = "It gives up, and there are ways that have not been tried."
CHANGE_STRATEGY = (
    "The last rounds made no progress. Change strategy: use a different tool or different arguments, "
    "or answer with what you know and say what is missing."
)
REFUSED = "Your answer was refused.\nAnswer: {answer}\nReason: {reason}\n{lesson}"

_PHRASES = {
    "stop.max_steps": (
        "Stopped: the step limit was reached ({detail}).",
        "已停止：达到步数上限（{detail}）。",
    ),
    "stop.no_progress": (
        "Stopped: no progress in the last rounds ({detail}).",
        "已停止：连续多轮没有进展（{detail}）。",
    ),
    "stop.bad_replies": (
        "Stopped: the model's replies were unusable. The last correction: {detail}",
        "已停止：模型的回复无法使用。最后一次纠正：{detail}",
    ),
    "stop.timeout": ("Stopped: the time limit was reached ({detail}).", "已停止：达到时间上限（{detail}）。"),
    "stop.budget": ("Stopped: the budget was used up ({detail}).", "已停止：预算已用完（{detail}）。"),
    "stop.recursion_limit": (
        "Stopped: the graph's limit was near ({detail}). Raise it in the run's config.",
        "已停止：接近图的递归上限（{detail}），请在运行配置中调高。",
    ),
    "stop.context_limit": (
        "Stopped: the instructions and tools alone do not fit in {detail} tokens. "
        "Raise context_tokens or offer fewer tools.",
        "已停止：仅指令和工具就超出了 {detail} 个 token。请调高 context_tokens 或减少工具。",
    ),
    "stop.model_error": ("Stopped: {detail}", "已停止：{detail}"),
    "stop.red_line": (
        "Stopped at a limit that no approval lifts. {detail}",
        "已停止：触及了任何批准都不能解除的红线。{detail}",
    ),
    "stop.error": (
        "Stopped at the first error, as you asked: {detail}",
        "已按要求在第一个错误处停止：{detail}",
    ),
    "stop.middleware": (
        "Stopped by middleware before an answer.",
        "已停止：中间件在得到回答之前结束了运行。",
    ),
    "unfinished": ("Sorry, I could not finish this.", "抱歉，这件事我没能完成。"),
    "done": ("Done so far:", "已完成："),
    "done.nothing": ("No action was taken.", "尚未执行任何操作。"),
    "done.earlier": ("({count} earlier steps are in the ledger)", "（更早的 {count} 步见记录）"),
    "verified": ("`{command}` passes.", "`{command}` 已通过。"),
    "verify.failed": ("Verification failed: {detail}", "验证未通过：{detail}"),
    "judge.refused": (
        "The judge found the answer unsupported: {detail}",
        "评审认为证据不支持该回答：{detail}",
    ),
    "reading.other": ("A second reading gave another answer: {detail}", "重读一遍得到了不同的答案：{detail}"),
    "query.guessed": (
        'The answer names a value of "{detail}" that no query gave.',
        "回答里的“{detail}”不是查询得出的。",
    ),
    "query.unasked": (
        "The query keeps only rows with {detail}, which the task does not say.",
        "查询只保留了 {detail} 的行，而任务里没有这样说。",
    ),
    "look_alike": (
        'That value is given for "{own}", and the task asks about "{other}".',
        "这个值属于“{own}”，而任务问的是“{other}”。",
    ),
    "judge.absent": ("The judge gave no verdict: {detail}", "评审未给出结论：{detail}"),
    "turned_down": ("The model's last call was not run: {detail}", "模型的最后一次调用未被执行：{detail}"),
    "no_tool": ("Evidence was required, but no tool was used.", "要求提供证据，但没有使用任何工具。"),
    "ending.length": (
        "The answer was cut off at the model's output limit. Raise its max_tokens, or ask for less.",
        "回答在模型的输出上限处被截断。请调高 max_tokens，或缩小问题范围。",
    ),
    "ending.filtered": (
        "The provider's filter stopped the answer, so it may not be whole.",
        "回答被服务商的过滤器中止，可能不完整。",
    ),
    "no_structure": ("There is no structured response.", "没有得到结构化结果。"),
    "part.undone": ("A planned part was not done: {task}", "计划中的一项未完成：{task}"),
    "notice.text": (
        "The model refused native tool calls, so the text protocol is used.",
        "模型不支持原生工具调用，已改用文本协议。",
    ),
    "notice.cut": (
        "Some messages were shortened to fit the model's context.",
        "部分消息已被截短，以适应模型的上下文长度。",
    ),
    "notice.filtered": (
        "The endpoint's content filter withheld a reply.",
        "接口的内容过滤器拦截了一条回复。",
    ),
    "notice.no_plan": ("No usable plan was made: {detail}", "未能得到可用的计划：{detail}"),
    "notice.memory": ("Memory could not be used: {detail}", "记忆不可用：{detail}"),
    "wish.max_steps": ("at most {value} steps", "最多 {value} 步"),
    "wish.tools": ("only these tools: {value}", "只用这些工具：{value}"),
    "wish.language": ("answer in English", "用中文回答"),
    "wish.max_retries": ("at most {value} retries", "最多重试 {value} 次"),
    "wish.stop_on_error": ("stop at the first error", "遇到第一个错误即停止"),
    "wish.require_evidence": ("evidence is required", "必须提供证据"),
}


def phrase(key: str, language: str, **values: object) -> str:
    english, chinese = _PHRASES[key]
    return (chinese if language == "zh" else english).format(**values)
