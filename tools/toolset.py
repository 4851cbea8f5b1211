"""The tools of one agent, and what each declares about itself."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, get_args, get_type_hints

from langchain_core.tools import BaseTool, StructuredTool, Tool
from langchain_core.tools import tool as as_tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.prebuilt import ToolNode
from pydantic import AliasChoices, BaseModel, ConfigDict, ValidationError, create_model

from ..compat import overrides_arun
from ..rules.secrets.thread import Secrets, UnknownPlaceholder
from ..state.errors import SettingsError
from ..state.records import Effect
from .base import Review, ReviewedTool, ToolFailure
from .context import CURRENT_CALL, CallContext
from .env_files import learn_env_files

ToolLike = BaseTool | Callable[..., Any]
# What a tool gets where the model wrote a placeholder: the secret, the placeholder, or no call.
Placeholders = Literal["restore", "keep", "refuse"]


class DeclaredTool:
    """A tool, with its declarations read once."""

    def __init__(self, tool: ToolLike) -> None:
        self.tool = _with_lost_arguments(_coerce(tool))
        self.name = self.tool.name
        metadata = self.tool.metadata or {}
        self.effect: Effect = metadata.get("effect", "side_effect")
        if self.effect not in get_args(Effect):
            raise SettingsError(
                f"Tool {self.name} declares the effect {self.effect!r}. Use one of {get_args(Effect)}."
            )
        self.polls = bool(metadata.get("polls"))
        self.redacted = metadata.get("redact", True) is not False
        self.placeholders: Placeholders = metadata.get("placeholders", "restore")
        if self.placeholders not in get_args(Placeholders):
            raise SettingsError(
                f"Tool {self.name} declares placeholders={self.placeholders!r}. "
                f"Use one of {get_args(Placeholders)}."
            )
        self.sources = self._checked_sources(metadata.get("sources", {}))
        reviewed = self.tool if isinstance(self.tool, ReviewedTool) else None
        self._review = reviewed.review if reviewed else None
        self.has_review = self._review is not None
        self.teaches = bool(reviewed and (reviewed.workspace or reviewed.teach))
        if isinstance(self.tool, StructuredTool | Tool):
            self.has_sync, self.has_async = self.tool.func is not None, self.tool.coroutine is not None
            self.has_sync |= not self.has_async  # a subclass with methods of its own
        else:
            self.has_sync, self.has_async = True, overrides_arun(self.tool)

    @cached_property
    def schema(self) -> dict[str, Any]:
        """`{"name", "description", "parameters"}`, as a model is shown it."""
        return dict(convert_to_openai_tool(self.tool)["function"])

    @cached_property
    def node(self) -> ToolNode:
        """LangGraph's own knowledge of which arguments are injected."""
        return ToolNode([self.tool])

    @cached_property
    def argument_names(self) -> frozenset[str]:
        return frozenset(self.schema["parameters"].get("properties", ()))

    @cached_property
    def _args_model(self) -> type[BaseModel] | None:
        model = self.tool.tool_call_schema if self.tool.args_schema else None
        return model if isinstance(model, type) and issubclass(model, BaseModel) else None

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """LangChain shows a model the field's name, and then accepts only its alias."""
        model = self.tool.args_schema
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            return {}
        aliases = {}
        for name, field in model.model_fields.items():
            alias = field.validation_alias
            first = alias.choices[0] if isinstance(alias, AliasChoices) else alias
            if isinstance(first, str):
                aliases[name] = first
        return aliases if model.model_config.get("validate_by_alias", True) else {}

    def by_alias(self, args: dict[str, Any]) -> dict[str, Any]:
        return {self._aliases.get(name, name): value for name, value in args.items()}

    def restored(self, args: dict[str, Any], secrets: Secrets) -> dict[str, Any]:
        """The arguments as the tool gets them. Raises UnknownPlaceholder."""
        if self.placeholders == "keep":
            return args
        real: dict[str, Any] = secrets.restore(args)
        if self.placeholders == "refuse" and real != args:
            raise UnknownPlaceholder(f"{self.name} is never given a secret. Leave the placeholder out.")
        return real

    def teach(self, secrets: Secrets) -> None:
        """Tell the thread's secrets the values that this tool could reveal. It reads files."""
        if isinstance(self.tool, ReviewedTool):
            if self.tool.workspace:
                learn_env_files(self.tool.workspace, secrets)
            if self.tool.teach:
                self.tool.teach(secrets)

    def argument_problem(self, args: dict[str, Any], secrets: Secrets | None = None) -> str | None:
        try:
            self._validated(self.restored(args, secrets) if secrets else args)
        except UnknownPlaceholder as error:
            return f"Not run. {error}"
        except ValidationError as error:
            problem = f"Bad arguments for {self.name}: {describe_invalid(error)}."
            return secrets.redact(problem) if secrets else problem
        except Exception:  # from a validator of the tool's own, which fails again when the tool runs
            return None
        return None

    def review(self, args: dict[str, Any], context: CallContext | None = None) -> Review:
        if self._review is None:
            return Review()
        secrets = context.secrets if context else Secrets()
        self.teach(secrets)
        outer = CURRENT_CALL.set(context)
        try:
            review = self._review(self._validated(self.restored(args, secrets)))
        except ToolFailure as failure:
            review = Review("deny", str(failure), failure=failure.kind)
        except UnknownPlaceholder as error:
            review = Review("deny", f"Not run. {error}", failure="not_run")
        except Exception as error:
            review = Review("deny", f"{type(error).__name__}: {error}", failure="error")
        finally:
            CURRENT_CALL.reset(outer)
        return replace(review, reason=secrets.hide(review.reason), preview=secrets.hide(review.preview))

    def _validated(self, args: dict[str, Any]) -> dict[str, Any]:
        if self._args_model is None:
            return args
        by_name = {self._field_name(key): value for key, value in args.items()}
        return dict(self._args_model.model_validate(by_name, by_name=True))

    def _checked_sources(self, sources: Any) -> Mapping[str, str]:
        """A misspelt name would leave the argument unguarded."""
        if not isinstance(sources, Mapping) or any(source != "user" for source in sources.values()):
            raise SettingsError(
                f'Tool {self.name} declares the sources {sources!r}. Write them as {{"argument": "user"}}.'
            )
        sources = {self._field_name(name): source for name, source in sources.items()}
        if sources and (unknown := sorted(sources.keys() - self.argument_names)):
            raise SettingsError(
                f"Tool {self.name} declares a source for {unknown[0]}, which is not among its arguments "
                f"{sorted(self.argument_names)}."
            )
        return dict(sources)

    def _field_name(self, key: str) -> str:
        return next((name for name, alias in self._aliases.items() if alias == key), key)


class Toolset:
    """Tools that can be added, replaced or removed between turns: pass it as `tools`, and keep it."""

    def __init__(self, tools: Iterable[ToolLike] = ()) -> None:
        self.declared: dict[str, DeclaredTool] = {}
        given: dict[str, ToolLike] = {}
        for tool in tools:
            entry = DeclaredTool(tool)
            if given.setdefault(entry.name, tool) != tool:
                raise SettingsError(f"Two different tools are named {entry.name}. Rename one of them.")
            self.declared[entry.name] = entry

    def add(self, tool: ToolLike) -> None:
        """A tool of the same name is replaced."""
        entry = DeclaredTool(tool)
        self.declared = {**self.declared, entry.name: entry}

    def remove(self, name: str) -> None:
        self.declared = {key: entry for key, entry in self.declared.items() if key != name}

    def teach(self, secrets: Secrets) -> None:
        for entry in self.declared.values():
            entry.teach(secrets)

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


def _with_lost_arguments(tool: BaseTool) -> BaseTool:
    """LangChain drops a parameter named `args` or `kwargs` from the schema that it infers."""
    model = tool.args_schema
    if not (isinstance(tool, StructuredTool) and isinstance(model, type) and issubclass(model, BaseModel)):
        return tool
    function = tool.func or tool.coroutine
    lost = [name for name in ("args", "kwargs") if f"v__{name}" in model.model_fields]
    if not (lost and function):
        return tool
    fields: dict[str, Any] = {
        name: (field.annotation, field) for name, field in model.model_fields.items() if name[:3] != "v__"
    }
    hints = get_type_hints(function, include_extras=True)
    for name, parameter in inspect.signature(function).parameters.items():
        if name in lost:
            default = ... if parameter.default is parameter.empty else parameter.default
            fields[name] = (hints.get(name, Any), default)
    config = ConfigDict(arbitrary_types_allowed=True)
    return tool.model_copy(update={"args_schema": create_model(model.__name__, __config__=config, **fields)})
