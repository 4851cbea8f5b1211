"""Calls a ModelClient in each of the four ways that a graph may."""

import asyncio

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from react_loop.models.client import ModelClient
from react_loop.models.types import Prompt, ToolSpec
from react_loop.runtime.flow import arun_flow, run_flow

WAYS = ("sync", "sync-stream", "async", "async-stream")
LOOKUP = ToolSpec("lookup", "Look a word up.", {"type": "object", "properties": {"word": {"type": "string"}}})
QUESTION = (SystemMessage("Be brief."), HumanMessage("What is a tor?"))


def after_a_call(call_id="abc123XYZ", **kwargs):
    call = {"name": "lookup", "args": {"word": "tor"}, "id": call_id}
    return [
        *QUESTION,
        AIMessage("", tool_calls=[call], **kwargs),
        ToolMessage("a hill", tool_call_id=call_id),
    ]


class Caller:
    def __init__(self, way, model, *fallbacks):
        self.client = ModelClient(model, fallbacks)
        self.way, self.tokens, self.restarts = way, [], []

    def __call__(self, messages=QUESTION, *, config=None, timeout_s=20, deadline=None, retry=True, **prompt):
        flow = self.client.call(
            Prompt(messages, **prompt),
            config or {},
            timeout_s=timeout_s,
            deadline=deadline,
            retry=retry,
            on_token=self.tokens.append if self.way.endswith("stream") else None,
            on_restart=self.restarts.append,
        )
        response = asyncio.run(arun_flow(flow)) if self.way.startswith("async") else run_flow(flow)
        self.notices = response.notices
        return response.message
