"""`react-loop completion SHELL`: print a completion script, made from the real parser."""

import argparse

import shtab

from ..main import COMMANDS, build_parser
from ..output import say

_COMPLETERS = {"FILE": shtab.FILE, "SUITE": shtab.FILE, "DIR": shtab.DIRECTORY}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def run(args: argparse.Namespace) -> int:
    parser, commands = build_parser(COMMANDS)
    for command in commands:
        for action in command._actions:
            if action.metavar in _COMPLETERS:
                vars(action)["complete"] = _COMPLETERS[str(action.metavar)]
    say(shtab.complete(parser, args.shell))
    return 0
