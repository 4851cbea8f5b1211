"""`react-loop chat`, or `react-loop` alone: turn after turn on one thread."""

import argparse

from ..options import add_agent_arguments, add_thread_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_thread_arguments(parser)
    add_agent_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from ..chat.loop import chat

    return chat(args)
