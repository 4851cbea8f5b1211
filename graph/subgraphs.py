"""Tree of Thoughts, Reflexion, and the plan with its sub-agents."""

import operator
from typing import Annotated, Any, Literal

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from typing_extensions import TypedDict

from ..loop.setup import Setup
from ..nodes import plan, reflexion, tot
from ..runtime.flow import arun_flow, run_flow
from ..state.turn import Turn
from .node import Body, Builder, Graph, State, node, scene_of, with_parents


class BranchState(TypedDict, total=False):
    """`messages` and `steps` hold only what the subgraph adds."""

    react_turn: dict[str, Any]
    messages: list[Any]
    steps: list[Any]
    results: Annotated[list[Any], operator.add]
    held: list[Any]
    reply: Any
    wave: list[Any]


def tot_graph(setup: Setup) -> Graph:
    def fan_out(state: State) -> list[Send] | Literal["choose"]:
        return _sends("probe", state, len(Turn.from_record(state["react_turn"]).queue.calls)) or "choose"

    graph = _of_nodes(setup, tot.propose, tot.probe, tot.choose)
    graph.add_edge(START, "propose").add_conditional_edges("propose", fan_out, ["probe", "choose"])
    graph.add_edge("probe", "choose").add_edge("choose", END)
    return graph.compile(name="tot")


def reflexion_graph(setup: Setup) -> Graph:
    graph = _of_nodes(setup, reflexion.note_refusal, reflexion.reflect)
    graph.add_edge(START, "note_refusal").add_edge("note_refusal", "reflect").add_edge("reflect", END)
    return graph.compile(name="reflexion")


def plan_graph(setup: Setup, sub_agent: Graph) -> Graph:
    """One visit makes a plan or runs one wave of parts, so the parent's state shows each as it lands."""

    def entry(state: State) -> Literal["outline", "dispatch"]:
        return "outline" if Turn.from_record(state["react_turn"]).plan.wanted else "dispatch"

    def fan_out(state: State) -> list[Send] | Literal["merge"]:
        return _sends("part", state, len(state["wave"])) or "merge"

    graph = _of_nodes(setup, plan.outline, plan.dispatch, plan.merge)
    graph.add_node("part", _part_node(setup, sub_agent))
    graph.add_conditional_edges(START, entry).add_conditional_edges("dispatch", fan_out, ["part", "merge"])
    graph.add_edge("part", "merge").add_edge("merge", END).add_edge("outline", END)
    return graph.compile(name="plan")


def _of_nodes(setup: Setup, *bodies: Body) -> Builder:
    graph: Builder = StateGraph(BranchState)
    for body in bodies:
        graph.add_node(body.__name__, node(setup, body, nested=True))
    return graph


def _sends(target: str, state: State, count: int) -> list[Send]:
    shared = {key: state[key] for key in ("react_turn", "wave") if key in state}
    return [Send(target, {**shared, "index": index}) for index in range(count)]


def _part_node(setup: Setup, sub_agent: Graph) -> Runnable[Any, Any]:
    def run(task: State, config: RunnableConfig) -> Any:
        scene = run_flow(scene_of(setup, with_parents(task, config), config))
        return plan.part_result(task["index"], sub_agent.invoke(plan.part_input(scene), config))

    async def arun(task: State, config: RunnableConfig) -> Any:
        scene = await arun_flow(scene_of(setup, with_parents(task, config), config))
        return plan.part_result(task["index"], await sub_agent.ainvoke(plan.part_input(scene), config))

    return RunnableLambda(run, arun, name="part")
