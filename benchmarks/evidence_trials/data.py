"""Reads public runs and answers as the turns that the evidence check would see."""

import gzip
import json
import zlib
from dataclasses import dataclass, field

from react_loop.rules.evidence import check_answer
from react_loop.rules.progress.failures import reports_failure


@dataclass
class Turn:
    answer: str
    steps: list  # of the thread, up to this answer
    user_texts: list
    number: int = 1
    replies: list = field(default_factory=list)  # the model's messages, the answer last

    @property
    def own_steps(self):
        return [step for step in self.steps if step["turn"] == self.number]

    def check(self, answer=None):
        task = self.user_texts[-1]
        return check_answer(
            answer or self.answer, self.steps, turn=self.number, user_texts=self.user_texts, task=task
        )


def read_half(path, half):
    """Rows about the same task or the same documents fall in the same half."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [
        row for row in rows if half in ("all", ("tune", "report")[zlib.crc32(_subject(row).encode()) % 2])
    ]


def _subject(row):
    if "documents" in row:
        return row["documents"][0]
    return next(message["content"] for message in row["messages"] if message["role"] == "user")


def _step(turn, n, tool, args, observation):
    action = {"tool": tool, "args": args}
    ok = not reports_failure(observation)
    return {
        "turn": turn,
        "n": n,
        "thought": "",
        "action": action,
        "observation": observation,
        "ok": ok,
        "next": "continue",
    }


def turn_of(row):
    """An answer about documents, as if one search had returned them."""
    step = _step(1, 1, "search", {}, "\n\n".join(row["documents"]))
    return Turn(row["answer"], [step], [row["task"]])


def calls_of(reply):
    functions = [call["function"] for call in reply.get("tool_calls") or ()]
    return [(function["name"], json.loads(function["arguments"] or "{}")) for function in functions]


def turns_of(row):
    """The turns of a conversation that end in an answer. None, if a call's arguments are not JSON."""
    turns, steps, user_texts, replies, waiting = [], [], [], [], []
    for message in row["messages"]:
        content, number = message["content"] or "", len(turns) + 1
        if message["role"] in ("system", "user"):
            user_texts.append(content)
        elif message["role"] == "tool":
            n = 1 + sum(step["turn"] == number for step in steps)
            steps.append(_step(number, n, *waiting.pop(0), content))
        elif message.get("tool_calls"):
            replies.append(message)
            try:
                waiting = calls_of(message)
            except json.JSONDecodeError:
                return []
        elif content:
            turns.append(Turn(content, list(steps), list(user_texts), number, [*replies, message]))
            replies = []
        else:
            break
    return turns if any(turn.steps for turn in turns) else []
