"""The worked examples that a small model sees before the task."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...types import Call, ToolSpec


@dataclass(frozen=True)
class Exchange:
    thought: str
    call: Call
    observation: str


@dataclass(frozen=True)
class Example:
    opened: Sequence[str]  # what was looked at before the model was asked
    task: str
    exchanges: Sequence[Exchange]
    thought: str
    answer: str


def _searched(task: str, found: str, *later: Exchange, thought: str, answer: str) -> Example:
    return Example((), task, [Exchange("", Call("search", {"query": task}), found), *later], thought, answer)


_EXAMPLES = (
    Example(
        ["tower.py:\nfor _ in range(hour + 1):\n    ring()"],
        "The bell in tower.py rings once too often. Correct that.",
        [
            Exchange(
                'The text says "for _ in range(hour + 1):". I must edit it to ring once less.',
                Call(
                    "edit_file",
                    {"path": "tower.py", "old": "for _ in range(hour + 1):", "new": "for _ in range(hour):"},
                ),
                "Changed tower.py",
            )
        ],
        "It is done.",
        "I changed tower.py.",
    ),
    Example(
        ["行李.txt:\n帐篷\n手电\n睡袋"],
        "行李.txt 再添一项：水壶",
        [
            Exchange(
                'The text says "睡袋" on its last line. I must add "水壶" after it.',
                Call("edit_file", {"path": "行李.txt", "old": "睡袋", "new": "睡袋\n水壶"}),
                "Changed 行李.txt",
            )
        ],
        "It is done.",
        "已在 行李.txt 中添加水壶。",
    ),
    Example(
        (),
        "Put the word ahoy in a new file, flag.txt",
        [Exchange("", Call("write_file", {"path": "flag.txt", "content": "ahoy\n"}), "Created flag.txt")],
        "It is done.",
        "I created flag.txt.",
    ),
    Example(
        (),
        "Run uptime",
        [Exchange("I must run uptime.", Call("shell", {"command": "uptime"}), "up 9 days")],
        "The command gave 9 days.",
        "The machine has been up 9 days.",
    ),
    Example(
        (),
        "How deep is the harbour, going by tides.md?",
        [Exchange("", Call("read_file", {"path": "tides.md"}), "No such file or directory: tides.md")],
        "The file is missing.",
        "tides.md does not exist.",
    ),
    Example(
        [
            "Table 'catch.csv', 340 rows, starts:\nday | boat | fish | kg\n2019-02-07 | Tern | cod | 52\n"
            "fish: cod, ling, hake"
        ],
        "catch.csv 里，六月哪条船捕的 Hake 最多？",
        [
            Exchange(
                'I need the sum of kg for each boat, largest first, only for "六月" and "Hake".',
                Call(
                    "sql",
                    {
                        "query": "SELECT boat, SUM(kg) FROM 'catch.csv' WHERE fish = 'hake' "
                        "AND month(day) = 6 GROUP BY boat ORDER BY SUM(kg) DESC LIMIT 1"
                    },
                ),
                "boat | sum(kg)\nPetrel | 914",
            )
        ],
        "The query gave Petrel.",
        "六月捕 Hake 最多的是 Petrel。",
    ),
    Example(
        [
            "Table 'trees.csv', 90 rows, starts:\ntree | plot | height\nT1 | P4 | 11",
            "Table 'plots.csv', 12 rows, starts:\nplot | soil\nP1 | clay\nsoil: clay, sand",
        ],
        "how many trees stand on sand? see trees.csv and plots.csv",
        [
            Exchange(
                'I need the count of trees, only for "sand". The tables share plot.',
                Call(
                    "sql",
                    {
                        "query": "SELECT COUNT(*) FROM 'trees.csv' JOIN 'plots.csv' USING (plot) "
                        "WHERE soil = 'sand'"
                    },
                ),
                "count_star()\n37",
            )
        ],
        "The query gave 37.",
        "37 trees stand on sand.",
    ),
    Example(
        [
            "Table 'stable.csv', 75 rows, starts:\nhorse | coat | barn | age\nJuno | bay | east | 9\n"
            "coat: bay, grey\nbarn: east, west"
        ],
        "Mean age of the grey horses in stable.csv?",
        [
            Exchange(
                'I need the average of age, only for "grey".',
                Call("sql", {"query": "SELECT AVG(age) FROM 'stable.csv' WHERE coat = 'grey'"}),
                "avg(age)\n12.25",
            )
        ],
        "The query gave 12.25.",
        "The mean age of the grey horses is 12.25.",
    ),
    _searched(
        "What does the animal in pen C eat?",
        "pens.md:1: Pen B: tapir\nPen C: okapi\nOther files: gates.md, feed.md",
        Exchange(
            'The text says "Pen C: okapi". I still need what the okapi eats.',
            Call("read_file", {"path": "feed.md"}),
            "tapir: melons\nokapi: leaves",
        ),
        thought='The text says "Pen C: okapi" and "okapi: leaves". That answers it.',
        answer="The okapi eats leaves.",
    ),
    _searched(
        "北塔有多高",
        "塔.md:1: 南塔：高 61 米\n北塔：建于 1902 年",
        thought='The text says "南塔：高 61 米" and "北塔：建于 1902 年". That gives no height for 北塔.',
        answer="文件中没有找到北塔的高度。",
    ),
    Example(
        ["barge.md:\nHull: 900 kg\nCargo: 17 crates of salt", "goods.md:\nwool 12 kg\nsalt 46 kg"],
        "How heavy is the loaded barge? Use barge.md and goods.md",
        [
            Exchange(
                'The text says "Hull: 900 kg", "17 crates of salt" and "salt 46 kg". I must calculate.',
                Call("calculator", {"expression": "900 + 17 * 46"}),
                "1682",
            )
        ],
        "The calculator gave 1682.",
        "The loaded barge weighs 1682 kg.",
    ),
    _searched(
        "when does the Sunday ferry leave Skerry",
        "ferries.txt:1: From Holm: Sunday 9:15\nFrom Skerry: Friday 7:40, Sunday 11:05",
        thought='The text says "From Skerry" and "Sunday 11:05". That answers it.',
        answer="The Sunday ferry leaves Skerry at 11:05.",
    ),
    Example(
        ["乐队.md:\n主唱：林一\n鼓手：马可"],
        "乐队.md 里谁打鼓？",
        (),
        'The text says "鼓手：马可". That answers it.',
        "鼓手是马可。",
    ),
)
# For callers whose tools fit none of the above. The grammar keeps its tool from being called.
_ANY_TOOL = Example(
    (),
    "(An example, with a tool that you do not have.) Which bird is on stamp 12?",
    [Exchange("I need stamp 12.", Call("stamp", {"number": 12}), "colour: green\nbird: heron")],
    'The text says "bird: heron". That answers it.',
    "The bird on stamp 12 is a heron.",
)


def examples_for(tools: Sequence[ToolSpec]) -> list[Example]:
    """Those that call only tools the model has, with the arguments that these take."""
    arguments = {tool.name: set(tool.parameters.get("properties", ())) for tool in tools}

    def fits(example: Example) -> bool:
        calls = [exchange.call for exchange in example.exchanges]
        can_open = "read_file" in arguments or not example.opened
        return can_open and all(call.args.keys() <= arguments.get(call.tool, set()) for call in calls)

    return list(filter(fits, _EXAMPLES)) or ([_ANY_TOOL] if tools else [])
