"""Gathers a raw reply, streamed or whole, and hands LangChain a regular form of it."""

import json
from dataclasses import dataclass, field
from typing import Any

from ..messages import NO_REASON
from ..parsing.binding import is_too_deep
from .errors import ErrorInBody, NotACompletion, StreamUnfinished

Json = dict[str, Any]

REASONING_TEXTS = ("reasoning_content", "reasoning", "reasoning_text")
_STANDARD_FIELDS = {
    "role", "content", "tool_calls", "function_call", "refusal", "annotations", "audio",
    "name", "id", "index",
}  # fmt: skip
_STANDARD_CALL_FIELDS = {"id", "index", "type", "function"}


@dataclass
class RawCall:
    name: str = ""
    arguments: str = ""
    id: str | None = None
    fields: Json = field(default_factory=dict)  # such as a signature


def read_arguments(raw: str) -> Json | None:
    """The arguments, or None unless the text is one whole JSON object, possibly encoded twice."""
    value: Any = raw
    try:
        for _ in range(2):
            if isinstance(value, str):
                value = json.loads(value.strip() or "{}", strict=False)
    except (ValueError, RecursionError):
        return None
    if value is None:
        return {}
    return value if isinstance(value, dict) and not is_too_deep(value) else None


class Transcript:
    def __init__(self, headers: Any = None) -> None:
        self.calls: list[RawCall] = []
        self.fields: Json = {}  # reasoning, and whatever else the endpoint added to the message
        self._headers = headers
        self._envelope: Json = {}
        self._texts: list[str] = []
        self._standard: Json = {}
        self._positions: dict[Any, int] = {}
        self._finish_reason: str | None = None
        self._logprobs: Any = None
        self._has_choice = self._came_whole = False

    def add_whole(self, body: Any) -> Json:
        """Take a whole completion, and return it as one chunk."""
        body = self._unwrap(body)
        choice = _first_choice(body)
        message = choice.get("message") or choice.get("delta")
        if not isinstance(message, dict):
            if str(body.get("code") or 0) not in ("0", "200"):
                raise ErrorInBody(body, self._headers)
            raise NotACompletion(json.dumps(body, ensure_ascii=False))
        calls = [entry | {"index": at} for at, entry in enumerate(_objects(message.get("tool_calls")))]
        self._came_whole = True
        whole = choice | {"delta": message | {"tool_calls": calls}}
        return self.add(body | {"choices": [whole]})

    def add(self, chunk: Any) -> Json:
        """Take one chunk. Usage and the finish reason, which some repeat, wait for `last_chunk`."""
        chunk = self._unwrap(chunk)
        self._envelope |= {name: value for name, value in chunk.items() if value and name != "choices"}
        choice = _first_choice(chunk)
        if choice.get("error") or choice.get("finish_reason") in ("error", "network_error"):
            raise ErrorInBody(choice.get("error") or "the reply ended in an error", self._headers)
        self._has_choice |= bool(choice)
        self._finish_reason = choice.get("finish_reason") or self._finish_reason
        self._logprobs = choice.get("logprobs")
        delta = choice.get("delta") or {}
        for name, value in delta.items():
            if name not in _STANDARD_FIELDS and value is not None:
                self.fields[name] = _extended(name, self.fields.get(name), value)
            elif name in ("audio", "annotations") and value:
                self._standard[name] = value
        text = _text(delta.get("content")) or _text(delta.get("refusal"))
        self._texts.append(text)
        calls = [self._add_call(entry) for entry in _objects(delta.get("tool_calls"))]
        regular = delta | {"role": "assistant", "content": text, "tool_calls": calls}
        return {"choices": [{"index": 0, "delta": regular, "logprobs": self._logprobs}]}

    def last_chunk(self) -> Json:
        if not self._has_choice:
            raise NotACompletion("the stream held no choices")
        if not (self._finish_reason or self._came_whole):
            raise StreamUnfinished("the stream ended with no finish reason")
        self._finish_reason = self._finish_reason or NO_REASON
        choice = {"index": 0, "delta": {"role": "assistant"}, "finish_reason": self._finish_reason}
        return self._envelope | {"choices": [choice]}

    def completion(self) -> Json:
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _regular(call)}}
            for call in self.calls
            if call.name
        ]
        message = {"role": "assistant", "content": "".join(self._texts), "tool_calls": calls}
        choice = {"message": self.fields | self._standard | message, "finish_reason": self._finish_reason}
        return self.last_chunk() | {"choices": [choice | {"logprobs": self._logprobs}]}

    def _unwrap(self, body: Any) -> Json:
        if isinstance(body, list) and body:
            body = body[0]
        if not isinstance(body, dict):
            raise NotACompletion(str(body) or "the body was empty")
        if not body.get("choices") and isinstance(body.get("data"), dict):
            body = body["data"]
        if body.get("error") or body.get("object") == "error":
            raise ErrorInBody(body, self._headers)
        return dict(body)

    def _add_call(self, entry: Json) -> Json:
        function = entry.get("function") or {}
        name, arguments = str(function.get("name") or ""), function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
        call_id = str(entry.get("id") or "") or None
        position = self._positions.get(entry.get("index"))
        if position is None or _starts_another(self.calls[position], name, arguments, call_id):
            position = self._positions[entry.get("index")] = len(self.calls)
            self.calls.append(RawCall())
        call = self.calls[position]
        new_name = "" if name == call.name else name
        new_id = None if call.id else call_id
        call.name, call.id = call.name + new_name, call.id or call_id
        call.arguments += arguments
        call.fields |= {k: v for k, v in entry.items() if k not in _STANDARD_CALL_FIELDS and v is not None}
        return {
            "index": position,
            "id": new_id,
            "function": {"name": new_name or None, "arguments": arguments},
        }


def _starts_another(call: RawCall, name: str, arguments: str, call_id: str | None) -> bool:
    """Some endpoints give every call the same index, or none; others repeat the name in every piece."""
    if not name or not call.name:
        return False
    if not call.arguments:
        return bool(call_id and call.id and call_id != call.id)
    if name != call.name:
        return True
    is_new = arguments.lstrip().startswith("{") or call_id not in (None, call.id)
    return is_new and read_arguments(call.arguments) is not None


def _regular(call: RawCall) -> str:
    arguments = read_arguments(call.arguments)
    return "(not a JSON object)" if arguments is None else json.dumps(arguments)


def _first_choice(body: Json) -> Json:
    return next((choice for choice in _objects(body.get("choices")) if not choice.get("index")), {})


def _objects(value: Any) -> list[Json]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(str(part.get("text") or "") for part in _objects(content))
    return "" if content is None else str(content)


def _extended(name: str, before: Any, piece: Any) -> Any:
    if name in REASONING_TEXTS and isinstance(before, str) and isinstance(piece, str):
        return before + piece
    if isinstance(before, dict) and isinstance(piece, dict):
        return before | piece
    if isinstance(before, list) and isinstance(piece, list):
        for block in piece:
            if before and _continues(before[-1], block):
                text = {k: (before[-1].get(k) or "") + block[k] for k in ("text", "summary") if block.get(k)}
                before[-1] = before[-1] | {k: v for k, v in block.items() if v} | text
            else:
                before.append(block)
        return before
    return piece or before or piece


def _continues(block: Any, piece: Any) -> bool:
    """A signed reasoning block is streamed in pieces, and its signature holds only for the whole."""
    return (
        isinstance(block, dict)
        and isinstance(piece, dict)
        and piece.get("type") in ("reasoning.text", "reasoning.summary")
        and all(block.get(name) == piece.get(name) for name in ("type", "index"))
    )
