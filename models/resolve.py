"""From a model argument to a chat model."""

from importlib.util import find_spec
from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr

from ..state.errors import SettingsError
from ..state.settings import Settings, load_settings

# ChatOpenAI wants some key, and given none it would send OPENAI_API_KEY to this endpoint.
NO_KEY = SecretStr("none")


def resolve_model(model: BaseChatModel | str | None, settings: Settings | None = None) -> BaseChatModel:
    """Take a chat model, a name on the configured endpoint, `"local"`, or None for the settings."""
    if model is not None and not isinstance(model, str):
        if not hasattr(model, "invoke"):
            raise TypeError(f"model must be a LangChain chat model or a name, not {type(model).__name__}.")
        return model
    settings = settings or load_settings()
    name = (model or settings.model or "").strip()
    if not name:
        raise SettingsError(_no_model(settings))
    if is_local(name):
        from .local.chat import load_local_model

        return load_local_model(name, settings)
    provider, colon, rest = name.partition(":")
    if colon and provider == "openai":
        return _on_endpoint(rest, settings)
    if colon and not settings.base_url and (other := _from_provider(provider, rest, settings)):
        return other
    return _on_endpoint(name, settings)


def is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"


def _no_model(settings: Settings) -> str:
    if settings.base_url:
        return "An endpoint is set, but no model. Set REACT_MODEL; `react-loop doctor` lists the names."
    return (
        "No model is set. Set REACT_MODEL, with REACT_BASE_URL and REACT_API_KEY for its endpoint; "
        'or pass a chat model; or name the model "local" to download and run the embedded one.'
    )


def _sampling(settings: Settings) -> dict[str, Any]:
    return {} if settings.temperature is None else {"temperature": settings.temperature}


def _on_endpoint(name: str, settings: Settings) -> BaseChatModel:
    if not settings.base_url and not settings.api_key:
        raise SettingsError(
            f"The model {name!r} has no endpoint. Set REACT_BASE_URL to one, ending in /v1, "
            "and REACT_API_KEY if it needs a key. For OpenAI, the key is enough."
        )
    key = settings.api_key or NO_KEY
    if not (key.get_secret_value().isascii() and key.get_secret_value().isprintable()):
        raise SettingsError(
            "The API key holds a character that no key has. Copy it into REACT_API_KEY again."
        )
    from langchain_openai import ChatOpenAI

    # ChatOpenAI picks the Responses API by model name, and few compatible endpoints serve it.
    compatible = settings.base_url and not settings.base_url.startswith("https://api.openai.com/")
    try:
        return ChatOpenAI(
            model=name,
            base_url=settings.base_url,
            api_key=key,
            use_responses_api=False if compatible else None,
            **_sampling(settings),
        )
    except Exception as error:  # the HTTP client reads the URL, proxies and certificates as it is built
        raise SettingsError(
            f"Cannot set up the connection ({type(error).__name__}). Check REACT_BASE_URL, SSL_CERT_FILE and "
            "the proxy variables. A SOCKS proxy is written socks5://, and needs `pip install socksio`."
        ) from error


def _from_provider(provider: str, name: str, settings: Settings) -> BaseChatModel | None:
    """None when `provider` is only the first part of a name, as in `qwen3:8b`."""
    if not find_spec("langchain"):
        return None
    from langchain.chat_models import init_chat_model

    try:
        chat: BaseChatModel = init_chat_model(name, model_provider=provider, **_sampling(settings))
    except (ImportError, ValueError) as error:
        if str(error).startswith("Unsupported"):
            return None
        raise SettingsError(f"Cannot load the model {provider}:{name}. {error}") from error
    return chat
