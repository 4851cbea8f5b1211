"""A real Ollama server with SmolLM2-135M. The model is too small to reason: these test the wire."""

import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest
from langchain_core.messages import HumanMessage

from react_loop import ModelError
from react_loop.cli.main import main
from react_loop.models.client import ContextOverflow, ToolsRefused
from react_loop.models.messages import ending_of
from react_loop.models.resolve import resolve_model
from react_loop.state.settings import Settings
from support.client import LOOKUP, Caller

pytestmark = [pytest.mark.model, pytest.mark.skipif(not shutil.which("ollama"), reason="needs ollama")]
QUESTION = [HumanMessage("What is the capital of France?")]


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    from react_loop.models.local.weights import find_weights

    folder = tmp_path_factory.mktemp("ollama")
    weights = find_weights("local:HuggingFaceTB/SmolLM2-135M-Instruct")
    (folder / "Modelfile").write_text(f"FROM {weights}\nPARAMETER num_predict 16\nPARAMETER temperature 0\n")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    env = os.environ | {"HOME": str(folder), "OLLAMA_HOST": url, "OLLAMA_CONTEXT_LENGTH": "2048"}
    env |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": str(folder / "models")}
    with subprocess.Popen(["ollama", "serve"], env=env, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(url)
            subprocess.run(["ollama", "create", "tiny"], env=env, cwd=folder, check=True, capture_output=True)
            yield url
        finally:
            server.terminate()


def wait_for(url):
    for _ in range(300):
        try:
            return httpx.get(url)
        except httpx.TransportError:
            time.sleep(0.1)
    pytest.fail("Ollama did not start")


def is_an_answer(reply):
    """Its words differ from one CPU to another."""
    return reply.text.strip() and 0 < reply.usage_metadata["input_tokens"] < 100


@pytest.fixture
def url(address, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", address)
    return address


def test_the_compatible_endpoint_is_asked_for_its_window_and_a_longer_prompt_is_not_passed_off_as_read(url):
    ask = Caller("sync-stream", resolve_model("tiny", Settings(base_url=f"{url}/v1")))
    with pytest.raises(ContextOverflow):
        ask([HumanMessage("The moor is wide. " * 600), *QUESTION], timeout_s=300)
    assert ask.client.context_tokens == 2048
    assert is_an_answer(ask(QUESTION, timeout_s=120))


@pytest.mark.parametrize("way", ["sync", "async-stream"])
def test_its_own_client_asks_for_all_the_window_that_the_model_has(url, way):
    ask = Caller(way, resolve_model("ollama:tiny"))
    assert is_an_answer(ask(QUESTION, timeout_s=120))
    (loaded,) = httpx.get(f"{url}/api/ps").json()["models"]
    assert ask.client.context_tokens == loaded["context_length"] == 8192


def test_a_cut_answer_refused_tools_and_an_unknown_model_are_read_as_such(url):
    ask = Caller("sync", resolve_model("ollama:tiny"))
    assert ending_of(ask([HumanMessage("Write a long story about a moor.")], timeout_s=120)) == "length"
    with pytest.raises(ToolsRefused):
        ask(tools=[LOOKUP])
    with pytest.raises(ModelError, match="not found"):
        Caller("sync", resolve_model("ollama:absent"))()


def test_doctor_finds_the_nearest_name(url, capsys):
    assert main(["doctor", "--model", "ollama:tiny"]) == 0
    assert main(["doctor", "--model", "ollama:tinny"]) == 3
    assert "Did you mean tiny?" in capsys.readouterr().out
