"""Asks the main model for its next move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Literal

from langchain_core.messages import AIMessage, SystemMessage

from ..compat import streams_messages
from ..models.client import ContextOverflow, ToolsRefused
from ..models.protocols.native import NativeProtocol
from ..models.tokens import prompt_tokens
from ..models.types import Prompt, Reply, View
from ..rules.secrets.redaction import redact
from ..runtime.flow import Flow
from ..state.errors import ModelError
from ..state.storable import storable
from .calling import call_model
from .compaction import fitted
from .offer import offered_tools
from .run import Run
from .streaming import AnswerStream, withdraw

_ATTEMPTS = 6  # at one request, while the prompt is shrunk or the protocol switched
_REFUSED = "Your answer was refused.\nAnswer: {answer}\nReason: {reason}\n{lesson}"
_BROKEN_OFF = "The request before the last was broken off. Do only what the last one asks."
_LANGUAGES = {"en": "Answer in English.", "zh": "请用中文回答。"}


@dataclass(frozen=True)
class Asked:
    message: AIMessage
    reply: Reply
    shown_id: str | None  # of what the chat stream has been given
    shown_text: str


def ask(run: Run, purpose: Literal["act", "branch", "close"], notes: Sequence[str] = ()) -> Flow[Asked]:
    for attempt in range(1, _ATTEMPTS + 1):
        protocol = run.setup.current_protocol
        view, prompt = yield from fitted(run, protocol, _blank_view(run, purpose, notes))
        in_chat = purpose == "act" and not run.setup.depth
        visible = in_chat and isinstance(protocol, NativeProtocol)
        stream = AnswerStream(run.config)
        try:
            message = yield from call_model(
                run,
                run.setup.model,
                _with_callers_blocks(run, prompt),
                purpose,
                visible=visible,
                on_token=stream.feed if in_chat and not visible and streams_messages(run.config) else None,
                on_restart=partial(withdraw, run.config) if visible else stream.restart,
            )
        except ToolsRefused as refusal:
            _switch_to_text(run, refusal)
        except ContextOverflow as overflow:
            _shrink(run, prompt, overflow, last=attempt == _ATTEMPTS)
        else:
            try:
                reply = _cleaned(run, protocol.parse(message, view))
            except Exception as error:  # a caller's own parser may raise on what a model wrote
                reply = Reply(problem=f"Your reply could not be read: {error}")
            shown = (message.id, message.text) if visible else (stream.message_id, stream.sent)
            return Asked(message, reply, *shown)
    raise ModelError(f"{run.setup.model.name} refused every form of the request. Run `react-loop doctor`.")


def instructions(run: Run) -> str:
    return "\n\n".join(filter(None, [run.setup.instructions, *run.tally.system_texts]))


def _blank_view(run: Run, purpose: Literal["act", "branch", "close"], notes: Sequence[str]) -> View:
    standing = [_LANGUAGES[language]] if (language := run.wish("language")) in _LANGUAGES else []
    standing += [_BROKEN_OFF] * run.turn.after_break
    standing += run.turn.hints
    standing += [_REFUSED.format(**item).strip() for item in run.turn.reflections]
    return View(
        history=(),
        tools=offered_tools(run),
        task=run.task,
        today=date.today().isoformat(),
        instructions=instructions(run),
        steps=run.steps,
        notes=[*standing, *notes],
        purpose=purpose,
        needs_tool=run.needs_tool and bool(run.tools),
    )


def _with_callers_blocks(run: Run, prompt: Prompt) -> Prompt:
    """A system prompt given as content blocks keeps them, and so its cache markers."""
    given = run.setup.system_message
    if given is None or isinstance(given.content, str):
        return prompt
    first, *rest = prompt.messages
    if not (isinstance(first, SystemMessage) and first.text.startswith(given.text)):
        return prompt
    ours = first.text.removeprefix(given.text)
    blocks = [*given.content, {"type": "text", "text": ours}] if ours else given.content
    return replace(prompt, messages=[SystemMessage(blocks), *rest])


def _cleaned(run: Run, reply: Reply) -> Reply:
    clean = partial(redact, personal=run.setup.redact_personal)
    calls = [replace(call, args=storable(call.args)) for call in reply.calls]
    thought, answer = storable([clean(reply.thought), reply.answer and clean(reply.answer)])
    return replace(reply, thought=thought, calls=calls, answer=answer)


def _switch_to_text(run: Run, refusal: ToolsRefused) -> None:
    if run.setup.protocol:
        raise ModelError(
            f"{run.setup.model.name} refuses tools ({refusal}). Use the protocol 'auto' or 'text'."
        ) from refusal
    run.notify(run.say("notice.text"))


def _shrink(run: Run, prompt: Prompt, overflow: ContextOverflow, *, last: bool) -> None:
    """Our estimate let this prompt through, so the limit we keep must be below the estimate."""
    if last:
        raise ModelError(
            f"The prompt is still too long for {run.setup.model.name} after shrinking it. "
            "Give the model a larger context, or offer fewer tools."
        ) from overflow
    smaller = int(prompt_tokens(prompt) * 0.8)
    run.setup.learnt.context_tokens = min(overflow.limit or smaller, smaller)
