"""llama.cpp's server, run in this process and reached on a loopback port."""

import atexit
import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from langchain_core.exceptions import ContextOverflowError

from ...state.errors import ModelError

# The server notices a cancelled request only between batches. On a CPU, larger ones are no faster.
_CPU_BATCH_TOKENS = 64
# Holds the main conversation while a side call (a reflection, a summary) has the one slot.
_SPARE_CACHE_MIB = 2048


class Server:
    """One loaded model. Its port takes a random key and serves no web page."""

    def __init__(self, weights: Path, context_tokens: int, slot_folder: Path | None) -> None:
        llama = _import_llama()
        self.version = str(llama.__version__)
        self._key = secrets.token_urlsafe(32)
        params = llama.CommonParams()
        params.model.path = str(weights)
        params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [self._key]
        params.ui = params.endpoint_slots = params.warmup = False
        params.verbosity = 0
        params.n_ctx, params.n_parallel = context_tokens, 1
        params.cache_ram_mib = _SPARE_CACHE_MIB
        # Replies mostly copy the prompt, and checking a guessed run of tokens is cheaper than writing it.
        params.speculative.types = [llama.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        params.speculative.ngram_simple.size_n, params.speculative.ngram_simple.size_m = 2, 3
        if slot_folder:
            params.slot_save_path = f"{slot_folder}{os.sep}"
        if len(llama.get_device_info()) == 1:
            params.n_batch = params.n_ubatch = _CPU_BATCH_TOKENS
            params.fit_params = False
            # On a CPU, flash attention is the slower kind for the short batches of an agent's steps.
            params.flash_attn_type = llama.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if hasattr(os, "sched_getaffinity") and len(allowed := os.sched_getaffinity(0)) < (
            os.cpu_count() or 0
        ):
            # llama.cpp counts the machine's cores, even those that this process may not use.
            params.cpuparams.n_threads = params.cpuparams_batch.n_threads = len(allowed)
        try:
            self._native = llama.Server(params)
        except RuntimeError as error:
            raise ModelError(
                f"llama.cpp cannot load {weights}: {error}. The file may be damaged, of a kind that "
                "this xllamacpp does not know, or too large for memory with this REACT_CONTEXT_TOKENS."
            ) from error
        self.port = urlsplit(self._native.listening_address).port
        atexit.register(self.close)

    def close(self) -> None:
        """Stop llama.cpp's threads while the interpreter is still whole."""
        self._native = None

    def call(self, path: str, body: Mapping[str, Any] | None = None) -> Any:
        with self._request(path, body) as response:
            return json.load(response)

    def stream(self, path: str, body: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """Closing the iterator closes the connection, which cancels the request."""
        with self._request(path, {**body, "stream": True}) as response:
            for line in response:
                if line.startswith(b"data: {"):
                    event = json.loads(line.removeprefix(b"data: ").decode(errors="replace"))
                    if "error" in event:
                        raise _failure(event["error"])
                    yield event

    @contextmanager
    def _request(self, path: str, body: Mapping[str, Any] | None) -> Iterator[HTTPResponse]:
        # http.client ignores proxy settings, which must never see this traffic.
        connection = HTTPConnection("127.0.0.1", self.port)
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            connection.request("GET" if data is None else "POST", path, data, headers)
            with connection.getresponse() as response:
                if response.status != 200:
                    raise _failure(json.load(response)["error"])
                yield response
        except (OSError, HTTPException) as error:
            raise ModelError(f"The local model stopped answering: {error!r}. Try again.") from error
        finally:
            connection.close()


def _failure(error: Mapping[str, Any]) -> Exception:
    message = str(error.get("message", error))
    if error.get("type") == "exceed_context_size_error":
        return ContextOverflowError(f"{message}. Shorten the request or raise REACT_CONTEXT_TOKENS.")
    return ModelError(f"The local model refused the request: {message}")


def _import_llama() -> ModuleType:
    """OpenMP reads its policy as it loads. Threads that spin starve each other on a busy machine."""
    if "OMP_WAIT_POLICY" in os.environ:
        return import_module("xllamacpp")
    os.environ["OMP_WAIT_POLICY"] = "passive"
    try:
        return import_module("xllamacpp")
    finally:
        del os.environ["OMP_WAIT_POLICY"]
