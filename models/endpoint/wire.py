"""Stands between ChatOpenAI and the OpenAI SDK, where the raw request and reply can be seen.

ChatOpenAI still builds the request and runs the callbacks, and the SDK still sends it with the
caller's own HTTP client. A reply is read in whichever form it comes, and passed on in the form asked for.
"""

import asyncio
import json
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing, closing
from dataclasses import dataclass
from typing import Any

import openai
from langchain_openai.chat_models.base import BaseChatOpenAI
from openai.resources.chat import AsyncCompletions, Completions

from .attempt import Attempt, current_attempt
from .quirks import Habit, adapt
from .replies import restore_extras
from .transcript import Json, Transcript

CONNECT_TIMEOUT_S = 5.0
_DAY_S = 86_400  # a socket takes no infinite timeout


def harden(model: BaseChatOpenAI) -> BaseChatOpenAI:
    """A copy that goes through this module, with the SDK's own retries off."""
    changes: Json = {}
    wants_usage = model.stream_usage is not False
    if isinstance(model.client, Completions):
        sdk = model.client._client.with_options(max_retries=0)
        changes |= {"root_client": sdk, "client": _Wire(lambda: sdk, wants_usage)}
    if isinstance(model.async_client, AsyncCompletions):
        async_sdk = model.async_client._client.with_options(max_retries=0)
        changes |= {
            "root_async_client": async_sdk,
            "async_client": _AsyncWire(_PerLoop(async_sdk), wants_usage),
        }
    return model.model_copy(update=changes)


class _PerLoop:
    """Pooled connections belong to one event loop, and an app may call `asyncio.run` again and again."""

    def __init__(self, sdk: openai.AsyncOpenAI) -> None:
        self._first = sdk
        self._is_callers_own = not type(sdk._client).__module__.startswith("langchain_openai")
        self._by_loop: dict[asyncio.AbstractEventLoop, openai.AsyncOpenAI] = {}
        self._lock = threading.Lock()

    def __call__(self) -> openai.AsyncOpenAI:
        if self._is_callers_own:
            return self._first
        loop = asyncio.get_running_loop()
        with self._lock:
            if loop not in self._by_loop:
                sdk = self._first
                if self._by_loop:
                    sdk = sdk.with_options(http_client=openai.DefaultAsyncHttpxClient())
                running = {other: its for other, its in self._by_loop.items() if not other.is_closed()}
                self._by_loop = running | {loop: sdk}
            return self._by_loop[loop]


@dataclass
class _Response:
    """As much of the SDK's raw response as ChatOpenAI uses."""

    result: Any
    headers: Any

    def parse(self) -> Any:
        return self.result


class _Resource:
    """As much of the SDK's `chat.completions` as ChatOpenAI uses."""

    def __init__(self, sdk: Callable[[], Any], wants_usage: bool, raw: bool = False) -> None:
        self._sdk, self._wants_usage, self._raw = sdk, wants_usage, raw
        self.with_raw_response = self if raw else type(self)(sdk, wants_usage, raw=True)

    def _send(self, asked: Json, attempt: Attempt) -> Any:
        quirks = attempt.quirks
        stream = Habit.ALWAYS_STREAM in quirks or (asked.get("stream") and Habit.NEVER_STREAM not in quirks)
        payload: Json = asked | {"stream": bool(stream), "extra_body": dict(asked.get("extra_body") or {})}
        if not stream:
            payload.pop("stream_options", None)
        elif self._wants_usage:
            payload.setdefault("stream_options", {"include_usage": True})
        restore_extras(payload["messages"], attempt.messages)
        adapt(payload, quirks)
        attempt.sent = payload
        options: Json = {}
        if self._sdk().timeout is None:  # so that an abandoned thread does end
            options["timeout"] = openai.Timeout(min(attempt.timeout_s, _DAY_S) + 1, connect=CONNECT_TIMEOUT_S)
        # Both are plain JSON already, and the SDK's walk over their types costs more than the rest of a call.
        bulk = {name: payload[name] for name in ("messages", "tools") if name in payload}
        options |= payload | dict.fromkeys(bulk, ()) | {"extra_body": bulk | payload["extra_body"]}
        return self._sdk().chat.completions.with_raw_response.create(**options)

    def _wrap(self, result: Any, response: Any) -> Any:
        return _Response(result, response.headers) if self._raw else result


class _Wire(_Resource):
    def create(self, **asked: Any) -> Any:
        attempt = current_attempt.get()
        response = self._send(asked, attempt).http_response
        attempt.transcript = transcript = Transcript(response.headers)
        chunks = self._chunks(response, attempt, transcript)
        if asked.get("stream"):
            return self._wrap(closing(chunks), response)
        for _ in chunks:
            pass
        return self._wrap(transcript.completion(), response)

    def _chunks(self, response: Any, attempt: Attempt, transcript: Transcript) -> Generator[Json, None, None]:
        with closing(response):
            attempt.hear()
            if _says_events(response) or _holds_events(response.read()):
                for event in openai.Stream(cast_to=object, response=response, client=self._sdk()):
                    yield _heard(transcript.add(event), attempt)
            else:
                yield transcript.add_whole(_body(response))
        yield transcript.last_chunk()


class _AsyncWire(_Resource):
    async def create(self, **asked: Any) -> Any:
        attempt = current_attempt.get()
        response = (await self._send(asked, attempt)).http_response
        attempt.transcript = transcript = Transcript(response.headers)
        chunks = self._chunks(response, attempt, transcript)
        if asked.get("stream"):
            return self._wrap(aclosing(chunks), response)
        async for _ in chunks:
            pass
        return self._wrap(transcript.completion(), response)

    async def _chunks(
        self, response: Any, attempt: Attempt, transcript: Transcript
    ) -> AsyncGenerator[Json, None]:
        async with aclosing(response):
            attempt.hear()
            if _says_events(response) or _holds_events(await response.aread()):
                async for event in openai.AsyncStream(cast_to=object, response=response, client=self._sdk()):
                    yield _heard(transcript.add(event), attempt)
            else:
                yield transcript.add_whole(_body(response))
        yield transcript.last_chunk()


def _heard(chunk: Json, attempt: Attempt) -> Json:
    delta = chunk["choices"][0]["delta"]
    attempt.hear(writing=any(value for name, value in delta.items() if name != "role"))
    return chunk


def _says_events(response: Any) -> bool:
    return "event-stream" in response.headers.get("content-type", "")


def _holds_events(content: bytes) -> bool:
    return content.lstrip().startswith((b"data:", b"event:", b":"))


def _body(response: Any) -> Any:
    try:
        return json.loads(response.text.removeprefix("\ufeff"), strict=False)
    except ValueError:
        return response.text
