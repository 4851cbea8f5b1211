"""`react-loop board`: browse runs in a local web page."""

import argparse
import os
import sys
import threading
import webbrowser
from contextlib import suppress

from ..output import say, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", metavar="N", type=_port, default=0, help="default: a free one")
    parser.add_argument("--no-open", action="store_true", help="print the address, and start no browser")


def run(args: argparse.Namespace) -> int:
    from ...board.server import Board
    from ...threads.archive import Archive

    with Board(Archive(), args.port) as board, suppress(KeyboardInterrupt):
        say(board.url)
        warn("The board is open at that address, on this machine only. Ctrl-C closes it.")
        if not args.no_open and _wants_browser():
            threading.Thread(target=webbrowser.open, args=(board.url,), daemon=True).start()
        board.serve_forever()
    return 0


def _wants_browser() -> bool:
    """With no desktop, `webbrowser` would start a text browser in this terminal."""
    has_desktop = sys.platform != "linux" or bool(os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"})
    return bool(os.environ.get("BROWSER")) or (has_desktop and sys.stdout.isatty())


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError("must be a number from 0 to 65535")
    return int(text)
