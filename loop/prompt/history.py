"""The conversation as a model is shown it: valid, and with its older part folded."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ...models.messages import with_calls
from ...models.tokens import message_tokens, text_tokens
from ...rules.excerpt import excerpt, one_line
from ...rules.framing import frame
from ...runtime.reuse import starts_with
from ...state.records import Step
from ..calls.ledger import NOT_RUN, describe_action, is_own_check
from ..kept import Digest, KeptPrompt, Settled
from ..scene import Scene, position
from .attachments import spelled_out

# Of the request's budget, for what was folded.
_DIGEST_SHARE, _USERS_SHARE = 0.2, 0.55
_PREFACE = "Earlier work, shortened. recall(step, turn) reads any step in full."


class _Steps:
    """Steps by call id. The ledger is read from its end, and only as far back as is asked for."""

    def __init__(self, ledger: Sequence[Step]) -> None:
        self._unread, self._read = reversed(ledger), dict[str, Step]()

    def get(self, call_id: str) -> Step | None:
        while call_id not in self._read and (step := next(self._unread, None)):
            self._read.setdefault(step.get("call_id", ""), step)
        return self._read.get(call_id)


def history(
    scene: Scene, messages: Sequence[BaseMessage], budget: int, kept: KeptPrompt
) -> list[BaseMessage]:
    start, digest = first_unfolded(scene, messages), kept.digest
    key = (scene.turn.fold.last_id, start, budget)
    if digest.made_for != key:
        digest = kept.digest = Digest(key, folded(scene, messages[:start], budget))
    return [*digest.messages, *_unfolded(scene, messages[start:], kept)]


def first_unfolded(scene: Scene, messages: Sequence[BaseMessage]) -> int:
    fold = scene.turn.fold
    last = position(messages, fold.last_id, fold.last_at) if fold.last_id else None
    return 0 if last is None else last + 1


def folded(scene: Scene, messages: Sequence[BaseMessage], budget: int) -> list[BaseMessage]:
    """The user's messages whole, since a rule may be anywhere in one, and a line for each of the rest.

    It depends only on where the fold is, so the prompt's prefix holds until the next one.
    """
    if not messages:
        return []
    whole = _users_that_fit(scene, messages, int(budget * _USERS_SHARE))
    room, steps = int(budget * _DIGEST_SHARE), _Steps(scene.ledger)
    summary = excerpt(scene.turn.fold.summary, max(room, 100))
    room -= text_tokens(summary)
    lines: dict[int, str] = {}
    for at in range(len(messages) - 1, -1, -1):
        if at not in whole and (line := _line(scene, messages[at], steps)):
            room -= text_tokens(line) + 4
            lines[at] = line if room >= 0 else "(Still earlier steps are not listed.)"
            if room < 0:
                break
    if summary:
        lines[len(messages)] = summary
    shown: list[BaseMessage] = []
    for is_whole, places in groupby(sorted([*whole, *lines]), key=whole.__contains__):
        if is_whole:
            shown += [spelled_out(messages[at]) for at in places]
        else:
            digest = frame("\n".join(lines[at] for at in places), None)
            shown.append(HumanMessage(f"{_PREFACE}\n{digest}"))
    return shown


def squeezed(messages: Sequence[BaseMessage], chars: int) -> list[BaseMessage]:
    """The last resort, for single messages that are larger than the context."""
    return [_shortened(message, chars) for message in messages]


def _users_that_fit(scene: Scene, messages: Sequence[BaseMessage], room: int) -> set[int]:
    """The task always. Then the first message, which tends to set the rules, and then the latest."""
    users = [at for at, message in enumerate(messages) if message.type == "human"]
    task = position(messages, scene.turn.opening.task_id, scene.turn.opening.task_at)
    kept = set() if task is None else {task}
    for at in [*users[:1], *reversed(users[1:])]:
        tokens = message_tokens(spelled_out(messages[at]))
        if at != task and tokens <= room:
            kept.add(at)
            room -= tokens
    return kept


def _line(scene: Scene, message: BaseMessage, steps: _Steps) -> str:
    if isinstance(message, ToolMessage) and (step := steps.get(message.tool_call_id)):
        result = ("" if step["ok"] else "failed: ") + one_line(_content(scene, message, step).text, 120)
        thought, action = one_line(step["thought"], 120), describe_action(step["action"])
        return f"Turn {step['turn']}, step {step['n']}: {thought} {action} -> {result}"
    if message.type == "human":
        return f"The user said: {one_line(message.text, 400)}"
    if isinstance(message, AIMessage) and not message.tool_calls:
        return f"You answered: {one_line(message.text, 300)}"
    return ""


def _shortened(message: BaseMessage, chars: int) -> BaseMessage:
    if len(message.text) > chars or isinstance(message.content, list):
        message = message.model_copy(update={"content": excerpt(message.text, chars)})
    if not isinstance(message, AIMessage):
        return message
    calls = [call.copy() for call in message.tool_calls]
    for call in calls:
        too_long = {name: str(value) for name, value in call["args"].items() if len(str(value)) > chars}
        call["args"] = call["args"] | {name: excerpt(value, chars) for name, value in too_long.items()}
    return with_calls(message, calls)


def _unfolded(scene: Scene, messages: Sequence[BaseMessage], kept: KeptPrompt) -> list[BaseMessage]:
    """Only what has come since the last prompt is paired, unless an earlier message was replaced."""
    settled, steps = kept.settled, _Steps(scene.ledger)
    if not _opens_with(messages, settled.stored):
        settled = Settled()
    start = len(settled.stored)
    replies = [at for at in range(start, len(messages)) if isinstance(messages[at], AIMessage)]
    end = max(replies, default=start)
    paired = [*settled.paired, *_paired(scene, messages[start:end], steps)]
    kept.settled = Settled(messages[:end], paired)
    return [*paired, *_paired(scene, messages[end:], steps)]


def _opens_with(messages: Sequence[BaseMessage], exchanges: Sequence[BaseMessage]) -> bool:
    """A reply must follow them, since a result would belong to the last one."""
    count = len(exchanges)
    is_closed = count < len(messages) and isinstance(messages[count], AIMessage)
    return is_closed and starts_with(messages, exchanges)


def _paired(scene: Scene, messages: Sequence[BaseMessage], steps: _Steps) -> Iterator[BaseMessage]:
    """Endpoints refuse a call without a result, a result without a call, and an empty turn."""
    replies = [at for at, message in enumerate(messages) if isinstance(message, AIMessage)]
    for start, end in zip([0, *replies], [*replies, len(messages)], strict=True):
        exchange = messages[start:end]
        if exchange and isinstance(exchange[0], AIMessage):
            yield from _reply_and_results(scene, exchange[0], exchange[1:], steps)
            exchange = exchange[1:]
        yield from (spelled_out(message) for message in exchange if message.type not in ("tool", "system"))


def _reply_and_results(
    scene: Scene, reply: AIMessage, later: Sequence[BaseMessage], steps: _Steps
) -> Iterator[BaseMessage]:
    if is_own_check(reply) or not (reply.tool_calls or reply.text.strip()):
        return
    if aside := scene.turn.fold.asides.get(reply.id or ""):
        yield HumanMessage(aside)
    yield with_calls(reply, reply.tool_calls) if reply.invalid_tool_calls else reply
    results = {message.tool_call_id: message for message in later if isinstance(message, ToolMessage)}
    for call in reply.tool_calls:
        call_id = call["id"] or ""
        if result := results.get(call_id):
            step = steps.get(call_id)
            yield _content(scene, result, step).model_copy(update={"artifact": step})
        else:
            yield ToolMessage(NOT_RUN, tool_call_id=call_id, name=call["name"])


def _content(scene: Scene, result: ToolMessage, step: Step | None) -> ToolMessage:
    """The ledger is the truth: a client can rewrite a message, but not a step. Middleware may edit one."""
    if step is None or scene.setup.middleware.layers or result.content == step["observation"]:
        return result
    if result.text == step["observation"]:
        return result
    return result.model_copy(update={"content": step["observation"]})
