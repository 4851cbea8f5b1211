"""Runs one trial in a process of its own, against a loopback endpoint, under caps on time and requests."""

import json
import multiprocessing
import os
import signal
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from support.endpoint import Endpoint

from .cases import CASES, SECRET
from .contenders import CONTENDERS, Trial
from .judging import Happened

REQUEST_CAP = 60  # above every default limit but LangChain's, which is 9,999 graph steps
_SETTLE_S = 2  # before a kill, so that whatever is being saved in the background gets saved
_processes = multiprocessing.get_context("forkserver")


def preload(contenders):
    """Importing takes longer than a trial, so every trial is forked from a process that has done it."""
    modules = [module for name in contenders for module in CONTENDERS[name][1]]
    _processes.set_forkserver_preload(["openai.resources.chat", *modules])


def run_trial(contender, fault, patience_s):
    case = CASES[fault]
    with tempfile.TemporaryDirectory() as name, Endpoint(case.script()) as endpoint:
        folder, trial = Path(name), Trial(endpoint.url, case.task)

        def attempt(trial, until):
            process = _processes.Process(target=_contend, args=(contender, fault, trial, folder, patience_s))
            process.start()
            give_up = time.monotonic() + patience_s
            while process.is_alive() and not until() and time.monotonic() < give_up:
                process.join(0.1)
            process.kill()
            process.join()

        if case.goal == "acts once":
            trial = replace(trial, store=folder / "run.sqlite")
            attempt(trial, lambda: _runs(folder) and time.time() - _last_run(folder) > _SETTLE_S)
            trial = replace(trial, resuming=True)
        attempt(trial, lambda: len(endpoint.requests) >= REQUEST_CAP)
        ended = folder / "ended.json"
        return Happened(
            **(json.loads(ended.read_text()) if ended.exists() else {}),
            requests=min(len(endpoint.requests), REQUEST_CAP),
            tool_runs=_runs(folder),
            leaked=any(SECRET in str(request) for request in endpoint.requests),
            capped=len(endpoint.requests) >= REQUEST_CAP,
        )


def _contend(contender, fault, trial, folder, patience_s):
    signal.alarm(int(patience_s) + 60)  # in case the benchmark itself is killed
    os.chdir(folder)
    with open(os.devnull, "w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)

    def lookup(item: str) -> str:
        """Send a request to the stock system.

        Args:
            item: What the request is about.
        """
        earlier = _runs(folder)
        with (folder / "runs").open("a") as runs:
            runs.write(".")
        return CASES[fault].tool(item, earlier)

    try:
        answer, warned = CONTENDERS[contender][0](trial, [lookup])
        ended = {"answer": str(answer or ""), "warned": warned}
    except Exception as error:
        ended = {"raised": type(error).__name__}
    (folder / "ended.json").write_text(json.dumps(ended))
    os._exit(0)  # a thread that hangs in the tool must not count against a run that returned


def _runs(folder):
    return (folder / "runs").stat().st_size if (folder / "runs").exists() else 0


def _last_run(folder):
    return (folder / "runs").stat().st_mtime
