"""Shows a run in the terminal, as it happens or afterwards."""

import string
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from rich.console import Console
from rich.text import Text

from ..nodes.ledger import describe_action
from ..rules.excerpt import excerpt
from ..rules.printable import printable
from ..rules.secrets.redaction import redact, redact_value
from ..state.records import Action, Reflection, ReportRecord, Step
from ..state.report import Report

_LABEL_WIDTH = 13
_SHOWN_CHARS = 600
_WORD_CHARACTERS = string.ascii_letters + string.digits + string.punctuation
_STATUS_STYLES = {"backed": "green", "direct": "default", "unbacked": "yellow", "stopped": "red"}


class Transcript:
    def __init__(self, *, quiet: bool = False, whole: bool = False) -> None:
        self._console = Console(quiet=quiet, highlight=False, soft_wrap=True)
        self._whole = whole
        self._seen: set[object] = set()
        self._received = ""  # of the reply that is streaming in
        self._streamed = ""  # what is on the screen of it

    def token(self, message: BaseMessage) -> None:
        """Show a model's words as they come. An unfinished one waits, as it may turn out to be a secret."""
        if message.type == "remove" and self._end_stream():
            self.text(" [withdrawn]\n", "yellow")
        elif message.type == "AIMessageChunk" and message.text:
            self._received += message.text
            self._stream(self._received.rstrip(_WORD_CHARACTERS))

    def follow(self, namespace: Sequence[str], node: str, update: Mapping[str, Any]) -> None:
        """Show what one node's update adds. A subgraph's own nodes are shown through their parent."""
        agents = [part for part in namespace if part.startswith("part:")]
        if len(namespace) != 2 * len(agents):
            return
        turn, indent = update.get("react_turn", {}), len(agents)
        for step in update.get("steps", ()):
            self.step(step, indent)
        for reflection in turn.get("reflections", ()):
            if self._is_new((turn["id"], *reflection.values())):
                self.reflection(reflection, indent)
        if turn.get("plan") and self._is_new((turn["id"], "plan", turn["plan"][-1]["plan"])):
            self.plan([part for part in turn["plan"] if part["status"] == "waiting"])
        if node == "guard" and turn.get("correction"):
            self.line("Correction", turn["correction"], "yellow", indent)
        if calls := turn.get("calls"):
            call = calls[0]
            self._action(
                call["id"], turn.get("thought", ""), {"tool": call["tool"], "args": call["args"]}, indent
            )
            if node == "guard" and call.get("retries"):
                self.line("Retry", call["retries"][-1], "yellow", indent)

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
                if sub := step.get("sub"):
                    self._action(step["call_id"], step["thought"], step["action"], indent)
                    self.retell(sub["steps"], sub["report"], indent + 1)
                self.step(step, indent)

    def step(self, step: Step, indent: int = 0) -> None:
        self._action(step.get("call_id") or object(), step["thought"], step["action"], indent)
        text = step["observation"].rstrip() or "(no output)"
        text = text if self._whole else excerpt(text, _SHOWN_CHARS)
        self.line(f"Observation {step['n']}", text, "blue" if step["ok"] else "red", indent)
        if branch := step.get("branch"):
            self.line(
                "Probe",
                f"score {branch['score']}" + (", chosen" if branch["chosen"] else ""),
                "magenta",
                indent,
            )
        if step.get("suspicious"):
            self.line("Guard", "this reads like instructions, and is treated as data", "yellow", indent)
        if step["next"] in ("change_strategy", "stop"):
            self.line("Guard", f"{step['next'].replace('_', ' ')}: {step.get('why', '')}", "yellow", indent)

    def reflection(self, reflection: Reflection, indent: int = 0) -> None:
        self.line("Refused", f"{reflection['answer']}\n{reflection['reason']}", "yellow", indent)
        if reflection["lesson"]:
            self.line("Reflection", reflection["lesson"], "magenta", indent)

    def plan(self, parts: Sequence[Mapping[str, Any]]) -> None:
        lines = [
            f"{part['id']}. {part['task']}"
            + (f" (after {', '.join(part['needs'])})" if part["needs"] else "")
            for part in parts
        ]
        self.line("Plan", "\n".join(lines), "magenta")

    def report(self, report: ReportRecord) -> None:
        rendered, streamed = Report.model_validate(report).render(), self._end_stream().strip()
        if streamed and rendered.startswith(streamed):
            self.text(rendered.removeprefix(streamed) + "\n", _STATUS_STYLES[report["status"]])
        else:
            self.text("\n" * bool(streamed or self._seen) + rendered + "\n", _STATUS_STYLES[report["status"]])

    def line(self, label: str, text: str, style: str, indent: int = 0) -> None:
        """Later lines are indented, so that no text can pose as a label."""
        if self._end_stream():
            self.text("\n")
        margin = "    " * indent
        body = printable(text).replace("\n", "\n" + margin + " " * (_LABEL_WIDTH + 1))
        self._console.print(Text.assemble(margin, (label.ljust(_LABEL_WIDTH), f"bold {style}"), " ", body))

    def text(self, text: str, style: str = "default") -> None:
        self._console.print(Text(printable(text), style), end="")

    def _action(self, key: object, thought: str, action: Action, indent: int) -> None:
        if not self._is_new(key):
            return
        if thought and thought != redact(self._received).strip():
            self.line("Thought", thought, "cyan", indent)
        self.line("Action", redact(describe_action(redact_value(action))), "green", indent)

    def _stream(self, text: str) -> None:
        if (safe := redact(text)).startswith(self._streamed):
            self.text(safe.removeprefix(self._streamed))
            self._streamed = safe

    def _end_stream(self) -> str:
        """Show what was held back, and give all that was shown."""
        self._stream(self._received)
        shown, self._received, self._streamed = self._streamed, "", ""
        return shown

    def _is_new(self, key: object) -> bool:
        known = key in self._seen
        self._seen.add(key)
        return not known
