"""Teaches a thread's secrets the values in a workspace's .env files, before any tool can reveal them."""

import io
from contextlib import suppress
from pathlib import Path

from dotenv.parser import parse_stream

from ..rules.secrets.thread import Secrets
from ..state.charset import decode
from .workspace import Workspace, is_protected_name

_LARGEST_BYTES = 1_000_000


def learn_env_files(workspace: Workspace, secrets: Secrets) -> None:
    """Those at the top of the workspace. Deeper ones are learnt when a tool meets them."""
    for root in workspace.roots:
        for path in root.glob(".env*"):
            if is_protected_name(path.name):
                learn_env_file(path, secrets)


def learn_env_file(path: Path, secrets: Secrets) -> None:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LARGEST_BYTES:
            lines = parse_stream(io.StringIO(decode(path.read_bytes()).text))
            secrets.learn_settings({line.key: line.value for line in lines if line.key}, private=True)
