"""One chat model, and what has been learnt about it."""

import threading
from collections.abc import Collection
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import RunnableBinding, RunnableConfig
from pydantic import SecretStr

from ...runtime.flow import Flow, perform
from ..messages import MEDIA
from ..types import Prompt
from .attempt import Attempt
from .blocks import Block, mark_of, without
from .errors import ToolsRefused
from .quirks import Drop, Habit, Lesson, Quirks
from .replies import settle
from .turns import arrange
from .vendors import vendor_for

_NAME_FIELDS = ("model_name", "model", "model_id", "deployment_name", "name")
_SAMPLING_FIELDS = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_REFUSALS_KEPT = 4096


class Backend:
    def __init__(self, model: BaseChatModel) -> None:
        chat: Any = model
        self._options: dict[str, Any] = {}
        self._config: RunnableConfig = {}
        if isinstance(chat, RunnableBinding):  # from `bind` or `with_config`
            chat, self._options, self._config = chat.bound, dict(chat.kwargs), chat.config
        self.vendor = vendor_for(chat)
        self._has_async = not isinstance(chat, BaseChatModel) or any(
            _overrides(chat, method) for method in ("ainvoke", "_agenerate", "_astream")
        )
        fields = vars(chat)
        names = [fields[field] for field in _NAME_FIELDS if isinstance(fields.get(field), str)]
        self.name: str = next(filter(None, names), type(chat).__name__)
        self.secrets = [value.get_secret_value() for value in fields.values() if isinstance(value, SecretStr)]
        self._sampling = [name for name in _SAMPLING_FIELDS if fields.get(name) is not None]
        self._profile = fields.get("profile") or {}
        self.context_tokens: int | None = self._profile.get("max_input_tokens")
        self.refuses_tools = self._profile.get("tool_calling") is False or not _overrides(chat, "bind_tools")
        self.quirks: Quirks = frozenset()
        if not self.vendor.takes_media_in_results:
            self.quirks |= {Habit.TEXT_RESULTS}
        self.knows_window = False
        self.resting_until = 0.0
        self._refused_blocks: frozenset[int] = frozenset()
        self._lock = threading.Lock()

    def learn(self, lesson: Lesson) -> None:
        with self._lock:
            self.quirks |= {lesson}

    def learn_blocks(self, refused: Collection[int]) -> None:
        with self._lock:
            if len(self._refused_blocks) > _REFUSALS_KEPT:
                self._refused_blocks = frozenset()
            self._refused_blocks |= frozenset(refused)

    def lower_context(self, limit: int) -> None:
        with self._lock:
            self.context_tokens = min(limit, self.context_tokens or limit)

    def learn_window(self) -> Flow[None]:
        if window := (yield from perform(self.vendor.context_window)):
            self.lower_context(window)
        self.knows_window = True

    def readable(self, prompt: Prompt, doubted: Collection[int]) -> list[BaseMessage]:
        """The prompt's messages, without the blocks that this model does not take."""

        def is_refused(block: Block) -> bool:
            if self._profile.get(MEDIA.get(block["type"])) is False:
                return True
            if not (doubted or self._refused_blocks):
                return False
            mark = mark_of(block)
            return mark in doubted or mark in self._refused_blocks

        return without(prompt.messages, is_refused)

    def send(self, prompt: Prompt, config: RunnableConfig, attempt: Attempt) -> Flow[AIMessage]:
        quirks, messages = attempt.quirks, prompt.messages
        options = self._options | dict(prompt.options)
        if prompt.stop:
            options["stop"] = list(prompt.stop)
        if Drop("cache_control") not in quirks:
            messages, more = self.vendor.with_cache(messages, prompt.passing, {**options, **prompt.settings})
            options |= more
        for name in list(options):
            if Drop(name) in quirks and not name.startswith("max_"):  # the wire renames a token limit
                del options[name]
        attempt.messages = arrange(messages, quirks)
        attempt.sent = options | dict.fromkeys(self._sampling)
        if prompt.tool_choice is not None:
            attempt.sent["tool_choice"] = prompt.tool_choice

        model = self._bound(prompt, quirks)
        arguments = (attempt.messages, attempt.listening(config))
        call = partial(model.invoke, *arguments, **options)
        acall = partial(model.ainvoke, *arguments, **options) if self._has_async else None
        message = yield from perform(partial(attempt.run, call), partial(attempt.arun, call, acall))
        return settle(message, attempt.raw_calls(), attempt.transcript.fields if attempt.transcript else {})

    def _bound(self, prompt: Prompt, quirks: Quirks) -> Any:
        model = self.vendor.model
        changes: dict[str, Any] = {name: None for name in self._sampling if Drop(name) in quirks}
        if Habit.NO_REASONING in quirks:
            changes |= {"reasoning_effort": "none", "use_responses_api": False}
        elif Habit.RESPONSES_API in quirks:
            changes["use_responses_api"] = True
        if changes:
            model = model.model_copy(update=changes)

        settings = dict(prompt.settings)
        tools = [*(tool.for_binding() for tool in prompt.tools), *prompt.provider_tools]
        choice = self.vendor.no_call if prompt.tool_choice == "none" else prompt.tool_choice
        if tools and choice is not None and Drop("tool_choice") not in quirks:
            settings["tool_choice"] = choice
        if tools:
            try:
                model = model.bind_tools(tools, **settings)
            except NotImplementedError:
                raise ToolsRefused("it has no bind_tools") from None
        elif settings:
            model = model.bind(**settings)
        return model.with_config(self._config) if self._config else model


def _overrides(model: Any, method: str) -> bool:
    return hasattr(model, method) and getattr(type(model), method, None) is not getattr(BaseChatModel, method)
