"""What a sandboxed command sees of the file system."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..workspace import Workspace

ISOLATION = ("--unshare-all", "--cap-drop", "ALL")
# Where a command can write beside the workspace, and the folder of the scratch space that keeps it.
SCRATCH = {Path("/tmp"): "tmp", Path("/var/tmp"): "var", Path("/dev/shm"): "shm"}
# The home folder is read-only, so what programs keep there goes to the scratch space.
SCRATCH_VARIABLES = {
    "TMPDIR": "/var/tmp",
    "XDG_CACHE_HOME": "/var/tmp/.cache",
    "XDG_DATA_HOME": "/var/tmp/.data",
    "XDG_STATE_HOME": "/var/tmp/.state",
    "npm_config_cache": "/var/tmp/.npm",
    "CARGO_HOME": "/var/tmp/.cargo",
    "GOPATH": "/var/tmp/.go",
    "GRADLE_USER_HOME": "/var/tmp/.gradle",
    "MAVEN_OPTS": "-Dmaven.repo.local=/var/tmp/.m2",
    "DOTNET_CLI_HOME": "/var/tmp",
    "MPLCONFIGDIR": "/var/tmp/.matplotlib",
    "IPYTHONDIR": "/var/tmp/.ipython",
}
_SYSTEM = [
    Path("/", name)
    for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store", "gnu/store")
]
# Not all of /etc, which holds passwords and keys that root can read with no capability.
_ETC = (
    "alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "hosts", "localtime", "timezone",
    "os-release", "locale.alias", "mime.types", "magic", "protocols", "services", "terminfo", "fonts",
    "ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs", "ca-certificates", "crypto-policies",
    "python3*", "java*", "perl", "php", "R", "texmf", "matplotlibrc", "ImageMagick*", "maven/m2.conf",
    "maven/logging",
)  # fmt: skip


@dataclass
class View:
    workspace: Workspace
    scratch: Path | None = None  # without one, /tmp is thrown away: only for a command that writes nothing
    shown: list[Path] = field(default_factory=list)  # read-only, outside the workspace
    writable: list[Path] = field(default_factory=list)  # .git folders
    frozen: list[Path] = field(default_factory=list)  # read-only, inside something writable
    stand_ins: dict[Path, Path] = field(default_factory=dict)  # a path, and the file that is shown there
    in_tmp_before: set[Path] = field(default_factory=set)

    def options(self) -> list[str]:
        """For bubblewrap. Later mounts cover earlier ones, so the order matters."""
        workspace, user = self.workspace, Path.home()
        roots = sorted(workspace.roots)
        shown = _outermost(path for path in self.shown if not inside(path, [*_SYSTEM, *roots]))
        # Without this, a write beside a workspace or into a home under /tmp would go to the scratch space.
        sealed = {top for top in self.tops() if top.is_dir() and not inside(top, [*roots, *shown])}
        options = system_mounts() + self._scratch_options()
        options += _each("--tmpfs", sealed) + _each("--dir", filter(os.path.isdir, [user]))
        options += _bind("--ro-bind-try", shown)
        mode = "--ro-bind" if workspace.read_only else "--bind"
        options += _bind(mode, [*roots, *self.writable])

        home = workspace.home
        hides_home = inside(home, [*_SYSTEM, *roots, *shown]) and not _holds(home, roots)
        if hides_home:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A mount point cannot be renamed, so no other folder can take the home's place.
            options += _bind(mode, (path for path in reversed(home.parents) if inside(path.parent, roots)))
        options += _bind("--ro-bind-try", sorted(self.frozen))
        for path, stand_in in self.stand_ins.items():
            options += ["--ro-bind", str(stand_in), str(path)]
        if hides_home:
            options += ["--tmpfs", str(home)]
            sealed.add(home)
        if Path("/") not in roots:
            sealed |= {Path("/"), Path("/dev")}
        return [*options, *_each("--remount-ro", sealed), "--chdir", str(workspace.root)]

    def hides(self, path: Path) -> bool:
        """Whether the path is there on the machine, but out of the command's sight in whole or in part."""
        if not os.path.exists(path):
            return False
        named, real = Path(os.path.normpath(path)), Path(os.path.realpath(path))
        roots, home = self.workspace.roots, self.workspace.home
        if inside(real, roots):
            return real.is_relative_to(home) and not _holds(home, roots)
        seen = [*_SYSTEM, *_etc(), *self.shown, *self.writable, *self.stand_ins, Path("/proc"), Path("/dev")]
        if inside(named, seen) or inside(real, seen):
            return False
        kept = self.kept_at(named)
        return not (kept and kept.exists()) or inside(named, self.tops()) or named in SCRATCH

    def leads_in(self, path: Path) -> bool:
        """Whether the sandbox has this folder, if only as the way to something that it shows."""
        return _holds(Path(os.path.realpath(path)), [*self._anchors(), *_etc(), *SCRATCH])

    def tops(self) -> set[Path]:
        """The entries of /tmp that lead to the machine's own files: /tmp/a for a workspace /tmp/a/b."""
        steps = (step for path in self._anchors() for step in (path, *path.parents))
        return {step for step in steps if step.parent in SCRATCH}

    def kept_at(self, path: Path) -> Path | None:
        """Where a path of the sandbox's /tmp is on the machine."""
        for place, name in SCRATCH.items():
            if self.scratch and path.is_relative_to(place):
                return self.scratch / name / path.relative_to(place)
        return None

    def in_tmp(self) -> set[Path]:
        """What commands have left at the top of the sandbox's own /tmp."""
        folder = self.kept_at(Path("/tmp"))
        names = os.listdir(folder) if folder and os.access(folder, os.R_OK) else []
        return {Path("/tmp", name) for name in names} - self.tops()

    def _anchors(self) -> list[Path]:
        return [*self.workspace.roots, *self.shown, *self.writable, Path.home()]

    def _scratch_options(self) -> list[str]:
        if self.scratch is None:
            return _each("--tmpfs", SCRATCH)
        for name in SCRATCH.values():
            (self.scratch / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        for top in self.tops():
            mount_point = self.kept_at(top)
            if mount_point and mount_point.is_symlink():  # it would lead the mount elsewhere
                mount_point.unlink()
        return [word for place in SCRATCH for word in ("--bind", str(self.kept_at(place)), str(place))]


def system_mounts() -> list[str]:
    options = ["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"]
    for path in _SYSTEM:
        if path.is_symlink():
            options += ["--symlink", str(path.readlink()), str(path)]
        else:
            options += _bind("--ro-bind-try", [path])
    return options + _bind("--ro-bind-try", _etc())


def inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _etc() -> list[Path]:
    return [path for name in _ETC for path in Path("/etc").glob(name)]


def _holds(folder: Path, paths: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for path in paths)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths):
        if not inside(path, kept):
            kept.append(path)
    return kept


def _bind(option: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (option, str(path), str(path))]


def _each(option: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (option, str(path))]
