"""The protocol for models without tool calls: Thought, Action and Observation as text."""

import json
import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolCall, ToolMessage

from ..messages import may_be_cut
from ..parsing.reply import parse_reply, signature
from ..types import Prompt, Reply, ToolSpec, View
from .guidance import closing_notes, framed, system_messages
from .native import NativeProtocol

FORMAT = """\
Reply in one of these two forms, then stop. The observation is given to you; never write one.

Thought: <your reasoning>
Action: <tool name>
Action Input: <the arguments, as one JSON object>

Thought: <your reasoning>
Final Answer: <the answer>"""
_CUT_OFF = "Your reply was cut off in the action, so nothing was run. Send a shorter one, as one JSON object."
_CLOSED = re.compile(r"[})\]>`]\Z|\n(?:Observ|Thought)")
_EXAMPLES_COME_FIRST = "The conversation opens with worked examples. What they observed is no evidence now."


class TextProtocol:
    """Each of the `examples` is the messages of a finished turn, shown to the model before the task."""

    def __init__(self, examples: Sequence[Sequence[BaseMessage]] = ()) -> None:
        self._examples = [message for example in examples for message in _transcript(example)]

    def prompt(self, view: View) -> Prompt:
        tools = "Tools:\n" + ("\n".join(map(_describe, view.tools)) or "(none)")
        examples = _EXAMPLES_COME_FIRST if self._examples else ""
        system = system_messages(view, tools, FORMAT, examples)
        # A stop word can match inside reasoning or an argument, so a corrected request goes without.
        stop = () if view.notes or view.purpose != "act" else ("\nObservation:",)
        notes = closing_notes(view)
        messages = [*system, *self._examples, *_transcript(view.history), *notes]
        return Prompt(messages, stop=stop, passing=len(notes))

    def parse(self, message: AIMessage, view: View) -> Reply:
        if message.tool_calls:  # a model may make native calls unasked
            return NativeProtocol().parse(message, view)
        many = view.purpose == "branch"
        reply = parse_reply(message.text, view.tools, many=many)
        if reply.calls and may_be_cut(message) and _ends_in_action(message.text, reply, view, many):
            return Reply(reply.thought, problem=_CUT_OFF)
        return reply


def _ends_in_action(text: str, reply: Reply, view: View, many: bool) -> bool:
    """Whether more text could have changed the action."""
    longer = parse_reply(f"{text}x", view.tools, many=many)
    if longer.calls and longer.calls != reply.calls:
        return True
    return not _CLOSED.search(text.rpartition("Action")[2].rstrip())


def _describe(tool: ToolSpec) -> str:
    lines = [f"- {signature(tool)}: {tool.description}"]
    for name, schema in tool.parameters.get("properties", {}).items():
        if isinstance(schema, dict) and (schema.keys() - {"type", "default", "title"}):
            lines.append(f"    {name}: {json.dumps(schema, ensure_ascii=False, default=str)}")
    return "\n".join(lines)


def _transcript(history: Sequence[BaseMessage]) -> Iterator[BaseMessage]:
    """Several calls in one message are retold as several turns of one action each."""
    asked: dict[str | None, tuple[str, ToolCall]] = {}
    for message in history:
        if isinstance(message, ToolMessage):
            yield from _exchange(message, *asked[message.tool_call_id])
        elif isinstance(message, AIMessage) and message.tool_calls:
            asked = {call["id"]: (message.text, call) for call in message.tool_calls}
        elif isinstance(message, AIMessage):
            yield _answer(message)
        else:
            yield message


def _exchange(result: ToolMessage, thought: str, call: ToolCall) -> tuple[BaseMessage, BaseMessage]:
    args = json.dumps(call["args"], ensure_ascii=False, default=str)
    action = f"Action: {call['name']}\nAction Input: {args}"
    asked = AIMessage(f"Thought: {thought}\n{action}" if thought else action)
    return asked, HumanMessage(framed(result, "Observation: "))


def _answer(message: AIMessage) -> BaseMessage:
    return AIMessage(f"Final Answer: {message.text}")
