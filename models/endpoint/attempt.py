"""One request to one model, watched for its time limit and for a stream that falls silent."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, TypeVar

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langchain_core.utils._merge import merge_lists

from ...runtime.flow import CallTimeout
from ...runtime.workers import in_thread, is_done
from .errors import StreamStalled
from .quirks import Quirks
from .transcript import RawCall, Transcript

T = TypeVar("T")

IDLE_S = 45.0
current_attempt: ContextVar["Attempt"] = ContextVar("react_loop_attempt")


class Abandoned(BaseException):
    """Unwinds a sync model that nobody waits for. LangChain would log and swallow an Exception."""


class Attempt(BaseCallbackHandler):
    """Hears the model's chunks as a callback. For ChatOpenAI, the wire also fills `sent` and `transcript`."""

    run_inline = True

    def __init__(
        self,
        quirks: Quirks,
        timeout_s: float,
        stalls: int,
        on_token: Callable[[str], None] | None,
    ) -> None:
        self.quirks, self.timeout_s = quirks, timeout_s
        self.messages: Sequence[BaseMessage] = ()  # as they were sent
        self.sent: dict[str, Any] = {}
        self.transcript: Transcript | None = None
        self.message_id: str | None = None  # set once a chunk has gone out to the listeners
        self.spoke = False
        self._on_token = on_token
        self._ends_at = time.monotonic() + timeout_s
        self._idle_s = min(IDLE_S, timeout_s / 3) * 2**stalls
        self._heard_at: float | None = None
        self.is_writing = False
        self._abandoned = self._hears_chunks = False
        self._call_chunks: list[Any] = []

    def listening(self, config: RunnableConfig) -> RunnableConfig:
        """The config with this callback first, so that an abandoned stream reaches no other."""
        config = ensure_config(config)
        callbacks = config.get("callbacks")
        if isinstance(callbacks, BaseCallbackManager):
            config["callbacks"] = manager = callbacks.copy()
            manager.handlers = [self, *manager.handlers]
        else:
            config["callbacks"] = [self, *(callbacks or ())]
        return config

    def hear(self, writing: bool = False) -> None:
        if self._abandoned:
            raise Abandoned
        self._heard_at = time.monotonic()
        self.is_writing |= writing

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain would render the whole prompt as text for `on_llm_start`."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        message = getattr(chunk, "message", None)
        call_chunks = getattr(message, "tool_call_chunks", ())
        self.hear(writing=bool(token or call_chunks))
        self._hears_chunks = True
        self._call_chunks += call_chunks
        self.message_id = self.message_id or getattr(message, "id", None) or f"lc_run--{kwargs['run_id']}"
        self._say(str(token if message is None else message.text))

    def on_stream_event(self, event: Any, **kwargs: Any) -> None:
        """What a model emits in place of chunks under `stream_events(version="v3")`."""
        delta = event.get("delta") or {}
        self.hear(writing=bool(delta))
        self.message_id = self.message_id or event.get("id")
        if delta.get("type") == "text-delta" and not self._hears_chunks:
            self._say(delta["text"])

    def on_llm_end(self, response: Any, **kwargs: Any) -> None:
        self.hear()

    def _say(self, text: str) -> None:
        if text and self._on_token:
            self.spoke = True
            self._on_token(text)

    def raw_calls(self) -> list[RawCall]:
        if self.transcript:
            return self.transcript.calls
        merged = merge_lists([], self._call_chunks) or ()
        return [RawCall(call["name"] or "", call["args"] or "", call["id"]) for call in merged]

    def run(self, call: Callable[[], T]) -> T:
        future = self._start(call)
        try:
            while not future.done():
                is_done(future, self._time_left())
            return future.result()
        finally:
            self._abandoned = True

    async def arun(self, call: Callable[[], T], acall: Callable[[], Awaitable[T]] | None) -> T:
        async def work() -> T:
            current_attempt.set(self)
            return await (acall() if acall else asyncio.wrap_future(self._start(call)))

        task = asyncio.create_task(work())
        try:
            while not task.done():
                await asyncio.wait([task], timeout=self._time_left())
            return task.result()
        finally:
            self._abandoned = True
            task.cancel()

    def _time_left(self) -> float:
        """Seconds until the next look. Raises when there are none."""
        now = time.monotonic()
        if now >= self._ends_at:
            raise CallTimeout(f"no reply within {self.timeout_s:.3g} s")
        # A model may read and think in silence for long before it writes its first word.
        patience = self._idle_s
        if not self.is_writing:
            patience = max(patience, self.timeout_s / 2)
        silence = 0.0 if self._heard_at is None else now - self._heard_at
        if silence >= patience:
            raise StreamStalled(f"the stream was silent for {patience:.3g} s")
        return min(self._ends_at - now, patience - silence, self._idle_s)

    def _start(self, call: Callable[[], T]) -> Future[T]:
        def work() -> T:
            current_attempt.set(self)
            return call()

        return in_thread(work)


class StreamingAttempt(Attempt):
    """LangChain streams a call when one of its callbacks has these two methods."""

    def tap_output_iter(self, run_id: Any, output: T) -> T:
        return output

    def tap_output_aiter(self, run_id: Any, output: T) -> T:
        return output
