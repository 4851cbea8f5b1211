import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop import SettingsError
from react_loop.evals.scratch import scratch_workspace
from react_loop.evals.suite import load_suite, pool_documents, select

GOOD = {"task": "谁？\u2028", "answer": "周敏"}


def suite_file(folder, *lines, encoding="utf-8", newline="\n"):
    text = newline.join(x if isinstance(x, str) else json.dumps(x, ensure_ascii=False) for x in lines)
    (path := folder / "suite.jsonl").write_bytes(text.encode(encoding))
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_suite_loads_however_it_was_saved(encoding, newline, tmp_path):
    lines = (GOOD, "", {"task": "Sum?", "answer": 0, "pattern": None, "level": "hard"})
    tasks = load_suite(suite_file(tmp_path, *lines, encoding=encoding, newline=newline))
    assert [(t.id, t.task, t.answer) for t in tasks] == [
        ("1", GOOD["task"], ("周敏",)),
        ("2", "Sum?", ("0",)),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{'task': 1}", "not JSON"),
        ("1", "not a JSON object"),
        ("[", "a JSON array"),
        ('{"task": "\\ud800", "answer": "x"}', "surrogate"),
        ({"answer": "x"}, '"task" is missing'),
        ({"task": "x"}, "nothing scores this task"),
        ({"task": "x", "answer": " "}, '"answer" is empty'),
        ({"task": "x", "pattern": "("}, "no regular expression"),
        (GOOD | {"id": "1"}, "already on line 1"),
        (GOOD | {"documents": ["x"]}, '"documents" has the wrong form'),
        (GOOD | {"files": {"../a": ""}}, "outside the workspace"),
        (GOOD | {"files": {"/a": ""}}, "outside the workspace"),
        (GOOD | {"files": {"b\\..\\..\\a": ""}}, "outside the workspace"),
        (GOOD | {"files": {"C:\\a": ""}}, "outside the workspace"),
        (GOOD | {"files": {".": ""}}, "cannot name a file"),
        (GOOD | {"files": {"a": "", "a/b": ""}}, "clashes"),
    ],
)
def test_a_bad_line_is_named_with_its_cure(line, message, tmp_path):
    with pytest.raises(SettingsError, match=f"line 3: .*{message}"):
        load_suite(suite_file(tmp_path, GOOD, "", line))


def test_a_legacy_encoding_is_read(tmp_path):
    [task] = load_suite(suite_file(tmp_path, {"task": "谁负责采购？", "answer": "周敏"}, encoding="gbk"))
    assert task.task == "谁负责采购？"


@given(st.lists(st.text("a./\\: \0中", max_size=6), max_size=3), st.lists(st.text(max_size=300), max_size=3))
def test_whatever_loads_is_written_inside_the_workspace(tmp_path, names, titles):
    documents = [{"title": title, "text": "x"} for title in titles * 2]
    line = json.dumps(GOOD | {"files": dict.fromkeys(names, "x"), "documents": documents})
    with contextlib.suppress(SettingsError):
        (task,) = load_suite(suite_file(tmp_path, line))
        with scratch_workspace(task.files, [(d.title, d.text) for d in task.documents]) as workspace:
            assert sum(path.is_file() for path in workspace.rglob("*")) == len(task.files) + len(documents)
        assert not workspace.parent.exists()


def test_pooling_gives_a_task_the_documents_of_those_left_out(tmp_path):
    lines = [GOOD | {"documents": [{"title": title, "text": "x"} for title in pair]} for pair in ("zb", "ab")]
    (task,) = select(pool_documents(load_suite(suite_file(tmp_path, *lines))), limit=1)
    assert [document.title for document in task.documents] == ["a", "b", "z"]


def test_an_unknown_split_lists_the_real_ones():
    with pytest.raises(SettingsError, match="dev, held_out"):
        select(load_suite("everyday"), "test")
