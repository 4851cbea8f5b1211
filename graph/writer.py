"""A thread has one writer: a run holds the thread's lock from its first read to its last write."""

import time
from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, StateUpdate

from ..compat import checkpointer_of, keep_ids_after, run_config, runtime_of
from ..runtime.database import Database
from ..runtime.flow import Flow, arun_flow, perform, run_flow, sleep
from ..runtime.journal import LEASE_KEY
from ..runtime.locks import Lock, ProcessLock, lock_for
from ..state.errors import ThreadBusy
from .shallow import keeps_history, store_whole

WAIT_S = 60  # outlasts the lease of a holder that died on another machine
# A generator runs in its reader's context, so these are the runs that the calling code is itself part of.
_OWN_RUNS: ContextVar[tuple["Writer", ...]] = ContextVar("react_loop_own_runs", default=())


class OneWriter(CompiledStateGraph[Any, Any, Any, Any]):
    """`invoke`, `batch` and the event streams all come through `stream` or `astream`."""

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        writer = self._writer(config)
        try:
            run_flow(writer.begin_run(input))
            for chunk in writer.follow(super().stream(input, writer.config, **options)):
                writer.pause()
                yield chunk
                writer.paused = False
        finally:
            run_flow(writer.end())

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        writer = self._writer(config)
        try:
            await arun_flow(writer.begin_run(input))
            async for chunk in writer.follow(super().astream(input, writer.config, **options)):
                writer.pause()
                yield chunk
                writer.paused = False
        finally:
            await arun_flow(writer.end())

    def bulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        writer = self._writer(config)
        try:
            run_flow(writer.begin())
            return super().bulk_update_state(config, supersteps)
        finally:
            run_flow(writer.end())

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        writer = self._writer(config)
        try:
            await arun_flow(writer.begin())
            return await super().abulk_update_state(config, supersteps)
        finally:
            await arun_flow(writer.end())

    def _writer(self, config: RunnableConfig | None) -> "Writer":
        whole = run_config(self.config, config)
        saver = checkpointer_of(whole) or self.checkpointer
        if self.checkpointer is False or not isinstance(saver, BaseCheckpointSaver):
            return Writer(config, whole, None)
        if not keeps_history(saver):
            store_whole(self)
        return Writer(config, whole, saver if "thread_id" in whole["configurable"] else None)


class Writer:
    """One call's hold on a thread. With no saver there is no thread, and it holds nothing."""

    def __init__(
        self, config: RunnableConfig | None, whole: RunnableConfig, saver: BaseCheckpointSaver[Any] | None
    ) -> None:
        self.config = config
        self.paused = False  # its reader has a chunk in hand
        self._saver, self._thread_id = saver, whole["configurable"].get("thread_id")
        # Agents that run in the nodes of one graph share its thread, each in a namespace of its own.
        self._node = runtime_of(whole) if checkpointer_of(whole) else None
        self._namespace = whole["configurable"].get("checkpoint_ns", "") if self._node else ""
        self._key = (id(saver), str(self._thread_id), self._namespace)
        self._lock: Lock | None = None
        self._seat: Lock | None = None
        self._chunks: Any = None

    def begin_run(self, input: Any) -> Flow[None]:
        """A stream that the caller has left unfinished ends here, for it would wait for itself."""
        earlier = self._own_run()
        if earlier and earlier.paused and not self._namespace:
            yield from earlier.end()
        goes_on = input is None or isinstance(input, Command) or input == {"messages": []}
        yield from self.begin(answers=goes_on or bool(self._namespace))

    def begin(self, *, answers: bool = False) -> Flow[None]:
        saver, earlier = self._saver, self._own_run()
        if saver is None or (earlier and (earlier.paused or var_child_runnable_config.get())):
            return  # the caller holds the thread already: it is the run's reader, or one of its tools
        database, names = Database.of(saver), (str(self._thread_id), self._place())
        lock = yield from perform(lambda: lock_for(saver, database, *names))
        self._lock = lock
        if not (yield from perform(lock.take)):
            yield from self._wait(saver, lock, answers)
        _OWN_RUNS.set((*(run for run in _OWN_RUNS.get() if run._lock), self))
        if lock.lease:
            given = self.config or {}
            self.config = {**given, "configurable": {**given.get("configurable", {}), LEASE_KEY: lock.lease}}
        latest = yield from (self._latest_anywhere(saver) if answers else self._latest(saver))
        if latest:
            keep_ids_after(str(latest.checkpoint["id"]))

    def follow(self, chunks: Any) -> Any:
        self._chunks = chunks
        return chunks

    def pause(self) -> None:
        if self._lock and self._lock.lost:
            raise ThreadBusy.taken_over(self._thread_id)
        self.paused = True

    def end(self) -> Flow[None]:
        """LangGraph stores its last checkpoints as its stream closes, so that comes first."""
        chunks, lock = self._chunks, self._lock
        self._chunks, self._lock, self.paused = None, None, False
        try:
            if isinstance(chunks, Generator):
                yield from perform(chunks.close, lambda: _closed(chunks))
            elif isinstance(chunks, AsyncGenerator):
                yield from perform(lambda: None, chunks.aclose)
        finally:
            if self._seat:
                self._seat.release()
            if lock:
                yield from perform(lock.release)

    def _place(self) -> str:
        """One node may run several agents at once. Only a second run of that node is their rival."""
        number = 0
        while self._namespace:
            self._seat = ProcessLock(self._node, str(number))
            if self._seat.take():
                return f"{self._namespace} {number}"
            number += 1
        return ""

    def _own_run(self) -> "Writer | None":
        return next((run for run in _OWN_RUNS.get() if run._lock and run._key == self._key), None)

    def _wait(self, saver: BaseCheckpointSaver[Any], lock: Lock, answers: bool) -> Flow[None]:
        """A new message takes its turn. An answer is for the pause that its sender saw, and no later one."""
        seen = _position((yield from self._latest(saver))) if answers else None
        pause, give_up = 0.005, time.monotonic() + WAIT_S
        while time.monotonic() < give_up:
            yield from sleep(pause)
            pause = min(pause * 2, 0.25)
            taken = yield from perform(lock.take)
            if answers and _position((yield from self._latest(saver))) != seen:
                raise ThreadBusy.taken_over(self._thread_id)
            if taken:
                return
        raise ThreadBusy(
            f"Thread {self._thread_id} is still in use by another run after {WAIT_S} s. "
            "Try again when that has ended, or use another thread."
        )

    def _latest(self, saver: BaseCheckpointSaver[Any]) -> Flow[CheckpointTuple | None]:
        where: RunnableConfig = {
            "configurable": {"thread_id": self._thread_id, "checkpoint_ns": self._namespace}
        }
        return perform(lambda: saver.get_tuple(where), lambda: saver.aget_tuple(where))

    def _latest_anywhere(self, saver: BaseCheckpointSaver[Any]) -> Flow[CheckpointTuple | None]:
        """A run that goes on may do so inside a sub-agent, whose checkpoints are the newer ones."""
        where: RunnableConfig = {"configurable": {"thread_id": self._thread_id}}

        async def listed() -> list[CheckpointTuple]:
            return [found async for found in saver.alist(where, limit=1)]

        with suppress(NotImplementedError):
            return next(iter((yield from perform(lambda: list(saver.list(where, limit=1)), listed))), None)
        return (yield from self._latest(saver))


async def _closed(chunks: Generator[Any, Any, Any]) -> None:
    chunks.close()


def _position(latest: CheckpointTuple | None) -> Any:
    return latest and (latest.checkpoint["id"], repr(latest.pending_writes))
