"""Keep llama.cpp's state after the fixed prompt on disk, so that the next command starts from it."""

import hashlib
import json
import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...state.errors import ModelError
from .server import Server

VERSION = 1
KEPT_PROMPTS = 8
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
_END_OF_FIXED_PART = "\ue000"


class PromptCache:
    """A cache only: when a file cannot be read or written, the prompt is processed as usual."""

    def __init__(self, server: Server, weights: Path, folder: Path | None) -> None:
        self._server, self._folder = server, folder
        stat = weights.stat()
        self._identity = [VERSION, server.version, str(weights), stat.st_size, stat.st_mtime_ns]
        self._loaded: Path | None = None
        self._lock = threading.Lock()

    def load(self, fixed: Sequence[Mapping[str, Any]]) -> None:
        """Call before every request: it also keeps other requests out of a state that is being saved."""
        with self._lock, suppress(ModelError, OSError):
            if not fixed or self._folder is None:
                return
            digest = hashlib.sha256(json.dumps([self._identity, fixed]).encode()).hexdigest()
            file = self._folder / f"{digest[:32]}.kv"
            if file != self._loaded:
                self._loaded = file
                if not self._restore(file):
                    self._save(fixed, file)

    def _restore(self, file: Path) -> bool:
        if not file.is_file():
            return False
        try:
            self._server.call("/slots/0?action=restore", {"filename": file.name})
        except ModelError:
            return False
        file.touch()
        return True

    def _save(self, fixed: Sequence[Mapping[str, Any]], file: Path) -> None:
        messages = [*fixed, {"role": "user", "content": _END_OF_FIXED_PART}]
        text = self._server.call("/apply-template", {"messages": messages, **NO_THINKING})["prompt"]
        self._server.call("/completion", {"prompt": text.rpartition(_END_OF_FIXED_PART)[0], "n_predict": 0})
        partial = file.with_suffix(f".{os.getpid()}.partial")
        try:
            self._server.call("/slots/0?action=save", {"filename": partial.name})
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
        newest_first = sorted(file.parent.iterdir(), key=lambda path: -path.stat().st_mtime_ns)
        for old in newest_first[KEPT_PROMPTS:]:
            old.unlink(missing_ok=True)


def prepare_folder(folder: Path) -> Path | None:
    """None where nothing can be stored, as on a read-only disk."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return None
    return folder
