from pathlib import Path

import pytest
from langchain.chat_models.base import _BUILTIN_PROVIDERS

from react_loop.models.resolve import resolve_model
from react_loop.state.errors import SettingsError
from react_loop.state.settings import Settings
from react_loop.state.vendors import VENDORS
from support.endpoint import Endpoint


def test_a_chat_model_is_taken_without_reading_the_settings(monkeypatch):
    monkeypatch.setenv("REACT_MAX_STEPS", "many")
    with Endpoint() as endpoint:
        model = endpoint.model()
    assert resolve_model(model) is model


@pytest.mark.parametrize(
    ("given", "sent"),
    [(None, "set"), ("qwen3:8b", "qwen3:8b"), ("claude-x", "claude-x"), ("openai:ollama:x", "ollama:x")],
)
def test_a_name_is_a_model_on_the_endpoint(given, sent):
    with Endpoint() as endpoint:
        resolve_model(given, Settings(model="set", base_url=endpoint.url)).invoke("hello")
    assert endpoint.requests[0]["model"] == sent
    assert "temperature" not in endpoint.requests[0]


def test_an_endpoint_without_a_key_never_gets_openais(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-endpoint")
    with Endpoint() as endpoint:
        resolve_model("m", Settings(base_url=endpoint.url, temperature=0)).invoke("hello")
    assert "not-for-this-endpoint" not in str(endpoint.headers)
    assert endpoint.requests[0]["temperature"] == 0


@pytest.mark.parametrize(
    ("model", "settings", "cure"),
    [
        (None, {}, "REACT_MODEL"),
        ("qwen3:8b", {}, "REACT_BASE_URL"),
        ("m", {"api_key": "密钥"}, "REACT_API_KEY"),
        ("m", {"base_url": "http://127.0.0.1:port/v1"}, "REACT_BASE_URL"),
        ("groq:llama", {}, "pip install langchain-groq"),
        ("deepseek-chat", {"api_key": "for-openai"}, "DEEPSEEK_API_KEY"),
        ("ollama:", {}, "no name"),
    ],
)
def test_what_cannot_be_resolved_names_its_cure(model, settings, cure):
    with pytest.raises(SettingsError, match=cure):
        resolve_model(model, Settings(**settings))


def test_every_prefix_of_langchain_is_known():
    assert VENDORS | {"openai"} == set(_BUILTIN_PROVIDERS)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("claude-x", {"api_key": "for-openai"}),
        ("claude-x", {"base_url": "https://api.openai.com/v1"}),
        ("anthropic:claude-x", {"base_url": "http://127.0.0.1:1/v1"}),
    ],
)
def test_a_vendors_model_goes_to_its_own_client(name, settings):
    chat = resolve_model(name, Settings(**settings))
    assert (type(chat).__name__, chat.model) == ("ChatAnthropic", "claude-x")


def test_a_vendors_key_and_address_are_read_from_an_env_file(home):
    with Endpoint(key="the-vendors") as endpoint:
        (home / ".env").write_text(f"DEEPSEEK_API_KEY=the-vendors\nDEEPSEEK_API_BASE={endpoint.url}")
        Path(".env").write_text("DEEPSEEK_API_BASE=http://127.0.0.1:1/v1")  # not trusted
        assert resolve_model("deepseek:m").invoke("hello").text == "OK"


@pytest.mark.parametrize(
    ("name", "address"), [("deepseek:m", "DEEPSEEK_API_BASE"), ("azure_openai:m", "AZURE_OPENAI_ENDPOINT")]
)
def test_a_vendor_without_a_key_never_gets_openais(monkeypatch, name, address):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    monkeypatch.setenv(address, "http://127.0.0.1:1")
    with pytest.raises(SettingsError, match=r"Set (DEEPSEEK|AZURE_OPENAI)_API_KEY"):
        resolve_model(name)


def test_a_query_in_the_base_url_stays_a_query():
    with Endpoint(prefix="/openai/deployments/d") as endpoint:
        chat = resolve_model("m", Settings(base_url=f"{endpoint.url}?api-version=1"))
        assert chat.invoke("hello").text == "OK"
    assert chat.default_query == {"api-version": "1"}
