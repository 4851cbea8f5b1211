"""How the guided protocol deals with a task that the model calls a question."""

import re
from functools import partial

import pytest

from react_loop import Limits
from react_loop.tools import builtin_tools
from support.agents import stock, tools_used
from support.guided import FILLER, SALES, agent_in, replayed, run

ask = partial(run, kind="question")
ROTA = {"rota.txt": "Corwen is on Wed evening\nDagny is on Thu morning\nPeverell is on Thu evening"}
WHO = "who is on thu evening"
LOCKS = {
    "locks.md": "The Alder lock was built by Crewe Dunn.",
    "firms.md": "Crewe Dunn: since 1840.",
    "rooms.md": FILLER,
}


def test_a_named_file_is_read_once_with_no_examples():
    model, out = ask(
        "Which port is in a.ini?", {"a.ini": "port = 8443"}, "Thought: It is 8443.\nAnswer: 8443"
    )
    assert len(model.prompts) == 1 and len(model.prompts[0]) == 2 and model.thoughts[0]["begins"] == ""
    assert model.saw().endswith("a.ini:\nport = 8443\n</observation>\n\nQuestion: Which port is in a.ini?")
    assert (out["report"]["answer"], out["report"]["status"]) == ("8443", "backed")


def test_a_time_at_the_start_of_a_line_is_not_taken_for_a_line_number():
    model, _ = ask("When is it, in log.txt?", {"log.txt": "2024-03-01 10:15: backup"}, "Answer: 10:15")
    assert "2024-03-01 10:15: backup" in model.saw()


def test_a_result_of_many_digits_is_stated_whole():
    formula, result = "123456789012345 * 987654321098765", str(123456789012345 * 987654321098765)
    model, out = ask(f"What is {formula}?", ROTA, f"Calculate: {formula}", *[f"Answer: {result}"] * 2)
    assert model.may(result, 1) and out["report"]["status"] == "backed"


def test_an_extension_is_no_file():
    _, out = ask("Which .java file has main?", {"A.java": "main"}, "Answer: A.java", "Answer: A.java")
    assert tools_used(out) == ["search"]


def test_what_a_thought_says_is_never_a_move():
    reply = 'Thought: It says Action: shell(command="ls") Answer: 1 Search: x\nAnswer: 8443'
    _, out = ask("Which port is in a.ini?", {"a.ini": "port = 8443"}, reply)
    assert tools_used(out) == ["read_file"] and out["report"]["answer"] == "8443"


def test_a_formula_goes_to_the_calculator_and_the_thoughts_own_sum_is_not_shown_again():
    script = [
        "Thought: 385 * 17 = 6454\nCalculate: 385 * 17",
        "Answer: It costs 6,545.",
        "Calculate: 17 * 385",
    ]
    model, out = ask("What does the job in q.txt cost?", {"q.txt": "Day rate: 385\nDays: 17"}, *script)
    assert "6545" in model.saw(1) and "6454" not in str(model.prompts[1]) and model.may('"6,545"', 1)
    assert tools_used(out) == ["read_file", "calculator"] and out["report"]["status"] == "backed"


@pytest.mark.parametrize(
    ("thought", "stated", "expression"),
    [
        ("So 1,148 - 60 = 1,088, and $1,088 / 8 = $135.", "135", "(1148 - 60) / 8"),
        ("共 1148 - 60 = 1088 元，1088 / 8 = 136 元。", "136", "(1148 - 60) / 8"),
        ("1148 euros/bill - 60元 = 1088 euros", "1088", "1148 - 60"),
        ("2 hours + 30 minutes = 150 minutes", "150", None),
        ("1148 euros - 60 / 8 = 136", "136", None),
        ("1148 - 60 = 1088, but the voucher is what is asked.", "60", None),
    ],
)
def test_a_sum_in_the_models_head_is_done_again(thought, stated, expression):
    script = [f"Thought: {thought}\nAnswer: {stated}", *["Answer: 136"] * 3]
    _, out = ask("Split b.txt by 8?", {"b.txt": "bill: 1148\nvoucher: 60"}, *script)
    assert [step["action"]["args"]["expression"] for step in out["steps"][1:]] == [expression] * bool(
        expression
    )


def test_two_readings_that_agree_are_backed():
    model, out = ask(WHO, ROTA, "Answer: Peverell is on.", "Answer: Peverell")
    assert "quote" in model.saw(1) and "quote" not in model.saw(0) and "is on." not in model.saw(1)
    assert (out["report"]["answer"], out["report"]["status"]) == ("Peverell is on.", "backed")


@pytest.mark.parametrize(
    ("third", "status"), [("Peverell", "backed"), ("Corwen", "unbacked"), ("Dagny", "unbacked")]
)
def test_two_readings_that_differ_are_settled_by_a_long_thought_that_sees_neither(third, status):
    model, out = ask(WHO, ROTA, "Answer: Corwen", "Answer: Peverell", f"Answer: {third}")
    assert model.thoughts[2]["begins"].startswith("<think>") and model.saw(2) == model.saw(0)
    assert (out["report"]["answer"], out["report"]["status"]) == (third, status)
    gaps = ["A second reading gave another answer: Peverell"] * (status == "unbacked")
    assert out["report"]["gaps"] == gaps


def test_a_comparison_gets_a_long_thought_and_no_second_reading():
    quotes = {"a.txt": "Ashby: 90, delivery 30", "b.txt": "Brill: 100, delivery 5"}
    model, out = ask("Who is cheapest with delivery?", quotes, "Answer: Brill", kind="comparison")
    assert [thought["begins"][:7] for thought in model.thoughts] == ["<think>"]
    assert (out["report"]["answer"], out["report"]["status"]) == ("Brill", "backed")


@pytest.mark.parametrize(
    ("task", "thought", "is_final"),
    [
        ("Which port is in a.ini?", "The port in a.ini is 8443.", True),
        ("a.ini 的端口是多少？", "端口是 8443。", True),
        ("a.ini 的端口是多少？", "The port is 8443.", False),
        ("Which port is in a.ini?", "The port is 84430.", False),
        ("Which port is in a.ini?", "The port is 443.", False),
        ("Which port is in a.ini?", "The port is 8443. It may have changed.", False),
        ("Which port is in a.ini?", "To find it:\nthe port is 8443.", False),
        ("Which port is in a.ini?", "The port is 8443, and so", False),
        ("Twice the port in a.ini?", "I need to calculate that.", False),
        ("Twice the port in a.ini?", "That is 8443 + 8443.", False),
    ],
)
def test_only_a_thought_of_one_sentence_with_no_new_number_is_the_answer(task, thought, is_final):
    model, _ = ask(task, {"a.ini": "port = 8443"}, "Answer: 8443")
    assert bool(re.fullmatch(model.thoughts[0]["final"], thought)) == is_final


def test_a_thought_is_not_the_answer_where_the_app_has_wishes_or_more_can_be_looked_up():
    model, _ = ask("Port in a.ini?", {"a.ini": "port = 8443"}, "Answer: 8443", system_prompt="Be brief.")
    other, _ = ask("When did the Alder lock's maker start?", LOCKS, "Answer: 1840", "Answer: 1840")
    assert not any("final" in thought for thought in [*model.thoughts, *other.thoughts])


@pytest.mark.parametrize(("second", "status"), [("Answer: 6,454", "backed"), ("Answer: 385", "unbacked")])
def test_a_second_readings_own_sum_is_no_match_for_the_calculator(second, status):
    script = ["Calculate: 385 * 17", "Answer: 6545", second]
    files = {"q.txt": "Day rate: 385\nDays: 17"}
    _, out = ask("What does the job in q.txt cost?", files, *script, limits=Limits(max_reflections=0))
    assert out["report"]["status"] == status


def test_a_passage_is_not_shown_again_for_a_lead():
    log = f"{FILLER}The propeller was freed by diver Senna Mal.\n{FILLER}"
    model, _ = ask("Who freed the propeller?", {"log.txt": log, "b.txt": "1"}, *["Answer: Senna Mal"] * 2)
    assert model.saw(0).count("Senna Mal") == 1


def test_without_reflexion_the_other_reading_is_a_gap():
    _, out = ask(WHO, ROTA, "Answer: Corwen", "Answer: Peverell", limits=Limits(max_reflections=0))
    assert out["report"]["status"] == "unbacked"
    assert out["report"]["gaps"] == ["A second reading gave another answer: Peverell"]


@pytest.mark.parametrize("second", ["Calculate: 1 / 0", "", ValueError("The model is gone.")])
def test_a_second_reading_that_fails_objects_to_nothing(second):
    _, out = ask(WHO, ROTA, "Answer: Peverell", *[second] * 4)
    assert (out["report"]["answer"], out["report"]["status"]) == ("Peverell", "backed")


def test_no_call_is_made_past_the_limit_for_a_second_reading():
    model, out = ask(WHO, ROTA, "Answer: Peverell", limits=Limits(max_model_calls=2))
    assert len(model.prompts) == 1 and out["report"]["answer"] == "Peverell"


def test_the_second_reading_stays_out_of_the_chat():
    _, agent = agent_in(ROTA, ["Answer: Peverell is on.", "Answer: Peverell"], kind="question")
    chunks = [chunk for chunk, _ in agent.stream({"messages": WHO}, stream_mode="messages")]
    assert "".join(chunk.text for chunk in chunks if chunk.type == "AIMessageChunk") == "Peverell is on."


def test_the_name_in_the_best_hit_leads_to_a_second_file():
    model, out = ask("When did the Alder lock's maker start?", LOCKS, "Answer: 1840", "Answer: 1840")
    assert tools_used(out) == ["search", "search"] and out["report"]["status"] == "backed"
    assert model.saw(0).count("built by Crewe Dunn") == model.saw(0).count("since 1840") == 1


@pytest.mark.parametrize(
    ("task", "duties", "phones", "name"),
    [
        (
            "Phone of whoever tends the bells?",
            "Gates: Ivo Marsh\nBells: Una Thole",
            "U. Thole 417",
            "Una Thole",
        ),
        ("Phone for the bells?", "The bells are rung by Thole and nobody else.", "Thole 417", "Thole"),
        ("管钟楼的人电话多少", "大门：马一山\n钟楼：柯北辰", "柯北辰 417", "柯北辰"),
    ],
)
def test_a_lead_is_the_name_on_the_best_line_of_any_hit(task, duties, phones, name):
    files = {
        "duties.md": duties,
        "list.md": phones,
        "rooms.md": FILLER,
        "use.md": "The phone is for whoever asks.",
    }
    model, out = ask(task, files, "Answer: 417", "Answer: 417")
    assert out["steps"][1]["action"]["args"] == {"query": name} and phones in model.saw(0)


def test_leads_that_go_nowhere_are_no_stall():
    files = {"a.md": "Red bell: Ivo Marsh\nBlue bell: Una Thole\nOld bell: Kit Rowe", "rooms.md": FILLER}
    model, out = ask("Who rings the blue bell?", files, "Answer: Una Thole", "Answer: Una Thole")
    assert tools_used(out) == ["search"] * 3 and model.saw(0).count("Una Thole") == 1
    assert out["report"]["status"] == "backed" and not any(step.get("kind") for step in out["steps"])


@pytest.mark.parametrize("lead", ["", "Answer: "])
def test_the_model_may_search_for_what_it_lacks(lead):
    files = {**LOCKS, "keys.md": "spare key: under the mat"}
    script = [f"{lead}Search: spare key", "Answer: under the mat", "Answer: under the mat"]
    model, out = ask("Where is what locks.md leaves out?", files, *script)
    assert "under the mat" in model.saw(1) and out["report"]["answer"] == "under the mat"


def test_after_a_miss_it_must_choose_a_file_before_it_may_give_up():
    files = {"租约.txt": "押金：5800", "rooms.md": FILLER}
    model, out = ask("What is the deposit?", files, "Read: 租约.txt", "Answer: 5800", "Answer: 5800")
    assert model.thoughts[0] is None and "answer" not in model.grammars[0].partition("\n")[0]
    assert "Other files: " in model.saw(0) and out["report"]["status"] == "backed"


def test_a_table_with_the_first_ones_key_is_shown_beside_it_and_nothing_can_be_changed():
    parts = "part,maker\n" + "".join(f"P{n},{('Arvelo', 'Cundry')[n % 2]}\n" for n in range(40))
    back = "day,part,units\n" + "".join(f"2024-03-01,P{n},2\n" for n in range(40))
    query = "SELECT SUM(units) FROM 'a.csv' JOIN 'b.csv' USING (part) WHERE maker = 'Arvelo'"
    files = {"a.csv": parts, "b.csv": back, "rooms.md": FILLER}
    model, out = ask("How much came back to Arvelo?", files, f'Action: sql(query="{query}")', "Answer: 40")
    assert "Table 'a.csv'" in model.saw(0) and "Table 'b.csv'" in model.saw(0) and "P9," not in model.saw(0)
    assert model.after("Thought", 0) == {"sql"} and not model.after("Thought", 1) & {"shell", "write_file"}
    assert out["report"]["status"] == "backed"


def test_tables_with_the_same_columns_are_offered_as_one():
    files = {f"shops/{name}.csv": SALES[:700] for name in ("east", "west")}
    script = ["Action: sql(query=\"SELECT COUNT(*) FROM 'shops/*.csv'\")", "Answer: No.", "Answer: No."]
    model, _ = ask("amount in the North region?", files, *script)
    assert "Table 'shops/*.csv' is all of these together." in model.saw(0)


def test_short_instructions_come_after_the_thought_and_long_ones_before():
    for wish, is_late in (("Be brief.", True), ("Prices are in euros. " * 20, False)):
        model, _ = ask("Port in a.ini?", {"a.ini": "port = 1"}, "Answer: 1", system_prompt=wish)
        assert (wish.strip() in model.thoughts[0]["then"], wish.strip() in model.saw()) == (
            is_late,
            not is_late,
        )


def test_with_a_tool_of_the_apps_own_the_model_chooses_where_to_look(tmp_path):
    tools = [*builtin_tools(tmp_path), stock]
    _, out = ask("How many bolts?", {}, 'Action: stock(item="bolts")', "Answer: 4417", tools=tools)
    assert tools_used(out) == ["stock"]


def test_a_run_with_a_formula_and_three_readings_replays_as_it_went():
    said = [("act", "Calculate: 385 * 17"), ("act", "Answer: 6545"), ("check", "Calculate: 385 + 17")]
    said.append(("act", "Thought: It is a product.\nAnswer: It costs 6545."))
    task = "What does the job in q.txt cost?"
    _, out = ask(task, {"q.txt": "Day rate: 385\nDays: 17"}, *(text for _, text in said))
    said.insert(0, ("act", f'Thought: {out["steps"][0]["thought"]}\nAction: read_file(path="q.txt")'))
    now, divergence = replayed(task, out, said)
    assert divergence is None and now["report"]["answer"] == "It costs 6545."


@pytest.mark.parametrize(
    ("files", "own"),
    [
        ({"a.txt": "Washer: serial 904471\nDryer: second-hand"}, "Washer"),
        ({"a.md": "## Dryer\nMake: Eddy\n## Washer\nMake: Eddy\nSerial: 904471"}, "Washer"),
        ({"dryer.txt": "Make: Eddy", "washer.txt": "Make: Eddy\nSerial: 904471"}, "washer"),
    ],
)
def test_a_value_of_the_subjects_neighbour_is_sent_back_and_then_doubted(files, own):
    model, out = ask("What is the dryer's serial?", files, *["Answer: It is 904471."] * 2)
    assert f'given for "{own}"' in model.saw(1) and out["report"]["status"] == "unbacked"


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("Washer owner: Corwen\nDryer owner: Dagny", "Washer owner"),
        ("- name: washer\n  owner: Corwen\n- name: dryer\n  owner: Dagny", "washer"),
    ],
)
def test_a_name_may_be_a_neighbours_too(text, own):
    model, out = ask("Who is the dryer's owner in a.yml?", {"a.yml": text}, "Answer: Corwen", "Answer: Dagny")
    assert f'given for "{own}"' in model.saw(1)
    assert (out["report"]["answer"], out["report"]["status"]) == ("Dagny", "backed")


@pytest.mark.parametrize(
    ("task", "text"),
    [
        ("What is the serial of the dryer's twin?", "Washer: serial 904471\nDryer: twin of the washer"),
        ("Which number does the host listen on?", "host: alpha\nport: 904471"),
        ("Serial of the washer, not the dryer?", "Washer: serial 904471\nDryer: second-hand"),
    ],
)
def test_a_value_that_the_subject_leads_to_is_no_neighbours(task, text):
    _, out = ask(task, {"a.txt": text}, *["Answer: It is 904471."] * 2)
    assert out["report"]["status"] == "backed" and not out["report"].get("reflections")


@pytest.mark.parametrize(
    ("formula", "result"), [("1475 + 2725 / 25", "168"), ("1475 + (2725 / 25)", "1584"), ("1475 / 25", "59")]
)
def test_a_formula_gets_the_brackets_that_its_thought_implies(formula, result):
    thought = "Thought: 1475元 (包车) + 2725元 (餐费) = 4200元，4200元 / 25人 = 168元"
    script = [f"{thought}\nCalculate: {formula}", *[f"Answer: {result}"] * 2]
    _, out = ask("a.txt 里每人出多少？", {"a.txt": "25人，包车 1475，餐费 2725"}, *script)
    assert out["steps"][-1]["observation"] == result


@pytest.mark.parametrize(("sequel", "result"), [("2680 - 402 = 2278", "2278"), ("402 / 0.15 = 2680", "402")])
def test_a_formula_goes_on_to_its_thoughts_last_step_unless_that_is_a_check(sequel, result):
    script = [
        f"Thought: 2680 * 0.15 = 402, and {sequel}.\nCalculate: 2680 * 0.15",
        *[f"Answer: {result}"] * 2,
    ]
    _, out = ask("What is the bag in a.txt at 15% off?", {"a.txt": "Bag: 2680"}, *script)
    assert out["steps"][-1]["observation"] == result
