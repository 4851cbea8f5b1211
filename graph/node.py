"""Makes a node or a router, for both sync and async use, out of one body."""

import time
from collections.abc import Callable, Collection, Generator, Mapping
from typing import Any, Literal

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.errors import GraphBubbleUp
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.types import Command

from ..loop.calls.running import end_turn
from ..loop.scene import Scene
from ..loop.setup import Setup
from ..runtime.flow import Flow, arun_flow, run_flow
from ..state.errors import ModelError
from ..state.schema import Update
from ..state.turn import Next, Stop, Turn

State = Mapping[str, Any]
Graph = CompiledStateGraph[Any, Any, Any, Any]
Builder = StateGraph[Any, Any, Any, Any]
Edges = dict[Next | Literal["reply"], str]
Body = Callable[[Scene], Update | Flow[Update]]

# A subgraph gets its parent's state in the config. As its input, the ledger would be stored on every visit.
_PARENT_STATE = "__react_parent_state"
SEALED_INPUT = "__react_sealed_input"  # in the config: the secrets that were taken out of the input
_FROM_THE_PARENT = ("messages", "steps")


class FlowNode(Runnable[Any, Any]):
    """LangGraph traces the node already, so this adds no span of its own."""

    def __init__(self, name: str, flow: Callable[[Any, RunnableConfig], Flow[Any]]) -> None:
        self.name, self._flow = name, flow

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return run_flow(self._flow(input, config or {}))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> Any:
        return await arun_flow(self._flow(input, config or {}))


class Router(Runnable[Any, Any]):
    """Follows the edge that the node decided on. As a function, it would need a thread in async runs."""

    name = "next"

    def __init__(self, labels: Collection[str], otherwise: str) -> None:
        self._labels, self._otherwise = labels, otherwise

    def invoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> str:
        """A caller who updates the state as this node may have left it a decision of another."""
        decision: str = Turn.from_record(input.get("react_turn")).next
        return decision if decision in self._labels else self._otherwise

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **_: Any) -> str:
        return self.invoke(input)


def route(graph: Builder, source: str, edges: Edges) -> None:
    """The last edge also takes any decision that has none of its own."""
    path_map: dict[Any, str] = edges
    graph.add_conditional_edges(source, Router(edges, otherwise=list(edges)[-1]), path_map)


def node(setup: Setup, body: Body, *, opens_turn: bool = False, nested: bool = False) -> FlowNode:
    """A body is a flow if it makes blocking calls."""

    def flow(state: State, config: RunnableConfig) -> Flow[Any]:
        scene = yield from scene_of(setup, with_parents(state, config) if nested else state, config)
        if not opens_turn:
            scene.check_intact()
        update: dict[str, Any] = dict((yield from _result(scene, body)))
        if not nested:  # what a subgraph learns is stored by the next node of its parent
            records = state.get("react_secrets") or []
            if unsaved := (yield from setup.vault.unsaved(scene.secrets, records, config)):
                update["react_secrets"] = unsaved
        foreign = update.pop("foreign", [])
        if len(foreign) == 1 and isinstance(foreign[0], dict) and not foreign[0].keys() & update.keys():
            return update | foreign[0]
        return [Command(update=changes) for changes in (update, *foreign)] if foreign else update

    return FlowNode(body.__name__, flow)


def scene_of(setup: Setup, state: State, config: RunnableConfig) -> Flow[Scene]:
    started = time.monotonic()
    records = [*(state.get("react_secrets") or ()), *config.get("configurable", {}).get(SEALED_INPUT, ())]
    secrets = yield from setup.vault.open(records, config)
    return Scene(setup, state, config, secrets, Turn.from_record(state.get("react_turn")), started)


def with_parents(state: State, config: RunnableConfig) -> State:
    parent = config["configurable"][_PARENT_STATE]
    return {**parent, **state, **{key: parent[key] for key in _FROM_THE_PARENT}}


def subgraph_node(name: str, subgraph: Graph) -> Runnable[Any, Any]:
    """LangGraph finds the subgraph in these closures, so Studio can open it."""

    def run(state: State, config: RunnableConfig) -> Any:
        return _written(subgraph.invoke({"react_turn": state["react_turn"]}, _carrying(state, config)))

    async def arun(state: State, config: RunnableConfig) -> Any:
        return _written(await subgraph.ainvoke({"react_turn": state["react_turn"]}, _carrying(state, config)))

    return RunnableLambda(run, arun, name=name)


def _result(scene: Scene, body: Body) -> Flow[Update]:
    try:
        result = body(scene)
        return (yield from result) if isinstance(result, Generator) else result
    except GraphBubbleUp:
        scene.setup.kept.drop(scene.turn.id)  # a pause may never be answered
        raise
    except ModelError as error:
        if scene.setup.depth:  # a sub-agent still reports what it did
            return scene.stopped(Stop("model_error", str(error))).update()
        run_flow(end_turn(scene))
        raise
    except BaseException:
        run_flow(end_turn(scene))  # at once: a task that is being cancelled can wait for nothing
        raise


def _carrying(state: State, config: RunnableConfig) -> RunnableConfig:
    return {**config, "configurable": {**config.get("configurable", {}), _PARENT_STATE: state}}


def _written(final: State) -> dict[str, Any]:
    return {key: final[key] for key in ("react_turn", *_FROM_THE_PARENT) if final.get(key)}
