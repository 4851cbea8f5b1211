import pytest

from react_loop.models.resolve import resolve_model
from react_loop.state.errors import SettingsError
from react_loop.state.settings import Settings
from support.endpoint import Endpoint


def test_a_chat_model_is_taken_without_reading_the_settings(monkeypatch):
    monkeypatch.setenv("REACT_MAX_STEPS", "many")
    with Endpoint() as endpoint:
        model = endpoint.model()
    assert resolve_model(model) is model


@pytest.mark.parametrize(
    ("given", "sent"),
    [(None, "set"), ("qwen3:8b", "qwen3:8b"), ("ollama:x", "ollama:x"), ("openai:gpt-x", "gpt-x")],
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
        ("groq:llama", {}, "langchain-groq"),
    ],
)
def test_what_cannot_be_resolved_names_its_cure(model, settings, cure):
    with pytest.raises(SettingsError, match=cure):
        resolve_model(model, Settings(**settings))
