import sys
import threading
from datetime import date

import pytest
from pydantic import BaseModel

from react_loop import ScriptedModel
from support.agents import (
    agent_with,
    assert_paired,
    call,
    declared,
    run,
    stock,
    text_of,
    together,
    tools_used,
)

LOOK = call("stock", item="bolts")


def test_reflexion_mends_an_invented_number(mode):
    out = run(
        [LOOK, "We have 441 bolts.", "I dropped a digit. Reread step 1.", "We have 4417 bolts."], mode=mode
    )
    report = out["report"]
    assert (report["status"], report["usage"]["model_calls"]) == ("backed", 4)
    (reflection,) = report["reflections"]
    last_prompt = text_of(out["model"].prompts[-1])
    assert "441" in reflection["reason"] and reflection["reason"] in last_prompt
    assert "I dropped a digit." in last_prompt
    assert [m.text for m in out["messages"] if m.type == "ai" and not m.tool_calls] == ["We have 4417 bolts."]


def test_the_best_answer_is_kept_when_none_is_mended():
    out = run(
        [
            LOOK,
            "4417 bolts, 77 boxes",
            "lesson",
            "55 bolts, 66 boxes",
            "lesson",
            "11 bolts, 22 boxes, 33 bags",
        ]
    )
    assert (out["report"]["status"], out["report"]["answer"]) == ("unbacked", "4417 bolts, 77 boxes")
    assert any("77" in gap for gap in out["report"]["gaps"])


def test_reflexion_shares_the_budget():
    out = run([LOOK, "441"], limits={"max_model_calls": 3})
    assert (out["report"]["status"], len(out["model"].prompts)) == ("unbacked", 2)


def test_reflexion_never_follows_a_forced_stop():
    out = run([LOOK, call("stock", item="nuts"), "I saw 441 bolts."], limits={"max_steps": 1})
    assert (out["report"]["status"], out["report"].get("reflections")) == ("stopped", None)
    assert any("441" in gap for gap in out["report"]["gaps"])


def test_roles_can_have_their_own_models():
    reflector, judge = (
        ScriptedModel(["Say which bin."]),
        ScriptedModel(["UNSUPPORTED: wrong item", "SUPPORTED"]),
    )
    out = run([LOOK, "4417 nuts", "4417 bolts"], reflection_model=reflector, judge_model=judge)
    assert (out["report"]["status"], out["report"]["usage"]["model_calls"]) == ("backed", 6)
    assert "wrong item" in out["report"]["reflections"][0]["reason"]


def test_a_callable_verify_refuses_then_accepts(mode):
    async def verify(answer):
        return "bin" in answer or "Name the bin."

    out = run([LOOK, "4417", "lesson", "4417 in bin C"], verify=verify, mode=mode)
    assert out["report"]["status"] == "backed"
    assert "Name the bin." in text_of(out["model"].prompts[-1])
    assert tools_used(out) == ["stock", "verify", "verify"]
    assert_paired(out["messages"])
    assert_paired(out["model"].prompts[-1])


@pytest.mark.parametrize(("code", "status"), [(0, "backed"), (3, "unbacked")])
def test_a_verify_command_is_recorded(code, status):
    command = f"{sys.executable} -c 'print(\"checked\"); exit({code})'"
    out = run([LOOK, "Done."], verify=command, limits={"max_reflections": 0})
    assert out["report"]["status"] == status
    assert "checked" in out["steps"][-1]["observation"]
    assert bool(code) or out["report"]["evidence"][-1]["step"] == 2


def test_verify_runs_for_a_direct_answer_and_may_raise():
    out = run(["Done."], verify=lambda answer: 1 / 0, limits={"max_reflections": 0})
    assert out["report"]["status"] == "unbacked"
    assert "ZeroDivisionError" in out["report"]["gaps"][0]
    assert run(["Hi."], verify=lambda answer: True)["report"]["status"] == "direct"


def test_require_evidence():
    assert run(["About 5.", LOOK, "4417"], require_evidence=True)["report"]["status"] == "backed"
    stubborn = run(lambda _: "About 5.", task="Look it up first: how many bolts?", request_settings=True)[
        "report"
    ]
    assert (stubborn["status"], stubborn["answer"]) == ("unbacked", "About 5.")


class Count(BaseModel):
    item: str
    quantity: int


def test_structured_output_is_corrected_and_checked():
    script = [
        LOOK,
        "4417",
        call("Count", item="bolts", quantity="many"),
        call("Count", item="bolts", quantity=4417),
    ]
    out = run(script, response_format=Count)
    assert (out["structured_response"], out["report"]["status"]) == (
        Count(item="bolts", quantity=4417),
        "backed",
    )


def test_structured_output_is_never_silently_missing():
    out = run(lambda _: "no idea", response_format=Count)
    assert (out["structured_response"], out["report"]["status"]) == (None, "stopped")
    assert "There is no structured response." in out["report"]["gaps"]


@pytest.mark.parametrize(
    ("protocol", "script"),
    [
        ("native", [LOOK, "We have 441 bolts", "a private lesson", "We have 4417 bolts"]),
        (
            "text",
            [
                "Action: stock[bolts]",
                "Final Answer: We have 441 bolts",
                "a private lesson",
                "Thought: ok\nFinal Answer: We have 4417 bolts",
            ],
        ),
    ],
)
def test_a_rejected_draft_is_withdrawn_from_the_stream(protocol, script):
    agent, _ = agent_with(script, protocol=protocol)
    chat, chunks = {}, 0
    for message, _ in agent.stream({"messages": "bolts?"}, stream_mode="messages"):
        if message.type == "remove":
            del chat[message.id]
        elif message.type != "tool" and message.text:
            chat[message.id] = chat.get(message.id, "") + message.text
            chunks += 1
    assert list(chat.values()) == ["We have 4417 bolts"]
    assert chunks == 8


MISSES = [call("stock", item="screws"), call("stock", item="pins")]


def test_tot_probes_in_parallel_and_goes_on_with_the_best(mode):

    both = threading.Barrier(2, timeout=20)

    def shelf(name: str) -> str:
        both.wait()
        return "Fasteners: 61 screws" if name == "top" else "No results"

    moves = together(call("shelf", name="low"), call("stock", item="pins"), call("shelf", name="top"))
    out = run([*MISSES, moves, "61 screws"], [stock, declared(shelf)], task="How many screws?", mode=mode)
    assert [step.get("branch", {}).get("chosen") for step in out["steps"]] == [None, None, False, True]
    assert (out["report"]["status"], out["report"]["evidence"][0]["step"]) == ("backed", 4)
    assert "step 4" in out["model"].prompts[-1][-1].text
    assert_paired(out["messages"])


def test_tot_stops_when_nothing_new_turns_up():
    out = run([*MISSES, together(call("stock", item="a"), call("stock", item="b")), "Nothing was found."])
    assert (out["report"]["stop_reason"], len(out["steps"])) == ("no_progress", 4)


def test_tot_is_charged_to_the_step_budget():
    moves = together(*(call("stock", item=item) for item in ("nuts", "bolts", "rivets")))
    assert len(run([*MISSES, moves, "230"], limits={"max_steps": 3})["steps"]) == 3


def test_tot_only_proposes_a_side_effect():
    ordered = []

    def order() -> str:
        ordered.append(1)
        return "order 5521 placed"

    moves = together(call("order"), call("stock", item="a"))
    options = {"tools": [stock, declared(order, "side_effect")]}
    assert "__interrupt__" in run([*MISSES, moves], interrupt_on={"order": True}, **options)
    assert run([*MISSES, together(call("order"), call("stock", item="nuts")), "230"], **options)["steps"][-1][
        "ok"
    ]
    assert ordered == []
    assert run([*MISSES, moves, "Placed order 5521."], **options)["report"]["status"] == "backed"


@pytest.mark.parametrize("verdict", [(False, "wrong"), ["wrong"], ValueError("wrong"), None, ""])
def test_only_true_passes_verify(verdict):
    out = run([LOOK, "4417"], verify=lambda _: verdict, limits={"max_reflections": 0})
    assert out["report"]["status"] == "unbacked"


@pytest.mark.parametrize(
    ("opinion", "status"),
    [
        *(
            (text, "unbacked")
            for text in ('{"supported": false}', "Not fully supported.", "证据无法支持该结论", "Hm.")
        ),
        *((text, "backed") for text in ('{"supported": true}', "No issues: SUPPORTED", "支持")),
    ],
)
def test_a_judge_is_read_for_its_meaning(opinion, status):
    out = run([LOOK, "4417"], judge_model=ScriptedModel([opinion]), limits={"max_reflections": 0})
    assert out["report"]["status"] == status


def test_todays_date_backs_only_talk_of_today():
    today, limits = date.today(), {"max_reflections": 0}
    assert run([LOOK, f"As of {today}, 4417."], limits=limits)["report"]["status"] == "backed"
    assert run([LOOK, f"4417, bought in {today.year}."], limits=limits)["report"]["status"] == "unbacked"


def test_work_left_at_the_step_limit_is_a_stop():
    out = run([LOOK, "4417 bolts so far; the nuts are not done."], limits={"max_steps": 1})
    assert (out["report"]["status"], out["report"]["stop_reason"]) == ("stopped", "max_steps")


def test_tot_reads_a_list_of_moves_and_takes_no_musing_for_an_answer():
    assert run([*MISSES, "1. stock[nuts]\n2. stock[a]", "230"])["steps"][2]["kind"] == "probe"
    out = run([*MISSES, "I could try another name.", "No results for screws."])
    assert out["report"]["answer"] == "No results for screws."


def test_a_probe_is_retried():
    errors = [ConnectionError("reset")]

    def shelf() -> str:
        if errors:
            raise errors.pop()
        return "61 screws"

    out = run([*MISSES, call("shelf"), "61"], [stock, declared(shelf)])
    assert (out["report"]["status"], len(out["steps"][2]["retries"])) == ("backed", 1)
