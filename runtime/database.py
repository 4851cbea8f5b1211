"""Our own tables, in the database and over the connection of one of LangGraph's SQL savers."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, Self

from langgraph.checkpoint.base import BaseCheckpointSaver

from ..compat import postgres_cursor
from ..state.errors import SettingsError

Rows = list[tuple[Any, ...]]

# The triggers let the saver's own `delete_thread` take a thread's journal with it.
_SQLITE_TABLES = (
    """CREATE TABLE IF NOT EXISTS react_journal (
        thread_id TEXT NOT NULL, key TEXT NOT NULL, attempt INTEGER NOT NULL, type TEXT NOT NULL,
        entry BLOB NOT NULL, PRIMARY KEY (thread_id, key))""",
    """CREATE TRIGGER IF NOT EXISTS react_forget AFTER DELETE ON checkpoints
        WHEN NOT EXISTS (SELECT 1 FROM checkpoints WHERE thread_id = OLD.thread_id)
        BEGIN DELETE FROM react_journal WHERE thread_id = OLD.thread_id; END""",
)
_POSTGRES_TABLES = """DO $$ BEGIN
    IF to_regclass('react_journal') IS NOT NULL THEN RETURN; END IF;
    PERFORM pg_advisory_xact_lock(hashtext('react_journal'));
    CREATE TABLE IF NOT EXISTS react_journal (
        thread_id TEXT NOT NULL, key TEXT NOT NULL, attempt INTEGER NOT NULL, type TEXT NOT NULL,
        entry BYTEA NOT NULL, PRIMARY KEY (thread_id, key));
    CREATE TABLE IF NOT EXISTS react_locks (
        name TEXT PRIMARY KEY, token TEXT NOT NULL, machine TEXT NOT NULL, pid INTEGER NOT NULL,
        renewed TIMESTAMPTZ NOT NULL);
    CREATE OR REPLACE FUNCTION react_forget() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT
    AS $forget$ BEGIN
        DELETE FROM react_journal WHERE thread_id IN (SELECT thread_id FROM gone)
            AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE thread_id = react_journal.thread_id);
        RETURN NULL;
    END $forget$;
    DROP TRIGGER IF EXISTS react_forget ON checkpoints;
    CREATE TRIGGER react_forget AFTER DELETE ON checkpoints REFERENCING OLD TABLE AS gone
        FOR EACH STATEMENT EXECUTE FUNCTION react_forget();
EXCEPTION WHEN insufficient_privilege THEN
    RAISE EXCEPTION 'react-loop cannot add its two tables: %', SQLERRM
        USING HINT = 'Run an agent once as the role that owns the table "checkpoints".';
END $$"""


class Database:
    """Statements take `?` for a parameter. They block, so async code runs them in a thread."""

    def __init__(self, saver: Any, *, postgres: bool, loop: asyncio.AbstractEventLoop | None) -> None:
        self.postgres = postgres
        self._saver = saver
        self._loop = loop  # that an async saver's connection is used from
        self._has_tables = False

    @classmethod
    def of(cls, saver: BaseCheckpointSaver[Any]) -> Self | None:
        # By name, since PostgreSQL's savers are an extra and cannot be imported everywhere.
        names = {kind.__name__ for kind in type(saver).__mro__ if kind.__module__.startswith("langgraph.")}
        postgres = "BasePostgresSaver" in names
        if not postgres and not names & {"SqliteSaver", "AsyncSqliteSaver"}:
            return None
        if not any(name.startswith("Async") for name in names):
            return cls(saver, postgres=postgres, loop=None)
        return cls(saver, postgres=postgres, loop=_running_loop() or vars(saver)["loop"])

    def execute(self, statement: str, *parameters: Any) -> Rows:
        if not self._has_tables:
            for creation in [_POSTGRES_TABLES] if self.postgres else _SQLITE_TABLES:
                self._run(creation, ())
            self._has_tables = True
        return self._run(statement, parameters)

    def file(self) -> str:
        """The path of an SQLite database, or "" for one in memory."""
        return str(self._run("PRAGMA database_list", ())[0][2])

    def _run(self, statement: str, parameters: Sequence[Any]) -> Rows:
        if self.postgres:
            statement = statement.replace("%", "%%").replace("?", "%s")
        if self._loop is not None:
            return self._on_loop(self._loop, statement, parameters)
        if not self.postgres:
            with self._saver.cursor() as cursor:
                return list(cursor.execute(statement, parameters))
        with postgres_cursor(self._saver) as cursor:
            cursor.execute(statement, parameters)
            return _tuples(cursor.fetchall()) if _selects(statement) else []

    def _on_loop(self, loop: asyncio.AbstractEventLoop, statement: str, parameters: Sequence[Any]) -> Rows:
        if _running_loop() is loop:
            raise SettingsError("This checkpointer is async. Use ainvoke, astream or aupdate_state with it.")
        running: Coroutine[Any, Any, Rows] = self._arun(statement, parameters)
        return asyncio.run_coroutine_threadsafe(running, loop).result()

    async def _arun(self, statement: str, parameters: Sequence[Any]) -> Rows:
        if self.postgres:
            async with postgres_cursor(self._saver) as cursor:
                await cursor.execute(statement, parameters)
                return _tuples(await cursor.fetchall()) if _selects(statement) else []
        await self._saver.setup()
        async with self._saver.lock:
            rows = await self._saver.conn.execute_fetchall(statement, parameters)
            await self._saver.conn.commit()
        return list(rows)


def _selects(statement: str) -> bool:
    return statement.startswith("SELECT") or " RETURNING " in statement


def _tuples(rows: Sequence[dict[str, Any]]) -> Rows:
    return [tuple(row.values()) for row in rows]


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None
