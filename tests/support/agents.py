"""Small tools and shortcuts for driving the compiled graph."""

import asyncio

from langchain_core.tools import StructuredTool

from react_loop import Limits, ScriptedModel, create_agent

call, together = ScriptedModel.call, ScriptedModel.together
THREAD = {"configurable": {"thread_id": "t"}}
STOCK = {"bolts": "4417 bolts in bin C", "nuts": "230 nuts in bin A", "rivets": "98 rivets in bin F"}


def declared(function, effect="read_only", **metadata):
    kind = "coroutine" if asyncio.iscoroutinefunction(function) else "func"
    return StructuredTool.from_function(
        **{kind: function}, description=function.__name__, metadata={"effect": effect, **metadata}
    )


@declared
def stock(item: str) -> str:
    return STOCK.get(item, f"No results for {item}")


def agent_with(script, tools=(stock,), limits=None, **options):
    model = ScriptedModel(script)
    return create_agent(model, tools, limits=Limits(retry_backoff_s=0, **(limits or {})), **options), model


def run(script, tools=(stock,), task="How many do we have?", mode="sync", **options):
    """The graph's output, with the model beside it."""
    agent, model = agent_with(script, tools, **options)
    config = THREAD if options.get("checkpointer") else None
    if mode == "async":
        return {**asyncio.run(agent.ainvoke({"messages": task}, config)), "model": model}
    return {**agent.invoke({"messages": task}, config), "model": model}


def text_of(prompt):
    return "\n".join(message.text for message in prompt)


def tools_used(out):
    return [step["action"]["tool"] for step in out["steps"]]


def assert_paired(messages):
    """Every call is answered at once, and no result stands alone."""
    waiting = []
    for message in messages:
        if message.type == "tool":
            waiting.remove(message.tool_call_id)
        else:
            assert not waiting
            waiting = [item["id"] for item in getattr(message, "tool_calls", ())]
    assert not waiting
