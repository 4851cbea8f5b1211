"""`react-loop chat`: turn after turn on one thread."""

import argparse
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...state.errors import ModelError
from ..options import add_agent_arguments
from ..output import warn

if TYPE_CHECKING:
    from ..session import Session

_HELP = "Type a task. /resume continues an interrupted turn; /exit or Ctrl-D leaves."
_HISTORY_LINES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--thread", metavar="ID", help="go on with this thread")
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..main import EXIT_ENDPOINT
    from ..session import Session

    session, code = Session(args, args.thread), 0
    warn(f"Thread {session.id}. {_HELP}")
    with _line_history(session.archive.home / "chat-history"):
        for line in _lines():
            try:
                _answer(session, None if line == "/resume" else line)
                code = 0
            except ModelError as error:
                warn(f"react-loop: {error}")
                code = EXIT_ENDPOINT
            except KeyboardInterrupt:
                warn(_HELP)
    return code


def _answer(session: "Session", task: str | None) -> None:
    transcript = session.transcript
    values = session.turn(task, transcript.token)
    transcript.report(values["report"])


def _lines() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    while True:
        try:
            line = input("\n> " if sys.stdin.isatty() else "").strip()
        except EOFError:
            return
        except KeyboardInterrupt:
            warn("")
            continue
        if line in ("/exit", "/quit", "exit", "quit"):
            return
        if line == "/help":
            warn(_HELP)
        elif line:
            yield line


@contextmanager
def _line_history(path: Path) -> Iterator[None]:
    """Arrow keys recall earlier lines, which are kept without secrets or personal data."""
    try:
        import readline
    except ImportError:
        yield
        return
    from ...rules.secrets.redaction import redact

    with suppress(OSError, UnicodeError):
        for line in path.read_text(encoding="utf-8").splitlines():
            readline.add_history(line)
    try:
        yield
    finally:
        lines = [readline.get_history_item(i + 1) or "" for i in range(readline.get_current_history_length())]
        with suppress(OSError):
            text = redact("\n".join(lines[-_HISTORY_LINES:]), personal=True)
            path.write_text(text, encoding="utf-8", errors="replace")
