from pathlib import Path

import pytest
from pydantic import ValidationError

from react_loop import Limits, SettingsError
from react_loop.state.settings import UntrustedFolder, load_settings
from react_loop.state.trust import is_trusted, set_trust

LOCAL_URL = "http://127.0.0.1:1/v1"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_then_environment_then_env_files(monkeypatch, home, encoding):
    (home / ".env").write_text(f"REACT_BASE_URL={LOCAL_URL}\nREACT_TEMPERATURE=1")
    Path(".env").write_text(
        "REACT_MODEL=c\r\nREACT_MAX_STEPS=3\r\nREACT_TEMPERATURE=0.5\r\n", encoding=encoding
    )
    monkeypatch.setenv("REACT_MODEL", "b")
    monkeypatch.setenv("REACT_MAX_STEPS", "4")
    settings = load_settings({"model": "a", "max_steps": None})
    assert (settings.model, settings.max_steps, settings.temperature, settings.base_url) == (
        "a",
        4,
        0.5,
        LOCAL_URL,
    )
    assert settings.sources["max_steps"] == "environment (REACT_MAX_STEPS)"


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


def test_the_step_limit_can_be_lifted(monkeypatch):
    monkeypatch.setenv("REACT_MAX_STEPS", "none")
    assert load_settings().limits().max_steps is None
    assert load_settings({"max_steps": 3}).limits().max_steps == 3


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


@pytest.mark.parametrize(
    ("environment", "own", "key"),
    [
        (f"OPENAI_API_KEY=k REACT_BASE_URL={LOCAL_URL}", "", None),
        ("OPENAI_API_KEY=k", f"REACT_BASE_URL={LOCAL_URL}", None),
        ("OPENAI_API_KEY=k REACT_BASE_URL=https://api.openai.com.example/v1", "", None),
        ("OPENAI_API_KEY=k REACT_BASE_URL=https://api.openai.com@example.com/v1", "", None),
        ("OPENAI_API_KEY=k REACT_BASE_URL=http://api.openai.com/v1", "", None),
        (f"OPENAI_API_KEY=k OPENAI_BASE_URL=http://127.0.0.1:2 REACT_BASE_URL={LOCAL_URL}", "", None),
        (f"REACT_BASE_URL={LOCAL_URL}", "REACT_BASE_URL=http://127.0.0.1:2 REACT_API_KEY=k", None),
        ("OPENAI_API_KEY=k", "", "k"),
        ("OPENAI_API_KEY=k REACT_BASE_URL=https://API.openai.com:443/v1", "", "k"),
        (f"OPENAI_API_KEY=k OPENAI_BASE_URL={LOCAL_URL}", "", "k"),
        (f"OPENAI_API_KEY=other REACT_BASE_URL={LOCAL_URL}", "REACT_API_KEY=k", "k"),
    ],
)
def test_a_key_goes_only_to_the_address_that_it_belongs_with(monkeypatch, home, environment, own, key):
    for assignment in environment.split():
        monkeypatch.setenv(*assignment.split("="))
    (home / ".env").write_text(own.replace(" ", "\n"))
    found = load_settings().api_key
    assert (found and found.get_secret_value()) == key


def test_the_key_of_a_skipped_endpoint_does_not_go_to_openai():
    Path(".env").write_text(f"OPENAI_BASE_URL={LOCAL_URL}\nOPENAI_API_KEY=the-apps")
    assert load_settings(skip_untrusted=True).api_key is None


def test_a_changed_endpoint_asks_again_and_a_changed_key_or_model_does_not(home):
    Path(".env").write_text(f"REACT_BASE_URL={LOCAL_URL}\nREACT_MODEL=a")
    set_trust(Path.cwd(), home)
    Path(".env").write_text(f"REACT_MODEL=b\nREACT_API_KEY=new\nREACT_BASE_URL={LOCAL_URL}")
    assert load_settings().model == "b"
    for change in ("REACT_BASE_URL=http://127.0.0.1:2/v1", f"REACT_SEARXNG_URL={LOCAL_URL}"):
        Path(".env").write_text(change)
        with pytest.raises(UntrustedFolder):
            load_settings()


@pytest.mark.parametrize(
    ("name", "text", "holds"),
    [
        (".mcp.json", "{}", False),
        (".env", "SERVER=other", False),
        ("server.env", "NODE_OPTIONS=x", False),
        (".env", "SERVER=serve\nUNRELATED=1", True),
    ],
)
def test_trust_in_servers_covers_what_their_file_reads(home, name, text, holds):
    Path(".mcp.json").write_text('{"command": "${SERVER:-x}", "envFile": "${workspaceFolder}/server.env"}')
    Path(".env").write_text("SERVER=serve")
    set_trust(Path.cwd(), home)
    Path(name).write_text(text)
    assert is_trusted(Path.cwd(), home) == holds


def test_trust_of_version_1_asks_again(home):
    Path(".mcp.json").write_text("{}")
    set_trust(Path.cwd(), home)
    (record,) = (home / "trusted").iterdir()
    record.write_bytes(bytes(Path.cwd()))
    assert not is_trusted(Path.cwd(), home)


def test_a_folder_cannot_steer_away_from_the_users_endpoint_by_naming_a_vendor(monkeypatch):
    Path(".env").write_text("REACT_MODEL=anthropic:claude")
    assert load_settings().model == "anthropic:claude"
    monkeypatch.setenv("REACT_BASE_URL", LOCAL_URL)
    with pytest.raises(UntrustedFolder):
        load_settings()
