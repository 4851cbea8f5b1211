"""Opens a checkpointer or a store from a PostgreSQL URL or an SQLite path, for sync and async use."""

import asyncio
import sqlite3
import time
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.sqlite import SqliteStore

from ..rules.secrets.redaction import redact
from ..state.errors import SettingsError
from ..state.storable import storable

_BUSY_TIMEOUT_S = 60
_SETUP_LOCK = 0x7265616374  # any number that every process agrees on


class _AsyncInThreads:
    """LangGraph's savers serve either sync or async callers. This lets a sync one serve both."""

    async def aget_tuple(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def aput(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self: Any, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self: Any, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aget_delta_channel_history(self: Any, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_delta_channel_history, *args, **kwargs)

    async def alist(self: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        for item in await asyncio.to_thread(lambda: list(self.list(*args, **kwargs))):
            yield item


class _WithoutNul:
    """PostgreSQL's JSON cannot hold the character NUL, so it is stored spelt out."""

    def batch(self, ops: Iterable[Any]) -> Any:
        spelt = [
            op._replace(value=storable(op.value, nul=False)) if isinstance(op, PutOp) else op for op in ops
        ]
        return super().batch(spelt)  # type: ignore[misc]


class _SqliteSaver(_AsyncInThreads, SqliteSaver):
    pass


class _SqliteStore(SqliteStore):
    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return await asyncio.to_thread(self.batch, ops)


def is_postgres(where: str | Path) -> bool:
    return str(where).startswith(("postgres://", "postgresql://"))


def open_checkpointer(where: str | Path) -> BaseCheckpointSaver[Any]:
    if not is_postgres(where):
        with _sqlite(where, isolation_level="IMMEDIATE") as connection:
            (saver := _SqliteSaver(connection)).setup()
        return saver
    with _postgres(str(where)) as pool:
        from langgraph.checkpoint.postgres import PostgresSaver

        postgres_saver: Any = type("PostgresSaver", (_AsyncInThreads, PostgresSaver), {})(pool)
        postgres_saver.setup()
    weakref.finalize(postgres_saver, pool.close)
    return postgres_saver  # type: ignore[no-any-return]


def open_store(where: str | Path) -> BaseStore:
    if not is_postgres(where):
        with _sqlite(where, isolation_level=None) as connection:
            connection.execute("PRAGMA journal_mode=WAL")
            (store := _SqliteStore(connection)).setup()
        return store
    with _postgres(str(where)) as pool:
        from langgraph.store.postgres import PostgresStore

        postgres_store: BaseStore = type("PostgresStore", (_WithoutNul, PostgresStore), {})(pool)
        postgres_store.setup()  # type: ignore[attr-defined]
    weakref.finalize(postgres_store, pool.close)
    return postgres_store


def connect_postgres(url: str) -> Any:
    try:
        import psycopg
    except ImportError:
        raise SettingsError(
            'PostgreSQL needs the extra "postgres". From a clone: pip install ".[postgres]"'
        ) from None
    try:
        return psycopg.connect(url, autocommit=True, connect_timeout=10)
    except psycopg.Error as error:
        raise SettingsError(
            redact(f"Cannot connect to {url}: {error}. Check the URL and the server.")
        ) from None


@contextmanager
def _sqlite(where: str | Path, isolation_level: Any) -> Iterator[sqlite3.Connection]:
    """The caller creates its tables inside this, one process at a time."""
    if "://" in str(where):
        raise SettingsError(
            f"{redact(str(where))} is no place to store threads. Give a postgresql:// URL or a path."
        )
    path = Path(where).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():  # opening and closing it would drop the locks of other connections here
                path.touch(mode=0o600)
            yield sqlite3.connect(
                path, timeout=_BUSY_TIMEOUT_S, check_same_thread=False, isolation_level=isolation_level
            )
    except (OSError, sqlite3.Error) as error:
        raise SettingsError(
            f"Cannot open {path}: {error}. Free some space, or choose another place."
        ) from error


@contextmanager
def _postgres(url: str) -> Iterator[Any]:
    """The caller creates its tables inside this, one process at a time."""
    with connect_postgres(url) as guard:
        from psycopg.rows import dict_row
        from psycopg_pool import ConnectionPool

        # Waiting inside a statement would block the holder's CREATE INDEX CONCURRENTLY.
        while not guard.execute("SELECT pg_try_advisory_lock(%s)", [_SETUP_LOCK]).fetchone()[0]:
            time.sleep(0.05)
        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        yield ConnectionPool(
            url, min_size=1, max_size=8, kwargs=options, open=True, check=ConnectionPool.check_connection
        )
