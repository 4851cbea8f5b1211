"""One chat model, and what has been learnt about it."""

import sys
import threading
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableBinding, RunnableConfig
from pydantic import SecretStr

from ...rules.secrets.redaction import remember_secret
from ...runtime.flow import Flow, perform
from ..types import Prompt
from .attempt import Attempt
from .errors import ToolsRefused
from .quirks import Drop, Lesson, Quirks
from .replies import settle

_SAMPLING_FIELDS = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")


class Backend:
    def __init__(self, model: BaseChatModel) -> None:
        chat: Any = model
        self._options: dict[str, Any] = {}
        self._config: RunnableConfig = {}
        if isinstance(chat, RunnableBinding):  # from `bind` or `with_config`
            chat, self._options, self._config = chat.bound, dict(chat.kwargs), chat.config
        self._model = _hardened(chat)
        self._has_async = not isinstance(chat, BaseChatModel) or any(
            _overrides(chat, method) for method in ("ainvoke", "_agenerate", "_astream")
        )
        fields = getattr(chat, "__dict__", {})
        names = (
            fields.get(field) for field in ("model_name", "model", "model_id", "deployment_name", "name")
        )
        self.name: str = next((name for name in names if name and isinstance(name, str)), type(chat).__name__)
        self.url: str | None = str(getattr(fields.get("root_async_client"), "base_url", "")) or None
        self.secrets = [value.get_secret_value() for value in fields.values() if isinstance(value, SecretStr)]
        for secret in self.secrets:
            remember_secret(secret)
        self.own_retries: int = fields.get("max_retries") or 0 if self._model is not chat else 0
        profile = getattr(chat, "profile", None) or {}
        self.context_tokens: int | None = profile.get("max_input_tokens")
        self.refuses_tools = profile.get("tool_calling") is False or not _overrides(chat, "bind_tools")
        self.quirks: Quirks = frozenset()
        self.resting_until = 0.0
        self._lock = threading.Lock()

    def learn(self, lesson: Lesson) -> None:
        with self._lock:
            self.quirks |= {lesson}

    def lower_context(self, limit: int) -> None:
        with self._lock:
            self.context_tokens = min(limit, self.context_tokens or limit)

    def send(self, prompt: Prompt, config: RunnableConfig, attempt: Attempt) -> Flow[AIMessage]:
        options = self._options | dict(prompt.options) | ({"stop": list(prompt.stop)} if prompt.stop else {})
        if attempt.quirks:
            # The wire renames a refused token limit, so that one stays in.
            options = {
                name: value
                for name, value in options.items()
                if Drop(name) not in attempt.quirks or name.startswith("max_")
            }
        model = self._bound(prompt, attempt.quirks)
        attempt.sent = options | dict.fromkeys(self._sampling())
        arguments = (attempt.messages, attempt.listening(config))
        call = partial(model.invoke, *arguments, **options)
        acall = partial(model.ainvoke, *arguments, **options) if self._has_async else None
        message = yield from perform(partial(attempt.run, call), partial(attempt.arun, call, acall))
        return settle(message, attempt.raw_calls(), attempt.transcript.fields if attempt.transcript else {})

    def _sampling(self) -> list[str]:
        fields = getattr(self._model, "__dict__", {})
        return [name for name in _SAMPLING_FIELDS if fields.get(name) is not None]

    def _bound(self, prompt: Prompt, quirks: Quirks) -> Any:
        model = self._model
        if unset := {name: None for name in self._sampling() if Drop(name) in quirks}:
            model = model.model_copy(update=unset)
        settings = dict(prompt.settings)
        tools = [*(tool.as_openai_tool() for tool in prompt.tools), *prompt.provider_tools]
        if tools:
            if prompt.tool_choice is not None and Drop("tool_choice") not in quirks:
                settings["tool_choice"] = prompt.tool_choice
            try:
                model = model.bind_tools(tools, **settings)
            except NotImplementedError:
                raise ToolsRefused("it has no bind_tools") from None
        elif settings:
            model = model.bind(**settings)
        return model.with_config(self._config) if self._config else model


def _overrides(model: Any, method: str) -> bool:
    return hasattr(model, method) and getattr(type(model), method, None) is not getattr(BaseChatModel, method)


def _hardened(model: Any) -> Any:
    # The SDK is slow to import, and whoever holds a ChatOpenAI has imported it already.
    module = sys.modules.get("langchain_openai.chat_models.base")
    if module is None or not isinstance(model, module.BaseChatOpenAI):
        return model
    from .wire import harden

    return harden(model)
