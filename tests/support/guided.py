"""A scripted stand-in for the local model, in the compiled graph with the real tools."""

import re
from pathlib import Path

from langchain_core.messages import AIMessage
from pydantic import Field

from react_loop import ScriptedModel, create_agent
from react_loop.loop.prompt.offer import specs_of
from react_loop.models.protocols.guided import GuidedProtocol
from react_loop.threads.recording import Recording
from react_loop.threads.replay import replay
from react_loop.tools import Workspace, builtin_tools
from react_loop.tools.toolset import Toolset

SALES = "day,region,amount\n" + "".join(
    f"2024-03-{n % 28 + 1:02},{('North', 'South')[n % 2]},{n + 1000}\n" for n in range(400)
)
FILLER = "".join(f"Room {n} is cleaned on weekdays, and its windows in spring.\n" for n in range(150))


class Guided(ScriptedModel):
    """Takes the only reply where there is one, as the local model does, and keeps the other grammars."""

    kind: str = "change"  # of every task
    grammars: list = Field(default_factory=list)
    thoughts: list = Field(default_factory=list)
    sequels: list = Field(default_factory=list)

    def _next(self, messages, kwargs):
        if reply := kwargs.get("route", {}).get("replies", {}).get(self.kind) or kwargs.get("only_reply"):
            return AIMessage(reply)
        self.thoughts.append(kwargs.get("thought"))
        self.sequels.append(next(iter(kwargs.get("sequels", ())), None))
        self.grammars.append(kwargs.get("grammar", ""))
        return super()._next(messages, kwargs)

    def saw(self, call=-1):
        return self.prompts[call][-1].text

    def may_answer(self, call=-1):
        return "answer)" in self.grammars[call].partition("\n")[0]

    def may(self, text, call=-1):
        return text in self.grammars[call]

    def after(self, said, call=-1):
        """The tools, and `answer`, that may follow this part of the grammar's first rule."""
        rules = dict(line.split(" ::= ") for line in self.grammars[call].strip().split("\n"))
        root = re.sub(r"r\d+(?= sentence)", lambda verbs: rules[verbs[0]].split(" | ")[0], rules["root"])
        moves = re.search(re.escape(said) + r"[^(]*\(([^)]*)\)", root)[1].split()
        calls = re.findall(r"r\d+", rules[moves[0]] if moves[0] != "answer" else "")
        return {re.match(r'"(\w+)', rules[name])[1] for name in calls} | {"answer"} & set(moves)


def agent_in(files, script, tools=None, kind="change", **options):
    for name, text in files.items():
        Path("work", name).parent.mkdir(parents=True, exist_ok=True)
        Path("work", name).write_text(text, encoding="utf-8")
    model = Guided(script)
    model.kind = kind
    tools = builtin_tools(Workspace(Path("work"), yes=True)) if tools is None else tools
    return model, create_agent(model, tools, protocol=GuidedProtocol(), require_evidence=True, **options)


def run(task, files, *script, **options):
    model, agent = agent_in(files, script, **options)
    return model, agent.invoke({"messages": task})


def replayed(task, out, said):
    """`said` has the role and the text of each reply."""
    tools = [vars(spec) for spec in specs_of(Toolset(builtin_tools("work")).declared.values())]
    replies = [
        {"role": role, "agent": "", "native": False, "message": {"content": text}} for role, text in said
    ]
    turn = {"task": task, "agent": {"tools": tools}, "replies": replies, "steps": out["steps"]}
    [(_, now, divergence)] = replay(Recording(turns=[{**turn, "report": out["report"]}]))
    return now, divergence


def searching(query):
    return f'Action: search(query="{query}")'
