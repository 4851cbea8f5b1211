"""Content blocks that a model may refuse: images, files and signed thinking. They cost only themselves."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from ..messages import MEDIA
from .faults import Fault

Block = dict[str, Any]

_THINKING = ("thinking", "redacted_thinking", "reasoning")
_LEFT_OUT = {"type": "text", "text": "[An image or a file was left out here: this model cannot read it.]"}
_ABOUT_MEDIA = re.compile(
    r"image|vision|multi-?modal|\bfile|pdf|audio|video|content (?:type|part)|图片|图像", re.I
)
# Claude binds a thinking block to all that came before it (anthropic's BetaThinkingBlockBindingParam),
# and OpenAI's encrypted reasoning is good for one organisation only.
_ABOUT_THINKING = re.compile(r"signature.{0,20}thinking|thinking.{0,3} blocks?|encrypted.content", re.I)


def blocks_of(message: BaseMessage) -> list[Block]:
    content = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in content if part]


def is_media(block: Block) -> bool:
    return block.get("type") in MEDIA


def media_count(messages: Sequence[BaseMessage]) -> int:
    return sum(map(is_media, _all_refusable(messages)))


def mark_of(block: Block) -> int:
    """Stands for the block among those that were refused."""
    return hash(repr({name: value for name, value in block.items() if name != "cache_control"}))


def without(messages: Sequence[BaseMessage], is_refused: Callable[[Block], bool]) -> list[BaseMessage]:
    """An image or a file leaves a line in its place, so that the model does not guess at it."""
    kept = list(messages)
    for at, message in enumerate(messages):
        refused = [block for block in _refusable(message) if is_refused(block)]
        if refused:
            blocks = [_LEFT_OUT if b in refused and is_media(b) else b for b in blocks_of(message)]
            kept[at] = message.model_copy(update={"content": [b for b in blocks if b not in refused] or ""})
    return kept


def suspects(fault: Fault, messages: Sequence[BaseMessage], is_first_try: bool) -> list[Block]:
    """The blocks to try the request without. The latest media go first: the others were taken before."""
    if fault.kind not in ("refused", "not_found", "server", "unknown"):
        return []
    if _ABOUT_THINKING.search(fault.text):
        return [block for block in _all_refusable(messages) if not is_media(block)]
    if fault.kind != "refused" and not _ABOUT_MEDIA.search(fault.text):
        return []
    carriers = [message for message in messages if any(map(is_media, _refusable(message)))]
    if is_first_try:
        carriers = carriers[-1:]
    return list(filter(is_media, _all_refusable(carriers)))


def _all_refusable(messages: Iterable[BaseMessage]) -> Iterator[Block]:
    for message in messages:
        yield from _refusable(message)


def _refusable(message: BaseMessage) -> list[Block]:
    if isinstance(message.content, str):
        return []
    return [block for block in blocks_of(message) if is_media(block) or block.get("type") in _THINKING]
