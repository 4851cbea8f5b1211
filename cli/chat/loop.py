"""Reads a message, runs it or obeys it, and reads the next. Only the user ends it."""

import argparse
import io
import sys
import traceback
from collections.abc import Iterator

from ...rules.secrets.redaction import redact
from ...state.errors import ModelError, SettingsError
from ..main import EXIT_ENDPOINT
from ..output import OutputError, warn
from ..session import Session
from ..views import TextView
from .commands import obey, read_command
from .conversation import Conversation


def chat(args: argparse.Namespace) -> int:
    view = TextView(redraw=not args.debug, in_chat=True)
    conversation = Conversation(Session.open(args, view), view.transcript)
    conversation.introduce()
    code = 0
    for message in _messages(conversation):
        try:
            _handle(conversation, message)
            code = 0
        except EOFError:
            break
        except (BrokenPipeError, OutputError):
            raise
        except KeyboardInterrupt:
            warn("\nInterrupted. /resume goes on with that turn; Ctrl-D leaves.")
        except SettingsError as error:
            warn(str(error))
        except ModelError as error:
            warn(f"{error}\n/resume tries again, and /model NAME changes the model.")
            code = EXIT_ENDPOINT
        except Exception as error:
            if args.debug:
                warn(traceback.format_exc())
            warn(redact(f"That failed: {type(error).__name__}: {error}"))
            code = 1
    conversation.take_leave()
    return code


def _handle(conversation: Conversation, message: str) -> None:
    if command := read_command(message):
        obey(conversation, *command)
    elif message.strip():
        conversation.send(message.strip())
    elif conversation.at_limit and sys.stdin.isatty():
        conversation.go_on()


def _messages(conversation: Conversation) -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    if not sys.stdin.isatty():
        yield from (line.removeprefix("\ufeff").rstrip("\r\n") for line in sys.stdin)
        return
    from .editor import typed_messages

    yield from typed_messages(conversation)
