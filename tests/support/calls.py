"""Runs a tool as the executor would, inside a call."""

import ctypes
import os
import time
from contextlib import contextmanager

import pytest

from react_loop.tools import ToolFailure, Workspace
from react_loop.tools.context import CURRENT_CALL, CallContext
from react_loop.tools.shell.sandbox import sandbox_problem
from react_loop.tools.shell.tool import shell_tool

needs_sandbox = pytest.mark.skipif(sandbox_problem() is not None, reason=str(sandbox_problem()))


@contextmanager
def in_call(thread_id="t", seconds=60, **fields):
    call = CallContext("key", time.monotonic() + seconds, thread_id, **fields)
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


@contextmanager
def bound_by_modes():
    """Root sets its capabilities aside in this thread, so that file modes bind it as they do any owner."""
    if os.geteuid():
        yield
        return
    libc, header, sets = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    effective, sets[0] = sets[0], 0
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)


def bash(tool, command, **args):
    """What the shell tool, or a new one for this workspace, says. A failure's text begins with its kind."""
    tool = shell_tool(tool) if isinstance(tool, Workspace) else tool
    try:
        return tool.invoke({"command": command, **args})
    except ToolFailure as failure:
        return f"{failure.kind}! {failure}"
