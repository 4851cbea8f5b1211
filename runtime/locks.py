"""Named locks that reach as far as a checkpointer's data does. None outlives its holder for long."""

import hashlib
import os
import secrets
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout
from langgraph.checkpoint.base import BaseCheckpointSaver

from .database import Database

LEASE_S = 30
# A restart of the database gives every holder a whole lease to come back.
_EXPIRED = "greatest(react_locks.renewed, pg_postmaster_start_time()) < now() - make_interval(secs => ?)"
# Two agents may share a saver, so what this process holds cannot belong to either of them.
_held_here: dict[tuple[int, str], "ProcessLock"] = {}


class Lock(Protocol):
    """One would-be holder's handle. Its calls block briefly, and never wait for another holder."""

    lease: str  # names this holder to the database, where a lock can lapse; else ""
    lost: bool

    def take(self) -> bool: ...

    def is_taken(self) -> bool: ...

    def release(self) -> None:
        """Does nothing unless this handle holds the lock."""


def lock_for(saver: BaseCheckpointSaver[Any], database: Database | None, *names: str) -> Lock:
    name = hashlib.sha256(repr(names).encode()).hexdigest()[:32]
    if database is None:
        return ProcessLock(saver, name)
    if database.postgres:
        return Lease(database, name)
    if file := database.file():
        # Hidden, since whoever copies the database by "NAME*" expects only files.
        return FolderLock(Path(file).with_name(f".{Path(file).name}.locks"), name)
    return ProcessLock(saver, name)


class ProcessLock:
    lease, lost = "", False

    def __init__(self, owner: object, name: str) -> None:
        self._owner = owner  # kept, so that no other object gets its id
        self._key = (id(owner), name)

    def take(self) -> bool:
        return _held_here.setdefault(self._key, self) is self

    def is_taken(self) -> bool:
        return self._key in _held_here

    def release(self) -> None:
        if _held_here.get(self._key) is self:
            del _held_here[self._key]


class FolderLock:
    """A file that exists while it is held. The system frees it the moment its holder dies."""

    lease, lost = "", False

    def __init__(self, folder: Path, name: str) -> None:
        self._file = FileLock(folder / name, thread_local=False)
        # Held for a moment, so that nobody locks a file that is just being removed.
        self._gate = FileLock(folder / "gate")

    def take(self) -> bool:
        with self._gate.acquire(poll_interval=0.001):
            return self._take()

    def is_taken(self) -> bool:
        with self._gate.acquire(poll_interval=0.001):
            free = self._take()
            self._release()
        return not free

    def release(self) -> None:
        with self._gate.acquire(poll_interval=0.001):
            self._release()

    def _take(self) -> bool:
        with suppress(Timeout):
            self._file.acquire(timeout=0)
        return self._file.is_locked

    def _release(self) -> None:
        if self._file.is_locked:
            self._file.release()
            Path(self._file.lock_file).unlink(missing_ok=True)


class Lease:
    """A row that its holder keeps renewing. Unlike an advisory lock, it outlasts a lost connection."""

    def __init__(self, database: Database, name: str) -> None:
        self.lease, self.lost = secrets.token_hex(16), False
        self._database, self._name = database, name
        self._released = threading.Event()

    def take(self) -> bool:
        if not self._insert() and (self.is_taken() or not self._insert()):
            return False
        threading.Thread(target=self._renew, daemon=True).start()
        return True

    def is_taken(self) -> bool:
        """It also clears away the row of a holder that has died."""
        query = f"SELECT token, machine, pid, {_EXPIRED} AS expired FROM react_locks WHERE name = ?"
        for token, machine, pid, expired in self._database.execute(query, LEASE_S, self._name):
            if not expired and not (machine == _machine() and _has_died(pid)):
                return True
            self._delete(token)
        return False

    def release(self) -> None:
        self._released.set()
        with suppress(Exception):  # with the database away, the lease runs out by itself
            self._delete(self.lease)

    def _insert(self) -> bool:
        statement = "INSERT INTO react_locks VALUES (?, ?, ?, ?, now()) ON CONFLICT DO NOTHING RETURNING 1"
        return bool(self._database.execute(statement, self._name, self.lease, _machine(), os.getpid()))

    def _delete(self, token: str) -> None:
        self._database.execute("DELETE FROM react_locks WHERE name = ? AND token = ?", self._name, token)

    def _renew(self) -> None:
        statement = "UPDATE react_locks SET renewed = now() WHERE name = ? AND token = ? RETURNING 1"
        while not self.lost and not self._released.wait(LEASE_S / 6):
            with suppress(Exception):  # the database may be restarting
                self.lost = not self._database.execute(statement, self._name, self.lease)


def lease_holds(database: Database, lease: str) -> bool:
    return bool(database.execute("UPDATE react_locks SET renewed = now() WHERE token = ? RETURNING 1", lease))


def _machine() -> str:
    """Equal for processes that see the same process ids. Containers can share a host's name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return socket.gethostname()


def _has_died(pid: int) -> bool:
    if os.name != "posix":  # elsewhere, any signal would end the process
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
