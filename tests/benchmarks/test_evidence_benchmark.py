import gzip
import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "benchmarks" / "evidence.py"
CALL = {"function": {"name": "search", "arguments": "{}"}}
MESSAGES = [
    {"role": "user", "content": "Which flights are there?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": '[{"flight": "HAT069", "price": 121}, {"flight": "HAT083", "price": 457}]'},
    {"role": "assistant", "content": "- HAT069: $121\n- HAT083: $457"},
]


def test_a_sound_run_is_unhindered_and_the_faults_planted_in_it_are_caught(tmp_path):
    (tmp_path / "runs").mkdir()
    with gzip.open(tmp_path / "runs" / "taubench.jsonl.gz", "wt") as file:
        file.write(json.dumps({"success": True, "messages": MESSAGES}))
    command = [sys.executable, SCRIPT, tmp_path, "--half", "all", "--only", "playback", "planted"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Solved runs hindered: taubench | 0.0% (0 of 1)" in done.stdout
    assert "values exchanged: caught | 100.0% (2 of 2)" in done.stdout
