"""What `run` and `resume` share: one turn, its report and its exit code."""

import argparse
import sys
from typing import Any

from ..models.resolve import is_local
from ..state.errors import ModelError, SettingsError
from ..state.schema import can_continue
from .output import warn
from .session import Session
from .views import JsonView, TextView, View

EXIT_CODES = {"backed": 0, "direct": 0, "unbacked": 1, "stopped": 1}


def run_turn(args: argparse.Namespace, task: str | None, piped: str = "") -> int:
    """With no task, go on with the last one."""
    as_json = args.json or args.stream
    view: View = JsonView(stream=args.stream) if as_json else TextView(redraw=not args.debug)
    try:
        session = Session.open(args, view, resuming=task is None)
        is_watched = not as_json and sys.stdout.isatty()
        values = _run(session, task, piped, tokens=is_watched and is_local(session.settings.model or ""))
    except (SettingsError, ModelError) as error:
        view.fail(error)
        raise
    report = values["report"]
    if not as_json:
        usage = report["usage"]
        tokens = usage["input_tokens"] + usage["output_tokens"]
        spent = f"{usage['model_calls']} model calls, {tokens} tokens, {report['seconds']:.1f} s"
        warn(f"\nthread {session.id}: {spent}")
        if can_continue(values):
            warn(f"Go on from here with: react-loop resume {session.id}")
    return EXIT_CODES[report["status"]]


def _run(session: Session, task: str | None, piped: str, *, tokens: bool) -> dict[str, Any]:
    try:
        return session.turn(task, piped, tokens=tokens)
    except (KeyboardInterrupt, ModelError):
        if session.archive.find(session.id):
            warn(f"\nThe thread is saved. Continue it with: react-loop resume {session.id}")
        raise
