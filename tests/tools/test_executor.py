"""Tools are called as LangChain calls them, and whatever they give back becomes an outcome."""

import asyncio
import base64
import json
import re
import time
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated

import pytest
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolCallId, StructuredTool, tool
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import InjectedState
from langgraph.types import Command, Interrupt
from pydantic import BaseModel, Field

from react_loop import SettingsError
from react_loop.rules.secrets.thread import Secrets
from react_loop.runtime.flow import arun_flow, run_flow
from react_loop.tools import Miss, Review, ReviewedTool, Toolset
from react_loop.tools.context import CallContext
from react_loop.tools.executor import Execution, execute
from react_loop.tools.toolset import DeclaredTool
from support.planted import API_KEY

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(256))).decode()


@pytest.fixture(params=["sync", "async"])
def outcome(request):
    def run(given, args=None, secrets=None, **options):
        context = CallContext("key", time.monotonic() + 20, secrets=secrets or Secrets())
        declared = given if isinstance(given, str) else DeclaredTool(given)
        flow = execute(Execution(declared, args or {}, "c1", "read_only", context, **options))
        return run_flow(flow) if request.param == "sync" else asyncio.run(arun_flow(flow))

    return run


def returning(value, **options):
    return StructuredTool.from_function(lambda: value, name="give", description="Give.", **options)


class Unit(Enum):
    BOX = "box"


class Trip(BaseModel):
    origin: str = Field(alias="from")


def count(number: int, unit: Unit = Unit.BOX):
    return f"{number + 1} {unit.name}"


def launch(args: list[str], kwargs: int = 2):
    return f"{args} {kwargs}"


def configure(config: str, type: str):
    return f"{config} {type}"


def wants_config(config: RunnableConfig):
    return config["metadata"]["lc_tool_call_id"]


def wants_state(state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]):
    return {call_id: date(2031, 3, 5), **state}


def rows():
    yield "one\n"
    yield "two"


async def arows():
    yield {"n": 1}


@tool(args_schema=Trip, description="Trains.")
def departures(origin):
    return origin


@pytest.mark.parametrize(
    ("given", "args", "text"),
    [
        (count, {"number": 2, "unit": "box"}, "3 BOX"),
        (launch, {"args": ["-v"]}, "['-v'] 2"),
        (configure, {"config": "fast", "type": "tool_call"}, "fast tool_call"),
        (wants_config, {}, "c1"),
        (wants_state, {}, '{"c1": "2031-03-05"}'),
        (departures, {"from": "Leeds"}, "Leeds"),
        (departures, {"origin": "Leeds"}, "Leeds"),
        (rows, {}, "one\ntwo"),
        (arows, {}, '[{"n": 1}]'),
    ],
)
def test_arguments_reach_the_tool(outcome, given, args, text):
    assert DeclaredTool(given).argument_problem(args) is None
    assert outcome(given, args)["text"] == text


def test_data_becomes_json(outcome):
    @dataclass
    class Line:
        total: Decimal

    data = {date(2031, 3, 5): [Line(Decimal("219.90")), {Unit.BOX}]}
    expected = {"2031-03-05": [{"total": "219.90"}, ["box"]]}
    assert json.loads(outcome(returning(data))["text"]) == expected
    with_artifact = outcome(returning((data, [1]), response_format="content_and_artifact"))
    assert (json.loads(with_artifact["text"]), with_artifact["artifact"]) == (expected, [1])


@pytest.mark.parametrize("redact", [True, False])
def test_a_result_that_refers_to_itself(outcome, redact):
    tree = {"title": "Report"}
    tree["children"] = [{"parent": tree}]
    got = outcome(
        returning((tree, tree), response_format="content_and_artifact", metadata={"redact": redact})
    )
    assert json.loads(got["text"]) == got["artifact"] and got["artifact"]["title"] == "Report"


@pytest.mark.parametrize("kind", ["image", "file", "audio"])
def test_media_are_kept(outcome, kind):
    block = {"type": kind, "base64": PNG, "mime_type": "image/png"}
    got = outcome(returning((["A chart", block], 7), response_format="content_and_artifact"))
    assert (got["text"], got["blocks"], got["artifact"]) == ("A chart", [block], 7)


def test_a_text_file_in_base64_is_redacted(outcome):
    block = {"type": "file", "base64": base64.b64encode(API_KEY.encode()).decode(), "mime_type": "text/plain"}
    assert base64.b64decode(outcome(returning([block]))["blocks"][0]["base64"]).startswith(b"[REDACTED")


@pytest.mark.parametrize(
    ("result", "failure"),
    [
        ("Error: disk 3 is full", None),
        ("Failed to pay: 3 customers", None),
        ({"error": 3, "ok": 120}, None),
        ({"job": 7, "status": "error"}, None),
        ({"status": "error", "message": "Forbidden"}, "permission"),
        (ToolMessage("No such order", tool_call_id="c1", status="error"), "not_found"),
    ],
)
def test_failure_is_what_the_tool_says(outcome, result, failure):
    assert outcome(returning(result)).get("failure") == failure


def test_a_placeholder_gets_its_value_back_or_the_call_is_refused(outcome):
    secrets, got = Secrets(), []

    def book(token: str):
        got.append(token)
        return f"booked with {token}"

    mark = json.loads(outcome(returning({"booking_token": "q_8f3k2m9x"}), secrets=secrets)["text"])
    args = {"token": mark["booking_token"]}
    assert outcome(book, args, secrets)["text"] == f"booked with {args['token']}"
    assert outcome(book, args, Secrets())["failure"] == "not_run"
    for mode in ("keep", "refuse"):
        outcome(
            StructuredTool.from_function(book, description="x", metadata={"placeholders": mode}),
            args,
            secrets,
        )
    assert got == ["q_8f3k2m9x", args["token"]]


@pytest.mark.parametrize(
    "metadata", [{"sources": {"nuber": "user"}}, {"sources": {"number": "me"}}, {"placeholders": "no"}]
)
def test_a_misspelt_declaration_is_an_error(metadata):
    with pytest.raises(SettingsError, match="count declares"):
        DeclaredTool(StructuredTool.from_function(count, description="x", metadata=metadata))


def test_two_tools_of_one_name_are_an_error():
    assert len(Toolset([count, count]).declared) == 1
    with pytest.raises(SettingsError, match="named give"):
        Toolset([returning(1), returning(2)])


def wrappers(around):
    async def awrap(request, handler):
        loop = asyncio.get_running_loop()
        return await asyncio.to_thread(
            around, request, lambda each: asyncio.run_coroutine_threadsafe(handler(each), loop).result()
        )

    return {"wrap": around, "awrap": awrap}


class TestWrappers:
    def test_they_see_redacted_results_and_theirs_are_redacted(self, outcome):
        seen = []

        def around(request, handler):
            seen.append(handler(request))
            return ToolMessage(f"{seen[0].text} password=swordfish", tool_call_id="c1")

        text = outcome(returning(API_KEY), **wrappers(around))["text"]
        assert API_KEY not in str(seen) and len(re.findall("REDACTED", text)) == 2

    def test_langchains_retry_sees_the_exception(self, outcome):
        errors = [ConnectionError(f"reset {API_KEY}")]
        (raised,) = errors

        def flaky():
            if errors:
                raise errors.pop()
            return Miss("nothing")

        retry = ToolRetryMiddleware(initial_delay=0, retry_on=(ConnectionError,))
        got = outcome(flaky, wrap=retry.wrap_tool_call, awrap=retry.awrap_tool_call)
        assert (got["text"], got["miss"]) == ("nothing", True) and API_KEY not in str(raised)

    def test_they_may_supply_a_tool_and_change_the_call(self, outcome):
        def around(request, handler):
            assert handler(request).status == "error"
            call = {**request.tool_call, "args": {"number": 4}}
            return handler(request.override(tool=DeclaredTool(count).tool, tool_call=call))

        assert outcome("count", **wrappers(around))["text"] == "5 BOX"

    def test_a_changed_call_is_reviewed_again(self, outcome):
        guarded = ReviewedTool.from_function(
            count, description="x", review=lambda args: Review("deny" if args["number"] else "allow", "No.")
        )

        def around(request, handler):
            return handler(request.override(tool_call={**request.tool_call, "args": {"number": 1}}))

        assert outcome(guarded, {"number": 0}, **wrappers(around))["failure"] == "refused"

    def test_their_commands_errors_and_interrupts(self, outcome):
        def raising(error):
            def around(request, handler):
                raise error

            return wrappers(around)

        command = Command(update={"seen": 1, "messages": [ToolMessage("cached", tool_call_id="c1")]})
        got = outcome(count, **wrappers(lambda request, handler: command))
        assert (got["text"], got["update"]) == ("cached", {"seen": 1})
        with pytest.raises(ValueError, match="REDACTED"):
            outcome(count, **raising(ValueError(API_KEY)))
        with pytest.raises(GraphInterrupt):
            outcome(count, **raising(GraphInterrupt([Interrupt("Sure?")])))
