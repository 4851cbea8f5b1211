"""One model call, charged to the turn."""

import time
from collections.abc import Callable

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.runnables import RunnableConfig
from langgraph.constants import TAG_NOSTREAM

from ..models.client import ContextOverflow, ModelClient
from ..models.parsing.reply import strip_reasoning
from ..models.protocols.native import NativeProtocol
from ..models.tokens import message_tokens, prompt_tokens, text_tokens
from ..models.types import Prompt
from ..rules.excerpt import excerpt, one_line
from ..rules.secrets.redaction import redact
from ..runtime.flow import CallTimeout, Flow
from ..state.errors import ModelError
from ..state.storable import storable
from .log import log_messages
from .run import Run, Stop

REQUEST_SHARE = 0.85  # of the context; the rest is room for the reply


def call_model(
    run: Run,
    client: ModelClient,
    prompt: Prompt,
    role: str,
    *,
    visible: bool = False,
    on_token: Callable[[str], None] | None = None,
    on_restart: Callable[[str], None] | None = None,
) -> Flow[AIMessage]:
    """`role` says what the call is for. Only a `visible` call reaches the chat stream."""
    turn, own_bound = run.turn, role == "summary"
    if stop := run.exhausted(model_calls=0 if own_bound else 1):
        raise stop
    labels = {
        "react_role": role,
        "react_turn": turn.number,
        "react_step": run.next_n,
        "react_agent": sub_agent_name(run.task) if run.setup.depth else "",
        "react_native": isinstance(run.setup.current_protocol, NativeProtocol),
    }
    config: RunnableConfig = {**run.config, "metadata": {**run.config.get("metadata", {}), **labels}}
    if not visible:
        config["tags"] = [*run.config.get("tags", ()), TAG_NOSTREAM]
    left = run.seconds_left
    log_messages(config, "prompt", prompt.messages)
    try:
        response = yield from client.call(
            prompt,
            config,
            timeout_s=run.limits.step_timeout_s,
            deadline=None if left is None else time.monotonic() + left,
            on_token=on_token,
            on_restart=on_restart,
        )
    except CallTimeout:
        turn.model_calls += 1
        raise run.exhausted() or Stop("timeout", f"step_timeout_s = {run.limits.step_timeout_s}") from None
    message = response.message
    message.content, message.tool_calls = storable(message.content), storable(message.tool_calls)
    log_messages(config, "reply", [message])
    turn.side_calls += own_bound
    turn.model_calls += not own_bound
    # Without figures from the endpoint, an estimate still lets `max_tokens` bind.
    usage = message.usage_metadata
    turn.input_tokens += usage["input_tokens"] if usage else prompt_tokens(prompt)
    turn.output_tokens += usage["output_tokens"] if usage else message_tokens(message)
    for notice in response.notices:
        run.notify(notice)
    if message.response_metadata.get("finish_reason") == "content_filter":
        run.notify(run.say("notice.filtered"))
    return message


def sub_agent_name(task: str) -> str:
    """The start of its task, which tells parallel sub-agents apart in traces and in replay."""
    return one_line(redact(task.partition("\n\n")[0]), 200)


def consult(run: Run, client: ModelClient, role: str, instructions: str, material: str) -> Flow[str]:
    """A call outside the conversation, without tools."""
    context = min(run.setup.context_tokens, client.context_tokens or run.setup.context_tokens)
    room = int(context * REQUEST_SHARE) - text_tokens(instructions) - 20
    if room < 100:
        raise Stop("context_limit", str(context))
    while (tokens := text_tokens(material)) > room:
        material = excerpt(material, int(len(material) * room / tokens * 0.95))
    prompt = Prompt([SystemMessage(instructions), HumanMessage(material)])
    try:
        message = yield from call_model(run, client, prompt, role)
    except ContextOverflow as overflow:
        raise ModelError(
            f"The {role} prompt is too long for {client.name}. Lower context_tokens."
        ) from overflow
    return redact(strip_reasoning(message.text).strip(), personal=run.setup.redact_personal)
