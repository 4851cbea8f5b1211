"""The prompt for a question about text: the model answers in its own way, and then picks its move.

Worked examples teach a small model a form, but it then reads far worse than it does without them.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ....rules.framing import frame
from ....rules.text import has_han
from ....state.records import Step
from ...types import Call, Prompt, Reply, View
from .display import Observation, displayed
from .grammar import one_of
from .looks import READ, is_comparison, is_question, is_read_all, is_unasked, look_of, previewed
from .narrowing import hint, other_files

_SIMPLEST = [READ]
_MOST_LOOKS = 2  # that the model chooses
_SYSTEM = "Answer the question from the files. If they do not say, say so."
_QUOTE_FIRST = "First quote the lines that matter, then answer."
_PONDERING = "<think>\nOkay"  # turns a reasoning model's long thought on
_THOUGHT_TOKENS, _PONDERING_TOKENS = 200, 420
_ANSWER_CHARS = 160
_CALLS = {
    "Calculate": ("calculator", "expression"),
    "Search": ("search", "query"),
    "Read": ("read_file", "path"),
}
_OFFERS = {
    "Calculate": "If the answer is a number that needs arithmetic, write 'Calculate: ' and the whole "
    "calculation as one expression, starting from the numbers given.",
    "Search": "If a fact that you need was not in the text, write 'Search: ' and the name to look up.",
    "Read": "If a fact that you need was not in the text, write 'Read: ' and the likeliest other file.",
}
_RULES = r"""
expression ::= "-"? term (" "? [-+*/^] " "? term){1,30} | function
term ::= [0-9]{1,18} ("," [0-9]{3})* ("." [0-9]{1,18})? | "(" expression ")" | function
function ::= ("sqrt" | "abs" | "round" | "min" | "max") "(" operand (", " operand){0,30} ")"
operand ::= "-"? term (" "? [-+*/^] " "? term){0,30}
line ::= [^\r\n\t ] [^\r\n]{0,200}
answer ::= "Answer: " [^\r\n\t ] rest
rest ::= [^\r\n]* "\n"?
"""
_REPLY = re.compile(
    rf"\s*(?:Thought:(.*)\n)?\s*(?:Answer: (?=Search: ))?({'|'.join(_CALLS)}|Answer): ((?s:.+))"
)
_A_NUMBER = re.compile(r"\d|[零一二两三四五六七八九十]|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b")
_LABEL = re.compile(r"^([^:\n]+):\d+:[ \n]", re.M)


def is_for_reading(view: View) -> bool:
    is_whole = sum(message.type == "tool" for message in view.history) == len(view.steps)
    return view.purpose != "close" and is_whole and _has_only_read(view.steps)


def is_worth_a_second_reading(steps: Sequence[Step]) -> bool:
    """Not after a long thought, nor for a value from the one file that was named, which is seldom wrong."""
    return _has_only_read(steps) and list(map(look_of, steps)) != _SIMPLEST and not is_comparison(steps)


def reading_prompt(view: View, standing: str, wishes: str, *, grammar: bool) -> Prompt:
    """`wishes` come after the thought: asked to be brief, the model would not think."""
    results = [Observation(m.artifact, m.text) for m in view.history if isinstance(m, ToolMessage)]
    looks = [look for look in results if not _is_calculation(look.step)]
    shown = [look for look in displayed(looks, view.task) if not look.step.get("miss")]
    messages: list[BaseMessage] = [SystemMessage(_SYSTEM), _question(view, standing, shown)]
    answer = "'Answer: ' and the answer" + ("." if wishes else " in one short sentence.")
    if view.purpose == "check":
        answer = "'Answer: ' and only the name, number or few words that were asked for."
    last, offered, may_think = results[-1], _offered(view), False
    if _is_calculation(last.step) and view.purpose == "act" and not view.sent_back:
        messages.append(AIMessage(f"Calculate: {last.step['action']['args']['expression']}"))
        request, moves = f"The result is {last.text}. Write {answer}", [_stating(last.text, view.task)]
    else:
        request, moves = " ".join(_OFFERS[name] for name in offered), list(offered.values())
        if "Read" in offered:
            request = f"{frame(hint(view), None)}\n{request}"
        if may_think := bool(shown) or "Read" not in offered:  # else it would give up having seen no text
            request += f" Otherwise write {answer}" if offered else f"Write {answer}"
            moves.append("answer")
    request = f"{request} {wishes or '请用中文回答。' * has_han(view.task)}".strip()
    options = {
        "fixed_messages": 1,
        **({"grammar": f"root ::= {' | '.join(moves)}{_RULES}"} if grammar else {}),
    }
    if may_think:
        thought = {**_thought(view), "then": request}
        if view.purpose == "act" and not wishes and offered.keys() <= {"Calculate"}:
            thought["final"] = _plain_answer(messages[-1].text, view.task)
        return Prompt(messages, options={**options, "thought": thought})
    return Prompt([*messages, HumanMessage(request)], options=options)


def reading_reply(text: str) -> Reply | None:
    """None for a reply in another form."""
    if not (found := _REPLY.fullmatch(text)):
        return None
    thought, move, rest = (found[1] or "").strip(), found[2], found[3].strip()
    if move == "Answer":
        return Reply(thought, answer=rest.removeprefix("Answer: "))
    tool, argument = _CALLS[move]
    return Reply(thought, [Call(tool, {argument: rest.removesuffix(" =")})])


def _has_only_read(steps: Sequence[Step]) -> bool:
    """A table is queried, and trouble dealt with, by the prompt with examples."""
    own = [step["action"]["tool"] for step in steps if not (is_unasked(step) or is_read_all(step))]
    is_fine = all(step["ok"] and not previewed(step) for step in steps)
    return is_question(steps) and is_fine and {tool for tool, _ in _CALLS.values()}.issuperset(own)


def _is_calculation(step: Mapping[str, Any]) -> bool:
    return bool(step["action"]["tool"] == "calculator")


def _thought(view: View) -> dict[str, object]:
    """After a refusal, the reflection is a long thought. Without one, a comparison is a guess."""
    if view.sent_back or is_comparison(view.steps):
        return {"begins": _PONDERING, "max_tokens": _PONDERING_TOKENS}
    return {"begins": "", "max_tokens": _THOUGHT_TOKENS}


def _plain_answer(shown: str, task: str) -> str:
    """The pattern of one short sentence with no new number. Asked for its answer, the model repeats it."""
    numbers = "".join(rf"|{number}(?!\d)" for number in dict.fromkeys(re.findall(r"\d+", shown)))
    ends = "。" if has_han(task) else "."
    return (
        rf"(?!I |We need|Let|To |我|让|.*(?:[.!?] |。.))(?:[^\d\n=+*×]{numbers}){{1,{_ANSWER_CHARS}}}[{ends}]"
    )


def _stating(result: str, task: str) -> str:
    """The rule for an answer whose first new number is the result. The model would calculate on from it."""
    if not re.fullmatch(r"-?\d{1,60}(\.\d+)?", result):
        return "answer"
    size = Decimal(result).copy_abs()
    spellings = {f"{size:f}", f"{size:,f}"}
    if len(result.partition(".")[2]) > 2:
        spellings |= {f"{size:.2f}", f"{size:,.2f}", f"{size:.1f}"}
    if 0 < size < 1:
        spellings.add(f"{round(size * 100, 2).normalize():f}%")
    known = "".join(f" | {one_of([number])}" for number in dict.fromkeys(re.findall(r"\d+", task)))
    before, after = rf"([^0-9\r\n]{known}){{0,200}}", r'([^0-9\r\n] rest | "\n")?'
    return f'"Answer: " {before} ({one_of(sorted(spellings))}) {after}'


def _question(view: View, standing: str, shown: Sequence[Observation]) -> HumanMessage:
    def unnumbered(label: re.Match[str]) -> str:
        return f"{label[1]}:\n" if label[1] in (view.files or ()) else label[0]

    texts = "\n\n".join(_LABEL.sub(unnumbered, text) for _, text in shown)
    is_suspicious = any(step.get("suspicious") for step, _ in shown)
    observed = frame(texts, None, suspicious=is_suspicious) if shown else ""
    question = f"Question: {view.task}" + f"\n{_QUOTE_FIRST}" * (view.purpose == "check")
    return HumanMessage("\n\n".join(filter(None, [standing, observed, *view.notes, question])))


def _offered(view: View) -> dict[str, str]:
    """The moves other than an answer, each with its rule."""
    offered = {}
    is_check = view.purpose == "check"
    said = "\n".join([view.task, *(step["observation"] for step in view.steps if not step.get("miss"))])
    can_calculate = "calculator" in {tool.name for tool in view.tools} and bool(_A_NUMBER.search(said))
    if any(map(_is_calculation, view.steps)) if is_check else can_calculate:
        offered["Calculate"] = '"Calculate: " expression (" =" | "\\n")?'  # with no such ending, it runs on
    own = [step for step in view.steps if not is_unasked(step) and not _is_calculation(step)]
    if is_check or len(own) >= _MOST_LOOKS or any(map(is_read_all, view.steps)):
        return offered
    if others := other_files(view):
        offered["Read"] = f'"Read: " ({one_of(others)})'
        return offered
    seen = "\n".join(map(str, view.steps))
    if not all(path in seen for path in view.files or ()):
        offered["Search"] = '"Search: " line'
    return offered
