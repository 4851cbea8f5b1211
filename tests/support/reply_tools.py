"""The tools that the reply cases are written against."""

from react_loop.models.types import ToolSpec

TEXT = {"type": "string"}


def spec(name, /, **properties):
    required = [key for key, schema in properties.items() if "default" not in schema]
    return ToolSpec(name, "", {"type": "object", "properties": properties, "required": required})


TOOLS = [
    spec("search", query=TEXT),
    spec("calculator", expression=TEXT),
    spec("read_file", path=TEXT, limit={"type": "integer", "default": 200}),
    spec("write_file", path=TEXT, content=TEXT),
    spec("shell", command=TEXT),
    spec("now"),
]


def reading(reply):
    """A reply in the form of the cases' `expect`."""
    assert [bool(reply.calls), reply.answer is not None, reply.problem is not None].count(True) == 1
    if reply.calls:
        [call] = reply.calls
        assert call.problem is None
        return {"action": call.tool, "args": call.args}
    return {"repair": True} if reply.problem else {"finish": reply.answer}
