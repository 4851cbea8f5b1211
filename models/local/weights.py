"""Find a model's GGUF file, downloading and converting it the first time."""

import errno
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    list_repo_files,
    try_to_load_from_cache,
)
from huggingface_hub.utils.tqdm import tqdm

from ...state.errors import ModelError, SettingsError

DEFAULT_REPO = "ggml-org/SmolLM3-3B-GGUF"
DEFAULT_FILE = "SmolLM3-Q8_0.gguf"
SOURCE_REPO = "HuggingFaceTB/SmolLM3-3B"
_CONVERTIBLE = re.compile(r"HuggingFaceTB/(?:SmolLM2-[\d.]+[MB]-Instruct|SmolLM3-3B)")
_CONVERSION_VERSION = 1  # raise it to have converted files rebuilt
_HUB_TIMEOUT_S = 5
_PREFERRED_QUANTIZATIONS = ("q4_k_m", "q5_k_m", "q8_0", "q4_0")
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:/(.+\.gguf))?", re.IGNORECASE)
_SHARD = re.compile(r"-\d{5}-of-\d{5}\.gguf$")
_WORTH_A_NOTE_BYTES = 50_000_000
_OTHER_WAYS = "use a file that you have with `--model local:PATH.gguf`, or set REACT_BASE_URL to an endpoint"


class Unavailable(ModelError):
    """The hub refused a file, or could not be reached."""


class _Progress(tqdm):  # type: ignore[misc,unused-ignore]
    """Size, progress and time left of a large file. The hub's own bar stays silent in a log."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options["disable"] = (options.get("total") or 0) <= _WORTH_A_NOTE_BYTES
        options["mininterval"] = 0.2 if sys.stderr.isatty() else 15
        super().__init__(*args, **options)  # type: ignore[no-untyped-call,unused-ignore]


def cache_folder() -> Path:
    """Beside the hub's own cache, so that every REACT_HOME shares it."""
    return Path(constants.HF_ASSETS_CACHE).expanduser() / "react-loop"


def find_weights(name: str) -> Path:
    """`name` is "local", "local:PATH.gguf" or "local:org/repo[/file.gguf]"."""
    wanted = name.removeprefix("local").removeprefix(":").strip()
    try:
        return _named(wanted) if wanted else _default()
    except OSError as error:
        cure = "Free some space" if error.errno == errno.ENOSPC else "Check the folder's permissions"
        raise ModelError(
            f"Cannot read or store the model: {error}. {cure}, or set HF_HOME to another folder."
        ) from error


def _default() -> Path:
    """The published file or, if the hub refuses that, the same weights converted here."""
    if _converted_file(SOURCE_REPO).is_file():
        return _converted_file(SOURCE_REPO)
    try:
        return _download(DEFAULT_REPO, DEFAULT_FILE)
    except Unavailable as failure:
        error = failure.__cause__
        if not _is_refusal(error):  # what a second try may mend is no reason for a larger download
            raise
        _note(f"{DEFAULT_REPO} is unavailable ({_reason(error)}). Building it from {SOURCE_REPO}.")
        return _converted(SOURCE_REPO)


def _named(wanted: str) -> Path:
    path = Path(wanted).expanduser()
    if path.is_file():
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise SettingsError(f"{path} is not a GGUF file. Name a model in llama.cpp's GGUF format.")
        return path.absolute()
    if _CONVERTIBLE.fullmatch(wanted):
        return _converted(wanted)
    match = _HUB_NAME.fullmatch(wanted)
    # A mistyped path must not be sent to the hub as a name.
    if not match or match[1].lower().endswith(".gguf") or path.parent.is_dir():
        raise SettingsError(
            f"There is no model file {path}. Write local:PATH.gguf for a file, "
            "or local:org/repo[/file.gguf] for one on Hugging Face."
        )
    if _SHARD.search(wanted):
        raise SettingsError(f"{wanted} is one part of a split model. Download all parts and name the first.")
    return _download(match[1], match[2] or _choose_file(match[1]))


def _choose_file(repo: str) -> str:
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots")
    files = _whole_models([path.name for path in snapshots.glob("*/*.gguf")])
    try:
        files = files or _whole_models(list_repo_files(repo))
    except Exception as error:
        raise _unavailable(repo, error) from error
    if not files:
        raise SettingsError(f"{repo} holds no single-file GGUF model. Name a repository that does.")
    preferred = [file for kind in _PREFERRED_QUANTIZATIONS for file in files if kind in file.lower()]
    return (preferred or files)[0]


def _whole_models(files: list[str]) -> list[str]:
    return sorted(f for f in files if f.endswith(".gguf") and not _SHARD.search(f) and "mmproj" not in f)


def _converted_file(repo: str) -> Path:
    return cache_folder() / f"{repo.partition('/')[2]}-Q8_0.v{_CONVERSION_VERSION}.gguf"


def _converted(repo: str) -> Path:
    target = _converted_file(repo)
    if target.is_file():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        _note("Waiting for another process that is preparing the model.")
        lock.acquire()
    try:
        if not target.is_file():
            _build(repo, target)
    finally:
        lock.release()
    return target


def _build(repo: str, target: Path) -> None:
    from .convert import convert, gather

    sources = gather(lambda name: _download(repo, name))
    size = sum(path.stat().st_size for path in sources.values()) * 17 // 32  # 8.5 bits for each 16
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    _require_space(target.parent, size)
    _note(f"Converting it to GGUF ({size / 1e9:.1f} GB), once, in {target.parent}.")
    try:
        convert(sources, partial)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except (ValueError, KeyError) as error:
        raise ModelError(
            f"Cannot convert {repo}: {error}. Remove it from {constants.HF_HUB_CACHE} and try again."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def _download(repo: str, file: str) -> Path:
    """The hub's client locks, and renames a file into place only when it is whole."""
    if cached := _cached(repo, file):
        return cached
    try:
        size = get_hf_file_metadata(hf_hub_url(repo, file), timeout=_HUB_TIMEOUT_S).size or 0
        _require_space(Path(constants.HF_HUB_CACHE), size)
        if size > _WORTH_A_NOTE_BYTES:
            _note(f"Downloading {repo}/{file} ({size / 1e9:.1f} GB), once, to {constants.HF_HUB_CACHE}.")
        return Path(str(hf_hub_download(repo, file, tqdm_class=_Progress)))
    except Exception as error:  # the client's transports share no base class
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EACCES, errno.EROFS):
            raise
        raise _unavailable(repo, error) from error


def _cached(repo: str, file: str) -> Path | None:
    found = try_to_load_from_cache(repo, file)
    return Path(found) if isinstance(found, str) else None


def _require_space(folder: Path, size: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(folder).free) < size:
        raise OSError(
            errno.ENOSPC, f"it needs {size / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free"
        )


def _unavailable(repo: str, error: Exception) -> Unavailable:
    cure = "Try again, check the network or set HF_ENDPOINT to a mirror"
    if _is_refusal(error):
        cure = "Check the name and your HF_TOKEN"
    return Unavailable(f"Cannot download {repo}: {_reason(error)}. {cure}; or {_OTHER_WAYS}.")


def _is_refusal(error: BaseException | None) -> bool:
    return isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (401, 403, 404)


def _reason(error: BaseException | None) -> str:
    if isinstance(error, errors.HfHubHTTPError):
        return f"the hub answered {error.response.status_code}"
    return f"the hub cannot be reached: {error}"


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
