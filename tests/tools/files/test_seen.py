import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from react_loop.state.settings import default_home
from react_loop.tools import ToolFailure
from react_loop.tools.context import CURRENT_CALL, CallContext
from react_loop.tools.undo import undo
from support.agents import call, run
from support.calls import needs_sandbox
from support.files import Folder, docx

LONG = "".join(f"part {n:03} is kept on the upper shelf of aisle {n % 9}\n" for n in range(400))


@pytest.fixture
def steps():
    return []


@pytest.fixture
def use(folder, steps):
    """Calls a tool on a.txt as the next step of one thread."""

    def use(tool, **args):
        context = CallContext("key", time.monotonic() + 60, steps=steps)
        token = CURRENT_CALL.set(context)
        try:
            text, ok = folder.tools[tool].invoke({"path": "a.txt", **args}), True
        except ToolFailure as failure:
            text, ok = str(failure), False
        finally:
            CURRENT_CALL.reset(token)
        steps.append(step(tool, text, ok=ok, args=args, notes=context.notes))
        return text

    return use


def step(tool, observation, *, ok=True, args=None, notes=None):
    action = {"tool": tool, "args": args or {}}
    return {"action": action, "observation": observation, "ok": ok, "notes": notes or {}}


@pytest.mark.parametrize(("now", "shown"), [("a\nb\nlease\n", "-lease"), ("a\n", "+b")])
def test_a_write_over_anothers_change_is_refused_until_it_is_read(folder, use, now, shown):
    path = folder.put("a.txt", "a\nb\n")
    use("read_file")
    path.write_text(now)
    for _ in range(2):
        refusal = use("write_file", content="A\nb\n", discard_unread=True)
        assert "has changed" in refusal and shown in refusal and path.read_text() == now
    use("read_file")
    assert use("write_file", content="A\n").startswith("Changed")


def test_an_edit_keeps_anothers_change_and_does_not_count_as_reading_it(folder, use):
    path = folder.put("a.txt", "a\n")
    use("read_file")
    path.write_text("a\nlease\n")
    use("edit_file", old="a\n", new="b\n")
    assert "has changed" in use("write_file", content="c\n") and path.read_text() == "b\nlease\n"


@pytest.mark.parametrize("text", [LONG, "0,0,idle\n" * 3000, "x" * 9000], ids=["rows", "repeats", "one line"])
def test_a_page_is_not_written_back_as_the_file(folder, use, text):
    path = folder.put("a.txt", text)
    page = use("read_file").rpartition("\n")[0]
    assert "have not read" in use("write_file", content=page) and path.read_text() == text
    assert use("write_file", content="new", discard_unread=True).startswith("Changed")


def test_the_visible_text_of_a_page_is_not_its_markup(folder, use):
    folder.put("a.html", "<script>go()</script>\n<p>Hi</p>")
    use("read_file", path="a.html")
    assert "raw=true" in use("write_file", path="a.html", content="<p>Ho</p>")


def test_pages_add_up_across_an_edit(folder, use):
    folder.put("a.txt", LONG)
    use("read_file", limit=140)
    use("edit_file", old="part 001", new="new\npart 001!")
    assert "offset=142" in use("write_file", content="short")
    use("read_file", offset=142, limit=140)
    use("read_file", offset=282)
    assert use("write_file", content="short").startswith("Changed")


def test_the_models_own_work_is_never_in_its_way(folder, use, steps):
    path = folder.put("a.txt", "never read\n")
    use("grep", pattern="read")
    assert use("write_file", content=LONG).startswith("Changed")
    use("read_file", limit=3)
    use("edit_file", old="part 399", new="last")
    assert use("write_file", content="two\n").startswith("Changed")
    path.write_text("formatted\n")
    steps.append(step("shell", "", notes={"changes": [{"path": "a.txt", "change": "changed"}]}))
    assert use("write_file", content="three\n").startswith("Changed")
    path.write_text("the user's\n")
    steps.append(step("shell", "the user's"))
    assert use("write_file", content="four\n").startswith("Changed")


@pytest.mark.parametrize("output", ["a\nb", "a"], ids=["cat, then a change", "head"])
def test_a_file_read_with_a_command_is_guarded_too(folder, use, steps, output):
    folder.put("a.txt", "a\nb\nlease\n")
    steps.append(step("shell", output, args={"command": "cat a.txt"}))
    assert "have not read" in use("write_file", content="A\nb\n")
    steps.append(step("shell", "a\nb\nlease", args={"command": "cat a.txt"}))
    assert use("write_file", content="A\n").startswith("Changed")


@needs_sandbox
@pytest.mark.parametrize("has_thread", [True, False])
def test_in_an_agent_its_own_command_is_not_anothers_change(tmp_path, has_thread):
    folder = Folder(tmp_path / "work", yes=True)
    path = folder.put("a.txt", "a\n")
    script = [
        call("read_file", path="a.txt"),
        call("shell", command="echo b >> a.txt"),
        call("write_file", path="a.txt", content="c\n"),
        "Done.",
    ]
    run(
        script,
        folder.tools.values(),
        checkpointer=InMemorySaver() if has_thread else None,
        check_evidence=False,
    )
    assert path.read_text() == "c\n"


def test_a_document_can_be_undone(tmp_path):
    folder = Folder(tmp_path / "work", yes=True)
    path = folder.put("a.docx", before := docx("old"))
    script = [call("write_file", path="a.docx", content="# New"), "Done."]
    run(script, folder.tools.values(), checkpointer=InMemorySaver(), check_evidence=False)
    assert folder.read_file(path="a.docx") == "# New"
    undo("t", default_home())
    assert path.read_bytes() == before


def test_an_approval_rests_on_what_its_diff_showed(folder):
    def bases():
        write = folder.review("write_file", path="a.txt", content="x")
        return write.basis, folder.review("edit_file", path="a.txt", old="a", new="b", replace_all=True).basis

    folder.put("a.txt", "a\n")
    write, edit = bases()
    folder.put("a.txt", "more\na\n")
    assert bases()[0] != write and bases()[1] == edit
    folder.put("a.txt", "a\na\n")
    assert bases()[1] != edit
