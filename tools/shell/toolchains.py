"""The environment of a command, and the folders that its compilers and interpreters need."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from ..workspace import Workspace

_KEPT = r"HOME|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|PYENV_VERSION|RUSTUP_TOOLCHAIN|JAVA_HOME|GOROOT"
_CERTIFICATES = (
    r"SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|PIP_CERT|GIT_SSL_CAINFO"
)
# How this machine reaches the network and its package mirrors.
_NETWORK = (
    rf"(?i){_CERTIFICATES}|(?:https?|all|no)_proxy|(?:PIP|UV)_(?:EXTRA_)?INDEX_URL|UV_DEFAULT_INDEX"
    r"|UV_NATIVE_TLS|PIP_TRUSTED_HOST|NPM_CONFIG_REGISTRY|GOPROXY|HF_ENDPOINT"
)
_FIXED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    # Else git spells a Chinese name in octal, which no other tool takes.
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.quotepath",
    "GIT_CONFIG_VALUE_0": "false",
    "PYTHONUNBUFFERED": "1",
    # Cached bytecode hides an edit that keeps a file's size and is made within the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
}
# Version managers, whose shims need the whole folder: its variable, and its usual place in the home folder.
_MANAGERS = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "RUSTUP_HOME": ".rustup",
    "ASDF_DATA_DIR": ".asdf",
    "VOLTA_HOME": ".volta",
    "MISE_DATA_DIR": ".local/share/mise",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "UV_TOOL_DIR": ".local/share/uv/tools",
    "PIPX_HOME": ".local/share/pipx",
}
# What programs in PREFIX/bin need of PREFIX. Never the whole of it: ~/.cargo holds credentials too.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_WHOLE_PREFIX_SIGNS = ("conda-meta", "Cellar", "pkg/tool", "lib/jvm.cfg", "lib/node_modules/npm")


def environment(workspace: Workspace) -> dict[str, str]:
    """A cleared environment, with the project's virtual environment active."""
    variables = {name: value for name, value in os.environ.items() if re.fullmatch(_KEPT, name)}
    if workspace.allow_network:
        variables |= {name: value for name, value in os.environ.items() if re.fullmatch(_NETWORK, name)}
    variables |= _FIXED | {name: str(folder) for name, folder in _managers().items()}
    variables.setdefault("LANG", "C.UTF-8")
    folders = _path_folders()
    if venv := _project_venv(workspace):
        variables["VIRTUAL_ENV"] = str(venv)
        folders.insert(0, venv / "bin")
    folders += [Path(sys.executable).parent, Path("/usr/bin"), Path("/bin")]
    return variables | {"PATH": os.pathsep.join(map(str, dict.fromkeys(folders)))}


def granted_variables(workspace: Workspace) -> dict[str, str]:
    return {name: os.environ[name] for name in workspace.env if name in os.environ}


def toolchain_paths(workspace: Workspace) -> set[Path]:
    """Paths to show read-only. None of them is, or holds, the user's home folder or the workspace."""
    paths = set(_managers().values())
    if workspace.allow_network:
        named = (Path(value) for name, value in os.environ.items() if re.fullmatch(_CERTIFICATES, name))
        paths.update(
            path for path in named if path.is_absolute() and not path.is_relative_to("/etc/ssl/certs")
        )
    for folder in [*_path_folders(), Path(sys.executable).parent]:
        # A command can plant links in the workspace, so those are never followed out of it.
        if not any(folder.is_relative_to(root) for root in workspace.roots):
            paths |= {folder, *_installation(folder), *_installation(folder.resolve())}
    for venv in {_project_venv(workspace), Path(sys.prefix), *(folder.parent for folder in _path_folders())}:
        if venv and os.path.isfile(venv / "pyvenv.cfg"):
            paths.update(_python_behind(venv, workspace))
    private = [Path.home(), Path.home().resolve(), Path("/tmp"), *workspace.roots]
    return {
        path
        for path in paths
        if os.path.exists(path) and not any(own.is_relative_to(path) for own in private)
    }


def _path_folders() -> list[Path]:
    entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return [Path(os.path.normpath(entry)) for entry in entries if os.path.isabs(entry)]


def _managers() -> dict[str, Path]:
    folders = {name: Path(os.environ.get(name) or Path.home() / usual) for name, usual in _MANAGERS.items()}
    return {
        name: folder for name, folder in folders.items() if folder.is_absolute() and os.path.isdir(folder)
    }


def _project_venv(workspace: Workspace) -> Path | None:
    candidates = [workspace.root / name for name in (".venv", "venv", "env", ".env")]
    if active := os.environ.get("VIRTUAL_ENV"):
        candidates.append(Path(active).absolute())
    return next((venv for venv in candidates if os.path.isfile(venv / "pyvenv.cfg")), None)


def _installation(folder: Path) -> list[Path]:
    prefix = folder.parent
    if folder.name != "bin" or prefix in (Path.home(), Path("/")):
        return []
    if prefix.name != ".local" and any(os.path.exists(prefix / sign) for sign in _WHOLE_PREFIX_SIGNS):
        return [prefix]
    return [prefix / part for part in _PREFIX_PARTS]


def _python_behind(venv: Path, workspace: Workspace) -> Iterator[Path]:
    """The installation that a virtual environment links to.

    The workspace's own files choose it, so it is shown only if it really is a Python outside the workspace.
    """

    def is_outside(path: Path) -> bool:
        return not any(
            step.is_relative_to(root) for root in workspace.roots for step in (path, path.resolve())
        )

    real = venv.resolve()
    if is_outside(real) and os.path.isfile(real / "pyvenv.cfg"):
        yield from _installation(real / "bin")
    link = real / "bin" / "python"
    for _ in range(8):
        if not os.path.islink(link):
            return
        link = Path(os.path.normpath(link.parent / link.readlink()))
        prefix = link.parent.parent
        if os.path.isfile(link) and is_outside(prefix) and any(prefix.glob("lib*/p*[0-9t]/os.py")):
            yield from _installation(link.parent) + _installation(link.parent.resolve())
