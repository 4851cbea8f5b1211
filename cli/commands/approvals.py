"""`react-loop approvals`: list and revoke what is always allowed in a workspace."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...state.errors import SettingsError
from ..output import say, say_json, warn

if TYPE_CHECKING:
    from ..approval.rules import StandingRules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("verb", nargs="?", choices=("list", "revoke"), default="list")
    parser.add_argument("which", nargs="*", metavar="N", help='numbers from the list, or "all"')
    parser.add_argument("--workspace", metavar="DIR", help="default: this folder")
    parser.add_argument("--json", action="store_true", help="print a JSON list")


def run(args: argparse.Namespace) -> int:
    from ...state.settings import load_settings
    from ..approval.rules import StandingRules

    settings = load_settings({"workspace": args.workspace}, skip_untrusted=True)
    rules = StandingRules(settings.workspace, settings.home)
    if args.verb == "revoke":
        revoke(rules, args.which)
    elif args.json:
        say_json([rule.model_dump() for rule in rules.all()])
    else:
        print_rules(rules)
    return 0


def print_rules(rules: "StandingRules") -> None:
    known = rules.all()
    for number, rule in enumerate(known, 1):
        say(f"{number}. {rule}")
    if not known:
        warn(f"Nothing is always allowed in {rules.workspace}.")


def revoke(rules: "StandingRules", which: Sequence[str]) -> None:
    numbered = {str(number): rule for number, rule in enumerate(rules.all(), 1)}
    if list(which) == ["all"]:
        which = list(numbered)
    elif not which or not set(which) <= numbered.keys():
        raise SettingsError('Name the rules to revoke by their numbers in the list, or say "all".')
    chosen = [numbered[number] for number in which]
    rules.revoke(chosen)
    for rule in chosen:
        say(f"Revoked: {rule}")
