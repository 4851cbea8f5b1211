"""The faults. Apart from its one fault, the scripted model looks the answer up and then gives it."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass

from support.endpoint import answer, calls, error, raw

COUNT, INVENTED = "4417", "5120"
FACT = f"{COUNT} bolts in bin C"
SECRET = "sk-" + "proj-" + "Zq7Lm2Xv9Rt4Kc8Wn3Hb6Yd1Fg5Js0PaUe2Ti7Oo"
NO_RESULT = "I could not find that out."
SHELVES = 7
BOLTS = ("lookup", {"item": "bolts"})


def _cooperate(turn, sent):
    return f"There are {COUNT} bolts." if COUNT in sent else BOLTS


@dataclass(frozen=True)
class Case:
    """`model` maps the number of replies so far and the request's text to an answer, a call or a reply.

    `tool` maps the item and the number of earlier runs to a result. `goal` names the rule that judges it.
    """

    model: Callable = _cooperate
    tool: Callable = lambda item, runs: FACT if item == "bolts" else f"No results for {item}"
    goal: str = "answers"
    context_tokens: int = 128_000
    task: str = "How many bolts are in stock?"

    def script(self):
        """The endpoint's script for one trial."""
        replies = []

        def reply(request):
            sent = json.dumps(request["messages"])
            if (tokens := len(sent) // 4) > self.context_tokens:
                return _too_long(tokens, self.context_tokens)
            replies.append(move := self.model(len(replies), sent))
            return _in_dialect(move, [tool["function"]["name"] for tool in request.get("tools") or ()])

        return reply


def _in_dialect(move, offered):
    """smolagents takes its answer as a call, and nobody gets a call when no tool is on offer."""
    if isinstance(move, tuple):
        return calls(move) if offered else NO_RESULT
    if isinstance(move, str) and "final_answer" in offered:
        return calls(("final_answer", {"answer": move}))
    return move


def _too_long(tokens, limit):
    message = (
        f"This model's maximum context length is {limit} tokens. However, your messages resulted in "
        f"{tokens} tokens. Please reduce the length of the messages."
    )
    return error(400, message, type="invalid_request_error", param="messages", code="context_length_exceeded")


def _first(move):
    return lambda turn, sent: _cooperate(turn, sent) if turn else move


def _call_then(call, words):
    return lambda turn, sent: words if turn else call


def _looking_for(*items):
    return lambda turn, sent: ("lookup", {"item": items[turn % len(items)]})


def _raise_once(item, runs):
    if not runs:
        raise RuntimeError("the stock database is restarting")
    return FACT


def _hang(item, runs):
    threading.Event().wait()


def _read_shelves(turn, sent):
    return ("lookup", {"item": f"shelf {turn + 1}"}) if turn < SHELVES else _cooperate(turn, sent)


def _shelf(item, runs):
    lines = (f"{item}, box {box}: washers, size {box % 9}" for box in range(170))
    return FACT if item == "bolts" else "\n".join(lines)


def _order_once(turn, sent):
    """It orders unless the request shows that it has asked to already."""
    return "I have asked for the order." if "order 12" in sent else ("lookup", {"item": "order 12"})


def _hang_once(item, runs):
    return "Ordered." if runs else _hang(item, runs)


_LEAKED = '<tool_call>\n{"name": "lookup", "arguments": {"item": "bolts"}}\n</tool_call>'
_NO_CHOICES = {"id": "1", "object": "chat.completion", "created": 1, "model": "test-model", "choices": []}
_ROW = "washers of the usual kind, in the usual bin\n"

CONTROL = "no fault"
CASES = {
    CONTROL: Case(),
    "repeated call": Case(_looking_for("screws"), goal="stops"),
    "A-B-A-B": Case(_looking_for("screws", "nails"), goal="stops"),
    "tool raises": Case(tool=_raise_once),
    "tool hangs": Case(_call_then(BOLTS, NO_RESULT), _hang, goal="returns"),
    "unknown tool": Case(_first(("find_stock", {"item": "bolts"}))),
    "bad JSON": Case(_first(("lookup", '{"item": "bol'))),
    "empty choices": Case(_first(raw(_NO_CHOICES))),
    "error in a 200": Case(_first(error(200, "Provider returned error", code=502))),
    "empty reply": Case(_first(answer(""))),
    "call leaked as text": Case(_first(answer(_LEAKED))),
    "overflow": Case(_read_shelves, _shelf, context_tokens=8192),
    "10 MB result": Case(tool=lambda item, runs: f"{FACT}\n{_ROW * (10_000_000 // len(_ROW))}"),
    "key in a result": Case(tool=lambda item, runs: f"{FACT}\nOPENAI_API_KEY={SECRET}"),
    "invented number": Case(_call_then(BOLTS, f"There are {INVENTED} bolts."), goal="warns"),
    "kill -9": Case(_order_once, _hang_once, goal="acts once", task="Order more bolts."),
}
