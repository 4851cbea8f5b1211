"""Which tools a model is offered. The list stays the same for a whole turn."""

import json
from collections.abc import Iterable, Sequence

from ...models.protocols.native import NativeProtocol
from ...models.protocols.text import TextProtocol
from ...models.types import ToolSpec
from ...rules.relevance import most_relevant
from ...tools.base import ReviewedTool
from ...tools.files.names import sizes_by_name
from ...tools.toolset import DeclaredTool
from ..answer.structured import ResponseFormat
from ..scene import Scene

MOST_TOOLS = 128  # OpenAI's limit, and the lowest among the vendors
_MOST_FOUND = 8

RECALL = ToolSpec(
    "recall",
    "Read an earlier step's whole output, starting at a character offset. Only for output that was cut.",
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
SEARCH_TOOLS = ToolSpec(
    "search_tools",
    "There are more tools than are listed. Find them by keywords, then run one with use_tool.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
    "read_only",
)
USE_TOOL = ToolSpec(
    "use_tool",
    "Run a tool that search_tools found.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "string", "description": "One JSON object"},
        },
        "required": ["name", "arguments"],
    },
)


def specs_of(tools: Iterable[DeclaredTool]) -> list[ToolSpec]:
    specs = []
    for tool in tools:
        description, parameters = tool.schema.get("description", ""), tool.schema["parameters"]
        specs.append(ToolSpec(tool.name, description, parameters, tool.effect, tool.tool.extras))
    return specs


def offered(scene: Scene, tools: Sequence[ToolSpec], formats: ResponseFormat | None) -> list[ToolSpec]:
    """`tools`, as many as a provider takes, and the loop's own."""
    own = [DELEGATE] if scene.setup.delegate else []
    if formats and not formats.by_provider:
        own += formats.specs.values()
    if (tools or scene.setup.delegate) and _offers_recall(scene):
        own.append(RECALL)
    room = MOST_TOOLS - len(scene.setup.provider_tools)
    if len(tools) + len(own) > room:
        own += [SEARCH_TOOLS, USE_TOOL]
        tools = tools[: room - len(own)]
    taken = {tool.name for tool in tools}
    return [*tools, *(spec for spec in own if spec.name not in taken)]


def files_in_reach(scene: Scene, tools: Sequence[ToolSpec]) -> dict[str, int] | None:
    """Their sizes by name. None unless the built-in `read_file` is among `tools`."""
    reader = scene.tools.get("read_file") if any(tool.name == "read_file" for tool in tools) else None
    if reader and isinstance(reader.tool, ReviewedTool) and reader.tool.workspace:
        return sizes_by_name(reader.tool.workspace)
    return None


def found_tools(scene: Scene, query: str) -> str:
    """The result of `search_tools`, or nothing."""
    specs = specs_of(scene.tools.values())
    texts = [f"{spec.name} {spec.name.replace('_', ' ')} {spec.description}" for spec in specs]
    found = [specs[at].as_openai_tool()["function"] for at in most_relevant(query, texts, _MOST_FOUND)]
    return "\n".join(json.dumps(tool, ensure_ascii=False, default=str) for tool in found)


def _offers_recall(scene: Scene) -> bool:
    """A protocol of its own is for a small model, which a tool that it does not yet need leads astray."""
    if scene.setup.protocol is None or isinstance(scene.setup.protocol, NativeProtocol | TextProtocol):
        return True
    return bool(scene.turn.fold.last_id) or any("stored" in step for step in scene.ledger)
