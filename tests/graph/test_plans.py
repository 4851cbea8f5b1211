import json
import threading
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from react_loop import Context, SettingsError
from support.agents import THREAD, agent_with, assert_paired, call, declared, run, stock, text_of


def plan(*parts):
    named = [
        {**p, "id": f"x{p['task']}", "needs": [f"x{need}" for need in p.get("needs", ())]} for p in parts
    ]
    return json.dumps({"parts": named})


def team(final, plans=(), tool="stock", lie=None, first=None):
    """A model for the parent and its sub-agents, whose tasks are single words."""
    plans = iter(plans)

    def model(prompt):
        if prompt[0].text.startswith("Break the task"):
            return next(plans)
        task, observed = prompt[1].text.split("\n")[0], [m.text for m in prompt if m.type == "tool"]
        if " " in task:
            return first if first and not observed else final
        if task == "crash":
            raise ValueError("the endpoint is gone")
        return (lie or observed[0].split("\n")[1]) if observed else call(tool, item=task)

    return model


def tasks_of(out):
    return [step["action"]["args"]["tasks"][0] for step in out["steps"]]


def test_parts_run_in_order_and_evidence_leads_through(mode):
    parts = plan(
        {"task": "bolts", "needs": ["nuts"]}, {"task": "nuts"}, {"task": "rivets", "risky": True, "cost": 5}
    )
    out = run(team("4417 bolts", [parts]), plan=True, mode=mode)
    report = out["report"]
    assert tasks_of(out) == [part["task"] for part in report["plan"]] == ["rivets", "nuts", "bolts"]
    (evidence,) = report["evidence"]
    assert (report["status"], evidence["step"], evidence["via"]) == ("backed", 3, [1])
    assert evidence["quote"] in out["steps"][2]["observation"]
    assert [len(step["sub"]["steps"]) for step in out["steps"]] == [1, 1, 1]
    assert report["usage"]["model_calls"] == 8
    briefed = next(p for p in out["model"].prompts if p[1].text.startswith("bolts"))
    assert "230 nuts" in text_of(briefed) and "98 rivets" not in text_of(briefed)
    assert_paired(out["messages"])


def test_a_cyclic_plan_is_rejected_and_asked_for_again():
    cyclic = plan({"task": "nuts", "needs": ["bolts"]}, {"task": "bolts", "needs": ["nuts"]})
    out = run(team("230", [cyclic, plan({"task": "nuts"}, {"task": "bolts"})]), plan=True)
    assert "rejected" in text_of(out["model"].prompts[1])
    assert tasks_of(out) == ["nuts", "bolts"]
    assert "No usable plan" in run(team("Hello.", [cyclic, cyclic]), plan=True)["report"]["notices"][0]


def test_a_failed_part_sinks_nothing_else_and_leads_to_a_new_plan():
    first = plan({"task": "crash"}, {"task": "nuts"}, {"task": "bolts", "needs": ["crash"]})
    out = run(team("230 nuts, 4417 bolts", [first, plan({"task": "bolts"})]), plan=True)
    assert [(task, step["ok"]) for task, step in zip(tasks_of(out), out["steps"], strict=True)] == [
        ("crash", False),
        ("nuts", True),
        ("bolts", True),
    ]
    assert any("the endpoint is gone" in gap for gap in out["report"]["gaps"])


def test_a_sub_agents_unbacked_claim_stays_unbacked():
    model = team("9999 bolts", lie="9999 bolts", first=call("delegate", tasks=["bolts"]))
    report = run(model, delegate=True, limits={"max_reflections": 0})["report"]
    assert report["status"] == "unbacked"


def test_delegated_tasks_run_at_once_within_width_and_total(mode):
    together = threading.Barrier(2, timeout=30)

    def look(item: str) -> str:
        together.wait()
        return f"{item} is in stock"

    model = team("Four were looked up.", tool="look", first=call("delegate", tasks=list("abcde")))
    out = run(model, [declared(look)], delegate=True, limits={"max_width": 2, "max_parts": 4}, mode=mode)
    assert [step["ok"] for step in out["steps"]] == [True] * 4 + [False]
    assert sum("delegate" in offered for offered in out["model"].offered_tools) == 2
    assert_paired(out["messages"])


def test_two_sub_agents_never_write_at_once(mode):
    writing, most = [], []

    def write(item: str) -> str:
        writing.append(item)
        time.sleep(0.05)
        most.append(len(writing))
        writing.remove(item)
        return f"wrote {item}"

    model = team("Done.", tool="write", first=call("delegate", tasks=list("abc")))
    run(model, [declared(write, "side_effect")], delegate=True, mode=mode)
    assert most == [1, 1, 1]


def test_a_plan_resumes_midway_without_redoing_work(tmp_path):
    seen = []

    def look(item: str) -> str:
        seen.append(item)
        if seen == ["a", "b"]:
            raise KeyboardInterrupt
        return f"{item} weighs {ord(item)}"

    model = team("97 and 98", [plan({"task": "a"}, {"task": "b", "needs": ["a"]})], tool="look")
    agent, scripted = agent_with(model, [declared(look)], plan=True, checkpointer=tmp_path / "db")
    with pytest.raises(KeyboardInterrupt):
        agent.invoke({"messages": "weigh both"}, THREAD)
    out = agent.invoke(None, THREAD)
    assert (seen, out["report"]["status"], len(scripted.prompts)) == (["a", "b", "b"], "backed", 6)


def test_sub_agents_obey_approval_and_stay_out_of_the_chat():
    model = team("230 nuts", first=call("delegate", tasks=["nuts", "bolts"]))
    agent, _ = agent_with(model, delegate=True, interrupt_on={"stock": True}, checkpointer=InMemorySaver())
    pauses = agent.invoke({"messages": "count both"}, THREAD)["__interrupt__"]
    answers = {pause.id: {"decisions": [{"type": "approve"}]} for pause in pauses}
    chat = [
        m.text
        for m, _ in agent.stream(Command(resume=answers), THREAD, stream_mode="messages")
        if m.type != "tool"
    ]
    assert (len(pauses), "".join(chat)) == (2, "230 nuts")


def test_a_lesson_reaches_the_same_users_next_thread_only():
    store = InMemoryStore()

    def prompt_for(user, task, script=("Hello.",)):
        agent, model = agent_with(script, [stock], memory=True, store=store)
        out = agent.invoke({"messages": task}, context=Context(user_id=user))
        return text_of(model.prompts[0]), out["report"]

    lesson = "Copy every digit; mail ann@example.org if unsure."
    prompt_for("ann", "How many bolts are in stock?", [call("stock", item="bolts"), "441", lesson, "4417"])
    recalled, _ = prompt_for("ann", "Count the bolts in stock.")
    assert "Copy every digit" in recalled and "ann@example.org" not in recalled
    assert "Copy every digit" not in prompt_for("an", "Count the bolts in stock.")[0]
    assert "Copy every digit" not in prompt_for("ann", "Write a poem about rain.")[0]
    script = [call("stock", item="nuts"), "4417", "lesson", "4417"]
    assert prompt_for("ann", "Count the bolts in stock.", script)[1]["status"] == "unbacked"


def test_memory_needs_a_store():
    with pytest.raises(SettingsError, match="store="):
        run(["hi"], memory=True)


@pytest.fixture
def dying_payment():
    paid = []

    def pay(item: str) -> str:
        paid.append(item)
        if paid == ["a", "b"]:
            raise KeyboardInterrupt
        return f"paid {item}"

    return declared(pay, "side_effect"), paid


@pytest.mark.parametrize("then", [None, {"messages": "pay them again"}])
@pytest.mark.parametrize("planned", [False, True])
def test_a_sub_agents_unknown_outcome_is_recorded_and_binds_the_next(dying_payment, planned, then):
    pay, paid = dying_payment
    plans = [
        plan({"task": "a"}, {"task": "b", "needs": ["a"]}),
        plan({"task": "b"}, {"task": "x", "needs": ["b"]}),
    ]
    inner = team("Done.", plans, tool="pay", first=None if planned else call("delegate", tasks=["a", "b"]))

    def model(prompt):
        is_parent = " " in prompt[1].text.split("\n")[0] and not prompt[0].text.startswith("Break")
        return call("pay", item="b") if is_parent and len(paid) == 2 else inner(prompt)

    options = {
        "plan": planned,
        "delegate": not planned,
        "checkpointer": InMemorySaver(),
        "limits": {"max_width": 1},
    }
    agent, _ = agent_with(model, [pay], **options)
    with pytest.raises(KeyboardInterrupt):
        agent.invoke({"messages": "pay both"}, THREAD)
    out = agent.invoke(then, THREAD)
    assert (paid, "__interrupt__" in out) == (["a", "b"], True)
    assert out["steps"][1]["sub"]["steps"][0]["failure"] == "unknown_outcome"
    assert_paired(out["messages"][: None if planned else -1])


def test_a_sub_agent_whose_endpoint_dies_keeps_its_steps():
    def model(prompt):
        observed = any(message.type == "tool" for message in prompt)
        if prompt[1].text == "nuts":
            return ValueError("gone") if observed else call("stock", item="nuts")
        return "It failed." if observed else call("delegate", tasks=["nuts"])

    sub = run(model, delegate=True)["steps"][0]["sub"]
    assert (sub["report"]["stop_reason"], len(sub["steps"])) == ("model_error", 1)


def test_a_greeting_is_not_planned():
    report = run(["Hi!"], task="Hello", plan=True)["report"]
    assert (report["status"], report["usage"]["model_calls"]) == ("direct", 1)
