"""Where a thread's journal entries are kept. They are deleted with the thread."""

import time
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver

from .database import Database
from .flow import Flow, perform

Entry = dict[str, Any]

# Sorts before every real checkpoint, so that no entry is ever taken for a thread's latest state.
_ENTRY_ID = "00000000-0000-6000-8000-000000000000"
_UPSERT = (
    "INSERT INTO react_journal VALUES (?, ?, ?, ?, ?) ON CONFLICT (thread_id, key) "
    "DO UPDATE SET attempt = excluded.attempt, type = excluded.type, entry = excluded.entry"
)


class SaverEntries:
    """For a saver in which we can make no table: each entry is a checkpoint in a namespace of its own."""

    def __init__(self, saver: BaseCheckpointSaver[Any], thread_id: str) -> None:
        self._saver, self._thread_id = saver, thread_id

    def read(self, key: str) -> Flow[Entry | None]:
        found = yield from self.checkpoint(f"react_journal:{key}", _ENTRY_ID)
        return found.checkpoint["channel_values"].get("entry") if found else None

    def write(self, key: str, entry: Entry) -> Flow[None]:
        # Some savers keep the first value stored under a version, so each write takes a new one.
        versions: Any = {"entry": f"{time.time_ns():032}.0"}
        checkpoint = empty_checkpoint()
        checkpoint["id"] = _ENTRY_ID
        checkpoint["channel_values"] = {"entry": entry}
        checkpoint["channel_versions"] = versions
        where = self._where(checkpoint_ns=f"react_journal:{key}")
        metadata: Any = {"source": "update", "step": -1, "parents": {}}
        yield from perform(
            lambda: self._saver.put(where, checkpoint, metadata, versions),
            lambda: self._saver.aput(where, checkpoint, metadata, versions),
        )

    def claim(self, key: str, entry: Entry) -> Flow[bool]:
        """Write the entry, unless another run has claimed the same attempt."""
        # No other process can reach a saver in memory, and in this one the thread is locked.
        if not isinstance(self._saver, InMemorySaver) and not (yield from self._came_first(key, entry)):
            return False
        yield from self.write(key, entry)
        return True

    def checkpoint(self, namespace: str, checkpoint_id: str) -> Flow[CheckpointTuple | None]:
        where = self._where(checkpoint_ns=namespace, checkpoint_id=checkpoint_id)
        return perform(lambda: self._saver.get_tuple(where), lambda: self._saver.aget_tuple(where))

    def _came_first(self, key: str, entry: Entry) -> Flow[bool]:
        """Of two writes by one task a saver keeps the first, which is its only atomic operation."""
        ballot = f"{key}-attempt-{entry['attempt']}"
        yield from self.write(ballot, {})
        where = self._where(checkpoint_ns=f"react_journal:{ballot}", checkpoint_id=_ENTRY_ID)
        vote = [("claimant", entry["claimant"])]
        yield from perform(
            lambda: self._saver.put_writes(where, vote, _ENTRY_ID),
            lambda: self._saver.aput_writes(where, vote, _ENTRY_ID),
        )
        found = yield from self.checkpoint(f"react_journal:{ballot}", _ENTRY_ID)
        votes = found.pending_writes if found else None
        return all(claimant == entry["claimant"] for _, _, claimant in votes or ())

    def _where(self, **position: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self._thread_id, **position}}


class TableEntries(SaverEntries):
    def __init__(self, saver: BaseCheckpointSaver[Any], thread_id: str, database: Database) -> None:
        super().__init__(saver, thread_id)
        self._database = database

    def read(self, key: str) -> Flow[Entry | None]:
        if entry := (yield from perform(lambda: self._select(key))):
            return entry
        return (yield from super().read(key))  # where version 1 kept it

    def write(self, key: str, entry: Entry) -> Flow[None]:
        return perform(lambda: self._store(_UPSERT, key, entry))

    def claim(self, key: str, entry: Entry) -> Flow[bool]:
        def compete() -> bool:
            self._store(f"{_UPSERT} WHERE react_journal.attempt < excluded.attempt", key, entry)
            return bool((self._select(key) or {}).get("claimant") == entry["claimant"])

        return perform(compete)

    def _select(self, key: str) -> Entry | None:
        query = "SELECT type, entry FROM react_journal WHERE thread_id = ? AND key = ?"
        rows = self._database.execute(query, str(self._thread_id), key)
        return self._saver.serde.loads_typed(rows[0]) if rows else None

    def _store(self, statement: str, key: str, entry: Entry) -> None:
        kind, data = self._saver.serde.dumps_typed(entry)
        self._database.execute(statement, str(self._thread_id), key, entry.get("attempt", 0), kind, data)
