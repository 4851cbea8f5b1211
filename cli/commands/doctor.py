"""`react-loop doctor`: checks what a run needs, in order, and gives the cure for each failure."""

import argparse
import math
from dataclasses import asdict
from itertools import chain

from ..main import EXIT_ENDPOINT, EXIT_USAGE
from ..output import say, say_json

_INDENT = " " * 17


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="check this model in place of the configured one")
    parser.add_argument(
        "--timeout", type=seconds, default=60, metavar="S", help="wait for a reply (default 60)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("give a number of seconds above 0")
    return float(text)


def run(args: argparse.Namespace) -> int:
    from ..checkup import Checkup, check_sandbox

    checkup = Checkup(args.model, args.timeout)
    checks = []
    for check in chain(checkup.checks(), check_sandbox()):
        checks.append(check)
        if args.json:
            continue
        say(f"{check.status.upper():<5}{check.name:<12}{check.detail}")
        for name, entry in checkup.shown.items() if check.name == "settings" else ():
            say(f"{_INDENT}{name} = {entry['value']}, from {entry['source']}")
        if check.cure:
            say(f"{_INDENT}Cure: {check.cure}")
    failed = [check.name for check in checks if check.status == "fail"]
    if args.json:
        say_json({"ok": not failed, "settings": checkup.shown, "checks": [asdict(check) for check in checks]})
    return EXIT_USAGE if "settings" in failed else EXIT_ENDPOINT if failed else 0
