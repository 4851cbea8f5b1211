"""`response_format`: the answer is given by calling a tool that is shaped like it."""

import json
from collections.abc import Iterator, Mapping
from types import UnionType
from typing import Any, Union, get_args, get_origin

from langchain_core.utils.json_schema import dereference_refs
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from ..models.types import ToolSpec
from ..state.errors import SettingsError
from ..tools.toolset import describe_invalid


class ResponseFormat:
    """From a Pydantic model, dataclass, TypedDict, JSON Schema, a union, or a LangChain strategy."""

    def __init__(self, given: Any) -> None:
        is_strategy = type(given).__name__.endswith("Strategy")
        self.specs: dict[str, ToolSpec] = {}
        self._adapters: dict[str, TypeAdapter[Any]] = {}
        for variant in _variants(given.schema if is_strategy else given):
            self._add(variant)

    def problem(self, name: str, args: dict[str, Any]) -> str | None:
        try:
            self.build(name, args)
        except ValidationError as error:
            return f"Bad arguments for {name}: {describe_invalid(error)}."
        except Exception as error:  # from a validator of the caller's own
            return f"Bad arguments for {name}: {str(error).partition(chr(10))[0]}"
        return None

    def build(self, name: str, args: dict[str, Any]) -> Any:
        if name in self._adapters:
            return self._adapters[name].validate_python(args)
        import jsonschema

        jsonschema.validate(args, dict(self.specs[name].parameters))
        return args

    def from_text(self, text: str) -> dict[str, Any] | None:
        """For a model that wrote the object instead of calling the tool."""
        try:
            args = json.loads(text[text.index("{") : text.rindex("}") + 1])
        except ValueError:
            return None
        return next(
            ({"name": name, "args": args} for name in self.specs if not self.problem(name, args)), None
        )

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
        schema = dereference_refs(schema)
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


def _variants(schema: Any) -> tuple[Any, ...]:
    if get_origin(schema) in (Union, UnionType):
        return get_args(schema)
    return tuple(schema["oneOf"]) if isinstance(schema, Mapping) and "oneOf" in schema else (schema,)
