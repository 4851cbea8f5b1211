import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import react_loop

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"compat"},
    {"state"},
    {"rules"},
    {"runtime"},
    {"tools", "models"},
    {"loop"},
    {"nodes", "guards"},
    {"graph"},
    {"threads"},
    {"board", "evals"},
    {"cli"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports_of(layer):
    """(file, top-level name) for each import, where our own packages are named with a leading dot."""
    for path in (ROOT / layer).rglob("*.py"):
        package = path.relative_to(ROOT).parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name.split(".")[0]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield path, node.module.split(".")[0]
            elif isinstance(node, ast.ImportFrom):
                target = [*package[: len(package) - node.level + 1], *(node.module or "").split(".")]
                yield path, f".{target[0]}"


@pytest.mark.parametrize("layer", sorted(LEVEL))
def test_imports_point_one_way(layer):
    for path, name in imports_of(layer):
        assert name != "react_loop", f"{path} should import relatively"
        if name.startswith(".") and name[1:] not in (layer, ""):
            assert LEVEL[name[1:]] < LEVEL[layer], f"{path} imports {name}"


def test_rules_are_pure():
    impure = {"os", "io", "subprocess", "socket", "sqlite3", "pydantic", "langgraph", "langchain_core"}
    assert [(path, name) for path, name in imports_of("rules") if name in impure] == []


def strings_of(layer):
    for path in (ROOT / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            values = [part.value if isinstance(part, ast.Constant) else "x" for part in parts]
            yield path, "".join(v.decode("latin-1") if isinstance(v, bytes) else str(v) for v in values)


@pytest.mark.parametrize("layer", sorted(LEVEL))
def test_a_group_that_repeats_possessively_is_atomic(layer):
    """Before 3.11.5 (Debian 12 has 3.11.2), `(?:x)*+` can keep part of a failed round. `(?>x)*+` cannot."""
    token = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(\((?:\?>)?)|(\)(?:(?:[*+?]|\{[\d,]+\})\+)?)")
    for path, text in strings_of(layer):
        opened = []
        for opening, closing in token.findall(text):
            if opening:
                opened.append(opening)
            elif closing and opened:
                assert opened.pop() == "(?>" or closing == ")", f"{path}: {text}"


@pytest.mark.parametrize("args", [["--help"], ["run", "--help"], ["validate", "-"]])
def test_quick_commands_import_nothing_heavy(args):
    command = [sys.executable, "-X", "importtime", "-m", "react_loop", *args]
    done = subprocess.run(
        command, input='{"task": "t", "steps": [], "finish": "hi"}', capture_output=True, text=True
    )
    assert done.stdout
    assert [
        name for name in ("langgraph", "langchain", "pydantic", "rich") if f" {name}" in done.stderr
    ] == []


@pytest.mark.parametrize("package", ["react_loop", "react_loop.tools"])
def test_every_public_name_loads(package):
    module = __import__(package, fromlist=["*"])
    assert all(getattr(module, name) for name in module.__all__)
    assert not hasattr(react_loop, "missing")


def test_no_node_imports_another():
    for path in (ROOT / "nodes").glob("*.py"):
        imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        assert [node.module for node in imports if node.level == 1] == [], path
