"""A thread that `Guards` stored still goes on. Run this file to write the fixture of a new version."""

import os
import re
import sqlite3
import sys
from pathlib import Path

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver

from react_loop import Guards, ScriptedModel

THREAD = {"configurable": {"thread_id": "t"}}
KEY = "a key for the fixture alone"


def agent_on(connection, script, used):
    def settings() -> str:
        """The settings."""
        return "port = 5433\ndb_password = Hx7plumQ2v"

    def connect(password: str) -> str:
        """Connect."""
        used.append(password)
        return "connected"

    tools, saver = [settings, connect], SqliteSaver(connection)
    return create_agent(ScriptedModel(script), tools, middleware=[Guards()], checkpointer=saver)


def test_its_steps_are_evidence_and_its_sealed_secrets_open(monkeypatch):
    monkeypatch.setenv("REACT_SECRET_KEY", KEY)
    connection, used = sqlite3.connect(":memory:", check_same_thread=False), []
    connection.executescript(Path(__file__).with_name("state_v1.sql").read_text())

    def model(prompt):
        mark = re.search(r"\[REDACTED:\w+\]", prompt[2].text)[0]
        return "Connected on port 5433." if used else ScriptedModel.call("connect", password=mark)

    report = agent_on(connection, model, used).invoke({"messages": "Connect."}, THREAD)["report"]
    assert (used, report["status"], report["turn"]) == (["Hx7plumQ2v"], "backed", 2)


if __name__ == "__main__":
    os.environ["REACT_SECRET_KEY"] = KEY
    stored = sqlite3.connect(":memory:", check_same_thread=False)
    agent_on(stored, [ScriptedModel.call("settings"), "5433"], []).invoke({"messages": "Which port?"}, THREAD)
    Path(sys.argv[1]).write_text("\n".join(stored.iterdump()) + "\n")
