"""One model call: the messages that it was sent, and its reply before anything read it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..threads.recorder import ModelCall
from .markup import Content, Html, tag
from .widgets import as_json, aside, counted, duration, verbatim

_PURPOSES = {
    "branch": "proposing moves",
    "close": "closing the run",
    "reflect": "reflecting",
    "judge": "judging",
    "summary": "summarising",
    "plan": "planning",
}
_SPEAKERS = {"human": "user", "ai": "assistant"}
_NEVER_SENT = frozenset({"artifact", "response_metadata", "usage_metadata", "status"})


def call_facts(call: ModelCall) -> Html:
    usage = call.reply.get("usage_metadata")
    return aside(
        _PURPOSES.get(call.role),
        counted(usage["total_tokens"], "token") if usage else None,
        duration(call.seconds),
    )


def exchange(prompt: Sequence[Mapping[str, Any]], reply: Mapping[str, Any], earlier: Content = ()) -> Html:
    """`earlier` stands for the messages that come before `prompt`."""
    sent = ({name: value for name, value in item.items() if name not in _NEVER_SENT} for item in prompt)
    return tag(
        "div",
        tag("h4", "Prompt"),
        tag("div", earlier, map(_message, sent), class_="prompt"),
        tag("h4", "Raw reply"),
        _message(reply),
        class_="exchange",
    )


def _message(message: Mapping[str, Any]) -> Html:
    content = message["content"]
    others = {name: value for name, value in message.items() if name not in ("type", "content")}
    return tag(
        "div",
        tag("div", _SPEAKERS.get(message["type"], message["type"]), class_="label"),
        verbatim(content if isinstance(content, str) else as_json(content)) if content else None,
        verbatim(as_json(others, None), "fields") if others else None,
        class_="message",
    )
