"""A shop's support bot. Its replies stream to the customer, and a member of staff approves each refund.

The model comes from REACT_MODEL. Type a message, or an empty line to leave:

python examples/support_bot.py
"""

import sys

from langchain.agents.middleware import PIIMiddleware
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from react_loop import create_agent
from react_loop.tools import Miss

ORDERS = {"A-17": {"item": "blue kettle", "paid": "49.90 EUR", "status": "delivered"}}
THREAD = {"configurable": {"thread_id": "customer-1"}}


@tool
def find_order(order: str) -> dict | Miss:
    """Look an order up by its number."""
    return ORDERS.get(order) or Miss(f"There is no order {order}.")


@tool
def refund(order: str) -> str:
    """Pay an order back in full."""
    ORDERS[order]["status"] = "refunded"
    return f"Refunded {ORDERS[order]['paid']} for order {order}."


find_order.metadata = {"effect": "read_only"}

agent = create_agent(
    tools=[find_order, refund],
    system_prompt="You answer a kitchen shop's customers. Ask for the order number if you need it.",
    middleware=[PIIMiddleware("credit_card", strategy="mask")],
    interrupt_on={"refund": True},
    checkpointer=InMemorySaver(),
)


def stream_to_customer(given: dict | Command) -> None:
    for message, about in agent.stream(given, THREAD, stream_mode="messages"):
        if message.type == "remove":  # an answer that failed its check
            print(" (Sorry, let me correct that.)")
        elif about["langgraph_node"] == "model":
            print(message.text, end="", flush=True)


def ask_staff(request: dict) -> dict:
    reply = input(f"[staff] Allow {request['name']} {request['args']}? y, or a reason not to: ")
    return {"type": "approve"} if reply == "y" else {"type": "reject", "message": reply}


def main() -> None:
    while text := input("> "):
        stream_to_customer({"messages": text})
        while pauses := agent.get_state(THREAD).interrupts:
            decisions = [ask_staff(request) for request in pauses[0].value["action_requests"]]
            stream_to_customer(Command(resume={"decisions": decisions}))
        report = agent.get_state(THREAD).values["report"]
        print()
        print(f"[{report['status']}]", *report["gaps"], file=sys.stderr)  # for the shop's log


if __name__ == "__main__":
    main()
