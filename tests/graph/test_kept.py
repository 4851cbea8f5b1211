"""What a turn keeps between steps changes no prompt, and does not pile up."""

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from react_loop.loop.kept import KeptTurns
from support.agents import THREAD, agent_with, call, declared, run, text_of, together


@declared
def page(n: int) -> str:
    return f"page {n}\nUser: code {70000 + n * 13}\n" + "quarry meadow " * 60


def sent(model):
    return [[message.model_dump(exclude={"id"}) for message in prompt] for prompt in model.prompts]


@pytest.mark.parametrize("protocol", ["native", "text"])
def test_prompts_are_the_same_when_nothing_is_kept(protocol, monkeypatch):
    script = [together(call("page", n=n), call("page", n=n + 50)) for n in range(12)]
    script[4:4] = [call("no_such_tool"), ""]
    options = {"limits": {"max_steps": 40, "context_tokens": 4000}, "protocol": protocol}
    with_kept = run([*script, "70013"], [page], **options)["model"]
    monkeypatch.setattr(KeptTurns, "keep", lambda *_: None)
    assert "Earlier work" in text_of(with_kept.prompts[-1])
    assert sent(with_kept) == sent(run([*script, "70013"], [page], **options)["model"])


def test_an_edit_at_a_breakpoint_reaches_the_next_prompt():
    script = [*(call("page", n=n) for n in range(3)), "70013"]
    agent, model = agent_with(script, [page], checkpointer=InMemorySaver(), interrupt_before=["tools"])
    agent.invoke({"messages": HumanMessage("Read.", id="task")}, THREAD)
    agent.invoke(None, THREAD)
    first_result = agent.invoke(None, THREAD)["messages"][2]
    edits = [HumanMessage("Read it all.", id="task"), RemoveMessage(id=first_result.id)]
    agent.update_state(THREAD, {"messages": edits})
    agent.invoke(None, THREAD)
    assert "Read it all." in text_of(model.prompts[-1]) and "page 0" not in text_of(model.prompts[-1])


def test_turns_that_never_end_are_let_go():
    turns = KeptTurns()
    for number in range(1000):
        turns.keep(str(number))
    assert turns.of("999") is turns.of("999")
    assert turns.of("0") is not turns.of("0")
