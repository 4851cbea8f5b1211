"""react-loop as a solver."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool

from ..graph.agent import create_agent
from ..models.protocols.guidance import GUIDANCE
from ..rules.excerpt import excerpt
from ..tools.toolbox import builtin_tools
from .results import Outcome
from .runner import Solver, as_workspace
from .suite import Task

SHORT_ANSWERS = "Give the shortest possible answer: a name, a number, a few words, or yes or no."
_TRACED_CHARS = 2000


def instructions_for(tasks: Sequence[Task]) -> str:
    """Exact match fails a whole sentence, so a suite that is scored by it asks for short answers."""
    return SHORT_ANSWERS if all(task.answer for task in tasks) else ""


def scratch_tools(workspace: Path, only: Sequence[str] | None = None) -> list[BaseTool]:
    return builtin_tools(as_workspace(workspace), only=only)


def agent_solver(model: BaseChatModel, tools: Sequence[str] | None = None, **options: Any) -> Solver:
    """`tools` names built-in tools; `options` go to `create_agent`."""

    def solve(task: str, workspace: Path) -> Outcome:
        # With no checkpointer, whatever would still need approval is refused.
        as_in_the_terminal: dict[str, Any] = {"guidance": GUIDANCE, "request_settings": True}
        agent = create_agent(model, scratch_tools(workspace, tools), **as_in_the_terminal | options)
        state = agent.invoke({"messages": task})
        report = state["report"]
        trace = [
            {name: step[name] for name in ("thought", "action", "ok", "kind") if name in step}
            | {"observation": excerpt(step["observation"], _TRACED_CHARS)}
            for step in state["steps"]
        ]
        trace.append({name: report.get(name) for name in ("stop_reason", "gaps", "reflections")})
        return Outcome(answer=report["answer"], status=report["status"], trace=trace, **report["usage"])

    return solve
