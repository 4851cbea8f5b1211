"""`langgraph dev` on the repository's own langgraph.json, with its state in a folder of the test's."""

import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from langgraph_sdk import get_sync_client

import services
from support.endpoint import calls

ROOT = Path(__file__).parents[2]
TOKENS = {"ann": "a1" * 12, "bob": "b2" * 12}
TOKENS_ENV = {"REACT_SERVER_TOKENS": ",".join(f"{user}:{token}" for user, token in TOKENS.items())}


@contextmanager
def langgraph_dev(folder, env):
    """Gives the server's URL. Blocking-call detection is on, as it is by default."""
    port, cwd, log = services.free_port(), folder / "server", folder / "log"
    cwd.mkdir(exist_ok=True)
    shutil.copy(ROOT / "langgraph.json", cwd)
    command = [sys.executable, "-m", "langgraph_cli", "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port), "--n-jobs-per-worker", "4"]
    env = {**os.environ, "REACT_HOME": str(folder / "home"), **env}
    with services.running(command, log, cwd=cwd, env=env) as process:
        url = f"http://127.0.0.1:{port}"
        services.wait_until(services.answers(f"{url}/ok"), process, log)
        yield url
    assert "Blocking call" not in log.read_text(errors="replace")


def client_of(url, user=None, **headers):
    if user:
        headers["Authorization"] = f"Bearer {TOKENS[user]}"
    return get_sync_client(url=url, api_key=None, headers=headers)


def calls_then(tool, args, answer):
    """A script for any number of threads: one call, and then the answer."""
    return lambda body: answer if body["messages"][-1]["role"] == "tool" else calls((tool, args))
