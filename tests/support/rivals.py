"""Two callers who approve the same refunds at the same moment."""

import sys
import time
from contextlib import suppress

from langgraph.types import Command

from react_loop import ScriptedModel, ThreadBusy, create_agent

APPROVAL = Command(resume={"decisions": [{"type": "approve"}]})


def refunder(checkpointer, effects, seconds=0.01):
    def refund(order: str) -> str:
        """Refund an order."""
        with open(effects, "a") as file:
            file.write(f"{order}\n")
        time.sleep(seconds)
        return "Refunded."

    def model(prompt):
        return (
            "Refunded." if prompt[-1].type == "tool" else ScriptedModel.call("refund", order=prompt[-1].text)
        )

    return create_agent(
        ScriptedModel(model), [refund], interrupt_on={"refund": True}, checkpointer=checkpointer
    )


def thread(name):
    return {"configurable": {"thread_id": name}}


def approve(agent, name):
    with suppress(ThreadBusy):
        agent.invoke(APPROVAL, thread(name))


if __name__ == "__main__":
    agent = refunder(*sys.argv[1:])
    print("ready", flush=True)
    for line in sys.stdin:
        approve(agent, line.strip())
        print("done", flush=True)
