"""What servers and their callers do to a run, reproduced without a server."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from react_loop import SettingsError
from support.agents import THREAD, agent_with, call, declared


@pytest.mark.parametrize(("second_run", "times"), [("run-1", 1), ("run-2", 2)])
def test_a_run_started_again_from_its_checkpoint_repeats_no_effect(second_run, times):
    paid = []

    def pay() -> str:
        paid.append(1)
        return "Paid."

    script = ["Hello.", *[call("pay"), "Paid."] * 2]
    agent, _ = agent_with(script, [declared(pay, "side_effect")], checkpointer=InMemorySaver())
    agent.invoke({"messages": "Hi"}, THREAD)
    start = agent.get_state(THREAD).config["configurable"]
    for run_id in ("run-1", second_run):
        out = agent.invoke({"messages": "Pay."}, {"configurable": {**start, "run_id": run_id}})
    assert len(paid) == times and [step["observation"] for step in out["steps"]] == ["Paid."]


@pytest.mark.parametrize("edit", [{"model_calls": -9}, {"seconds": -9.0}, {"first_step": 9}, {"number": 0}])
def test_a_turn_whose_counts_were_wound_back_is_refused(edit):
    agent, model = agent_with([call("stock", item="nuts"), "230.", "Hello."], checkpointer=InMemorySaver())
    agent.invoke({"messages": "Nuts?"}, THREAD)
    update = {"react_turn": {"id": "x", "number": 2, "first_step": 1, **edit}}
    with pytest.raises(SettingsError, match="Send a new message"):
        agent.invoke(Command(goto="reason", update=update), THREAD)
    assert len(model.prompts) == 2
    assert agent.invoke({"messages": "Hi"}, THREAD)["report"]["answer"] == "Hello."
