"""Which files the tools find, and by which names."""

import os
import subprocess
import sys

import pytest

from react_loop.state.storable import storable
from react_loop.tools import Workspace
from support.calls import bound_by_modes
from support.files import Folder

GBK = os.fsdecode("乱码".encode("gbk"))
any_bytes_in_names = pytest.mark.skipif(sys.platform != "linux", reason="names must be Unicode here")


@any_bytes_in_names
def test_a_name_that_is_not_utf8_works_as_it_is_shown(tmp_path):
    folder = Folder(tmp_path / GBK, yes=True)
    file = folder.put(f"{GBK}/资料/{GBK}.txt", "zebra")
    shown = folder.list_dir(path="**/*.txt")
    assert folder.grep(pattern="zebra") == folder.search(query="zebra") == f"{shown}:1: zebra"
    for name in (shown, storable(str(file)), "乱码/资料/乱码.txt"):
        assert folder.read_file(path=name) == "zebra"
    assert folder.list_dir(path=shown.replace(".txt", ".*")) == shown
    assert folder.shell(command=f"cat $'{shown}'") == "zebra"
    folder.edit_file(path=shown, old="zebra", new="horse")
    assert file.read_text() == "horse"
    assert folder.failure("read_file", path=shown + "x").kind == "not_found"
    assert Workspace(storable(str(folder.root))).root == folder.root


def test_a_name_that_only_looks_spelt_out_is_itself(folder):
    folder.put(r"\xff.txt", "literal")
    assert folder.read_file(path=r"\xff.txt") == "literal"


def test_chinese_names_and_commands_in_an_ascii_locale(folder):
    folder.put("报告.txt", "ok")
    script = (
        "from react_loop.tools import builtin_tools\n"
        "tools = {tool.name: tool for tool in builtin_tools('.')}\n"
        f"print(tools['read_file'].invoke({ {'path': '报告.txt'}!a}))\n"
        f"print(tools['shell'].invoke({ {'command': 'cat 报告.txt'}!a}))"
    )
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder.root, env=os.environ | locale)
    assert output == b"ok\nok\n"


@pytest.mark.parametrize(("ignored", "found"), [("build/", 1), ("/pkg/build", 1), ("/build", 2), ("*", 2)])
def test_the_ignore_rules_of_an_enclosing_repository_count(folder, ignored, found):
    folder.put(".git/HEAD", "")
    folder.put(".gitignore", ignored)
    inner = Folder(folder.root / "pkg")
    inner.put("a.txt", "zebra")
    inner.put("build/b.txt", "zebra")
    assert inner.grep(pattern="zebra").count("zebra") == inner.search(query="zebra").count("zebra") == found


def test_a_folder_that_cannot_be_read_is_named(folder):
    locked = folder.put("locked/a.txt", "zebra").parent
    locked.chmod(0)
    with bound_by_modes():
        results = [folder.grep(pattern="zebra"), folder.search(query="zebra")]
    locked.chmod(0o700)
    assert all("Not searched: Permission denied: locked/" in result for result in results)
