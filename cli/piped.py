"""Reads the text that was piped to the program."""

import os
import select
import stat
import sys
from contextlib import suppress

from ..state.charset import decode
from ..state.errors import SettingsError
from .output import warn

MAX_PIPED_MB = 10
_PATIENCE_S = 3


def is_piped() -> bool:
    """Whether standard input is a pipe or a file, and so was given on purpose."""
    try:
        mode = os.fstat(sys.stdin.fileno()).st_mode
    except OSError:
        return False
    if stat.S_ISSOCK(mode):
        # Node.js and others hand every child a socket, and leave it open with nothing to send.
        return _is_ready()
    return stat.S_ISFIFO(mode) or stat.S_ISREG(mode)


def read_piped() -> str:
    if not sys.stdin.isatty() and not _is_ready():
        warn("react-loop: waiting for standard input. If there is none to send, add </dev/null.")
    limit = MAX_PIPED_MB * 2**20
    data = sys.stdin.buffer.read(limit + 1)
    cure = "Save it in the workspace, and name the file in the task."
    if len(data) > limit:
        raise SettingsError(f"Standard input is over {MAX_PIPED_MB} MB. {cure}")
    decoded = decode(data)
    if decoded.is_binary:
        raise SettingsError(f"Standard input is not text. {cure}")
    if sys.stderr.isatty():
        # The pipe is spent, but there is still a person to ask for approval.
        with suppress(OSError):
            sys.stdin = open("/dev/tty", errors="replace")  # noqa: SIM115
    return decoded.text


def _is_ready() -> bool:
    try:
        return bool(select.select([sys.stdin], [], [], _PATIENCE_S)[0])
    except OSError:  # Windows can wait only for sockets
        return True
