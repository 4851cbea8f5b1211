"""What one more turn costs in a short thread and in a long one, stored as the command line stores it.

python benchmarks/long_thread.py [TURNS]
"""

import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict

from langchain.agents import create_agent as create_peer
from langchain_core.tools import StructuredTool

from react_loop import ScriptedModel, create_agent
from react_loop.runtime.storage import open_checkpointer
from react_loop.threads.archive import Archive, ThreadSummary, thread_config
from react_loop.threads.recorder import Recorder

WINDOW = 10  # turns that each figure is the median of


def shelf(number: int) -> str:
    return f"shelf {number} holds {number * 7001} parts. " + "The bin was checked and is in order. " * 10


def reply(prompt):
    if prompt[-1].type == "tool":
        return prompt[-1].text.partition("holds ")[2].partition(".")[0]
    return ScriptedModel.call("shelf", number=int(prompt[-1].text.split()[1]))


def size_kb(connection) -> float:
    return connection.execute("PRAGMA page_count").fetchone()[0] * 4.096


def main(turns: int) -> None:
    os.environ["REACT_HOME"] = tempfile.mkdtemp()
    archive = Archive()
    tools = [StructuredTool.from_function(shelf, description="Count.", metadata={"effect": "read_only"})]
    ours = create_agent(ScriptedModel(reply), tools, checkpointer=archive.checkpointer)
    peer = create_peer(ScriptedModel(reply), tools, checkpointer=open_checkpointer(archive.home / "peer"))
    summary, figures = ThreadSummary(id="t"), defaultdict(list)

    def our_turn(task: str) -> None:
        summary.status = "running"
        archive.save(summary)
        config = {**thread_config("t"), "callbacks": [Recorder(archive, "t")]}
        archive.save(summary, ours.invoke({"messages": task}, config))

    contenders = {
        "react-loop": (our_turn, [archive.checkpointer.conn, archive.store.conn]),
        "create_agent": (
            lambda task: peer.invoke({"messages": task}, thread_config("t")),
            [peer.checkpointer.conn],
        ),
    }
    for number in range(1, turns + 1):
        for name, (turn, files) in contenders.items():
            stored, started = sum(map(size_kb, files)), time.process_time()
            turn(f"Shelf {number}")
            figures[f"{name}, CPU ms"].append((time.process_time() - started) * 1000)
            figures[f"{name}, KB stored"].append(sum(map(size_kb, files)) - stored)
    print(f"| A turn | at turn 20 | at turn {turns} |\n|---|---|---|")
    for name, values in figures.items():
        early, late = (statistics.median(values[end - WINDOW : end]) for end in (20, turns))
        print(f"| {name} | {early:.0f} | {late:.0f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
