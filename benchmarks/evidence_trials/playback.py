"""Plays a recorded conversation through `create_agent`, to see whether a guard gets in its way."""

import json

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from react_loop import Limits, create_agent

from .data import calls_of


class Recorded(BaseChatModel):
    """Gives a turn's replies in order, and the last one again if it is asked for more."""

    replies: list = []  # noqa: RUF012 (pydantic copies it)
    asked: int = 0

    @property
    def _llm_type(self):
        return "recorded"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        reply = self.replies[min(self.asked, len(self.replies) - 1)]
        self.asked += 1
        calls = [
            {"id": f"call-{len(messages)}-{self.asked}-{at}", "name": name, "args": args}
            for at, (name, args) in enumerate(calls_of(reply))
        ]
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage(reply["content"] or "", tool_calls=calls))]
        )


def hindrance(turns):
    """What first got in the way: an extra model call, a call that never ran, or a stop. "" if nothing did."""
    pending = []

    def tool(name):
        def run(**args):
            step = next(step for step in pending if step["action"] == {"tool": name, "args": args})
            pending.remove(step)
            return step["observation"]

        actions = [step["action"] for step in turns[-1].steps if step["action"]["tool"] == name]
        schema = {"type": "object", "properties": {key: {} for action in actions for key in action["args"]}}
        return StructuredTool(name=name, description=name, args_schema=schema, func=run)

    model = Recorded()
    agent = create_agent(
        model,
        [tool(name) for name in sorted({step["action"]["tool"] for step in turns[-1].steps})],
        system_prompt="\n".join(turns[0].user_texts[:-1]) or None,
        checkpointer=InMemorySaver(),
        limits=Limits(max_steps=1000),
    )
    for turn in turns:
        model.replies, model.asked, pending[:] = turn.replies, 0, turn.own_steps
        report = agent.invoke({"messages": turn.user_texts[-1]}, {"configurable": {"thread_id": "1"}})[
            "report"
        ]
        if report["status"] == "stopped":
            return f"stopped: {report['stop_reason']}"
        if pending:
            return f"not run: {json.dumps(pending[0]['action'])[:200]}"
        if model.asked > len(turn.replies):
            return f"asked again: {report['gaps'][:1]}"
    return ""
