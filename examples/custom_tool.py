"""An agent with tools of your own. The model comes from REACT_MODEL and REACT_BASE_URL.

python examples/custom_tool.py "How much does Acme still owe?"
"""

import sys

from langchain_core.tools import tool

from react_loop import Report, create_agent
from react_loop.tools import Miss

INVOICES = [
    {"number": "INV-1041", "customer": "Acme", "amount": 1250.00, "paid": True},
    {"number": "INV-1042", "customer": "Acme", "amount": 830.50, "paid": False},
    {"number": "INV-1043", "customer": "Globex", "amount": 4100.00, "paid": False},
]


@tool
def unpaid_invoices(customer: str) -> list[dict] | Miss:
    """List a customer's unpaid invoices."""
    unpaid = [row for row in INVOICES if row["customer"].lower() == customer.lower() and not row["paid"]]
    return unpaid or Miss(f"{customer} has no unpaid invoices.")


# Without this, a tool is taken to have side effects, and is never retried.
unpaid_invoices.metadata = {"effect": "read_only"}


def main(question: str) -> None:
    agent = create_agent(tools=[unpaid_invoices], system_prompt="You work in accounts receivable.")
    out = agent.invoke({"messages": question})
    print(Report.model_validate(out["report"]).render())


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or "How much does Acme still owe?")
