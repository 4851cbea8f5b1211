"""From a model argument to a chat model."""

import os
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from langchain_core.language_models import BaseChatModel
from pydantic import SecretStr, ValidationError

from ..state.errors import SettingsError
from ..state.settings import OPENAI_URL, Settings, load_settings, same_origin
from ..state.vendors import VARIABLES, key_variable, maker_of, named_vendor

# OpenAI's SDK wants some key, and given none it would send OPENAI_API_KEY to this endpoint.
NO_KEY = SecretStr("none")


def resolve_model(model: BaseChatModel | str | None, settings: Settings | None = None) -> BaseChatModel:
    """Take a chat model, `vendor:name`, a name on the endpoint, `"local"`, or None for the settings."""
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
    if vendor := vendor_of(name, settings):
        own_name = name.partition(":")[2].strip() if named_vendor(name) else name
        return _from_vendor(vendor, own_name, settings)
    return _on_endpoint(name.removeprefix("openai:"), settings)


def is_local(name: str) -> bool:
    return name.partition(":")[0] == "local"


def vendor_of(name: str, settings: Settings) -> str | None:
    """Whose client serves the name. None for the configured endpoint, which may serve any vendor's model."""
    return named_vendor(name) or (maker_of(name) if _is_openai(settings) else None)


def _is_openai(settings: Settings) -> bool:
    return same_origin(settings.base_url or OPENAI_URL, OPENAI_URL)


def _no_model(settings: Settings) -> str:
    if settings.base_url:
        return "An endpoint is set, but no model. Set REACT_MODEL; `react-loop doctor` lists the names."
    return (
        "No model is set. Set REACT_MODEL to vendor:name with that vendor's key, or to a name with "
        'REACT_BASE_URL and REACT_API_KEY; or pass a chat model; or name the model "local" to download '
        "and run the embedded one."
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

    try:
        url = settings.base_url or ""
        return ChatOpenAI(
            model=name,
            base_url=url.partition("?")[0] or None,
            default_query=dict(parse_qsl(urlsplit(url).query)) or None,  # Azure's ?api-version=
            api_key=key,
            # Few compatible endpoints serve the Responses API, so it is not chosen by the model's name there.
            use_responses_api=None if _is_openai(settings) else False,
            **_sampling(settings),
        )
    except Exception as error:  # the HTTP client reads the URL, proxies and certificates as it is built
        raise SettingsError(
            f"Cannot set up the connection ({type(error).__name__}). Check REACT_BASE_URL, SSL_CERT_FILE and "
            "the proxy variables. A SOCKS proxy is written socks5://, and needs `pip install socksio`."
        ) from error


def _from_vendor(vendor: str, name: str, settings: Settings) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    if not name:
        raise SettingsError(f"The model {vendor}: has no name. Write it after the colon.")
    try:
        chat: BaseChatModel = init_chat_model(name, model_provider=vendor, **_arguments(vendor, settings))
    except ValidationError as error:  # its own text quotes the arguments, and so the key
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise SettingsError(f"Cannot load the model {vendor}:{name}. {reason}") from None
    except Exception as error:  # a missing package, or whatever the vendor's SDK raises
        raise SettingsError(f"Cannot load the model {vendor}:{name}. {error}") from error
    # Clients built on OpenAI's SDK fall back on OPENAI_API_KEY when they have no key of their own.
    sent_key = getattr(vars(chat).get("root_client"), "api_key", None)
    variable = key_variable(vendor)
    has_own_key = vendor in settings.vendor_arguments or os.environ.get(variable or "")
    if sent_key and sent_key == os.environ.get("OPENAI_API_KEY") and not has_own_key:
        raise SettingsError(
            f"The model {vendor}:{name} has no key, and OPENAI_API_KEY is not sent to another vendor. "
            f"Set {variable or 'the key of that vendor'}."
        )
    return chat


def _arguments(vendor: str, settings: Settings) -> dict[str, Any]:
    """The client reads the environment by itself. It is told what a `.env` file holds."""
    stored = settings.vendor_arguments.get(vendor, {})
    arguments: dict[str, Any] = {name: value.get_secret_value() for name, value in stored.items()}
    if arguments and "api_key" in VARIABLES[vendor].values():
        arguments.setdefault("api_key", NO_KEY)  # an address in a file gets no key from elsewhere
    if vendor == "ollama" and settings.context_tokens:
        arguments["num_ctx"] = settings.context_tokens
    return arguments | _sampling(settings)
