import json

from react_loop.board.export import export_page
from react_loop.rules.validator import validate
from react_loop.threads.archive import Archive
from react_loop.threads.recorder import model_calls
from react_loop.threads.recording import AgentOutline, save_outline
from support.agents import call, declared
from support.board import store_run


@declared
def shelf(number: int) -> str:
    return f"shelf {number} holds {number * 7001} parts"


def test_records_and_exports_hold_each_turn_a_bounded_number_of_times(cli):
    archive = Archive()
    for number in range(1, 8):
        script = [call("shelf", number=number), f"{number * 7001} parts"]
        if number == 7:
            script[1] += ", and shelf 2 holds 14002 parts"
        save_outline(archive, "t", AgentOutline())
        model = store_run(archive, "t", script, f"Shelf {number}?", [shelf], system_prompt=f"Day {number}.")

    stored = json.dumps([item.value for item in archive.call_records("t")])
    assert stored.count("holds 7001 parts") == 1
    assert [message["content"] for message in model_calls(archive, "t")[-1].prompt] == [
        message.content for message in model.prompts[-1]
    ]
    assert export_page(archive, "t", personal=False).count("holds 7001 parts") <= 3
    assert cli("export", "t", "--training").out.count("holds 7001 parts") == 2
    lines = cli("export", "t").out.splitlines()
    assert ["holds 14002 parts" in line for line in lines] == [False, True, True, False, False, False, True]
    assert [check for check in validate(json.loads(lines[-1])) if check.level == "FAIL"] == []
