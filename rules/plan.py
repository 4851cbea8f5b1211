"""Reads a model's plan and puts its parts in order."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from .literals import CutOff, Unreadable, read_value

_FORM = '{"parts": [{"id": "a", "task": "...", "needs": [], "risky": false, "cost": 1}]}'
_LIST_KEYS = ("parts", "plan", "steps", "tasks", "subtasks", "计划", "步骤")
_ID_KEYS = ("id", "partid", "stepid", "taskid", "step", "number", "name", "编号")
_TASK_KEYS = ("task", "description", "goal", "instruction", "action", "title", "text", "step", "name", "任务")
_NEEDS_KEYS = ("needs", "dependson", "dependencies", "depends", "deps", "requires", "after", "依赖")
_RISKY_KEYS = ("risky", "isrisky", "risk", "assumption", "风险")
_COST_KEYS = ("cost", "effort", "estimatedcost", "成本")
_COSTS = {"medium": 2, "moderate": 2, "中": 2, "high": 3, "large": 3, "expensive": 3, "高": 3}
_NOTHING = ("", "none", "null", "n/a", "-", "无")
_MAX_FAILED_READS = 20

_REASONING = re.compile(r"\A.*</think>|<think>.*", re.S)
_JSON_START = re.compile(r"""\{\s{0,40}["'“\w]|\[\s{0,40}["'“{]""")
_JSON_PLAN = re.compile(r"""["'](?:parts|task)["']\s*:""")
_ITEM = re.compile(
    r"^(?P<indent>[ \t]*+)[#* ]{0,8}(?:(?:step|part|步骤) ?\d{1,3}[.:：)]"
    r"|第[\d一二三四五六七八九十]{1,3}步[:：，]?"
    r"|[(（]?\d{1,3}(?:\.(?!\d)|[)）、]))(?P<task>[^\n]*+)",
    re.I,
)
_ID_PREFIX = re.compile(r"^(?:step|part|task)?[ _#-]*")


class PlanError(ValueError):
    """The plan cannot be used. The message is the correction for the model."""


@dataclass(frozen=True)
class Part:
    id: str
    task: str
    needs: tuple[str, ...] = ()
    risky: bool = False  # it tests an assumption that could sink the whole task
    cost: int = 1


def read_plan(text: str) -> list[Part]:
    """The parts as they were written, from JSON or a numbered list. They are known to have an order."""
    text = _REASONING.sub("", text) if "think>" in text else text
    lists = list(_json_lists(text))
    items = next((items for items in reversed(lists) if any(map(_has_task, items))), None)
    if items is None and _JSON_PLAN.search(text) and not lists:
        raise PlanError(f"The plan cannot be read. Send it as JSON: {_FORM}")
    items = items or _numbered(text) or (lists[-1] if lists else [])
    parts: list[Part] = []
    for number, item in enumerate(items, 1):
        parts.append(_part(item, number, parts[-1] if parts else None))
    parts = _match_needs(parts)
    order_parts(parts)
    return parts


def order_parts(parts: Sequence[Part]) -> list[Part]:
    """Of the parts whose needs are met, a risky one goes first, then the cheapest, then the first written."""
    place = _check(parts)
    sorter = TopologicalSorter({part.id: part.needs for part in parts})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " needs ".join(reversed(error.args[1]))
        raise PlanError(f"The plan has a cycle: {cycle}. Remove one of these needs.") from None
    ready: list[tuple[bool, int, int]] = []
    ordered: list[Part] = []
    while sorter.is_active():
        for index in map(place.__getitem__, sorter.get_ready()):
            heapq.heappush(ready, (not parts[index].risky, parts[index].cost, index))
        ordered.append(parts[heapq.heappop(ready)[2]])
        sorter.done(ordered[-1].id)
    return ordered


def _check(parts: Sequence[Part]) -> dict[str, int]:
    """Return the place of each id."""
    if not parts:
        raise PlanError(f"The plan is empty. Give at least one part: {_FORM}")
    place: dict[str, int] = {}
    for index, part in enumerate(parts):
        if place.setdefault(part.id, index) != index:
            raise PlanError(f'Two parts have the id "{part.id}". Give each its own id.')
    for part in parts:
        for need in part.needs:
            if need not in place:
                raise PlanError(f'Part "{part.id}" needs "{need}", which is not one of: {", ".join(place)}.')
    return place


def _has_task(item: object) -> bool:
    return isinstance(item, dict) and _field(item, _TASK_KEYS) is not None


def _json_lists(text: str) -> Iterator[list[Any]]:
    at = failures = 0
    while failures < _MAX_FAILED_READS and (start := _JSON_START.search(text, at)):
        try:
            value, at = read_value(text, start.start())
        except Unreadable as error:
            # Reading on would find the parts inside a broken plan, and take some of them for all.
            if _JSON_PLAN.search(text, start.start(), start.start() + 80) and start[0][-1] in "\"'{":
                fault = "was cut off" if isinstance(error, CutOff) else f"cannot be read: {error}"
                raise PlanError(f"The plan {fault}. Send it whole, as JSON: {_FORM}") from None
            at, failures = start.end(), failures + 1
            continue
        while isinstance(value, dict):
            value = _field(value, _LIST_KEYS)
        if isinstance(value, list):
            yield value


def _numbered(text: str) -> list[str]:
    """The outermost items, each with the lines indented below it."""
    items: list[list[str]] = []
    indent = None
    for line in text.splitlines():
        item = _ITEM.match(line)
        if item and (indent is None or len(item["indent"]) <= indent):
            indent = len(item["indent"])
            items.append([item["task"]])
        elif indent is not None and len(line) - len(line.lstrip()) > indent:
            items[-1].append(line)
    return [" ".join(" ".join(lines).replace("**", "").split()) for lines in items]


def _field(item: dict[str, Any], spellings: Sequence[str]) -> Any:
    fields = {re.sub(r"[\s_-]", "", key).lower(): value for key, value in item.items()}
    return next((fields[key] for key in spellings if fields.get(key) is not None), None)


def _part(item: Any, number: int, before: Part | None) -> Part:
    if not isinstance(item, dict):
        item = {"task": item, "needs": [before.id] if before else []}
    task, name = _field(item, _TASK_KEYS), _field(item, _ID_KEYS)
    if not isinstance(task, str) or not task.strip():
        raise PlanError(f"Part {number} has no task. Say what each part does: {_FORM}")
    needs = _field(item, _NEEDS_KEYS)
    needs = needs if isinstance(needs, list) else re.split("[,，、]", str(needs))
    names = (str(need).strip() for need in needs)
    cost = str(_field(item, _COST_KEYS)).lower()
    digits = re.match(r"[0-9]{1,6}", cost)
    return Part(
        id=str(number if name in (None, "", task) else name).strip(),
        task=task.strip(),
        needs=tuple(dict.fromkeys(need for need in names if need.lower() not in _NOTHING)),
        risky=str(_field(item, _RISKY_KEYS)).lower() in ("true", "yes", "1", "high", "是", "高"),
        cost=int(digits[0]) if digits else _COSTS.get(cost, 1),
    )


def _match_needs(parts: list[Part]) -> list[Part]:
    """Let "Step 1" mean the part "1", and "A" the part "a"."""

    def plain(name: str) -> str:
        return _ID_PREFIX.sub("", name.lower())

    ids = {part.id for part in parts}
    spellings = {plain(part.id): part.id for part in parts}
    return [
        replace(part, needs=tuple(n if n in ids else spellings.get(plain(n), n) for n in part.needs))
        for part in parts
    ]
