"""The manual's examples run, and its diagram, names, defaults and links agree with the code."""

import inspect
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from react_loop import Context, Limits, ScriptedModel, create_agent
from react_loop.cli.main import main
from react_loop.tools import builtin_tools
from support.endpoint import Endpoint, calls

ROOT = Path(__file__).parents[1]
READMES = ["README.md", "README.zh.md"]
DOCS = sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))
PAGES = [*READMES, *DOCS, "CHANGELOG.md", "benchmarks/README.md"]
# Of an example that needs a server, only the imports are run.
NEEDS_A_SERVER = ("get_sync_client", "load_mcp_tools")

FIND = ("find_order", {"order": "A-17"})
REPLIES = {
    "How many bolts do we have?": [calls(("stock", {"item": "bolts"})), "4471", "4417"],
    "螺栓还有多少？": [calls(("stock", {"item": "螺栓"})), "4471", "4417"],
    "What did I pay for order A-17?": [calls(FIND), "You paid 49.90 EUR."],
    "Refund order A-17.": [calls(("refund", {"order": "A-17"})), "I refunded 49.90 EUR."],
    "Find orders A-17 and B-2.": [
        calls(FIND, ("find_order", {"order": "B-2"})),
        calls(("find_order", {"order": "B-2"})),
        "A-17 was delivered, and there is no order B-2.",
    ],
    "How many shelves are in orders.txt?": [calls(("read_file", {"path": "orders.txt"})), "36"],
}
TUTORIAL = [
    calls(("read_file", {"path": "orders.txt"})),
    calls(("calculator", {"expression": "36 * 47.50"})),
    "The shelves cost 1710 euros.",
    calls(("read_file", {"path": "delivery.txt"})),
    "Yes. Orders above 1500 euros ship free, and this one is 1710 euros.",
    calls(("write_file", {"path": "invoice.txt", "content": "Order 1187: 1710 euros\n"})),
    "I wrote invoice.txt.",
    "On Tuesdays.",
]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.S)


def reply_to(request):
    messages = request["messages"]
    task = next(message["content"] for message in messages if message["role"] == "user")
    return REPLIES[task][sum(message["role"] == "assistant" for message in messages)]


def run_examples(page, monkeypatch):
    shutil.copytree(ROOT / "examples/shop", "shop")
    names = {}
    with Endpoint(reply_to) as endpoint:
        openai = {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "none"}
        for variable, value in (endpoint.env() | openai).items():
            monkeypatch.setenv(variable, value)
        for program in blocks(page, "python"):
            code = compile(program, page, "exec")
            if any(name in program for name in NEEDS_A_SERVER):
                code = "\n".join(re.findall(r"^from .*", program, re.M))
            exec(code, names)
    return names


@pytest.mark.parametrize("page", [page for page in DOCS if blocks(page, "python")])
def test_a_pages_examples_run(page, monkeypatch):
    """They hold their own assertions."""
    assert run_examples(page, monkeypatch)


@pytest.mark.parametrize("page", READMES)
def test_a_readmes_agent_has_its_wrong_answer_sent_back(page, monkeypatch, capsys):
    report = run_examples(page, monkeypatch)["out"]["report"]
    assert [refused["answer"] for refused in report["reflections"]] == ["4471"]
    assert re.search(r"4417 .*(step 1|第 1 步)", capsys.readouterr().out)


def test_the_report_that_is_shown_is_what_its_example_prints(monkeypatch, capsys):
    run_examples("docs/how-it-works.md", monkeypatch)
    assert [capsys.readouterr().out] == blocks("docs/how-it-works.md", "text")


def test_the_readmes_run_is_the_recorded_one(capsys):
    assert main(["replay", str(ROOT / "examples/recorded_run.json")]) == 0
    task, _, transcript = capsys.readouterr().out.partition("\n")
    for page in READMES:
        assert task.removeprefix("Task 1").strip() in text_of(page)
        assert transcript.partition("\n\nThe replay")[0] in text_of(page)


@pytest.mark.parametrize("page", READMES)
def test_the_diagram_is_the_compiled_graph(page):
    graph = create_agent(ScriptedModel([])).builder
    wired = {(source, "", target) for source, target in graph.edges if source != "__start__"}
    for source, branches in graph.branches.items():
        for branch in branches.values():
            wired |= {(source, label, target) for label, target in branch.ends.items()}
    (diagram,) = blocks(page, "mermaid")
    drawn = set()
    for line in diagram.replace("END", "__end__").splitlines()[1:]:
        source, labels, target = re.fullmatch(r" +(\w+) (?:-- (.+) )?--> (\w+)", line).groups("")
        drawn |= {(source, label, target) for label in labels.split(", ")}
    assert drawn == wired


@pytest.mark.parametrize("page", READMES)
def test_a_readmes_figures_are_the_benchmarks(page):
    figures = re.findall(r"\| (\d[\d.]*%) \|", text_of(page))
    assert figures
    assert [figure for figure in figures if f" {figure}" not in text_of("benchmarks/README.md")] == []


def test_the_limits_have_the_defaults_that_the_manual_gives():
    given = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", text_of("docs/how-it-works.md"), re.M))
    defaults = {name: str(field.default) for name, field in Limits.model_fields.items()}
    defaults["max_model_calls"] = f"`max_steps + {Limits().max_model_calls - Limits().max_steps}`"
    assert {name: given.get(name) for name in defaults} == defaults


@pytest.mark.parametrize(
    ("page", "function"),
    [("docs/python.md", create_agent), ("docs/python.md", Context), ("docs/tools.md", builtin_tools)],
)
def test_every_argument_is_described(page, function):
    assert [name for name in inspect.signature(function).parameters if f"`{name}`" not in text_of(page)] == []


@pytest.mark.parametrize(("command", "page"), [("run", "docs/command-line.md"), ("eval", "docs/models.md")])
def test_every_flag_is_described(command, page, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    flags = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", capsys.readouterr().out, re.M)) - {"--help"}
    assert flags
    assert flags <= set(re.findall(r"--[\w-]+", text_of(page)))


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    for path in re.findall(r"`((?:\w+/)+\w+\.py)\b", text_of(page)):
        assert (ROOT / path).exists(), path
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.slow
def test_the_tutorial_prints_what_it_shows():
    shutil.copytree(ROOT / "examples/shop", "shop")
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    examples = "".join(blocks("docs/getting-started.md", "console"))
    with Endpoint(TUTORIAL) as endpoint:
        for example in re.split(r"^\$ ", examples, flags=re.M)[1:]:
            command, *shown = example.splitlines()
            done = subprocess.run(
                f"exec 2>&1; {command}",
                shell=True,
                cwd="shop",
                env={**os.environ, **endpoint.env(), "PATH": path},
                input="",
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stdout
            assert [line for line in shown if line != "..." and line not in done.stdout] == [], done.stdout
    assert len(endpoint.requests) == len(TUTORIAL)
