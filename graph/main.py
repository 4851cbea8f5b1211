"""The whole graph. A node ends by deciding what comes next, and each decision is the label of an edge."""

from collections.abc import Sequence
from dataclasses import replace

from langgraph.graph import END, START, StateGraph

from ..loop.setup import Setup
from ..nodes.act import act
from ..nodes.approve import approve
from ..nodes.begin import begin
from ..nodes.finish import finish
from ..nodes.guard import guard
from ..nodes.memorise import memorise
from ..nodes.observe import observe
from ..nodes.reason import reason
from ..nodes.rejoin import rejoin
from ..nodes.remember import remember
from ..state.schema import schemas_for
from .hooks import add_hooks
from .node import Builder, Edges, node, route, subgraph_node
from .subgraphs import plan_graph, reflexion_graph, tot_graph


def build(setup: Setup, state_schemas: Sequence[type], context_schema: type | None) -> Builder:
    schemas = schemas_for(state_schemas, sub_agent=setup.depth > 0)
    graph = StateGraph(
        schemas.state, context_schema, input_schema=schemas.input, output_schema=schemas.output
    )
    graph.add_node("begin", node(setup, begin, opens_turn=True))
    for body in (reason, approve, act, observe, guard, finish):
        graph.add_node(body.__name__, node(setup, body))
    graph.add_node("tot", subgraph_node("tot", tot_graph(setup)))
    graph.add_node("reflexion", subgraph_node("reflexion", reflexion_graph(setup)))

    # Middleware, memory and sub-agents add nodes. Without them, a turn goes from Begin to Reason and on.
    middleware, opened, to_plan = setup.middleware, "begin", Edges()
    think = add_hooks(graph, middleware, "before_model", then="reason")
    end = add_hooks(graph, middleware, "after_agent", then=END)
    if setup.memory:
        graph.add_node("remember", node(setup, remember)).add_edge("begin", "remember")
        graph.add_node("memorise", node(setup, memorise)).add_edge("memorise", end)
        opened, end = "remember", "memorise"
    if setup.plan or setup.delegate:
        sub_agent = build(_for_sub_agents(setup), state_schemas, context_schema).compile(name="sub_agent")
        graph.add_node("plan", subgraph_node("plan", plan_graph(setup, sub_agent))).add_edge(
            "plan", "observe"
        )
        to_plan["plan"] = "plan"

    to_call: Edges = {"run": "act", "needs approval": "approve", "has a result": "observe", **to_plan}
    to_finish: Edges = {"answer": "finish", "stop": "finish"}
    after_reply: Edges = {**to_call, **to_finish, "unusable reply": "guard"}

    graph.add_edge(START, "begin")
    if middleware.hooks["before_agent"]:
        graph.add_edge(opened, add_hooks(graph, middleware, "before_agent", then="rejoin"))
    else:
        route(graph, opened, {**to_plan, "think": think})
    if middleware.sees_replies:
        route(
            graph,
            "reason",
            {"stop": "finish", "reply": add_hooks(graph, middleware, "after_model", "rejoin")},
        )
    else:
        route(graph, "reason", after_reply)
    route(graph, "approve", {"run": "act", "has a result": "observe"})
    graph.add_edge("act", "observe")
    graph.add_edge("observe", "guard")
    route(graph, "guard", {**to_call, "retry": "act", "stalled": "tot", **to_finish, "think": think})
    graph.add_edge("tot", "observe")
    route(graph, "finish", {"falsified": "reflexion", "done": end})
    graph.add_edge("reflexion", think)
    if middleware.sees_replies or any(middleware.hooks.values()):
        graph.add_node("rejoin", node(setup, rejoin))
        route(graph, "rejoin", {**after_reply, "think": think})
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
