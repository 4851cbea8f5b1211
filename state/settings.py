"""Settings from flags, then the environment, then `.env` here, then `.env` in the home folder."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, SecretStr, ValidationError, field_validator

from .errors import SettingsError
from .limits import Limits
from .trust import is_trusted, read_env_file
from .vendors import ADDRESS_VARIABLES, VARIABLES, named_vendor

OPENAI_URL = "https://api.openai.com/v1"
_URL_VARIABLES = ("REACT_BASE_URL", "OPENAI_BASE_URL")
# All that a folder's `.env` may set before the user trusts the folder: none of it sends data elsewhere.
_HARMLESS = {"temperature", "max_steps", "protocol", "context_tokens"}


class UntrustedFolder(SettingsError):
    def __init__(self, folder: Path, what: str) -> None:
        super().__init__(
            f"{what} comes from the files of {folder}, which you have not trusted as they are now. If they "
            "are yours, run `react-loop trust` in that folder; or else set your own value in the environment."
        )
        self.folder, self.what = folder, what


class Settings(BaseModel):
    """Each field is read from `REACT_` plus its name in capitals."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    temperature: float | None = Field(default=None, ge=0)
    max_steps: PositiveInt | Literal["none"] | None = None
    context_tokens: int | None = Field(default=None, ge=1)
    protocol: Literal["auto", "native", "text"] = "auto"
    fallback_models: tuple[str, ...] = ()
    summary_model: str | None = None
    reflection_model: str | None = None
    judge_model: str | None = None
    home: Path = Field(default_factory=lambda: default_home())
    workspace: Path = Field(default_factory=Path.cwd)
    database_url: SecretStr | None = None
    searxng_url: str | None = None
    # For each vendor, the key and address that a `.env` file gives its client.
    vendor_arguments: dict[str, dict[str, SecretStr]] = Field(default_factory=dict)
    # Where each value came from, such as "environment (OPENAI_API_KEY)".
    sources: dict[str, str] = Field(default_factory=dict)

    @field_validator("fallback_models", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        return (
            [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value
        )

    @field_validator("home", "workspace")
    @classmethod
    def _expand(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with http:// or https://")
        return url

    def limits(self) -> Limits:
        """Only what the user set counts as explicit."""
        given = self.model_dump(include={"max_steps", "context_tokens"}, exclude_none=True)
        if self.max_steps == "none":
            given["max_steps"] = None
        return Limits(**given)


def default_home() -> Path:
    return Path(os.environ.get("REACT_HOME") or "~/.react-loop").expanduser().absolute()


def same_origin(first: str, second: str) -> bool:
    return _origin(first) == _origin(second)


def _origin(url: str) -> str:
    scheme, _, rest = url.lower().partition("://")
    host = re.split(r"[/?#\\]", rest)[0].rpartition("@")[2]
    return f"{scheme}://{host.removesuffix(':443' if scheme == 'https' else ':80')}"


def load_settings(
    flags: Mapping[str, Any] | None = None, folder: Path | None = None, *, skip_untrusted: bool = False
) -> Settings:
    """Read the settings. `flags` maps field names to values, where None means not given.

    What an untrusted folder may not set is an error, or with `skip_untrusted` is left out.
    """
    folder, home = folder or Path.cwd(), default_home()
    flagged = _Layer("flag", {f"REACT_{name.upper()}": value for name, value in (flags or {}).items()})
    environment = _Layer("environment", {name: value.strip() for name, value in os.environ.items()})
    own = _Layer(str(home / ".env"), read_env_file(home / ".env"))
    is_home = folder.resolve() == home.resolve()
    local = _Layer(str(folder / ".env"), {} if is_home else read_env_file(folder / ".env"))

    given, own_values, local_values = environment.values() | flagged.values(), own.values(), local.values()
    has_endpoint = "base_url" in own_values | given
    for name, value in list(local_values.items()):
        if name in given or _is_harmless(name, value.value, has_endpoint):
            continue
        if not is_trusted(folder, home, value.variable):
            if not skip_untrusted and name not in own_values:
                raise UntrustedFolder(folder, f"The setting {name} in .env")
            del local_values[name]
    chosen = own_values | local_values | given

    address = chosen["base_url"].value if "base_url" in chosen else OPENAI_URL
    is_folders = "base_url" in local_values.keys() - given.keys()
    users_openai_url = environment.get("OPENAI_BASE_URL") or own.get("OPENAI_BASE_URL") or OPENAI_URL
    for layer in (flagged, environment, local, own):
        if key := layer.key_for(address, users_openai_url, takes_loose_key=layer is local or not is_folders):
            chosen["api_key"] = key
            break

    files = [own] if _has_untrusted_address(local, folder, home) else [local, own]
    return _validated(chosen, _vendor_arguments(environment, files))


class _Value(NamedTuple):
    value: Any
    variable: str
    source: str


class _Layer(NamedTuple):
    """The variables of one place."""

    origin: str
    variables: Mapping[str, Any]

    def get(self, variable: str) -> Any:
        value = self.variables.get(variable)
        return None if value == "" else value

    def find(self, *variables: str) -> _Value | None:
        for variable in variables:
            if self.get(variable) is not None:
                source = "flag" if self.origin == "flag" else f"{self.origin} ({variable})"
                return _Value(self.get(variable), variable, source)
        return None

    def values(self) -> dict[str, _Value]:
        """By field name. The key is left out, since it depends on the endpoint."""
        names = sorted(Settings.model_fields.keys() - {"api_key", "sources", "vendor_arguments"})
        found = {name: self.find(f"REACT_{name.upper()}") for name in names}
        found["base_url"] = self.find(*_URL_VARIABLES)
        return {name: value for name, value in found.items() if value}

    def key_for(self, address: str, users_openai_url: str, takes_loose_key: bool) -> _Value | None:
        """A key belongs with the address beside it. Alone, ours is for any endpoint and OpenAI's is not."""
        beside = self.find(*_URL_VARIABLES)
        ours_belongs = same_origin(beside.value, address) if beside else takes_loose_key
        if ours_belongs and self.get("REACT_API_KEY"):
            return self.find("REACT_API_KEY")
        if same_origin(self.get("OPENAI_BASE_URL") or users_openai_url, address):
            return self.find("OPENAI_API_KEY")
        return None


def _is_harmless(name: str, value: str, has_endpoint: bool) -> bool:
    if name != "model":
        return name in _HARMLESS
    vendor = named_vendor(value)
    loads_a_file = value.startswith("local:") or vendor == "huggingface"
    leaves_the_endpoint = has_endpoint and vendor is not None
    return not (loads_a_file or leaves_the_endpoint)


def _has_untrusted_address(layer: _Layer, folder: Path, home: Path) -> bool:
    return any(layer.get(name) and not is_trusted(folder, home, name) for name in ADDRESS_VARIABLES)


def _vendor_arguments(environment: _Layer, files: Sequence[_Layer]) -> dict[str, dict[str, str]]:
    """A vendor's key and address come from one place, the first that has either."""
    arguments = {}
    for vendor, variables in VARIABLES.items():
        deciding = [name for name in variables if name in ADDRESS_VARIABLES or variables[name] == "api_key"]
        layer = next((layer for layer in (environment, *files) if layer.find(*deciding)), environment)
        if layer is not environment:
            arguments[vendor] = {variables[name]: layer.get(name) for name in variables if layer.get(name)}
    return arguments


def _validated(chosen: Mapping[str, _Value], vendor_arguments: Mapping[str, Any]) -> Settings:
    sources = {name: found.source for name, found in chosen.items()}
    values = {name: found.value for name, found in chosen.items()}
    try:
        return Settings.model_validate(values | {"sources": sources, "vendor_arguments": vendor_arguments})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise SettingsError(
            f"The setting {name}, from {sources[name]}, is wrong: {problem['msg']}."
        ) from None
