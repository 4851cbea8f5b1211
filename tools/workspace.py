"""The folder that the built-in tools work in, and what they may do there."""

import errno
import os
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..state.errors import SettingsError
from ..state.settings import default_home
from .base import ToolFailure

_PROTECTED = re.compile(r"\.git|git~1|\.env(\..+)?", re.DOTALL)
# A byte that is not UTF-8, as `shown_name` spells it, or as a checkpoint does.
_SPELT_BYTE = re.compile(r"\\(?:x|udc)([89a-f][0-9a-f])")
_TEMPLATES = (".example", ".sample", ".template", ".dist")


@dataclass(frozen=True)
class Workspace:
    """Paths mean the same to every tool and to the shell: relative to `root`, or real absolute paths."""

    root: Path
    extra_roots: tuple[Path, ...] = ()  # other folders that the user added
    read_only: bool = False
    yes: bool = False  # writes and sandboxed commands need no approval
    allow_protected: bool = False  # .git and .env may be written
    home: Path = field(default_factory=default_home)  # indexes and undo data live here
    allow_network: bool = False  # sandboxed commands may connect
    allow_git: bool = False  # commands may write to .git, apart from its hooks and config
    env: tuple[str, ...] = ()  # names of the variables that commands get; their values are secrets

    def __post_init__(self) -> None:
        home, root, *extra = (
            Path(os.path.realpath(_unspelt(Path(), os.path.expanduser(folder))))
            for folder in (self.home, self.root, *self.extra_roots)
        )
        for folder in (root, *extra):
            if not os.path.isdir(folder):
                raise SettingsError(f"The workspace {folder} is not a folder. Name one that exists.")
            if folder == home:
                raise SettingsError(
                    f"The workspace {folder} is also where runs are stored. Set REACT_HOME to another folder."
                )
        object.__setattr__(self, "env", _variable_names(self.env))
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "extra_roots", tuple(extra))
        object.__setattr__(self, "home", home)

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.root, *self.extra_roots)

    def resolve(self, path: str, *, write: bool = False) -> Path:
        """The real path, after `..` and symlinks, or a refusal."""
        is_in_home = path.partition("/")[0] == "~"
        named = _unspelt(self.root, os.path.expanduser(path) if is_in_home else path)
        real = _follow(named, path)
        base = self._base(real)
        if base is None:
            cure = "Use a path inside it, unless the user adds that folder (--add-dir)."
            if named.is_relative_to("/tmp"):
                cure += " A sandboxed command has a /tmp of its own, which only commands can read and write."
            raise ToolFailure(f"Permission denied: {path} is outside the workspace. {cure}", "permission")
        if _is_within(real, self.home) and not base.is_relative_to(self.home):
            raise ToolFailure(f"Permission denied: {path} is in react-loop's own data folder.", "permission")
        if write and self.read_only:
            raise ToolFailure(f"Permission denied: {path} is in a read-only workspace.", "permission")
        if write and not self.allow_protected and self.is_protected(named):
            raise ToolFailure(f"Permission denied: {path} is protected and stays read-only.", "permission")
        return real

    def is_protected(self, path: Path) -> bool:
        """Whether `path` is or lies in a `.git` or `.env`, by its name or through a symlink.

        This does not look at `allow_protected`.
        """
        named, real = Path(os.path.normpath(self.root / path)), Path(os.path.realpath(self.root / path))
        for candidate in (named, real):
            base = self._base(candidate)
            if base and any(map(is_protected_name, candidate.relative_to(base).parts)):
                return True
        # `.env -> config/dev` makes config/dev the settings file, under whichever name it is written.
        links = (self.root / name for name in (".git", ".env"))
        return any(os.path.islink(link) and _is_within(real, Path(os.path.realpath(link))) for link in links)

    def display(self, path: Path) -> str:
        if path.is_relative_to(self.root):
            return shown_name(path.relative_to(self.root).as_posix())
        return shown_name(str(path))

    def _base(self, path: Path) -> Path | None:
        """The innermost root that holds `path`."""
        holders = [root for root in self.roots if path.is_relative_to(root)]
        return max(holders, key=lambda root: len(root.parts), default=None)


def _variable_names(given: tuple[str, ...] | str) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))
    for name in names:
        if "=" in name:
            name = name.partition("=")[0]
            raise SettingsError(f"--env takes a name, not a value. Export {name}, then pass --env {name}.")
        if name not in os.environ:
            raise SettingsError(f"--env names {name}, which is not set. Export it first.")
    return names


def shown_name(name: str) -> str:
    r"""A name as text, with `\xNN` for each byte that is not UTF-8. `Workspace.resolve` reads that back."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def for_system(text: str) -> str:
    """`text` in a form that the system takes: as UTF-8, where the locale's own encoding cannot spell it."""
    try:
        return os.fsdecode(os.fsencode(text))
    except UnicodeEncodeError:
        with suppress(UnicodeEncodeError):
            return os.fsdecode(text.encode(errors="surrogateescape"))
        return text


def _unspelt(folder: Path, path: str) -> Path:
    literal = folder / for_system(path)
    if os.name != "posix" or not _SPELT_BYTE.search(path) or os.path.lexists(literal):
        return literal
    return folder / for_system(_SPELT_BYTE.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), path))


def _follow(named: Path, path: str) -> Path:
    try:
        real = Path(os.path.realpath(named))
    except ValueError:
        raise ToolFailure(f"Invalid path: {path!r} has a character that no file name can have.") from None
    # At a symlink loop, realpath gives up and leaves the links in the rest of the path unresolved.
    if any(os.path.islink(part) for part in (real, *real.parents)):
        raise ToolFailure(f"{os.strerror(errno.ELOOP)}: {path}")
    return real


def _fold(name: str) -> str:
    """A name as the most lenient file system reads it: macOS and Windows ignore all of these differences."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return unicodedata.normalize("NFC", visible).casefold().split(":")[0].rstrip(". ")


def is_protected_name(name: str) -> bool:
    name = _fold(name)
    return bool(_PROTECTED.fullmatch(name)) and not name.endswith(_TEMPLATES)


def _is_within(path: Path, folder: Path) -> bool:
    head = path.parts[: len(folder.parts)]
    return list(map(_fold, head)) == list(map(_fold, folder.parts))
