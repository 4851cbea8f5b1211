"""One body for sync and async code.

A flow is a generator that yields each blocking call instead of making it. `run_flow` and `arun_flow`
make the call and send back its result, or throw in its exception.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

from .workers import in_thread, is_done

T = TypeVar("T")


class CallTimeout(Exception):
    """A call outlived its time limit. A sync call is abandoned in its thread, and may still finish."""


@dataclass(frozen=True, slots=True)
class Io:
    call: Callable[[], Any]
    acall: Callable[[], Awaitable[Any]] | None
    timeout_s: float | None


Flow: TypeAlias = Generator[Io, Any, T]


def perform(
    call: Callable[[], T], acall: Callable[[], Awaitable[T]] | None = None, timeout_s: float | None = None
) -> Flow[T]:
    """Make one blocking call. Without `acall`, async callers run `call` in a thread."""
    result: T = yield Io(call, acall, timeout_s)
    return result


def sleep(seconds: float) -> Flow[None]:
    return perform(lambda: time.sleep(seconds), lambda: asyncio.sleep(seconds))


def together(flows: Sequence[Flow[T]]) -> Flow[list[T]]:
    """Run flows at once, and give their results in order."""

    def in_threads() -> list[T]:
        futures = [in_thread(partial(run_flow, flow)) for flow in flows]
        return [future.result() for future in futures]

    async def in_tasks() -> list[T]:
        return await asyncio.gather(*map(arun_flow, flows))

    return perform(in_threads, in_tasks)


def run_flow(flow: Flow[T]) -> T:
    advance: Callable[[Any], Io] = flow.send
    value: Any = None
    while True:
        try:
            io = advance(value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            advance, value = flow.send, _call(io)
        except BaseException as error:
            advance, value = flow.throw, error


async def arun_flow(flow: Flow[T]) -> T:
    advance: Callable[[Any], Io] = flow.send
    value: Any = None
    while True:
        try:
            io = advance(value)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        try:
            advance, value = flow.send, await _acall(io)
        except BaseException as error:
            advance, value = flow.throw, error


def _call(io: Io) -> Any:
    if io.timeout_s is None:
        return io.call()
    future = in_thread(io.call)
    if not is_done(future, io.timeout_s):
        raise CallTimeout(f"timed out after {io.timeout_s:.3g} s")
    return future.result()


async def _acall(io: Io) -> Any:
    limit = asyncio.timeout(io.timeout_s)
    try:
        async with limit:
            return await (io.acall() if io.acall else asyncio.wrap_future(in_thread(io.call)))
    except TimeoutError:
        if limit.expired():
            raise CallTimeout(f"timed out after {io.timeout_s:.3g} s") from None
        raise
