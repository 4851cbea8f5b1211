"""The protocol for models with native tool calls."""

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from ..memo import per_message
from ..parsing.reply import bind_call, parse_content, strip_reasoning
from ..types import Prompt, Reply, View
from .guidance import RULES, closing_notes, framed, system_message


class NativeProtocol:
    def prompt(self, view: View) -> Prompt:
        system = system_message(view.instructions, RULES if view.tools else "", f"Today is {view.today}.")
        history = [
            _result(message) if isinstance(message, ToolMessage) else message for message in view.history
        ]
        tools = () if view.purpose == "close" else view.tools
        return Prompt([system, *history, *closing_notes(view)], tools)

    def parse(self, message: AIMessage, view: View) -> Reply:
        raw_calls = [*message.tool_calls, *message.invalid_tool_calls]
        calls = [
            bind_call(call["name"], call["args"], view.tools, call["id"])
            for call in raw_calls
            if call["name"]
        ]
        if not calls:
            return parse_content(message.text, view.tools)
        thought = strip_reasoning(message.text).strip() or message.additional_kwargs.get("reasoning_content")
        return Reply(thought=str(thought or "").removeprefix("Thought:").strip(), calls=calls)


@per_message
def _result(message: ToolMessage) -> BaseMessage:
    text = framed(message)
    blocks = message.content if isinstance(message.content, list) else ()
    others = [block for block in blocks if isinstance(block, dict) and block.get("type") != "text"]
    content = [{"type": "text", "text": text}, *others] if others else text
    return message.model_copy(update={"content": content, "artifact": None})
