"""The main graph."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from langgraph.graph import END, START, StateGraph

from ..compat import route_by_written_turn
from ..nodes.act import act
from ..nodes.approve import approve
from ..nodes.begin import begin
from ..nodes.finish import finish
from ..nodes.guard import guard
from ..nodes.memory import memorise, remember
from ..nodes.observe import observe
from ..nodes.reason import reason
from ..nodes.setup import Setup
from ..state.schema import schemas_for
from . import routes
from .node import Router, node, subgraph_node
from .subgraphs import plan_graph, reflexion_graph, tot_graph

Edges = dict[Hashable, str]


def build(
    setup: Setup, state_schema: type | None, context_schema: type | None
) -> StateGraph[Any, Any, Any, Any]:
    schemas = schemas_for(state_schema, sub_agent=setup.depth > 0)
    graph = StateGraph(
        schemas.state, context_schema, input_schema=schemas.input, output_schema=schemas.output
    )
    for body in (begin, reason, approve, act, observe, guard, finish):
        graph.add_node(body.__name__, node(setup, body))
    graph.add_node("tot", subgraph_node("tot", tot_graph(setup)))
    graph.add_node("reflexion", subgraph_node("reflexion", reflexion_graph(setup)))

    first, last = "begin", END
    to_call: Edges = {"needs approval": "approve", "run": "act"}
    to_plan: Edges = {}
    if setup.memory:
        first, last = "remember", "memorise"
        graph.add_node(first, node(setup, remember)).add_edge("begin", first)
        graph.add_node(last, node(setup, memorise)).add_edge(last, END)
    if setup.plan or setup.delegate:
        sub_agent = build(_for_sub_agents(setup), state_schema, context_schema).compile(name="sub_agent")
        graph.add_node("plan", subgraph_node("plan", plan_graph(setup, sub_agent))).add_edge("plan", "guard")
        to_call["delegate"] = to_plan["plan"] = "plan"

    graph.add_edge(START, "begin")
    graph.add_conditional_edges(first, Router(routes.after_begin), {"think": "reason", **to_plan})
    graph.add_conditional_edges(
        "reason", Router(routes.after_reason), {**to_call, "answer": "finish", "unusable reply": "guard"}
    )
    graph.add_conditional_edges(
        "approve", Router(routes.after_approve), {"approved": "act", "refused": "observe"}
    )
    graph.add_edge("act", "observe").add_edge("observe", "guard")
    graph.add_conditional_edges(
        "guard",
        Router(routes.after_guard),
        {**to_call, **to_plan, "go on": "reason", "stalled": "tot", "stop": "finish"},
    )
    graph.add_conditional_edges(
        "tot", Router(routes.after_tot), {"side effect": "approve", "go on": "reason", "stop": "finish"}
    )
    graph.add_conditional_edges(
        "finish", Router(routes.after_finish), {"done": last, "falsified": "reflexion"}
    )
    graph.add_edge("reflexion", "reason")
    route_by_written_turn(graph)
    return graph


def _for_sub_agents(setup: Setup) -> Setup:
    """The same tools, policy and limits. What concerns the whole task stays with the parent."""
    depth = setup.depth + 1
    return replace(
        setup,
        depth=depth,
        delegate=setup.delegate and depth < setup.limits.max_depth,
        plan=False,
        memory=False,
        verify=None,
        judge=None,
        response_format=None,
    )
