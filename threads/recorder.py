"""Keeps the exact prompt and raw reply of each model call, for the board and for replay."""

import threading
import time
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from pydantic import BaseModel

from ..rules.secrets.redaction import redact_value
from .archive import ARCHIVE_FORMAT, Archive, records_namespace


class ModelCall(BaseModel):
    role: str  # act, branch, close, reflect, judge, summary or plan
    turn: int
    step: int  # the number that the next step would take
    agent: str  # the start of a sub-agent's task, or "" for the main agent
    native: bool  # the protocol that read the reply
    seconds: float
    prompt: list[dict[str, Any]]
    reply: dict[str, Any]


class Recorder(BaseCallbackHandler):
    """Each prompt is stored as what it adds to the one before, so a long run's record stays linear."""

    ignore_chain = ignore_agent = True

    def __init__(self, archive: Archive, thread_id: str) -> None:
        self._archive, self._namespace = archive, (*records_namespace(thread_id), "calls")
        self._started: dict[UUID, tuple[float, dict[str, Any], list[BaseMessage]]] = {}
        self._previous: tuple[str | None, list[BaseMessage]] = (None, [])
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
        if "react_role" in (metadata or {}):
            labels = {name: metadata[f"react_{name}"] for name in ("role", "turn", "step", "agent", "native")}
            self._started[run_id] = (time.monotonic(), labels, messages[0])

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        self._started.pop(run_id, None)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        generation = response.generations[0][0]
        if run_id not in self._started or not isinstance(generation, ChatGeneration):
            return
        started, labels, prompt = self._started.pop(run_id)
        with self._lock:
            key, (base, earlier) = f"{time.time_ns():020}", self._previous
            pairs = zip(prompt, earlier, strict=False)
            kept = next(
                (i for i, (new, old) in enumerate(pairs) if new != old), min(len(prompt), len(earlier))
            )
            record = {
                "format": ARCHIVE_FORMAT,
                **labels,
                "seconds": round(time.monotonic() - started, 3),
                "base": base,
                "kept": kept,
                "added": [_as_record(message) for message in prompt[kept:]],
                "reply": _as_record(generation.message),
            }
            self._archive.store.put(self._namespace, key, record, index=False)
            self._previous = (key, prompt)


def model_calls(archive: Archive, thread_id: str) -> list[ModelCall]:
    """In the order they ended."""
    calls: dict[str, ModelCall] = {}
    for item in sorted(archive.items((*records_namespace(thread_id), "calls")), key=lambda item: item.key):
        record = item.value
        kept = calls[record["base"]].prompt[: record["kept"]] if record["base"] in calls else []
        fields = {name: record[name] for name in ModelCall.model_fields.keys() - {"prompt"}}
        calls[item.key] = ModelCall.model_construct(**fields, prompt=[*kept, *record["added"]])
    return list(calls.values())


def _as_record(message: BaseMessage) -> dict[str, Any]:
    """A dict that `convert_to_messages` reads back."""
    fields = message.model_dump(
        mode="json", exclude={"id", "tool_call_chunks", "chunk_position"}, fallback=str
    )
    kind = "ai" if message.type == "AIMessageChunk" else message.type
    record = {name: value for name, value in fields.items() if value or name == "content"} | {"type": kind}
    return redact_value(record)  # type: ignore[no-any-return]
