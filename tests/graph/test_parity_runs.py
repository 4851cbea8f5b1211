"""Inputs, threads, structured output, streams and nesting, on LangChain's create_agent and on ours."""

import operator
from dataclasses import dataclass
from typing import Annotated, NotRequired

import pytest
from langchain_core.callbacks import UsageMetadataCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from react_loop import ScriptedModel
from support.agents import STOCK, THREAD, call, stock, text_of
from support.endpoint import Endpoint, calls
from support.parity import ANSWER, ASK, kinds, langchain_agents, on_both, results

pytestmark = on_both
LOOK_UP = [call("stock", item="bolts"), ANSWER]
strategies = langchain_agents.structured_output
PICTURE = [{"type": "text", "text": "Hi"}, {"type": "image", "base64": "aGk=", "mime_type": "image/png"}]


@pytest.mark.parametrize(
    "messages",
    [
        "Hi",
        ["Hi"],
        ("user", "Hi"),
        [("human", "Hi")],
        {"role": "user", "content": "Hi"},
        [{"type": "human", "content": "Hi"}],
        HumanMessage("Hi"),
        [HumanMessage(PICTURE)],
    ],
)
def test_input_forms(create, messages):
    model = ScriptedModel(["Hello."])
    out = create(model).invoke({"messages": messages, "unknown": 1})
    assert [(m.type, m.text) for m in out["messages"]] == [("human", "Hi"), ("ai", "Hello.")]
    assert all(m.id for m in out["messages"]) and model.prompts[0][-1].content == out["messages"][0].content


@pytest.mark.parametrize("prompt", ["Be brief.", SystemMessage("Be brief.")])
def test_the_system_prompt_reaches_the_model_and_not_the_thread(create, prompt):
    model = ScriptedModel(["Hello."])
    out = create(model, system_prompt=prompt).invoke({"messages": [("system", "Be kind."), ("user", "Hi")]})
    assert model.prompts[0][0].text.startswith("Be brief.") and "Be kind." in text_of(model.prompts[0])
    assert kinds(out) == ["system", "human", "ai"]


def test_a_system_prompt_keeps_its_cache_markers(create):
    block = {"type": "text", "text": "A long manual.", "cache_control": {"type": "ephemeral"}}
    model = ScriptedModel(["Hello."])
    create(model, system_prompt=SystemMessage([block])).invoke(ASK)
    assert model.prompts[0][0].content[0] == block


def test_history_passed_back_in_continues(create):
    model = ScriptedModel([*LOOK_UP, "In bin C."])
    agent = create(model, [stock])
    out = agent.invoke({"messages": [*agent.invoke(ASK)["messages"], HumanMessage("Where?")]})
    assert kinds(out) == ["human", "ai", "tool", "ai", "human", "ai"]
    assert STOCK["bolts"] in text_of(model.prompts[-1])


def test_the_output_may_be_passed_back_whole(create):
    agent = create(LOOK_UP * 2, [stock])
    out = agent.invoke(ASK)
    out["messages"].append(HumanMessage("Again?"))
    assert len(agent.invoke(out)["messages"]) == 8


def test_threads_keep_their_own_turns(create):
    agent = create([*LOOK_UP, "In bin C.", "Hello."], [stock], checkpointer=InMemorySaver())
    agent.invoke(ASK, THREAD)
    out = agent.invoke({"messages": "Where?"}, THREAD)
    assert kinds(out) == ["human", "ai", "tool", "ai", "human", "ai"]
    assert agent.get_state(THREAD).values["messages"] == out["messages"] and not agent.get_state(THREAD).next
    assert len(agent.invoke({"messages": "Hi"}, {"configurable": {"thread_id": "other"}})["messages"]) == 2


@pytest.mark.parametrize("everything", [False, True])
def test_a_thread_can_be_trimmed(create, everything):
    model = ScriptedModel([*LOOK_UP, "Hello."])
    agent = create(model, [stock], checkpointer=InMemorySaver())
    ids = [message.id for message in agent.invoke(ASK, THREAD)["messages"]]
    removals = [RemoveMessage(id=id) for id in ([REMOVE_ALL_MESSAGES] if everything else ids)]
    agent.update_state(THREAD, {"messages": removals})
    assert kinds(agent.invoke({"messages": "Hi"}, THREAD)) == ["human", "ai"]
    assert "4417" not in text_of(model.prompts[-1])


def test_a_new_thread_can_be_seeded(create):
    agent = create(["Ann."], checkpointer=InMemorySaver())
    agent.update_state(THREAD, {"messages": [HumanMessage("I am Ann."), AIMessage("Hello.")]})
    assert kinds(agent.invoke({"messages": "Who am I?"}, THREAD)) == ["human", "ai", "human", "ai"]


async def test_batches(create):
    agent, inputs = create(lambda prompt: prompt[-1].text.upper()), [{"messages": word} for word in "abc"]
    for outs in (agent.batch(inputs), await agent.abatch(inputs)):
        assert [out["messages"][-1].content for out in outs] == ["A", "B", "C"]


def test_the_name_is_on_the_graph_its_messages_and_its_stream(create):
    agent = create(LOOK_UP * 2, [stock], name="clerk")
    assert agent.name == "clerk"
    assert [m.name for m in agent.invoke(ASK)["messages"] if m.type == "ai"] == ["clerk", "clerk"]
    assert {metadata["lc_agent_name"] for _, metadata in agent.stream(ASK, stream_mode="messages")} == {
        "clerk"
    }


def test_a_real_client_reports_usage_and_keeps_its_options(create):
    usage = UsageMetadataCallbackHandler()
    with Endpoint([calls(("stock", {"item": "bolts"})), ANSWER]) as endpoint:
        out = create(endpoint.model().bind(seed=7), [stock]).invoke(ASK, {"callbacks": [usage]})
    spent = sum(m.usage_metadata["total_tokens"] for m in out["messages"] if m.type == "ai")
    assert usage.usage_metadata["test-model"]["total_tokens"] == spent
    assert out["messages"][-1].response_metadata["finish_reason"] == "stop"


class Count(BaseModel):
    count: int


@dataclass
class CountData:
    count: int


class CountDict(TypedDict):
    count: int


class Unknown(BaseModel):
    why: str


COUNT_SCHEMA = {"title": "Counted", "type": "object", "properties": {"count": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("response_format", "name", "expected"),
    [
        (Count, "Count", Count(count=4417)),
        (CountData, "CountData", CountData(4417)),
        (CountDict, "CountDict", {"count": 4417}),
        (COUNT_SCHEMA, "Counted", {"count": 4417}),
        (strategies.ToolStrategy(Count), "Count", Count(count=4417)),
        (strategies.ToolStrategy(Unknown | Count), "Count", Count(count=4417)),
        (strategies.AutoStrategy(Count), "Count", Count(count=4417)),
    ],
)
def test_structured_output(create, response_format, name, expected):
    agent = create([LOOK_UP[0], call(name, count=4417)], [stock], response_format=response_format)
    assert agent.invoke(ASK)["structured_response"] == expected


def test_structured_output_written_as_json(create):
    agent = create(['{"count": 4417}'], response_format=strategies.ProviderStrategy(Count))
    assert agent.invoke(ASK)["structured_response"] == Count(count=4417)


def test_invalid_structured_output_is_asked_for_again_and_each_turn_has_its_own(create):
    script = [call("Count", count="many"), call("Count", count=1), LOOK_UP[0], call("Count", count=4417)]
    agent = create(script, [stock], response_format=Count, checkpointer=InMemorySaver())
    assert agent.invoke(ASK, THREAD)["structured_response"] == Count(count=1)
    assert agent.invoke(ASK, THREAD)["structured_response"] == Count(count=4417)


def test_there_is_no_structured_response_unless_asked_for(create):
    assert "structured_response" not in create(["Hello."]).invoke(ASK)


def test_private_state_stays_private(create):
    class State(langchain_agents.AgentState):
        hidden: NotRequired[Annotated[str, langchain_agents.middleware.types.OmitFromOutput]]
        role: NotRequired[Annotated[str, langchain_agents.middleware.types.OmitFromInput]]

    out = create(["Hello."], state_schema=State).invoke({**ASK, "hidden": "x", "role": "admin"})
    assert not {"hidden", "role"} & out.keys()


def test_values_stream_every_message_once(create):
    states = list(create(LOOK_UP, [stock]).stream(ASK, stream_mode="values"))
    assert [state["messages"][-1].type for state in states] == ["human", "ai", "tool", "ai"]


def test_updates_hold_every_message_once(create):
    updates = create(LOOK_UP, [stock]).stream(ASK, stream_mode="updates")
    added = [m for chunk in updates for update in chunk.values() for m in update.get("messages", ())]
    assert [message.type for message in added] == ["ai", "tool", "ai"]


async def test_tokens_stream_once(create):
    agent = create(LOOK_UP * 2, [stock])
    for pairs in (
        list(agent.stream(ASK, stream_mode="messages")),
        [pair async for pair in agent.astream(ASK, stream_mode="messages")],
    ):
        texts = [message.text for message, _ in pairs if message.text]
        assert texts == [STOCK["bolts"], "There", " are", " 4417", " bolts."]
        assert [c["name"] for m, _ in pairs for c in getattr(m, "tool_call_chunks", ())] == ["stock"]


@pytest.mark.parametrize("modes", [["updates", "messages"], ["values", "debug"], ["tasks", "checkpoints"]])
def test_several_modes_at_once(create, modes):
    agent = create(LOOK_UP, [stock], checkpointer=InMemorySaver())
    assert {mode for mode, _ in agent.stream(ASK, THREAD, stream_mode=modes)} == set(modes)


def test_the_tools_stream(create):
    events = list(create(LOOK_UP, [stock]).stream(ASK, stream_mode="tools"))
    assert [event["event"] for event in events] == ["tool-started", "tool-finished"]
    assert events[0]["tool_name"] == "stock" and events[0]["tool_call_id"] == events[1]["tool_call_id"]


def test_version_two_outputs(create):
    agent = create(LOOK_UP * 2, [stock])
    out = agent.invoke(ASK, version="v2")
    assert out.value["messages"][-1].content == ANSWER and not out.interrupts
    parts = list(agent.stream(ASK, stream_mode=["messages", "values"], version="v2"))
    assert parts[-1]["type"] == "values" and parts[-1]["data"]["messages"][-1].content == ANSWER


async def test_events(create):
    events = [event async for event in create(LOOK_UP, [stock]).astream_events(ASK, version="v2")]

    def data(kind):
        return [event["data"] for event in events if event["event"] == kind]

    assert [item["input"] for item in data("on_tool_start")] == [{"item": "bolts"}]
    assert [item["output"].content for item in data("on_tool_end")] == [STOCK["bolts"]]
    assert "".join(item["chunk"].text for item in data("on_chat_model_stream")) == ANSWER
    assert events[-1]["data"]["output"]["messages"][-1].content == ANSWER


@pytest.mark.filterwarnings("ignore")
def test_version_three_events(create):
    stream = create(LOOK_UP, [stock]).stream_events(ASK, version="v3")
    assert "".join("".join(message.text) for message in stream.messages) == ANSWER
    assert stream.output["messages"][-1].text == ANSWER


def around(*agents, state=MessagesState, **options):
    graph = StateGraph(state).add_sequence([(f"agent{n}", agent) for n, agent in enumerate(agents)])
    return graph.add_edge(START, "agent0").compile(**options)


def test_agents_as_nodes_of_a_graph(create):
    first, second = create([*LOOK_UP, "Hello."], [stock]), create(["Agreed.", "Hello too."])
    graph = around(first, second, checkpointer=InMemorySaver())
    assert kinds(graph.invoke(ASK, THREAD)) == ["human", "ai", "tool", "ai", "ai"]
    assert [m.text for m in graph.invoke({"messages": "Hi"}, THREAD)["messages"][5:]] == [
        "Hi",
        "Hello.",
        "Hello too.",
    ]


def test_a_nested_agent_streams_its_tokens(create):
    parts = around(create(LOOK_UP, [stock])).stream(ASK, stream_mode="messages", subgraphs=True)
    assert "".join(message.text for _, (message, _) in parts if message.type != "tool") == ANSWER


def test_a_nested_agent_has_room_for_many_steps(create):
    script = [*(call("echo", n=n) for n in range(9)), "Done."]

    def echo(n: int) -> str:
        """-"""
        return "abcdefghi"[n] * 5

    assert len(results(around(create(script, [echo])).invoke(ASK))) == 9


def test_a_parents_own_state_is_left_alone(create):
    class State(MessagesState):
        steps: Annotated[list[str], operator.add]
        report: str

    out = around(create(LOOK_UP, [stock]), state=State).invoke({**ASK, "steps": ["plan"], "report": "mine"})
    assert out["messages"][-1].content == ANSWER and out["steps"][0] == "plan"


def test_an_agent_as_a_tool_of_another(create):
    inner = create(LOOK_UP, [stock], interrupt_on={"stock": True})

    def ask_clerk(question: str) -> str:
        """Ask the clerk."""
        return inner.invoke({"messages": question})["messages"][-1].text

    outer = create([call("ask_clerk", question="Bolts?"), ANSWER], [ask_clerk], checkpointer=InMemorySaver())
    assert outer.invoke(ASK, THREAD)["__interrupt__"][0].value["action_requests"][0]["name"] == "stock"
    out = outer.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert [result.content for result in results(out)] == [ANSWER]


def test_a_tool_hands_off_to_another_node(create):
    def hand_off(runtime: ToolRuntime) -> Command:
        """-"""
        messages = [*runtime.state["messages"], ToolMessage("moved", tool_call_id=runtime.tool_call_id)]
        return Command(goto="expert", update={"messages": messages}, graph=Command.PARENT)

    graph = StateGraph(MessagesState).add_edge(START, "front")
    graph.add_node("front", create([call("hand_off")], [hand_off]), destinations=("expert",))
    out = graph.add_node("expert", create(["Expert here."])).compile(InMemorySaver()).invoke(ASK, THREAD)
    assert kinds(out) == ["human", "ai", "tool", "ai"] and out["messages"][-1].text == "Expert here."
