"""`react-loop replay`: exits with 0 if today's graph takes the recorded course, and 1 if not."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ...state.errors import SettingsError
from ..output import say, say_json

if TYPE_CHECKING:
    from ...threads.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("thread", metavar="THREAD", help="a thread, or a file from `export --recording`")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    from ...threads.replay import replay
    from ..transcript import Transcript

    transcript, divergences = Transcript(quiet=args.json), []
    for number, (turn, now, divergence) in enumerate(replay(_load(args.thread)), 1):
        transcript.line(f"Task {number}", turn.task, "default")
        transcript.retell(now["steps"], now["report"])
        if now["report"]:
            transcript.report(now["report"])
        transcript.text("\n")
        if divergence:
            divergences.append(f"Turn {number} diverges {divergence}.")
    if args.json:
        say_json({"same": not divergences, "divergences": divergences})
    else:
        say("\n".join(divergences) or "The replay matches the recording.")
    return 1 if divergences else 0


def _load(name: str) -> "Recording":
    import json

    from pydantic import ValidationError

    from ...threads.archive import Archive
    from ...threads.recording import Recording, recording_of
    from ...tools.toolset import describe_invalid

    if not Path(name).is_file():
        return recording_of(Archive(), name)
    try:
        return Recording.model_validate(json.loads(Path(name).read_bytes()))
    except (OSError, ValueError) as error:
        why = describe_invalid(error) if isinstance(error, ValidationError) else error
        raise SettingsError(
            f"{name} is no recording ({why}). `export THREAD --recording` writes one."
        ) from None
