"""The compiled graph, which also answers to the node names of LangChain's agent."""

from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import StateSnapshot, StateUpdate

from ..compat import checkpointer_of, run_config
from ..state.schema import can_continue as can_continue
from .parent import for_parent
from .writer import OneWriter

_GO_ON: dict[str, Any] = {"messages": []}  # with no new task, Begin continues the last turn
_STARTS = {"model": "reason", "tools": "act"}
_ENDS = {"model": "reason", "tools": "guard"}  # a result reaches `messages` when Guard records it


class CompiledAgent(OneWriter):
    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return for_parent(super().invoke(input, config, **options), run_config(None, config))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        return for_parent(await super().ainvoke(input, config, **options), run_config(None, config))

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:
        thread = self._resumed_thread(input, config)
        if thread and _is_at_a_limit(self.get_state(thread)):
            input = _GO_ON
        yield from super().stream(input, config, **options)

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[Any]:
        thread = self._resumed_thread(input, config)
        if thread and _is_at_a_limit(await self.aget_state(thread)):
            input = _GO_ON
        chunks: Any = super().astream(input, config, **options)
        async with aclosing(chunks):
            async for chunk in chunks:
                yield chunk

    def _resumed_thread(self, input: Any, config: RunnableConfig | None) -> RunnableConfig | None:
        if input is not None:
            return None
        whole = run_config(self.config, config)
        where = whole["configurable"]
        has_saver = checkpointer_of(whole) or isinstance(self.checkpointer, BaseCheckpointSaver)
        return whole if has_saver and "thread_id" in where and not where.get("checkpoint_ns") else None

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


def _is_at_a_limit(snapshot: StateSnapshot) -> bool:
    return not snapshot.next and can_continue(snapshot.values)


def _renamed(names: Sequence[str] | None, ours: Mapping[str, str]) -> Sequence[str] | None:
    return names if names is None or names == "*" else [ours.get(name, name) for name in names]


def _as_our_nodes(supersteps: Sequence[Sequence[StateUpdate]]) -> list[list[StateUpdate]]:
    return [
        [update._replace(as_node=_STARTS.get(update.as_node or "", update.as_node)) for update in updates]
        for updates in supersteps
    ]
