"""Installs the committed tree as a user would, outside the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.endpoint import Endpoint, calls

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
NOT_SHIPPED = {"tests", "docs", "examples", "benchmarks", "deploy", ".ci"}
APP = """
import graph, tools
from react_loop import create_agent
from react_loop.tools import builtin_tools
out = create_agent(None, builtin_tools(".")).invoke({"messages": "How many bolts?"})
print(graph.OWN, tools.OWN, out["report"]["status"])
"""


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    path = tmp_path_factory.mktemp("clone")
    sh("git", "clone", "--quiet", ROOT, path)
    return path


@pytest.fixture(scope="module")
def wheel(clone):
    sh(sys.executable, "-m", "uv", "build", "--wheel", cwd=clone)
    return next((clone / "dist").glob("*.whl"))


def test_the_wheel_holds_all_of_the_source_and_nothing_else(clone, wheel):
    tracked = [Path(name) for name in sh("git", "ls-files", "-z", cwd=clone).split("\0")[:-1]]
    source = {
        f"react_loop/{path.as_posix()}"
        for path in tracked
        if path.parts[0] not in NOT_SHIPPED and (len(path.parts) > 1 or path.suffix in (".py", ".typed"))
    }
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == source


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_without_extras_works_beside_an_apps_own_modules(origin, clone, wheel, tmp_path):
    venv, app = tmp_path / "venv", tmp_path / "app"
    sh(sys.executable, "-m", "uv", "venv", "--python", sys.executable, venv)
    requirement = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    sh(sys.executable, "-m", "uv", "pip", "install", "--python", venv, requirement)
    app.mkdir()
    files = {"tools.py": "OWN = 't'", "graph.py": "OWN = 'g'", "app.py": APP, "stock.txt": "bolts: 4417"}
    for name, text in files.items():
        (app / name).write_text(text)
    with Endpoint([calls(("read_file", {"path": "stock.txt"})), "4417"] * 2) as endpoint:
        options = {"cwd": app, "env": {**os.environ, **endpoint.env()}}
        assert sh(venv / "bin/python", "app.py", **options) == "g t backed\n"
        out = sh(venv / "bin/react-loop", "run", "How many bolts?", "--json", **options)
    assert json.loads(out)["report"]["status"] == "backed"
    bare = subprocess.run([venv / "bin/react-loop", "run", "hi"], capture_output=True, text=True)
    assert (bare.returncode, ".[local]" in bare.stderr) == (2, True)
