"""Traces the ids, addresses and amounts of a side effect to where they came from, before it runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...state.records import Step
from ..text import fold, leaves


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
    said = fold("\n".join(user_texts))
    for name in sources or ():
        for _, value in leaves(args.get(name)):
            if fold(value) not in said:
                return ActionCheck(unsourced=f'{name} is "{value}", which the user did not give.')
    return ActionCheck()
