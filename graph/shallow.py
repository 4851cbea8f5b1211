"""Serves a saver that may keep only a thread's latest checkpoint."""

import copy
from typing import Any

from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel

_SERVERS = ("langgraph_api.", "langgraph_runtime")  # LangGraph's own, which keep what deltas need


class WholeChannel(DeltaChannel[Any]):
    """Stores its value in every checkpoint, and still reads a thread that was stored as deltas."""

    def checkpoint(self) -> Any:
        return copy.copy(self.value) if self.is_available() else super().checkpoint()


def keeps_history(saver: BaseCheckpointSaver[Any]) -> bool:
    """Only a class that reads deltas back is trusted not to have dropped them when it stored."""
    for kind in type(saver).__mro__:
        if kind is BaseCheckpointSaver:
            break
        if vars(kind).keys() & {"get_delta_channel_history", "aget_delta_channel_history"}:
            return True
        if vars(kind).keys() & {"put", "aput"}:
            return kind.__module__.startswith(_SERVERS)
    return False


def store_whole(graph: Pregel[Any, Any, Any, Any]) -> None:
    for part in [graph, *(subgraph for _, subgraph in graph.get_subgraphs(recurse=True))]:
        channels = part.channels if isinstance(part, Pregel) else {}
        for name, channel in list(channels.items()):
            if type(channel) is DeltaChannel:
                whole = WholeChannel(
                    channel.reducer, channel.typ, snapshot_frequency=channel.snapshot_frequency
                )
                whole.key = channel.key
                channels[name] = whole
