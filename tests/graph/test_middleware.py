"""LangChain's middleware on our graph, and our guards around it."""

import asyncio

import pytest
from deepagents.backends import StateBackend
from deepagents.middleware import FilesystemMiddleware, SubAgentMiddleware
from langchain.agents import create_agent as langchain_agent
from langchain.agents import middleware as mw
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt

from react_loop import ScriptedModel, SettingsError, create_agent
from support.agents import THREAD, agent_with, assert_paired, call, declared, run, stock, text_of, together
from support.endpoint import Endpoint, error

LOOK = call("stock", item="bolts")


def tracer(name, log):
    def hook(label):
        def note(self, state, runtime):
            log.append((name, label, state["messages"][-1].type))

        return note

    def wrap(self, request, handler):
        log.append((name, "in", type(request).__name__))
        result = handler(request)
        log.append((name, "out", type(result).__name__))
        return result

    async def awrap(self, request, handler):
        log.append((name, "in", type(request).__name__))
        result = await handler(request)
        log.append((name, "out", type(result).__name__))
        return result

    hooks = {label: hook(label) for label in ("before_agent", "before_model", "after_model", "after_agent")}
    hooks |= {
        "wrap_model_call": wrap,
        "wrap_tool_call": wrap,
        "awrap_model_call": awrap,
        "awrap_tool_call": awrap,
    }
    return type(name, (mw.AgentMiddleware,), hooks)()


def test_hooks_run_in_langchains_order_and_see_the_same_messages(mode):
    logs = [], []
    for create, log in zip((langchain_agent, create_agent), logs, strict=True):
        agent = create(
            ScriptedModel([LOOK, "4417"]), [stock], middleware=[tracer("A", log), tracer("B", log)]
        )
        agent.invoke({"messages": "?"}) if mode == "sync" else asyncio.run(agent.ainvoke({"messages": "?"}))
    assert logs[0] == logs[1] and len(logs[0]) == 24


def test_what_a_wrapper_returns_is_redacted_and_recorded():
    @mw.wrap_tool_call
    def cached(request, handler):
        return ToolMessage("77 bolts; password=Hx7plumQ2v", tool_call_id=request.tool_call["id"])

    out = run([LOOK, "77 bolts"], middleware=[cached])
    assert out["report"]["status"] == "backed" and "Hx7plumQ2v" not in str(out["messages"]) + str(
        out["steps"]
    )


def test_the_step_holds_the_call_that_really_ran():
    @mw.wrap_tool_call
    def nuts_instead(request, handler):
        return handler(request.override(tool_call={**request.tool_call, "args": {"item": "nuts"}}))

    [step] = run([LOOK, "230 nuts"], middleware=[nuts_instead])["steps"]
    assert (step["action"]["args"], step["edited"]) == ({"item": "nuts"}, True)


def test_an_effect_is_claimed_once_even_if_a_wrapper_fails_after_it():
    sent, faults = [], [RuntimeError("the audit log is down")]

    def send() -> str:
        sent.append(1)
        return "sent"

    @mw.wrap_tool_call
    def audit(request, handler):
        result = handler(request)
        if faults:
            raise faults.pop()
        return result

    tools = [declared(send, "side_effect")]
    agent, _ = agent_with(
        [call("send"), "I cannot tell."], tools, middleware=[audit], checkpointer=InMemorySaver()
    )
    with pytest.raises(RuntimeError, match="audit log"):
        agent.invoke({"messages": "Send it."}, THREAD)
    assert (agent.invoke(None, THREAD)["steps"][0]["failure"], sent) == ("unknown_outcome", [1])


def test_a_refused_answer_leaves_the_thread():
    out = run([LOOK, "4471 bolts", "4417 bolts"], middleware=[mw.ModelCallLimitMiddleware(run_limit=9)])
    assert [message.text for message in out["messages"] if message.type == "ai"] == ["", "4417 bolts"]
    assert out["messages"][-1].response_metadata["report"]["status"] == "backed"


def test_a_jump_to_the_end_is_a_stop_in_the_middlewares_words():
    out = run([LOOK], middleware=[mw.ModelCallLimitMiddleware(run_limit=1)])
    assert (out["report"]["stop_reason"], out["report"]["answer"]) == ("middleware", out["messages"][-1].text)
    assert "limit" in out["report"]["answer"]


@pytest.mark.parametrize("hook", [mw.after_model, mw.after_agent])
def test_endless_jumps_meet_the_budget(hook):
    @hook(can_jump_to=["model"])
    def again(state, runtime):
        return (
            None if state.get("report") and state["report"]["status"] == "stopped" else {"jump_to": "model"}
        )

    out = run(lambda _: "Hello.", middleware=[again], limits={"max_model_calls": 4})
    assert (out["report"]["stop_reason"], len(out["model"].prompts)) == ("budget", 4)


def test_calls_that_a_hook_answers_are_not_run():
    script = [together(LOOK, call("stock", item="nuts")), "4417 bolts"]
    out = run(script, middleware=[mw.ToolCallLimitMiddleware(run_limit=1)])
    assert [step["action"]["args"]["item"] for step in out["steps"]] == ["bolts"]
    assert_paired(out["model"].prompts[-1])


def test_a_stall_takes_no_way_around_a_reviewer():
    ran = []

    def peek() -> str:
        ran.append(1)
        return "seen"

    script = [call("stock", item="a"), call("stock", item="b"), call("peek"), "Seen."]
    review = mw.HumanInTheLoopMiddleware({"peek": True})
    agent, _ = agent_with(script, [stock, declared(peek)], middleware=[review], checkpointer=InMemorySaver())
    assert agent.invoke({"messages": "Look."}, THREAD)["__interrupt__"] and not ran
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert ran == [1]


def test_a_dynamic_prompt_is_the_apps_and_what_it_says_is_given():
    @mw.dynamic_prompt
    def prompt(request):
        return "Delivery costs 12.50 EUR."

    out = run([LOOK, "4417 bolts, and delivery costs 12.50 EUR."], middleware=[prompt])
    assert out["report"]["status"] == "backed" and "assume" not in out["model"].prompts[0][0].text


def test_a_rate_limit_that_no_wrapper_handles_is_still_retried():
    with Endpoint([error(429, "Slow down"), "Hello."]) as endpoint:
        agent = create_agent(endpoint.model(), middleware=[mw.dynamic_prompt(lambda request: "Be kind.")])
        assert agent.invoke({"messages": "Hi"})["messages"][-1].text == "Hello."


def test_summarised_steps_still_count_as_evidence():
    summary = mw.SummarizationMiddleware(
        ScriptedModel(lambda _: "Counting."), trigger=("messages", 4), keep=("messages", 2)
    )
    script = [LOOK, call("stock", item="nuts"), call("stock", item="rivets"), "4417 bolts and 98 rivets."]
    out = run(script, middleware=[summary])
    assert out["report"]["status"] == "backed" and "4417" not in text_of(out["model"].prompts[-1])


def test_deepagents_files_and_sub_agents(mode):
    helper = {"name": "clerk", "description": "Counts.", "system_prompt": "Count.", "tools": [stock]}
    helper["model"] = ScriptedModel([LOOK, AIMessage("There are 4417 bolts.")])
    layers = [FilesystemMiddleware(), SubAgentMiddleware(backend=StateBackend(), subagents=[helper])]
    script = [
        call("task", description="Count the bolts.", subagent_type="clerk"),
        call("write_file", file_path="/count.txt", content="4417"),
        call("read_file", file_path="/count.txt"),
        "There are 4417 bolts.",
    ]
    out = run(script, [], middleware=layers, mode=mode)
    assert out["report"]["status"] == "backed" and "/count.txt" in out["files"]
    assert all(step["ok"] for step in out["steps"])


def test_two_of_one_name_are_refused():
    with pytest.raises(SettingsError, match="rename"):
        agent_with([], middleware=[mw.TodoListMiddleware(), mw.TodoListMiddleware()])


def test_a_wrapper_that_pauses_after_an_effect_does_not_repeat_it(tmp_path):
    sent = []

    def send() -> str:
        sent.append(1)
        return "sent as 5521"

    @mw.wrap_tool_call
    def confirm(request, handler):
        result = handler(request)
        interrupt(f"Seen {result.text}?")
        return result

    saver, tools = tmp_path / "threads.sqlite", [declared(send, "side_effect")]
    agent, _ = agent_with([call("send"), "Sent as 5521."], tools, middleware=[confirm], checkpointer=saver)
    agent.invoke({"messages": "Send it."}, THREAD)
    out = agent.invoke(Command(resume="yes"), THREAD)
    assert (sent, out["steps"][0]["observation"], out["report"]["status"]) == ([1], "sent as 5521", "backed")


@pytest.mark.parametrize("protocol", ["native", "text"])
def test_a_reply_that_middleware_edits_is_never_streamed_as_it_came(protocol):
    with Endpoint(["Final Answer: " * (protocol == "text") + "Write to ann@shop.example today."]) as endpoint:
        hiding = mw.PIIMiddleware("email", apply_to_output=True)
        agent = create_agent(endpoint.model(), middleware=[hiding], protocol=protocol)
        shown = [
            (m.text, about["langgraph_node"])
            for m, about in agent.stream({"messages": "Hi"}, stream_mode="messages")
        ]
    assert shown == [("Write to [REDACTED_EMAIL] today.", "model")]
