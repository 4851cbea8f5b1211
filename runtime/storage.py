"""Opens a checkpointer or a store from a PostgreSQL URL or an SQLite path, for sync and async use."""

import asyncio
import json
import shlex
import sqlite3
import time
import weakref
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import BaseStore, PutOp
from langgraph.store.sqlite import SqliteStore

from ..rules.secrets.redaction import redact
from ..state.errors import SettingsError
from ..state.storable import storable

_BUSY_TIMEOUT_S = 60
_HEADER_BYTES = 100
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
    path: Path

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with _damage_explained(self.path), super().cursor(transaction) as cursor:
            yield cursor

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        with _damage_explained(self.path, ValueError):
            return super().get_tuple(config)

    def get_delta_channel_history(self, **arguments: Any) -> Any:
        with _damage_explained(self.path, ValueError):
            return super().get_delta_channel_history(**arguments)


class _SqliteStore(SqliteStore):
    path: Path

    def batch(self, ops: Iterable[Any]) -> list[Any]:
        with _damage_explained(self.path):
            return super().batch(ops)

    async def abatch(self, ops: Iterable[Any]) -> list[Any]:
        return await asyncio.to_thread(self.batch, ops)


def is_postgres(where: str | Path) -> bool:
    return str(where).startswith(("postgres://", "postgresql://"))


def open_checkpointer(where: str | Path) -> BaseCheckpointSaver[Any]:
    if not is_postgres(where):
        with _sqlite(where, isolation_level="IMMEDIATE") as (path, connection):
            saver = _SqliteSaver(connection)
            saver.path = path
            saver.setup()
        return saver
    with _postgres(str(where)) as pool:
        from langgraph.checkpoint.postgres import PostgresSaver

        postgres_saver: Any = type("PostgresSaver", (_AsyncInThreads, PostgresSaver), {})(pool)
        postgres_saver.setup()
    weakref.finalize(postgres_saver, pool.close)
    return postgres_saver  # type: ignore[no-any-return]


def open_store(where: str | Path) -> BaseStore:
    if not is_postgres(where):
        with _sqlite(where, isolation_level=None) as (path, connection):
            connection.execute("PRAGMA journal_mode=WAL")
            store = _SqliteStore(connection)
            store.path = path
            store.setup()
        return store
    with _postgres(str(where)) as pool:
        from langgraph.store.postgres import PostgresStore

        postgres_store: BaseStore = type("PostgresStore", (_WithoutNul, PostgresStore), {})(pool)
        postgres_store.setup()  # type: ignore[attr-defined]
    weakref.finalize(postgres_store, pool.close)
    return postgres_store


def give_space_back(where: str | Path) -> None:
    """After deleting rows. Until then their bytes stay in the file, and the file stays as large."""
    if is_postgres(where):
        with _connect_postgres(str(where)) as server:
            server.execute("VACUUM checkpoints, checkpoint_blobs, checkpoint_writes, react_journal, store")
        return
    with _sqlite(where, isolation_level=None) as (_, connection), closing(connection):
        for statement in ("PRAGMA wal_checkpoint(TRUNCATE)", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
            connection.execute(statement)


def _connect_postgres(url: str) -> Any:
    try:
        import psycopg
    except ImportError:
        raise SettingsError(
            'PostgreSQL needs the extra "postgres". From a clone: pip install ".[postgres]"'
        ) from None
    try:
        return psycopg.connect(url, autocommit=True, connect_timeout=10, client_encoding="UTF8")
    except psycopg.Error as error:
        raise SettingsError(
            redact(f"Cannot connect to {url}: {error}. Check the URL and the server.")
        ) from None


@contextmanager
def _sqlite(where: str | Path, isolation_level: Any) -> Iterator[tuple[Path, sqlite3.Connection]]:
    """The caller creates its tables inside this, one process at a time."""
    if "://" in str(where):
        raise SettingsError(
            f"{redact(str(where))} is no place to store threads. Give a postgresql:// URL or a path."
        )
    path = Path(where).expanduser()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), _damage_explained(path):
            if not path.exists():  # opening and closing it would drop the locks of other connections here
                path.touch(mode=0o600)
            _refuse_if_cut_short(path)
            connection = sqlite3.connect(
                path, timeout=_BUSY_TIMEOUT_S, check_same_thread=False, isolation_level=isolation_level
            )
            connection.execute("PRAGMA secure_delete=FAST")
            if not path.stat().st_size:  # the file then shrinks as rows go, even on a disk that is full
                connection.execute("PRAGMA auto_vacuum=FULL")
            yield path, connection
    except (OSError, sqlite3.Error) as error:
        full = "full" in str(error) or "space" in str(error)
        cure = "Free some space" if full else "Check that it is a file that you may write to"
        raise SettingsError(f"Cannot use {path}: {error}. {cure}, or choose another place.") from error


def _refuse_if_cut_short(path: Path) -> None:
    """SQLite would take such a file for a new one, write over it, and delete its log."""
    size, log = path.stat().st_size, Path(f"{path}-wal")
    if 0 < size < _HEADER_BYTES or (size == 0 and log.exists() and log.stat().st_size):
        raise _damaged(path, "it has been cut short")


@contextmanager
def _damage_explained(path: Path, garbled: type[ValueError] = json.JSONDecodeError) -> Iterator[None]:
    """`garbled` is what decoding a damaged record raises."""
    try:
        yield
    except SettingsError:
        raise
    except garbled as error:
        raise _damaged(path, f"a record cannot be read: {error}") from error
    except sqlite3.DatabaseError as error:
        if (
            type(error) is not sqlite3.DatabaseError
        ):  # its subclasses are for a full disk, a lock and the like
            raise
        raise _damaged(path, str(error)) from error


def _damaged(path: Path, cause: str) -> SettingsError:
    return SettingsError(
        f"The database {path} is damaged ({cause}), and has been left as it is. Restore it from a backup, "
        f"or save what it holds with `sqlite3 {shlex.quote(str(path))} .recover | sqlite3 new.sqlite`. "
        "To start afresh, move it away together with its -wal and -shm files."
    )


@contextmanager
def _postgres(url: str) -> Iterator[Any]:
    """The caller creates its tables inside this, one process at a time."""
    with _connect_postgres(url) as guard:
        from psycopg.rows import dict_row
        from psycopg.types.json import set_json_dumps
        from psycopg_pool import ConnectionPool

        # Waiting inside a statement would block the holder's CREATE INDEX CONCURRENTLY.
        while not guard.execute("SELECT pg_try_advisory_lock(%s)", [_SETUP_LOCK]).fetchone()[0]:
            time.sleep(0.05)
        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        yield ConnectionPool(
            url,
            min_size=1,
            max_size=8,
            open=True,
            check=ConnectionPool.check_connection,
            # A database in SQL_ASCII would give bytes for text, and refuse the escapes in JSON.
            kwargs={**options, "client_encoding": "UTF8"},
            configure=partial(set_json_dumps, partial(json.dumps, ensure_ascii=False)),
        )
