"""A thread as one self-contained page."""

import json
from collections.abc import Sequence

from ..rules.secrets.redaction import redact_value
from ..threads.archive import Archive
from ..threads.recorder import ModelCall
from .markup import Html, tag
from .page import page
from .prompts import exchange
from .quotes import citations_in
from .redacting import redact_thread
from .run_page import thread_content, title_of
from .timeline import Timeline
from .trails import read_thread
from .widgets import counted


def export_page(archive: Archive, thread_id: str, personal: bool) -> str:
    """Secrets are always removed, and with `personal` so is personal data."""
    thread = read_thread(archive, thread_id)
    citations, openings = citations_in(thread), _shared_openings(thread.calls)
    redact_thread(thread, citations, personal=personal)

    def body(number: int) -> Html:
        call, (base, kept) = thread.calls[number - 1], openings[number - 1]
        words = f"It begins with the same {counted(kept, 'message')} as an earlier prompt"
        earlier = tag("a", words, href=f"#call-{base}", class_="earlier", data_kept=kept) if kept else None
        added, reply = redact_value([call.prompt[kept:], call.reply], personal=personal)
        return exchange(added, reply, earlier)

    return page(title_of(thread), thread_content(Timeline(thread, citations, body)), served=False)


def _shared_openings(calls: Sequence[ModelCall]) -> list[tuple[int, int]]:
    """For each prompt, the earlier call that starts most like it, and with how many messages.

    Prompts repeat the conversation so far, so writing each in full would make the file quadratic.
    """
    texts: dict[int, str] = {}  # by identity, since most messages are shared objects
    branches: dict[tuple[int, str], tuple[int, int]] = {}  # (opening, message) -> (longer opening, its call)
    openings = []
    for number, call in enumerate(calls, 1):
        opening, shared = 0, (0, 0)
        for length, message in enumerate(call.prompt, 1):
            if id(message) not in texts:
                texts[id(message)] = json.dumps(message, sort_keys=True)
            opening, first = branches.setdefault((opening, texts[id(message)]), (len(branches) + 1, number))
            if first != number:
                shared = (first, length)
        openings.append(shared)
    return openings
