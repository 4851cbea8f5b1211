import contextvars
import os
import threading

import pytest

from react_loop.runtime.workers import in_thread, is_done


def test_calls_that_hang_hold_up_no_other():
    release = threading.Event()
    hung = [in_thread(release.wait) for _ in range(40)]
    assert in_thread(lambda: 7).result(30) == 7
    assert not is_done(hung[0], 0.001)
    release.set()
    assert all(is_done(future, 30) for future in hung)


def test_a_call_that_raises_timeout_error_is_done():
    def fail():
        raise TimeoutError

    assert is_done(in_thread(fail), 30)


def test_a_reused_thread_carries_no_context_over():
    user = contextvars.ContextVar("user", default="nobody")
    for _ in range(20):
        in_thread(lambda: user.set("alice")).result(30)
        assert in_thread(user.get).result(30) == "nobody"


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads():
    for _ in range(3):
        in_thread(int).result(30)
    if (child := os.fork()) == 0:
        os._exit(0 if is_done(in_thread(int), 30) else 1)
    assert os.waitpid(child, 0)[1] == 0
