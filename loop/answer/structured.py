"""`response_format`: the answer is given by calling a tool that is shaped like it, or as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from types import UnionType
from typing import Any, Union, get_args, get_origin

from langchain_core.messages import AIMessage
from langchain_core.utils.json_schema import dereference_refs
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ...models.types import Call, Reply, ToolSpec
from ...state.errors import SettingsError
from ...tools.toolset import describe_invalid


class ResponseFormat:
    """From a Pydantic model, dataclass, TypedDict, JSON Schema, a union, or a LangChain strategy."""

    def __init__(self, given: Any) -> None:
        from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy

        is_strategy = isinstance(given, AutoStrategy | ProviderStrategy | ToolStrategy)
        self.strategy: Any = given if is_strategy else AutoStrategy(given)
        self.by_provider = isinstance(given, ProviderStrategy)
        self._handle_errors = given.handle_errors if isinstance(given, ToolStrategy) else True
        self.specs: dict[str, ToolSpec] = {}
        self._adapters: dict[str, TypeAdapter[Any]] = {}
        for variant in _variants(self.strategy.schema):
            self._add(variant)

    def provider_settings(self) -> dict[str, Any]:
        return dict(self.strategy.to_model_kwargs())

    def as_instruction(self) -> str:
        schemas = " or ".join(json.dumps(spec.parameters, ensure_ascii=False) for spec in self.specs.values())
        return f"Write the answer as one JSON object with this schema: {schemas}"

    def build(self, name: str, args: dict[str, Any]) -> Any:
        if name in self._adapters:  # as JSON, where even a strict model takes a date or an enum as text
            return self._adapters[name].validate_json(json.dumps(args, default=str))
        import jsonschema

        jsonschema.validate(args, dict(self.specs[name].parameters))
        return args

    def from_text(self, text: str) -> dict[str, Any] | None:
        """For a model that wrote the object instead of calling the tool."""
        try:
            args = json.loads(text[text.index("{") : text.rindex("}") + 1])
        except (ValueError, RecursionError):
            return None
        fitting = (name for name in self.specs if not self._error(Call(name, args)))
        return next(({"name": name, "args": args} for name in fitting), None)

    def response_in(self, reply: Reply) -> Any:
        if not reply.calls:
            found = self.from_text(reply.answer or "")
            return found and self.build(**found)
        call = reply.calls[0]
        is_answer = len(reply.calls) == 1 and call.tool in self.specs and not self._error(call)
        return self.build(call.tool, call.args) if is_answer else None

    def problem(self, calls: Sequence[Call], message: AIMessage) -> str | None:
        """Why these calls are no structured answer, in the words that the strategy wants."""
        if (error := self._fault(calls, message)) is None:
            return None
        if isinstance(self._handle_errors, str):
            return self._handle_errors
        if callable(self._handle_errors) and not isinstance(self._handle_errors, type):
            return str(self._handle_errors(error))
        return f"Error: {error} Please fix your mistakes."

    def raise_unhandled(self, calls: Sequence[Call], message: AIMessage) -> None:
        """A strategy's `handle_errors` can ask for the error itself, in place of another try."""
        handled = () if self._handle_errors is False else self._handle_errors
        if isinstance(handled, type | tuple):
            error = self._fault([call for call in calls if call.tool in self.specs], message)
            if error and not isinstance(error, handled):
                raise error

    def _fault(self, calls: Sequence[Call], message: AIMessage) -> Exception | None:
        from langchain.agents import structured_output as errors

        if len(calls) > 1:
            return errors.MultipleStructuredOutputsError([call.tool for call in calls], message)
        if calls and (cause := self._error(calls[0])):
            return errors.StructuredOutputValidationError(calls[0].tool, ValueError(cause), message)
        return None

    def _error(self, call: Call) -> str | None:
        if call.problem:
            return call.problem
        try:
            self.build(call.tool, call.args)
        except ValidationError as error:
            return describe_invalid(error)
        except Exception as error:  # from jsonschema, or a validator of the caller's own
            return str(error).partition("\n")[0] or type(error).__name__
        return None

    def _add(self, variant: Any) -> None:
        if isinstance(variant, Mapping):
            schema, name = dict(variant), str(variant.get("title", "Response"))
        else:
            try:
                adapter = TypeAdapter(variant)
                schema, name = adapter.json_schema(), variant.__name__
            except (PydanticUserError, AttributeError) as error:
                raise SettingsError(f"response_format cannot be used: {error}") from error
            self._adapters[name] = adapter
        schema = _inlined(schema)
        if schema.get("type", "object") != "object":
            raise SettingsError(f"response_format {name} is not an object. Wrap it in a Pydantic model.")
        description = f"Give the final answer by calling this. {schema.get('description', '')}".strip()
        self.specs[name] = ToolSpec(name, description, schema, "read_only")


def stated_values(value: Any) -> Iterator[str]:
    """What a structured answer claims. Its field names claim nothing."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from stated_values(item)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _inlined(schema: dict[str, Any]) -> dict[str, Any]:
    """Without references, which some providers refuse. One that refers to itself cannot be spelt out."""
    definitions = schema.get("$defs") or schema.get("definitions") or {}
    uses = {
        name: {other for other in definitions if f'/{other}"' in json.dumps(body, ensure_ascii=False)}
        for name, body in definitions.items()
    }
    while finite := {name for name, used in uses.items() if not used & uses.keys()}:
        uses = {name: used for name, used in uses.items() if name not in finite}
    if not uses and '"$ref": "#"' not in json.dumps(schema):
        return dereference_refs(schema)
    top: dict[str, Any] = definitions.get(schema.get("$ref", "").rpartition("/")[2], {})
    return top | {key: value for key, value in schema.items() if key != "$ref"}


def _variants(schema: Any) -> tuple[Any, ...]:
    if get_origin(schema) in (Union, UnionType):
        return get_args(schema)
    return tuple(schema["oneOf"]) if isinstance(schema, Mapping) and "oneOf" in schema else (schema,)
