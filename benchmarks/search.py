"""Speed and ranking of the search tool, each beside a bare SQLite FTS5 index in the same run.

    python benchmarks/search.py [--files 1000 10000] [--hotpotqa FILE]

FILE is JSON Lines with `task`, `supporting_titles` and `documents` (each a `title` and a `text`).
"""

import argparse
import itertools
import json
import random
import re
import sqlite3
import statistics
import string
import tempfile
import time
from pathlib import Path

from react_loop.tools import Workspace, builtin_tools


def search_in(folder, home):
    (tool,) = builtin_tools(Workspace(folder, home=home), only=["search"])
    return lambda query: tool.invoke({"query": query})


def bare_index(folder):
    """The peer: whole files in memory, with no stemming, decoding, redaction or check for changes."""
    db = sqlite3.connect(":memory:")
    db.execute("CREATE VIRTUAL TABLE files USING fts5(name UNINDEXED, text)")
    rows = ((path.name, path.read_text(encoding="utf-8")) for path in folder.rglob("*.txt"))
    db.executemany("INSERT INTO files VALUES (?, ?)", rows)

    def search(query):
        terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        best = db.execute("SELECT name FROM files WHERE files MATCH ? ORDER BY rank LIMIT 5", (terms,))
        return [name for (name,) in best]

    return search


def seconds(function, *arguments):
    """Processor time, so that other work on the machine does not count."""
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def write_corpus(folder, files):
    """Files of about 2 KB, with word frequencies that fall off as in real text. Returns some queries."""
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(files):
        path = folder / f"folder{number // 100}" / f"note{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        paragraphs = (" ".join(rng.choices(words, cum_weights=weights, k=75)) for _ in range(4))
        path.write_text("\n\n".join(paragraphs))
    return [" ".join(rng.sample(words[50:5000], 4)) for _ in range(15)]


def measure_speed(scratch, files):
    folder, home = scratch / "files", scratch / "home"
    queries = write_corpus(folder, files)
    search = search_in(folder, home)
    peer = seconds(bare_index, folder)
    first = seconds(search, queries[0])
    later = statistics.median(seconds(search, query) for query in queries)
    (folder / "folder0" / "note0.txt").write_text("a changed file")
    changed = seconds(search, "changed")
    size = sum(path.stat().st_size for path in home.rglob("*.sqlite")) / 1e6
    print(
        f"{files} files: first search {first:.2f} s ({first / peer:.1f}x the bare index's {peer:.2f} s), "
        f"later {later * 1000:.0f} ms ({later / peer:.2f}x), after an edit {changed * 1000:.0f} ms, "
        f"index {size:.0f} MB"
    )


def measure_ranking(scratch, path):
    """All the questions' documents go in one folder, one file each."""
    questions = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    folder = scratch / "files"
    folder.mkdir()

    def file_name(title):
        return re.sub(r"\W+", "_", title) + ".txt"

    for document in (document for question in questions for document in question["documents"]):
        (folder / file_name(document["title"])).write_text(document["text"], encoding="utf-8")
    search = search_in(folder, scratch / "home")
    rankers = {
        "search": lambda query: re.findall(r"^(\w+\.txt):\d+: ", search(query), re.MULTILINE),
        "bare index": bare_index(folder),
    }
    for name, rank in rankers.items():
        first, recalled, by_title = [], [], []
        for question in questions:
            wanted, found = set(map(file_name, question["supporting_titles"])), rank(question["task"])
            first.append(bool(wanted & set(found[:1])))
            recalled.append(len(wanted & set(found)) / len(wanted))
            by_title += [rank(title)[:1] == [file_name(title)] for title in question["supporting_titles"]]
        print(
            f"{name}, {len(questions)} questions over {len(list(folder.iterdir()))} files: "
            f"first hit supports {statistics.mean(first):.0%}, "
            f"supporting files found {statistics.mean(recalled):.0%}, "
            f"first for its own title {statistics.mean(by_title):.0%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--files", type=int, nargs="*", default=[1000, 10_000])
    parser.add_argument("--hotpotqa", type=Path)
    args = parser.parse_args()
    for files in args.files:
        with tempfile.TemporaryDirectory() as scratch:
            measure_speed(Path(scratch), files)
    if args.hotpotqa:
        with tempfile.TemporaryDirectory() as scratch:
            measure_ranking(Path(scratch), args.hotpotqa)


if __name__ == "__main__":
    main()
