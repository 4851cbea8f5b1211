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
        'The answer cites step {cited} for "{value}", but that is in step {n}.',
        "回答为“{value}”引用了第 {cited} 步，但它出现在第 {n} 步。",
    ),
    "record": (
        '"{claim}" belongs to another record or field. For this one, step {n} has {meant}: "{quote}"',
        "“{claim}”属于另一条记录或另一个字段。第 {n} 步给出的是 {meant}：“{quote}”",
    ),
    "slip": (
        '"{claim}" is not in any observation. Step {n} has {meant}: "{quote}"',
        "“{claim}”没有出现在任何观察结果中。第 {n} 步给出的是 {meant}：“{quote}”",
    ),
    "unit": (
        '"{claim}" has another unit or scale than step {n} gives: "{quote}"',
        "“{claim}”的单位或数量级与第 {n} 步不符：“{quote}”",
    ),
    "sum": ('"{claim}" is not what the figures give: {formula}', "“{claim}”与计算结果不符：{formula}"),
    "direction": (
        '"{claim}" is a change in the other direction: see step {n}, "{quote}"',
        "“{claim}”的变化方向说反了，见第 {n} 步：“{quote}”",
    ),
    "from_to": ('"{claim}" is a change in the other direction.', "“{claim}”的变化方向说反了。"),
    "extreme": (
        'The answer says "{claim}", but {formula}, in step {n}: "{quote}"',
        "回答称“{claim}”，但 {formula}，见第 {n} 步：“{quote}”",
    ),
    "otherwise": (
        'The answer says "{claim}", but step {n} has "{quote}"',
        "回答称“{claim}”，但第 {n} 步给出的是“{quote}”",
    ),
    "failed": (
        'The answer says "{claim}", but step {n} failed: {error}',
        "回答称“{claim}”，但第 {n} 步失败了：{error}",
    ),
    "stale": (
        'The answer says "{claim}", but nothing was run after the edit in step {n}.',
        "回答称“{claim}”，但第 {n} 步修改之后没有再运行过。",
    ),
    "skipped": (
        'The answer says "{claim}", but the search in step {n} left some places out.',
        "回答称“{claim}”，但第 {n} 步的搜索跳过了一些位置。",
    ),
    "own": (
        '"{claim}" is the model\'s own: no observation says so.',
        "“{claim}”是模型自己的说法，没有观察结果支持。",
    ),
    "out_of_time": ("Time ran out before the answer was checked.", "时间已到，回答没有核对完。"),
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
