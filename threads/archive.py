"""Every stored thread: in SQLite files under REACT_HOME, or in PostgreSQL."""

import ast
import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.store.base import Item

from ..compat import with_checkpointer
from ..rules.excerpt import one_line
from ..rules.secrets.thread import Secrets
from ..runtime.database import Database
from ..runtime.flow import run_flow
from ..runtime.locks import Lock, lock_for
from ..runtime.log import log_files
from ..runtime.storage import is_postgres, open_checkpointer, open_store
from ..runtime.vault import Vault
from ..state.errors import SettingsError, ThreadBusy
from ..state.schema import LoopState
from ..state.settings import Settings, load_settings
from ..state.trust import read_env_file
from .summary import ARCHIVE_FORMAT, ThreadSummary, TurnRecord, tasks_in
from .working import working_of

__all__ = [
    "INDEX",
    "TURNS",
    "Archive",
    "ThreadSummary",
    "records_namespace",
    "thread_config",
    "turns_namespace",
]

INDEX = ("react_loop", "threads")
TURNS = ("react_loop", "turns")
_PAGE = 500


class Archive:
    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or load_settings(skip_untrusted=True)
        self.home = settings.home
        url = settings.database_url.get_secret_value() if settings.database_url else None
        if url and not is_postgres(url):
            raise SettingsError("REACT_DATABASE_URL must start with postgresql://. Unset it to use SQLite.")
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(
                f"Cannot use {self.home}: {error.strerror}. Set REACT_HOME to a folder."
            ) from None
        self.places = (url or self.home / "checkpoints.sqlite", url or self.home / "store.sqlite")
        self.checkpointer = open_checkpointer(self.places[0])
        self.store = open_store(self.places[1])
        self.database = Database.of(self.checkpointer)
        self._api_key = settings.api_key
        self._vaults = {personal: Vault(personal=personal) for personal in (False, True)}

    def find(self, thread_id: str) -> ThreadSummary | None:
        if "\0" in thread_id:  # PostgreSQL raises on it, and no thread has such an id
            return None
        item = self.store.get(INDEX, thread_id)
        return self._summary(item) if item else None

    def get(self, thread_id: str) -> ThreadSummary:
        if summary := self.find(thread_id):
            return summary
        raise SettingsError(f"There is no thread {thread_id!r}. `react-loop runs` lists them.")

    def summaries(self) -> list[ThreadSummary]:
        """Newest first."""
        summaries = map(self._summary, self.items(INDEX))
        return sorted(summaries, key=lambda summary: summary.updated, reverse=True)

    def values(self, thread_id: str) -> dict[str, Any]:
        """The thread's latest state. Reading it needs no model and no tools."""
        return {"messages": [], "steps": [], **self._reader.get_state(thread_config(thread_id)).values}

    def records(self, summary: ThreadSummary, values: Mapping[str, Any] | None = None) -> list[TurnRecord]:
        """One for each turn, in order."""
        stored = [TurnRecord.model_validate(item.value) for item in self.items(turns_namespace(summary.id))]
        records = {record.number: record for record in stored}
        if not summary.is_settled:
            fresh = self._recent_records(
                summary, values or self.values(summary.id), summary.status == "running"
            )
            records |= {record.number: record for record in fresh}
        return [records[number] for number in sorted(records)]

    def save(self, summary: ThreadSummary, values: Mapping[str, Any] | None = None) -> None:
        """Without `values` as a run begins, and with its last state as it ends."""
        secrets = self.secrets(summary, values or {})
        if values is not None:
            self._settle(summary, values, secrets, time.time() - summary.started if summary.started else 0)
        elif summary.status == "running":
            if summary.started or summary.format < ARCHIVE_FORMAT:  # the last run left no record
                self._settle(summary, self.values(summary.id), secrets)
            summary.status, summary.started = "running", time.time()
        summary.updated, summary.task = time.time(), one_line(secrets.redact(summary.task), 500)
        summary.logs = sorted({*summary.logs, *log_files()})
        self.store.put(INDEX, summary.id, summary.model_dump(mode="json"), index=False)

    def secrets(self, summary: ThreadSummary, values: Mapping[str, Any], personal: bool = False) -> Secrets:
        """Those of this machine's settings, of the thread's folder, and those that the thread has met."""
        config = with_checkpointer(thread_config(summary.id), self.checkpointer)
        secrets = run_flow(self._vaults[personal].open(values.get("react_secrets") or [], config))
        if self._api_key:
            secrets.add(self._api_key.get_secret_value(), "api_key")
        if workspace := summary.options.get("workspace"):
            with suppress(SettingsError):
                secrets.learn_settings(read_env_file(Path(workspace, ".env")), private=True)
        return secrets

    def items(self, namespace: tuple[str, ...]) -> list[Item]:
        found: list[Item] = []
        while page := self.store.search(namespace, limit=_PAGE + len(found) * 4, offset=len(found)):
            found += page
        return list({(item.namespace, item.key): item for item in found}.values())

    def call_records(self, thread_id: str) -> list[Item]:
        """The thread's model calls as they are stored, in order."""
        return sorted(self.items((*records_namespace(thread_id), "calls")), key=lambda item: item.key)

    @contextmanager
    def lock(self, thread_id: str, *, state_too: bool = False) -> Iterator[None]:
        """Held for a whole turn. The graph's own lock is free while a person is asked for approval."""
        locks = [self._turn_lock(thread_id)]
        if state_too:
            locks.append(lock_for(self.checkpointer, self.database, thread_id, ""))
        try:
            if not all(lock.take() for lock in locks):
                raise ThreadBusy(
                    f"Thread {thread_id} is running in another process. Wait for it, or stop it."
                )
            yield
        finally:
            for lock in locks:
                lock.release()

    def _turn_lock(self, thread_id: str) -> Lock:
        return lock_for(self.checkpointer, self.database, thread_id)

    def _summary(self, item: Item) -> ThreadSummary:
        if item.value["format"] > ARCHIVE_FORMAT:
            raise SettingsError(f"Thread {item.key} was stored by a newer react-loop. Upgrade to read it.")
        summary = ThreadSummary.model_validate(item.value)
        if summary.status == "running" and not self._turn_lock(summary.id).is_taken():
            summary.status = "interrupted"
        return summary

    def _settle(
        self, summary: ThreadSummary, values: Mapping[str, Any], secrets: Secrets, ran_s: float = 0
    ) -> None:
        """Store the turns that have changed, and bring the summary up to them."""
        records, namespace = self._recent_records(summary, values, running=False), turns_namespace(summary.id)
        if summary.format < ARCHIVE_FORMAT:
            summary.tokens, summary.seconds = 0, 0
        if last := self._record(summary.id, summary.turns):
            summary.tokens -= last.tokens
            summary.seconds -= last.seconds
        if records and not records[-1].report:  # its waits and timeouts were charged to nothing
            before = last.seconds if last and last.number == records[-1].number else 0
            records[-1].seconds = max(records[-1].seconds, before + ran_s)
        for record in records:
            record.task, record.error = secrets.redact(record.task), secrets.redact(record.error)
            self.store.put(namespace, str(record.number), record.model_dump(mode="json"), index=False)
            summary.tokens += record.tokens
            summary.seconds += record.seconds
        summary.earlier_statuses = sorted({*summary.earlier_statuses, *(old.status for old in records[:-1])})
        summary.status = records[-1].status if records else "interrupted"
        summary.format, summary.reports, summary.started = ARCHIVE_FORMAT, [], 0
        summary.turns = records[-1].number if records else 0
        summary.note_steps(values["steps"], reflected=any(item.list_of("reflections") for item in records))

    def _recent_records(
        self, summary: ThreadSummary, values: Mapping[str, Any], running: bool
    ) -> list[TurnRecord]:
        """From the last turn that has a record on, since that one may have been resumed."""
        tasks, working = tasks_in(values), working_of(values)
        reports = {report["turn"]: report for report in [*summary.reports, values.get("report")] if report}
        records = []
        for number in range(max(summary.turns, 1), max(len(tasks), working.number) + 1):
            task = tasks[number - 1] if number <= len(tasks) else ""
            if number in reports:
                records.append(TurnRecord.of(reports[number], task))
                continue
            record = self._record(summary.id, number) or TurnRecord(number=number, task=task)
            if number == working.number:
                record.report, record.listed = None, working.listed
                record.tokens, record.seconds = working.tokens, working.seconds
                record.error = self._error(summary.id)
            if not record.report and not running:
                self._count_calls(summary.id, record)
            records.append(record)
        return records

    def _record(self, thread_id: str, number: int) -> TurnRecord | None:
        item = self.store.get(turns_namespace(thread_id), str(number))
        return TurnRecord.model_validate(item.value) if item else None

    def _count_calls(self, thread_id: str, record: TurnRecord) -> None:
        """A node that fails charges nothing to its turn, though its calls cost tokens and time."""
        turn, tokens, seconds = 0, 0, 0.0
        for call in (item.value for item in self.call_records(thread_id)):
            turn = turn if call["agent"] else call["turn"]  # a sub-agent counts its own turns
            if turn == record.number:
                tokens += call["reply"].get("usage_metadata", {}).get("total_tokens", 0)
                seconds += 0 if call["agent"] else call["seconds"]
        record.tokens, record.seconds = max(record.tokens, tokens), max(record.seconds, seconds)

    def _error(self, thread_id: str) -> str:
        """LangGraph keeps the `repr` of what a node raised, beside the checkpoint that it started from."""
        latest = self.checkpointer.get_tuple(thread_config(thread_id))
        writes = latest.pending_writes if latest else None
        raised = next((value for _, channel, value in writes or () if channel == "__error__"), "")
        text = raised if isinstance(raised, str) else repr(raised)
        if re.match(r"(?:KeyboardInterrupt|CancelledError)\(", text):
            return ""
        if own := re.fullmatch(r"(?:ModelError|SettingsError|ThreadBusy)\((.+)\)", text, re.S):
            with suppress(ValueError, SyntaxError):
                return str(ast.literal_eval(own[1]))
        return text

    @cached_property
    def _reader(self) -> CompiledStateGraph[Any, Any, Any, Any]:
        graph = StateGraph(LoopState).add_node("read", lambda state: None).add_edge(START, "read")
        return graph.compile(checkpointer=self.checkpointer)


def thread_config(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def records_namespace(thread_id: str) -> tuple[str, ...]:
    return ("react_loop", "records", _digest(thread_id))


def turns_namespace(thread_id: str) -> tuple[str, ...]:
    return (*TURNS, _digest(thread_id))


def _digest(thread_id: str) -> str:
    return hashlib.sha256(thread_id.encode(errors="backslashreplace")).hexdigest()[:32]
