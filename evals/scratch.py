"""The throwaway folder that one task runs in."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

MAX_NAME_BYTES = 255
_TITLE_CHARS = 60  # four bytes each still leave room for a number and the extension


def check_file_names(names: Iterable[str]) -> None:
    """Raise ValueError unless each name is a file of its own inside the workspace."""
    files: set[tuple[str, ...]] = set()
    folders: set[tuple[str, ...]] = set()
    for name in names:
        path = PureWindowsPath(name)  # it reads both kinds of slash, and drives
        if path.anchor or ".." in path.parts:
            raise ValueError(f'the file "{name}" is outside the workspace. Use a relative name without ".."')
        too_long = any(len(part.encode()) > MAX_NAME_BYTES for part in path.parts)
        if not path.parts or "\0" in name or name.endswith(("/", "\\")) or too_long:
            raise ValueError(f'"{name}" cannot name a file. Use a name such as "notes/a.txt"')
        parents = {parent.parts for parent in path.parents}
        if path.parts in files or path.parts in folders or parents & files:
            raise ValueError(f'"{name}" clashes with another file or its folder. Rename one')
        files.add(path.parts)
        folders |= parents


@contextmanager
def scratch_workspace(files: Mapping[str, str], documents: Iterable[tuple[str, str]] = ()) -> Iterator[Path]:
    """A folder holding the files, and a text file for each (title, text). Its parent is scratch too."""
    with TemporaryDirectory(prefix="react-loop-eval-", ignore_cleanup_errors=True) as scratch:
        workspace = Path(scratch).resolve() / "workspace"
        workspace.mkdir()
        for name, text in files.items():
            path = workspace.joinpath(*PureWindowsPath(name).parts)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        for title, text in documents:
            _free_path(workspace, title).write_bytes(f"{title}\n{text}\n".encode())
        yield workspace


def _free_path(workspace: Path, title: str) -> Path:
    stem = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", title)[:_TITLE_CHARS].strip(". ") or "document"
    paths = (workspace / (f"{stem} {n}.txt" if n > 1 else f"{stem}.txt") for n in count(1))
    return next(path for path in paths if not path.exists())
