"""Commands that go on in the background until their turn ends."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from ..base import ToolFailure
from .sandbox import Launch, Loopback

MAX_JOBS = 16
# As in bash, so that a model needs no other tool for them.
JOB_COMMAND = re.compile(r"\s*(?:jobs(?: -l)?|(jobs|wait|kill)(?: -\w+)? +%(\d{1,9}))\s*")
_GRACE_S = 1.0


@dataclass
class Job:
    number: int
    command: str
    launch: Launch
    record: ExitStack  # undo's, open for as long as the job runs
    has_exit_code: bool  # not so for what a command left running
    stopped: bool = False
    closed: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def status(self) -> str:
        if not self.closed.is_set():
            return "is running"
        if self.stopped:
            return "was stopped"
        if self.has_exit_code:
            return f"has ended with exit code {self.launch.process.exit_code}"
        return "has ended"

    def watch(self) -> None:
        process = self.launch.process
        process.all_ended.wait()
        process.wait(_GRACE_S)
        self._close()

    def stop(self) -> None:
        """Asks first, so that a server can save its data."""
        process = self.launch.process
        if not process.all_ended.is_set():
            self.stopped = True
            process.send(signal.SIGTERM)
            process.all_ended.wait(_GRACE_S)
        self._close()

    def _close(self) -> None:
        with self._lock, ExitStack() as stack:
            stack.callback(self.closed.set)
            stack.callback(self.record.close)
            self.launch.close()


class TurnJobs:
    """The jobs of one turn, and the loopback that they share with its commands."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.users = 0
        self._loopback: Loopback | None = None
        self._lock = threading.Lock()

    @property
    def running(self) -> list[Job]:
        return [job for job in self.jobs if not job.closed.is_set()]

    def loopback(self) -> list[str]:
        with self._lock:
            self._loopback = self._loopback or Loopback()
            return self._loopback.command

    def add(self, command: str, launch: Launch, record: ExitStack, *, has_exit_code: bool) -> Job:
        with self._lock:
            job = Job(len(self.jobs) + 1, command, launch, record, has_exit_code)
            self.jobs.append(job)
        threading.Thread(target=job.watch, daemon=True).start()
        return job

    def get(self, number: int) -> Job:
        if not 1 <= number <= len(self.jobs):
            raise ToolFailure(
                f"There is no job {number}. Jobs end with their turn, and when react-loop exits. "
                "`jobs` lists them.",
                "not_found",
            )
        return self.jobs[number - 1]

    def close(self) -> None:
        with ExitStack() as stack:
            if self._loopback:
                stack.callback(self._loopback.close)
            for job in self.jobs:
                stack.callback(job.stop)


class Jobs:
    """Those of one shell tool, which may serve many threads at once."""

    def __init__(self) -> None:
        self._turns: dict[str, TurnJobs] = {}
        self._lock = threading.Lock()

    @contextmanager
    def of(self, turn_id: str) -> Iterator[TurnJobs]:
        """A turn that has started no job leaves nothing behind, even if it never ends."""
        with self._lock:
            turn = self._turns.setdefault(turn_id, TurnJobs())
            turn.users += 1
        try:
            yield turn
        finally:
            with self._lock:
                turn.users -= 1
                is_over = self._turns.get(turn_id) is not turn
                is_unused = not (turn.users or turn.jobs)
                if is_unused and not is_over:
                    del self._turns[turn_id]
            if is_over or is_unused:
                turn.close()

    def end_turn(self, turn_id: str) -> None:
        with self._lock:
            turn = self._turns.pop(turn_id, None)
        if turn:
            turn.close()

    def close(self) -> None:
        for turn_id in list(self._turns):
            self.end_turn(turn_id)
