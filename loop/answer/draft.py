"""Makes a model's reply the turn's draft, and a draft a message."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage

from ...models.messages import with_calls
from ...models.types import Call
from ...state.turn import Draft
from ..calls.queue import hidden, kept_id
from ..prompt.request import Asked
from ..scene import Scene
from ..stream import new_message_id

_KEPT_FIELDS = {"additional_kwargs", "response_metadata", "usage_metadata"}


def actions_in(asked: Asked) -> Sequence[Call]:
    """An answer given beside other calls was written before their results were known, so it is left out."""
    formats = asked.request.formats
    return [call for call in asked.reply.calls if not (formats and call.tool in formats.specs)]


def draft_of(scene: Scene, asked: Asked) -> Draft | str:
    """The draft, or why the reply cannot be one."""
    draft = _content(asked)
    if isinstance(draft, str):
        return draft
    if scene.needs_tool and scene.tools and scene.may_refuse_a_reply and not scene.exhausted(model_calls=2):
        return "An answer needs evidence: use a tool first."
    as_shown = not asked.reply.calls and asked.shown_text.strip() == draft["text"]
    if shown_id := kept_id(scene, asked, unchanged=as_shown):
        draft["id"] = shown_id
    draft["extras"] = extras_of(with_calls(hidden(scene, asked.message), []), draft["text"])
    if asked.aside:
        draft["aside"] = asked.aside
    if asked.request.system and asked.request.system is not scene.setup.system:
        draft["system"] = scene.secrets.hide(str(asked.request.system.text))
    return draft


def with_draft(scene: Scene, draft: Draft | None) -> Scene:
    return scene.having(replace(scene.turn.answer, draft=draft))


def extras_of(message: AIMessage, text: str) -> dict[str, Any]:
    """Content with more in it than its text, such as thinking or citations, must go back as it came."""
    extras = message.model_dump(include=_KEPT_FIELDS)
    blocks = [] if isinstance(message.content, str) else message.content
    is_rich = any(
        isinstance(block, dict)
        and (block.get("type") != "text" or block.get("citations") or block.get("annotations"))
        for block in blocks
    )
    if is_rich and message.text.strip() == text:
        extras["content"] = blocks
    return extras


def message_of(scene: Scene, draft: Draft, text: str) -> AIMessage:
    """`text` is the draft's own, or what is left of it for the user."""
    extras = dict(draft.get("extras", {}))
    content = extras.pop("content", text)
    if isinstance(content, list) and text != draft["text"]:
        others = [block for block in content if isinstance(block, dict) and block.get("type") != "text"]
        content = [*others, {"type": "text", "text": text}]
    return AIMessage(content, id=draft.get("id") or new_message_id(), name=scene.setup.name, **extras)


def _content(asked: Asked) -> Draft | str:
    reply, formats = asked.reply, asked.request.formats
    text = (reply.answer or "").strip()
    if formats and reply.calls:
        if problem := formats.problem(reply.calls, asked.message):
            return problem
        name, args = reply.calls[0].tool, reply.calls[0].args
        draft = Draft(text=json.dumps(args, ensure_ascii=False), structured={"name": name, "args": args})
    elif asked.structured_response is not None:
        draft = Draft(text=text or str(asked.structured_response))
    elif not text:
        return reply.problem or "It was empty. Give one action, or the answer."
    elif not formats:
        return Draft(text=text)
    elif structured := formats.from_text(text):
        draft = Draft(text=text, structured=structured)
    elif formats.by_provider:
        return formats.as_instruction()
    else:
        return f"Give the answer by calling {' or '.join(formats.specs)}."
    if asked.structured_response is not None:
        draft["structured"] = {}
    return draft
