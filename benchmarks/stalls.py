"""Counts the solved conversations that the stall rule would interrupt, and times the rule.

    python benchmarks/stalls.py RUNS.jsonl.gz ...

Each line has `success` and OpenAI `messages`.
"""

import gzip
import json
import sys
import time

from react_loop import Limits
from react_loop.rules.excerpt import excerpt
from react_loop.rules.progress.failures import has_error_status
from react_loop.rules.progress.stalls import marks_of, stall_reason, stalled_streaks

LIMITS = Limits()


def turns(messages):
    """Each request, with the steps that followed it."""
    request, steps, waiting = "", [], []
    for position, message in enumerate(messages):
        text = message.get("content") or ""
        if message["role"] == "user":
            yield request, steps
            request, steps = text, []
        elif message["role"] == "assistant":
            waiting = [(position, call["function"]) for call in message.get("tool_calls") or []]
        elif message["role"] == "tool" and waiting:
            reply, call = waiting.pop(0)
            steps.append(step(len(steps) + 1, call["name"], arguments(call), text) | {"round": reply})
    yield request, steps


def arguments(call):
    try:
        return dict(json.loads(call["arguments"]))
    except (ValueError, TypeError):
        return {"input": call["arguments"]}


def step(n, tool, args, text):
    shown = excerpt(text, LIMITS.observation_chars)
    action = {"tool": tool, "args": args}
    return {"turn": 1, "n": n, "action": action, "observation": shown, "ok": not has_error_status(text)}


def longest_streak(run):
    streaks = (each for request, steps in turns(run["messages"]) for each in stalled_streaks(steps, request))
    return max(map(len, streaks), default=0)


def microseconds_a_step(count):
    pages = [step(n, "page", {"n": n}, f"Item {n} is in stock. " * 90) for n in range(count + 1)]
    earlier = [page | {"marks": marks_of(page)} for page in pages[:-1]]
    started = time.process_time()
    for _ in range(1000):
        stall_reason(pages[-1], earlier)
    return (time.process_time() - started) * 1000


def main(paths):
    solved = []
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            solved += [run for run in map(json.loads, lines) if run["success"]]
    interrupted = sum(longest_streak(run) >= LIMITS.stall_escalate for run in solved)
    print(f"solved runs told to change strategy, or stopped: {interrupted} of {len(solved)}")
    for count in (100, 200, 1000):
        print(f"the rule after {count} steps: {microseconds_a_step(count):.0f} microseconds")
    return int(interrupted > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
