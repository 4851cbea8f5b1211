"""`react-loop show`: print a stored thread."""

import argparse

from ..output import say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD")
    parser.add_argument("--json", action="store_true", help="print it as `run --json` does")


def run(args: argparse.Namespace) -> int:
    from ...threads.archive import Archive
    from ...threads.turns import turns_of
    from ..transcript import Transcript

    turns = turns_of(Archive(), args.thread)
    if args.json:
        steps = [step for turn in turns for step in turn.steps]
        say_json({"thread_id": args.thread, "report": turns[-1].report if turns else None, "steps": steps})
        return 0
    transcript = Transcript(whole=True)
    for turn in turns:
        if turn is not turns[0]:
            transcript.text("\n")
        transcript.line(f"Task {turn.number}", turn.task, "default")
        transcript.retell(turn.steps, turn.report)
        if turn.report:
            transcript.report(turn.report)
        else:
            transcript.line("Unfinished", "this turn has no answer yet", "yellow")
    return 0
