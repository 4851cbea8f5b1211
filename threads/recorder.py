"""Keeps the exact prompt of each model call and its raw reply or error, for the board and for replay."""

import hashlib
import threading
import time
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langgraph.store.base import PutOp
from pydantic import BaseModel

from ..models.endpoint.advice import cause
from ..models.endpoint.faults import read_fault
from ..rules.secrets.redaction import redact_value
from ..runtime.reuse import ReusedMap
from .archive import Archive, records_namespace
from .summary import ARCHIVE_FORMAT, ThreadSummary

_LABELS = ("role", "turn", "step", "agent", "native")
_NOT_KEPT = {"id", "tool_call_chunks", "chunk_position"}
_NOT_SENT = _NOT_KEPT | {"artifact", "response_metadata", "usage_metadata"}


class ModelCall(BaseModel):
    role: str  # act, branch, close, check, reflect, judge, summary or plan
    turn: int
    step: int  # the number that the next step would take
    agent: str  # the start of a sub-agent's task, or "" for the main agent
    native: bool  # the protocol that read the reply
    seconds: float
    prompt: list[dict[str, Any]]
    reply: dict[str, Any]  # empty for a call that failed, was cut off or is under way
    error: str = ""


class Recorder(BaseCallbackHandler):
    """A prompt is stored as what it adds to the one before, so a long thread's record stays linear.

    It is stored as the call begins, since a call that is cut off never reports its end.
    """

    ignore_chain = ignore_agent = True

    def __init__(self, archive: Archive, thread_id: str) -> None:
        self._archive, self._thread_id = archive, thread_id
        self._calls = (*records_namespace(thread_id), "calls")
        self._latest_place = (*records_namespace(thread_id), "latest")
        self._started: dict[UUID, tuple[float, str, dict[str, Any]]] = {}
        self._latest: dict[str, Any] | None = None  # the last call's key, and a digest of each message
        self._digests = ReusedMap(_digest)
        self._lock = threading.Lock()

    def on_chat_model_start(
        self,
        serialized: Any,
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        metadata: Any = None,
        **_: Any,
    ) -> None:
        if "react_role" not in (metadata or {}):
            return
        digests = self._digests(messages[0])
        with self._lock:
            latest = self._latest or self._stored_latest()
            key = f"{max(time.time_ns(), int(latest['key'] or 0) + 1):020}"  # the clock may be set back
            record = {
                "format": ARCHIVE_FORMAT,
                **{name: metadata[f"react_{name}"] for name in _LABELS},
                "base": latest["key"],
                **_additions(messages[0], digests, latest["digests"]),
                "seconds": 0,
                "reply": {},
            }
            self._latest = {"format": ARCHIVE_FORMAT, "key": key, "digests": digests}
            self._archive.store.batch(
                [
                    PutOp(self._calls, key, record, False),
                    PutOp(self._latest_place, "call", self._latest, False),
                ]
            )
            self._started[run_id] = (time.monotonic(), key, record)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        generation = response.generations[0][0]
        if isinstance(generation, ChatGeneration):
            self._end(run_id, reply=_as_record(generation.message, _NOT_KEPT))

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if not isinstance(error, Exception):  # it was cancelled
            self._end(run_id)
            return
        secrets = self._archive.secrets(ThreadSummary(id=self._thread_id), {})
        self._end(run_id, error="The model " + cause(read_fault(error), secrets.values()))

    def _end(self, run_id: UUID, **outcome: Any) -> None:
        if run_id in self._started:
            started, key, record = self._started.pop(run_id)
            seconds = round(time.monotonic() - started, 3)
            self._archive.store.put(self._calls, key, {**record, **outcome, "seconds": seconds}, index=False)

    def _stored_latest(self) -> dict[str, Any]:
        item = self._archive.store.get(self._latest_place, "call")
        return item.value if item else {"key": None, "digests": []}


def model_calls(archive: Archive, thread_id: str) -> list[ModelCall]:
    """In order, with those that got no reply."""
    calls: dict[str, ModelCall] = {}
    for item in archive.call_records(thread_id):
        record = item.value
        prompt = calls[record["base"]].prompt[: record["kept"]] if record["base"] in calls else []
        if "first" in record:
            prompt[:1] = [record["first"]]
        fields = {name: record[name] for name in ModelCall.model_fields if name in record}
        calls[item.key] = ModelCall.model_construct(**fields, prompt=[*prompt, *record["added"]])
    return list(calls.values())


def latest_call_state(archive: Archive, thread_id: str) -> str:
    """Changes when a call begins, and when the last one ends."""
    namespace = records_namespace(thread_id)
    latest = archive.store.get((*namespace, "latest"), "call")
    call = archive.store.get((*namespace, "calls"), latest.value["key"]) if latest else None
    return f"{call.key}-{call.value['seconds']}" if call else ""


def _additions(prompt: list[BaseMessage], digests: list[str], earlier: list[str]) -> dict[str, Any]:
    """The first message is the system's, which changes from turn to turn while the rest stays."""
    kept = min(len(digests), len(earlier))
    kept = next((index for index in range(1, kept) if digests[index] != earlier[index]), kept)
    additions: dict[str, Any] = {"kept": kept, "added": [_as_record(message) for message in prompt[kept:]]}
    if kept and digests[0] != earlier[0]:
        additions["first"] = _as_record(prompt[0])
    return additions


def _digest(message: BaseMessage) -> str:
    fields = [(name, value) for name, value in message if value and name not in _NOT_SENT]
    return hashlib.sha256(repr(fields).encode(errors="replace")).hexdigest()[:12]


def _as_record(message: BaseMessage, left_out: set[str] = _NOT_SENT) -> dict[str, Any]:
    """A dict that `convert_to_messages` reads back."""
    fields = message.model_dump(mode="json", exclude=left_out, fallback=str)
    kind = "ai" if message.type == "AIMessageChunk" else message.type
    record = {name: value for name, value in fields.items() if value or name == "content"} | {"type": kind}
    return redact_value(record)  # type: ignore[no-any-return]
