"""Four independent parts against an endpoint with a fixed latency: all at once, and one after another."""

import json
import re
import time

from react_loop import Limits, create_agent
from support.endpoint import Endpoint, calls

from .workload import OURS, page_tool, total

PARTS = 4
SERIAL = "max_width=1"


def parallel(latency_s=1.0, sizes=(1, 3)):
    """Wall time, since waiting is what is measured. Each size is the number of actions in a part."""
    _seconds("delegate", 1, PARTS, 0)
    return {
        f"Wall s, {PARTS} parts of {steps} action(s), `{mode}=True`": {
            OURS: _seconds(mode, steps, PARTS, latency_s),
            SERIAL: _seconds(mode, steps, 1, latency_s),
        }
        for mode in ("delegate", "plan")
        for steps in sizes
    }


def _seconds(mode, steps, width, latency_s):
    with Endpoint(lambda request: _reply(request["messages"], steps), latency=latency_s) as endpoint:
        tools = [page_tool("read_only", lambda: None)]
        agent = create_agent(endpoint.model(), tools, limits=Limits(max_width=width), **{mode: True})
        started = time.perf_counter()
        output = agent.invoke({"messages": "Give the last total of each chapter."})
        seconds = time.perf_counter() - started
    done = [len(step["sub"]["steps"]) for step in output["steps"]]
    if done != [steps] * PARTS or output["report"]["status"] != "backed":
        raise RuntimeError(f"The parts did not do their job: {done}, {output['report']['status']}.")
    return seconds


def _reply(messages, steps):
    tasks = [f"Read the chapter that follows page {part * steps}." for part in range(PARTS)]
    results = sum(message["role"] == "tool" for message in messages)
    if messages[0]["content"].startswith("Break the task"):
        return json.dumps({"parts": [{"id": f"p{index}", "task": task} for index, task in enumerate(tasks)]})
    if part := re.match(r"Read the chapter that follows page (\d+)", messages[1]["content"]):
        number = int(part[1]) + results
        return calls(("read_page", {"number": number + 1})) if results < steps else f"It is {total(number)}."
    if not results:
        return calls(("delegate", {"tasks": tasks}))
    return f"They are {'; '.join(str(total((part + 1) * steps)) for part in range(PARTS))}."
