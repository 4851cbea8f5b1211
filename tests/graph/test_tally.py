"""What is remembered from step to step must never outlive the thread that it was read from."""

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from react_loop.nodes.tally import tally_of
from react_loop.state.turn import Turn
from support.agents import agent_with, call, text_of


def step(n, **more):
    return {
        "turn": 1,
        "n": n,
        "action": {"tool": "t", "args": {"n": n}},
        "observation": "x",
        "ok": True,
    } | more


def test_a_tally_that_catches_up_equals_one_read_afresh():
    turn, messages, ledger = Turn(id="a", first_step=1), [], []
    for n, more in enumerate([{}, {"kind": "verify"}, {"failure": "unknown_outcome"}, {"stored": "k"}]):
        messages.append(AIMessage("", id=str(n)))
        ledger.append(step(n, **more))
        running = tally_of(turn, messages, ledger)
        assert running is tally_of(turn, messages, ledger)
        assert running == tally_of(turn, [message.model_copy() for message in messages], ledger)
    assert (running.actions, len(running.doubts), running.has_excerpt) == (2, 1, True)


def test_a_shorter_thread_does_not_see_what_a_longer_one_added():
    turn, messages = Turn(id="a"), [HumanMessage("Go", id="1")]
    tally_of(turn, [*messages, AIMessage("", id="2")], [step(1)])
    tally = tally_of(turn, messages, [])
    assert (tally.message_ids, tally.actions) == ({"1"}, 0)


def test_a_caller_may_reuse_its_messages_under_another_system_message():
    agent, model = agent_with(["Hello.", call("stock", item="nuts"), "230"])
    task = HumanMessage("How many?", id="task")
    agent.invoke({"messages": [SystemMessage("Be terse."), task]})
    agent.invoke({"messages": [SystemMessage("Be warm."), task]})
    assert "Be warm." in text_of(model.prompts[-1])
    assert "Be terse." not in text_of(model.prompts[-1])
