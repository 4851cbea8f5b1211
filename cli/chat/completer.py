"""Completes slash commands, and `@paths` of the workspace."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from .commands import COMMANDS

# Not the @ of an e-mail address. Chinese has no space before a mention.
_MENTION = re.compile(r"(?<![A-Za-z0-9_.])@([^@\n]{0,255})\Z")
_MOST_PATHS = 200


class ChatCompleter(Completer):
    def __init__(self, root: Path) -> None:
        self._root = root

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if re.fullmatch(r"/[a-z]*", typed):
            for name, command in COMMANDS.items():
                if f"/{name}".startswith(typed):
                    yield Completion(f"/{name}", -len(typed), display_meta=command.summary)
        elif mention := _MENTION.search(typed[-300:]):
            yield from self._paths(mention[1])

    def _paths(self, typed: str) -> Iterator[Completion]:
        folder, start = os.path.split(typed)
        try:
            entries = [entry for entry in os.scandir(self._root / folder) if _fits(entry.name, start)]
        except (OSError, ValueError):
            return
        for entry in sorted(entries, key=lambda entry: entry.name)[:_MOST_PATHS]:
            yield Completion(entry.name + "/" * os.path.isdir(entry), -len(start))


def _fits(name: str, start: str) -> bool:
    is_hidden = name.startswith(".") and not start
    return name.isprintable() and not is_hidden and name.casefold().startswith(start.casefold())
