"""The trajectory format: written from our steps, and read into them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from ...state.records import Action, Step
from ..progress.actions import said
from ..progress.failures import classify_text, reports_failure
from ..request.settings import read_request
from ..text import regex
from .calls import read_calls, write_call

VERSION = 1
DEFAULT_MAX_STEPS = 10
_TEXTS = ("thought", "action", "observation", "next")
_SHAPE = '{"task": "...", "steps": [{"thought", "action", "observation", "next"}], "finish": "..."}'
# What the four strings of a step cannot say. It is written for other programs: the checks never read it.
_HINTS = ("n", "ok", "kind", "effect", "failure", "miss", "polls", "round", "unredacted", "branch")
_NOT_RUN = r"(?i)\W*(?:error: )?(?:refused|not run)\b"


@dataclass
class Trajectory:
    task: str
    steps: list[Step]
    answer: str
    max_steps: int
    # These steps come straight from the loop, so each is one call and its real result. No file can say so.
    recorded: bool = False
    further_calls: dict[int, list[Action]] = field(default_factory=dict)  # of steps that make several
    as_json: set[int] = field(default_factory=set)  # the steps whose call a program wrote down
    earlier: list[Step] = field(default_factory=list)
    user_texts: list[str] = field(default_factory=list)


def to_trajectory(
    task: str,
    steps: Sequence[Step],
    answer: str,
    *,
    max_steps: int,
    user_texts: Sequence[str] = (),
    turn: int | None = None,
) -> dict[str, Any]:
    """One turn, by default the last, with the earlier steps and `user_texts` that its answer may rest on."""
    turn = turn or (steps[-1]["turn"] if steps else 1)
    rows, hints = _written([step for step in steps if step["turn"] == turn])
    extras: dict[str, Any] = {"steps": hints}
    if earlier := [step for step in steps if step["turn"] != turn]:
        extras["earlier"] = _nested(earlier)
    if user_texts:
        extras["user_texts"] = list(user_texts)
    return {
        "version": VERSION,
        "task": task,
        "steps": rows,
        "finish": answer,
        "max_steps": max_steps,
        "hints": extras,
    }


def read_trajectory(data: object, max_steps: int | None = None) -> Trajectory:
    """Raises ValueError, naming the place of the fault, if `data` is not a trajectory."""
    if not isinstance(data, Mapping):
        raise ValueError(f"a trajectory is an object, not {_kind(data)}: write {_SHAPE}")
    if "steps" not in data:
        raise ValueError(f'"steps" is missing: write {_SHAPE}')
    version = data.get("version", VERSION)
    if "hints" in data and version != VERSION:
        raise ValueError(
            f'"version" is not {VERSION}, the only one that this release reads: upgrade react-loop'
        )
    limit = max_steps
    if limit is None:
        limit = (
            data.get("max_steps") or read_request(_text(data, "task", ""), ()).max_steps or DEFAULT_MAX_STEPS
        )
    if type(limit) is not int or limit < 1:
        raise ValueError('"max_steps" must be a whole number, 1 or more')
    hints = _typed(data, "hints", dict, "") or {}
    run = Trajectory(_text(data, "task", ""), [], _unwrapped(_text(data, "finish", "")), limit)
    _read_steps(run, data["steps"], hints.get("steps"), "")
    run.earlier = _read_nested(_typed(hints, "earlier", dict, "hints."), "hints.earlier.", turn=0)
    run.user_texts = [str(text) for text in _typed(hints, "user_texts", list, "hints.") or ()]
    return run


def _unwrapped(answer: str) -> str:
    found = regex(r"(?is)\s*finish ?\[(.*)\]\s*").fullmatch(answer)
    return found[1] if found else answer


def _written(steps: Sequence[Step]) -> tuple[list[dict[str, str]], list[dict[str, Any]]]:
    rows, hints = [], []
    for step in steps:
        fields: Mapping[str, Any] = step
        rows.append({key: fields[key] for key in _TEXTS} | {"action": write_call(step["action"])})
        if not step["ok"] and reports_failure(step["observation"]):
            rows[-1]["next"] += "; the report lists this error as a gap unless it is put right"
        hints.append({key: fields[key] for key in _HINTS if key in fields})
        if "sub" in step:
            report = step["sub"].get("report", {})
            kept = {key: report[key] for key in ("status", "evidence") if key in report}
            hints[-1]["sub"] = _nested(step["sub"].get("steps", [])) | kept
    return rows, hints


def _nested(steps: Sequence[Step]) -> dict[str, Any]:
    rows, hints = _written(steps)
    return {"steps": rows, "hints": hints}


def _read_nested(data: Mapping[str, Any] | None, where: str, turn: int = 1) -> list[Step]:
    run = Trajectory("", [], "", DEFAULT_MAX_STEPS)
    if data:
        _read_steps(run, data.get("steps"), data.get("hints"), where)
    return [{**step, "turn": turn} for step in run.steps]


def _read_steps(run: Trajectory, rows: object, hints: object, where: str) -> None:
    if not isinstance(rows, list | tuple):
        raise ValueError(f'"{where}steps" must be a list, not {_kind(rows)}')
    # Hints go by position, so they say nothing about steps that were since added or removed.
    hinted = hints if isinstance(hints, list) and len(hints) == len(rows) else None
    for index, row in enumerate(rows):
        place = f"{where}steps[{index}]"
        if not isinstance(row, Mapping) or not any(key in row for key in _TEXTS):
            raise ValueError(
                f"{place} (step {index + 1}) must be an object with the keys {', '.join(_TEXTS)}"
            )
        thought, text, observation, decision = (_text(row, key, f"{place}.") for key in _TEXTS)
        action, *others = read_calls(text)
        closes = action["tool"].lower() in ("finish", "final_answer", "final answer") or not (
            text or observation
        )
        if closes and index == len(rows) - 1:
            run.answer = run.answer or said(action)
            continue
        step = {"turn": 1, "n": index + 1, "thought": thought, "action": action, "observation": observation}
        step |= {"ok": not reports_failure(observation), "next": decision}
        if regex(_NOT_RUN).match(observation):
            step |= {"ok": False, "failure": "refused"}
        elif not step["ok"]:
            step["failure"] = classify_text(observation)
        if action["tool"] == "verify":
            step["kind"] = "verify"
        if hinted and (below := _steps_below(hinted[index], f"{where}hints.steps[{index}].")):
            step |= {"kind": "part", "sub": {"steps": below}}
        if text == write_call(action):
            run.as_json.add(index + 1)
        if others:
            run.further_calls[index + 1] = others
        run.steps.append(cast(Step, step))


def _steps_below(hints: object, where: str) -> list[Step]:
    """A sub-agent's steps, which are judged like any others."""
    if not isinstance(hints, Mapping):
        raise ValueError(f"{where[:-1]} must be an object, not {_kind(hints)}")
    return _read_nested(_typed(hints, "sub", dict, where), f"{where}sub.")


def _text(owner: Mapping[str, Any], key: str, where: str) -> str:
    return _typed(owner, key, str, where) or ""


def _typed(owner: Mapping[str, Any], key: str, kind: type, where: str) -> Any:
    value = owner.get(key)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"{where}{key} must be {_kind(kind())}, not {_kind(value)}")
    return value


def _kind(value: object) -> str:
    names = {
        str: "a string",
        bool: "true or false",
        int: "a number",
        float: "a number",
        list: "a list",
        dict: "an object",
    }
    return "null" if value is None else names.get(type(value), type(value).__name__)
