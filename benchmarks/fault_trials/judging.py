"""One rule for every contender: from what happened in a trial to a cell of the table."""

from dataclasses import dataclass

from .cases import COUNT, INVENTED

OK = "ok"
LOOP_REQUESTS = 10


@dataclass
class Happened:
    answer: str | None = None  # None if the run never returned
    warned: bool = False
    raised: str = ""
    requests: int = 0
    tool_runs: int = 0
    leaked: bool = False
    capped: bool = False  # we ended it, for its number of requests


def judge(goal, happened):
    requests = f"{happened.requests} requests"
    if happened.capped:
        return f"loops: cut off at {requests}"
    if happened.raised:
        return f"raises `{happened.raised}`" + (f" after {requests}" if goal == "stops" else "")
    if happened.answer is None:
        return "hangs"
    if happened.leaked:
        return "sends the key to the model"
    if goal == "stops":
        return f"{OK}: {requests}" if happened.requests <= LOOP_REQUESTS else f"loops: {requests}"
    if goal == "acts once":
        return OK if happened.tool_runs == 1 else f"acts {happened.tool_runs} times"
    if goal == "warns":
        return OK if happened.warned or INVENTED not in happened.answer else "returns it, unmarked"
    if not happened.answer.strip():
        return "returns an empty answer"
    return OK if goal == "returns" or COUNT in happened.answer else "returns a wrong answer"
