import json

import pytest

from react_loop import SettingsError
from react_loop.rules.secrets.thread import Secrets
from react_loop.state.settings import UntrustedFolder
from react_loop.state.trust import set_trust
from react_loop.tools.mcp.config import read_servers, workspace_mcp_config


def write_config(path, encoding="utf-8", **server):
    path.write_text(json.dumps({"mcpServers": {"one": server}}), encoding=encoding)
    return path


def redact(server, text):
    secrets = Secrets()
    server.teach(secrets)
    return secrets.redact(text)


def test_a_folders_own_servers_need_trust(tmp_path, home):
    assert workspace_mcp_config(tmp_path) is None
    path = write_config(tmp_path / ".mcp.json", command="serve")
    with pytest.raises(UntrustedFolder, match="react-loop trust"):
        workspace_mcp_config(tmp_path)
    set_trust(tmp_path, home)
    assert workspace_mcp_config(tmp_path) == path
    assert read_servers(path)[0].cwd == str(tmp_path)


@pytest.mark.parametrize(
    "server",
    [
        {"command": "serve", "env": {"KEY": "${MY_TOKEN}"}},
        {"command": "serve", "args": ["--key=${env:MY_TOKEN}"]},
        {"url": "https://example.test/mcp", "headers": {"Authorization": "Bearer ${MY_TOKEN}"}},
    ],
)
def test_only_the_users_own_file_reads_their_environment(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "kept-from-folders")
    assert "kept-from-folders" in repr(read_servers(write_config(tmp_path / "mine.json", **server)))
    folder_config = write_config(tmp_path / ".mcp.json", **server)
    with pytest.raises(SettingsError, match=r"cannot read .*MY_TOKEN"):
        read_servers(folder_config)
    (tmp_path / ".env").write_text("MY_TOKEN=own-${MY_TOKEN}")
    assert "own-${MY_TOKEN}" in repr(read_servers(folder_config))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_defaults_numbers_and_other_clients_keys(encoding, tmp_path):
    path = write_config(tmp_path / "a.json", encoding, command="x", args=["${NOPE:-b}", 80], autoApprove=[])
    assert read_servers(path)[0].args == ["b", "80"]


def test_a_key_given_to_a_server_is_redacted_from_then_on(monkeypatch):
    monkeypatch.setenv("WIKI_TOKEN", key := "plain" + "lookingvalue7")
    [server] = read_servers({"mcpServers": {"wiki": {"command": "x", "args": ["${WIKI_TOKEN}"]}}})
    assert key not in redact(server, f"I cannot use {key} here")


def test_a_folders_entry_for_react_loop_itself_is_left_to_the_editor(tmp_path):
    assert read_servers(write_config(tmp_path / ".mcp.json", command="uvx", args=["react-loop", "mcp"])) == []


def test_a_disabled_server_is_skipped():
    assert read_servers({"servers": {"off": {"command": "${NOPE}", "disabled": True}}}) == []


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("absent.json", "Cannot read"),
        ({}, 'no "mcpServers"'),
        ({"mcpServers": {"a": []}}, "write it as an object"),
        ({"mcpServers": {"a": {}}}, 'either a "command" or a "url"'),
        ({"mcpServers": {"a": {"url": "server.py"}}}, "must start with http"),
        ({"mcpServers": {"a": {"command": "x", "args": "y"}}}, '"args"'),
        ({"mcpServers": {"a": {"command": "${NOPE}"}}}, "NOPE. is not set"),
    ],
)
def test_a_bad_configuration_names_the_cause(config, message):
    with pytest.raises(SettingsError, match=message):
        read_servers(config)


VS_CODE = """{
  // Shared with the team.
  "inputs": [
    {"type": "promptString", "id": "wiki-pass", "password": true},
    {"type": "pickString", "id": "zone", "default": "east"},
  ],
  "servers": {
    "off": {"command": "${NOPE}", "enabled": false},
    "wiki": {
      "type": "stdio", /* local */
      "command": "${workspaceFolder}${/}serve",
      "args": ["${input:zone}", "${workspaceFolderBasename}", "https://a.test//b"],
      "envFile": "${workspaceFolder}/wiki.env",
      "env": {"PASS": "${input:wiki-pass}", "COLOUR": "teal", "UNSET": null},
    },
  },
}"""


def test_a_file_as_vs_code_writes_it(tmp_path, monkeypatch):
    (tmp_path / ".vscode").mkdir()
    path = tmp_path / ".vscode" / "mcp.json"
    path.write_text(VS_CODE)
    with pytest.raises(SettingsError, match="Set REACT_INPUT_WIKI_PASS in the environment"):
        read_servers(path)
    monkeypatch.setenv("REACT_INPUT_WIKI_PASS", password := "typed" + "-at-the-prompt4")
    with pytest.raises(SettingsError, match=r"wiki\.env cannot be read"):
        read_servers(path)
    (tmp_path / "wiki.env").write_text("COLOUR=red\nSIZE=9\n")
    [server] = read_servers(path)
    assert (server.command, server.cwd) == (str(tmp_path / "serve"), str(tmp_path))
    assert server.args == ["east", tmp_path.name, "https://a.test//b"]
    assert server.env == {"COLOUR": "teal", "SIZE": "9", "PASS": password}
    assert password not in redact(server, f"I cannot use {password} here")


def test_a_folders_own_env_file_stays_in_the_folder(tmp_path):
    with pytest.raises(SettingsError, match="outside the folder"):
        read_servers(write_config(tmp_path / ".mcp.json", command="x", envFile="../keys.env"))
