"""Learns the secrets in the files that a command names. `cut` would print them without their labels."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from ...rules.secrets.thread import Secrets
from ...state.charset import decode
from ..base import ToolFailure
from ..workspace import Workspace

_MOST_WORDS, _MOST_FILES, _MOST_BYTES = 200, 100, 4_000_000
_WORD = r"""'([^'\s][^'\n]*)'|"([^"\s][^"\n]*)"|([^\s|;&<>()='"`]+)"""


def learn_named_files(command: str, workspace: Workspace, secrets: Secrets) -> None:
    room = _MOST_BYTES
    for path in islice(_named(command, workspace), _MOST_FILES):
        with suppress(OSError), path.open("rb") as file:
            data = file.read(room)
            room -= len(data)
            if not (decoded := decode(data)).is_binary:
                secrets.learn(decoded.text)


def _named(command: str, workspace: Workspace) -> Iterator[Path]:
    folder, previous = workspace.root, ""
    for found in islice(re.finditer(_WORD, command), _MOST_WORDS):
        word = found[found.lastindex or 0]
        with suppress(OSError, ValueError, ToolFailure):
            if previous == "cd":
                folder = workspace.resolve(str(folder / word))
            for name in islice(glob.iglob(word, root_dir=folder), _MOST_FILES):
                if (path := workspace.resolve(str(folder / name))).is_file():
                    yield path
        previous = word
