"""An agent process that kills itself at a chosen point. Its model and tools keep no memory of their own."""

import json
import os
import signal
import sys
import time
from pathlib import Path

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import StructuredTool

from react_loop import ScriptedModel, create_agent
from react_loop.tools import current_call

PAYEES = ["ada", "bo", "cy"]
ACTIONS = ["pay", "balance", "pay", "pay"]


class Killer(BaseCallbackHandler):
    """Counts every node's start and end, and the points inside a tool."""

    def __init__(self, at, delay):
        self.at, self.delay, self.passed, self.nodes = at, delay, [], {}

    def point(self, name):
        self.passed.append(name)
        if len(self.passed) == self.at:
            time.sleep(self.delay)
            os.kill(os.getpid(), signal.SIGKILL)

    def on_chain_start(self, serialized, inputs, *, run_id, metadata=None, name=None, **_):
        if name and name == (metadata or {}).get("langgraph_node"):
            self.nodes[run_id] = name
            self.point(f"before {name}")

    def on_chain_end(self, outputs, *, run_id, **_):
        if run_id in self.nodes:
            self.point(f"after {self.nodes[run_id]}")


def live(folder, where, at=0, delay=0.0, durability=None):
    """Start the thread or go on with it, and write the result beside the effects."""
    killer, effects = Killer(at, delay), Path(folder, "effects")

    def pay(payee: str) -> str:
        killer.point("in pay, before the effect")
        with effects.open("a") as file:
            file.write(f"{payee} {current_call().idempotency_key}\n")
        killer.point("in pay, after the effect")
        return f"paid {payee}"

    def balance() -> str:
        killer.point("in balance")
        return "balance 912"

    def model(prompt):
        done = sum(message.type == "tool" for message in prompt)
        if done >= len(ACTIONS):
            return "The balance was 912."
        payee = {"payee": PAYEES[ACTIONS[:done].count("pay")]} if ACTIONS[done] == "pay" else {}
        reply = ScriptedModel.call(ACTIONS[done], **payee)
        reply.tool_calls[0]["id"] = os.urandom(4).hex()  # as with a real model, it differs on each asking
        return reply

    tools = [
        StructuredTool.from_function(pay, description="Pay."),
        StructuredTool.from_function(balance, description="Look.", metadata={"effect": "read_only"}),
    ]
    agent = create_agent(ScriptedModel(model), tools, checkpointer=where)
    thread = {"configurable": {"thread_id": str(folder)}}
    given = None if agent.checkpointer.get_tuple(thread) else {"messages": "Pay everyone."}
    out = agent.invoke(given, {**thread, "callbacks": [killer]}, durability=durability)
    result = {"steps": out["steps"], "report": out["report"], "points": killer.passed}
    Path(folder, "result.json").write_text(json.dumps(result))


def serve():
    """Imports once, then forks a real process for each line of arguments and prints how it ended."""
    for line in sys.stdin:
        if not (child := os.fork()):
            live(**json.loads(line))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve()
