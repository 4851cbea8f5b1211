"""`react-loop board`: browse runs in a local web page."""

import argparse
from contextlib import suppress

from ..output import say, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", metavar="N", type=_port, default=0, help="default: a free one")


def run(args: argparse.Namespace) -> int:
    from ...board.server import Board
    from ...threads.archive import Archive

    with Board(Archive(), args.port) as board, suppress(KeyboardInterrupt):
        say(board.url)
        warn("The board is open at that address, on this machine only. Ctrl-C closes it.")
        board.serve_forever()
    return 0


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError("must be a number from 0 to 65535")
    return int(text)
