"""Every kind of tool, on LangChain's create_agent and on ours."""

import asyncio
import datetime
import enum
import operator
from dataclasses import dataclass
from typing import Annotated, NotRequired

import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store, get_stream_writer
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

from react_loop import ScriptedModel
from support.agents import STOCK, THREAD, assert_paired, call, stock, text_of, together
from support.parity import ANSWER, ASK, kinds, langchain_agents, on_both, results

pytestmark = on_both


def invoke(agent, mode, *args, **options):
    return asyncio.run(agent.ainvoke(*args, **options)) if mode == "async" else agent.invoke(*args, **options)


def plain(item: str) -> str:
    """Count an item."""
    return STOCK[item]


class Counter(BaseTool):
    name: str = "counter"
    description: str = "Count an item."

    def _run(self, item: str, run_manager=None) -> str:
        return STOCK[item]


class Shelf:
    def count(self, item: str) -> str:
        """Count an item."""
        return STOCK[item]


SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
KINDS = {
    "plain": (plain, "item"),
    "decorated": (tool("decorated")(plain), "item"),
    "counter": (Counter(), "item"),
    "count": (Shelf().count, "item"),
    "one_string": (Tool("one_string", plain, "Count an item."), "__arg1"),
    "json_schema": (
        StructuredTool(name="json_schema", description="-", args_schema=SCHEMA, func=plain),
        "item",
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_kinds_of_tool(create, mode, name):
    given, argument = KINDS[name]
    out = invoke(create([call(name, **{argument: "bolts"}), ANSWER], [given]), mode, ASK)
    assert kinds(out) == ["human", "ai", "tool", "ai"]
    assert [(m.name, m.content, m.status) for m in results(out)] == [(name, STOCK["bolts"], "success")]
    assert out["messages"][-1].content == ANSWER


@pytest.mark.filterwarnings("ignore:.*beta")
def test_a_runnable_as_a_tool(create):
    counter = RunnableLambda(lambda given: STOCK[given["item"]]).as_tool(
        name="counter", arg_types={"item": str}
    )
    assert (
        results(create([call("counter", item="bolts"), ANSWER], [counter]).invoke(ASK))[0].text
        == STOCK["bolts"]
    )


async def test_an_async_tool_runs_on_the_callers_loop(create):
    async def where() -> str:
        """Name the loop."""
        return str(id(asyncio.get_running_loop()))

    out = await create([call("where"), "Done."], [where]).ainvoke(ASK)
    assert results(out)[0].text == str(id(asyncio.get_running_loop()))


class Size(enum.Enum):
    SMALL = "small"


class Line(BaseModel):
    item: str
    count: int = Field(gt=0)


def test_arguments_arrive_typed(create):
    seen = []

    def order(lines: list[Line], size: Size, due: datetime.date, note: str | None = None, rush: bool = False):
        """Order."""
        seen.append((lines, size, due, note, rush))

    script = [call("order", lines=[{"item": "nuts", "count": "2"}], size="small", due="2031-01-02"), "Done."]
    create(script, [order]).invoke(ASK)
    assert seen == [([Line(item="nuts", count=2)], Size.SMALL, datetime.date(2031, 1, 2), None, False)]


IMAGE = [{"type": "text", "text": "a bin"}, {"type": "image", "base64": "aGk=", "mime_type": "image/png"}]


@pytest.mark.parametrize(
    ("value", "content"),
    [
        ({"螺栓": 1}, '{"螺栓": 1}'),
        (7, "7"),
        (None, "null"),
        ("", ""),
        ([1, 2], "[1, 2]"),
        (Line(item="a", count=1), "item='a' count=1"),
        (IMAGE, IMAGE),
    ],
)
def test_results_become_the_same_content(create, value, content):
    give = tool("give", description="-")(lambda: value)
    assert results(create([call("give"), "Done.", "Done."], [give]).invoke(ASK))[0].content == content


class Frame:
    """Like a data frame, it cannot be serialised."""


@pytest.mark.parametrize("artifact", [{"rows": [1, 2]}, Line(item="a", count=1), Frame(), (1, b"x")])
def test_an_artifact_reaches_the_caller_and_not_the_model(create, artifact):
    table = tool("table", description="-", response_format="content_and_artifact")(
        lambda: ("2 rows", artifact)
    )
    model = ScriptedModel([call("table"), "2 rows."])
    [result] = results(create(model, [table]).invoke(ASK))
    assert (result.content, result.artifact) == ("2 rows", artifact)
    assert "2 rows" in text_of(model.prompts[1])


def test_a_tool_may_build_its_own_message(create):
    def own(call_id: Annotated[str, InjectedToolCallId]) -> ToolMessage:
        """-"""
        return ToolMessage("no stock", tool_call_id=call_id, status="error", artifact=[1])

    [result] = results(create([call("own"), "None.", "None.", "None."], [own]).invoke(ASK))
    assert (result.content, result.status, result.artifact) == ("no stock", "error", [1])


def test_a_handled_tool_error_goes_to_the_model(create):
    def fail() -> str:
        raise ToolException("shelf jammed")

    failing = StructuredTool.from_function(fail, description="-", handle_tool_error=True)
    [result] = results(create([call("fail"), *["It failed."] * 3], [failing]).invoke(ASK))
    assert (result.content, result.status) == ("shelf jammed", "error")


@pytest.mark.parametrize("wrong", [call("stock"), call("missing", item="bolts")])
def test_the_model_may_mend_a_wrong_call(create, wrong):
    out = create([wrong, call("stock", item="bolts"), ANSWER], [stock]).invoke(ASK)
    assert_paired(out["messages"])
    assert out["messages"][-1].content == ANSWER


def test_parallel_calls_are_answered_in_order(create, mode):
    script = [together(call("plain", item="bolts"), call("plain", item="nuts")), ANSWER]
    out = invoke(create(script, [plain]), mode, ASK)
    assert kinds(out) == ["human", "ai", "tool", "tool", "ai"]
    assert [m.content for m in results(out)] == [STOCK["bolts"], STOCK["nuts"]]


direct = tool("direct", return_direct=True)(plain)


def test_return_direct_ends_on_the_tools_message(create, mode):
    out = invoke(create([call("direct", item="bolts")], [direct]), mode, ASK)
    assert kinds(out) == ["human", "ai", "tool"] and out["messages"][-1].content == STOCK["bolts"]


@pytest.mark.parametrize("names", [("direct", "plain"), ("plain", "direct"), ("direct", "direct")])
def test_return_direct_needs_every_call_of_the_reply_to_be_direct(create, names):
    script = [together(call(names[0], item="bolts"), call(names[1], item="nuts")), ANSWER]
    out = create(script, [direct, plain]).invoke(ASK)
    assert out["messages"][-1].content == (ANSWER if "plain" in names else STOCK["nuts"])


@dataclass
class User:
    name: str


class Cart(langchain_agents.AgentState):
    items: Annotated[list[str], operator.add]
    owner: NotRequired[str]


def test_everything_that_can_be_injected(create, mode):
    seen = {}

    def look(
        state: Annotated[dict, InjectedState],
        owner: Annotated[str, InjectedState("owner")],
        store: Annotated[BaseStore, InjectedStore()],
        call_id: Annotated[str, InjectedToolCallId],
        config: RunnableConfig,
        runtime: ToolRuntime[User],
    ) -> str:
        """-"""
        seen.update(owner=owner, last=state["messages"][-1].type, shelf=config["configurable"]["shelf"])
        seen.update(same_id=call_id == runtime.tool_call_id, stores={store, runtime.store, get_store()})
        seen.update(users=[runtime.context, get_runtime().context], tools=[t.name for t in runtime.tools])
        return "seen"

    store = InMemoryStore()
    agent = create(
        [call("look"), "Done."], [look, stock], state_schema=Cart, context_schema=User, store=store
    )
    invoke(agent, mode, {**ASK, "owner": "ann"}, {"configurable": {"shelf": 3}}, context={"name": "ann"})
    assert seen == {
        "owner": "ann",
        "last": "ai",
        "shelf": 3,
        "same_id": True,
        "stores": {store},
        "users": [User("ann")] * 2,
        "tools": ["look", "stock"],
    }


@pytest.mark.filterwarnings("ignore:Pydantic serializer")
@pytest.mark.parametrize("context", [None, {"tenant": "north", "tools": 3}, User("ann")])
def test_context_without_a_schema_arrives_as_it_was_given(create, context):
    seen = []

    def look(runtime: ToolRuntime) -> str:
        """-"""
        seen.append(runtime.context)
        return "seen"

    create([call("look"), "Done."], [look]).invoke(ASK, context=context)
    assert seen == [context]


def add(item: str, runtime: ToolRuntime) -> Command:
    """Add to the cart."""
    message = ToolMessage(f"added {item}", tool_call_id=runtime.tool_call_id)
    return Command(update={"items": [item], "messages": [message]})


def test_commands_update_state_through_its_reducers(create, mode):
    script = [
        together(call("add", item="nuts"), call("add", item="bolts")),
        "Added.",
        call("add", item="pins"),
        "Ok.",
    ]
    agent = create(script, [add], state_schema=Cart, checkpointer=InMemorySaver())
    out = invoke(agent, mode, {**ASK, "items": ["glue"]}, THREAD)
    assert out["items"] == ["glue", "nuts", "bolts"]
    assert [m.content for m in results(out)] == ["added nuts", "added bolts"]
    assert invoke(agent, mode, ASK, THREAD)["items"] == ["glue", "nuts", "bolts", "pins"]


def test_a_tool_may_return_several_commands(create):
    def both(runtime: ToolRuntime) -> list:
        """-"""
        return [Command(update={"items": ["glue"]}), add("nuts", runtime)]

    out = create([call("both"), "Added."], [both], state_schema=Cart).invoke(ASK)
    assert out["items"] == ["glue", "nuts"] and results(out)[0].content == "added nuts"


def test_a_command_may_add_a_message_after_its_result(create):
    def show(runtime: ToolRuntime) -> Command:
        """-"""
        added = [ToolMessage("see below", tool_call_id=runtime.tool_call_id), HumanMessage("A picture.")]
        return Command(update={"messages": added})

    model = ScriptedModel([call("show"), "A picture."])
    assert_paired(create(model, [show]).invoke(ASK)["messages"])
    assert "A picture." in text_of(model.prompts[1])


def test_a_tool_writes_to_the_custom_stream(create):
    def work(runtime: ToolRuntime) -> str:
        """-"""
        runtime.stream_writer({"done": 1})
        get_stream_writer()("two")
        return "worked"

    assert list(create([call("work"), "Done."], [work]).stream(ASK, stream_mode="custom")) == [
        {"done": 1},
        "two",
    ]


@pytest.mark.parametrize("effect", ["read_only", "side_effect"])
def test_a_tools_own_interrupts_pause_the_run(create, mode, effect):
    def ask_twice() -> str:
        return f"{interrupt('colour?')} {interrupt('size?')}"

    asking = StructuredTool.from_function(ask_twice, description="-", metadata={"effect": effect})
    agent = create([call("ask_twice"), "Red and small."], [asking], checkpointer=InMemorySaver())
    assert invoke(agent, mode, ASK, THREAD)["__interrupt__"][0].value == "colour?"
    assert invoke(agent, mode, Command(resume="red"), THREAD)["__interrupt__"][0].value == "size?"
    assert results(invoke(agent, mode, Command(resume="small"), THREAD))[0].content == "red small"
