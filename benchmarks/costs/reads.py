"""Several slow reads in one reply. LangChain runs them at once, so we must too."""

import time

from langchain.agents import create_agent as create_peer
from langchain_core.tools import StructuredTool

from react_loop import ScriptedModel, create_agent

from .workload import BARE, OURS


def reads(count=4, seconds=1.0):
    """Wall time, since waiting is what is measured."""
    row = {}
    for name, create in ((OURS, create_agent), (BARE, create_peer)):
        _seconds(create, count, 0)
        row[name] = _seconds(create, count, seconds)
    return {f"Wall s, {count} reads of {seconds:g} s in one reply": row}


def _seconds(create, count, seconds):
    def gauge(number: int) -> str:
        """Read a gauge."""
        time.sleep(seconds)
        return f"Gauge {number} is steady."

    calls = ScriptedModel.together(*(ScriptedModel.call("gauge", number=n) for n in range(count)))
    tool = StructuredTool.from_function(gauge, metadata={"effect": "read_only"})
    agent = create(ScriptedModel([calls, "All are steady."]), [tool])
    started = time.perf_counter()
    messages = agent.invoke({"messages": "Read the gauges."})["messages"]
    if sum("is steady" in message.text for message in messages) != count:
        raise RuntimeError("The gauges were not all read.")
    return time.perf_counter() - started
