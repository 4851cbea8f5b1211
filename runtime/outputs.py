"""Keeps the whole of an output of which the model saw an excerpt."""

import threading
from collections import OrderedDict

from langchain_core.runnables import RunnableConfig

from .flow import Flow
from .journal import Journal

_MEMORY_CHARS = 64_000_000


class Outputs:
    """In the thread's journal where there is one; else in memory, where the oldest give way."""

    def __init__(self) -> None:
        self._memory: OrderedDict[str, str] = OrderedDict()
        self._lock = threading.Lock()

    def keep(self, key: str, text: str, config: RunnableConfig) -> Flow[None]:
        if journal := Journal.of(config):
            yield from journal.write(key, {"text": text})
            return
        with self._lock:
            self._memory[key] = text
            while sum(map(len, self._memory.values())) > _MEMORY_CHARS:
                self._memory.popitem(last=False)

    def read(self, key: str, config: RunnableConfig) -> Flow[str | None]:
        if journal := Journal.of(config):
            entry = yield from journal.read(key)
            return str(entry["text"]) if entry else None
        return self._memory.get(key)
