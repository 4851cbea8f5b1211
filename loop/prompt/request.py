"""One request to the main model: its prompt, and its parsed reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import Any, Literal

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from ...compat import streams_messages
from ...models.client import ContextOverflow, ModelClient, ToolsRefused
from ...models.protocols.guidance import closing_notes
from ...models.protocols.guided import GuidedProtocol
from ...models.protocols.native import NativeProtocol
from ...models.tokens import prompt_tokens
from ...models.types import Prompt, Reply, ReplyProtocol, ToolSpec, View
from ...rules.excerpt import excerpt
from ...runtime.flow import Flow, perform
from ...state.errors import ModelError
from ...state.storable import storable
from ...state.turn import Stop
from ..answer.structured import ResponseFormat
from ..phrases import REFUSED
from ..scene import Scene
from ..stream import AnswerStream, is_hidden, withdraw
from .fold import fitted
from .model_call import call_model
from .offer import files_in_reach, offered, specs_of

Purpose = Literal["act", "branch", "close", "check"]

_ATTEMPTS = 6  # at one request, while the prompt is shrunk or the protocol switched
_BROKEN_OFF = "The request before the last was broken off. Do only what the last one asks."
_LANGUAGES = {"en": "Answer in English.", "zh": "请用中文回答。"}
_ANY_ARGUMENTS = {"type": "object", "additionalProperties": True}


@dataclass(frozen=True)
class Request:
    """What is asked of whom. Middleware may change all but the purpose and the notes."""

    purpose: Purpose
    notes: Sequence[str]
    client: ModelClient
    messages: Sequence[BaseMessage]
    system: SystemMessage | None
    tools: Sequence[ToolSpec]
    provider_tools: Sequence[Mapping[str, Any]]
    formats: ResponseFormat | None
    tool_choice: Any = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    retry: bool = True


@dataclass(frozen=True)
class Asked:
    request: Request
    message: AIMessage
    reply: Reply
    aside: str = ""  # what the model was told last, which must stay in its history
    shown_id: str | None = None  # of what the chat stream has been given
    shown_text: str = ""
    # What middleware gave beside the reply.
    before: Sequence[BaseMessage] = ()
    after: Sequence[BaseMessage] = ()
    structured_response: Any = None
    updates: Sequence[Any] = ()


def own_request(scene: Scene, purpose: Purpose, notes: Sequence[str]) -> Request:
    setup, tools = scene.setup, specs_of(scene.tools.values())
    # Nothing says what a provider's tool does, so a turn that may use only some tools goes without.
    provider_tools = () if scene.is_narrowed else setup.provider_tools
    return Request(
        purpose,
        notes,
        setup.model,
        scene.messages,
        setup.system,
        tools,
        provider_tools,
        setup.response_format,
    )


def send(scene: Scene, request: Request) -> Flow[tuple[Scene, Asked | Stop]]:
    scene.setup.kept.keep(scene.turn.id)
    client, files = request.client, None
    if isinstance(scene.setup.protocol_for(client), GuidedProtocol):
        files = yield from perform(partial(files_in_reach, scene, request.tools))
    blank_view = partial(_blank_view, request=request, files=files)
    for attempt in range(1, _ATTEMPTS + 1):
        protocol = scene.setup.protocol_for(client)
        context = scene.setup.context_tokens(client)
        scene, fit = yield from fitted(scene, request.messages, protocol, blank_view, context)
        if isinstance(fit, Stop):
            return scene, fit
        try:
            return (yield from _attempt(scene, request, protocol, fit.view, fit.prompt))
        except ToolsRefused as refusal:
            if scene.setup.protocol:
                cure = "Use the protocol 'auto' or 'text'."
                raise ModelError(f"{client.name} refuses tools ({refusal}). {cure}") from refusal
            scene = scene.noting(scene.say("notice.text"))
        except ContextOverflow as overflow:
            if attempt == _ATTEMPTS:
                raise ModelError(
                    f"The prompt is still too long for {client.name} after shrinking it. "
                    "Give the model a larger context, or offer fewer tools."
                ) from overflow
            # Our estimate let this prompt through, so the limit that we keep must be below the estimate.
            smaller = int(prompt_tokens(fit.prompt) * 0.8)
            scene.setup.learnt.context_tokens = min(overflow.limit or smaller, smaller)
    raise ModelError(f"{client.name} refused every form of the request. Run `react-loop doctor`.")


def read_reply(scene: Scene, request: Request, message: AIMessage, view: View | None = None) -> Reply:
    view = view or _blank_view(scene, request)
    specs = {spec.name: spec for spec in (*request.tools, *view.tools)}  # also those not listed
    if scene.setup.middleware.tool_wrappers:  # they may know other tools, and may mend arguments
        loops_own = specs.keys() - {spec.name for spec in request.tools}
        for name in {call["name"] for call in message.tool_calls} - loops_own:
            specs[name] = ToolSpec(name, "", _ANY_ARGUMENTS)
    protocol = scene.setup.protocol_for(request.client)
    try:
        reply = protocol.parse(message, replace(view, tools=list(specs.values())))
    except Exception as error:  # a caller's own parser may raise on what a model wrote
        return Reply(problem=f"Your reply could not be read: {error}")
    hide = scene.secrets.hide
    calls = [replace(call, args=hide(storable(call.args))) for call in reply.calls]
    thought, answer = hide(storable([reply.thought, reply.answer]))
    return replace(reply, thought=thought, calls=calls, answer=answer)


def _attempt(
    scene: Scene, request: Request, protocol: ReplyProtocol, view: View, prompt: Prompt
) -> Flow[tuple[Scene, Asked | Stop]]:
    is_native = isinstance(protocol, NativeProtocol)
    in_chat = request.purpose == "act" and not scene.setup.depth and not is_hidden(scene.config)
    visible = in_chat and is_native
    stream = AnswerStream(scene.config, is_guided=isinstance(protocol, GuidedProtocol))
    settings = dict(request.settings)
    if request.formats and request.formats.by_provider and is_native:
        settings = request.formats.provider_settings() | settings
    scene, message = yield from call_model(
        scene,
        request.client,
        replace(prompt, messages=_with_apps_blocks(request.system, prompt.messages), settings=settings),
        request.purpose,
        visible=visible,
        retry=request.retry,
        on_token=stream.feed if in_chat and not visible and streams_messages(scene.config) else None,
        on_restart=partial(withdraw, scene.config) if visible else stream.restart,
    )
    if isinstance(message, Stop):
        return scene, message
    reply = read_reply(scene, request, message, view)
    if request.formats and request.purpose == "act":
        request.formats.raise_unhandled(reply.calls, message)
    # Other protocols retell the history in their own words, and end every prompt with the notes.
    aside = "".join(note.text for note in closing_notes(view)) if is_native else ""
    if visible:
        return scene, Asked(request, message, reply, aside, message.id, message.text)
    return scene, Asked(request, message, reply, aside, stream.message_id, stream.sent)


def _blank_view(scene: Scene, request: Request, files: Mapping[str, int] | None = None) -> View:
    refusals = scene.turn.answer.reflections
    systems = scene.kept.messages_by_type.find(request.messages, "system")
    instructions = dict.fromkeys(message.text for message in [request.system, *systems] if message)
    formats = request.formats
    notes = [*_standing_notes(scene), *request.notes]
    if formats and formats.by_provider and request.client.refuses_tools:
        notes.append(formats.as_instruction())
    return View(
        history=(),
        tools=offered(scene, request.tools, formats),
        task=scene.task,
        today=scene.turn.opening.today or date.today().isoformat(),
        instructions="\n\n".join(filter(None, instructions)),
        steps=scene.steps,
        notes=notes,
        purpose=request.purpose,
        needs_tool=scene.needs_tool and bool(scene.tools),
        guidance=scene.setup.guidance,
        provider_tools=request.provider_tools,
        tool_choice="none" if request.purpose == "close" else request.tool_choice,
        sent_back=bool(refusals) and refusals[-1]["after_step"] == len(scene.steps),
        files=files,
    )


def _standing_notes(scene: Scene) -> list[str]:
    """What holds for the rest of the turn, unless the history has it already."""
    opening, notes = scene.turn.opening, []
    if scene.wish("language") in _LANGUAGES:
        notes.append(_LANGUAGES[scene.wish("language")])
    if opening.after_break:
        notes.append(_BROKEN_OFF)
    notes += opening.hints
    for reflection in scene.turn.answer.reflections:
        # Shown an answer that it has left behind, a small model takes it again and reads no more.
        is_left_behind = scene.setup.is_guided and reflection["after_step"] < len(scene.steps)
        if is_left_behind or "second_reading" in reflection:
            continue
        notes.append(REFUSED.format(**reflection | {"answer": excerpt(reflection["answer"], 600)}).strip())
    if not notes:
        return []
    asides = scene.turn.fold.asides
    said = "\n".join(asides.get(message.id or "", "") for message in scene.messages[opening.task_at :])
    return [note for note in notes if note not in said]


def _with_apps_blocks(given: SystemMessage | None, messages: Sequence[BaseMessage]) -> Sequence[BaseMessage]:
    """A system prompt given as content blocks keeps them, and so its cache markers."""
    if given is None or not messages or messages[0].type != "system":
        return messages
    if not messages[0].text.startswith(given.text):
        return messages
    return [appended(given, messages[0].text.removeprefix(given.text)), *messages[1:]]


def appended(system: SystemMessage, text: str) -> SystemMessage:
    if not text:
        return system
    if isinstance(system.content, str):
        return system.model_copy(update={"content": system.content + text})
    return system.model_copy(update={"content": [*system.content, {"type": "text", "text": text}]})
