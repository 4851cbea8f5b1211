"""What is typed while the program is not asking."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

if sys.platform == "win32":
    import msvcrt

    def discard_typed_ahead() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

    @contextmanager
    def unechoed() -> Iterator[None]:
        yield

else:
    import termios

    _LOCAL_MODES = 3

    def discard_typed_ahead() -> None:
        with suppress(OSError, termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    @contextmanager
    def unechoed() -> Iterator[None]:
        """Keys wait unseen for the next prompt, since their echo would tear what is being redrawn."""
        try:
            before = termios.tcgetattr(sys.stdin)
        except (OSError, TypeError, termios.error):
            yield
            return
        silent = list(before)
        silent[_LOCAL_MODES] &= ~termios.ECHO
        termios.tcsetattr(sys.stdin, termios.TCSANOW, silent)
        try:
            yield
        finally:
            with suppress(termios.error):
                termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
