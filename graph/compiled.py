"""The compiled graph, which also answers to the node names of LangChain's agent."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.graph import Graph as Drawing
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import StateUpdate

from ..compat import checkpointer_of, run_config, with_checkpointer
from ..runtime.flow import Flow, arun_flow, perform, run_flow
from ..runtime.vault import Vault
from ..state.schema import can_continue as can_continue
from .node import SEALED_INPUT
from .parent import for_parent
from .writer import OneWriter

_GO_ON: dict[str, Any] = {"messages": []}  # with no new task, Begin continues the last turn
_STARTS = {"model": "reason", "tools": "act"}
_ENDS = {"model": "reason", "tools": "guard"}  # a result reaches `messages` when Guard records it


class CompiledAgent(OneWriter):
    def __init__(self, *, vault: Vault, **fields: Any) -> None:
        super().__init__(**fields)
        self.vault = vault

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return for_parent(super().invoke(input, config, **options), run_config(None, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return for_parent(await super().ainvoke(input, config, **options), run_config(None, config))

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        input, config = run_flow(self._prepared(input, config))
        yield from super().stream(input, config, **options)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        input, config = await arun_flow(self._prepared(input, config))
        chunks: Any = super().astream(input, config, **options)
        async with aclosing(chunks):
            async for chunk in chunks:
                yield chunk

    def _prepared(self, input: Any, config: RunnableConfig | None) -> Flow[tuple[Any, RunnableConfig | None]]:
        """What must happen before LangGraph stores the input of a thread."""
        whole = run_config(self.config, config)
        where, saver = whole["configurable"], checkpointer_of(whole) or self.checkpointer
        if (
            not isinstance(saver, BaseCheckpointSaver)
            or "thread_id" not in where
            or where.get("checkpoint_ns")
        ):
            return input, config
        if input is None:
            latest = yield from perform(lambda: self.get_state(whole), lambda: self.aget_state(whole))
            return (_GO_ON if not latest.next and can_continue(latest.values) else None), config
        if not (isinstance(input, dict) and "messages" in input):
            return input, config
        messages, sealed = yield from self.vault.hidden(input["messages"], with_checkpointer(whole, saver))
        if not sealed:
            return input, config
        given = config or {}
        configurable = {**given.get("configurable", {}), SEALED_INPUT: sealed}
        return input | {"messages": messages}, {**given, "configurable": configurable}

    def get_graph(self, config: RunnableConfig | None = None, *, xray: int | bool = False) -> Drawing:
        return self._with_every_label(super().get_graph(config, xray=xray))

    async def aget_graph(self, config: RunnableConfig | None = None, *, xray: int | bool = False) -> Drawing:
        return self._with_every_label(await super().aget_graph(config, xray=xray))

    def _with_every_label(self, drawing: Drawing) -> Drawing:
        """Of two edges between the same nodes, such as `run` and `retry`, LangGraph draws only one."""
        for edge in list(drawing.edges):
            for branch in self.builder.branches.get(edge.source, {}).values():
                labels = [str(label) for label, end in (branch.ends or {}).items() if end == edge.target]
                if len(labels) > 1:
                    drawing.edges += [edge._replace(data=label) for label in labels if label != edge.data]
        return drawing

    def _defaults(self, config: RunnableConfig, **options: Any) -> Any:
        """Left alone, `invoke(..., interrupt_before=["tools"])` would be ignored, and the tool would run."""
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
