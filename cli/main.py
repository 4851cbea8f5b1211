"""The `react-loop` command. Only the chosen command's module is imported."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from importlib import import_module

from .. import __version__
from ..state.errors import ModelError, SettingsError
from .output import OutputError, warn, writing_to

COMMANDS = {
    "run": "give the agent a task",
    "resume": "continue a thread that was interrupted, or stopped at a limit",
    "chat": "talk to the agent over several turns (the default)",
    "runs": "list, filter, delete or prune threads",
    "show": "print a thread",
    "export": "write runs as a trajectory, a web page or training data",
    "replay": "run a recorded thread through today's graph",
    "undo": "restore the files that a thread changed",
    "approvals": "list or revoke what is always allowed in a workspace",
    "validate": "audit a trajectory from any agent",
    "doctor": "check the settings, the endpoint and the sandbox",
    "board": "browse runs in a local web page",
    "eval": "score a model on a suite of tasks",
    "memory": "list, search or forget what is remembered",
    "mcp": "serve the agent and its tools to an editor",
    "trust": "let a folder's own files name endpoints and MCP servers",
    "completion": "print a completion script for your shell",
}
EXIT_USAGE, EXIT_ENDPOINT, EXIT_INTERRUPTED, EXIT_PIPE = 2, 3, 130, 141
_OWN_FLAGS = ("-h", "--help", "--version")


def main(argv: Sequence[str] | None = None) -> int:
    _prepare_streams()
    # The imports make objects that all live on, and searching them for garbage is a tenth of start-up.
    gc.set_threshold(50_000)
    try:
        return _dispatch(sys.argv[1:] if argv is None else argv)
    except SettingsError as error:
        return _fail(str(error), EXIT_USAGE)
    except ModelError as error:
        return _fail(str(error), EXIT_ENDPOINT)
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        return EXIT_PIPE
    except OutputError as error:
        return _fail(f"Cannot write the output: {error.strerror}. Send it somewhere else.", EXIT_USAGE)
    except OSError as error:
        return _fail(str(error), EXIT_USAGE)


def build_parser(wanted: Collection[str]) -> tuple[argparse.ArgumentParser, list[argparse.ArgumentParser]]:
    """The parser, and its sub-parsers for the `wanted` commands. Only those know their arguments."""
    parser = argparse.ArgumentParser(
        prog="react-loop",
        description="A ReAct agent whose answers show their evidence. With no command, it opens the chat.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    loaded = []
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in wanted:
            module = import_module(f".commands.{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
            loaded.append(command)
    return parser, loaded


def _dispatch(argv: Sequence[str]) -> int:
    if not argv or (argv[0].startswith("-") and argv[0] not in _OWN_FLAGS):
        argv = ["chat", *argv]
    try:
        parser, _ = build_parser(argv[:1])
        args = parser.parse_args(argv)
        return int(args.handler(args))
    finally:
        for stream in (sys.stdout, sys.stderr):
            with writing_to(stream):
                stream.flush()


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if vars(sys)[name] is None:  # the caller closed it
            vars(sys)[name] = open(os.devnull, mode, encoding="utf-8")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _fail(message: str, code: int) -> int:
    with suppress(BrokenPipeError):
        warn(f"react-loop: {message}")
    return code
