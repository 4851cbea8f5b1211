"""`react-loop validate`: audit trajectories from any agent."""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...rules.validator import Check, validate
from ...state.charset import decode
from ...state.errors import SettingsError
from ..output import say, say_json

_STEP_KEYS = {"thought", "action", "observation"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="JSON or JSON Lines; - reads standard input")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--max-steps", type=int, metavar="N", help="the step limit (default: the file's own, or 10)"
    )


def run(args: argparse.Namespace) -> int:
    if args.max_steps is not None and args.max_steps < 1:
        raise SettingsError("--max-steps must be 1 or more.")
    name = "standard input" if args.file == "-" else args.file
    results = []
    for place, trajectory in _trajectories(list(_values(_read(args.file, name), name)), name):
        try:
            results.append(validate(trajectory, max_steps=args.max_steps))
        except ValueError as error:
            raise SettingsError(f"{name}, {place}: {error}.") from error
    levels = Counter(check.level for checks in results for check in checks)
    if args.json:
        rows = [{"trajectory": n, **asdict(check)} for n, checks in enumerate(results, 1) for check in checks]
        say_json({"version": 1, "ok": not levels["FAIL"], "checks": rows})
    else:
        for number, checks in enumerate(results, 1):
            if len(results) > 1:
                say(f"Trajectory {number}")
            say("\n".join(map(_line, checks)))
        say(f"{levels['PASS']} passed, {levels['WARN']} warned, {levels['FAIL']} failed")
    return 1 if levels["FAIL"] else 0


def _line(check: Check) -> str:
    step = "" if check.step is None else f"step {check.step}: "
    return f"{check.level}  {check.id:<16}  {step}{' '.join(check.message.split())}"


def _read(file: str, name: str) -> str:
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise SettingsError(
            f"Cannot read {name}: {error.strerror}. Give a JSON file, or - for a pipe."
        ) from error
    return decode(data).text


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value in the text, with the line that it starts on."""
    # Files that were joined keep each one's byte-order mark.
    decoder, blank = json.JSONDecoder(), re.compile(r"[\s\ufeff\x1a]*")
    line, counted, at = 1, 0, 0
    while (gap := blank.match(text, at)) and (at := gap.end()) < len(text):
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            fault = error.msg.removesuffix(" at").removesuffix(" starting")
            raise SettingsError(
                f"{name}, line {error.lineno}, column {error.colno}: {fault}. The file must be JSO"
                "N or JSON Lines."
            ) from error
        except (RecursionError, ValueError) as error:
            raise SettingsError(
                f"{name}, line {line}: the JSON is too deep, or a number in it too long."
            ) from error
        yield line, value


def _trajectories(values: list[tuple[int, Any]], name: str) -> list[tuple[str, Any]]:
    """The trajectories, each with its place. Bare steps, with lines for task and finish, are one."""
    placed = [(f"line {line}", value) for line, value in values]
    if len(values) == 1 and isinstance(values[0][1], list):
        placed = [(f"item {number}", value) for number, value in enumerate(values[0][1], 1)]
    if not placed:
        raise SettingsError(f'{name} is empty. Give a trajectory: {{"task", "steps", "finish"}}.')
    objects = [value for _, value in placed if isinstance(value, dict)]
    if any("steps" in value for value in objects) or not any(_STEP_KEYS & value.keys() for value in objects):
        return placed
    gathered: list[tuple[str, dict[str, Any]]] = []
    for place, value in placed:
        if not isinstance(value, dict) or not (_STEP_KEYS | {"task", "finish"}) & value.keys():
            raise SettingsError(f'{name}, {place}: expected a step, or an object with "task" or "finish".')
        if not gathered or ("task" in value and gathered[-1][1].get("task", value["task"]) != value["task"]):
            gathered.append((f"the run from {place}", {"steps": []}))
        run = gathered[-1][1]
        run.update({key: value[key] for key in ("task", "finish", "max_steps") if value.get(key)})
        if _STEP_KEYS & value.keys():
            run["steps"].append(value)
    return list(gathered)
