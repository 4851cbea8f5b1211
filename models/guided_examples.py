"""The worked examples that a small model sees before the task."""

from collections.abc import Sequence
from dataclasses import dataclass

from .guided_moves import CALCULATION, CHANGE, ENOUGH, FACT, NOT_ENOUGH
from .types import Call, ToolSpec


@dataclass(frozen=True)
class Move:
    thought: str
    call: Call
    observation: str


@dataclass(frozen=True)
class Example:
    task: str
    moves: Sequence[Move]
    thought: str
    answer: str


def _read(thought: str, path: str, observation: str) -> Move:
    return Move(thought, Call("read_file", {"path": path}), observation)


_EXAMPLES = (
    Example(
        "The bell in tower.py rings once too often. Correct that.",
        [
            _read(f"{CHANGE} I need tower.py.", "tower.py", "for _ in range(hour + 1):\n    ring()"),
            Move(
                f'{NOT_ENOUGH} "range(hour + 1)" must become "range(hour)".',
                Call("edit_file", {"path": "tower.py", "old": "range(hour + 1)", "new": "range(hour)"}),
                "Changed tower.py\n-for _ in range(hour + 1):\n+for _ in range(hour):",
            ),
        ],
        f"{ENOUGH} The change is made.",
        "I changed tower.py.",
    ),
    Example(
        "How deep is the harbour, going by charts/tides.md?",
        [
            _read(
                f"{FACT} I need charts/tides.md.",
                "charts/tides.md",
                "No such file or directory: charts/tides.md",
            )
        ],
        "That failed, and no other file will do.",
        "I cannot tell. No such file or directory: charts/tides.md",
    ),
    Example(
        "What does the animal in pen C eat?",
        [
            Move(
                f"{FACT} No file is named, so I search.",
                Call("search", {"query": "animal in pen C"}),
                "zoo/pens.md:1: Pen B holds the tapir.\nPen C holds the okapi.",
            ),
            Move(
                f"{NOT_ENOUGH} The animal is the okapi, but I need what it eats.",
                Call("search", {"query": "okapi"}),
                "zoo/feed.md:1: The tapir gets melons.\nThe okapi gets acacia leaves.",
            ),
        ],
        f'{ENOUGH} It says "The okapi gets acacia leaves".',
        "acacia leaves",
    ),
    Example(
        "How heavy is the loaded barge in barge.md?",
        [
            _read(
                f"{CALCULATION} I need barge.md.", "barge.md", "Hull: 900 kg\nCrates: 17\nOne crate: 46 kg"
            ),
            Move(
                f"{NOT_ENOUGH} The weight is the hull (900) plus the crates (17) times one crate (46).",
                Call("calculator", {"expression": "900 + 17 * 46"}),
                "1682",
            ),
        ],
        f"{ENOUGH} The result is 1682.",
        "1682 kg",
    ),
    Example(
        "乐队.md 里鼓手是谁？",
        [_read(f"{FACT} I need 乐队.md.", "乐队.md", "主唱：林一\n鼓手：马可\n贝斯：白川")],
        f'{ENOUGH} It says "鼓手：马可".',
        "马可",
    ),
)
# For callers whose tools fit none of the above. The grammar keeps its tool from being called.
_ANY_TOOL = Example(
    "(An example, with a tool that you do not have.) Which bird is on stamp 12?",
    [Move(f"{FACT} I need stamp 12.", Call("stamp", {"number": 12}), "colour: green\nbird: heron")],
    f'{ENOUGH} It says "bird: heron".',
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
