import errno
import hashlib
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

pytest.importorskip("gguf", reason='needs the extra "local"')

from huggingface_hub import constants

from react_loop import ModelError, SettingsError
from react_loop.models.local import convert, weights
from react_loop.models.local.chat import load_local_model
from react_loop.models.local.weights import DEFAULT_FILE, DEFAULT_REPO, SOURCE_REPO, find_weights
from support.tiny_model import checkpoint_files


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on loopback that has the default's source and refuses whatever else is not in `files`."""
    files = {f"/{SOURCE_REPO}/resolve/main/{name}": data for name, data in checkpoint_files().items()}
    requests = []
    state = SimpleNamespace(files=files, requests=requests, status=403)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            data = files.get(self.path, b"")
            self.send_response(200 if data else state.status)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    yield state
    server.shutdown()
    server.server_close()


def test_the_default_is_downloaded_once(hub):
    hub.files[f"/{DEFAULT_REPO}/resolve/main/{DEFAULT_FILE}"] = b"GGUF default"
    assert find_weights("local").read_bytes() == b"GGUF default"
    hub.requests.clear()
    assert find_weights("local").name == DEFAULT_FILE
    assert hub.requests == []


def test_a_refused_file_is_built_from_the_same_models_weights_once(hub, capsys):
    path = find_weights("local")
    assert path.read_bytes().startswith(b"GGUF")
    printed = capsys.readouterr()
    assert "403" in printed.err and SOURCE_REPO in printed.err and not printed.out
    hub.requests.clear()
    assert find_weights("local") == find_weights(f"local:{SOURCE_REPO}") == path
    assert hub.requests == []


def test_a_passing_failure_of_the_hub_downloads_nothing_else(hub):
    hub.status = 503
    with pytest.raises(ModelError, match="503"):
        find_weights("local")
    assert not any(SOURCE_REPO in path for path in hub.requests)


def test_a_large_download_shows_its_size_progress_and_time_left(hub, capsys, monkeypatch):
    monkeypatch.setattr(weights, "_WORTH_A_NOTE_BYTES", 1000)
    hub.files[f"/{DEFAULT_REPO}/resolve/main/{DEFAULT_FILE}"] = b"GGUF" * 500
    find_weights("local")
    assert re.search(r"100%.*2.00k/2.00k \[\d\d:\d\d<00:00", capsys.readouterr().err)


def test_smollm3_is_converted_from_shards_with_its_added_tokens(hub):
    pytest.importorskip("xllamacpp")
    repo = SOURCE_REPO
    hub.files |= {f"/{repo}/resolve/main/{name}": data for name, data in checkpoint_files("smollm3").items()}
    model = load_local_model(f"local:{repo}")
    assert model.server.call("/tokenize", {"content": "<think>th"})["tokens"] == [259, 258]
    assert model.invoke("Hello", max_tokens=2).usage_metadata["output_tokens"] > 0


def test_two_starts_at_once_convert_once(hub, capsys):
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(find_weights, [f"local:{SOURCE_REPO}"] * 2))) == 1
    assert capsys.readouterr().err.count("Converting") == 1


def test_a_repository_that_was_downloaded_needs_no_hub(hub):
    hub.files["/org/repo/resolve/main/m-Q8_0.gguf"] = b"GGUF own"
    path = find_weights("local:org/repo/m-Q8_0.gguf")
    hub.requests.clear()
    assert find_weights("local:org/repo") == path
    assert hub.requests == []


def test_no_network_names_the_cures(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"cannot be reached(?s:.*)HF_ENDPOINT.*local:PATH\.gguf"):
        find_weights("local")


def test_a_disk_that_fills_up_leaves_no_half_model(hub, monkeypatch):
    def fill_up(sources, target):
        target.write_bytes(b"GGUF half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(convert, "convert", fill_up)
        with pytest.raises(ModelError, match=r"No space left.*Free some space"):
            find_weights("local")
    assert {path.suffix for path in weights.cache_folder().iterdir()} <= {".lock"}
    assert find_weights("local").stat().st_size > 1000


@pytest.mark.parametrize("name", ["gone.gguf", "models/gone.gguf", "/no/such/m.gguf", "./a/b/m.gguf", "qwen"])
def test_a_mistyped_path_is_not_sent_to_the_hub(hub, name):
    with pytest.raises(SettingsError, match="There is no model file"):
        find_weights(f"local:{name}")
    assert hub.requests == []


def test_a_file_of_another_format_is_refused(tmp_path):
    (tmp_path / "m.gguf").write_text("<html>")
    with pytest.raises(SettingsError, match="not a GGUF file"):
        find_weights(f"local:{tmp_path / 'm.gguf'}")
