import json

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from react_loop.state.errors import SettingsError
from react_loop.tools import Workspace, builtin_tools, toolbox


def names(*arguments, **options):
    return [tool.name for tool in builtin_tools(*arguments, **options)]


def test_only_the_first_arguments_are_required():
    schemas = [
        convert_to_openai_tool(tool)["function"]
        for tool in builtin_tools()
        if tool.name not in ("sql", "chart")
    ]
    assert {schema["name"]: schema["parameters"].get("required", []) for schema in schemas} == {
        "list_dir": [],
        "read_file": ["path"],
        "grep": ["pattern"],
        "search": ["query"],
        "calculator": ["expression"],
        "write_file": ["path", "content"],
        "edit_file": ["path", "old", "new"],
        "shell": ["command"],
    }


def test_the_schemas_stay_cheap_for_a_small_model():
    schemas = [convert_to_openai_tool(tool) for tool in builtin_tools() if tool.name != "shell"]
    assert len(json.dumps(schemas)) <= 2800


def test_read_only_offers_nothing_that_writes(tmp_path):
    for tools in (
        builtin_tools(tmp_path, read_only=True),
        builtin_tools(Workspace(tmp_path, read_only=True)),
    ):
        assert {tool.metadata["effect"] for tool in tools} == {"read_only"}
    assert names(read_only=True, only=["grep", "shell"]) == ["grep"]


def test_each_tool_knows_its_workspace(tmp_path):
    assert {tool.workspace for tool in builtin_tools(tmp_path, yes=True)} == {Workspace(tmp_path, yes=True)}


def test_bad_settings_are_named(tmp_path):
    with pytest.raises(SettingsError, match=r"no built-in tool cat\. Choose from: list_dir, read_file"):
        builtin_tools(only=["cat"])
    with pytest.raises(SettingsError, match="not a folder"):
        builtin_tools(tmp_path / "missing")


def test_sql_needs_its_extra(monkeypatch):
    monkeypatch.setattr(toolbox, "find_spec", lambda _: None)
    assert "sql" not in names()
    with pytest.raises(SettingsError, match=r"\.\[sql\]"):
        builtin_tools(only=["sql"])
