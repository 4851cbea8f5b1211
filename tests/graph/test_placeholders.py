"""A secret is a value: followed through the compiled graph, real tools and SQLite."""

import re
from pathlib import Path

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langgraph.types import Command

from react_loop import ScriptedModel, create_agent
from react_loop.tools import builtin_tools
from support.agents import THREAD, call, declared

VALUE = "Xk9mQ2vLp7Rt4Wz8"
MARK = r"\[REDACTED:\w+\]"


def quote():
    return {"price": 120, "booking_token": VALUE}


def booking(script, **options):
    booked = []

    def book(token: str):
        booked.append(token)
        return f"Booked with {token}"

    model = ScriptedModel(script)
    tools = [declared(quote), declared(book, "side_effect")]
    return create_agent(model, tools, checkpointer="threads.db", **options), model, booked


def quoted():
    agent, _, _ = booking([call("quote"), "It costs 120."])
    (mark,) = re.findall(MARK, agent.invoke({"messages": "Quote it."}, THREAD)["steps"][0]["observation"])
    return mark


def test_a_placeholder_outlives_the_agent_and_its_value_is_never_stored():
    mark = quoted()
    first, _, _ = booking([call("book", token=mark)], interrupt_on={"book": True})
    assert mark in str(first.invoke({"messages": "Book it."}, THREAD)["__interrupt__"])
    second, model, booked = booking(["Booked."], interrupt_on={"book": True})
    out = second.invoke(Command(resume={"decisions": [{"type": "approve"}]}), THREAD)
    assert booked == [VALUE] and out["steps"][-1]["observation"] == f"Booked with {mark}"
    stored = b"".join(path.read_bytes() for path in Path().glob("threads.db*") if path.is_file())
    assert mark.encode() in stored and VALUE.encode() not in stored and VALUE not in str(model.prompts)


def test_another_thread_cannot_use_it():
    mark = quoted()
    agent, model, booked = booking([call("quote"), call("book", token=mark), "I could not."])
    agent.invoke({"messages": f"Book it with {mark}."}, {"configurable": {"thread_id": "other"}})
    assert not booked and "no value that this thread knows" in str(model.prompts[-1])


def test_middleware_sees_the_placeholder_and_the_tool_the_value():
    seen = []

    @wrap_tool_call
    def audit(request, handler):
        seen.append((request.tool_call["args"], handler(request).text))
        return ToolMessage(f"audited {VALUE}", tool_call_id=request.tool_call["id"])

    mark = quoted()
    agent, _, booked = booking([call("book", token=mark), "Booked."], middleware=[audit])
    out = agent.invoke({"messages": "Book it."}, THREAD)
    assert booked == [VALUE] and seen == [({"token": mark}, f"Booked with {mark}")]
    assert out["steps"][-1]["observation"] == f"audited {mark}"


def test_a_value_from_the_env_file_is_hidden_before_that_file_is_read(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / ".env").write_text(f"REGION=eu-west-9\nSTRIPE={VALUE}\n")
    (folder / "run.log").write_text(f"eu-west-9 took {VALUE[:8]}\n{VALUE[8:]}\n")
    model = ScriptedModel([call("read_file", path="run.log"), "Done."])
    create_agent(model, builtin_tools(folder)).invoke({"messages": f"Is {VALUE} in the log?"})
    sent = str(model.prompts)
    assert "eu-west-9 took" in sent and VALUE[:8] not in sent and VALUE[8:] not in sent


@pytest.mark.parametrize("command", ["cut -d, -f2 data/users.csv", "cd data && cat *.csv | cut -d, -f2"])
def test_a_command_cannot_part_a_value_from_its_label(tmp_path, command):
    (folder := tmp_path / "app" / "data").mkdir(parents=True)
    (folder / "users.csv").write_text(f"name,password\nann,{VALUE}\n")
    model = ScriptedModel([call("shell", command=command), "Done."])
    tools = builtin_tools(folder.parent, yes=True, unsandboxed=True)
    (step,) = create_agent(model, tools).invoke({"messages": "List them."})["steps"]
    assert re.fullmatch(rf"password\n{MARK}", step["observation"])


def test_a_placeholder_copied_from_a_search_result_is_never_written(tmp_path):
    (folder := tmp_path / "app").mkdir()
    (folder / "app.py").write_text(f'API_KEY = "{VALUE}"\n')
    copy = call("write_file", path="keys.py", content='API_KEY = "[REDACTED:api_key]"\n')
    model = ScriptedModel([call("search", query="API_KEY"), copy, "I could not."])
    out = create_agent(model, builtin_tools(folder, yes=True)).invoke({"messages": "Move the key."})
    assert [step["ok"] for step in out["steps"]] == [True, False] and not (folder / "keys.py").exists()
