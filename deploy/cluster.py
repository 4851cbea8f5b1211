"""Starts PostgreSQL, Redis and two Aegra instances on loopback, to try sharing runs between servers.

The agent's settings come from the environment. The data is thrown away at the end.
"""

import argparse
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from services import StartError, answers, free_port, postgres, redis, running, wait_until

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent


@dataclass(frozen=True)
class Instance:
    url: str
    process: subprocess.Popen[bytes]
    log: Path


def install_aegra() -> Path:
    """The Python of Aegra's own environment, which is kept until the requirements change."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    prefix = cache / "react-loop" / "aegra"
    python, stamp, requirements = prefix / "bin/python", prefix / "installed", HERE / "requirements.txt"
    wanted = hashlib.sha256(
        bytes(ROOT) + requirements.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    ).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return python
    print(f"Installing Aegra in {prefix}", file=sys.stderr)
    if not python.exists():
        _run(_environment_maker(prefix))
    with_uv, with_pip = ["uv", "pip", "install", "--python", python], [python, "-m", "pip", "install"]
    _run([*(with_uv if shutil.which("uv") else with_pip), "-q", "-r", requirements, "-e", f"{ROOT}[sql]"])
    stamp.write_text(wanted)
    return python


def _environment_maker(prefix: Path) -> list[str | Path]:
    if shutil.which("micromamba"):
        return ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "python=3.12", "pip"]
    if shutil.which("uv"):
        return ["uv", "venv", "-q", "--python", "3.12", prefix]
    if shutil.which("python3.12"):
        return ["python3.12", "-m", "venv", prefix]
    raise StartError("Aegra needs Python 3.12. Install micromamba, uv or python3.12.")


def _run(command: list[str | Path]) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise StartError(f"This failed: {' '.join(map(str, command))}")


@contextmanager
def cluster(
    config: Path = HERE / "aegra.json", env: Mapping[str, str] | None = None, size: int = 2
) -> Iterator[list[Instance]]:
    python = install_aegra()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="react-loop-aegra-")))
        shared = {**os.environ, **(env or {})}
        shared |= {
            "REACT_WORKSPACE": str(Path(shared.get("REACT_WORKSPACE", "")).expanduser().absolute()),
            "AEGRA_CONFIG": str(config.resolve()),
            "AEGRA_CHECKPOINT_DURABILITY": "sync",
            "DATABASE_URL": stack.enter_context(postgres()),
            "REDIS_URL": stack.enter_context(redis()),
            "REDIS_BROKER_ENABLED": "true",
        }
        instances = []
        for number in range(1, size + 1):  # in turn, because the first one creates the tables
            port, log = str(free_port()), folder / f"aegra-{number}.log"
            url = f"http://127.0.0.1:{port}"
            command = [
                str(python),
                "-m",
                "uvicorn",
                "aegra_api.main:app",
                "--host",
                "127.0.0.1",
                "--port",
                port,
            ]
            process = stack.enter_context(
                running(command, log, cwd=folder, env={**shared, "SERVER_URL": url})
            )
            wait_until(answers(f"{url}/live"), process, log)
            instances.append(Instance(url, process, log))
        yield instances


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", type=Path, default=HERE / "aegra.json", help="to serve your own graphs")
    parser.add_argument("--install-only", action="store_true", help="install Aegra, and start nothing")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if args.install_only:
            install_aegra()
            return 0
        with suppress(KeyboardInterrupt), cluster(args.config) as instances:
            for instance in instances:
                print(f"{instance.url}  pid {instance.process.pid}  log {instance.log}", flush=True)
            print("Press Ctrl-C to stop.", flush=True)
            signal.pause()
    except StartError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
