"""A tool that is only a function is called without LangChain's wrapper, and must not be able to tell."""

from enum import Enum

import pytest
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool, tool
from langgraph.config import get_config

from react_loop.tools.toolset import DeclaredTool
from support.agents import call, run


class Unit(Enum):
    BOX = "box"


def count(number: int, unit: Unit = Unit.BOX) -> str:
    """Count."""
    return f"{number + 1} {unit.name} in {get_config()['metadata']['langgraph_node']}"


async def acount(number: int, unit: Unit = Unit.BOX) -> str:
    return count(number, unit)


def wants_config(number: int, config: RunnableConfig) -> str:
    """Count."""
    return config["metadata"]["langgraph_node"]


def wants_callbacks(number: int, callbacks=None) -> str:
    """Count."""
    return type(callbacks).__name__


class Logged(StructuredTool):
    def _run(self, *args, **kwargs):
        return "logged"


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_arguments_are_converted_and_the_config_is_at_hand(mode):
    counter = StructuredTool.from_function(count, acount)
    assert DeclaredTool(counter).is_bare_function
    out = run([call("count", number=2, unit="box"), "3"], [counter], mode=mode)
    assert out["steps"][0]["observation"] == "3 BOX in act"


@pytest.mark.parametrize(
    ("given", "result"),
    [
        (tool(wants_config), "act"),
        (tool(wants_callbacks), "CallbackManager"),
        (Logged.from_function(count), "logged"),
    ],
)
def test_a_tool_that_needs_the_wrapper_keeps_it(given, result):
    assert run([call(given.name, number=2), "Done."], [given])["steps"][0]["observation"] == result
