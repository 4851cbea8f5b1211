"""Traces the ids, addresses and amounts of a side effect to where they came from, before it runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...state.records import Step, with_sub_agents
from ..progress.actions import said
from ..progress.failures import reports_failure
from ..progress.misses import reads_as_miss
from ..text import fold, leaves, regex, shorten
from .reading.sources import Source
from .reading.values import is_slip

_RECENT = 40  # steps and messages in which the value that was meant is looked for
_MOST_VALUES = 50
_TRACEABLE = r"#?[a-z\d][\w.@+/:-]{2,119}"
_DATE_OR_TIME = r"\d{1,4}[-/:.]\d\d?[-/:.]\d|\d\d?:\d\d"
_NAMES_A_THING = r"(?i)id_?s?$|number|code|account|order|ref"
_HELD_BACK = "Not run: no observation or message has"


@dataclass(frozen=True)
class ActionCheck:
    near_miss: str = ""  # what to tell the model instead of running the call
    unsourced: str = ""  # why the call needs approval


def check_action(
    args: Mapping[str, Any],
    steps: Sequence[Step],
    *,
    user_texts: Sequence[str],
    sources: Mapping[str, str] | None = None,
) -> ActionCheck:
    """`sources` names the arguments whose values must come from the user."""
    given = [*user_texts, *(said(step["action"]) for step in steps if step.get("edited"))]
    unsourced = [
        f'{name} is "{shorten(value, 120)}", which the user did not give.'
        for name, value in _guarded(args, sources or {})
        if not _was_given(value, given)
    ]
    return ActionCheck(" ".join(_near_misses(args, steps, given)), " ".join(unsourced))


def _near_misses(args: Mapping[str, Any], steps: Sequence[Step], given: Sequence[str]) -> Iterator[str]:
    values = {
        value.lower(): (name, value) for name, value in leaves(dict(args)) if _is_traceable(name, value)
    }
    if not values:
        return
    recent = "\n".join([*given[-_RECENT:], *_observed(steps[-_RECENT:])])
    recent = regex(r"\\+[nt]").sub(" ", recent)
    folded = fold(recent)
    for key, (name, value) in list(values.items())[:_MOST_VALUES]:
        if _has(folded, key) or not (meant := _meant(key, recent, folded)):
            continue
        warning = f'{_HELD_BACK} "{value}"'
        was_told = any(warning in step["observation"] for step in steps[-_RECENT:] if not step["ok"])
        if not was_told and not any(_has(fold(text), key) for text in (*given, *_observed(steps))):
            yield (
                f'{warning} ({name}). You probably meant "{meant}". '
                f'Call again with that, or with "{value}" if it is really a new value.'
            )


def _observed(steps: Sequence[Step]) -> Iterator[str]:
    """An error that repeats a wrong id does not make it a known one."""
    texts = (step["observation"] for step in with_sub_agents(steps) if step["ok"] and not step.get("miss"))
    return (text for text in texts if len(text) > 300 or not (reports_failure(text) or reads_as_miss(text)))


def _is_traceable(name: str, value: str) -> bool:
    value = value.lower()
    if not regex(_TRACEABLE).fullmatch(value) or regex(_DATE_OR_TIME).match(value):
        return False
    if regex(r"[\d.]+").fullmatch(value):
        return len(value.removesuffix(".0").replace(".", "")) >= (
            3 if regex(_NAMES_A_THING).search(name) else 4
        )
    return len(value) > 3 and bool(regex(r"[\d@_./]").search(value) or regex(_NAMES_A_THING).search(name))


def _meant(key: str, text: str, folded: str) -> str:
    """An observed value with two characters exchanged or, if it is long, with one changed."""
    key = key.removesuffix(".0")
    for found in re.finditer(
        rf"(?<![\w@])(?<!\w\.)[\w#.@+/:-]{{{len(key)}}}(?![\w@]|\.[1-9a-z])", folded, re.ASCII
    ):
        seen = found[0]
        if is_slip(key, seen) and (sorted(key) == sorted(seen) or _is_no_sibling(key, seen)):
            return text[found.start() : found.end()]
    return ""


def _is_no_sibling(key: str, seen: str) -> bool:
    """The next id or a numbered copy of a file differs in its last digits. A mistyped account does not."""
    return len(regex(r"\d").findall(key)) >= 8 and key[-3:] == seen[-3:] and not regex(r"[./]").search(key)


def _has(folded: str, key: str) -> bool:
    """Whether the text has all of this value, and not as a part of a longer one."""
    key = key.removesuffix(".0")
    whole = rf"(?<![\w@])(?<!\w[.+-]){re.escape(key)}(?![\w@]|\.[1-9a-z]|-\w)"
    return key in folded and bool(re.search(whole, folded, re.ASCII))


def _guarded(args: Mapping[str, Any], sources: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name in sources:
        yield from ((name, value) for _, value in leaves(args.get(name)))
    for name, value in leaves({key: item for key, item in args.items() if key not in sources}):
        if name in sources:  # inside an object
            yield name, value


def _was_given(value: str, given: Sequence[str]) -> bool:
    # Not `fold`, which would take an accented look-alike for the user's address.
    wanted = value.strip().lower()
    if not wanted or any(_has(text.lower(), wanted) for text in given):
        return True
    if regex(r"-?\d{1,15}(?:\.\d+)?").fullmatch(wanted) and not regex(r"0\d").match(wanted):
        amounts = (fact.value for text in given for fact in Source(text).facts)
        return any(amount.kind == "number" and amount.amount == float(wanted) for amount in amounts)
    parts = regex(r"\s*[,;]\s*").split(wanted)
    return len(parts) > 1 and all("@" in part and _was_given(part, given) for part in parts)
