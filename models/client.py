"""Calls a chat model until it gives a reply: learns from refusals, retries, and falls back."""

import logging
import math
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig

from ..runtime.flow import CallTimeout, Flow, sleep
from ..runtime.log import log_event
from ..state.errors import ModelError, SettingsError
from .endpoint.advice import cause, explain, without_secrets
from .endpoint.attempt import Attempt, StreamingAttempt
from .endpoint.backend import Backend
from .endpoint.blocks import mark_of, media_count, suspects
from .endpoint.errors import ContextOverflow, ToolsRefused
from .endpoint.faults import Fault, read_fault
from .endpoint.ollama import FINGERPRINT
from .endpoint.quirks import ROLE_ORDER, Drop, Habit, lessons, notice
from .endpoint.replies import stopped_while_thinking, truncation_notice, without_stop_fragment
from .endpoint.retries import Retries
from .endpoint.turns import ORDERS, arrange
from .endpoint.vendors import Ollama
from .messages import MALFORMED_CALL
from .tokens import prompt_tokens
from .types import Prompt, Response

__all__ = ["ContextOverflow", "ModelClient", "ToolsRefused"]

REST_S = 30.0
BROKEN_STREAMS = 2
_KEPT_CLIENTS = 8


class ModelClient:
    """A model and its fallbacks. One client may serve many threads and tasks at once."""

    def __init__(self, model: BaseChatModel, fallbacks: Sequence[BaseChatModel] = ()) -> None:
        self._backends = [Backend(chat) for chat in (model, *fallbacks)]
        self.name = self._backends[0].name
        self.model = model
        self.keys = [key for backend in self._backends for key in backend.secrets]
        self._others: tuple[ModelClient, ...] = ()

    def for_model(self, model: BaseChatModel) -> "ModelClient":
        """The client for a model that middleware chose. Recent ones keep what they have learnt."""
        for client in (self, *self._others):
            if client.model is model:
                return client
        client = ModelClient(model)
        self._others = (client, *self._others)[:_KEPT_CLIENTS]
        return client

    @property
    def context_tokens(self) -> int | None:
        """Of the model that the next call goes to."""
        return self._in_order()[0].context_tokens

    @property
    def refuses_tools(self) -> bool:
        """Of the model that the next call goes to."""
        return self._in_order()[0].refuses_tools

    def call(
        self,
        prompt: Prompt,
        config: RunnableConfig,
        *,
        timeout_s: float,
        deadline: float | None = None,
        on_token: Callable[[str], None] | None = None,
        on_restart: Callable[[str], None] | None = None,
        retry: bool = True,
    ) -> Flow[Response]:
        """Get one reply. `timeout_s` bounds each attempt, and `deadline` (monotonic) all of them.

        Raises ToolsRefused or ContextOverflow when the prompt must change, CallTimeout when time ran
        out, and ModelError when no model is usable. With `retry=False` there is no waiting and no
        fallback: a failure, an overflow too, is raised as the provider's own exception.
        """
        ends_at = math.inf if deadline is None else deadline
        call = _Call(prompt, config, timeout_s, ends_at, on_token, on_restart, retry)
        backends = self._in_order()
        failures: list[tuple[Backend, Fault]] = []
        for backend in backends:
            outcome = yield from call.ask(backend, has_fallback=backend is not backends[-1])
            if isinstance(outcome, AIMessage):
                backend.resting_until = 0.0
                return Response(outcome, call.notices)
            failures.append((backend, outcome))
            rest_s = max(REST_S, outcome.retry_after_s or 0)
            if outcome.kind == "timeout":
                rest_s = max(rest_s, timeout_s)
            backend.resting_until = time.monotonic() + rest_s
            call.notices.append(f"{backend.name} {cause(outcome, backend.secrets)} Another model took over.")
        raise _failure(failures)

    def _in_order(self) -> list[Backend]:
        """A model that has just failed goes last for a while, so that no step waits for it again."""
        now = time.monotonic()
        return sorted(self._backends, key=lambda backend: backend.resting_until > now)


def _failure(failures: Sequence[tuple[Backend, Fault]]) -> Exception:
    for backend, fault in failures:
        if fault.kind == "timeout":
            return CallTimeout(f"{backend.name} gave {fault.text}")
    return ModelError("\n".join(explain(fault, b.name, b.vendor, b.secrets) for b, fault in failures))


@dataclass
class _Call:
    prompt: Prompt
    config: RunnableConfig
    timeout_s: float
    deadline: float
    on_token: Callable[[str], None] | None
    on_restart: Callable[[str], None] | None
    retry: bool
    notices: list[str] = field(default_factory=list)

    def ask(self, backend: Backend, has_fallback: bool) -> Flow[AIMessage | Fault]:
        """Try one model until it replies or is given up. Each lesson applies once, so this ends."""
        if self.prompt.tools and backend.refuses_tools:
            raise ToolsRefused(f"{backend.name} takes no native tool calls.")
        if isinstance(backend.vendor, Ollama):
            yield from self._fit_window(backend)
        retries = Retries(self.timeout_s, has_fallback, backend.vendor.own_retries)
        doubted: set[int] = set()  # blocks that this call is trying without
        while True:
            prompt = replace(self.prompt, messages=backend.readable(self.prompt, doubted))
            attempt = self._prepare(backend, retries)
            try:
                message = yield from backend.send(prompt, self.config, attempt)
            except SettingsError:
                raise
            except Exception as error:
                failure, fault = error, read_fault(error)
            else:
                if attempt.transcript and attempt.sent.get("stop") and stopped_while_thinking(message):
                    self._withdraw(attempt)
                    backend.learn(Drop("stop"))
                    continue
                if retries.kinds["unfinished"] >= BROKEN_STREAMS:
                    backend.learn(Habit.NEVER_STREAM)
                backend.learn_blocks(doubted)
                return (yield from self._deliver(backend, message, prompt, attempt))

            self._withdraw(attempt)
            said = f"{backend.name} {cause(fault, backend.secrets)}"
            log_event(logging.INFO, self.config, type="model_fault", observation=said)
            if fault.kind == "bad_generation":
                return AIMessage(fault.generation, response_metadata={"finish_reason": MALFORMED_CALL})
            if self._learn(backend, fault, prompt, attempt):
                continue
            blocks = suspects(fault, prompt.messages, is_first_try=not doubted)
            if blocks:
                doubted.update(map(mark_of, blocks))
                continue
            if not self.retry and fault.kind != "tools":
                raise failure
            self._raise_if_prompt_must_change(backend, fault)
            # Only a request can be lost on its way. A model that is slow would be as slow again.
            if fault.kind == "timeout" and (attempt.is_writing or not backend.vendor.url):
                return fault
            time_left = self._time_left()
            wait_s = retries.wait_after(fault, was_streaming=attempt.message_id is not None)
            if wait_s is None or (has_fallback and wait_s >= time_left):
                return fault
            if wait_s >= time_left:
                raise CallTimeout(f"no time is left to retry: {said}")
            yield from sleep(wait_s)

    def _time_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise CallTimeout("the run's time ran out")
        return left

    def _fit_window(self, backend: Backend) -> Flow[None]:
        """The prompt was fitted before the server had told its window, and it would be cut in silence."""
        if backend.knows_window:
            return
        yield from backend.learn_window()
        if backend.context_tokens and prompt_tokens(self.prompt) > backend.context_tokens:
            raise ContextOverflow(backend.context_tokens)

    def _prepare(self, backend: Backend, retries: Retries) -> Attempt:
        quirks = backend.quirks
        if retries.broken_streams >= BROKEN_STREAMS:
            quirks |= {Habit.NEVER_STREAM}
        timeout_s = min(self.timeout_s, self._time_left())
        attempt_type = StreamingAttempt if self.on_token else Attempt
        return attempt_type(quirks, timeout_s, retries.kinds["stalled"], self.on_token)

    def _learn(self, backend: Backend, fault: Fault, prompt: Prompt, attempt: Attempt) -> bool:
        """Judged by what this attempt knew: a concurrent call may have learnt the same lesson since."""
        known = attempt.quirks
        arranged = arrange(prompt.messages, known)
        for lesson in lessons(fault, attempt.sent, known):
            changes_nothing = lesson in ORDERS and arrange(prompt.messages, known | {lesson}) == arranged
            if lesson in known or changes_nothing:
                continue
            backend.learn(lesson)
            self.notices += filter(None, [notice(lesson, backend.name)])
            return True
        return False

    def _raise_if_prompt_must_change(self, backend: Backend, fault: Fault) -> None:
        if fault.kind == "overflow":
            if fault.limit:
                backend.lower_context(fault.limit)
            raise ContextOverflow(fault.limit)
        # A template that no order of turns satisfies has no place for tool results.
        has_results = any(message.type == "tool" for message in self.prompt.messages)
        no_tool_role = has_results and re.search(ROLE_ORDER, fault.text, re.I)
        if no_tool_role or (fault.kind == "tools" and self.prompt.tools):
            backend.refuses_tools = True
            said = without_secrets(fault.text, backend.secrets)
            raise ToolsRefused(f"{backend.name} takes no native tool calls: {said}")

    def _withdraw(self, attempt: Attempt) -> None:
        if attempt.message_id and self.on_restart:
            self.on_restart(attempt.message_id)

    def _deliver(
        self, backend: Backend, message: AIMessage, sent: Prompt, attempt: Attempt
    ) -> Flow[AIMessage]:
        if message.response_metadata.get("system_fingerprint") == FINGERPRINT:
            try:
                yield from self._fit_window(backend)
            except ContextOverflow:
                self._withdraw(attempt)
                raise
        if attempt.sent.get("stop") and isinstance(message.content, str):
            message.content = without_stop_fragment(message.content, self.prompt.stop)
        if media_count(sent.messages) < media_count(self.prompt.messages):
            self.notices.append(f"{backend.name} could not read an image or a file, so it was left out.")
        if backend.vendor.url and (truncated := truncation_notice(message, sent.messages)):
            self.notices.append(truncated)
        if self.on_token and not attempt.spoke and message.text:
            self.on_token(str(message.text))
        return message
