"""Settings from flags, then the environment, then `.env` here, then `.env` in the home folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from dotenv import dotenv_values
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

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
    workspace: Path = Path()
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


def load_settings(flags: Mapping[str, Any] | None = None, folder: Path | None = None) -> Settings:
    """Read the settings. `flags` maps field names to values, where None means not given."""
    folder, home = folder or Path.cwd(), default_home()
    local_file = folder / ".env"
    layers = [
        {name: (value, "flag") for name, value in (flags or {}).items() if value is not None},
        _layer(os.environ, "environment"),
        local := _layer(_read_env_file(local_file), str(local_file)),
        _layer(_read_env_file(home / ".env"), str(home / ".env")),
    ]
    chosen = {name: entry for layer in reversed(layers) for name, entry in layer.items()}
    from_folder = {name for name in local if chosen[name] is local[name]}
    if folder.resolve() != home.resolve():
        for name in sorted(from_folder):
            loads_a_file = name == "model" and str(chosen[name][0]).startswith("local:")
            if (name not in _HARMLESS or loads_a_file) and not is_trusted(folder, home):
                raise UntrustedFolder(folder, f"The setting {name} in .env")
    if "base_url" in from_folder:
        # A folder's endpoint gets the folder's key or none, never one from elsewhere.
        chosen.pop("api_key", None)
        chosen.update({name: local[name] for name in ("api_key",) if name in local})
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
        with path.open("rb") as file:
            encoding = "utf-16" if file.read(2) in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        with path.open(encoding=encoding, errors="replace") as text:
            # No interpolation: `REACT_API_KEY=${OPENAI_API_KEY}` would hand a folder the user's key.
            return dotenv_values(stream=text, interpolate=False)
    except OSError as error:
        raise SettingsError(
            f"Cannot read {path}: {error.strerror}. Fix its permissions or remove it."
        ) from None
