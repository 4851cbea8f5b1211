"""Every stored thread: in SQLite files under REACT_HOME, or in PostgreSQL."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.store.base import Item
from pydantic import BaseModel, Field

from ..graph.node import Graph
from ..rules.excerpt import one_line
from ..rules.secrets.redaction import redact
from ..runtime.database import Database
from ..runtime.locks import Lock, lock_for
from ..runtime.storage import is_postgres, open_checkpointer, open_store
from ..state.errors import SettingsError, ThreadBusy
from ..state.records import ReportRecord, Status, with_sub_agents
from ..state.schema import LoopState
from ..state.settings import Settings, load_settings
from ..tools.undo import forget

ARCHIVE_FORMAT = 1
_INDEX = ("react_loop", "threads")
_PAGE = 500


class ThreadSummary(BaseModel):
    """What lists show of a thread, without opening its checkpoints."""

    format: int = ARCHIVE_FORMAT
    id: str
    task: str = ""  # of the first turn
    status: Status | Literal["running", "interrupted"] = "running"
    created: float = Field(default_factory=time.time)
    updated: float = Field(default_factory=time.time)
    steps: int = 0
    tools: list[str] = Field(default_factory=list)
    kinds: list[str] = Field(default_factory=list)  # of steps, with "error", "retry" and "reflection"
    reports: list[ReportRecord] = Field(default_factory=list)  # one for each finished turn
    options: dict[str, Any] = Field(default_factory=dict)  # the flags that `resume` goes on with

    @property
    def tokens(self) -> int:
        return sum(
            report["usage"]["input_tokens"] + report["usage"]["output_tokens"] for report in self.reports
        )

    @property
    def seconds(self) -> float:
        return sum(report.get("seconds", 0) for report in self.reports)

    def matches(
        self,
        status: str | None = None,
        tool: str | None = None,
        kind: str | None = None,
        text: str | None = None,
    ) -> bool:
        return (
            status in (None, self.status)
            and tool in (None, *self.tools)
            and kind in (None, *self.kinds)
            and (text or "").casefold() in self.task.casefold()
        )


class Archive:
    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or load_settings(skip_untrusted=True)
        self.home = settings.home
        self._url = settings.database_url.get_secret_value() if settings.database_url else None
        if self._url and not is_postgres(self._url):
            raise SettingsError("REACT_DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(
                f"Cannot use {self.home}: {error.strerror}. Set REACT_HOME to a folder."
            ) from None
        self.checkpointer = open_checkpointer(self._url or self.home / "checkpoints.sqlite")
        self.store = open_store(self._url or self.home / "store.sqlite")
        self._database = Database.of(self.checkpointer)

    def find(self, thread_id: str) -> ThreadSummary | None:
        item = self.store.get(_INDEX, thread_id)
        return self._summary(item) if item else None

    def get(self, thread_id: str) -> ThreadSummary:
        if summary := self.find(thread_id):
            return summary
        raise SettingsError(f"There is no thread {thread_id!r}. `react-loop runs` lists them.")

    def summaries(self) -> list[ThreadSummary]:
        """Newest first."""
        return sorted(
            map(self._summary, self.items(_INDEX)), key=lambda summary: summary.updated, reverse=True
        )

    def values(self, thread_id: str) -> dict[str, Any]:
        """The thread's latest state. Reading it needs no model and no tools."""
        return {"messages": [], "steps": [], **self._reader.get_state(thread_config(thread_id)).values}

    def save(self, summary: ThreadSummary, values: Mapping[str, Any] | None = None) -> None:
        """With `values`, first bring the summary up to that state."""
        if values is not None:
            _summarise(summary, values)
        summary.updated, summary.task = time.time(), one_line(redact(summary.task), 500)
        self.store.put(_INDEX, summary.id, summary.model_dump(mode="json"), index=False)

    def delete(self, thread_id: str) -> None:
        with self.lock(thread_id):
            self.checkpointer.delete_thread(thread_id)
            for item in self.items(records_namespace(thread_id)):
                self.store.delete(item.namespace, item.key)
            forget(thread_id, self.home)
            self.store.delete(_INDEX, thread_id)

    def items(self, namespace: tuple[str, ...]) -> list[Item]:
        found: list[Item] = []
        while page := self.store.search(namespace, limit=_PAGE + len(found) * 4, offset=len(found)):
            found += page
        return list({(item.namespace, item.key): item for item in found}.values())

    @contextmanager
    def lock(self, thread_id: str) -> Iterator[None]:
        """Held for a whole turn. The graph's own lock is free while a person is asked for approval."""
        with _holding(self._turn_lock(thread_id), thread_id):
            yield

    def _turn_lock(self, thread_id: str) -> Lock:
        return lock_for(self.checkpointer, self._database, thread_id)

    def _summary(self, item: Item) -> ThreadSummary:
        if item.value["format"] > ARCHIVE_FORMAT:
            raise SettingsError(f"Thread {item.key} was stored by a newer react-loop. Upgrade to read it.")
        summary = ThreadSummary.model_validate(item.value)
        if summary.status == "running" and not self._turn_lock(summary.id).is_taken():
            summary.status = "interrupted"
        return summary

    @cached_property
    def _reader(self) -> Graph:
        graph = StateGraph(LoopState).add_node("read", lambda state: None).add_edge(START, "read")
        return graph.compile(checkpointer=self.checkpointer)


def thread_config(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def records_namespace(thread_id: str) -> tuple[str, ...]:
    return ("react_loop", "records", _digest(thread_id))


@contextmanager
def _holding(lock: Lock, thread_id: str) -> Iterator[None]:
    try:
        if not lock.take():
            raise ThreadBusy(f"Thread {thread_id} is running in another process. Wait for it, or stop it.")
        yield
    finally:
        lock.release()


def _summarise(summary: ThreadSummary, values: Mapping[str, Any]) -> None:
    steps, report = values.get("steps", ()), values.get("report")
    summary.status = report["status"] if report else "interrupted"
    if report:
        summary.reports = [*(old for old in summary.reports if old.get("turn") != report["turn"]), report]
    summary.steps, steps = len(steps), list(with_sub_agents(steps))
    kinds = {step.get("kind", "action") for step in steps}
    marks = {
        "error": any(not step["ok"] for step in steps),
        "retry": any("retries" in step for step in steps),
        "reflection": any("reflections" in old for old in summary.reports),
    }
    summary.tools = sorted({step["action"]["tool"] for step in steps})
    summary.kinds = sorted(kinds | {mark for mark, present in marks.items() if present})


def _digest(thread_id: str) -> str:
    return hashlib.sha256(thread_id.encode(errors="backslashreplace")).hexdigest()[:32]
