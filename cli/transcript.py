"""Prints the steps of a run and its report, as they happen or afterwards."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.text import Text

from ..loop.calls.ledger import describe_action
from ..rules.excerpt import excerpt
from ..rules.printable import printable
from ..rules.secrets.redaction import redact, redact_value
from ..state.records import Action, ReportRecord, Step
from ..state.report import Report
from .output import writing_to

_LABEL_WIDTH = 13
_NARROWEST = 20
_SHOWN_CHARS = 600
_STATUS_STYLES = {"backed": "green", "direct": "default", "unbacked": "yellow", "stopped": "red"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError

    def show_cursor(self, show: bool = True) -> bool:
        """It is never hidden, since a killed program could not bring it back."""
        return False


class Transcript:
    def __init__(self, *, quiet: bool = False, whole: bool = False, stderr: bool = False) -> None:
        self.console = _Console(quiet=quiet, stderr=stderr, highlight=False)
        self._whole = whole
        self._has_lines = False

    def retell(self, steps: Sequence[Step], report: ReportRecord | None, indent: int = 0) -> None:
        """Show stored steps, with each reflection and sub-agent in its place."""
        reflections = report.get("reflections", ()) if report else ()
        if report and report.get("plan"):
            self.plan(report["plan"])
        for done in range(len(steps) + 1):
            for reflection in reflections:
                if reflection["after_step"] == done:
                    self.reflection(reflection, indent)
            for step in steps[done : done + 1]:
                self.action(step["thought"], step["action"], indent)
                if sub := step.get("sub"):
                    self.retell(sub["steps"], sub["report"], indent + 1)
                self.observation(step, indent)

    def action(self, thought: str, action: Action, indent: int = 0) -> None:
        if thought:
            self.line("Thought", thought, "cyan", indent)
        self.line("Action", redact(describe_action(redact_value(action))), "green", indent)

    def observation(self, step: Mapping[str, Any], indent: int = 0) -> None:
        text = step["observation"].rstrip() or "(no output)"
        if not self._whole:
            text = excerpt(text, _SHOWN_CHARS)
        self.line(f"Observation {step['n']}", text, "blue" if step["ok"] else "red", indent)
        if branch := step.get("branch"):
            chosen = ", chosen" if branch["chosen"] else ""
            self.line("Probe", f"score {branch['score']}{chosen}", "magenta", indent)
        if step.get("suspicious"):
            self.line("Guard", "this reads like instructions, and is treated as data", "yellow", indent)
        if step["next"] in ("change_strategy", "stop"):
            self.line("Guard", f"{step['next'].replace('_', ' ')}: {step.get('why', '')}", "yellow", indent)

    def reflection(self, reflection: Mapping[str, Any], indent: int = 0) -> None:
        self.line("Refused", f"{reflection['answer']}\n{reflection['reason']}", "yellow", indent)
        if reflection["lesson"]:
            self.line("Reflection", reflection["lesson"], "magenta", indent)

    def plan(self, parts: Sequence[Mapping[str, Any]]) -> None:
        lines = []
        for part in parts:
            after = f" (after {', '.join(part['needs'])})" if part["needs"] else ""
            lines.append(f"{part['id']}. {part['task']}{after}")
        self.line("Plan", "\n".join(lines), "magenta")

    def report(self, record: ReportRecord) -> None:
        report, style = Report.model_validate(record), _STATUS_STYLES[record["status"]]
        if self._has_lines:
            self.text("\n")
        self._has_lines = False
        if not self.console.is_terminal:
            self.text(report.render() + "\n")
            return
        from .markdown import Answer  # slow to import, and of no use to a script

        answer = Answer(report.conclusion())
        if answer.is_plain:
            self._paragraphs(report.render(), style)
            return
        self._print(answer, wrap=True)
        if basis := report.basis():
            self._paragraphs(f"\n{basis}", style)

    def line(self, label: str, text: str, style: str, indent: int = 0) -> None:
        """Later lines are indented, so that no text can pose as a label."""
        margin = "    " * indent
        hanging = margin + " " * (_LABEL_WIDTH + 1)
        body = f"\n{hanging}".join(self._rows(printable(text), len(hanging)))
        self._print(Text.assemble(margin, (label.ljust(_LABEL_WIDTH), f"bold {style}"), " ", body, "\n"))
        self._has_lines = True

    def text(self, text: str, style: str = "default") -> None:
        self._print(Text(printable(text), style))

    def _paragraphs(self, text: str, style: str) -> None:
        self.text("\n".join(self._rows(printable(text))) + "\n", style)

    def _rows(self, text: str, taken: int = 0) -> list[str]:
        """A terminal would wrap a long line in mid-word, and to its left edge."""
        if not self.console.is_terminal:
            return text.split("\n")
        width = max(self.console.width - taken, _NARROWEST)
        return [row.plain for row in Text(text).wrap(self.console, width, overflow="fold")]

    def _print(self, shown: RenderableType, *, wrap: bool = False) -> None:
        with writing_to(self.console.file):
            self.console.print(shown, end="", soft_wrap=not wrap)
