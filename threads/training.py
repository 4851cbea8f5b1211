"""Backed runs as chat fine-tuning data, and as worked examples for the text prompt."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    ToolMessage,
    convert_to_openai_messages,
)

from ..loop.prompt.attachments import as_shown
from ..models.protocols.native import NativeProtocol
from ..models.types import ToolSpec, View
from ..rules.excerpt import excerpt
from ..state.errors import SettingsError
from .archive import Archive
from .recording import outlines_of
from .turns import StoredTurn, turns_of, with_grounds

_EXAMPLE_OBSERVATION_CHARS = 600


def training_lines(archive: Archive, thread_id: str) -> Iterator[dict[str, Any]]:
    """One line for each backed turn, in OpenAI's chat format. It starts with the turns that it rests on."""
    today = time.strftime("%Y-%m-%d", time.localtime(archive.get(thread_id).created))
    outlines = outlines_of(archive, thread_id)
    for turn, grounds in with_grounds(turns_of(archive, thread_id)):
        if not _is_backed(turn):
            continue
        history = [message for earlier in grounds for message in _messages(earlier)]
        context = len(history)
        history += _messages(turn)
        tools = [
            ToolSpec(t["name"], t.get("description", ""), t["parameters"])
            for t in outlines[turn.number].tools
        ]
        prompt = NativeProtocol().prompt(View(history, tools, turn.task, today))
        messages = convert_to_openai_messages(prompt.messages)
        for message in messages[: context + 1]:
            if message["role"] == "assistant":
                message["weight"] = 0  # context only
        yield {"messages": messages, "tools": [tool.as_openai_tool() for tool in tools]}


def worked_examples(archive: Archive, thread_ids: Sequence[str]) -> list[list[BaseMessage]]:
    examples = []
    for thread_id in thread_ids:
        turn = next(filter(_is_backed, turns_of(archive, thread_id)), None)
        if turn is None:
            raise SettingsError(
                f"Thread {thread_id} has no backed turn. `react-loop runs --status backed` lists some."
            )
        examples.append(_messages(turn, _EXAMPLE_OBSERVATION_CHARS))
    return examples


def _is_backed(turn: StoredTurn) -> bool:
    return turn.report is not None and turn.report["status"] == "backed"


def _messages(turn: StoredTurn, observation_chars: int | None = None) -> list[BaseMessage]:
    attached = [as_shown(step) for step in turn.steps if step.get("kind") == "attachment"]
    messages: list[BaseMessage] = [HumanMessage("\n\n".join([turn.task, *attached]))]
    for step in turn.steps:
        if step.get("kind") in ("verify", "attachment"):
            continue
        call = {"name": step["action"]["tool"], "args": step["action"]["args"], "id": step["call_id"]}
        text = excerpt(step["observation"], observation_chars) if observation_chars else step["observation"]
        messages += [
            AIMessage(step["thought"], tool_calls=[call]),
            ToolMessage(text, tool_call_id=step["call_id"], artifact=step),
        ]
    return [*messages, AIMessage(turn.report["answer"])] if turn.report else messages
