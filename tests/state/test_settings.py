from pathlib import Path

import pytest
from pydantic import ValidationError

from react_loop import Limits, SettingsError
from react_loop.state.settings import UntrustedFolder, load_settings
from react_loop.state.trust import set_trust

LOCAL_URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_then_environment_then_env_files(monkeypatch, home, encoding):
    (home / ".env").write_text(f"REACT_BASE_URL={LOCAL_URL}\nREACT_TEMPERATURE=1")
    Path(".env").write_text(
        "REACT_MODEL=c\r\nREACT_MAX_STEPS=3\r\nREACT_TEMPERATURE=0.5\r\n", encoding=encoding
    )
    monkeypatch.setenv("REACT_MODEL", "b")
    monkeypatch.setenv("REACT_MAX_STEPS", "4")
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    settings = load_settings({"model": "a", "max_steps": None})
    assert (settings.model, settings.max_steps, settings.temperature, settings.base_url) == (
        "a",
        4,
        0.5,
        LOCAL_URL,
    )
    assert settings.sources["api_key"] == "environment (OPENAI_API_KEY)"


def test_a_folders_endpoint_needs_trust_and_never_gets_an_outside_key(monkeypatch, home):
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    Path(".env").write_text(f"REACT_BASE_URL={LOCAL_URL}\n")
    with pytest.raises(UntrustedFolder, match="react-loop trust"):
        load_settings()
    set_trust(Path.cwd(), home)
    assert (load_settings().base_url, load_settings().api_key) == (LOCAL_URL, None)
    Path(".env").write_text(f"REACT_BASE_URL={LOCAL_URL}\nREACT_API_KEY=${{OPENAI_API_KEY}}")
    assert load_settings().api_key.get_secret_value() != "mine"


def test_a_bad_value_is_named_with_its_source(monkeypatch):
    monkeypatch.setenv("REACT_MAX_STEPS", "ten")
    with pytest.raises(SettingsError, match="REACT_MAX_STEPS"):
        load_settings()


def test_limits_follow_max_steps_and_refuse_nonsense():
    assert (Limits().max_model_calls, Limits(max_steps=20).max_model_calls) == (15, 25)
    assert Limits(max_model_calls=7).narrowed(max_steps=30).max_model_calls == 7
    for wrong in ({"max_steps": 0}, {"max_step": 3}, {"stall_escalate": 4, "stall_stop": 3}):
        with pytest.raises(ValidationError):
            Limits(**wrong)


def test_an_apps_openai_settings_do_not_displace_the_users_own(monkeypatch, home):
    Path(".env").write_text("OPENAI_BASE_URL=http://127.0.0.1:2/v1\nOPENAI_API_KEY=the-apps")
    assert load_settings(skip_untrusted=True).base_url is None
    (home / ".env").write_text(f"REACT_BASE_URL={LOCAL_URL}\nREACT_API_KEY=mine")
    assert (load_settings().base_url, load_settings().api_key.get_secret_value()) == (LOCAL_URL, "mine")
    monkeypatch.setenv("REACT_API_KEY", "newer")
    assert load_settings().api_key.get_secret_value() == "newer"
