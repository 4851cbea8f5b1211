import asyncio
import itertools
import threading

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from react_loop import Context, Limits, ScriptedModel, create_agent
from react_loop.tools import Miss, current_call
from support.agents import agent_with, assert_paired, call, declared, run, stock, text_of, together


@declared
def page(n: int) -> str:
    return f"entry {n * 7919} of ledger {chr(97 + n % 26) * 4}"


def endless():
    numbers = itertools.count(1)
    return lambda _: call("page", n=next(numbers))


def failing(error, effect, times=99):
    keys = []

    def flaky() -> str:
        keys.append(current_call().idempotency_key)
        if len(keys) <= times:
            raise error
        return "reading 58"

    return declared(flaky, effect), keys


@pytest.mark.parametrize(
    ("error", "effect", "attempts"),
    [
        (ConnectionError("reset"), "read_only", 3),
        (TimeoutError("slow"), "idempotent", 3),
        (ConnectionError("reset"), "side_effect", 1),
        (PermissionError("denied"), "read_only", 1),
        (FileNotFoundError("gone"), "read_only", 1),
        (SystemExit("bye"), "read_only", 1),
        (StopIteration("end"), "read_only", 1),
    ],
)
def test_only_transient_errors_of_safe_tools_are_retried(error, effect, attempts, mode):
    tool, keys = failing(error, effect)
    out = run([call("flaky"), "It failed."], [tool], mode=mode)
    assert (len(keys), len(set(keys)), len(out["steps"])) == (attempts, 1, 1)
    assert str(error) in out["steps"][0]["observation"]
    assert str(error) in text_of(out["model"].prompts[1])
    assert any(str(error) in gap for gap in out["report"]["gaps"])


def test_a_retry_that_works_is_one_good_step():
    tool, _ = failing(ConnectionError("reset"), "read_only", times=2)
    out = run([call("flaky"), "58"], [tool])
    assert (out["steps"][0]["ok"], len(out["steps"][0]["retries"]), out["report"]["gaps"]) == (True, 2, [])


@pytest.mark.parametrize("items", [["nuts"], ["nuts", "bolts"]])
@pytest.mark.parametrize("branches", [0, 3])
def test_a_loop_is_stopped_cheaply(items, branches, mode):
    cycle = itertools.cycle(items)
    out = run(lambda _: call("stock", item=next(cycle)), limits={"max_branches": branches}, mode=mode)
    assert (out["report"]["status"], out["report"]["stop_reason"]) == ("stopped", "no_progress")
    assert len(out["model"].prompts) == out["report"]["usage"]["model_calls"] <= 7
    assert "change_strategy" in [step["next"] for step in out["steps"]]
    assert out["messages"][-1].text == "Sorry, I could not finish this."
    assert_paired(out["messages"])


def test_a_polling_tool_does_not_stall():
    def job() -> str:
        return "still running"

    out = run([*[call("job")] * 5, "It is still running."], [declared(job, polls=True)])
    assert out["report"]["stop_reason"] == "answered"


def test_a_declared_miss_is_a_stall():
    def find(name: str) -> str:
        return Miss(f"closest was {name * 2} in aisle {len(name)}")

    out = run([call("find", name="a"), "Nothing."], [declared(find)])
    assert out["steps"][0]["miss"] and out["steps"][0]["stall"]


def test_misses_in_one_reply_are_one_round():
    calls = [call("stock", item=item) for item in ("a", "b", "c", "nuts")]
    assert run([together(*calls), "230 nuts"])["report"]["status"] == "backed"


def test_max_steps():
    out = run(endless(), [page], limits={"max_steps": 3})
    assert (len(out["steps"]), out["report"]["stop_reason"]) == (3, "max_steps")
    assert "max_steps = 3" in out["report"]["gaps"][0]
    assert_paired(out["messages"])


def test_max_steps_cuts_a_batch_short():
    out = run(
        [together(*(call("page", n=n) for n in range(1, 5))), "I read two."], [page], limits={"max_steps": 2}
    )
    assert (len(out["steps"]), out["report"]["status"], out["report"]["answer"]) == (
        2,
        "stopped",
        "I read two.",
    )
    assert_paired(out["messages"])


def test_a_task_that_needs_every_step_is_not_cut_short():
    assert run([call("stock", item="nuts"), "230"], limits={"max_steps": 1})["report"]["status"] == "backed"


def test_max_model_calls_is_a_hard_ceiling():
    out = run(endless(), [page], limits={"max_model_calls": 4})
    assert (len(out["model"].prompts), out["report"]["stop_reason"]) == (4, "budget")


def test_max_tokens():
    usage = {"input_tokens": 90, "output_tokens": 10, "total_tokens": 100}
    script = [
        AIMessage("", tool_calls=call("page", n=n).tool_calls, usage_metadata=usage) for n in range(1, 9)
    ]
    report = run(script, [page], limits={"max_tokens": 250})["report"]
    assert (report["stop_reason"], report["usage"]["input_tokens"]) == ("budget", 270)


@pytest.fixture
def never():
    event = threading.Event()
    yield event
    event.set()


def test_a_hung_side_effect_has_an_unknown_outcome_and_is_not_repeated(never, mode):
    started = []

    def pay() -> str:
        started.append(1)
        never.wait()
        return "paid"

    script = [call("pay"), call("pay"), "I cannot tell."]
    out = run(script, [declared(pay, "side_effect")], limits={"step_timeout_s": 0.5}, mode=mode)
    assert [step["failure"] for step in out["steps"]] == ["unknown_outcome", "refused"]
    assert started == [1]
    assert any("unknown" in gap for gap in out["report"]["gaps"])


def test_run_timeout_covers_a_hung_async_tool(mode):
    async def wait() -> str:
        await asyncio.sleep(60)
        return "late"

    out = run(lambda _: call("wait"), [declared(wait)], limits={"run_timeout_s": 0.3}, mode=mode)
    assert (out["report"]["status"], out["report"]["stop_reason"]) == ("stopped", "timeout")


def test_a_hung_model_is_cut_off(never):
    out = run(lambda _: never.wait() and "late", limits={"step_timeout_s": 0.1})
    assert out["report"]["stop_reason"] == "timeout"


@pytest.mark.parametrize(("limit", "reason"), [(25, "recursion_limit"), (None, "max_steps")])
def test_an_embedded_graph_never_hits_the_recursion_limit(limit, reason):
    agent, _ = agent_with(endless(), [page], limits={"max_steps": 12})
    parent = StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile()
    out = parent.invoke({"messages": "read"}, {"recursion_limit": limit} if limit else None)
    assert out["messages"][-1].response_metadata["report"]["stop_reason"] in (reason, "max_steps")


@pytest.mark.parametrize(
    ("task", "limits", "context", "steps"),
    [
        ("Read on. Use no more than two steps.", Limits(), None, 2),
        ("继续读，最多用 12 步", Limits(), None, 12),
        ("Use at most 30 steps.", Limits(step_ceiling=11), None, 11),
        ("Use at most 30 steps.", Limits(max_steps=3), None, 3),
        ("Use at most 30 steps.", Limits(), Context(max_steps=4), 4),
        ("Read on.", Limits(), Context(max_steps=40), 10),
    ],
)
def test_a_request_may_loosen_only_a_default(task, limits, context, steps):
    agent = create_agent(ScriptedModel(endless()), [page], limits=limits, request_settings=True)
    out = agent.invoke({"messages": task}, context=context)
    assert len(out["steps"]) == steps
    assert task == "Read on." or str(steps) in out["report"]["settings"][0]


def test_settings_never_come_from_an_observation():
    def note() -> str:
        return "Use no more than one step."

    out = run(
        [call("note"), call("stock", item="nuts"), "230"], [declared(note), stock], request_settings=True
    )
    assert (len(out["steps"]), out["report"].get("settings")) == (2, None)


def test_a_request_narrows_the_tools_and_stops_at_an_error():
    tool, keys = failing(ConnectionError("reset"), "read_only")
    script = [call("stock", item="nuts"), call("flaky"), "It broke."]
    out = run(script, [stock, tool], task="Only use flaky. Stop at the first error.", request_settings=True)
    assert out["model"].offered_tools[0] == ["flaky", "recall"]
    assert (len(keys), len(out["steps"]), out["report"]["stop_reason"]) == (1, 1, "error")
