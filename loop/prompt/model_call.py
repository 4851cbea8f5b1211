"""One model call, charged to the turn."""

from collections.abc import Callable
from dataclasses import replace

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from ...models.client import ContextOverflow, ModelClient
from ...models.messages import ending_of
from ...models.parsing.reply import strip_reasoning
from ...models.protocols.native import NativeProtocol
from ...models.tokens import message_tokens, prompt_tokens, text_tokens
from ...models.types import Prompt
from ...rules.excerpt import excerpt, one_line
from ...rules.secrets.redaction import redact
from ...runtime.flow import CallTimeout, Flow
from ...state.errors import ModelError
from ...state.storable import storable
from ...state.turn import Stop
from ..log import log_messages
from ..scene import Scene
from ..stream import as_node

REQUEST_SHARE = 0.85  # of the context; the rest is room for the reply
_LEAST_ROOM = 100  # tokens of material that make a consultation worth it


def call_model(
    scene: Scene,
    client: ModelClient,
    prompt: Prompt,
    role: str,
    *,
    visible: bool = False,
    retry: bool = True,
    on_token: Callable[[str], None] | None = None,
    on_restart: Callable[[str], None] | None = None,
) -> Flow[tuple[Scene, AIMessage | Stop]]:
    """`role` says what the call is for. Only a `visible` call reaches the chat stream."""
    has_own_bound = role == "summary"
    if stop := scene.exhausted(model_calls=0 if has_own_bound else 1):
        return scene, stop
    config = _labelled(scene, client, role, visible)
    log_messages(config, "prompt", prompt.messages)
    timeout_s = scene.limits.step_timeout_s
    try:
        response = yield from client.call(
            prompt,
            config,
            timeout_s=timeout_s,
            deadline=scene.deadline,
            on_token=on_token,
            on_restart=on_restart,
            retry=retry,
        )
    except CallTimeout:
        scene = scene.having(replace(scene.turn.spent, model_calls=scene.turn.spent.model_calls + 1))
        return scene, scene.exhausted() or Stop("timeout", f"step_timeout_s = {timeout_s}")
    message = response.message
    message.content = storable(message.content)
    log_messages(config, "reply", [message])
    scene = _charged(scene, prompt, message, has_own_bound).noting(*response.notices)
    if ending_of(message) == "filtered":
        scene = scene.noting(scene.say("notice.filtered"))
    return scene, message


def consult(
    scene: Scene, client: ModelClient, role: str, instructions: str, material: str
) -> Flow[tuple[Scene, str | Stop]]:
    """A call outside the conversation, without tools. A model that fails gives a `Stop` too."""
    context = min(scene.setup.context_tokens(), scene.setup.context_tokens(client))
    room = int(context * REQUEST_SHARE) - text_tokens(instructions) - 20
    if room < _LEAST_ROOM:
        return scene, Stop("context_limit", str(context))
    while (tokens := text_tokens(material)) > room:
        material = excerpt(material, int(len(material) * room / tokens * 0.95))
    prompt = Prompt([SystemMessage(instructions), HumanMessage(material)])
    try:
        scene, message = yield from call_model(scene, client, prompt, role)
    except ContextOverflow:
        too_long = f"The {role} prompt is too long for {client.name}. Lower context_tokens."
        return scene, Stop("model_error", too_long)
    except ModelError as error:
        return scene, Stop("model_error", str(error))
    if isinstance(message, Stop):
        return scene, message
    return scene, scene.secrets.hide(strip_reasoning(message.text).strip())


def sub_agent_name(task: str) -> str:
    """The start of its task, which tells parallel sub-agents apart in traces and in replay."""
    return one_line(redact(task.partition("\n\n")[0]), 200)


def _labelled(scene: Scene, client: ModelClient, role: str, visible: bool) -> RunnableConfig:
    config = as_node(scene.config, "model") if visible else scene.config.copy()
    config["metadata"] = {
        **config.get("metadata", {}),
        "react_role": role,
        "react_turn": scene.turn.number,
        "react_step": scene.next_n,
        "react_agent": sub_agent_name(scene.task) if scene.setup.depth else "",
        "react_native": isinstance(scene.setup.protocol_for(client), NativeProtocol),
    }
    if not visible:
        config["tags"] = [*config.get("tags", ()), TAG_NOSTREAM]
    return config


def _charged(scene: Scene, prompt: Prompt, message: AIMessage, has_own_bound: bool) -> Scene:
    spent, usage = scene.turn.spent, message.usage_metadata
    if usage:
        sent, received = usage["input_tokens"], usage["output_tokens"]
        cached = usage.get("input_token_details", {}).get("cache_read") or 0
    else:  # an estimate still lets `max_tokens` bind
        sent, received, cached = prompt_tokens(prompt), message_tokens(message), 0
    return scene.having(
        replace(
            spent,
            model_calls=spent.model_calls + (not has_own_bound),
            side_calls=spent.side_calls + has_own_bound,
            input_tokens=spent.input_tokens + sent,
            output_tokens=spent.output_tokens + received,
            cached_tokens=spent.cached_tokens + cached,
        )
    )
