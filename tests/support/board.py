"""Stores runs of the real graph, and reads the board's pages over HTTP."""

import json
import threading
from contextlib import contextmanager
from html.parser import HTMLParser
from http.client import HTTPConnection
from urllib.parse import urlencode
from xml.etree.ElementTree import TreeBuilder

from react_loop.board.server import Board
from react_loop.threads.archive import ThreadSummary, thread_config
from react_loop.threads.recorder import Recorder

from .agents import agent_with, call, declared, stock, together

HOSTILE = '</samp></pre><script>document.title="run"</script><img src=x onerror="document.title=1">&amp;'
BOLTS = [call("stock", "Look it up.", item="bolts"), "There are 4417 bolts."]


@declared
def note(name: str) -> str:
    return {"hostile": f"{HOSTILE} 8125 parts", "long": "filler\n" * 400 + "total: 7719 parts"}[name]


def store_run(archive, thread_id, script, task="How many bolts?", tools=(stock, note), **options):
    """One turn, kept as the command line keeps it. Gives the model."""
    agent, model = agent_with(
        script,
        tools,
        checkpointer=archive.checkpointer,
        store=archive.store,
        request_settings=True,
        **options,
    )
    config = {**thread_config(thread_id), "callbacks": [Recorder(archive, thread_id)]}
    with archive.lock(thread_id):
        summary = archive.find(thread_id) or ThreadSummary(id=thread_id, task=task)
        summary.status = "running"
        archive.save(summary)
        try:
            agent.invoke({"messages": task}, config, durability="sync")
        finally:
            archive.save(summary, archive.values(thread_id))
    return model


def planned(prompt):
    """A plan of two parts, whose sub-agents each look one item up."""
    task = prompt[1].text
    if "Break the task" in prompt[0].text:
        parts = [{"id": "b", "task": "Count nuts", "needs": ["a"]}, {"id": "a", "task": "Count bolts"}]
        return json.dumps({"parts": parts})
    if not task.startswith("Count "):
        return "There are 4417 bolts and 230 nuts."
    item = task.split()[1]
    if prompt[-1].type != "tool":
        return call("stock", f"Look up {item}.", item=item)
    return {"bolts": "4417 bolts", "nuts": "230 nuts"}[item]


def stalled():
    """Two rounds that find nothing, a Tree of Thoughts, a refused answer and a good one."""
    return [
        call("stock", "Try screws.", item="screws"),
        call("stock", "Try screws again.", item="screws"),
        together(call("stock", "Try other names.", item="pins"), call("stock", item="bolts")),
        "There are 4471 bolts.",
        "Copy the figure from the observation.",
        "There are 4417 bolts.",
    ]


class LiveRun:
    """A turn whose tool `wait` returns only when it is let through."""

    def __init__(self, archive, thread_id, steps):
        self._waiting, self._allowed = threading.Semaphore(0), threading.Semaphore(0)

        @declared
        def wait(shelf: int) -> str:
            self._waiting.release()
            self._allowed.acquire(timeout=120)
            return "\n".join(f"shelf {shelf} bin {n} holds {shelf * 7000 + n} parts" for n in range(40))

        script = [*(call("wait", f"Count shelf {n}.", shelf=n) for n in range(1, steps + 1)), "7039 parts"]
        arguments = (archive, thread_id, script, "Count the parts. Use no more than nine steps.", [wait])
        self._steps, self._thread = steps, threading.Thread(target=store_run, args=arguments)

    def __enter__(self):
        self._thread.start()
        assert self._waiting.acquire(timeout=60)
        return self

    def advance(self):
        self._allowed.release()
        assert self._waiting.acquire(timeout=60)

    def __exit__(self, *_):
        self._allowed.release(self._steps)
        self._thread.join()


@contextmanager
def serving(archive):
    with Board(archive) as board:
        threading.Thread(target=board.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield board
        finally:
            board.shutdown()


def request(board, path, method="GET", headers=None, **query):
    headers = {"Cookie": board.cookie, **(headers or {})}
    connection = HTTPConnection(*board.server_address, timeout=60)
    connection.request(method, f"{path}?{urlencode(query)}" if query else path, headers=headers)
    response = connection.getresponse()
    response.html = response.read().decode()
    connection.close()
    return response


class Page(HTMLParser):
    """A page as a tree of elements."""

    def __init__(self, html):
        super().__init__()
        self._builder = TreeBuilder()
        self.feed(html)
        self.root = self._builder.close()
        self.main = self.root.find(".//main")

    def handle_starttag(self, tag, attrs):
        self._builder.start(tag, {name: value or "" for name, value in attrs})
        if tag in ("meta", "link", "input", "img", "br", "hr"):
            self._builder.end(tag)

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag):
        self._builder.end(tag)

    def handle_data(self, data):
        self._builder.data(data)

    def by_id(self, name):
        (found,) = self.root.findall(f".//*[@id='{name}']")
        return found

    def by_class(self, name, inside=None):
        nodes = (self.main if inside is None else inside).iter()
        return [node for node in nodes if name in node.get("class", "").split()]

    def highlight(self, link):
        """The text that a claim's link lights up."""
        anchor = link.get("href")[1:]
        self.by_id(anchor)
        return "".join(text(m) for m in self.main.iter("mark") if anchor in m.get("data-quotes").split())


def text(node):
    return "".join(node.itertext())
