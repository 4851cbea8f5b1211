"""Runs recorded replies and observations through today's graph, and finds where the two part."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ..graph.agent import create_agent
from ..graph.node import Graph
from ..loop.calls.ledger import describe_action
from ..loop.phrases import DEAD_END
from ..loop.prompt.attachments import task_message
from ..loop.prompt.offer import RECALL
from ..models.protocols.guided import GuidedProtocol
from ..models.protocols.guided.looks import is_unasked
from ..models.protocols.native import NativeProtocol
from ..models.protocols.text import TextProtocol
from ..models.types import Prompt, Reply, View
from ..state.errors import ModelError
from ..state.limits import Limits
from ..state.records import with_sub_agents
from ..tools.base import Miss, Review, ReviewedTool, ToolFailure
from ..tools.shell.sandbox import CommandResult
from .archive import thread_config
from .recording import RecordedTurn, Recording

_THREAD = thread_config("replay")


def replay(recording: Recording) -> Iterator[tuple[RecordedTurn, dict[str, Any], str | None]]:
    """For each turn: the record, the replayed steps and report, and the first divergence if there is one."""
    saver = InMemorySaver()
    for number, turn in enumerate(recording.turns, 1):
        agent, *continuations = _agents(turn, saver)
        with suppress(ModelError):  # the replies ran out, which the comparison shows
            attached = {
                step["action"]["args"]["name"]: step["observation"]
                for step in turn.steps
                if step.get("kind") == "attachment"
            }
            _run(agent, {"messages": [task_message(turn.task, attached)]})
            for continuation in continuations:
                _run(continuation, None)
        values = agent.get_state(_THREAD).values
        now = {
            "steps": [step for step in values["steps"] if step["turn"] == number],
            "report": values.get("report"),
        }
        yield turn, now, _divergence(turn, now)


def _run(agent: Graph, given: Any) -> None:
    out = agent.invoke(given, _THREAD)
    while "__interrupt__" in out:  # what the user decided is in the recorded observation
        approvals = {pause.id: {"decisions": [{"type": "approve"}]} for pause in out["__interrupt__"]}
        out = agent.invoke(Command(resume=approvals), _THREAD)


def _agents(turn: RecordedTurn, saver: InMemorySaver) -> list[Graph]:
    """One for the turn's start, and one for each time that it went on from a limit."""
    outline, steps = turn.agent, [step for step in with_sub_agents(turn.steps) if "sub" not in step]
    results = _Results(steps)
    schemas = list(outline.tools)
    if any(step["action"]["tool"] == RECALL.name for step in steps):
        schemas.insert(0, vars(RECALL))
    corrections = (turn.report or {}).get("corrections", ())
    dead_ends = [each["reply"] for each in corrections if each["problem"] == DEAD_END]
    build = partial(
        create_agent,
        _RecordedModel.of(turn),
        [results.tool(schema) for schema in schemas],
        protocol=_RecordedGuidedProtocol(dead_ends=dead_ends)
        if any(map(is_unasked, steps))
        else _RecordedProtocol(),
        verify=_RecordedCheck.of(outline.verify, steps) if outline.verify else None,
        require_evidence=outline.require_evidence,
        check_evidence=outline.check_evidence,
        request_settings=True,
        judge_model=outline.judge,
        plan=outline.plan,
        delegate=outline.delegate,
        checkpointer=saver,
    )
    untimed = {"retry_backoff_s": 0, "run_timeout_s": None}
    return [
        build(limits=Limits.model_validate(each | untimed)) for each in (outline.limits, *outline.continued)
    ]


class _RecordedModel(BaseChatModel):
    replies: Any

    @classmethod
    def of(cls, turn: RecordedTurn) -> Self:
        replies: dict[tuple[str, str], deque[AIMessage]] = defaultdict(deque)
        for reply in turn.replies:
            message = AIMessage.model_validate(reply.message)
            message.response_metadata = {**message.response_metadata, "native": reply.native}
            replies[reply.agent, reply.role].append(message)
        return cls(replies=replies)

    @property
    def _llm_type(self) -> str:
        return "recorded"

    def _generate(
        self, messages: list[BaseMessage], stop: Any = None, run_manager: Any = None, **_: Any
    ) -> ChatResult:
        replies = self.replies[run_manager.metadata["react_agent"], run_manager.metadata["react_role"]]
        if not replies:
            raise LookupError("the recording has no further reply")
        return ChatResult(generations=[ChatGeneration(message=replies.popleft())])


class _RecordedProtocol:
    def prompt(self, view: View) -> Prompt:
        return replace(NativeProtocol().prompt(view), tools=())

    def parse(self, message: AIMessage, view: View) -> Reply:
        return (NativeProtocol() if message.response_metadata["native"] else TextProtocol()).parse(
            message, view
        )


@dataclass(frozen=True)
class _RecordedGuidedProtocol(GuidedProtocol):
    """The local model's replies have forms of their own, and its answers a second reading."""

    dead_ends: Sequence[str] = ()  # they depend on the folder, which is not recorded

    def parse(self, message: AIMessage, view: View) -> Reply:
        return replace(super().parse(message, view), is_dead_end=message.text.strip() in self.dead_ends)

    def prompt(self, view: View) -> Prompt:
        return _RecordedProtocol().prompt(replace(view, purpose="act"))


class _Results:
    """What each action gave, attempt by attempt."""

    def __init__(self, steps: Sequence[Mapping[str, Any]]) -> None:
        self._attempts: dict[str, deque[Mapping[str, Any]]] = defaultdict(deque)
        for step in steps:
            if step.get("failure") != "not_run" and step.get("kind") != "verify":
                retried = [
                    {**step, "observation": text, "failure": "transient"} for text in step.get("retries", ())
                ]
                self._attempts[_key(**step["action"])] += [*retried, step]

    def tool(self, schema: Mapping[str, Any]) -> ReviewedTool:
        name = schema["name"]

        def review(args: dict[str, Any]) -> Review:
            step = next(iter(self._attempts[_key(name, args)]), {})
            if step.get("why", "").startswith("red_line"):
                return Review("deny", step["observation"], red_line=True)
            return Review(effect=step.get("effect"))

        def give(**args: Any) -> str:
            if not (attempts := self._attempts[_key(name, args)]):
                raise ToolFailure("The recording has no result for this action.")
            step = attempts.popleft()
            if "failure" in step:
                raise ToolFailure(step["observation"], step["failure"])
            return Miss(step["observation"]) if step.get("miss") else str(step["observation"])

        return ReviewedTool(
            name=name,
            description=schema.get("description", ""),
            args_schema=dict(schema["parameters"]),
            metadata={"effect": schema["effect"], "polls": schema.get("polls"), "placeholders": "keep"},
            func=give,
            review=review,
        )


class _RecordedCheck(str):
    """The verify command's text, which Guard looks for among the actions, with its recorded results."""

    results: deque[CommandResult]

    @classmethod
    def of(cls, command: str, steps: Sequence[Mapping[str, Any]]) -> Self:
        check = cls(command)
        check.results = deque()
        for step in steps:
            if step.get("kind") == "verify":
                first, _, output = step["observation"].partition("\n")
                code = first.rpartition(" ")[2]
                check.results.append(CommandResult(int(code) if code.isdigit() else 1, output, False))
        return check

    def __call__(self, answer: str) -> Any:
        return self.results.popleft() if self.results else "The recording has no further result of the check."


def _key(tool: str, args: Mapping[str, Any]) -> str:
    return json.dumps([tool, args], sort_keys=True, default=str)


def _divergence(then: RecordedTurn, now: Mapping[str, Any]) -> str | None:
    # A turn that was interrupted can be compared only as far as it got.
    steps = now["steps"] if then.report else now["steps"][: len(then.steps)]
    for n, pair in enumerate(zip_longest(then.steps, steps), 1):
        recorded, replayed = map(_step_in_brief, pair)
        if recorded != replayed:
            return f"at step {n}: recorded {recorded}; now {replayed}"
    for field in ("status", "stop_reason", "answer") if then.report else ():
        before, after = ((report or {}).get(field) for report in (then.report, now["report"]))
        if before != after:
            return f"in the report's {field}: recorded {before!r}; now {after!r}"
    return None


def _step_in_brief(step: Mapping[str, Any] | None) -> str:
    if step is None:
        return "no such step"
    action = "verify" if step.get("kind") == "verify" else describe_action(step["action"])
    return f"{action}, {'ok' if step['ok'] else 'failed'}, then {step['next']}"
