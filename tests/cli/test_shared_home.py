import pytest

from support.cli import start
from support.endpoint import Endpoint, calls


@pytest.mark.slow
def test_many_processes_share_a_new_home(cli):
    def model(body):
        done = sum(message["role"] == "tool" for message in body["messages"])
        return calls(("calculator", {"expression": f"{done + 2} * 7"})) if done < 3 else "28"

    with Endpoint(model) as endpoint:
        processes = [start(endpoint, "run", "Multiply 2, 3 and 4 by 7.", "--thread", n) for n in range(8)]
        errors = [process.communicate(timeout=600)[1] for process in processes]
    assert [process.returncode for process in processes] == [0] * 8, errors
    assert [row["steps"] for row in cli("runs", "--json").json] == [3] * 8
