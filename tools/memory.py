"""Long-term memory on a LangGraph store, kept apart by user and by workspace."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from langgraph.store.base import BaseStore, Item

from ..rules.excerpt import one_line
from ..rules.relevance import most_relevant
from ..rules.secrets.redaction import redact
from ..runtime.flow import Flow, perform

MEMORY_FORMAT = 1
MEMORY_ROOT = ("react_loop", "memory")
DEFAULT_USER = "local"
ANONYMOUS = "anonymous"  # every caller of a server that does not authenticate
MAX_MEMORIES = 500  # for one user in one workspace; the oldest give way
_TEXT_CHARS = 400


class Memory:
    def __init__(self, store: BaseStore, user: str, workspace: Path | None) -> None:
        self._store = store
        self._namespace = (*memory_prefix(user), _digest(str(workspace or "")))

    def all(self) -> Flow[list[Item]]:
        """Newest first."""
        items = yield from perform(
            lambda: self._store.search(self._namespace, limit=MAX_MEMORIES * 2),
            lambda: self._store.asearch(self._namespace, limit=MAX_MEMORIES * 2),
        )
        readable = [item for item in items if item.value.get("format") == MEMORY_FORMAT]
        return sorted(readable, key=lambda item: item.value["saved"], reverse=True)

    def search(self, query: str, limit: int) -> Flow[list[Item]]:
        items = yield from self.all()
        texts = [f"{item.value['task']} {item.value['text']}" for item in items]
        return [items[index] for index in most_relevant(query, texts, limit)]

    def save(
        self,
        kind: Literal["lesson", "finding"],
        task: str,
        text: str,
        thread: str | None,
        turn: int,
        steps: Sequence[int],
    ) -> Flow[None]:
        task, text = (one_line(redact(part, personal=True), _TEXT_CHARS) for part in (task, text))
        source = {"thread": thread, "turn": turn, "steps": list(steps)}
        value = {
            "format": MEMORY_FORMAT,
            "kind": kind,
            "task": task,
            "text": text,
            "source": source,
            "saved": time.time(),
        }
        # A newer finding for the same task replaces the older one.
        key = _digest(f"{kind}\n{task}\n{text if kind == 'lesson' else ''}")[:10]
        yield from perform(
            lambda: self._store.put(self._namespace, key, value, index=False),
            lambda: self._store.aput(self._namespace, key, value, index=False),
        )
        for item in (yield from self.all())[MAX_MEMORIES:]:
            yield from self.forget(item.key)

    def forget(self, key: str) -> Flow[None]:
        return perform(
            lambda: self._store.delete(self._namespace, key),
            lambda: self._store.adelete(self._namespace, key),
        )


def memory_prefix(user: str) -> tuple[str, ...]:
    """Hashes are all one length, so no name is a prefix of another's, and none holds personal data."""
    return (*MEMORY_ROOT, _digest(user))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
