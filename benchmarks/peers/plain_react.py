"""A text ReAct prompt with one worked example, a forgiving parser, and nothing enforced."""

import json
import re

from .trial import CLOSING_REQUEST

PROMPT = """Do the user's task with these tools:
{tools}

To use a tool, reply in this form and stop:
Thought: what you need next
Action: the tool's name
Action Input: its arguments as a JSON object

You then get an Observation. When you are done, reply:
Thought: what you found
Final Answer: the answer

Example:
Question: What colour is the shed in plans.txt?
Thought: I need to read plans.txt.
Action: read_file
Action Input: {{"path": "plans.txt"}}
Observation: The fence is white. The shed is green.
Thought: The file says that the shed is green.
Final Answer: green

{instructions}"""
_ACTION = re.compile(r"Action:\W*(\w+)(?:.*?Action Input:)?(.*)", re.DOTALL)


def solve(task, trial):
    tools = "\n".join(map(_describe, trial.schemas))
    system = PROMPT.format(tools=tools, instructions=trial.instructions).strip()
    messages = [("system", system), ("user", f"Question: {task}")]
    for _ in range(trial.max_steps):
        reply = trial.ask(messages, stop=["Observation:"])
        action = _ACTION.search(reply.partition("Final Answer:")[0])
        if not action or action[1] == "None":
            return _answer(reply)
        observation = trial.observe(action[1], _arguments(action[1], action[2].strip(), trial))
        messages += [("assistant", reply), ("user", f"Observation: {observation}")]
    return _answer(trial.ask([*messages, ("user", CLOSING_REQUEST)], stop=["Observation:"]))


def _describe(schema):
    required = schema["parameters"].get("required", ())
    names = (name if name in required else f"{name}?" for name in schema["parameters"]["properties"])
    return f"{schema['name']}({', '.join(names)}): {schema['description']}"


def _answer(reply):
    return reply.rpartition("Final Answer:")[2].strip()


def _arguments(name, text, trial):
    """A JSON object, or else a bare value for the tool's first argument."""
    try:
        return json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except ValueError:
        first = next(iter(trial.tools[name].tool.args), "input") if name in trial.tools else "input"
        return {first: text.partition("\n")[0].strip("\"'` ")}
