"""A turn or a sub-agent as a timeline, from what it was told to how it ended."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from ..rules.secrets.redaction import redact, redact_value
from ..state.records import Reflection, Step
from ..state.turn import Turn
from .answer import answer_card
from .markup import Content, Html, tag
from .prompts import call_facts
from .quotes import Citations, highlighted, spans_by_step
from .steps import action_row, guard_row, observation_row, remarks_on, retry_rows, thought_row
from .trails import Thread, Trail
from .widgets import aside, badge, counted, row

_FRAME = re.compile(r"^</?observation>\n?", re.M)  # around a hint, for the model's sake


class Timeline:
    def __init__(
        self,
        thread: Thread,
        citations: Citations,
        call_body: Callable[[int], Content],
        kept: Collection[str] = (),
    ) -> None:
        """`kept` are the keys of steps that the reader's page already has."""
        self.thread, self.citations, self._call_body, self._kept = thread, citations, call_body, kept
        self._spans = spans_by_step(citations)

    def render(self, trail: Trail) -> Html:
        return tag("ol", self._opening(trail), self._course(trail), class_="timeline")

    def _opening(self, trail: Trail) -> Iterator[Content]:
        told = {
            "Settings": trail.settings,
            "Memory": [_FRAME.sub("", hint).strip() for hint in trail.listed("hints")],
            "Notices": trail.listed("notices"),
        }
        if rows := [row(name, (tag("p", text) for text in texts)) for name, texts in told.items() if texts]:
            yield _entry(f"{trail.key}-told", "told", rows)
        planning = [number for made in trail.calls.values() for number in made if self._plans(number)]
        if (plan := trail.listed("plan")) or planning:
            parts = tag("ol", (_part(trail, part) for part in plan), class_="plan")
            yield _entry(f"{trail.key}-plan", "idea", row("Plan", parts), self._calls(planning))

    def _course(self, trail: Trail) -> Iterator[Content]:
        for n in range(1, len(trail.steps) + 2):
            calls = [number for number in trail.calls.get(n, ()) if not self._plans(number)]
            for index, reflection in enumerate(trail.listed("reflections"), 1):
                if reflection["after_step"] == n - 1:
                    roles = [self.thread.calls[number - 1].role for number in calls]
                    own = roles.index("reflect") + 1 if "reflect" in roles else 0
                    yield _reflection(f"{trail.key}-r{index}", reflection, self._calls(calls[:own]))
                    calls = calls[own:]
            step = trail.step(n)
            yield self._step(trail, step, calls) if step else self._ending(trail, calls)

    def _step(self, trail: Trail, step: Step, calls: list[int]) -> Iterator[Content]:
        key, earlier = trail.step_key(step["n"]), trail.step(step["n"] - 1)
        same_reply = earlier is not None and "round" in step and earlier.get("round") == step["round"]
        thought, probe = "" if same_reply else step["thought"], step.get("kind") == "probe"
        if probe and not same_reply:
            moves = [s for s in trail.steps[step["n"] - 1 :] if s.get("kind") == "probe"]
            tried = counted(sum(move.get("round") == step.get("round") for move in moves), "move")
            heading = row("Branches", tag("p", f"Tree of Thoughts tried {tried}, and scored what came back."))
            yield _entry(f"{key}-branches", "idea", heading, thought_row(thought), self._calls(calls))
            thought, calls = "", []
        if key in self._kept:
            yield tag("li", id=key, data_keep=True)
            return
        sub = trail.subs.get(step["n"])
        args = {"task": sub.task} if sub else step["action"]["args"]
        yield _entry(
            key,
            "step" + " probe" * probe + " failed" * (not step["ok"]),
            thought_row(thought),
            action_row(step["action"]["tool"], args, remarks_on(step)),
            retry_rows(step.get("retries", ())),
            self._sub_agent(sub) if sub and (sub.report or sub.calls) else None,
            observation_row(step, highlighted(step["observation"], key, self._spans.get(key, set()))),
            guard_row(step),
            self._calls(calls),
            number=step["n"],
        )

    def _sub_agent(self, sub: Trail) -> Html:
        status = sub.report["status"] if sub.report else "failed"
        summary = tag("summary", f"Its own work: {counted(len(sub.steps), 'step')} ", badge(status))
        card = answer_card(sub.report, self.citations[sub.key]) if sub.report else None
        work = tag("details", summary, self.render(sub), card, id=f"{sub.key}-agent", class_="agent")
        return row("Sub-agent", work)

    def _ending(self, trail: Trail, calls: list[int]) -> Html:
        """It has the id of the step that it may become, so that a live page keeps what is open in it."""
        key, turns = trail.step_key(len(trail.steps) + 1), list(self.thread.turns.values())
        shown = self._calls_by_agent(calls) if trail in turns else self._calls(calls)
        if trail.report:
            reason = trail.report["stop_reason"].replace("_", " ").capitalize()
            return _entry(key, "end", row("Finish", tag("p", reason)), shown)
        running = self.thread.summary.status == "running" and trail is turns[-1]
        working = trail.working or Turn()
        state = row("Now", tag("p", _doing(working))) if running else row("Finish", tag("p", "Unfinished"))
        return _entry(key, "now" if running else "end", _in_hand(working), state, shown)

    def _calls(self, numbers: list[int]) -> Content:
        return row("Model", map(self._call, numbers)) if numbers else None

    def _call(self, number: int) -> Html:
        summary = tag("summary", "Prompt and reply ", call_facts(self.thread.calls[number - 1]))
        return tag("details", summary, self._call_body(number), id=f"call-{number}", class_="call")

    def _calls_by_agent(self, numbers: list[int]) -> Iterator[Content]:
        """Until a sub-agent reports, its model calls are all that shows of it."""
        made: dict[str, list[int]] = {}
        for number in numbers:
            made.setdefault(self.thread.calls[number - 1].agent, []).append(number)
        yield self._calls(made.pop("", []))
        for agent, own in made.items():
            yield row("Sub-agent", tag("p", agent), map(self._call, own))

    def _plans(self, number: int) -> bool:
        return self.thread.calls[number - 1].role == "plan"


def _entry(key: str, kind: str, *rows: Content, number: int | None = None) -> Html:
    marker = tag("a", str(number), href=f"#{key}", class_="marker") if number else tag("i", class_="marker")
    return tag("li", marker, rows, id=key, class_=f"entry {kind}")


def _part(trail: Trail, part: Mapping[str, Any]) -> Html:
    facts = aside(
        "after " + ", ".join(part["needs"]) if part["needs"] else None,
        "risky" if part["risky"] else None,
        f"plan {part['plan']}" if part["plan"] > 1 else None,
        tag("a", f"step {part['step']}", href=f"#{trail.step_key(part['step'])}") if "step" in part else None,
    )
    return tag("li", tag("code", part["id"]), tag("span", part["task"], " ", facts), badge(part["status"]))


def _reflection(key: str, reflection: Reflection, calls: Content) -> Html:
    return _entry(
        key,
        "reflection",
        row("Refused", tag("p", tag("s", reflection["answer"])), tag("p", aside(reflection["reason"]))),
        row("Reflection", tag("p", reflection["lesson"], class_="thought")) if reflection["lesson"] else None,
        calls,
    )


def _in_hand(working: Turn) -> Iterator[Content]:
    if working.calls:
        yield thought_row(working.thought)
    for call in working.calls:
        yield action_row(call["tool"], redact_value(call["args"]))  # queued calls are stored as given
        yield retry_rows(call.get("retries", ()))
    if working.correction:
        yield row("Correction", tag("p", redact(working.correction)))


def _doing(working: Turn) -> str:
    if working.calls and working.calls[0].get("gated"):
        return "Waiting for approval"
    if working.calls and not working.calls[0].get("part"):
        return f"Running {working.calls[0]['tool']}"
    if working.wants_plan:
        return "Planning"
    if working.calls or working.planning:
        return "Sub-agents are at work"
    if working.draft:
        return "Checking the answer"
    return "Trying several moves" if working.branching else "Waiting for the model"
