"""The `shell` tool."""

import re
import weakref
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from ...rules.secrets.thread import Secrets
from ...rules.shell.bash_syntax import without_ampersand
from ...rules.shell.exit_codes import NO_MATCH, meaning
from ...rules.shell.operands import calls
from ...state.records import Failure
from ..base import Miss, Review, ReviewedTool, ToolFailure
from ..context import current_call, current_secrets
from ..workspace import Workspace
from .jobs import JOB_COMMAND, Job, Jobs, TurnJobs
from .named_files import learn_named_files
from .review import Verdict, judge, with_secrets
from .runner import Ran, Request, explain, run, stream_until, time_limit
from .toolchains import granted_variables

DEFAULT_TIMEOUT_S = 120
_NOT_EXECUTABLE, _NO_SUCH_COMMAND = 126, 127
_DENIED = r"Permission denied|Operation not permitted|Read-only file system|Device or resource busy"
_PROCESS_TOOLS = frozenset({"kill", "pkill", "killall", "jobs", "wait", "ps", "pgrep"})
_JOB_HELP = "`jobs %{0}` gives its new output, `wait %{0}` waits for its end and `kill %{0}` stops it"


class ShellArgs(BaseModel):
    command: str
    timeout: float = Field(default=DEFAULT_TIMEOUT_S, gt=0, description="seconds")
    background: bool = Field(default=False, description="keep it running, as for a server")
    ask: bool = Field(default=False, description="only when a result says to")


class ShellTool(ReviewedTool):
    jobs: Jobs


def shell_tool(workspace: Workspace, *, unsandboxed: bool = False) -> ShellTool:
    """`unsandboxed` lets commands run unasked where there is no sandbox. One that works is always used."""
    jobs = Jobs()

    def verdict_on(command: str, background: bool, ask: bool) -> Verdict:
        return judge(command, workspace, ask=ask, background=background, unsandboxed=unsandboxed)

    def review(args: dict[str, Any]) -> Review:
        return verdict_on(args["command"], args.get("background", False), args.get("ask", False)).review

    def shell(
        command: str, timeout: float = DEFAULT_TIMEOUT_S, background: bool = False, ask: bool = False
    ) -> str:
        verdict = verdict_on(command, background, ask)
        if verdict.review.decision == "deny":
            raise ToolFailure(verdict.review.reason, "refused")
        call = current_call()
        with jobs.of(call.turn_id if call else "") as turn:
            if asked := JOB_COMMAND.fullmatch(command):
                return _about_jobs(turn, asked[1], int(asked[2] or 0), timeout)
            request = _request(command, workspace, verdict, timeout, background)
            learn_named_files(command, workspace, current_secrets())
            ran = run(request, turn)
            ran.remarks += _unseen_jobs(command, [job for job in turn.running if job is not ran.job])
            return _observation(request, ran)

    def teach(secrets: Secrets) -> None:
        for value in granted_variables(workspace).values():
            secrets.add(value)

    weakref.finalize(shell, jobs.close)  # also runs at exit
    return ShellTool(
        name="shell",
        description=_description(workspace),
        args_schema=ShellArgs,
        func=shell,
        review=review,
        teach=teach,
        end_turn=jobs.end_turn,
        jobs=jobs,
        metadata={"effect": "read_only" if workspace.read_only else "side_effect", "placeholders": "keep"},
    )


def _description(workspace: Workspace) -> str:
    limits = []
    if not workspace.allow_network:
        limits.append(" No network.")
    if not (workspace.allow_git or workspace.allow_protected):
        limits.append(" .git is read-only.")
    if workspace.env:
        limits.append(f" Set for it: {', '.join(workspace.env)}.")
    return "Run a bash command in the workspace, in a new shell." + "".join(limits)


def _request(
    command: str, workspace: Workspace, verdict: Verdict, timeout: float, background: bool
) -> Request:
    reads = verdict.review.effect == "read_only"
    if reads:
        workspace = replace(workspace, read_only=True, allow_network=False)
    # As a job of its own, `server &` keeps its exit code.
    statement = without_ampersand(command)
    return Request(
        with_secrets(statement or command),
        workspace,
        timeout,
        background=background or statement is not None,
        may_linger=not reads,
        sees_secrets=verdict.review.decision == "ask",
        may_destroy=verdict.may_destroy,
    )


def _observation(request: Request, ran: Ran) -> str:
    _note_exit_code(None if ran.job else ran.exit_code)
    output = ran.output.rstrip("\n") if ran.output.strip() else ""
    if ran.job:
        number = ran.job.number
        subject = "It is running"
        if ran.exit_code is not None:
            subject = "What it left in the background is running"
        ran.remarks.append(f"{subject} as job {number}, until this turn ends. {_JOB_HELP.format(number)}.")
    elif request.background and not ran.timed_out:
        ran.remarks.append("It has ended already, so there is no job.")
    if ran.timed_out:
        note = "The command was stopped at its time limit. For one that keeps running, set background=true."
        kind: Failure = "timeout" if request.workspace.read_only else "unknown_outcome"
        raise ToolFailure(_lines(f"Exit code {ran.exit_code}", output, note, *ran.notes), kind)
    if not ran.exit_code and not ran.refusals:
        silence = "" if ran.exit_code is None else "Exit code 0 (no output)"
        return _lines(output or silence, *ran.notes)
    answer = meaning(request.command, ran.exit_code or 0, output)
    if answer and not (ran.refusals or ran.causes):
        text = _lines(output, f"Exit code {ran.exit_code} ({answer})", *ran.notes)
        return Miss(text) if answer == NO_MATCH and not output else text
    raise ToolFailure(_lines(f"Exit code {ran.exit_code or 1}", output, *ran.notes), _failure(ran, output))


def _about_jobs(turn: TurnJobs, action: str | None, number: int, timeout: float) -> str:
    _note_exit_code(None)
    if action is None:
        lines = [f"Job {job.number} {job.status}: {job.command}" for job in turn.jobs]
        return _lines(*lines) or "There are no jobs."
    job = turn.get(number)
    process = job.launch.process
    if action == "kill":
        job.stop()
    is_over = time_limit(timeout if action == "wait" else 0)
    output = stream_until(process, lambda: job.closed.is_set() or is_over())
    has_ended = job.closed.is_set()
    exit_code = None
    if has_ended and job.has_exit_code and not job.stopped:
        exit_code = process.exit_code
    _note_exit_code(exit_code)
    if not has_ended:
        output += process.output.unfinished_line(current_secrets())
    ran = Ran(exit_code, output)
    if has_ended:
        explain(ran, job.command, job.launch)
    text = _lines(f"Job {number} {job.status}.", output.rstrip("\n") or "(no new output)", *ran.notes)
    if ran.refusals or (exit_code and not meaning(job.command, exit_code, output)):
        raise ToolFailure(text, _failure(ran, output.rstrip("\n")))
    return text


def _unseen_jobs(command: str, jobs: list[Job]) -> list[str]:
    """Else `pkill server` would seem to have stopped it, and `ps` to show that it has ended."""
    if not jobs or _PROCESS_TOOLS.isdisjoint(call.name for call in calls(command)):
        return []
    number = jobs[-1].number
    ways = _JOB_HELP.format(number)
    return [f"Job {number} is running, out of other commands' sight. Each as a whole command: {ways}."]


def _note_exit_code(exit_code: int | None) -> None:
    if call := current_call():
        call.notes["exit_code"] = exit_code


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _failure(ran: Ran, output: str) -> Failure:
    """Only the last line counts: a test run may quote any error on its way."""
    last = output[-500:].rpartition("\n")[2]
    if ran.refusals or ran.exit_code == _NOT_EXECUTABLE or re.search(_DENIED, last):
        return "permission"
    if ran.causes:
        return "error"
    if ran.exit_code == _NO_SUCH_COMMAND or "No such file or directory" in last:
        return "not_found"
    return "error"
