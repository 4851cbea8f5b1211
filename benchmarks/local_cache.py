"""A one-lookup command on the local model, without and then with the fixed prompt's cache on disk.

python benchmarks/local_cache.py [--model local:PATH.gguf] [--rounds 3]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from react_loop.models.local.weights import find_weights

# The second command asks something else, so that only the fixed prompt can be reused.
COLD = ("When does the ferry leave, according to trip.txt?", "07:40")
WARM = ("Which pier is named in trip.txt?", "12")


def timed_run(question, expected, model, folder):
    """Seconds for the whole command, from starting Python to its exit."""
    places = {"HF_ASSETS_CACHE": str(folder / "assets"), "REACT_HOME": str(folder / "home")}
    command = [sys.executable, "-m", "react_loop", "run", question, "--model", model, "--json"]
    started = time.monotonic()
    done = subprocess.run(
        command, cwd=folder / "work", env=os.environ | places, capture_output=True, text=True
    )
    seconds = time.monotonic() - started
    if done.returncode > 1 or not done.stdout:
        sys.exit(done.stderr)
    report = json.loads(done.stdout)["report"]
    verdict = "right" if expected in report["answer"] else "WRONG"
    print(
        f"{seconds:6.1f} s  {report['usage']['model_calls']} model calls  {verdict}  {question}", flush=True
    )
    return seconds


def one_round(model):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "work").mkdir()
        (folder / "work" / "trip.txt").write_text("Ferry leaves: 07:40\nPier: 12\n")
        return timed_run(*COLD, model, folder), timed_run(*WARM, model, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="local")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    model = f"local:{find_weights(args.model)}"
    rounds = [one_round(model) for _ in range(args.rounds)]
    cold, warm = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"cold {cold:.1f} s, warm {warm:.1f} s, ratio {warm / cold:.2f}")


if __name__ == "__main__":
    main()
