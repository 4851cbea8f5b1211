"""Runs the command line on a real pseudo-terminal, and reads its screen as a person would."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import sys
import termios
import time

import pyte

from .cli import COMMAND

# Makes the terminal the controlling one, so that Ctrl-C is a signal and /dev/tty opens.
_ADOPT = """
import fcntl, os, sys, termios
fcntl.ioctl(1, termios.TIOCSCTTY, 0)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Terminal:
    def __init__(self, env, *args, columns=100, rows=30, **streams):
        self._near, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.screen = pyte.HistoryScreen(columns, rows, history=10_000)
        self.screen.write_process_input = self.type
        self._stream = pyte.ByteStream(self.screen)
        self.raw = b""
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _ADOPT, *COMMAND, *map(str, args)],
            env={**inherited, "TERM": "xterm-256color", **env},
            start_new_session=True,
            **{"stdin": far, "stdout": far, "stderr": far, **streams},
        )
        os.close(far)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._near)

    @property
    def visible(self):
        return "\n".join(row.rstrip() for row in self.screen.display).rstrip()

    @property
    def text(self):
        """All that can be scrolled back to."""
        columns = range(self.screen.columns)
        gone = ["".join(row[x].data for x in columns).rstrip() for row in self.screen.history.top]
        return "\n".join([*gone, self.visible])

    def type(self, keys):
        os.write(self._near, keys.encode())

    def paste(self, text):
        is_marked = self.raw.rfind(b"\x1b[?2004h") > self.raw.rfind(b"\x1b[?2004l")
        keys = text.replace("\n", "\r")
        self.type(f"\x1b[200~{keys}\x1b[201~" if is_marked else keys)

    def echoes(self):
        return bool(termios.tcgetattr(self._near)[3] & termios.ECHO)

    def expect(self, text, times=1):
        self.wait(lambda: self.text.count(text) >= times)

    def answer(self, line):
        """Wait for a question that has no answer yet, and give one."""
        self.wait(lambda: self.visible.endswith("instead:"))
        self.type(line + "\r")
        self.wait(lambda: not self.visible.endswith("instead:"))

    def prompt(self):
        """Wait until the chat wants a message."""
        self.wait(lambda: self.screen.display[self.screen.cursor.y].rstrip() == ">")

    def send(self, line):
        self.prompt()
        self.type(line)
        self.wait(lambda: self.screen.display[self.screen.cursor.y].rstrip() != ">")
        self.enter()

    def enter(self):
        """The line editor turns bracketed paste off when it hands a line over."""
        handed_over = self.raw.count(b"\x1b[?2004l")
        self.type("\r")
        self.wait(lambda: self.raw.count(b"\x1b[?2004l") > handed_over)

    def wait(self, condition, seconds=45):
        give_up = time.monotonic() + seconds
        while not condition():
            assert self._read() or condition(), f"the program ended:\n{self.text}"
            assert time.monotonic() < give_up, f"gave up waiting:\n{self.text}"

    def exit_code(self):
        self.wait(lambda: not self._read())
        return self.process.wait(30)

    def _read(self):
        """False once the program has let go of the terminal."""
        if not select.select([self._near], [], [], 0.05)[0]:
            return True
        try:
            data = os.read(self._near, 65536)
        except OSError:
            return False
        self.raw += data
        self._stream.feed(data)
        return bool(data)
