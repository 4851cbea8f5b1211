"""From the name that a model gives to the file that it means."""

import errno
import os
import unicodedata
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from pathlib import Path, PurePath

from ...rules.text import fold
from ..base import ToolFailure
from ..workspace import Workspace, for_system, shown_name
from .walk import walk

_MOST_COMPARED = 20_000
_MOST_NAMED = 3


def locate(workspace: Workspace, path: str, *, write: bool = False) -> Path:
    """Resolve `path`, or the one existing file whose name looks the same on screen."""
    real = workspace.resolve(path, write=write)
    if not os.path.lexists(real):
        slashed = path.strip().replace("\\", "/").removeprefix("/" if path.startswith("\\") else "")
        for spelling in dict.fromkeys((path, slashed)):
            other = workspace.resolve(_as_stored(workspace, spelling), write=write)
            if os.path.lexists(other):
                return other
        # A new file goes into the folder that is there, not into a twin of it.
        return workspace.resolve(_as_stored(workspace, path), write=write)
    return real


def existing(workspace: Workspace, path: str) -> Path:
    """`locate`, or a refusal that names the nearest files."""
    real = locate(workspace, path)
    try:
        real.stat()
    except FileNotFoundError:
        nearest = _nearest(workspace, workspace.display(real))
        hint = f". Did you mean {' or '.join(nearest)}?" if nearest else ""
        raise ToolFailure(f"{os.strerror(errno.ENOENT)}: {path}{hint}", "not_found") from None
    except OSError:
        pass  # whoever opens it reports that
    return real


def sizes_by_name(workspace: Workspace) -> dict[str, int]:
    """The workspace's files, without what is ignored or installed."""
    sizes = {}
    for name, entry in islice(
        (file for root in workspace.roots for file in walk(workspace, root)), _MOST_COMPARED
    ):
        with suppress(OSError):
            sizes[name] = entry.stat().st_size
    return sizes


def on_screen(name: str) -> str:
    """A name without the differences that cannot be seen."""
    if name.isascii():
        return name
    visible = (char for char in shown_name(name) if unicodedata.category(char) != "Cf")
    spaced = "".join(" " if char.isspace() else char for char in visible)
    return unicodedata.normalize("NFC", spaced)


def _as_stored(workspace: Workspace, path: str) -> str:
    found = Path()
    for part in Path(path).parts:
        folder = workspace.root / found
        spellings = [for_system(part)]
        # An archive from Chinese Windows unpacks to names in GBK, which the shell's output shows as Chinese.
        with suppress(UnicodeError):
            spellings.append(os.fsdecode(part.encode("gbk")))
        stored = [name for name in spellings if os.path.lexists(folder / name)][:1]
        if not stored:
            with suppress(OSError):
                wanted = on_screen(part)
                stored = [name for name in os.listdir(folder) if on_screen(name) == wanted]
        found /= stored[0] if len(stored) == 1 else part
    return str(found)


def _nearest(workspace: Workspace, path: str) -> list[str]:
    """The same name in another folder; else with another ending; else spelt nearly alike."""
    files = (name for root in workspace.roots for name, _ in walk(workspace, root, ignore=False))
    names = list(islice(files, _MOST_COMPARED))
    folders = dict.fromkeys(f"{name.rpartition('/')[0]}/" for name in names if "/" in name)
    by_name: dict[str, list[str]] = {}
    for name in [*names, *folders]:
        by_name.setdefault(_loosely(name.rstrip("/").rpartition("/")[2]), []).append(name)
    wanted = _loosely(PurePath(path).name)
    stem = os.path.splitext(wanted)[0]
    close = [wanted] if wanted in by_name else [key for key in by_name if os.path.splitext(key)[0] == stem]
    close = close or get_close_matches(wanted, by_name, _MOST_NAMED, 0.8)
    close = close or [key for key in by_name if len(stem.encode()) > 3 and stem in key]
    found = [name for key in close for name in by_name[key]]
    return get_close_matches(path, found[:200], _MOST_NAMED, 0)


def _loosely(name: str) -> str:
    return "".join(fold(on_screen(name)).split())
