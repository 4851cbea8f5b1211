"""What the model and the user are told about an answer, in English and Chinese."""

from ..request.language import pick

_MESSAGES = {
    "unfound": (
        '"{claim}" is not in any observation or in the request.',
        "“{claim}”没有出现在任何观察结果或用户的话中。",
    ),
    "echo": (
        '"{claim}" only comes back from the model\'s own arguments (step {n}), so no tool has confirmed it.',
        "“{claim}”只是模型自己给出的参数被原样返回（第 {n} 步），没有工具证实过它。",
    ),
    "in_error": (
        '"{claim}" only appears in the error of step {n}, which the answer does not report as one.',
        "“{claim}”只出现在第 {n} 步的错误信息里，而回答并没有说明这是错误。",
    ),
    "delegated": (
        '"{claim}" is only a sub-agent\'s word (step {n}): none of its tools returned it.',
        "“{claim}”只是子代理的说法（第 {n} 步），它的工具没有返回过这个值。",
    ),
    "operands": (
        '"{claim}" was calculated in step {n} from {operands}, which no observation gave.',
        "“{claim}”是第 {n} 步用 {operands} 算出的，而观察结果中没有这些数。",
    ),
    "assumed_operands": (
        "The calculation in step {n} uses {operands}, which neither the request nor a tool gave.",
        "第 {n} 步的计算用到了 {operands}，请求和工具都没有给出这些数。",
    ),
    "no_step": (
        "The answer cites step {n}, but there is no such step.",
        "回答引用了第 {n} 步，但没有这一步。",
    ),
    "wrong_step": (
        'The answer cites step {n} for "{claim}", but that is in step {actual}.',
        "回答为“{claim}”引用了第 {n} 步，但它出现在第 {actual} 步。",
    ),
    "contradicted": (
        'The answer says "{claim}", but step {n} failed: {error}',
        "回答称“{claim}”，但第 {n} 步失败了：{error}",
    ),
    "not_done": (
        'The answer says "{claim}", but no step shows that.',
        "回答称“{claim}”，但没有任何一步能证明。",
    ),
    "error": ("Step {n} ({action}) failed: {error}", "第 {n} 步（{action}）失败：{error}"),
    "missing": ("Missing: {item}", "缺少：{item}"),
    "unchecked": (
        "Nothing in the answer could be checked against an observation.",
        "回答中没有可以与观察结果核对的内容。",
    ),
    "more": ("{count} more claims are not backed either.", "另有 {count} 处说法同样没有证据。"),
}


def message(key: str, language: str, **values: object) -> str:
    return pick(language, *_MESSAGES[key]).format(**values)
