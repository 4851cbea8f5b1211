"""The worked examples that a small model sees before the task."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..types import Call, ToolSpec
from .guided_moves import (
    BLOCKED,
    CALCULATION,
    CHANGE,
    ENOUGH,
    ENOUGH_TO_CALCULATE,
    ENOUGH_TO_CHANGE,
    FACT,
    NOT_ENOUGH,
)


@dataclass(frozen=True)
class Exchange:
    thought: str
    call: Call
    observation: str


@dataclass(frozen=True)
class Example:
    task: str
    exchanges: Sequence[Exchange]
    thought: str
    answer: str


def _read(thought: str, path: str, observation: str) -> Exchange:
    return Exchange(thought, Call("read_file", {"path": path}), observation)


_EXAMPLES = (
    Example(
        "The bell in tower.py rings once too often. Correct that.",
        [
            _read(f"{CHANGE} I need tower.py.", "tower.py", "for _ in range(hour + 1):\n    ring()"),
            Exchange(
                f'{ENOUGH_TO_CHANGE} "range(hour + 1)" must become "range(hour)".',
                Call("edit_file", {"path": "tower.py", "old": "range(hour + 1)", "new": "range(hour)"}),
                "Changed tower.py\n-for _ in range(hour + 1):\n+for _ in range(hour):",
            ),
        ],
        ENOUGH,
        "I changed tower.py.",
    ),
    Example(
        "How deep is the harbour, going by sea/tides.md?",
        [_read(f"{FACT} I need sea/tides.md.", "sea/tides.md", "No such file or directory: sea/tides.md")],
        BLOCKED,
        "No such file or directory: sea/tides.md",
    ),
    Example(
        "What does the animal in pen C eat?",
        [
            Exchange(
                f"{FACT} No file is named, so I search.",
                Call("search", {"query": "animal in pen C"}),
                "zoo/pens.md:1: Pen B holds the tapir.\nPen C holds the okapi.",
            ),
            Exchange(
                f"{NOT_ENOUGH} The animal is the okapi, but I need what it eats.",
                Call("search", {"query": "okapi"}),
                "zoo/feed.md:1: The tapir gets melons.\nThe okapi gets acacia leaves.",
            ),
        ],
        f"{ENOUGH} The animal in pen C is the okapi, and the okapi eats acacia leaves.",
        "acacia leaves",
    ),
    Example(
        "How heavy is the loaded barge in barge.md?",
        [
            _read(
                f"{CALCULATION} I need barge.md.", "barge.md", "Hull: 900 kg\nCrates: 17\nOne crate: 46 kg"
            ),
            Exchange(
                f"{ENOUGH_TO_CALCULATE} It is the hull plus the crates times one crate.",
                Call("calculator", {"expression": "900 + 17 * 46"}),
                "1682",
            ),
        ],
        ENOUGH,
        "1682 kg",
    ),
    Example(
        "乐队.md 里鼓手是谁？",
        [_read(f"{FACT} I need 乐队.md.", "乐队.md", "主唱：林一\n鼓手：马可\n贝斯：白川")],
        f"{ENOUGH} 鼓手是马可。",
        "马可",
    ),
    Example(
        "Going by tunings.md and band.md, how many strings has Ada's instrument?",
        [
            _read(f"{FACT} I need tunings.md first.", "tunings.md", "lute = 13\nviol = 6"),
            _read(f"{NOT_ENOUGH} I need band.md.", "band.md", "Ada: viol\nKit: lute"),
        ],
        f"{ENOUGH} Ada's instrument is the viol, and the viol has 6 strings.",
        "6 strings",
    ),
)
# For callers whose tools fit none of the above. The grammar keeps its tool from being called.
_ANY_TOOL = Example(
    "(An example, with a tool that you do not have.) Which bird is on stamp 12?",
    [Exchange(f"{FACT} I need stamp 12.", Call("stamp", {"number": 12}), "colour: green\nbird: heron")],
    f"{ENOUGH} The bird on stamp 12 is a heron.",
    "A heron.",
)


def examples_for(tools: Sequence[ToolSpec]) -> list[Example]:
    """Those that call only tools the model has, with the arguments that these take."""
    arguments = {tool.name: set(tool.parameters.get("properties", ())) for tool in tools}
    fitting = [
        example
        for example in _EXAMPLES
        if all(
            exchange.call.args.keys() <= arguments.get(exchange.call.tool, set())
            for exchange in example.exchanges
        )
    ]
    return fitting or ([_ANY_TOOL] if tools else [])
