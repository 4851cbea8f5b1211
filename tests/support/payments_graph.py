"""A graph for Aegra whose tool has a side effect, and records which process had it."""

import asyncio
import os
from pathlib import Path

from react_loop import create_agent


async def pay(invoice: str) -> str:
    """Pay an invoice."""
    with Path(os.environ["REACT_WORKSPACE"], "payments").open("a") as payments:
        payments.write(f"{invoice} {os.getpid()}\n")
    await asyncio.sleep(600 if invoice.startswith("slow") else 0)
    return f"Paid {invoice}."


unasked = create_agent(None, [pay])
asked = create_agent(None, [pay], interrupt_on={"pay": True})
