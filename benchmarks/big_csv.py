"""The sql tool's time and memory on a 70 MB CSV file, as a ratio to DuckDB reading the same file itself.

python benchmarks/big_csv.py [--rows 2000000] [--repeats 5]
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

QUERIES = {
    "first": "select sum(amount) from '{}'",
    "second, the same": "select sum(amount) from '{}'",
    "third, another column": "select name, sum(amount) from '{}' group by 1 order by 2 desc limit 5",
    "fourth, the same": "select name, sum(amount) from '{}' group by 1 order by 2 desc limit 5",
}


def write_sales(path, rows):
    with path.open("w") as file:
        file.write("id,name,amount,day\n")
        file.writelines(
            f"{n},Name {n % 977},{n * 7 % 9999}.50,2024-03-{n % 28 + 1:02}\n" for n in range(rows)
        )


def measure(contender, path):
    """In a process of its own. Both contenders have imported their code and read a tiny file before."""
    import duckdb

    from react_loop.tools import builtin_tools

    if contender == "duckdb":
        db = duckdb.connect()

        def run(query):
            return db.execute(query).fetchall()
    else:
        [tool] = builtin_tools(path.parent, only=["sql"])

        def run(query):
            return tool.invoke({"query": query})

    run(f"from '{path.with_name('tiny.csv')}'")
    seconds = {}
    for name, query in QUERIES.items():
        started = time.process_time()
        run(query.format(path))
        seconds[name] = time.process_time() - started
    return {**seconds, "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        print(json.dumps(measure(args.measure[0], Path(args.measure[1]))))
        return
    runs = {"duckdb": [], "sql": []}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.csv")
        write_sales(path, args.rows)
        write_sales(path.with_name("tiny.csv"), 3)
        print(f"{path.stat().st_size / 1e6:.0f} MB; median CPU seconds of {args.repeats} runs\n")
        for _ in range(args.repeats):
            for contender, results in runs.items():
                command = [sys.executable, __file__, "--measure", contender, path]
                results.append(json.loads(subprocess.check_output(command)))
    print("| Query | DuckDB | sql | Ratio |\n|---|---|---|---|")
    for name in runs["sql"][0]:
        theirs, ours = (statistics.median(result[name] for result in results) for results in runs.values())
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
