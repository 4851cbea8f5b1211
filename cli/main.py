"""The `react-loop` command. Only the chosen command's module is imported."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..state.errors import ModelError, SettingsError
from .output import warn

COMMANDS = {
    "run": "give the agent a task",
    "resume": "continue a thread that was interrupted",
    "chat": "talk to the agent over several turns",
    "runs": "list, filter, delete or prune threads",
    "show": "print a thread",
    "export": "write runs as a trajectory, a web page or training data",
    "replay": "run a recorded thread through today's graph",
    "undo": "restore the files that a thread changed",
    "validate": "audit a trajectory from any agent",
    "doctor": "check the settings, the endpoint and the sandbox",
    "board": "browse runs in a local web page",
    "eval": "score a model on a suite of tasks",
    "memory": "list, search or forget what is remembered",
    "mcp": "serve the agent and its tools to an editor",
    "trust": "let a folder's own files name endpoints and MCP servers",
}
EXIT_USAGE, EXIT_ENDPOINT, EXIT_INTERRUPTED, EXIT_PIPE = 2, 3, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # The imports make objects that all live on, and searching them for garbage is a tenth of start-up.
    gc.set_threshold(50_000)
    args = _parser(argv[0] if argv else "").parse_args(argv)
    try:
        return int(args.handler(args))
    except SettingsError as error:
        warn(f"react-loop: {error}")
        return EXIT_USAGE
    except ModelError as error:
        warn(f"react-loop: {error}")
        return EXIT_ENDPOINT
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_PIPE


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="react-loop", description="A ReAct agent whose answers show their evidence."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name == chosen:
            module = import_module(f".commands.{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(handler=module.run)
    return parser
