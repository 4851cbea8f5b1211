import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.models.protocols.guided.paths import likeliest, named, unlisted
from support.guided import run

FILES = ["a.txt", "old/a.txt", "x/b.md", "y/b.md", "Q3 plan.docx", "表.csv", "人事/值班表.csv", "data"]


@pytest.mark.parametrize(
    ("task", "path"),
    [
        ("In the notices folder, create shut.txt", "notices/shut.txt"),
        ("在通知里新建 停课.txt", "通知/停课.txt"),
    ],
)
def test_a_new_file_may_go_in_a_folder_that_is_named_apart_from_it(task, path):
    files = {"notices/a.txt": "Trip", "通知/春游.txt": "周二", "old/b.txt": "Fair"}
    model, out = run(task, files, f'Action: write_file(path="{path}", content="Shut")', "Answer: Done.")
    assert path in model.grammars[0] and "old/" + path.rpartition("/")[2] not in model.grammars[0]
    assert model.may("Answer: ", 1) and out["report"]["status"] == "backed"


@pytest.mark.parametrize(
    ("text", "paths", "others"),
    [
        ("Read A.TXT.", [["a.txt"]], []),
        ("Compare old/a.txt with ./a.txt", [["old/a.txt"], ["a.txt"]], []),
        ("What is in b.md?", [["x/b.md", "y/b.md"]], []),
        ("What is in z/b.md?", [], ["z/b.md"]),
        ("Sum up the data in Q3 plan.docx", [["Q3 plan.docx"]], []),
        ("看下值班表.csv里有谁", [["人事/值班表.csv"]], []),
        ("Is beta.txt there?", [], ["beta.txt"]),
        ("Copy a.txt to /tmp/c.txt", [["a.txt"]], ["/tmp/c.txt"]),
        ("新建通知.md", [], ["新建通知.md", "建通知.md", "通知.md", "知.md"]),
        ("新建 停课.txt 和“周五的通知.md”", [], ["停课.txt", "周五的通知.md"]),
        ("Does Node.js, https://example.com/x.html or requests.json() work?", [], []),
    ],
)
def test_the_files_that_a_text_names(text, paths, others):
    assert (named(text, FILES), unlisted(text, FILES)) == (paths, others)


@given(st.text("ab./ 表İ", max_size=20), st.lists(st.text("ab./ 表İ", min_size=1, max_size=8), max_size=5))
def test_only_existing_files_are_named(text, files):
    assert {path for paths in named(text, files) for path in paths} <= set(files)


def test_of_many_files_those_with_the_tasks_words_come_first():
    files = [*(f"scan{n}.txt" for n in range(50)), "hr/leave_policy.md"]
    assert likeliest("How much leave do I get?", files, 2) == ["hr/leave_policy.md", "scan0.txt"]
