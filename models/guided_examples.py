"""The worked examples that a small model sees before the task."""

from collections.abc import Sequence
from dataclasses import dataclass

from .types import Call, ToolSpec


@dataclass(frozen=True)
class Move:
    thought: str
    call: Call
    observation: str
    ok: bool = True


@dataclass(frozen=True)
class Example:
    task: str
    moves: Sequence[Move]
    thought: str
    answer: str


def _read(thought: str, path: str, observation: str, ok: bool = True) -> Move:
    return Move(thought, Call("read_file", {"path": path}), observation, ok)


_EXAMPLES = (
    Example(
        "Make the kiln in firing.toml hold for 25 minutes.",
        [
            _read("I must change firing.toml, so I read it first.", "firing.toml", "peak = 990\nhold = 10"),
            Move(
                'The line to change is "hold = 10". It should be "hold = 25".',
                Call("edit_file", {"path": "firing.toml", "old": "hold = 10", "new": "hold = 25"}),
                "Edited firing.toml.",
            ),
        ],
        "The edit is made.",
        'I changed "hold = 10" to "hold = 25" in firing.toml.',
    ),
    Example(
        "How deep is the harbour, going by charts/tides.md?",
        [_read("I need charts/tides.md.", "charts/tides.md", "No such file: charts/tides.md", ok=False)],
        "The file does not exist, so I cannot tell.",
        "charts/tides.md does not exist.",
    ),
    Example(
        "What does the animal in pen C eat?",
        [
            Move(
                "No file is named, so I search.",
                Call("search", {"query": "animal in pen C"}),
                "zoo/pens.md:2: Pen B holds the tapir.\nzoo/pens.md:3: Pen C holds the okapi.",
            ),
            Move(
                'It says "Pen C holds the okapi." I still need what the okapi eats.',
                Call("search", {"query": "okapi"}),
                "zoo/feed.md:4: The tapir gets melons.\nzoo/feed.md:5: The okapi gets acacia leaves.",
            ),
        ],
        'It says "The okapi gets acacia leaves." That answers it.',
        "acacia leaves",
    ),
    Example(
        "How many trees does orchard.md describe?",
        [
            _read("I need orchard.md.", "orchard.md", "Planted: 1998\nRows: 17\nTrees in a row: 46"),
            Move(
                'It says "Rows: 17" and "Trees in a row: 46". I must calculate.',
                Call("calculator", {"expression": "17 * 46"}),
                "782",
            ),
        ],
        "The result is 782. That answers it.",
        "782 trees",
    ),
    Example(
        "乐队.md 里鼓手是谁？",
        [_read("I need 乐队.md.", "乐队.md", "主唱：林一\n鼓手：马可\n贝斯：白川")],
        'It says "鼓手：马可". That answers it.',
        "马可",
    ),
)
# For callers whose tools fit none of the above. The grammar keeps its tool from being called.
_ANY_TOOL = Example(
    "(An example, with a tool that you do not have.) Which bird is on stamp 12?",
    [Move("I need stamp 12.", Call("stamp", {"number": 12}), "colour: green\nbird: heron")],
    'It says "bird: heron". That answers it.',
    "A heron.",
)


def examples_for(tools: Sequence[ToolSpec]) -> list[Example]:
    """Those that call only tools the model has, with the arguments that these take."""
    arguments = {tool.name: set(tool.parameters.get("properties", ())) for tool in tools}
    fitting = [
        example
        for example in _EXAMPLES
        if all(move.call.args.keys() <= arguments.get(move.call.tool, set()) for move in example.moves)
    ]
    return fitting or ([_ANY_TOOL] if tools else [])
