"""An agent's LangChain middleware, sorted by hook."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, get_args

from ..state.errors import SettingsError

if TYPE_CHECKING:
    from langchain.agents.middleware import AgentMiddleware

    Layer = AgentMiddleware[Any, Any, Any]

NodeHook = Literal["before_agent", "before_model", "after_model", "after_agent"]
Handler = Callable[[Any], Any]


class Middleware:
    """The first layer is the outermost: it is first before a call, and last after it."""

    def __init__(self, layers: Sequence["Layer"] = ()) -> None:
        self.layers = list(layers)
        if layers:
            _check(self.layers)
        self.hooks: dict[str, list[Layer]] = {}
        for hook in get_args(NodeHook):
            found = self._having(hook)
            self.hooks[hook] = found if hook.startswith("before") else found[::-1]
        self.model_wrappers = self._having("wrap_model_call")
        self.tool_wrappers = self._having("wrap_tool_call")

    @property
    def sees_replies(self) -> bool:
        """Whether a reply must be in `messages` as soon as it is made, before Finish has checked it."""
        return bool(self.hooks["after_model"] or self.model_wrappers)

    @property
    def watches_the_model(self) -> bool:
        """Whether hooks stand around Reason. A model call made in another node would go past them."""
        return bool(self.hooks["before_model"] or self.hooks["after_model"])

    def wrap_tool_call(self, request: Any, handler: Handler) -> Any:
        for layer in reversed(self.tool_wrappers):
            handler = partial(_around, layer.wrap_tool_call, handler)
        return handler(request)

    def awrap_tool_call(self, request: Any, handler: Handler) -> Awaitable[Any]:
        for layer in reversed(self.tool_wrappers):
            handler = partial(_around, layer.awrap_tool_call, handler)
        result: Awaitable[Any] = handler(request)
        return result

    def _having(self, hook: str) -> list["Layer"]:
        return [layer for layer in self.layers if method_of(layer, hook) or method_of(layer, f"a{hook}")]


def method_of(layer: "Layer", name: str) -> Any:
    """The layer's own version of a hook, or None. That is how LangChain tells which hooks it has."""
    from langchain.agents.middleware import AgentMiddleware

    if getattr(type(layer), name) is getattr(AgentMiddleware, name):
        return None
    return getattr(layer, name)


def _around(wrapper: Callable[[Any, Any], Any], inner: Handler, request: Any) -> Any:
    return wrapper(request, inner)


def _check(layers: Sequence["Layer"]) -> None:
    from langchain.agents.middleware import AgentMiddleware

    for layer in layers:
        if not isinstance(layer, AgentMiddleware):
            raise SettingsError(f"{layer!r:.80} is not middleware. Pass instances of AgentMiddleware.")
    names = [layer.name for layer in layers]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingsError(f"Two middleware are named {twice[0]}. Remove or rename one.")
