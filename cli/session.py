"""Runs turns of one thread for `run`, `resume` and `chat`."""

import argparse
import asyncio
import os
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import replace
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Interrupt, StreamMode

from ..graph.node import Graph
from ..loop.prompt.attachments import task_message
from ..models.resolve import is_local
from ..rules.request.settings import is_small_talk
from ..rules.secrets.redaction import redact
from ..state.context import Context
from ..state.errors import SettingsError
from ..state.schema import can_continue
from ..state.storable import storable
from ..threads.archive import Archive, ThreadSummary, thread_config
from ..threads.recorder import Recorder
from ..threads.recording import AgentOutline, save_continuation, save_outline
from .approval.decisions import allow_unsandboxed_check, decide
from .approval.rules import StandingRules
from .assembly import assemble, settings_for, workspace_for
from .logs import configure_logging
from .options import Options
from .output import OutputError, warn
from .progress import Progress
from .views import View


class _AsyncRecorder(Recorder):
    async def on_llm_new_token(self, *args: Any, **kwargs: Any) -> None:
        """The inherited one does nothing too, but LangChain would hand each token to a thread for it."""


class Session:
    def __init__(self, archive: Archive, thread_id: str | None, options: Options, view: View) -> None:
        self.archive, self.view = archive, view
        self.id = thread_id or new_thread_id()
        self._runner = asyncio.Runner()
        self.configure(options)
        if options.verify and not options.unsandboxed:
            allow_unsandboxed_check(options.verify)

    @classmethod
    def open(cls, args: argparse.Namespace, view: View, *, resuming: bool = False) -> Self:
        configure_logging(args.log, args.debug)
        archive = Archive()
        stored: dict[str, Any] = {}
        if resuming:
            stored = archive.get(args.thread).options
        elif args.thread and (known := archive.find(args.thread)):
            # A new turn stays in its thread's folder, but is granted nothing that it was not given again.
            stored = {"workspace": known.options.get("workspace")}
        session = cls(archive, args.thread, Options.read(args, stored), view)
        if args.last and (earlier := session.threads_here()):
            session.id = earlier[0].id
        elif args.last:
            warn(f"There is no earlier thread in {session.workspace.root}, so this is a new one.")
        return session

    def configure(self, options: Options) -> None:
        """Later turns run with these options. If they are wrong, the present ones stay."""
        settings = settings_for(options)
        workspace = workspace_for(options, settings)
        options = replace(options, workspace=str(settings.workspace))
        record = options.to_record()
        if storable(record) != record:
            raise SettingsError(
                "A folder's name or a flag is not UTF-8. Rename the folder, or use a UTF-8 locale."
            )
        self.options, self.settings, self.workspace = options, settings, workspace
        self.rules = StandingRules(workspace.root, settings.home)
        self._built: tuple[Graph, AgentOutline] | None = None

    def threads_here(self) -> list[ThreadSummary]:
        """Those that ran in this workspace, newest first."""
        return [summary for summary in self.archive.summaries() if self.is_here(summary)]

    def is_here(self, summary: ThreadSummary) -> bool:
        folder = summary.options.get("workspace")
        return bool(folder) and os.path.realpath(str(folder)) == str(self.workspace.root)

    def can_go_on(self) -> bool:
        """Whether the last turn was broken off, or stopped at a limit."""
        values = self.archive.values(self.id)
        return can_continue(values) or bool(values["messages"] and not values.get("report"))

    def turn(self, task: str | None, piped: str = "", *, tokens: bool = False) -> dict[str, Any]:
        """Run a new task, or with None go on with the last one. Gives the thread's state."""
        with self._storage_errors(), self.archive.lock(self.id):
            summary = self.archive.find(self.id) or ThreadSummary(id=self.id)
            summary.options = self.options.to_record()
            if self._built is None:
                self._built = assemble(self.options, self.settings, self.archive)
            agent, outline = self._built
            # Left alone, a small model answers from its own head.
            needs_tool = is_local(self.settings.model or "") and not (piped or is_small_talk(task or ""))
            given = None
            if task is not None:
                task = self._cleaned(task)
                given = {"messages": [task_message(task, self._attachments(piped, summary))]}
                required = outline.require_evidence or needs_tool
                save_outline(self.archive, self.id, outline.model_copy(update={"require_evidence": required}))
            else:
                self._prepare_to_go_on(outline)
            summary.task = summary.task or task or ""
            summary.status = "running"
            self.archive.save(summary)
            try:
                self.view.begin(self.id)
                self._drive(agent, given, Context(require_evidence=needs_tool), tokens)
            finally:
                values = self.archive.values(self.id)
                self.archive.save(summary, values)
        self.view.conclude(self.id, values)
        return values

    def _prepare_to_go_on(self, outline: AgentOutline) -> None:
        if not self.archive.checkpointer.get_tuple(thread_config(self.id)):
            raise SettingsError(f"Thread {self.id} ended before its task was stored. Run the task again.")
        values = self.archive.values(self.id)
        if can_continue(values):
            save_continuation(self.archive, self.id, values["report"]["turn"], outline.limits)

    def _attachments(self, piped: str, summary: ThreadSummary) -> dict[str, str]:
        if not piped.strip():
            return {}
        # The graph stores its input before any node can hide the secrets in it.
        known = self.archive.secrets(summary, self.archive.values(self.id), self.options.redact_personal)
        return {"standard input": known.redact(storable(piped))}

    def _cleaned(self, text: str) -> str:
        text = storable(text)
        return redact(text, personal=True) if self.options.redact_personal else text

    def _drive(self, agent: Graph, given: Any, context: Context, tokens: bool) -> None:
        recorder = _AsyncRecorder(self.archive, self.id)
        config: RunnableConfig = {**thread_config(self.id), "callbacks": [recorder]}
        modes: list[StreamMode] = ["updates", "custom", "messages"] if tokens else ["updates", "custom"]
        progress = Progress()
        while True:
            stream = agent.astream(
                given, config, context=context, stream_mode=modes, subgraphs=True, durability="sync"
            )
            with self.view.working():
                # Async, because only then does Ctrl-C end a node at once.
                pauses = self._runner.run(self._follow(stream, progress))
            if not pauses:
                return
            answers = {pause.id: decide(pause.value, self.rules, yes=self.options.yes) for pause in pauses}
            given = Command(resume=answers)

    async def _follow(self, stream: Any, progress: Progress) -> Sequence[Interrupt]:
        pauses: dict[str, Interrupt] = {}
        async with aclosing(stream):
            async for namespace, mode, data in stream:
                if mode == "updates":
                    pauses.update({pause.id: pause for pause in data.get("__interrupt__", ())})
                for event in progress.read(namespace, mode, data):
                    self.view.show(event)
        return list(pauses.values())

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except (BrokenPipeError, OutputError):
            raise
        except Exception as error:
            is_postgres = type(error).__module__.startswith("psycopg")
            if not (is_postgres or isinstance(error, sqlite3.Error | OSError)):
                raise
            raise SettingsError(
                f"The thread could not be stored: {error}. Free some space or mend the database, "
                f"then: react-loop resume {self.id}"
            ) from error


def new_thread_id() -> str:
    return secrets.token_hex(5)
