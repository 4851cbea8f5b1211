"""A thread as one self-contained page."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..threads.archive import Archive
from ..threads.hints import without_hints
from ..threads.recorder import ModelCall
from .page import render
from .redaction import redacted_thread
from .timeline import Timeline


@dataclass
class StoredPrompt:
    """Prompts repeat the conversation so far, so writing each in full would make the file quadratic."""

    first: list[dict[str, Any]]  # the system's message, unless the call `first_from` has it too
    first_from: int
    kept: int  # how many of the next messages are those of the call `kept_from`
    kept_from: int
    added: list[dict[str, Any]]


def export_page(archive: Archive, thread_id: str, personal: bool) -> str:
    """Secrets and hints from other threads always go, and with `personal` so does personal data."""
    thread, citations = redacted_thread(archive, thread_id, for_export=True, personal=personal)
    prompts = _stored_prompts(thread.calls)
    for prompt in prompts:
        prompt.first, prompt.added = thread.secrets.redact_value(without_hints([prompt.first, prompt.added]))
    return render("run", timeline=Timeline(thread, citations), thread_id="", prompts=prompts, served=False)


def _stored_prompts(calls: Sequence[ModelCall]) -> list[StoredPrompt]:
    texts: dict[int, str] = {}  # by identity, since most messages are shared objects

    def text_of(message: dict[str, Any]) -> str:
        if id(message) not in texts:
            texts[id(message)] = json.dumps(message, sort_keys=True)
        return texts[id(message)]

    firsts: dict[str, int] = {}
    branches: dict[tuple[int, str], tuple[int, int]] = {}  # (opening, message) -> (longer opening, its call)
    prompts = []
    for number, call in enumerate(calls, 1):
        first, rest = call.prompt[:1], call.prompt[1:]
        first_from = firsts.setdefault("".join(map(text_of, first)), number)
        opening, kept, kept_from = 0, 0, 0
        for length, message in enumerate(rest, 1):
            opening, holder = branches.setdefault((opening, text_of(message)), (len(branches) + 1, number))
            if holder != number:
                kept, kept_from = length, holder
        prompts.append(
            StoredPrompt(first if first_from == number else [], first_from, kept, kept_from, rest[kept:])
        )
    return prompts
