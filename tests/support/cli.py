"""Runs the command line against a loopback endpoint: in this process, or as a real one."""

import json
import logging
import os
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest

from react_loop.cli.main import main

from .endpoint import Endpoint

COMMAND = [sys.executable, "-m", "react_loop"]


@dataclass
class Result:
    code: int
    out: str
    err: str
    requests: list

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    def invoke(*args, script=("OK",)):
        with Endpoint(script) as endpoint:
            for name, value in endpoint.env().items():
                monkeypatch.setenv(name, value)
            code = main([str(arg) for arg in args])
        return Result(code, *capsys.readouterr(), endpoint.requests)

    yield invoke
    # --log and --debug set up the logger for the life of the process.
    logger = logging.getLogger("react_loop.events")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


def start(endpoint, *args, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [*COMMAND, *map(str, args)], env={**os.environ, **endpoint.env()}, text=True, **{**pipes, **options}
    )


def wait_for(condition, seconds=90):
    give_up = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up, "gave up waiting"
        time.sleep(0.02)
