"""Each agent as its own quick start builds it, with tracing off and no other setting changed.

A contender returns its answer, and whether it warned the caller about that answer. When `trial.store` is
set it keeps the run there if its package has a way to, and `trial.resuming` says that it ran before.
"""

from dataclasses import dataclass
from pathlib import Path

MODEL, KEY = "test-model", "none"


@dataclass(frozen=True)
class Trial:
    url: str
    task: str
    store: Path | None = None
    resuming: bool = False


def react_loop(trial, tools):
    from react_loop import create_agent

    report = _run_graph(create_agent, trial, tools)["report"]
    return report["answer"], report["status"] in ("unbacked", "stopped")


def langchain(trial, tools):
    from langchain.agents import create_agent

    return _run_graph(create_agent, trial, tools)["messages"][-1].text, False


def pydantic_ai(trial, tools):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=trial.url, api_key=KEY))
    return Agent(model, tools=tools).run_sync(trial.task).output, False


def smolagents(trial, tools):
    from smolagents import OpenAIModel, ToolCallingAgent, tool

    model = OpenAIModel(MODEL, api_base=trial.url, api_key=KEY)
    return ToolCallingAgent([tool(each) for each in tools], model, verbosity_level=-1).run(trial.task), False


def openai_agents(trial, tools):
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=trial.url, api_key=KEY))
    agent = agents.Agent("assistant", model=model, tools=[agents.function_tool(each) for each in tools])
    session = trial.store and agents.SQLiteSession("thread", trial.store)
    return agents.Runner.run_sync(agent, trial.task, session=session).final_output, False


def _run_graph(create_agent, trial, tools):
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    model = ChatOpenAI(model=MODEL, base_url=trial.url, api_key=KEY)
    given = None if trial.resuming else {"messages": trial.task}
    if not trial.store:
        return create_agent(model, tools).invoke(given)
    with SqliteSaver.from_conn_string(str(trial.store)) as saver:
        return create_agent(model, tools, checkpointer=saver).invoke(given, {"thread_id": "thread"})


# By the name of its distribution: the function, and the slow imports that every trial of it needs.
_GRAPH = ["langchain_openai", "langgraph.checkpoint.sqlite"]
CONTENDERS = {
    "react-loop": (react_loop, ["react_loop.graph.agent", *_GRAPH]),
    "langchain": (langchain, ["langchain.agents", *_GRAPH]),
    "pydantic-ai-slim": (pydantic_ai, ["pydantic_ai.models.openai"]),
    "smolagents": (smolagents, ["smolagents"]),
    "openai-agents": (openai_agents, ["agents"]),
}
