"""The compiled graph, which also answers to the node names of LangChain's agent."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import StateUpdate

from .writer import OneWriter

_STARTS = {"model": "reason", "tools": "act"}
_ENDS = {"model": "reason", "tools": "guard"}  # a result reaches `messages` when Guard records it


class CompiledAgent(OneWriter):
    """Left alone, `invoke(..., interrupt_before=["tools"])` would be ignored, and the tool would run."""

    def _defaults(self, config: RunnableConfig, **options: Any) -> Any:
        options |= breakpoints(options["interrupt_before"], options["interrupt_after"])
        if options["stream_mode"] == "values" and options["output_keys"] is None:
            options["output_keys"] = self.output_channels  # so that no node repeats the last message
        return super()._defaults(config, **options)

    def bulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        return super().bulk_update_state(config, _as_our_nodes(supersteps))

    async def abulk_update_state(
        self, config: RunnableConfig, supersteps: Sequence[Sequence[StateUpdate]]
    ) -> RunnableConfig:
        return await super().abulk_update_state(config, _as_our_nodes(supersteps))


def breakpoints(before: Sequence[str] | None, after: Sequence[str] | None) -> dict[str, Any]:
    return {"interrupt_before": _renamed(before, _STARTS), "interrupt_after": _renamed(after, _ENDS)}


def _renamed(names: Sequence[str] | None, ours: Mapping[str, str]) -> Sequence[str] | None:
    return names if names is None or names == "*" else [ours.get(name, name) for name in names]


def _as_our_nodes(supersteps: Sequence[Sequence[StateUpdate]]) -> list[list[StateUpdate]]:
    return [
        [update._replace(as_node=_STARTS.get(update.as_node or "", update.as_node)) for update in updates]
        for updates in supersteps
    ]
