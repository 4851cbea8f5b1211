"""The ways to show a turn as it runs: for a person, as one JSON object, or as JSON events."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

from rich.live import Live

from ..state.report import Report
from .keyboard import is_in_background, unechoed
from .live import LiveArea
from .output import say, say_json, warn
from .progress import Event
from .transcript import Transcript

EVENTS_FORMAT = 1
_REDRAWS_PER_S = 6
_MARK_PASTES, _STOP_MARKING = "\x1b[?2004h", "\x1b[?2004l"


class View(Protocol):
    def begin(self, thread_id: str) -> None: ...

    def working(self) -> AbstractContextManager[None]:
        """Held while the graph runs, and let go for each question to the user."""

    def show(self, event: Event) -> None: ...

    def conclude(self, thread_id: str, values: Mapping[str, Any]) -> None: ...

    def fail(self, error: Exception) -> None: ...


class TextView:
    """Where standard output is no terminal, it gets the answer alone, and standard error gets the rest."""

    def __init__(self, *, redraw: bool = True, in_chat: bool = False) -> None:
        self._in_chat = in_chat
        self._on_terminal = sys.stdout.isatty()
        self.transcript = Transcript(stderr=not self._on_terminal)
        # Further down a pipe, another program may be drawing on the same screen.
        self._may_redraw = redraw and self._on_terminal and self.transcript.console.is_interactive
        self._area: LiveArea | None = None
        self._activity = "Thinking"

    def begin(self, thread_id: str) -> None:
        self._activity = "Thinking"

    @contextmanager
    def working(self) -> Iterator[None]:
        if not self._may_redraw or is_in_background():
            yield
            return
        console = self.transcript.console
        self._area = LiveArea(self._activity)
        live = Live(self._area, console=console, transient=True, refresh_per_second=_REDRAWS_PER_S)
        try:
            with unechoed(), self._pastes_marked(), live:
                try:
                    yield
                finally:
                    self._area.begin("")
        finally:
            self._area = None

    def show(self, event: Event) -> None:
        fields, depth, transcript = event.fields, event.depth, self.transcript
        match event.type:
            case "token" if self._area:
                self._area.add_token(fields["text"])
            case "thinking" if self._area:
                self._area.add_thinking(fields["text"])
            case "withdrawn":
                self._begin_activity("Thinking")
            case "output" if self._area:
                self._area.add_output(fields["text"])
            case "output":
                transcript.line("Output", fields["text"].removesuffix("\n"), "dim", depth)
            case "action":
                self._begin_activity("Running")
                transcript.action(fields["thought"], {"tool": fields["tool"], "args": fields["args"]}, depth)
            case "step":
                self._begin_activity("Thinking")
                transcript.observation(fields, depth)
            case "reflection":
                transcript.reflection(fields, depth)
            case "plan":
                transcript.plan(fields["parts"])
            case "correction" | "retry":
                transcript.line(event.type.capitalize(), fields["text"], "yellow", depth)

    def conclude(self, thread_id: str, values: Mapping[str, Any]) -> None:
        if self._on_terminal:
            self.transcript.report(values["report"])
            return
        report = Report.model_validate(values["report"])
        say(report.answer)
        if basis := report.basis():
            warn(basis)

    def fail(self, error: Exception) -> None:
        """The caller prints it on standard error."""

    @contextmanager
    def _pastes_marked(self) -> Iterator[None]:
        """What is pasted during a turn reaches the chat's next prompt as one message."""
        if not self._in_chat:
            yield
            return
        print(_MARK_PASTES, end="", flush=True)
        try:
            yield
        finally:
            print(_STOP_MARKING, end="", flush=True)

    def _begin_activity(self, activity: str) -> None:
        self._activity = activity
        if self._area:
            self._area.begin(activity)


class JsonView:
    def __init__(self, *, stream: bool) -> None:
        self._stream = stream

    def begin(self, thread_id: str) -> None:
        self._emit("start", {"format": EVENTS_FORMAT, "thread_id": thread_id})

    def working(self) -> AbstractContextManager[None]:
        return nullcontext()

    def show(self, event: Event) -> None:
        if event.type != "thinking":  # it is not redacted until its words are whole
            self._emit(event.type, {"depth": event.depth, **event.fields})

    def conclude(self, thread_id: str, values: Mapping[str, Any]) -> None:
        result = {"thread_id": thread_id, "report": values["report"], "steps": values["steps"]}
        say_json({"type": "result", **result} if self._stream else result)

    def fail(self, error: Exception) -> None:
        self._emit("error", {"message": str(error)})

    def _emit(self, kind: str, fields: Mapping[str, Any]) -> None:
        if self._stream:
            say_json({"type": kind, **fields})
