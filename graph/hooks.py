"""The hooks of LangChain middleware, as nodes under the names that LangChain gives them."""

from collections.abc import Hashable
from functools import partial

from langgraph.graph import END

from ..compat import hook_node, hook_trace_policy
from ..loop.calls.queue import last_reply
from ..loop.middleware import Middleware, NodeHook, method_of
from .node import Builder, State


def add_hooks(graph: Builder, middleware: Middleware, hook: NodeHook, then: str) -> str:
    """Chains them in front of `then`, and gives the name of the first node."""
    for layer in reversed(middleware.hooks[hook]):
        name = f"{layer.name}.{hook}"
        methods = method_of(layer, hook), method_of(layer, f"a{hook}")
        graph.add_node(name, hook_node(*methods), trace_policy=hook_trace_policy(layer.trace_policy))
        # Rejoin reads `jump_to` itself, so a hook just before it needs no edge of its own.
        if then != "rejoin" and any(getattr(method, "__can_jump_to__", None) for method in methods):
            edges: dict[Hashable, str] = {"go on": then, "jump": "rejoin"}
            if hook == "after_agent":
                edges["end"] = END
            graph.add_conditional_edges(name, partial(_jump, hook), edges)
        else:
            graph.add_edge(name, then)
        then = name
    return then


def _jump(hook: NodeHook, state: State) -> str:
    target = state.get("jump_to")
    if target == "end" and hook == "after_agent":
        return "end"
    if target == "tools" and not last_reply(state["messages"])[1]:
        return "go on"
    return "jump" if target else "go on"
