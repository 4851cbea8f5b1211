"""Makes a node or a router, for both sync and async use, out of one body."""

from collections.abc import Callable, Generator, Mapping
from contextvars import ContextVar
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.graph.state import CompiledStateGraph

from ..nodes.begin import begin
from ..nodes.observe import observe
from ..nodes.run import Run, Stop
from ..nodes.setup import Setup
from ..runtime.flow import Flow, arun_flow, run_flow
from ..state.errors import ModelError
from ..state.turn import Turn

State = Mapping[str, Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]
Body = Callable[[Run], Any]

# A subgraph reads the ledger from here. As its input, the ledger would be stored again on every visit.
PARENT_STATE: ContextVar[State] = ContextVar("react_loop_parent_state")


class FlowNode(Runnable[Any, Any]):
    """LangGraph traces the node already, so this adds no span of its own."""

    def __init__(self, name: str, flow: Callable[[Any, RunnableConfig], Flow[Any]]) -> None:
        self.name, self._flow = name, flow

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return run_flow(self._flow(input, config or {}))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await arun_flow(self._flow(input, config or {}))


class Router(Runnable[Any, Any]):
    """As a plain function, a router would be sent to a thread in async runs."""

    def __init__(self, route: Callable[[Turn], str]) -> None:
        self.name, self._route = route.__name__, route

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> str:
        return self._route(Turn.from_record(input.get("react_turn")))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> str:
        return self.invoke(input)


def node(setup: Setup, body: Body, *, nested: bool = False) -> FlowNode:
    """A body changes its `Run`, and may return further updates. It is a flow if it makes blocking calls."""

    def flow(state: State, config: RunnableConfig) -> Flow[dict[str, Any]]:
        run, updates = nested_run(setup, state, config) if nested else Run(setup, state, config), None
        if body is not begin:
            run.check_intact()
        sealed = state.get("react_secrets") or []
        run.secrets = yield from setup.vault.open(sealed, config)
        try:
            result = body(run)
            updates = (yield from result) if isinstance(result, Generator) else result
        except Stop as stop:
            run.stop(stop)
        except ModelError as error:
            if not setup.depth:
                raise
            run.stop(Stop("model_error", str(error)))  # a sub-agent still reports what it did
        if unsaved := (yield from setup.vault.unsaved(run.secrets, sealed, config)):
            run.other_updates["react_secrets"] = [*sealed, *unsaved]
        # Observe leaves the turn as it is, and writing it back would store the outcome once more.
        return {**(updates or {}), **({} if body is observe else run.update())}

    return FlowNode(body.__name__, flow)


def nested_run(setup: Setup, state: State, config: RunnableConfig) -> Run:
    parent = PARENT_STATE.get()
    ledger = {key: parent[key] for key in ("messages", "steps")}
    return Run(setup, {**parent, **state, **ledger}, config)


def subgraph_node(name: str, subgraph: Graph) -> Runnable[Any, Any]:
    """LangGraph finds the subgraph in these closures, so Studio can open it."""

    def run(state: State, config: RunnableConfig) -> Any:
        PARENT_STATE.set(state)
        return _written(subgraph.invoke({"react_turn": state["react_turn"]}, config))

    async def arun(state: State, config: RunnableConfig) -> Any:
        PARENT_STATE.set(state)
        return _written(await subgraph.ainvoke({"react_turn": state["react_turn"]}, config))

    return RunnableLambda(run, arun, name=name)


def _written(final: State) -> dict[str, Any]:
    return {key: final[key] for key in ("react_turn", "messages", "steps") if final.get(key)}
