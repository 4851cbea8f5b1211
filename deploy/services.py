"""Throwaway PostgreSQL and Redis servers on free loopback ports. Their data goes when they stop."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

_DEBIAN_POSTGRES = Path("/usr/lib/postgresql")


class StartError(RuntimeError):
    pass


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name: str) -> str:
    """Debian keeps PostgreSQL's programs off the PATH."""
    found = shutil.which(name) or max(map(str, _DEBIAN_POSTGRES.glob(f"*/bin/{name}")), default=None)
    if not found:
        raise StartError(
            f"{name} is missing. Install postgresql and redis-server from Debian or conda-forge."
        )
    return found


@contextmanager
def running(
    command: list[str], log: Path, stop: int = signal.SIGTERM, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def wait_until(ready: Callable[[], bool], process: subprocess.Popen[bytes], log: Path) -> None:
    give_up = time.monotonic() + 300
    while not ready():
        if process.poll() is not None or time.monotonic() > give_up:
            raise StartError(f"{process.args!r} did not start:\n{log.read_text(errors='replace')[-4000:]}")
        time.sleep(0.1)


def logged(text: str, log: Path) -> Callable[[], bool]:
    return lambda: text in log.read_text(errors="replace")


def answers(url: str) -> Callable[[], bool]:
    def ready() -> bool:
        try:
            with build_opener(ProxyHandler({})).open(url, timeout=5):
                return True
        except OSError:
            return False

    return ready


@contextmanager
def postgres() -> Iterator[str]:
    """Gives the URL of an empty database."""
    with tempfile.TemporaryDirectory(prefix="react-loop-postgres-") as name:
        folder, port, password = Path(name), free_port(), secrets.token_hex(16)
        data, log, password_file = folder / "data", folder / "log", folder / "password"
        password_file.write_text(password)
        options: dict[str, Any] = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options |= {"user": "nobody", "extra_groups": []}
            shutil.chown(folder, "nobody")
            shutil.chown(password_file, "nobody")
        create = [program("initdb"), "-D", str(data), "-U", "postgres", f"--pwfile={password_file}"]
        create += ["--auth=scram-sha-256", "--encoding=UTF8", "--no-locale", "--no-sync"]
        created = subprocess.run(create, capture_output=True, text=True, **options)
        if created.returncode:
            raise StartError(f"initdb failed:\n{created.stderr}")
        serve = [program("postgres"), "-D", str(data), "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with running([*serve, "-N", "200"], log, stop=signal.SIGQUIT, **options) as process:
            wait_until(logged("ready to accept connections", log), process, log)
            yield f"postgresql://postgres:{password}@127.0.0.1:{port}/postgres"


@contextmanager
def redis() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="react-loop-redis-") as name:
        folder, port, password = Path(name), free_port(), secrets.token_hex(16)
        config, log = folder / "redis.conf", folder / "log"
        config.write_text(f'bind 127.0.0.1\nport {port}\nsave ""\nrequirepass {password}\n')
        with running([program("redis-server"), str(config)], log, cwd=folder) as process:
            wait_until(logged("Ready to accept connections", log), process, log)
            yield f"redis://:{password}@127.0.0.1:{port}/0"
