"""Runs a tool as the executor would, inside a call."""

import time
from contextlib import contextmanager

import pytest

from react_loop.tools.context import CURRENT_CALL, CallContext
from react_loop.tools.sandbox import sandbox_problem

needs_sandbox = pytest.mark.skipif(sandbox_problem() is not None, reason=str(sandbox_problem()))


@contextmanager
def in_call(thread_id="t", seconds=60):
    call = CallContext("key", time.monotonic() + seconds, thread_id)
    token = CURRENT_CALL.set(call)
    try:
        yield call
    finally:
        CURRENT_CALL.reset(token)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
