"""A web API that streams the answer, and asks before a refund. It has no authentication: add your own.

uvicorn --factory fastapi_app:create_app --app-dir examples
curl -N localhost:8000/threads/1/messages --json '{"text": "Refund order A-17"}'
curl -N localhost:8000/threads/1/decisions --json '{"decisions": [{"type": "approve"}]}'
"""

import json
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel, Field

from react_loop import ModelError, create_agent


class Message(BaseModel):
    text: str = Field(min_length=1)


class Decisions(BaseModel):
    decisions: list[dict[str, Any]]


def refund(order: str) -> str:
    """Refund an order in full."""
    return f"Refunded 49.90 EUR for order {order}."  # your payment provider's call goes here


def create_app() -> FastAPI:
    # checkpointer="threads.db" or a postgresql:// URL keeps the threads over a restart.
    agent = create_agent(tools=[refund], interrupt_on={"refund": True}, checkpointer=InMemorySaver())
    app, busy = FastAPI(), set[str]()

    async def events(given: Any, thread: str) -> AsyncIterator[str]:
        if thread in busy:
            yield event("error", "This thread is still answering. Wait for it to finish.")
            return
        busy.add(thread)
        try:
            async for mode, data in agent.astream(given, config(thread), stream_mode=["messages", "updates"]):
                if shown := message_event(data[0]) if mode == "messages" else update_event(data):
                    yield shown
        except ModelError as error:
            yield event("error", str(error))
        finally:
            busy.discard(thread)

    @app.post("/threads/{thread}/messages")
    async def send(thread: str, message: Message) -> StreamingResponse:
        return StreamingResponse(events({"messages": message.text}, thread), media_type="text/event-stream")

    @app.post("/threads/{thread}/decisions")
    async def decide(thread: str, body: Decisions) -> StreamingResponse:
        if not (await agent.aget_state(config(thread))).interrupts:
            raise HTTPException(409, "Nothing in this thread is waiting for approval.")
        resume = Command(resume=body.model_dump())
        return StreamingResponse(events(resume, thread), media_type="text/event-stream")

    return app


def message_event(message: Any) -> str | None:
    if message.type == "remove":  # the draft failed its check: take its tokens off the screen
        return event("withdraw", {"id": message.id})
    if message.type == "tool":
        return event("observation", {"tool": message.name, "text": message.text})
    return event("token", {"id": message.id, "text": message.text}) if message.text else None


def update_event(update: dict[str, Any]) -> str | None:
    if "__interrupt__" in update:
        return event("approval", update["__interrupt__"][0].value)
    report = update.get("finish", {}).get("report")
    return event("report", report) if report else None


def event(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def config(thread: str) -> Any:
    return {"configurable": {"thread_id": thread}}
