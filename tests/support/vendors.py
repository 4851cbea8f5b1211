"""Loopback servers that speak a vendor's own API and enforce its documented rules.

Each takes a list of replies, the last of which repeats: a text, `(tool, args)`, or `(status, body)`.
`requests` holds the body of each chat request, and `refusals` each rule that one of them broke.
"""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "the-vendors-" + "own-key"


class Broken(Exception):
    """The request broke a rule."""


class Events(list):
    """A stream of server-sent events."""


class VendorServer:
    key_header = None

    def __init__(self, *replies):
        self.replies, self.requests, self.refusals, self._served = replies, [], [], 0

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vendor = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def respond(self, path, headers, body):
        if self.key_header and KEY not in headers.get(self.key_header, ""):
            return 401, self.error("invalid key")
        if (found := self.look_up(path)) is not None:
            return 200, found
        self.requests.append(body)
        try:
            self.check(path, body)
        except Broken as rule:
            self.refusals.append(str(rule))
            return 400, self.error(str(rule))
        self._served += 1
        reply = self.replies[min(self._served, len(self.replies)) - 1]
        return reply if isinstance(reply[0], int) else (200, self.reply(reply, path, body))

    def error(self, message):
        return {"error": {"message": message, "type": "invalid_request_error"}}


class Claude(VendorServer):
    """The Messages API: signed thinking, paired calls, and a prompt cache of at most four markers."""

    key_header, model = "authorization", "anthropic:claude-opus-5-5"

    def __init__(self, *replies):
        super().__init__(*replies)
        self._cache = set()

    def env(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    def look_up(self, path):
        return {"data": [{"id": "claude-opus-5-5"}], "has_more": False} if "/models" in path else None

    def check(self, path, body):
        if json.dumps(body).count('"cache_control"') > 4:
            raise Broken("A maximum of 4 blocks with cache_control may be provided.")
        asked = []
        for at, turn in enumerate(body["messages"]):
            blocks = _blocks(turn["content"])
            if [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"] != asked:
                raise Broken("`tool_use` ids were found without `tool_result` blocks immediately after")
            asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if any(b["type"] == "thinking" and b["signature"] != self._signature(body, at) for b in blocks):
                raise Broken(f"messages.{at}.content.0: Invalid `signature` in `thinking` block.")

    def _prefix(self, body, turns=None):
        """What the model reads, in order: a text for each block, and whether a cache marker is on it."""
        blocks = [*body.get("tools", ()), *_blocks(body.get("system", []))]
        blocks += [block for turn in body["messages"][:turns] for block in _blocks(turn["content"])]
        return [(json.dumps(_plain(block), sort_keys=True), "cache_control" in block) for block in blocks]

    def _signature(self, body, turns):
        texts = [text for text, _ in self._prefix(body, turns) if '"thinking"' not in text]
        return hashlib.sha256("".join(texts).encode()).hexdigest()

    def _usage(self, body):
        blocks, text, read = self._prefix(body), "", 0
        for at, (part, marked) in enumerate(blocks):
            text += part
            read = len(text) // 4 if text in self._cache else read
            if marked or (at == len(blocks) - 1 and "cache_control" in body):
                self._cache.add(text)
        return {"input_tokens": len(text) // 4 - read, "cache_read_input_tokens": read, "output_tokens": 5}

    def reply(self, reply, path, body):
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": self._signature(body, None)}
        if isinstance(reply, str):
            block, reason = {"type": "text", "text": reply}, "end_turn"
        else:
            block = {"type": "tool_use", "id": f"toolu_{self._served}", "name": reply[0], "input": reply[1]}
            reason = "tool_use"
        message = {"id": f"msg_{self._served}", "type": "message", "role": "assistant", "model": "claude"}
        usage = self._usage(body)
        if not body.get("stream"):
            return message | {"content": [thinking, block], "stop_reason": reason, "usage": usage}
        events = Events([{"type": "message_start", "message": message | {"content": [], "usage": usage}}])
        events += _claude_block(0, thinking, thinking="thinking_delta", signature="signature_delta")
        if reason == "end_turn":
            events += _claude_block(1, block, text="text_delta")
        else:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            events += _claude_block(1, block | {"input": {}})
            events.append({"type": "content_block_delta", "index": 1, "delta": delta})
        events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage})
        return Events([*events, {"type": "message_stop"}])


def _claude_block(index, block, **deltas):
    yield {"type": "content_block_start", "index": index, "content_block": block | dict.fromkeys(deltas, "")}
    for name, kind in deltas.items():
        yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: block[name]}}


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _plain(block):
    """A marker is no part of the content, and a string is short for one text block."""
    block = {name: value for name, value in block.items() if name != "cache_control"}
    return block | {"content": _blocks(block["content"])} if "content" in block else block


class Gemini(VendorServer):
    """generateContent: a call comes back with its signature, and with as many responses as calls."""

    key_header, model = "x-goog-api-key", "google_genai:gemini-3-pro"
    SIGNATURE = base64.b64encode(b"signed").decode()

    def env(self):
        return {"GOOGLE_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.url}

    def error(self, message):
        return {"error": {"message": message, "status": "INVALID_ARGUMENT"}}

    def look_up(self, path):
        return None if "enerateContent" in path else {"models": [{"name": "models/gemini-3-pro"}]}

    def check(self, path, body):
        asked = 0
        for turn in body["contents"]:
            if sum("functionResponse" in part for part in turn["parts"]) != asked:
                raise Broken("Please ensure that the number of function response parts is equal")
            calls = [part for part in turn["parts"] if "functionCall" in part]
            if calls and calls[0].get("thoughtSignature") != self.SIGNATURE:
                raise Broken("Function call is missing a thought_signature in functionCall parts.")
            asked = len(calls)

    def reply(self, reply, path, body):
        part = {"text": reply}
        if not isinstance(reply, str):
            part = {"functionCall": {"name": reply[0], "args": reply[1]}, "thoughtSignature": self.SIGNATURE}
        whole = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": len(json.dumps(body)) // 4, "candidatesTokenCount": 5},
        }
        return Events([whole]) if "stream" in path else whole


class Ollama(VendorServer):
    """/api/chat, whose window is 4,096 tokens unless the request asks for another."""

    model, largest = "ollama:qwen3:8b", 40_960

    def env(self):
        return {"OLLAMA_HOST": self.url}

    def error(self, message):
        return {"error": message}

    def look_up(self, path):
        facts = {"general.architecture": "qwen3", "qwen3.context_length": self.largest}
        listing = {"models": [{"name": "qwen3:8b", "context_length": 4096}]}
        return {"/api/show": {"model_info": facts}, "/api/ps": listing, "/api/tags": listing}.get(path)

    def check(self, path, body):
        if len(json.dumps(body)) // 4 > body["options"].get("num_ctx", 4096):
            self.refusals.append("The oldest messages were dropped in silence.")

    def reply(self, reply, path, body):
        message = {"role": "assistant", "content": reply if isinstance(reply, str) else ""}
        if not isinstance(reply, str):
            message["tool_calls"] = [{"function": {"name": reply[0], "arguments": reply[1]}}]
        counts = {"prompt_eval_count": len(json.dumps(body)) // 4, "eval_count": 5}
        return {"model": body["model"], "message": message, "done": True, "done_reason": "stop", **counts}


class Responses(VendorServer):
    """OpenAI, for a model that takes tools on the Responses API alone."""

    key_header, model = "authorization", "gpt-5.6"

    def env(self):
        return {"REACT_API_KEY": KEY, "REACT_BASE_URL": f"{self.url}/v1"}

    def look_up(self, path):
        return {"data": [{"id": self.model}]} if "/models" in path else None

    def respond(self, path, headers, body):
        if path.endswith("/chat/completions") and KEY in headers["authorization"]:
            return 400, self.error("Function tools are not supported. To use them, use /v1/responses")
        return super().respond(path, headers, body)

    def check(self, path, body):
        items = body["input"]
        kinds = [item.get("type") for item in items]
        if kinds.count("function_call") != kinds.count("function_call_output"):
            raise Broken("No tool output found for function call")
        for before, item in zip([None, *kinds], items, strict=False):
            if item.get("type") == "function_call" and (before != "reasoning" or "id" not in item):
                raise Broken("A function_call was provided without its required 'reasoning' item")

    def reply(self, reply, path, body):
        n = self._served
        reasoning = {"type": "reasoning", "id": f"rs_{n}", "summary": []}
        if isinstance(reply, str):
            text = {"type": "output_text", "text": reply, "annotations": []}
            item = {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": [text]}
            opened, delta = item | {"content": []}, {"type": "response.output_text.delta", "delta": reply}
        else:
            opened = {"type": "function_call", "id": f"fc_{n}", "call_id": f"call_{n}", "name": reply[0]}
            item = opened | {"arguments": json.dumps(reply[1])}
            opened["arguments"] = ""
            delta = {"type": "response.function_call_arguments.delta", "delta": item["arguments"]}
        size = len(json.dumps(body)) // 4
        usage = {"input_tokens": size, "output_tokens": 5, "total_tokens": size + 5}
        whole = {"id": f"resp_{n}", "object": "response", "created_at": 1, "model": "m", "usage": usage}
        whole |= {"status": "completed", "output": [reasoning, item]}
        if not body.get("stream"):
            return whole
        return Events(
            [
                {"type": "response.output_item.added", "output_index": 0, "item": reasoning},
                {"type": "response.output_item.done", "output_index": 0, "item": reasoning},
                {"type": "response.output_item.added", "output_index": 1, "item": opened},
                delta | {"output_index": 1, "content_index": 0, "item_id": item["id"]},
                {"type": "response.output_item.done", "output_index": 1, "item": item},
                {"type": "response.completed", "response": whole},
            ]
        )


class DeepSeek(VendorServer):
    """Chat completions in thinking mode: reasoning comes back with every turn, and there are no images."""

    key_header, model = "authorization", "deepseek:deepseek-thinking"

    def env(self):
        return {"DEEPSEEK_API_KEY": KEY, "DEEPSEEK_API_BASE": self.url}

    def look_up(self, path):
        return {"data": [{"id": "deepseek-thinking"}]} if "/models" in path else None

    def check(self, path, body):
        if '"image_url"' in json.dumps(body):
            raise Broken("Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`")
        if any(
            turn["role"] == "assistant" and not turn.get("reasoning_content") for turn in body["messages"]
        ):
            raise Broken("The `reasoning_content` in the thinking mode must be passed back to the API.")

    def reply(self, reply, path, body):
        message = {"role": "assistant", "content": reply, "reasoning_content": "Hm."}
        if not isinstance(reply, str):
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {"index": 0, "id": f"call_{self._served}", "type": "function", "function": function}
            message |= {"content": "", "tool_calls": [call]}
        size = len(json.dumps(body)) // 4
        usage = {"prompt_tokens": size, "completion_tokens": 5, "total_tokens": size + 5}
        choice = {"index": 0, "delta" if body["stream"] else "message": message, "finish_reason": "stop"}
        whole = {
            "id": f"c{self._served}",
            "choices": [choice],
            "usage": usage | {"prompt_cache_hit_tokens": 7},
        }
        return Events([whole]) if body["stream"] else whole


class Azure(DeepSeek):
    """Chat completions under a deployment's path. A tool's result holds text only."""

    key_header, model = "api-key", "azure_openai:shop"

    def env(self):
        return {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": self.url, "OPENAI_API_VERSION": "1"}

    def check(self, path, body):
        if path != "/openai/deployments/shop/chat/completions?api-version=1":
            raise Broken(f"Resource not found: {path}")
        if any(turn["role"] == "tool" and "image_url" in json.dumps(turn) for turn in body["messages"]):
            raise Broken("Image URLs are only allowed for messages with role 'user'")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = self.server.vendor.respond(self.path, self.headers, json.loads(sent or "{}"))
        kind, text = "application/json", json.dumps(body)
        if isinstance(body, Events):
            kind, text = "text/event-stream", "".join(map(_event, body))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST


def _event(data):
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
