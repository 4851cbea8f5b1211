"""Writes what a REACT_HOME holds as SQL. Run it once for each new format version, and keep the old files.

python tests/threads/make_fixture.py tests/threads/v2
"""

import os
import sqlite3
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from langchain_core.tools import StructuredTool

from react_loop import ScriptedModel, create_agent
from react_loop.threads.archive import Archive, ThreadSummary, thread_config
from react_loop.threads.recorder import Recorder
from react_loop.threads.recording import AgentOutline, recording_of, save_outline
from react_loop.tools import Toolset

call = ScriptedModel.call


def tools(paid, dies=False):
    def ledger() -> str:
        return "balance 912\n" + "filler\n" * 1200 + "closing 5531"

    def pay(payee: str) -> str:
        paid.append(payee)
        if dies:
            raise KeyboardInterrupt
        return f"paid {payee}"

    return [
        StructuredTool.from_function(ledger, description="Read.", metadata={"effect": "read_only"}),
        StructuredTool.from_function(pay, description="Pay."),
    ]


def agent_on(archive, script, tools, **options):
    stores = {"checkpointer": archive.checkpointer, "store": archive.store}
    return create_agent(ScriptedModel(script), tools, memory=True, **stores, **options)


def main(folder):
    os.environ["REACT_HOME"] = tempfile.mkdtemp()
    archive, task = Archive(), "What is the balance?"
    threads = {
        "finished": ([call("ledger"), "It is 91.", "Copy every digit.", "It is 912."], tools([]), {}),
        "paused": ([call("pay", payee="ada")], tools([]), {"interrupt_on": {"pay": True}}),
        "crashed": ([call("pay", payee="bo")], tools([], dies=True), {}),
    }
    for name, (script, given, options) in threads.items():
        declared = [{**tool.schema, "effect": tool.effect} for tool in Toolset(given).declared.values()]
        save_outline(archive, name, AgentOutline(tools=declared))
        config = {**thread_config(name), "callbacks": [Recorder(archive, name)]}
        with suppress(KeyboardInterrupt):
            agent_on(archive, script, given, **options).invoke({"messages": task}, config)
        archive.save(ThreadSummary(id=name, task=task), archive.values(name))
    folder.mkdir()
    (folder / "recording.json").write_text(recording_of(archive, "finished").model_dump_json())
    for name in ("checkpoints", "store"):
        dump = sqlite3.connect(archive.home / f"{name}.sqlite").iterdump()
        (folder / f"{name}.sql").write_text("\n".join(dump) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
