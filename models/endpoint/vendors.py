"""What is known about each vendor's client beforehand. What a refusal teaches is in `quirks`."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, SystemMessage

from . import ollama
from .blocks import blocks_of

_EPHEMERAL = {"type": "ephemeral"}


class Vendor:
    """Any chat model. `model` is the one to call: the caller's own is never changed."""

    url: str | None = None
    key_setting = "the vendor's API key"
    url_setting = "the client's address"
    own_retries = 0  # what the caller asked of the SDK, whose retries ours replace
    no_call: Any = None  # the `tool_choice` that forbids a call, if there is one
    takes_media_in_results = True

    def __init__(self, model: Any) -> None:
        self.model = model

    def with_cache(
        self, messages: Sequence[BaseMessage], passing: int, given: Mapping[str, Any]
    ) -> tuple[Sequence[BaseMessage], dict[str, Any]]:
        """The messages and the further options that ask for a prompt cache, where it must be asked for."""
        return messages, {}

    def context_window(self) -> int | None:
        """Ask the server, if it can tell. This may block."""
        return None

    def model_names(self, timeout_s: float) -> list[str]:
        return []


class OpenAI(Vendor):
    """ChatOpenAI, and the clients built on it: Azure, DeepSeek, xAI and others."""

    no_call = "none"

    def __init__(self, model: Any) -> None:
        from .wire import harden

        self.model = harden(model)
        self.url = str(model.root_async_client.base_url) if model.root_async_client else None
        self.own_retries = model.max_retries or 0
        # openai.types.chat.ChatCompletionToolMessageParam holds text only.
        self.takes_media_in_results = bool(model.use_responses_api)
        self.key_setting, self.url_setting = {
            "ChatOpenAI": ("REACT_API_KEY", "REACT_BASE_URL"),
            "AzureChatOpenAI": ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"),
            "ChatDeepSeek": ("DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE"),
        }.get(type(model).__name__, (self.key_setting, self.url_setting))

    def with_cache(
        self, messages: Sequence[BaseMessage], passing: int, given: Mapping[str, Any]
    ) -> tuple[Sequence[BaseMessage], dict[str, Any]]:
        """OpenRouter passes a request's `cache_control` on to Claude (its AnthropicCacheControlDirective)."""
        if not str(self.model.model_name).startswith("anthropic/"):
            return messages, {}
        extra_body = given.get("extra_body") or self.model.extra_body or {}
        return messages, {"extra_body": {"cache_control": _EPHEMERAL, **extra_body}}

    def context_window(self) -> int | None:
        """For Ollama's /v1, which takes no `num_ctx`."""
        origin = str(self.url).rstrip("/").removesuffix("/v1")
        return ollama.loaded_window(origin, self.model.model_name)

    def model_names(self, timeout_s: float) -> list[str]:
        sdk = self.model.root_client.with_options(timeout=timeout_s)
        return [str(entry["id"]) for entry in sdk.get("/models", cast_to=object)["data"]]


class Anthropic(Vendor):
    key_setting, url_setting = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    no_call = {"type": "none"}  # noqa: RUF012 (ChatAnthropic takes the word for a tool's name)

    def __init__(self, model: Any) -> None:
        self.model = model.model_copy(update={"max_retries": 0})
        for name in ("_client_params", "_client", "_async_client"):  # cached with the old count
            if type(vars(model).get(name)).__module__.startswith(("builtins", "anthropic")):
                vars(self.model).pop(name, None)
        self.url, self.own_retries = model.anthropic_api_url, model.max_retries

    def with_cache(
        self, messages: Sequence[BaseMessage], passing: int, given: Mapping[str, Any]
    ) -> tuple[Sequence[BaseMessage], dict[str, Any]]:
        """Claude caches up to a marker, and a request's own `cache_control` puts one on its last block.

        (anthropic.types.MessageCreateParams.) Only a prefix that ended at a marker is found again, so
        there is one before the passing notes too, and one after the system text for other threads.
        """
        if "cache_control" in given or "cache_control" in self.model.model_kwargs:
            return messages, {}
        marked = list(messages)
        if not any("cache_control" in block for message in messages for block in blocks_of(message)):
            for at, message in enumerate(messages):
                is_system = at == 0 and isinstance(message, SystemMessage)
                if is_system or (passing and at == len(messages) - passing - 1):
                    marked[at] = _with_marker(message)
        return marked, {"cache_control": _EPHEMERAL}

    def model_names(self, timeout_s: float) -> list[str]:
        return [entry.id for entry in self.model._client.models.list(limit=100, timeout=timeout_s).data]


class Gemini(Vendor):
    key_setting = "GOOGLE_API_KEY"
    no_call = "none"

    def __init__(self, model: Any) -> None:
        self.model = model.model_copy(update={"max_retries": 1})  # it counts attempts
        self.url = model.client._api_client._http_options.base_url
        self.own_retries = model.max_retries if "max_retries" in model.model_fields_set else 0

    def model_names(self, timeout_s: float) -> list[str]:
        config = {"page_size": 100, "http_options": {"timeout": int(timeout_s * 1000)}}
        return [entry.name.removeprefix("models/") for entry in self.model.client.models.list(config=config)]


class Ollama(Vendor):
    url_setting = "OLLAMA_HOST"

    def __init__(self, model: Any) -> None:
        self.model = model
        self._http = model._client._client
        self.url = str(self._http.base_url)

    def context_window(self) -> int | None:
        window: int | None = self.model.num_ctx or ollama.window_to_ask_for(self._http, self.model.model)
        self.model = self.model.model_copy(update={"num_ctx": window})
        return window

    def model_names(self, timeout_s: float) -> list[str]:
        listing = self._http.get("/api/tags", timeout=timeout_s).raise_for_status().json()
        return [entry["name"].removesuffix(":latest") for entry in listing["models"]]


_BY_CLASS: dict[str, type[Vendor]] = {
    "langchain_openai.BaseChatOpenAI": OpenAI,
    "langchain_anthropic.ChatAnthropic": Anthropic,
    "langchain_google_genai.ChatGoogleGenerativeAI": Gemini,
    "langchain_ollama.ChatOllama": Ollama,
}


def vendor_for(model: Any) -> Vendor:
    """By name, since each package is optional and slow to import."""
    for base in type(model).__mro__:
        if vendor := _BY_CLASS.get(f"{base.__module__.partition('.')[0]}.{base.__name__}"):
            return vendor(model)
    return Vendor(model)


def _with_marker(message: BaseMessage) -> BaseMessage:
    blocks = blocks_of(message)
    if not blocks or not message.text.strip() or message.type == "ai":
        return message
    return message.model_copy(update={"content": [*blocks[:-1], blocks[-1] | {"cache_control": _EPHEMERAL}]})
