"""Approval and breakpoints, on LangChain's create_agent and on ours."""

from contextlib import suppress

import pytest
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from support.agents import THREAD, assert_paired, call, together
from support.parity import ASK, kinds, on_both, results

pytestmark = on_both
APPROVE = {"type": "approve"}
SEND = call("send", to="ann")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def mailer(create, sent):
    def send(to: str) -> str:
        """Send the mail."""
        sent.append(to)
        return f"sent to {to}"

    def build(first=SEND, **options):
        return create([first, *["Finished."] * 3], [send], **{"checkpointer": InMemorySaver(), **options})

    return build


def decide(agent, *decisions):
    return agent.invoke(Command(resume={"decisions": list(decisions)}), THREAD)


def test_the_request_has_the_same_payload(mailer, sent):
    [pause] = mailer(interrupt_on={"send": True}).invoke(ASK, THREAD)["__interrupt__"]
    description = "Tool execution requires approval\n\nTool: send\nArgs: {'to': 'ann'}"
    assert pause.value == {
        "action_requests": [{"name": "send", "args": {"to": "ann"}, "description": description}],
        "review_configs": [
            {"action_name": "send", "allowed_decisions": ["approve", "edit", "reject", "respond"]}
        ],
    }
    assert not sent


@pytest.mark.parametrize(
    ("decision", "recipients", "status", "text"),
    [
        (APPROVE, ["ann"], "success", "sent to ann"),
        (
            {"type": "edit", "edited_action": {"name": "send", "args": {"to": "bob"}}},
            ["bob"],
            "success",
            "to bob",
        ),
        ({"type": "reject", "message": "Not today."}, [], "error", "Not today."),
        ({"type": "reject"}, [], "error", "send"),
        ({"type": "respond", "message": "I told her."}, [], "success", "I told her."),
    ],
)
def test_decisions(mailer, sent, decision, recipients, status, text):
    agent = mailer(interrupt_on={"send": True})
    agent.invoke(ASK, THREAD)
    out = decide(agent, decision)
    assert sent == recipients and kinds(out) == ["human", "ai", "tool", "ai"]
    assert results(out)[0].status == status and text in results(out)[0].text


@pytest.mark.parametrize("rejected", [0, 1])
def test_one_pause_covers_the_calls_of_a_reply(mailer, sent, rejected):
    agent = mailer(together(SEND, call("send", to="bob")), interrupt_on={"send": True})
    assert len(agent.invoke(ASK, THREAD)["__interrupt__"][0].value["action_requests"]) == 2
    out = decide(agent, *({"type": "reject"} if n == rejected else APPROVE for n in range(2)))
    assert sent == [["bob"], ["ann"]][rejected]
    assert_paired(out["messages"])


@pytest.mark.parametrize(
    "resume", ["yes", {"decisions": []}, {"decisions": [{"type": "edit"}]}, {"type": "approve"}]
)
def test_an_invalid_resume_runs_nothing(mailer, sent, resume):
    agent = mailer(interrupt_on={"send": {"allowed_decisions": ["approve", "reject"]}})
    agent.invoke(ASK, THREAD)
    with suppress(TypeError, ValueError, KeyError):  # LangChain raises, and we ask again
        agent.invoke(Command(resume=resume), THREAD)
    assert not sent


def test_a_resume_may_name_its_interrupt(mailer, sent):
    agent = mailer(interrupt_on={"send": True})
    [pause] = agent.invoke(ASK, THREAD, version="v2").interrupts
    assert agent.get_state(THREAD).interrupts == (pause,)
    agent.invoke(Command(resume={pause.id: {"decisions": [APPROVE]}}), THREAD)
    assert sent == ["ann"]


def test_a_pause_shows_in_the_updates_stream(mailer):
    rule = {"allowed_decisions": ["approve"], "description": lambda call, state, runtime: call["args"]["to"]}
    *_, last = mailer(interrupt_on={"send": rule}).stream(ASK, THREAD, stream_mode="updates")
    assert last["__interrupt__"][0].value["action_requests"][0]["description"] == "ann"


@pytest.mark.parametrize(("to", "pauses"), [("ann", False), ("everyone", True)])
def test_when_picks_the_calls_that_pause(mailer, to, pauses):
    rule = {
        "allowed_decisions": ["approve"],
        "when": lambda request: request.tool_call["args"]["to"] != "ann",
    }
    out = mailer(call("send", to=to), interrupt_on={"send": rule}).invoke(ASK, THREAD)
    assert ("__interrupt__" in out) is pauses


def test_a_nested_agent_pauses_its_parent(mailer, sent):
    graph = StateGraph(MessagesState).add_node(
        "mailer", mailer(interrupt_on={"send": True}, checkpointer=None)
    )
    parent = graph.add_edge(START, "mailer").compile(InMemorySaver())
    assert parent.invoke(ASK, THREAD)["__interrupt__"] and not sent
    assert kinds(decide(parent, APPROVE)) == ["human", "ai", "tool", "ai"] and sent == ["ann"]


@pytest.mark.parametrize("at_build", [True, False])
@pytest.mark.parametrize(
    ("where", "so_far"),
    [
        ({"interrupt_before": ["tools"]}, ["human", "ai"]),
        ({"interrupt_after": ["tools"]}, ["human", "ai", "tool"]),
        ({"interrupt_before": ["model"]}, ["human"]),
        ({"interrupt_after": ["model"]}, ["human", "ai"]),
    ],
)
def test_breakpoints(mailer, sent, where, so_far, at_build):
    agent = mailer(**where) if at_build else mailer()
    assert kinds(agent.invoke(ASK, THREAD, **({} if at_build else where))) == so_far
    assert len(sent) == so_far.count("tool")
    while agent.get_state(THREAD).next:
        agent.invoke(None, THREAD)
    assert sent == ["ann"] and kinds(agent.get_state(THREAD).values) == ["human", "ai", "tool", "ai"]


def test_a_call_edited_at_a_breakpoint_runs_as_edited(mailer, sent):
    agent = mailer(interrupt_before=["tools"])
    asking = agent.invoke(ASK, THREAD)["messages"][-1]
    edited = asking.model_copy(update={"tool_calls": [{**asking.tool_calls[0], "args": {"to": "bob"}}]})
    agent.update_state(THREAD, {"messages": [edited]})
    agent.invoke(None, THREAD)
    assert sent == ["bob"]


def test_a_call_answered_at_a_breakpoint_is_not_run(mailer, sent):
    agent = mailer(interrupt_before=["tools"])
    call_id = agent.invoke(ASK, THREAD)["messages"][-1].tool_calls[0]["id"]
    agent.update_state(
        THREAD, {"messages": [ToolMessage("I told her.", tool_call_id=call_id)]}, as_node="tools"
    )
    out = agent.invoke(None, THREAD)
    assert not sent and kinds(out) == ["human", "ai", "tool", "ai"] and results(out)[0].text == "I told her."
