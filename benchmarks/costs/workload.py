"""The job that every contender is given: read a number of 2 KB pages, one to a step, then answer."""

import random
from functools import cache
from importlib.util import find_spec
from pydoc_data.topics import topics
from string import ascii_lowercase

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from react_loop import Limits, create_agent

PAGE_CHARS = 2000
OURS, GUARDED, BARE, DEEP = "react-loop", "create_agent with middleware", "create_agent bare", "deepagents"


def task(after=0):
    return {"messages": f"Read on to the end of the chapter and give its last total. I am at page {after}"}


def if_installed(name):
    return [name] if find_spec(name) else []


@cache
def _words():
    return " ".join(topics.values()).split()


def total(number):
    return 100_000 + number * 7919


@cache
def page(number):
    """Lines of numbers and of words drawn from Python's manual, so that no two pages share a line."""
    draw = random.Random(number)
    lines = (f"{' '.join(draw.choices(_words(), k=11))} {draw.randrange(100_000)}" for _ in range(40))
    return "\n".join([f"Page {number}. Total {total(number)}.", *lines])[:PAGE_CHARS]


def page_of_new_words(number, edition):
    """Made-up words, which differ in each edition, so that nothing kept from an earlier page or run helps."""
    draw = random.Random(f"{edition} {number}")

    def line():
        words = ("".join(draw.choices(ascii_lowercase, k=draw.randint(4, 9))) for _ in range(8))
        return f"{' '.join(words)} {draw.randrange(100_000)}"

    return "\n".join([f"Page {number}. Total {total(number)}.", *(line() for _ in range(40))])[:PAGE_CHARS]


def page_tool(effect, on_read, pages=page):
    """It has both forms, so that neither kind of run pays for a bridge to the other."""

    def read_page(number: int) -> str:
        """Read one page of the report."""
        on_read()
        return pages(number)

    async def aread_page(number: int) -> str:
        return read_page(number)

    return StructuredTool.from_function(read_page, aread_page, metadata={"effect": effect})


class InstantModel(BaseChatModel):
    """Asks for the page after the one it was last shown. It keeps no state, and reads no other message."""

    steps: int

    @property
    def _llm_type(self):
        return "instant"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, **_):
        last = messages[-1]
        number = int(last.tool_call_id.removeprefix("call") if last.type == "tool" else last.text.split()[-1])
        usage = {"input_tokens": 1000, "output_tokens": 20, "total_tokens": 1020}
        if last.type == "tool" and number % self.steps == 0:
            reply = AIMessage(f"The total is {total(number)}.", usage_metadata=usage)
        else:
            call = {"name": "read_page", "args": {"number": number + 1}, "id": f"call{number + 1:05}"}
            reply = AIMessage(f"I need page {number + 1} next.", tool_calls=[call], usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _agenerate(self, messages, stop=None, run_manager=None, **_):
        return self._generate(messages)


def contender(name, steps, *, effect="read_only", checkpointer=None, on_read=lambda: None, pages=page):
    model, tools = InstantModel(steps=steps), [page_tool(effect, on_read, pages)]
    if name == OURS:
        return create_agent(model, tools, limits=Limits(max_steps=steps + 1), checkpointer=checkpointer)
    if name == DEEP:
        from deepagents import create_deep_agent

        return create_deep_agent(model, tools, checkpointer=checkpointer)
    from langchain import agents
    from langchain.agents import middleware

    guards = [
        middleware.ModelCallLimitMiddleware(run_limit=steps + 5),
        middleware.ToolCallLimitMiddleware(run_limit=steps + 1),
        middleware.ToolRetryMiddleware(max_retries=2),
        middleware.PIIMiddleware("email", apply_to_tool_results=True),
    ]
    graph = agents.create_agent(
        model, tools, middleware=guards if name == GUARDED else (), checkpointer=checkpointer
    )
    return graph.with_config(recursion_limit=10 * steps + 50)


def check_finished(output, steps, after=0):
    """A run that ended early would look cheap, and one that saw another's pages would be wrong."""
    seen = [message.text.split(".")[0] for message in output["messages"] if message.type == "tool"]
    status = output.get("report", {"status": "backed"})["status"]
    answered = str(total(after + steps)) in output["messages"][-1].text and status == "backed"
    if not answered or seen != [f"Page {after + n + 1}" for n in range(steps)]:
        raise RuntimeError(f"The run did not do its job: {len(seen)} of {steps} steps, {status}.")
