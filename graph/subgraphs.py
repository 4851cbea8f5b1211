"""Tree of Thoughts, Reflexion, and the plan with its sub-agents."""

import operator
import threading
from typing import Annotated, Any, Literal
from weakref import WeakValueDictionary

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from typing_extensions import TypedDict

from ..nodes import parts, tot
from ..nodes.act import WRITE_LOCK
from ..nodes.plan import outline
from ..nodes.reflexion import note_refusal, reflect
from ..nodes.setup import Setup
from .node import FlowNode, Graph, State, nested_run, node

_write_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()


class BranchState(TypedDict, total=False):
    """`messages` and `steps` hold only what the subgraph adds."""

    react_turn: dict[str, Any]
    messages: list[Any]
    steps: list[Any]
    results: Annotated[list[Any], operator.add]
    held: list[Any]
    carried: dict[str, Any]
    wave: list[Any]


def tot_graph(setup: Setup) -> Graph:
    def fan_out(state: State) -> list[Send] | Literal["choose"]:
        return _sends("probe", state, len(state["react_turn"].get("calls", ()))) or "choose"

    graph = StateGraph(BranchState)
    graph.add_node("propose", node(setup, tot.propose, nested=True))
    graph.add_node(
        "probe", FlowNode("probe", lambda task, config: tot.probe(nested_run(setup, task, config), task))
    )
    graph.add_node("choose", node(setup, tot.choose, nested=True))
    graph.add_edge(START, "propose").add_conditional_edges("propose", fan_out, ["probe", "choose"])
    graph.add_edge("probe", "choose").add_edge("choose", END)
    return graph.compile(name="tot")


def reflexion_graph(setup: Setup) -> Graph:
    graph = StateGraph(BranchState)
    graph.add_node("note_refusal", node(setup, note_refusal, nested=True))
    graph.add_node("reflect", node(setup, reflect, nested=True))
    graph.add_edge(START, "note_refusal").add_edge("note_refusal", "reflect").add_edge("reflect", END)
    return graph.compile(name="reflexion")


def plan_graph(setup: Setup, sub_agent: Graph) -> Graph:
    """One visit makes a plan or runs one wave of parts, so the parent's state shows each as it lands."""

    def entry(state: State) -> Literal["outline", "dispatch"]:
        return "outline" if state["react_turn"].get("wants_plan") else "dispatch"

    def fan_out(state: State) -> list[Send] | Literal["merge"]:
        return _sends("part", state, len(state["wave"])) or "merge"

    graph = StateGraph(BranchState)
    graph.add_node("outline", node(setup, outline, nested=True))
    graph.add_node("dispatch", node(setup, parts.dispatch, nested=True))
    graph.add_node("part", _part_node(setup, sub_agent))
    graph.add_node("merge", node(setup, parts.merge, nested=True))
    graph.add_conditional_edges(START, entry).add_conditional_edges("dispatch", fan_out, ["part", "merge"])
    graph.add_edge("part", "merge").add_edge("merge", END).add_edge("outline", END)
    return graph.compile(name="plan")


def _sends(target: str, state: State, count: int) -> list[Send]:
    shared = {key: state[key] for key in ("react_turn", "wave") if key in state}
    return [Send(target, {**shared, "index": index}) for index in range(count)]


def _part_node(setup: Setup, sub_agent: Graph) -> Runnable[Any, Any]:
    def prepare(task: State, config: RunnableConfig) -> dict[str, Any]:
        run = nested_run(setup, task, config)
        WRITE_LOCK.set(WRITE_LOCK.get() or _write_locks.setdefault(run.turn.id, threading.Lock()))
        return parts.part_input(run, task["index"])

    def run(task: State, config: RunnableConfig) -> Any:
        return parts.part_result(task["index"], sub_agent.invoke(prepare(task, config), config))

    async def arun(task: State, config: RunnableConfig) -> Any:
        return parts.part_result(task["index"], await sub_agent.ainvoke(prepare(task, config), config))

    return RunnableLambda(run, arun, name="part")
