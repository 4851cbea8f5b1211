"""Runs one process group to its end, within bounds of time and memory."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from ..base import ToolFailure
from ..context import current_call
from .output import output_text

HEAD_BYTES, TAIL_BYTES = 12_000_000, 4_000_000
_TICK_S = 0.02
_DRAIN_S = 1.0
# Ends a little before the executor gives up on the call, so that the output so far is still reported.
_DEADLINE_MARGIN_S = 0.25
# Kills the group when our end of its standard input closes, as it does even if we are killed.
_WATCHDOG = 'exec 3<&0 </dev/null; ( (read _ <&3; kill -9 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'


@dataclass(frozen=True)
class CommandResult:
    exit_code: int  # 128 plus the signal, for a command that was killed
    output: str  # standard output and standard error, in order
    timed_out: bool = False


class _Output:
    """Keeps the start and the end of a stream."""

    def __init__(self) -> None:
        self.head, self.tail, self.size = bytearray(), bytearray(), 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        if len(self.head) < HEAD_BYTES:
            self.head += chunk
        else:
            self.tail += chunk
            del self.tail[:-TAIL_BYTES]

    def text(self) -> str:
        if self.size == len(self.head) + len(self.tail):
            return output_text(bytes(self.head + self.tail))
        # Cut between lines: half a secret would escape redaction.
        head, tail = self.head[: self.head.rfind(b"\n") + 1 or None], self.tail[self.tail.find(b"\n") + 1 :]
        gap = f"[{self.size - len(head) - len(tail):,} bytes left out]\n"
        return output_text(bytes(head)) + gap + output_text(bytes(tail))


def run_process(
    argv: list[str], folder: Path, variables: dict[str, str], timeout_s: float, *, watchdog: bool
) -> CommandResult:
    call, now = current_call(), time.monotonic()
    deadline = now + timeout_s
    if call:
        deadline = min(deadline, call.deadline - min(_DEADLINE_MARGIN_S, (call.deadline - now) / 4))

    def is_over() -> bool:
        return time.monotonic() >= deadline or (call is not None and call.cancelled.is_set())

    if is_over():
        return CommandResult(128 + signal.SIGKILL, "", timed_out=True)
    output = _Output()
    with _start(argv, folder, variables, watchdog) as process, selectors.DefaultSelector() as selector:
        assert process.stdout is not None
        selector.register(process.stdout, selectors.EVENT_READ)
        try:
            while process.poll() is None and not is_over():
                if not _read(selector, output):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(_TICK_S)
            timed_out = process.returncode is None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            drained_by = time.monotonic() + _DRAIN_S
            while _read(selector, output) and time.monotonic() < drained_by:
                pass
        code = process.wait()
    return CommandResult(code if code >= 0 else 128 - code, output.text(), timed_out)


def _start(
    argv: list[str], folder: Path, variables: dict[str, str], watchdog: bool
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "sh", *argv] if watchdog else argv,
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE if watchdog else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # also takes away the terminal, which a command could type into
        )
    except (OSError, ValueError) as error:
        raise ToolFailure(
            f"The command could not be started: {error}. Put long or binary text in a file instead."
        ) from None


def _read(selector: selectors.BaseSelector, output: _Output) -> bool:
    """Take what is ready. False once every writer has closed the pipe."""
    for key, _ in selector.select(_TICK_S):
        if not (chunk := os.read(key.fd, 1 << 16)):
            return False
        output.add(chunk)
    return True
