"""Deletes threads from every store that holds anything of them."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from langgraph.store.base import PutOp

from ..rules.framing import frame
from ..rules.secrets.data import rewritten
from ..runtime.storage import give_space_back
from ..state.errors import SettingsError
from ..tools.memory import MEMORY_ROOT
from ..tools.undo import forget
from .archive import INDEX, Archive, records_namespace, turns_namespace
from .hints import hint_text
from .summary import ThreadSummary, tasks_in

_SQLITE_BLOBS = {"checkpoints": "checkpoint", "writes": "value"}
_POSTGRES_BLOBS = {"checkpoint_blobs": "blob", "checkpoint_writes": "blob"}


def delete_threads(archive: Archive, summaries: Sequence[ThreadSummary]) -> None:
    """Each summary goes last, so that a deletion which is cut off can be asked for again."""
    if not summaries:
        return
    doomed = {summary.id for summary in summaries}
    memories = [item for item in archive.items(MEMORY_ROOT) if _source(item.value) in doomed]
    for summary in summaries:  # so that nothing goes while one of them is running
        with archive.lock(summary.id, state_too=True):
            pass
    hints = [frame(hint_text(item.value), None).splitlines()[1] for item in memories]
    for other in archive.summaries() if hints else ():
        if other.id not in doomed:
            _blank_hints(archive, other, hints)
    for item in memories:
        archive.store.delete(item.namespace, item.key)
    for path in {path for summary in summaries for path in summary.logs}:
        _drop_lines(Path(path), lambda line: _logged_thread(line) in doomed)
    for summary in summaries:
        _delete(archive, summary.id)
    for place in set(archive.places):
        give_space_back(place)


def _delete(archive: Archive, thread_id: str) -> None:
    with archive.lock(thread_id, state_too=True):
        history = archive.home / "chat-history"  # version 1 kept the lines typed in any chat here
        if history.exists():
            typed = {task.encode(errors="replace").strip() for task in tasks_in(archive.values(thread_id))}
            _drop_lines(history, lambda line: line.replace(b"\\040", b" ").strip() in typed)
        forget(thread_id, archive.home)
        archive.checkpointer.delete_thread(thread_id)
        for namespace in (records_namespace(thread_id), turns_namespace(thread_id)):
            archive.store.batch(PutOp(item.namespace, item.key, None) for item in archive.items(namespace))
        archive.store.delete(INDEX, thread_id)


def _blank_hints(archive: Archive, summary: ThreadSummary, hints: Sequence[str]) -> None:
    """Another thread's record of what it recalled. The same length keeps a packed checkpoint readable."""
    recalled = "\n".join(hint for record in archive.records(summary) for hint in record.list_of("hints"))
    blanks = {hint: "(deleted)".ljust(len(hint.encode())) for hint in hints if hint in recalled}
    if not blanks or archive.database is None:
        return

    def blanked(item: str | int, _: str) -> str | int:
        for hint, blank in blanks.items():
            item = item.replace(hint, blank.strip()) if isinstance(item, str) else item
        return item

    database = archive.database
    for table, column in (_POSTGRES_BLOBS if database.postgres else _SQLITE_BLOBS).items():
        query = f"SELECT {column} FROM {table} WHERE thread_id = ? AND {column} IS NOT NULL"
        for (old,) in set(database.execute(query, summary.id)):
            new = bytes(old)
            for hint, blank in blanks.items():
                new = new.replace(hint.encode(), blank.encode())
            if new != old:
                update = f"UPDATE {table} SET {column} = ? WHERE thread_id = ? AND {column} = ?"
                database.execute(update, new, summary.id, old)
    items = [*archive.call_records(summary.id), *archive.items(turns_namespace(summary.id))]
    for item in filter(None, [*items, archive.store.get(INDEX, summary.id)]):
        if (value := rewritten(item.value, blanked)) != item.value:
            archive.store.put(item.namespace, item.key, value, index=False)


def _source(memory: dict[str, Any]) -> Any:
    return memory.get("source", {}).get("thread")


def _logged_thread(line: bytes) -> Any:
    try:
        entry = json.loads(line)
    except ValueError:
        return None
    return str(entry.get("thread")) if isinstance(entry, dict) else None


def _drop_lines(path: Path, is_doomed: Callable[[bytes], bool]) -> None:
    """In place, so that a run which has the file open goes on appending to it."""
    if not path.is_file():
        return
    try:
        with path.open("rb") as reader, path.open("r+b") as writer:
            writer.writelines(line for line in reader if not is_doomed(line))
            writer.truncate()
    except OSError as error:
        raise SettingsError(
            f"Cannot take the thread's lines out of {path}: {error.strerror}. "
            "Make the file writable or remove it, then delete the thread again."
        ) from None
