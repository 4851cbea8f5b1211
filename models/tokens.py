"""Estimates a request's size without a tokenizer, erring on the high side."""

import json

from langchain_core.messages import AIMessage, BaseMessage

from .messages import MEDIA
from .types import Prompt

_PER_MESSAGE = 8
_PER_IMAGE = 1500
_DIGITS = b"0123456789"


def text_tokens(text: str) -> int:
    """Three bytes to a token, which is one for each Chinese character. Digits pack worse."""
    data = text.encode(errors="replace")
    digits = len(data) - len(data.translate(None, _DIGITS))
    return (len(data) + digits) // 3 + 1


def message_tokens(message: BaseMessage) -> int:
    content = message.content
    if isinstance(content, str):
        tokens = _PER_MESSAGE + text_tokens(content)
    else:
        media = [block for block in content if isinstance(block, dict) and block.get("type") in MEDIA]
        tokens = _PER_MESSAGE + text_tokens(message.text) + _PER_IMAGE * len(media)
    if isinstance(message, AIMessage) and (message.tool_calls or message.additional_kwargs):
        tokens += text_tokens(repr([message.tool_calls, message.additional_kwargs]))
    return tokens


def _tool_tokens(tool: object) -> int:
    return _PER_MESSAGE + text_tokens(json.dumps(vars(tool), ensure_ascii=False, default=str))


def prompt_tokens(prompt: Prompt) -> int:
    return sum(map(message_tokens, prompt.messages)) + sum(map(_tool_tokens, prompt.tools))
