"""What a server returns, and the schemas that it declares, in the form that a model takes."""

import base64
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from mcp import types

from ...state.charset import decode

Block = dict[str, Any]
Reply = str | list[Block]
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # what the providers accept
_TEXT_TYPE = re.compile(r"text/|.*(?:json|xml|yaml)$")


def tool_reply(result: types.CallToolResult) -> Reply:
    parts = [_part(content) for content in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    if result.structured_content is not None and not _repeats(texts, result.structured_content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return _joined(parts)


def resource_reply(contents: Iterable[types.TextResourceContents | types.BlobResourceContents]) -> Reply:
    return _joined([_part(content) for content in contents])


def text_of(reply: Reply) -> str:
    return reply if isinstance(reply, str) else reply[0]["text"]


def resource_line(uri: str, resource: types.Resource | types.ResourceTemplate | types.ResourceLink) -> str:
    return " - ".join(filter(None, [uri, resource.name, resource.description]))


def _joined(parts: list[str | Block]) -> Reply:
    text = "\n".join(part for part in parts if isinstance(part, str))
    images = [part for part in parts if not isinstance(part, str)]
    if not images:
        return text
    return [{"type": "text", "text": text or "The result is an image."}, *images]


def _part(content: object) -> str | Block:
    match content:
        case types.TextContent() | types.TextResourceContents():
            return content.text
        case types.ImageContent() | types.AudioContent():
            return _binary(content.data, content.mime_type)
        case types.BlobResourceContents():
            return _binary(content.blob, content.mime_type or "application/octet-stream")
        case types.EmbeddedResource():
            return _part(content.resource)
        case types.ResourceLink():
            return f"[Resource: {resource_line(str(content.uri), content)}]"
    return f"[{type(content).__name__} not shown]"


def _binary(data: str, mime_type: str) -> str | Block:
    if mime_type in _IMAGES:
        return {"type": "image", "base64": data, "mime_type": mime_type}
    if _TEXT_TYPE.match(mime_type):
        return decode(base64.b64decode(data)).text
    return f"[{mime_type} not shown: {len(data) * 3 // 4:,} bytes]"


def _repeats(texts: list[str], structured: Any) -> bool:
    """Whether the text already holds the structured content, as the specification suggests that it should."""
    values: list[Any] = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    # The SDKs wrap a result that is no object, and send a list as one text for each item.
    wrapped = [{"result": value} for value in (*values, *texts, values, texts)]
    return structured in values or structured in wrapped


def usable_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """A `$ref` that leads nowhere is dropped, so that its argument takes any value."""

    def leads_somewhere(reference: str) -> bool:
        start, *keys = reference.split("/")
        with suppress(LookupError, TypeError, ValueError):
            target: Any = schema
            for key in map(unquote, keys):
                target = target[int(key)] if isinstance(target, list) else target[key]
            return start == "#"
        return False

    def mended(node: Any) -> Any:
        if isinstance(node, list):
            return [mended(item) for item in node]
        if not isinstance(node, dict):
            return node
        kept = {key: mended(value) for key, value in node.items()}
        if isinstance(kept.get("$ref"), str) and not leads_somewhere(kept["$ref"]):
            del kept["$ref"]
        return kept

    # Some endpoints refuse an object schema that has no "properties".
    return {"type": "object", "properties": {}, **mended(schema)}
