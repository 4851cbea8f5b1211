"""The READMEs' programs run, and every link in the docs leads somewhere."""

import re
from pathlib import Path

import pytest

from react_loop.cli.main import main
from support.endpoint import Endpoint, calls

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["README.md", "README.zh.md"])
def test_a_readmes_program_runs(name, monkeypatch, capsys):
    (program,) = re.findall(r"```python\n(.*?)```", text_of(ROOT / name), re.S)
    with Endpoint([calls(("stock", {"item": "bolts"})), "4417"]) as endpoint:
        for variable, value in endpoint.env().items():
            monkeypatch.setenv(variable, value)
        exec(program, {})
    assert re.search(r"4417 .*(step 1|第 1 步)", capsys.readouterr().out)


def test_the_readmes_run_is_the_recorded_one(capsys):
    assert main(["replay", str(ROOT / "examples/recorded_run.json")]) == 0
    task, _, transcript = capsys.readouterr().out.partition("\n")
    readme = text_of(ROOT / "README.md")
    assert task.removeprefix("Task 1").strip() in readme
    assert transcript.partition("\n\nThe replay")[0] in readme


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]
