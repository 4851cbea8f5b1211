"""The folder that the built-in tools work in, and what they may do there."""

from dataclasses import dataclass, field
from pathlib import Path

from ..state.errors import SettingsError
from ..state.settings import default_home
from .base import ToolFailure

PROTECTED_NAMES = (".git", ".env")


@dataclass(frozen=True)
class Workspace:
    """Paths mean the same to every tool and to the shell: relative to `root`, or real absolute paths."""

    root: Path
    extra_roots: tuple[Path, ...] = ()  # other folders that the user added
    read_only: bool = False
    yes: bool = False  # writes and sandboxed commands need no approval
    allow_protected: bool = False  # .git and .env may be written
    home: Path = field(default_factory=default_home)  # indexes and undo data live here

    def __post_init__(self) -> None:
        root, *extra = (Path(folder).expanduser().resolve() for folder in (self.root, *self.extra_roots))
        for folder in (root, *extra):
            if not folder.is_dir():
                raise SettingsError(f"The workspace {folder} is not a folder. Name one that exists.")
        object.__setattr__(self, "root", root)
        object.__setattr__(self, "extra_roots", tuple(extra))

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.root, *self.extra_roots)

    def resolve(self, path: str, *, write: bool = False) -> Path:
        """The real path, after `..` and symlinks, or a refusal."""
        real = (self.root / path).resolve()
        base = next((root for root in self.roots if real.is_relative_to(root)), None)
        if base is None:
            raise ToolFailure(f"Permission denied: {path} is outside the workspace.", "permission")
        if write and not self.allow_protected and set(real.relative_to(base).parts) & set(PROTECTED_NAMES):
            raise ToolFailure(f"Permission denied: {path} is protected and stays read-only.", "permission")
        return real

    def display(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)
