"""Runs a command until it ends or becomes a job: recorded for undo, and streamed as it prints."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from langgraph.config import get_stream_writer

from ...rules.shell.operands import calls
from ...rules.shell.policy import only_reads
from ..context import current_call, current_secrets
from ..undo import recorded
from ..workspace import Workspace
from . import hints
from .jobs import MAX_JOBS, Job, TurnJobs
from .process import Process
from .sandbox import Access, Launch, sandbox_problem

_TICK_S = 0.05
_KEPT_CHARS = 1_000_000
# How long a new job is watched, so that one which fails at once is reported as a failure.
START_S = 1.0
# What a command leaves running for less than this is only tidying up.
LINGER_S = 0.3
# Ends a little before the executor gives up on the call, so that the output so far is still reported.
_DEADLINE_MARGIN_S = 0.25


@dataclass(frozen=True)
class Request:
    command: str
    workspace: Workspace
    timeout_s: float
    background: bool = False
    may_linger: bool = False  # what it leaves running becomes a job
    sees_secrets: bool = False
    may_destroy: bool = False


@dataclass
class Ran:
    exit_code: int | None  # None while it runs as a job
    output: str  # standard output and standard error, in order
    timed_out: bool = False
    job: Job | None = None
    refusals: list[str] = field(default_factory=list)  # each makes it a failure
    causes: list[str] = field(default_factory=list)  # the sandbox's limits that it ran into
    remarks: list[str] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        return [*self.refusals, *self.causes, *self.remarks]


def run(request: Request, turn: TurnJobs) -> Ran:
    workspace, sandboxed = request.workspace, sandbox_problem() is None
    # With no sandbox a command can reach `.env`, so undo needs a copy of that too.
    reach = workspace if sandboxed else replace(workspace, allow_protected=True)
    with ExitStack() as record, ExitStack() as stack:
        uncopied: list[Path] = []
        if not (workspace.read_only and sandboxed):
            uncopied = record.enter_context(recorded(reach))
        is_over = time_limit(request.timeout_s)
        if is_over():
            return Ran(137, "", timed_out=True)
        launch = Launch(request.command, workspace, _access(request, turn, sandboxed, uncopied))
        stack.callback(launch.close)
        ran = _follow(request, launch.process, is_over)
        lingers = request.may_linger and not ran.timed_out and not launch.process.all_ended.is_set()
        if lingers and len(turn.running) >= MAX_JOBS:
            ran.refusals.append(f"What it left running was stopped, as {MAX_JOBS} jobs run already.")
        elif lingers:
            job_record = ExitStack()
            job_record.enter_context(recorded(reach))
            ran.job = turn.add(request.command, launch, job_record, has_exit_code=ran.exit_code is None)
            stack.pop_all()

    if ran.job is None:
        ran.exit_code, ran.output = launch.process.exit_code, launch.process.output.text()
    explain(ran, request.command, launch)
    return ran


def explain(ran: Ran, command: str, launch: Launch) -> None:
    """Add what the sandbox had to do with the outcome."""
    ran.refusals += launch.refusals
    view, failed = launch.view, bool(ran.exit_code)
    if view is None:
        return
    if hidden := hints.hidden_paths(command, ran.output, view, failed=failed):
        # A command that only looked has not seen what it was asked to.
        only_looked = all(only_reads(call.command) for call in calls(command))
        notes = ran.refusals if only_looked else ran.causes
        notes.append(hints.hidden_hint(hidden, view.workspace))
    ran.causes += hints.causes(command, ran.output, launch, failed=failed)
    ran.remarks += hints.remarks(command, ran.output, launch, failed=failed)
    ran.remarks += hints.scratch_hint(command, view)


def time_limit(seconds: float) -> Callable[[], bool]:
    """Tells whether the time is up, the call's own deadline is near, or the call was cancelled."""
    call, now = current_call(), time.monotonic()
    deadline = now + seconds
    if call:
        deadline = min(deadline, call.deadline - min(_DEADLINE_MARGIN_S, (call.deadline - now) / 4))
    return lambda: time.monotonic() >= deadline or (call is not None and call.cancelled.is_set())


def stream_until(process: Process, is_done: Callable[[], bool]) -> str:
    """Send each new line to the graph's custom stream while waiting. Returns the last of what was sent."""
    secrets, call, sent = current_secrets(), current_call(), ""
    step = call.step if call else 0
    while True:
        done = is_done()
        if text := process.output.take(secrets, ended=process.all_ended.is_set()):
            sent = _last_lines(sent + text)
            with suppress(RuntimeError, KeyError):  # outside a graph
                get_stream_writer()({"type": "output", "step": step, "text": text})
        if done:
            return sent
        process.wait(_TICK_S)


def _last_lines(text: str) -> str:
    if len(text) <= _KEPT_CHARS:
        return text
    return "[earlier output left out]" + text[text.find("\n", len(text) - _KEPT_CHARS) :]


def _follow(request: Request, process: Process, is_over: Callable[[], bool]) -> Ran:
    has_started = time_limit(START_S)

    def is_done() -> bool:
        return process.exit_code is not None or is_over() or (request.background and has_started())

    output = stream_until(process, is_done)
    if process.exit_code is None:
        call = current_call()
        is_abandoned = call is not None and call.cancelled.is_set()
        return Ran(None, output, timed_out=is_abandoned or not request.background)
    has_lingered = time_limit(LINGER_S if request.may_linger else 0)
    output += stream_until(process, lambda: process.all_ended.is_set() or has_lingered())
    return Ran(process.exit_code, output)


def _access(request: Request, turn: TurnJobs, sandboxed: bool, uncopied: list[Path]) -> Access:
    workspace = request.workspace
    shares_loopback = sandboxed and not (workspace.read_only or workspace.allow_network)
    return Access(
        sandboxed=sandboxed,
        sees_secrets=request.sees_secrets,
        runs_git=any(call.name == "git" for call in calls(request.command)),
        uncopied=[] if request.may_destroy else uncopied,
        loopback=turn.loopback() if shares_loopback else [],
    )
