"""Keeps the account of a turn that another agent runs."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from ..loop.stream import new_message_id
from ..rules.progress.failures import classify_text, has_error_status
from ..rules.progress.stalls import marks_of
from ..state.records import Step, Usage
from .calls import NOT_RUN
from .state import WATCH_FORMAT, Watch

State = Mapping[str, Any]
Changes = dict[str, Any]


def step_of(
    watch: Watch, n: int, reply: AIMessage, call: Any, result: ToolMessage, declared: Mapping[str, Any]
) -> Step:
    text = str(result.text)
    step = Step(
        turn=watch["number"],
        n=n,
        thought=str(reply.text),
        action={"tool": call["name"], "args": call["args"]},
        observation=text,
        ok=result.status != "error" and not has_error_status(text),
        next="continue",
        call_id=result.tool_call_id,
        effect=declared.get("effect", "side_effect"),
    )
    if not step["ok"]:
        step["failure"] = "not_run" if text.startswith(NOT_RUN) else classify_text(text)
    if declared.get("polls"):
        step["polls"] = True
    step["marks"] = marks_of(step)
    return step


def new_watch(state: State, number: int, task: str) -> Watch:
    return Watch(
        format=WATCH_FORMAT,
        number=number,
        task=task,
        first_step=len(state["react_steps"]),
        asked=[],
        reply="",
        stalls=0,
        stopped="",
        reflections=[],
        passing=[],
        usage={"model_calls": 0, "input_tokens": 0, "output_tokens": 0},
    )


def watch_of(state: State) -> Watch:
    """Another middleware may jump past our first hook, and a paused thread may be older than our guards."""
    watch: Watch = state.get("react_watch") or new_watch(state, 1, "")
    return watch


def telling(changes: Changes, note: str) -> Changes:
    message, watch = HumanMessage(note, id=new_message_id()), changes["react_watch"]
    watch = watch | {"passing": [*watch["passing"], message.id]}
    return changes | {"react_watch": watch, "messages": [*changes.get("messages", ()), message]}


def user_texts_of(state: State, *, summaries: bool = True) -> list[str]:
    """A middleware's summary is a model's words, so an injection can reach it."""
    watch = watch_of(state)
    said: list[BaseMessage] = [m for m in state["messages"] if m.type in ("human", "system")]
    said = [m for m in said if summaries or "lc_source" not in m.additional_kwargs]
    return [*(str(m.text) for m in said if m.id not in watch["passing"]), state.get("react_system") or ""]


def charged(watch: Watch, reply: AIMessage) -> Usage:
    usage, spent = reply.usage_metadata, watch["usage"]
    return Usage(
        model_calls=spent["model_calls"] + 1,
        input_tokens=spent["input_tokens"] + (usage["input_tokens"] if usage else 0),
        output_tokens=spent["output_tokens"] + (usage["output_tokens"] if usage else 0),
    )
