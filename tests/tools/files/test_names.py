import pytest


@pytest.mark.parametrize(
    ("glob", "names"),
    [
        ("**/*.{ts,css}", "app/[id]/a.ts\nsrc/b.css"),
        ("app/[id]/**", "app/[id]/a.ts"),
        ("*/[id]/*", "app/[id]/a.ts"),
        ("{app,src}", "app/[id]/a.ts\nsrc/b.css"),
        ("报告[终稿]*", "报告[终稿]2.txt"),
        ("m{1..2}.csv", "m1.csv"),
        ("m[13].csv", "m1.csv\nm3.csv"),
        ("{a,b}/*", "{a,b}/c.md"),
    ],
)
def test_braces_and_brackets(folder, glob, names):
    for name in ("app/[id]/a.ts", "src/b.css", "报告[终稿]2.txt", "m1.csv", "m3.csv", "{a,b}/c.md"):
        folder.put(name, "hello")
    assert folder.list_dir(path=glob) == names
    assert folder.grep(pattern="hello", path=glob) == names.replace("\n", ":1: hello\n") + ":1: hello"


@pytest.mark.parametrize("space", ["\u202f", "\xa0", "\u3000", " \u200b"])
def test_a_name_is_found_whichever_space_it_has(folder, space):
    path = folder.put(f"my{space}notes/9.41{space}AM.txt", "hello")
    assert folder.read_file(path="my notes/9.41 AM.txt") == "hello"
    assert folder.list_dir(path="my notes/* AM*")
    folder.write_file(path="my notes/new.txt", content="x")
    assert (path.parent / "new.txt").exists()


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ("sales.csv", "2024/q1/sales.csv"),
        ("Sales.xlsx", "2024/q1/sales.csv"),
        ("2024/q1/slaes.csv", "2024/q1/sales.csv"),
        ("预算(终).txt", "预算（终）.txt"),
        ("q1", "2024/q1/"),
        ("zebra.md", None),
    ],
)
def test_a_missing_file_names_its_nearest_match(folder, asked, meant):
    folder.put("2024/q1/sales.csv", "x")
    folder.put("预算（终）.txt", "x")
    hint = f". Did you mean {meant}?" if meant else ""
    for tool, more in {"read_file": {}, "list_dir": {}, "grep": {"pattern": "x"}}.items():
        failure = folder.failure(tool, path=asked, **more)
        assert (str(failure), failure.kind) == (f"No such file or directory: {asked}{hint}", "not_found")


def test_what_was_passed_over_is_not_called_missing(folder):
    for name, text in {
        ".gitignore": "data/\r\n",
        "data/a.txt": "hello",
        "node_modules/b.js": "hello",
    }.items():
        folder.put(name, text)
    assert folder.grep(pattern="hello").endswith("given as the path: data/, node_modules/]")
    assert folder.search(query="hello").endswith("given as the path: data/, node_modules/]")
    assert folder.list_dir(path="**/b.js").endswith("given as the path: node_modules/]")
