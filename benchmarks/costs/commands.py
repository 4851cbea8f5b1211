"""What the command line sends and how soon, as real processes against a loopback endpoint."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

from support.endpoint import MODEL, Endpoint, calls

from .workload import BARE, DEEP, OURS, if_installed, page, total

COMMAND = [sys.executable, "-m", "react_loop"]
TASK = "What is the last total in these files?"
TRAJECTORY = Path(__file__).resolve().parents[2] / "tests" / "rules" / "validator" / "trajectory_v1.json"
_PEER = f"""
import os
from langchain_openai import ChatOpenAI
{{}} as build
model = ChatOpenAI(model="{MODEL}", base_url=os.environ["REACT_BASE_URL"], api_key="none")
build(model, []).invoke(dict(messages="{TASK}"))
"""
RUNS = {
    OURS: [*COMMAND, "run", TASK],
    BARE: [sys.executable, "-c", _PEER.format("from langchain.agents import create_agent")],
    DEEP: [sys.executable, "-c", _PEER.format("from deepagents import create_deep_agent")],
}


def prompt(steps=30):
    rows = {}
    with _folder() as folder:
        peers = {name: _first_request(RUNS[name], folder)[0] for name in if_installed(DEEP)}
        for number in range(1, steps + 1):
            (folder / "work" / f"{number}.txt").write_text(page(number))
        for protocol in ("native", "text"):
            script = [_read(protocol, f"{number}.txt") for number in range(1, steps + 1)]
            with Endpoint([*script, f"Final Answer: {total(steps)}"]) as endpoint:
                options = ["--protocol", protocol, "--max-steps", str(steps + 1)]
                _start([*RUNS[OURS], *options], folder, endpoint.env()).wait()
            if len(endpoint.requests) != steps + 1:
                raise RuntimeError(f"The run made {len(endpoint.requests)} requests, not {steps + 1}.")
            first = {OURS: endpoint.requests[0], **(peers if protocol == "native" else {})}
            rows[f"First request, bytes, {protocol}"] = {name: len(_sent(r)) for name, r in first.items()}
            rows[f"Repeated prefix, % of {steps} steps, {protocol}"] = {OURS: _repeated(endpoint.requests)}
    return rows


def startup(rounds=5):
    """The first round is not counted: it leaves the bytecode cached, as an installation does."""
    peer = "import langchain.agents"
    commands = {
        "--help": [*COMMAND, "--help"],
        "validate": [*COMMAND, "validate", str(TRAJECTORY)],
        peer: [sys.executable, "-c", peer],
    }
    spent = {name: [] for name in (*commands, OURS, BARE)}
    with _folder() as folder:
        for _ in range(rounds + 1):
            for name, command in commands.items():
                spent[name].append(_cpu_ms(process := _start(command, folder)))
                if process.returncode:
                    raise RuntimeError(f"{name} exited with {process.returncode}.")
            for name in (OURS, BARE):
                spent[name].append(_first_request(RUNS[name], folder)[1])
    ms = {name: median(times[1:]) for name, times in spent.items()}
    return {
        **{f"CPU ms, `{name}`": {OURS: ms[name], peer: ms[peer]} for name in ("--help", "validate")},
        "CPU ms to the first request": {name: ms[name] for name in (OURS, BARE)},
    }


def _read(protocol, path):
    if protocol == "native":
        return calls(("read_file", {"path": path}), content="I need the next file.")
    return f'Thought: I need the next file.\nAction: read_file\nAction Input: {{"path": "{path}"}}'


def _sent(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _repeated(requests):
    """Tools come before messages, as they do in the text that a server caches."""
    prompts = [_sent([request.get("tools"), request["messages"]]) for request in requests]
    shared = sum(len(os.path.commonprefix(pair)) for pair in pairwise(prompts))  # noqa: RUF071 - not paths
    return 100 * shared / sum(map(len, prompts))


def _first_request(command, folder):
    """The request, and the CPU time that the process had spent by then."""
    arrived = threading.Event()

    def hold(_request):
        arrived.set()
        endpoint.closing.wait()
        return "OK"

    with Endpoint(hold) as endpoint:
        process = _start(command, folder, endpoint.env())
        while not arrived.wait(0.1):
            if process.poll() is not None:
                raise RuntimeError(f"{command} exited with {process.returncode} before any request.")
        process.kill()
        return endpoint.requests[0], _cpu_ms(process)


def _cpu_ms(process):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000


def _start(command, folder, settings=()):
    foreign = ("REACT_", "OPENAI_", "PYTHONDONTWRITEBYTECODE")
    env = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    env.update(settings, REACT_HOME=str(folder / "home"))
    silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(command, cwd=folder / "work", env=env, **silent)


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as name:
        Path(name, "work").mkdir()
        yield Path(name)
