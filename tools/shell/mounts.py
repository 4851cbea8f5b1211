"""What a sandboxed command sees of the file system."""

from collections.abc import Iterable
from pathlib import Path

from ..workspace import Workspace
from .toolchains import toolchain_paths

ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")
# Folders of their own, since the part of /tmp that leads to the workspace is read-only.
SCRATCH = {"HOME": "/tmp/.home", "TMPDIR": "/tmp/.tmp"}
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store", "gnu/store")
# Not all of /etc, which holds passwords and keys that root can read with no capability.
_ETC = (
    "alternatives", "ld.so.*", "passwd", "group", "nsswitch.conf", "hosts", "localtime", "timezone",
    "os-release", "locale.alias", "mime.types", "magic", "protocols", "services", "terminfo", "fonts",
    "ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "crypto-policies", "python3*", "java*", "perl", "php",
    "R", "texmf", "matplotlibrc", "ImageMagick*", "maven/m2.conf", "maven/logging",
)  # fmt: skip


def system_mounts() -> list[str]:
    options = ["--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"]
    options += ["--tmpfs", "/tmp", "--dir", SCRATCH["HOME"], "--dir", SCRATCH["TMPDIR"]]
    for path in (Path("/", name) for name in _SYSTEM):
        if path.is_symlink():
            options += ["--symlink", str(path.readlink()), str(path)]
        else:
            options += _bind("--ro-bind-try", [path])
    return options + _bind("--ro-bind-try", (path for name in _ETC for path in Path("/etc").glob(name)))


def mounts(workspace: Workspace, protected: Iterable[Path]) -> list[str]:
    """Later mounts cover earlier ones, so the order matters."""
    roots = sorted(workspace.roots)
    system = [Path("/", name) for name in _SYSTEM]
    toolchains: list[Path] = []
    for path in sorted(toolchain_paths(workspace)):
        if not _inside(path, [*system, *roots, *toolchains]):
            toolchains.append(path)
    # Without this, a write beside a workspace under /tmp would seem to work, and vanish.
    sealed = {Path(*root.parts[:3]) for root in roots if root.is_relative_to("/tmp") and len(root.parts) > 3}
    sealed -= {*roots, *toolchains}
    options = system_mounts() + [word for path in sealed for word in ("--tmpfs", str(path))]
    options += _bind("--ro-bind-try", toolchains)
    writable = "--ro-bind" if workspace.read_only else "--bind"
    options += _bind(writable, roots)

    home = workspace.home.resolve()
    hides_home = _inside(home, [*system, *roots, *toolchains]) and not any(
        root.is_relative_to(home) for root in roots
    )
    if hides_home:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A mount point cannot be renamed, so no other folder can take the home's place.
        options += _bind(writable, (path for path in reversed(home.parents) if _inside(path.parent, roots)))
    targets = {path.resolve() for path in protected if path.exists()}
    options += _bind("--ro-bind-try", sorted(path for path in targets if _inside(path, roots)))
    if hides_home:
        options += ["--tmpfs", str(home)]
        sealed.add(home)
    if Path("/") not in roots:
        sealed.add(Path("/"))
    options += [word for path in sealed for word in ("--remount-ro", str(path))]
    return [*options, "--chdir", str(workspace.root)]


def _inside(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)


def _bind(option: str, paths: Iterable[Path]) -> list[str]:
    return [word for path in paths for word in (option, str(path), str(path))]
