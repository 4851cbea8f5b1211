from pathlib import Path

import pytest

from react_loop import SettingsError
from react_loop.state.settings import load_settings
from react_loop.threads.archive import Archive
from support.endpoint import calls, error
from support.postgres import postgres_url


@pytest.mark.postgres
def test_threads_are_shared_through_postgres_not_the_home_folder(cli, monkeypatch, tmp_path):
    Path("stock.txt").write_text("bolts: 4417\n")
    with postgres_url() as url:
        monkeypatch.setenv("REACT_DATABASE_URL", url)
        script = [calls(("read_file", {"path": "stock.txt"}), content="A NUL: \x00"), error(401)]
        assert cli("run", "How many bolts?", "--thread", "t", script=script).code == 3
        monkeypatch.setenv("REACT_HOME", str(tmp_path / "another machine"))
        with Archive(load_settings()).lock("t"):
            assert "another process" in cli("resume", "t").err
        assert cli("resume", "t", "--json", script=["4417"]).json["report"]["status"] == "backed"
        assert cli("replay", "t").code == 0
        assert len(cli("memory", "--json").json) == 1
        cli("runs", "--delete", "t")
        assert cli("runs", "--json").json == []
    assert not list(tmp_path.rglob("checkpoints.sqlite"))


def test_a_url_that_is_not_postgres_is_refused_without_its_password(monkeypatch):
    monkeypatch.setenv("REACT_DATABASE_URL", "mysql://app:" + "hunter2pass@127.0.0.1/db")
    with pytest.raises(SettingsError, match="postgresql://") as refusal:
        Archive(load_settings())
    assert "hunter2pass" not in str(refusal.value)
