"""Ollama's context window. Past it, Ollama drops the oldest messages and says nothing (server/prompt.go)."""

import re
from typing import Any

FINGERPRINT = "fp_ollama"  # the `system_fingerprint` of its /v1 (openai/openai.go)
WANTED_TOKENS = 16_384  # its own default is 4,096 on most machines, which the tools alone nearly fill
_TIMEOUT_S = 3.0


def window_to_ask_for(http: Any, model: str) -> int | None:
    """What the model's own file sets, or else enough for an agent, within what the model can take."""
    shown = _answer(http, "POST", "/api/show", json={"model": model})
    if stated := re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.M):
        return int(stated[1])
    facts = shown.get("model_info") or {}
    largest = facts.get(f"{facts.get('general.architecture')}.context_length") or WANTED_TOKENS
    return max(min(int(largest), WANTED_TOKENS), _loaded(http, model) or 0)


def loaded_window(origin: str, model: str) -> int | None:
    import httpx

    with httpx.Client(base_url=origin) as http:
        return _loaded(http, model)


def _loaded(http: Any, model: str) -> int | None:
    """See ollama.ProcessResponse."""
    for entry in _answer(http, "GET", "/api/ps").get("models") or ():
        if entry.get("name") in (model, f"{model}:latest"):
            return int(entry.get("context_length") or 0) or None
    return None


def _answer(http: Any, method: str, path: str, **request: Any) -> dict[str, Any]:
    try:
        return dict(http.request(method, path, timeout=_TIMEOUT_S, **request).raise_for_status().json())
    except Exception:  # the chat request that follows meets the same fault, and reports it
        return {}
