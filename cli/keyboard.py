"""What is typed while the program is not asking."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

if sys.platform == "win32":
    import msvcrt

    def discard_typed_ahead() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    def is_in_background() -> bool:
        return False

    @contextmanager
    def unechoed() -> Iterator[None]:
        yield

else:
    import termios

    _LOCAL_MODES = 3

    def discard_typed_ahead() -> None:
        with suppress(OSError, termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def is_in_background() -> bool:
        """A background job that changes its terminal's modes is stopped."""
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            with suppress(OSError):
                return os.tcgetpgrp(stream.fileno()) != os.getpgrp()
        return False

    @contextmanager
    def unechoed() -> Iterator[None]:
        """Keys wait unseen for the next prompt, since their echo would tear what is being redrawn."""
        if not sys.stdin.isatty():
            yield
            return
        before = termios.tcgetattr(sys.stdin)
        silent = list(before)
        silent[_LOCAL_MODES] &= ~(termios.ECHO | termios.ICANON)  # in lines, a long paste would be cut

        def restore() -> None:
            with suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)

        def restore_and_die(number: int, _frame: object) -> None:
            restore()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

        handler = signal.signal(signal.SIGTERM, restore_and_die)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, silent)
        try:
            yield
        finally:
            restore()
            signal.signal(signal.SIGTERM, handler)
