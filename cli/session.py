"""Runs turns of one thread for `run`, `resume` and `chat`."""

import argparse
import asyncio
import logging
import secrets
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Interrupt

from ..models.resolve import is_local
from ..rules.request.settings import is_small_talk
from ..rules.secrets.redaction import redact
from ..state.context import Context
from ..state.errors import ModelError, SettingsError
from ..state.storable import storable
from ..threads.archive import Archive, ThreadSummary, thread_config
from ..threads.recorder import Recorder
from ..threads.recording import save_outline
from .approval.decisions import allow_unsandboxed_check, decide
from .assembly import assemble, settings_for
from .options import Options
from .output import say_json, warn
from .transcript import Transcript

EXIT_CODES = {"backed": 0, "direct": 0, "unbacked": 1, "stopped": 1}


class Session:
    def __init__(self, args: argparse.Namespace, thread_id: str | None, *, resuming: bool = False) -> None:
        _configure_logging(args.log, args.debug)
        self.archive = Archive()
        self.id = thread_id or secrets.token_hex(5)
        known = self.archive.get(self.id) if resuming else self.archive.find(self.id)
        # A new turn stays in its thread's folder, but is granted nothing that it was not given again.
        stored = {} if not known else known.options if resuming else {"workspace": known.options["workspace"]}
        options = Options.read(args, stored)
        self.settings = settings_for(options)
        self.options = replace(options, workspace=str(self.settings.workspace))
        if storable(record := self.options.to_record()) != record:
            raise SettingsError(
                "A folder's name or a flag is not UTF-8. Rename the folder, or use a UTF-8 locale."
            )
        if options.verify and not options.unsandboxed:
            allow_unsandboxed_check(options.verify)
        self.as_json = bool(getattr(args, "json", False))
        self.transcript = Transcript(quiet=self.as_json)
        self._agent: Any = None
        self._runner = asyncio.Runner()

    def turn(self, task: str | None, on_chunk: Callable[[BaseMessage], None] | None = None) -> dict[str, Any]:
        """Run a new task, or with None go on with the last one. Gives the thread's state."""
        with self._storage_errors(), self.archive.lock(self.id):
            summary = self.archive.find(self.id) or ThreadSummary(id=self.id)
            if self._agent is None:
                self._agent, self._outline = assemble(self.options, self.settings, self.archive)
            if task is not None:
                task = storable(task)
                task = redact(task, personal=True) if self.options.redact_personal else task
            elif not self.archive.checkpointer.get_tuple(thread_config(self.id)):
                raise SettingsError(f"Thread {self.id} ended before its task was stored. Run the task again.")
            summary.task, summary.status = summary.task or task or "", "running"
            summary.options = self.options.to_record()
            self.archive.save(summary)
            try:
                self._drive(task, on_chunk)
            except (KeyboardInterrupt, ModelError):
                warn(f"\nThe thread is saved. Continue it with: react-loop resume {self.id}")
                raise
            finally:
                values = self.archive.values(self.id)
                self.archive.save(summary, values)
        return values

    def conclude(self, values: dict[str, Any]) -> int:
        report = values["report"]
        if self.as_json:
            say_json({"thread_id": self.id, "report": report, "steps": values["steps"]})
        else:
            self.transcript.report(report)
            usage = report["usage"]
            tokens = usage["input_tokens"] + usage["output_tokens"]
            spent = f"{usage['model_calls']} model calls, {tokens} tokens, {report['seconds']:.1f} s"
            warn(f"\nthread {self.id}: {spent}")
        return EXIT_CODES[report["status"]]

    def _drive(self, task: str | None, on_chunk: Callable[[BaseMessage], None] | None) -> None:
        config: RunnableConfig = {**thread_config(self.id), "callbacks": [Recorder(self.archive, self.id)]}
        # Left alone, a small model answers from its own head.
        context = Context(
            require_evidence=is_local(self.settings.model or "") and not is_small_talk(task or "")
        )
        if task is not None:
            outline = self._outline.model_copy()
            outline.require_evidence |= context.require_evidence
            save_outline(self.archive, self.id, outline)
        given: Any = None if task is None else {"messages": task}
        # Async, because only then does Ctrl-C end a node at once.
        while pauses := self._runner.run(self._stream(given, config, context, on_chunk)):
            given = Command(resume={pause.id: decide(pause.value, yes=self.options.yes) for pause in pauses})

    async def _stream(
        self,
        given: Any,
        config: RunnableConfig,
        context: Context,
        on_chunk: Callable[[BaseMessage], None] | None,
    ) -> Sequence[Interrupt]:
        pauses: dict[str, Interrupt] = {}
        modes = ["updates", "messages"] if on_chunk else ["updates"]
        stream = self._agent.astream(
            given, config, context=context, stream_mode=modes, subgraphs=True, durability="sync"
        )
        async for namespace, mode, data in stream:
            if mode == "messages":
                if on_chunk and not namespace:
                    on_chunk(data[0])
                continue
            for node, update in data.items():
                if node == "__interrupt__":
                    pauses.update({pause.id: pause for pause in update})
                elif isinstance(update, dict) and not node.startswith("__"):
                    self.transcript.follow(namespace, node, update)
        return list(pauses.values())

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except Exception as error:
            if not isinstance(error, sqlite3.Error | OSError) and not type(error).__module__.startswith(
                "psycopg"
            ):
                raise
            raise SettingsError(
                f"The thread could not be stored: {error}. Free some space or mend the database, "
                f"then: react-loop resume {self.id}"
            ) from error


def _configure_logging(path: str | None, debug: bool) -> None:
    logger = logging.getLogger("react_loop.events")
    if not (path or debug):
        return
    try:
        handler = (
            logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
            if path
            else logging.StreamHandler()
        )
    except OSError as error:
        raise SettingsError(f"Cannot write the log {path}: {error.strerror}. Choose another file.") from None
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if debug else logging.INFO)
