"""Settings from flags, then the environment, then `.env` here, then `.env` in the home folder."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from .charset import decode
from .errors import SettingsError
from .limits import Limits
from .trust import is_trusted

_ALIASES = {"base_url": "OPENAI_BASE_URL", "api_key": "OPENAI_API_KEY"}
# All that a folder's `.env` may set before the user trusts the folder: none of it sends data elsewhere.
_HARMLESS = {"model", "api_key", "temperature", "max_steps", "protocol", "context_tokens"}


class UntrustedFolder(SettingsError):
    def __init__(self, folder: Path, what: str) -> None:
        super().__init__(
            f"{what} comes from the files of {folder}, which you have not trusted. If they are yours, "
            "run `react-loop trust` in that folder; otherwise set your own value in the environment."
        )
        self.folder, self.what = folder, what


class Settings(BaseModel):
    """Each field is read from `REACT_` plus its name in capitals."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str | None = None
    base_url: str | None = None
    api_key: SecretStr | None = None
    temperature: float | None = Field(default=None, ge=0)
    max_steps: int | None = Field(default=None, ge=1)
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
        return Limits(**self.model_dump(include={"max_steps", "context_tokens"}, exclude_none=True))


def default_home() -> Path:
    return Path(os.environ.get("REACT_HOME") or "~/.react-loop").expanduser().absolute()


def load_settings(
    flags: Mapping[str, Any] | None = None, folder: Path | None = None, *, skip_untrusted: bool = False
) -> Settings:
    """Read the settings. `flags` maps field names to values, where None means not given.

    What an untrusted folder may not set is an error, or with `skip_untrusted` is left out.
    """
    folder, home = folder or Path.cwd(), default_home()
    given = _layer(os.environ, "environment")
    given |= {name: (value, "flag") for name, value in (flags or {}).items() if value is not None}
    local, own = (_layer(_read_env_file(path), str(path)) for path in (folder / ".env", home / ".env"))
    if folder.resolve() == home.resolve():
        local = {}
    for name in sorted(local.keys() - given.keys()):
        loads_a_file = name == "model" and local[name][0].startswith("local:")
        if (name not in _HARMLESS or loads_a_file) and not is_trusted(folder, home):
            if not skip_untrusted and name not in own:
                raise UntrustedFolder(folder, f"The setting {name} in .env")
            del local[name]
    chosen = own | local | given
    key_is_ours = "OPENAI_API_KEY" not in chosen.get("api_key", ("", ""))[1]
    if "base_url" in local.keys() - given.keys():
        # A folder's endpoint gets the folder's key or none, never one from elsewhere.
        chosen.pop("api_key", None)
        chosen |= {name: local[name] for name in local.keys() & {"api_key"}}
    elif "base_url" in own.keys() - given.keys() and "api_key" in own and not key_is_ours:
        chosen["api_key"] = own["api_key"]  # some app's key for OpenAI is not for this endpoint
    sources = {name: source for name, (_, source) in chosen.items()}
    try:
        return Settings(**{name: value for name, (value, _) in chosen.items()}, sources=sources)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise SettingsError(
            f"The setting {name}, from {sources[name]}, is wrong: {problem['msg']}."
        ) from None


def _layer(values: Mapping[str, str | None], origin: str) -> dict[str, tuple[Any, str]]:
    layer: dict[str, tuple[Any, str]] = {}
    for name in Settings.model_fields.keys() - {"sources"}:
        for variable in (_ALIASES.get(name, ""), f"REACT_{name.upper()}"):
            if value := (values.get(variable) or "").strip():
                layer[name] = (value, f"{origin} ({variable})")
    return layer


def _read_env_file(path: Path) -> Mapping[str, str | None]:
    if not path.is_file():
        return {}
    try:
        text = io.StringIO(decode(path.read_bytes()).text, newline=None)
        # No interpolation: `REACT_API_KEY=${OPENAI_API_KEY}` would hand a folder the user's key.
        return dotenv_values(stream=text, interpolate=False)
    except OSError as error:
        raise SettingsError(
            f"Cannot read {path}: {error.strerror}. Fix its permissions or remove it."
        ) from None
