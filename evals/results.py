"""The results file: a header line, then one line for each finished task."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field

from ..state.errors import SettingsError
from .suite import Task

FORMAT, VERSION = "react-loop-eval", 1
_CURE = "Name another file with --results"


class Outcome(BaseModel):
    """What a solver hands back. `status` is a report's status, or "error"; other agents have none."""

    answer: str
    status: str | None = None
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    trace: list[dict[str, Any]] = Field(default_factory=list)  # for reading afterwards; never scored


class Result(Outcome):
    id: str
    digest: str
    kind: str | None = None
    split: str | None = None
    right: bool
    exact_match: bool | None = None
    f1: float | None = None
    seconds: float


class ResultsFile:
    def __init__(self, path: Path, key: Mapping[str, Any]) -> None:
        """`key` holds the suite, the model and every option that could change a result."""
        self.path = path
        self.key: dict[str, Any] = json.loads(json.dumps(key))
        self._results: dict[str, Result] = {}

    @contextmanager
    def opened(self, fresh: bool = False) -> Iterator[None]:
        """Hold the file for one run. With `fresh`, every task runs again and its new line counts."""
        lock = FileLock(f"{self.path}.lock", timeout=0)
        try:
            try:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                lock.acquire()
                results = self._load_or_start()
            except Timeout:
                raise SettingsError(f"Another run is writing {self.path}. {_CURE}, or wait.") from None
            except OSError as error:
                raise SettingsError(f"Cannot write {self.path}: {error.strerror}. {_CURE}.") from None
            self._results = {} if fresh else {result.id: result for result in results}
            yield
        finally:
            lock.release()

    def finished(self, task: Task) -> Result | None:
        """The stored result, unless the task has been edited since."""
        result = self._results.get(task.id)
        if result is None or result.digest != task.digest:
            return None
        return result.model_copy(update={"kind": task.kind, "split": task.split})

    def add(self, result: Result) -> None:
        self._results[result.id] = result
        self._append(result.model_dump(exclude_none=True))

    def _load_or_start(self) -> list[Result]:
        if not self.path.exists() or not self.path.stat().st_size:
            self._append({"format": FORMAT, "version": VERSION, "key": self.key})
        key, results = read_results(self.path)
        if changed := sorted(name for name in key | self.key if key.get(name) != self.key.get(name)):
            raise SettingsError(f"{self.path} holds a run with a different {', '.join(changed)}. {_CURE}.")
        with self.path.open("rb+") as file:
            file.seek(-1, 2)
            if file.read(1) != b"\n":  # a crash cut the last line short
                file.write(b"\n")
        return results

    def _append(self, record: Mapping[str, Any]) -> None:
        with self.path.open("a", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def results_path(folder: Path, label: str, key: Mapping[str, Any]) -> Path:
    digest = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()[:10]
    name = re.sub(r"[^\w-]+", "-", label)[:50]
    return folder / f"{name}-{digest}.jsonl"


def read_results(path: Path) -> tuple[dict[str, Any], list[Result]]:
    """The key, and the latest result of each task. A damaged line is skipped: its task runs again."""
    first, *lines = path.read_bytes().splitlines() or [b""]
    try:
        header = json.loads(first)
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise SettingsError(f"{path} is not a results file. {_CURE}.")
    if header.get("version") != VERSION:
        raise SettingsError(f"{path} was written by a later react-loop. Upgrade, or name another file.")
    latest: dict[str, Result] = {}
    for line in lines:
        try:
            result = Result.model_validate(json.loads(line))
        except ValueError:
            continue
        latest[result.id] = result
    return header["key"], list(latest.values())
