"""Which tools a model is offered, and how what it asked for becomes a queue of calls."""

import secrets
from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage

from ..models.types import Call, ToolSpec
from ..rules.progress.stalls import action_key
from ..state.turn import QueuedCall
from ..tools.toolset import DeclaredTool
from .memo import per_message
from .run import Run

RECALL = ToolSpec(
    "recall",
    "Read an earlier step's whole output, starting at a character offset.",
    {
        "type": "object",
        "properties": {
            "step": {"type": "integer"},
            "offset": {"type": "integer", "default": 0},
            "turn": {"type": "integer", "default": 0, "description": "0 is this turn"},
        },
        "required": ["step"],
    },
    "read_only",
)
DELEGATE = ToolSpec(
    "delegate",
    "Hand independent tasks to sub-agents, which work in parallel with your tools and report back. "
    "Each task must make sense by itself.",
    {
        "type": "object",
        "properties": {"tasks": {"type": "array", "items": {"type": "string"}}},
        "required": ["tasks"],
    },
)


def offered_tools(run: Run) -> list[ToolSpec]:
    specs = {name: _spec(tool) for name, tool in run.tools.items()}
    if run.setup.delegate:
        specs.setdefault(DELEGATE.name, DELEGATE)
    if run.setup.response_format:
        specs.update(run.setup.response_format.specs)
    if run.turn.fold or run.tally.has_excerpt:
        specs.setdefault(RECALL.name, RECALL)
    return list(specs.values())


@per_message
def _spec(tool: DeclaredTool) -> ToolSpec:
    return ToolSpec(tool.name, tool.schema.get("description", ""), tool.schema["parameters"], tool.effect)


def problem_with(run: Run, call: Call) -> str | None:
    if call.problem:
        return call.problem
    if (formats := run.setup.response_format) and call.tool in formats.specs:
        return formats.problem(call.tool, call.args)
    if tool := run.tools.get(call.tool):
        return tool.argument_problem(call.args, run.secrets)
    if call.tool == DELEGATE.name:
        tasks = call.args.get("tasks")
        if not (isinstance(tasks, list) and tasks and all(isinstance(task, str) and task for task in tasks)):
            return "Bad arguments for delegate: tasks must be a list of texts."
    return None


def queue(run: Run, calls: Iterable[Call]) -> list[QueuedCall]:
    """Each call gets an id that is new to the thread, and is marked for where it must go."""
    taken = run.tally.call_ids
    queued: list[QueuedCall] = []
    for call in calls:
        for item in _expanded(run, call):
            if not item["id"] or item["id"] in taken or any(item["id"] == other["id"] for other in queued):
                item["id"] = new_call_id()
            queued.append(item)
    return queued


def _expanded(run: Run, call: Call) -> list[QueuedCall]:
    item = QueuedCall(id=call.id or "", tool=call.tool, args=call.args)
    if problem := problem_with(run, call):
        return [{**item, "settled": {"text": problem, "failure": "not_run"}}]
    if tool := run.tools.get(call.tool):
        if tool.has_review or call.tool in run.setup.interrupt_on or repeats_unknown_outcome(run, item):
            item["gated"] = True
    elif call.tool == DELEGATE.name:
        return [{**item, "args": {"tasks": [task]}, "part": True} for task in call.args["tasks"]]
    return [item]


def repeats_unknown_outcome(run: Run, call: QueuedCall) -> bool:
    doubts = run.tally.doubts
    return bool(doubts) and action_key({"tool": call["tool"], "args": call["args"]}) in doubts


def new_call_id() -> str:
    """Nine letters or digits: the strictest endpoints accept nothing else."""
    return "c" + secrets.token_hex(4)


def asking_for(calls: Sequence[QueuedCall], message: AIMessage) -> AIMessage:
    """The message with exactly these calls."""
    tool_calls = [
        {"name": call["tool"], "args": call["args"], "id": call["id"], "type": "tool_call"} for call in calls
    ]
    if tool_calls == message.tool_calls and not message.invalid_tool_calls:
        return message
    extras = {key: value for key, value in message.additional_kwargs.items() if key != "tool_calls"}
    content = message.content
    if isinstance(content, list):  # some providers repeat the calls among the content blocks
        content = [b for b in content if isinstance(b, str) or b.get("type") not in ("tool_use", "tool_call")]
    changes = {
        "content": content,
        "tool_calls": tool_calls,
        "invalid_tool_calls": [],
        "additional_kwargs": extras,
    }
    return message.model_copy(update=changes)
