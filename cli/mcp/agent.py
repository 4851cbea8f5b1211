"""Runs an MCP client's tasks on the command line's agent, each as a stored thread."""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from ...graph.node import Graph
from ...models.resolve import is_local
from ...rules.request.settings import is_small_talk
from ...state.context import Context
from ...state.settings import Settings
from ...threads.archive import Archive, ThreadSummary, thread_config
from ...threads.recorder import Recorder
from ...threads.recording import AgentOutline, save_outline
from ..assembly import assemble
from ..options import Options
from .approval import Ask


class ServedAgent:
    """It is built at the first task, so that the other tools work with no model."""

    def __init__(self, options: Options, settings: Settings) -> None:
        self._options, self._settings = options, settings
        self._archive = Archive(settings)
        self._built: tuple[Graph, AgentOutline] | None = None
        self._building = asyncio.Lock()

    async def run(self, task: str, ask: Ask) -> dict[str, Any]:
        archive = self._archive
        async with self._building:
            if self._built is None:
                self._built = await asyncio.to_thread(assemble, self._options, self._settings, archive)
        agent, outline = self._built
        summary = ThreadSummary(id=new_thread_id(), task=task, options=self._options.to_record())
        config: RunnableConfig = {**thread_config(summary.id), "callbacks": [Recorder(archive, summary.id)]}
        needs_tool = is_local(self._settings.model or "") and not is_small_talk(task)
        context = Context(require_evidence=needs_tool)
        given: Any = {"messages": task}
        with archive.lock(summary.id):
            archive.save(summary)
            save_outline(archive, summary.id, outline.model_copy(update={"require_evidence": needs_tool}))
            try:
                while True:
                    state = await agent.ainvoke(given, config, context=context, durability="sync")
                    if not (pauses := state.get("__interrupt__")):
                        break
                    given = Command(resume={pause.id: await _decide(pause.value, ask) for pause in pauses})
            finally:
                archive.save(summary, archive.values(summary.id))
        return {"answer": state["report"]["answer"], "report": state["report"], "thread_id": summary.id}


def new_thread_id() -> str:
    return f"mcp-{secrets.token_hex(5)}"


async def _decide(pause: Mapping[str, Any], ask: Ask) -> dict[str, Any]:
    decisions = []
    for request in pause["action_requests"]:
        refusal = await ask(f"Allow {request['name']}? {request['description']}")
        decisions.append({"type": "reject", "message": refusal} if refusal else {"type": "approve"})
    return {"decisions": decisions}
