"""`react-loop trust [DIR]`: let a folder's own files name endpoints and MCP servers."""

import argparse
from pathlib import Path

from ...state.errors import SettingsError
from ...state.trust import set_trust
from ..output import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", nargs="?", default=".", help="default: the current folder")
    parser.add_argument("--revoke", action="store_true", help="stop trusting the folder")


def run(args: argparse.Namespace) -> int:
    from ...state.settings import default_home

    folder, home = Path(args.folder).expanduser().resolve(), default_home()
    if not args.revoke and not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Name one that exists.")
    try:
        covered = set_trust(folder, home, trusted=not args.revoke)
    except OSError as error:
        raise SettingsError(
            f"Cannot write to {home}: {error.strerror}. Set REACT_HOME to a writable folder."
        ) from None
    if args.revoke:
        say(f"{folder} is not trusted.")
    elif covered:
        say(f"Trusted in {folder}: {', '.join(covered)}. If one of them changes, you are asked again.")
    else:
        say(f"{folder} has no settings in .env and no .mcp.json, so there is nothing to trust yet.")
    return 0
