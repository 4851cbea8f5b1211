"""One process group, which cannot outlive us."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from ..base import ToolFailure
from .output import Output

_DRAIN_S = 1.0
# Kills the group when our end of its standard input closes, as it does even if we are killed.
# Descriptor 9 keeps the output open for as long as anything that the command started still runs.
_WATCHDOG = (
    "exec 3<&0 </dev/null; ( (trap '' TERM INT HUP; read _ <&3; kill -9 0) >/dev/null 2>&1 & );"
    ' exec "$@" 3<&- 9>&1'
)


class Process:
    def __init__(self, argv: list[str], folder: Path, variables: dict[str, str]) -> None:
        self.output = Output()
        self.all_ended = threading.Event()  # the command, and whatever it left running
        try:
            self._popen = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", *argv],
                cwd=folder,
                env=variables,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # also takes away the terminal, which a command could type into
            )
        except (OSError, ValueError) as error:
            raise ToolFailure(
                f"The command could not be started: {error}. Put long or binary text in a file instead."
            ) from None
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def exit_code(self) -> int | None:
        """The command's own: 128 plus the signal if it was killed, and None while it runs."""
        code = self._popen.poll()
        return 128 - code if code is not None and code < 0 else code

    def wait(self, seconds: float) -> None:
        if self.all_ended.wait(seconds):
            with suppress(subprocess.TimeoutExpired):
                self._popen.wait(seconds)

    def send(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, number)

    def kill(self) -> None:
        """In the sandbox the group holds its first process, with which all the others die."""
        assert self._popen.stdin is not None
        if self._popen.stdin.closed:  # the group's number may be another's by now
            return
        self.send(signal.SIGKILL)
        self._popen.stdin.close()
        self._popen.wait()
        self.all_ended.wait(_DRAIN_S)

    def _read(self) -> None:
        assert self._popen.stdout is not None
        with self._popen.stdout as pipe:
            while chunk := pipe.read(1 << 16):
                self.output.add(chunk)
        self.all_ended.set()
