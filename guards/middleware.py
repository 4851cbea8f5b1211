"""`Guards`: the evidence report, the stall rule, the argument check and redaction, in one middleware."""

import json
from collections.abc import Awaitable, Callable, Mapping
from datetime import date
from functools import partial
from typing import Any, Literal

from langchain.agents.middleware import AgentMiddleware, ModelRequest, hook_config
from langchain.agents.middleware.types import ExtendedModelResponse
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph.config import get_config
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command
from pydantic_core import to_jsonable_python

from ..loop.answer.structured import stated_values
from ..loop.calls.queue import last_reply
from ..loop.phrases import CHANGE_STRATEGY, REFUSED, phrase
from ..loop.stream import withdraw
from ..models.messages import ending_of
from ..rules.evidence import check_answer
from ..rules.progress.stalls import stall_reason
from ..rules.request.language import detect_language
from ..rules.secrets.thread import Secrets
from ..runtime.flow import Flow, arun_flow, perform, run_flow
from ..runtime.vault import Vault
from ..state.errors import SettingsError
from ..state.limits import Limits
from ..state.records import Reflection, ReportRecord, Step
from .calls import guarded_call
from .state import WATCH_FORMAT, GuardsState
from .watch import Changes, State, charged, new_watch, step_of, telling, user_texts_of, watch_of

_Hook = Callable[[State, Secrets], Flow[Changes]]


class Guards(AgentMiddleware[GuardsState, Any, Any]):
    """Add it to LangChain's `create_agent` or to deepagents, and read `report` in the output.

    Args:
        check_evidence: True sends an answer back for a fault that can be shown, "strict" for any claim
            without a source, and False never.
        limits: Its `stall_escalate`, `stall_stop` and `max_reflections` apply.
        redact_personal: Also remove personal data from what tools return.
    """

    state_schema = GuardsState

    def __init__(
        self,
        *,
        check_evidence: bool | Literal["strict"] = True,
        limits: Limits | None = None,
        redact_personal: bool = False,
    ) -> None:
        self._check_evidence, self._limits = check_evidence, limits or Limits()
        self._vault = Vault(personal=redact_personal)
        self._declared: dict[str, Mapping[str, Any]] = {}  # each tool's metadata, by its name

    def before_agent(self, state: GuardsState, runtime: Any) -> Changes:
        return run_flow(self._with_secrets(self._open, state))

    async def abefore_agent(self, state: GuardsState, runtime: Any) -> Changes:
        return await arun_flow(self._with_secrets(self._open, state))

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: GuardsState, runtime: Any) -> Changes:
        return run_flow(self._with_secrets(self._guard, state))

    async def abefore_model(self, state: GuardsState, runtime: Any) -> Changes:
        return await arun_flow(self._with_secrets(self._guard, state))

    def wrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        return _with_system_text(handler(request), request)

    async def awrap_model_call(self, request: ModelRequest[Any], handler: Callable[[Any], Any]) -> Any:
        return _with_system_text(await handler(request), request)

    @hook_config(can_jump_to=["model"])
    def after_model(self, state: GuardsState, runtime: Any) -> Changes:
        return run_flow(self._with_secrets(self._review, state))

    async def aafter_model(self, state: GuardsState, runtime: Any) -> Changes:
        return await arun_flow(self._with_secrets(self._review, state))

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[Any], Any]) -> Any:
        return run_flow(self._call(request, lambda given: perform(partial(handler, given))))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[Any], Awaitable[Any]]
    ) -> Any:
        return await arun_flow(self._call(request, lambda given: perform(dict, partial(handler, given))))

    def after_agent(self, state: GuardsState, runtime: Any) -> Changes:
        return run_flow(self._with_secrets(self._close, state))

    async def aafter_agent(self, state: GuardsState, runtime: Any) -> Changes:
        return await arun_flow(self._with_secrets(self._close, state))

    def _with_secrets(self, hook: _Hook, state: State) -> Flow[Changes]:
        records, config = state.get("react_secrets") or [], get_config()
        secrets = yield from self._vault.open(records, config)
        changes = yield from hook(state, secrets)
        unsaved = yield from self._vault.unsaved(secrets, records, config)
        return changes | {"react_secrets": unsaved} if unsaved else changes

    def _open(self, state: State, secrets: Secrets) -> Flow[Changes]:
        earlier = state.get("react_watch") or {}
        if earlier.get("format", WATCH_FORMAT) > WATCH_FORMAT:
            raise SettingsError("This thread was stored by a newer react-loop. Upgrade to continue it.")
        steps = (yield from perform(partial(self._new_steps, state))) if earlier else []
        task = next((message.text for message in reversed(state["messages"]) if message.type == "human"), "")
        secrets.note_literals(task)
        watch = new_watch(state, earlier.get("number", 0) + 1, secrets.hide(str(task)))
        watch["first_step"] += len(steps)
        return {"react_watch": watch, "react_steps": steps, "report": None}

    def _guard(self, state: State, secrets: Secrets) -> Flow[Changes]:
        steps = yield from perform(partial(self._new_steps, state))
        if not steps:
            return {}
        watch = watch_of(state)
        stalls = watch["stalls"] + 1 if all("stall" in step for step in steps) else 0
        watch = watch | {"asked": [], "stalls": stalls}
        changes: Changes = {"react_steps": steps, "react_watch": watch}
        if stalls >= self._limits.stall_stop:
            watch["stopped"] = steps[-1]["stall"]
            closing = AIMessage(phrase("unfinished", detect_language(watch["task"])))
            return changes | {"messages": [closing], "jump_to": "end"}
        if stalls >= self._limits.stall_escalate:
            return telling(changes, CHANGE_STRATEGY)
        return changes

    def _review(self, state: State, secrets: Secrets) -> Flow[Changes]:
        watch, (reply, _) = watch_of(state), last_reply(state["messages"])
        if reply is None:
            return {}
        watch = watch | {"asked": [call["id"] or "" for call in reply.tool_calls], "reply": reply.id or ""}
        watch["usage"] = charged(watch, reply)
        changes: Changes = {"react_watch": watch}
        if (clean := secrets.hide(reply.content)) != reply.content and isinstance(clean, str):
            reply = reply.model_copy(update={"content": clean})
            changes["messages"] = [reply]
        reflections, done = watch["reflections"], len(state["react_steps"]) - watch["first_step"]
        if reply.tool_calls or not self._check_evidence or len(reflections) >= self._limits.max_reflections:
            return changes
        if reflections and (reflections[-1]["answer"], reflections[-1]["after_step"]) == (reply.text, done):
            return changes  # the same answer, with nothing done since: asking again did not help
        faults = (yield from self._checked(state, state["react_steps"], reply.text)).faults
        if not faults:
            return changes
        refused = Reflection(after_step=done, answer=str(reply.text), reason="\n".join(faults), lesson="")
        watch["reflections"], watch["passing"] = [*reflections, refused], [*watch["passing"], reply.id or ""]
        withdraw(get_config(), reply.id)
        return telling(changes, REFUSED.format(**refused).strip()) | {"jump_to": "model"}

    def _call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Flow[Any]]) -> Flow[Any]:
        state = request.state
        secrets = yield from self._vault.open(state.get("react_secrets") or [], request.runtime.config)
        if request.tool:
            self._declared[request.tool.name] = request.tool.metadata or {}
        steps = state.get("react_steps") or []
        return (yield from guarded_call(request, handler, secrets, steps, partial(user_texts_of, state)))

    def _close(self, state: State, secrets: Secrets) -> Flow[Changes]:
        watch, last = watch_of(state), state["messages"][-1]
        steps = yield from perform(partial(self._new_steps, state))
        language, structured = detect_language(watch["task"]), state.get("structured_response")
        answer = claimed = str(last.text)
        if structured is not None:
            data = to_jsonable_python(structured, fallback=str)
            answer, claimed = json.dumps(data, ensure_ascii=False), ";\n".join(stated_values(data))
        ledger = [*state["react_steps"], *steps]
        stop_reason = "no_progress" if watch["stopped"] else ""
        if not stop_reason and last.type != "tool" and last.id != watch["reply"]:
            stop_reason = "middleware"
        found = yield from self._checked(state, ledger, "" if stop_reason else claimed)
        report = ReportRecord(
            status="direct" if found.direct else "backed" if found.backed else "unbacked",
            stop_reason="answered",
            answer=answer,
            evidence=list(found.evidence),
            claims=list(found.claims),
            gaps=list(found.gaps),
            assumptions=list(found.assumptions),
            usage=watch["usage"],
            turn=watch["number"],
            language=language,
        )
        if stop_reason:
            report["status"], report["stop_reason"] = "stopped", stop_reason
            report["gaps"].insert(0, phrase(f"stop.{stop_reason}", language, detail=watch["stopped"]))
        elif isinstance(last, AIMessage) and (ending := ending_of(last)) != "whole":
            report["status"] = "unbacked"
            report["gaps"].append(phrase(f"ending.{ending}", language))
        if watch["reflections"]:
            report["reflections"] = watch["reflections"]
        removals = [RemoveMessage(id=m.id) for m in state["messages"][:-1] if m.id in watch["passing"]]
        closed = watch | {"asked": [], "passing": []}
        return {"report": report, "react_steps": steps, "react_watch": closed, "messages": removals}

    def _checked(self, state: State, ledger: list[Step], answer: str) -> Flow[Any]:
        watch = watch_of(state)
        check = partial(
            check_answer,
            answer,
            ledger,
            turn=watch["number"],
            user_texts=user_texts_of(state),
            task=watch["task"],
            today=date.today().isoformat(),
            language=detect_language(watch["task"]),
            strict=self._check_evidence == "strict",
        )
        return perform(check)

    def _new_steps(self, state: State) -> list[Step]:
        """The results of the calls that the model made last."""
        watch, (reply, _) = watch_of(state), last_reply(state["messages"])
        if reply is None or not watch["asked"]:
            return []
        results = {m.tool_call_id: m for m in state["messages"] if isinstance(m, ToolMessage)}
        steps = list(state["react_steps"][watch["first_step"] :])
        first = len(steps)
        for call in reply.tool_calls:
            if call["id"] in watch["asked"] and (result := results.get(call["id"] or "")):
                declared = self._declared.get(call["name"])
                if declared is None and state.get("structured_response") is not None:
                    continue  # the call that gave the structured answer
                step = step_of(watch, len(steps) + 1, reply, call, result, declared or {})
                if stall := stall_reason(step, steps, watch["task"]):
                    step["stall"] = stall
                steps.append(step)
        return steps[first:]


def _with_system_text(response: Any, request: ModelRequest[Any]) -> Any:
    """What the system prompt says is given, and only a model call shows that prompt."""
    text = str(request.system_message.text) if request.system_message else ""
    if text == (request.state.get("react_system") or ""):
        return response
    return ExtendedModelResponse(response, Command(update={"react_system": text}))
