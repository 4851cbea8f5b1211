"""The tools of one agent, and what each declares about itself."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, get_args

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode
from pydantic import BaseModel, ValidationError

from ..state.errors import SettingsError
from ..state.records import Effect
from .base import Review, ReviewedTool, ToolFailure
from .context import CURRENT_CALL, CallContext

ToolLike = BaseTool | Callable[..., Any]


class DeclaredTool:
    """A tool, with its declarations read once."""

    def __init__(self, tool: ToolLike) -> None:
        self.tool = _coerce(tool)
        self.name = self.tool.name
        metadata = self.tool.metadata or {}
        self.effect: Effect = metadata.get("effect", "side_effect")
        if self.effect not in get_args(Effect):
            raise SettingsError(
                f"Tool {self.name} declares the effect {self.effect!r}. Use one of {get_args(Effect)}."
            )
        self.polls = bool(metadata.get("polls"))
        self.redacted = metadata.get("redact", True) is not False
        self._review: Callable[[dict[str, Any]], Review] | None = getattr(self.tool, "review", None)
        self.has_review = self._review is not None

    @cached_property
    def schema(self) -> dict[str, Any]:
        """`{"name", "description", "parameters"}`, as a model is shown it."""
        return dict(convert_to_openai_tool(self.tool)["function"])

    @cached_property
    def node(self) -> ToolNode:
        """LangGraph's own knowledge of which arguments are injected."""
        return ToolNode([self.tool])

    @cached_property
    def is_bare_function(self) -> bool:
        """Whether LangChain's `invoke` would do no more than check the arguments and call the function.

        It inspects the function again on every call, which costs more than most tools do.
        """
        tool = self.tool
        if type(tool) not in (StructuredTool, ReviewedTool) or not isinstance(tool, StructuredTool):
            return False
        if not self.redacted or tool.callbacks or tool.verbose or tool.handle_validation_error:
            return False
        try:
            taken = {
                name for f in (tool.func, tool.coroutine) if f for name in inspect.signature(f).parameters
            }
        except (ValueError, NameError):
            return False
        return taken <= set(self.schema["parameters"].get("properties", ())) - {"callbacks"}

    @cached_property
    def _args_model(self) -> type[BaseModel] | None:
        model = self.tool.tool_call_schema if self.tool.args_schema else None
        return model if isinstance(model, type) and issubclass(model, BaseModel) else None

    def argument_problem(self, args: dict[str, Any]) -> str | None:
        try:
            self._validated(args)
        except ValidationError as error:
            return f"Bad arguments for {self.name}: {describe_invalid(error)}."
        except Exception:  # from a validator of the tool's own, which fails again when the tool runs
            return None
        return None

    def review(self, args: dict[str, Any], context: CallContext | None = None) -> Review:
        if self._review is None:
            return Review()
        outer = CURRENT_CALL.set(context)
        try:
            return self._review(self._validated(args))
        except ToolFailure as failure:
            return Review("deny", str(failure), failure=failure.kind)
        except Exception as error:
            return Review("deny", f"{type(error).__name__}: {error}", failure="error")
        finally:
            CURRENT_CALL.reset(outer)

    def _validated(self, args: dict[str, Any]) -> dict[str, Any]:
        return dict(self._args_model.model_validate(args)) if self._args_model else args


class Toolset:
    """Tools that can be added, replaced or removed between turns: pass it as `tools`, and keep it."""

    def __init__(self, tools: Iterable[ToolLike] = ()) -> None:
        self.declared: dict[str, DeclaredTool] = {}
        for tool in tools:
            self.add(tool)

    def add(self, tool: ToolLike) -> None:
        """A tool of the same name is replaced."""
        entry = DeclaredTool(tool)
        self.declared = {**self.declared, entry.name: entry}

    def remove(self, name: str) -> None:
        self.declared = {key: entry for key, entry in self.declared.items() if key != name}

    def __iter__(self) -> Iterator[BaseTool]:
        return (entry.tool for entry in self.declared.values())


def describe_invalid(error: ValidationError) -> str:
    return "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors()[:5])


def _coerce(tool: object) -> BaseTool:
    if isinstance(tool, BaseTool):
        return tool
    if not callable(tool):
        raise SettingsError(
            f"{tool!r:.80} is not a tool. Pass a function or a BaseTool: a tool that the provider runs "
            "leaves no observation to check."
        )
    return as_tool(tool) if inspect.getdoc(tool) else as_tool(description=getattr(tool, "__name__", ""))(tool)
