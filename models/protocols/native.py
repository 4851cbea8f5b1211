"""The protocol for models with native tool calls."""

from collections.abc import Iterable
from dataclasses import replace

from langchain_core.messages import AIMessage, BaseMessage, InvalidToolCall, ToolCall, ToolMessage

from ..messages import calls_of, ending_of, lost_its_call
from ..parsing.reply import bind_call, parse_content, strip_reasoning
from ..types import Call, Prompt, Reply, View
from .guidance import closing_notes, framed, system_messages

_CUT_OFF = "The reply was cut off in this call, so it was not run. Send it again, shorter if need be."
_MALFORMED = "Your tool call was malformed, so nothing was run. Send it again, with valid arguments."
_FILTERED = "The provider's filter stopped the reply, so this call was not run."


class NativeProtocol:
    def prompt(self, view: View) -> Prompt:
        return prompt_around(map(shown, view.history), view)

    def parse(self, message: AIMessage, view: View) -> Reply:
        calls = [_bound(call, view) for call in calls_of(message) if call["name"]]
        if calls:
            return Reply(_thought(message), _held_back(calls, message))
        reply = parse_content(message.text, view.tools)
        if reply.calls:
            return replace(reply, calls=_held_back(list(reply.calls), message))
        if lost_its_call(message) and view.purpose != "close":
            return Reply(reply.thought, problem=_MALFORMED)
        return reply


def _thought(message: AIMessage) -> str:
    thought = strip_reasoning(message.text).strip() or message.additional_kwargs.get("reasoning_content")
    return str(thought or "").removeprefix("Thought:").strip()


def _bound(call: ToolCall | InvalidToolCall, view: View) -> Call:
    name = call["name"] or ""
    if call["args"] is None and (error := call.get("error")):
        return Call(name, {}, call["id"], f"The arguments of {name} cannot be read: {error}.")
    return bind_call(name, call["args"], view.tools, call["id"])


def _held_back(calls: list[Call], message: AIMessage) -> list[Call]:
    """Some providers close the arguments of a call that they cut off, so it looks whole."""
    ending = ending_of(message)
    if ending == "filtered":
        return [replace(call, problem=_FILTERED) for call in calls]
    if ending == "length":
        return [*calls[:-1], replace(calls[-1], args={}, problem=_CUT_OFF)]
    return calls


def prompt_around(history: Iterable[BaseMessage], view: View) -> Prompt:
    """`history` is the view's, with each message as it is `shown`."""
    messages = [*system_messages(view), *history, *closing_notes(view)]
    return Prompt(messages, view.tools, provider_tools=view.provider_tools, tool_choice=view.tool_choice)


def shown(message: BaseMessage) -> BaseMessage:
    if not isinstance(message, ToolMessage):
        return message
    return message.model_copy(update={"content": framed(message), "artifact": None})
