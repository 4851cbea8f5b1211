"""Keeps our `steps` and `report` out of a parent graph that has its own keys of those names."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.channels import BaseChannel

from ..compat import parents_channels

# What a parent that wants ours would declare them as.
_OUR_TYPES = {
    "steps": ("Step", "dict", "Any", "<class 'list'>"),
    "report": ("ReportRecord", "dict", "Any"),
}


class _Output(dict[str, Any]):
    """A parent takes a node's update from its items. Code that asks for a key by name still gets it."""

    def __init__(self, values: Mapping[str, Any], withheld: set[str]) -> None:
        super().__init__({key: value for key, value in values.items() if key not in withheld})
        self._whole = values

    def __missing__(self, key: str) -> Any:
        return self._whole[key]

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(key, self._whole.get(key, default))


def for_parent(output: Any, config: RunnableConfig) -> Any:
    channels = parents_channels(config)
    withheld = {key for key in _OUR_TYPES if key in channels and not _holds_ours(key, channels[key])}
    return _Output(output, withheld) if withheld and isinstance(output, dict) else output


def _holds_ours(key: str, channel: BaseChannel[Any, Any, Any]) -> bool:
    value = channel.get() if channel.is_available() else None
    if not value:
        return any(name in repr(channel.ValueType) for name in _OUR_TYPES[key])
    if key == "report":
        return isinstance(value, dict) and "stop_reason" in value
    return isinstance(value, list) and isinstance(value[0], dict) and "observation" in value[0]
