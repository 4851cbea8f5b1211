"""Threads for calls that may hang. A pool has a fixed size and is joined at exit, so it will not do."""

import contextvars
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Job = tuple[contextvars.Context, Callable[[], Any], Future[Any]]

_MOST_IDLE = 8
# The inboxes of idle threads, by process: a forked child has none of its parent's threads.
_idle: dict[int, list[SimpleQueue[_Job]]] = {}


def in_thread(call: Callable[[], T]) -> Future[T]:
    """Start the call at once in a daemon thread: an idle one, or else a new one, which costs more."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    idle = _idle.setdefault(os.getpid(), [])
    try:
        inbox = idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox, idle), daemon=True).start()
    inbox.put((contextvars.copy_context(), call, future))
    return future


def is_done(future: Future[Any], timeout_s: float) -> bool:
    """Wait for the call to end, for at most this long."""
    with suppress(TimeoutError):
        future.exception(timeout_s)
    return future.done()


def _serve(inbox: SimpleQueue[_Job], idle: list[SimpleQueue[_Job]]) -> None:
    while True:
        _settle(*inbox.get())
        if len(idle) >= _MOST_IDLE:
            return
        idle.append(inbox)


def _settle(context: contextvars.Context, call: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(context.run(call))
    except StopIteration as error:  # a future cannot carry it
        future.set_exception(RuntimeError(f"StopIteration: {error}"))
    except BaseException as error:
        future.set_exception(error)
