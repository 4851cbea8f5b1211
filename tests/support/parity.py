"""The two `create_agent`s behind one signature, so that one program runs on both."""

import pytest

import react_loop

langchain_agents = pytest.importorskip("langchain.agents")


def _langchain(model, tools=None, *, interrupt_on=None, **options):
    from langchain.agents.middleware import HumanInTheLoopMiddleware

    middleware = [HumanInTheLoopMiddleware(interrupt_on)] if interrupt_on else []
    return langchain_agents.create_agent(model, tools, middleware=middleware, **options)


def _scripted(create_agent):
    def create(script, tools=None, **options):
        model = script if hasattr(script, "invoke") else react_loop.ScriptedModel(script)
        return create_agent(model, tools, **options)

    return create


on_both = pytest.mark.parametrize(
    "create", [_scripted(_langchain), _scripted(react_loop.create_agent)], ids=["langchain", "react_loop"]
)
ASK = {"messages": [{"role": "user", "content": "How many bolts?"}]}
ANSWER = "There are 4417 bolts."


def kinds(out):
    return [message.type for message in out["messages"]]


def results(out):
    return [message for message in out["messages"] if message.type == "tool"]
