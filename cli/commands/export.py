"""`react-loop export`: a thread as a trajectory, a web page, a recording or training data."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from ...state.errors import SettingsError
from ..output import say_json, warn

if TYPE_CHECKING:
    from ...threads.archive import Archive
    from ...threads.turns import StoredTurn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("threads", metavar="THREAD", nargs="*", help="with --training, none means all")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--html", action="store_true", help="one self-contained web page")
    form.add_argument("--training", action="store_true", help="backed turns as chat fine-tuning JSON Lines")
    form.add_argument("--recording", action="store_true", help="a file that `replay` runs anywhere")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument("--keep-personal", action="store_true", help="leave personal data in")


def run(args: argparse.Namespace) -> int:
    from ...threads.archive import Archive

    if not args.training and (not args.threads or (len(args.threads) > 1 and (args.html or args.recording))):
        raise SettingsError("Name one thread to export. `react-loop runs` lists them.")
    archive, personal = Archive(), not args.keep_personal
    if args.html:
        from ...board.export import export_page

        _write(args.output, [export_page(archive, args.threads[0], personal=personal)])
        return 0
    records = list(_records(archive, args))
    if not records:
        warn("There is nothing to export: no backed turn." if args.training else "The thread has no turns.")
        return 1
    _write(args.output, records)
    return 0


def _records(archive: "Archive", args: argparse.Namespace) -> Iterator[Any]:
    from ...threads.hints import without_hints
    from ...threads.recording import recording_of
    from ...threads.training import training_lines
    from ...threads.turns import read_turns

    for summary in [archive.get(thread_id) for thread_id in args.threads] or archive.summaries():
        values = archive.values(summary.id)
        turns, secrets = read_turns(archive, summary, values, personal=not args.keep_personal)
        secrets.redact_value(values["steps"])  # to learn from the steps that this export leaves out too
        records: list[Any]
        if args.training:
            records = list(training_lines(archive, summary.id))
        elif args.recording:
            records = [recording_of(archive, summary.id).model_dump(mode="json")]
        else:
            records = list(_trajectories(turns))
        yield from secrets.redact_value(without_hints(records))


def _trajectories(turns: "Sequence[StoredTurn]") -> Iterator[dict[str, Any]]:
    from ...rules.validator import to_trajectory
    from ...threads.turns import with_grounds

    for turn, grounds in with_grounds(turns):
        report: Any = turn.report or {}
        steps = [step for held in [*grounds, turn] for step in held.steps]
        yield to_trajectory(
            turn.task,
            steps,
            report.get("answer", ""),
            max_steps=report.get("max_steps", max(len(turn.steps), 1)),
            user_texts=[earlier.task for earlier in grounds],
            turn=turn.number,
        )


def _write(path: str | None, items: Sequence[Any]) -> None:
    """A page as it is; a record as one line of JSON."""

    def emit() -> None:
        for item in items:
            if isinstance(item, str):
                sys.stdout.buffer.write(item.encode(errors="xmlcharrefreplace"))
            else:
                say_json(item)

    if path is None:
        emit()
        return
    try:
        with open(path, "w", encoding="utf-8") as file, redirect_stdout(file):
            emit()
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}. Choose another file.") from None
