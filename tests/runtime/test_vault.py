import stat

import pytest
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER
from langgraph.checkpoint.memory import InMemorySaver

from react_loop import SettingsError
from react_loop.rules.secrets.thread import UnknownPlaceholder
from react_loop.runtime.flow import run_flow
from react_loop.runtime.vault import Vault

VALUE = "Xk9mQ2vLp7Rt4Wz8"


def config(thread="t"):
    return {"configurable": {"thread_id": thread, CONFIG_KEY_CHECKPOINTER: InMemorySaver()}}


def stored():
    vault = Vault()
    secrets = run_flow(vault.open([], config()))
    mark = secrets.placeholder_for(VALUE, "password")
    records = run_flow(vault.unsaved(secrets, [], config()))
    assert run_flow(vault.open(records, config())) is secrets
    assert run_flow(vault.unsaved(secrets, records, config())) == []
    return mark, records


def test_another_process_hides_and_restores_the_same_values(home):
    mark, records = stored()
    secrets = run_flow(Vault().open(records, config()))
    assert secrets.redact(VALUE) == mark and secrets.restore(mark) == VALUE
    assert VALUE not in str(records)
    assert stat.S_IMODE((home / "secret.key").stat().st_mode) == 0o600


def test_records_copied_to_another_thread_stay_shut():
    mark, records = stored()
    with pytest.raises(UnknownPlaceholder):
        run_flow(Vault().open(records, config("other"))).restore(mark)


def test_machines_share_a_key_through_the_environment(monkeypatch, home):
    monkeypatch.setenv("REACT_SECRET_KEY", "shared by the cluster")
    mark, records = stored()
    assert run_flow(Vault().open(records, config())).restore(mark) == VALUE
    assert not (home / "secret.key").exists()
    monkeypatch.setenv("REACT_SECRET_KEY", "another")
    with pytest.raises(UnknownPlaceholder):
        run_flow(Vault().open(records, config())).restore(mark)


def test_secrets_in_the_environment_are_known_from_the_start(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", VALUE)
    assert VALUE not in run_flow(Vault().open([], {})).redact(f"sent {VALUE}")


def test_records_of_format_1_open(monkeypatch):
    monkeypatch.setenv("REACT_SECRET_KEY", "fixture")
    records = [
        "7fc7a1be17468ba3",
        "1:XEBfjhskOmTXaiPXrc6LUCR1CnFsci/pDa6l1tojacFgAh7q/SI175bk1ZUQF1BLw3bUbGBuZp29ET"
        "bZJb4Y1sSId8+kUwa4jZqXlG/qDdv5NwyWk3BmmQUAlU7P6wM+cZmnhTuxVnSC",
    ]
    assert run_flow(Vault().open(records, config())).restore("[REDACTED:password_nzrfnx]") == VALUE
    with pytest.raises(SettingsError, match="newer"):
        run_flow(Vault().open([records[0], "2:AAAA"], config()))
