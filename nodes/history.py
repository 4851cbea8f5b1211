"""The conversation as a model is shown it: valid, and folded so that it fits."""

from collections.abc import Iterator, Mapping, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from ..models.tokens import message_tokens, text_tokens
from ..rules.excerpt import excerpt, one_line
from ..rules.framing import frame
from ..state.records import Step
from .ledger import NOT_RUN, describe_action, is_own_check
from .memo import per_message
from .run import Run

_DIGEST_SHARE = 0.2


class _Steps:
    """Steps by call id. The ledger is read from its end, and only as far back as is asked for."""

    def __init__(self, ledger: Sequence[Step]) -> None:
        self._unread, self._read = reversed(ledger), dict[str, Step]()

    def get(self, call_id: str) -> Step | None:
        while call_id not in self._read and (step := next(self._unread, None)):
            self._read.setdefault(step.get("call_id", ""), step)
        return self._read.get(call_id)


def history(run: Run, budget: int) -> list[BaseMessage]:
    messages, fold, steps = run.messages, run.turn.fold, _Steps(run.ledger)
    shown = list(_paired(messages[fold:], steps))
    if not fold:
        return shown
    task = [messages[run.turn.first_message]] if run.turn.first_message < fold else []
    digests, key = _digests_up_to(messages[fold - 1]), (run.turn.id, fold, run.turn.summary, budget)
    digest = digests.get(key) or _digest(run, steps, int(budget * _DIGEST_SHARE))
    digests.clear()
    digests[key] = digest
    return [*task, digest, *shown]


def later_fold(run: Run, keep_tokens: int) -> int:
    """Where to fold so that about `keep_tokens` stay whole. The latest exchange always does."""
    messages, fold = run.messages, None
    for index in range(len(messages) - 1, run.turn.fold - 1, -1):
        keep_tokens -= message_tokens(messages[index])
        if keep_tokens < 0 and fold is not None:
            break
        if not isinstance(messages[index], ToolMessage) and not is_own_check(messages[index]):
            fold = index
    return run.turn.fold if fold is None else fold


def squeezed(messages: Sequence[BaseMessage], chars: int) -> list[BaseMessage]:
    """The last resort, for single messages that are larger than the context."""
    return [_shortened(message, chars) for message in messages]


def _shortened(message: BaseMessage, chars: int) -> BaseMessage:
    changes: dict[str, object] = {}
    if len(message.text) > chars or isinstance(message.content, list):
        changes["content"] = excerpt(message.text, chars)
    if isinstance(message, AIMessage) and message.tool_calls:
        changes["tool_calls"] = [
            {
                **call,
                "args": {
                    k: excerpt(str(v), chars) if len(str(v)) > chars else v for k, v in call["args"].items()
                },
            }
            for call in message.tool_calls
        ]
    return message.model_copy(update=changes) if changes else message


def _paired(messages: Sequence[BaseMessage], steps: _Steps) -> Iterator[BaseMessage]:
    """Endpoints refuse a call without a result, a result without a call, and an empty turn."""
    waiting: dict[str, str] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            if waiting.pop(message.tool_call_id, None) is not None:
                yield _result(message, steps)
            continue
        if waiting:
            yield from _not_run(waiting)
            waiting = {}
        if isinstance(message, AIMessage):
            if is_own_check(message) or not (message.tool_calls or message.text.strip()):
                continue
            waiting = {call["id"] or "": call["name"] for call in message.tool_calls}
            yield asking_validly(message) if message.invalid_tool_calls else message
        elif not isinstance(message, SystemMessage):
            yield message
    yield from _not_run(waiting)


def asking_validly(message: AIMessage) -> AIMessage:
    return AIMessage(message.text or "(a malformed call)", tool_calls=message.tool_calls)


def _not_run(waiting: Mapping[str, str]) -> list[ToolMessage]:
    return [ToolMessage(NOT_RUN, tool_call_id=call_id, name=name) for call_id, name in waiting.items()]


@per_message
def _result(message: ToolMessage, steps: _Steps) -> ToolMessage:
    """The ledger is the truth: a client can rewrite a message, but not a step."""
    step = steps.get(message.tool_call_id)
    intact = step is None or message.text == step["observation"]
    content = step["observation"] if step and not intact else message.content
    return message.model_copy(update={"content": content, "artifact": step})


@per_message
def _digests_up_to(last_folded: BaseMessage) -> dict[object, HumanMessage]:
    """Holds the latest digest, which every step until the next fold would make again."""
    return {}


def _digest(run: Run, steps: _Steps, budget: int) -> HumanMessage:
    """It depends only on where the fold is, so the prompt's prefix holds until the next one."""
    summary = excerpt(run.turn.summary, max(budget, 100))
    budget -= text_tokens(summary)
    messages, lines = run.messages, list[str]()
    for index in range(run.turn.fold - 1, -1, -1):
        message = messages[index]
        step = steps.get(message.tool_call_id) if isinstance(message, ToolMessage) else None
        line, tokens = _line(message, step)
        if not line or index == run.turn.first_message:
            continue
        if (budget := budget - tokens) < 0:
            lines.append("(Still earlier steps are not listed.)")
            break
        lines.append(f"Turn {step['turn']}, {line}" if step and step["turn"] != run.turn.number else line)
    body = frame("\n".join(filter(None, [summary, *reversed(lines)])), None)
    return HumanMessage(f"Earlier work, shortened. recall(step) reads any step in full.\n{body}")


@per_message
def _line(message: BaseMessage, step: Step | None) -> tuple[str, int]:
    line = ""
    if step:
        result = ("" if step["ok"] else "failed: ") + one_line(step["observation"], 120)
        thought, action = one_line(step["thought"], 120), describe_action(step["action"])
        line = f"step {step['n']}: {thought} {action} -> {result}"
    elif isinstance(message, HumanMessage):
        line = f"The user said: {one_line(message.text, 400)}"
    elif isinstance(message, AIMessage) and not message.tool_calls:
        line = f"You answered: {one_line(message.text, 300)}"
    return line, text_tokens(line) + 4
