"""The protocol for models with native tool calls."""

from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ..messages import calls_of, ending_of
from ..parsing.reply import bind_call, parse_content, strip_reasoning
from ..types import Call, Prompt, Reply, View
from .guidance import closing_notes, framed, system_messages

_CUT_OFF = "The reply was cut off in this call, so it was not run. Send it again, shorter if need be."
_FILTERED = "The provider's filter stopped the reply, so this call was not run."


class NativeProtocol:
    def prompt(self, view: View) -> Prompt:
        messages = [*system_messages(view), *map(_shown, view.history), *closing_notes(view)]
        return Prompt(messages, view.tools, provider_tools=view.provider_tools, tool_choice=view.tool_choice)

    def parse(self, message: AIMessage, view: View) -> Reply:
        calls = [
            bind_call(call["name"], call["args"], view.tools, call["id"])
            for call in calls_of(message)
            if call["name"]
        ]
        if not calls:
            reply = parse_content(message.text, view.tools)
            return replace(reply, calls=_held_back(list(reply.calls), message)) if reply.calls else reply
        thought = strip_reasoning(message.text).strip() or message.additional_kwargs.get("reasoning_content")
        return Reply(str(thought or "").removeprefix("Thought:").strip(), _held_back(calls, message))


def _held_back(calls: list[Call], message: AIMessage) -> list[Call]:
    """Some providers close the arguments of a call that they cut off, so it looks whole."""
    ending = ending_of(message)
    if ending == "filtered":
        return [replace(call, problem=_FILTERED) for call in calls]
    if ending == "length":
        return [*calls[:-1], replace(calls[-1], args={}, problem=_CUT_OFF)]
    return calls


def _shown(message: BaseMessage) -> BaseMessage:
    if not isinstance(message, ToolMessage):
        return message
    return message.model_copy(update={"content": framed(message), "artifact": None})
