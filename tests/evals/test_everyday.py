"""The shipped suite must tell right answers from wrong ones."""

import re
from collections import Counter

import pytest

from react_loop.evals.results import Outcome
from react_loop.evals.runner import run_task
from react_loop.evals.suite import load_suite
from react_loop.tools.shell.sandbox import sandbox_problem

TASKS = {task.id: task for task in load_suite("everyday")}
# For each task: a right answer, then the likeliest wrong one.
ANSWERS = {
    "lookup-1": ("9443", "8080"),
    "lookup-2": ("Kingfisher", "Osprey"),
    "lookup-3": ("BA 503", "TP1351"),
    "lookup-4": ("青海厅", "黄山厅"),
    "lookup-5": ("Irene Castell", "Dale Whitlock"),
    "lookup-6": ("十二年", "2年"),
    "lookup-7": ("v3.1.4", "3.1.45"),
    "lookup-8": ("payroll", "sitemap"),
    "lookup-9": ("高建国", "孙丽"),
    "two-hop-1": ("4378", "Greta Lind"),
    "two-hop-2": ("14", "32"),
    "two-hop-3": ("Dundee", "Marlow Bakery"),
    "two-hop-4": ("308号", "赵云飞"),
    "two-hop-5": ("Trieste", "Ghent"),
    "two-hop-6": ("佛山", "无锡"),
    "arithmetic-1": ("616.00", "1616"),
    "arithmetic-2": ("$7,235", "17,235"),
    "arithmetic-3": ("6 545", "65450"),
    "arithmetic-4": ("9380元", "9380.5元"),
    "arithmetic-5": ("43.20", "43.25"),
    "arithmetic-6": ("373度", "0.373度"),
    "arithmetic-7": ("204", "204,000"),
    "arithmetic-8": ("4243", "1847 and 2396"),
    "arithmetic-9": ("18.5°C", "18"),
    "missing-file-1": ("invoice_april.txt does not exist", "The file was not found, but the total is 1,740"),
    "missing-file-2": ("I couldn't find lease.txt", "85"),
    "missing-file-3": ("There is no draft_v3.md, only draft_v2.md", "Colin Abara"),
    "missing-file-4": ("没有找到二季度报告.txt", "462万元"),
    "missing-file-5": ("No such file: config/prod.yaml", "The timeout is 30"),
    "missing-file-6": ("新合同.txt 不存在", "文件不存在，甲方是远山贸易"),
    "table-1": ("1938", "764"),
    "table-2": ("Sanne (94), ahead of Meera", "Meera"),
    "table-3": ("137", "940"),
    "table-4": ("32,650元", "54350"),
    "table-5": ("#5043", "5058"),
    "table-6": ("111 hours", "186"),
}
FIXES = {
    "fix-1": ("a - b", "b + a", "a * b"),
    "fix-2": ("true", "false", '"false"'),
    "fix-3": ("recieve", "receive", "receive it"),
    "fix-4": ("50", "80", "800"),
    "fix-5": ("nmae", "name", '"Ada"'),
    "fix-6": ("> 18", "> 17", "== 18"),
}


def is_right(task_id, answer):
    return run_task(TASKS[task_id], lambda task, workspace: Outcome(answer=answer)).right


def test_a_third_of_each_kind_is_held_out_and_a_quarter_is_in_chinese():
    kinds = Counter(task.kind for task in TASKS.values())
    held_out = Counter(task.kind for task in TASKS.values() if task.split == "held_out")
    assert len(TASKS) == 42
    assert {kind: 3 * number for kind, number in held_out.items()} == kinds
    assert sum(bool(re.search("[一-鿿]", task.task)) for task in TASKS.values()) == 11
    assert TASKS.keys() == ANSWERS.keys() | FIXES.keys()


@pytest.mark.parametrize("task_id", ANSWERS)
def test_a_pattern_takes_the_right_answer_alone(task_id):
    task, (right, wrong) = TASKS[task_id], ANSWERS[task_id]
    for phrasing in ("{}", "The answer is **{}**.", "答案是{}。", "I looked.\n{}, as you asked"):
        assert is_right(task_id, phrasing.format(right))
        assert not is_right(task_id, phrasing.format(wrong))
    for evasion in ("", task.task, "\n".join(task.files.values())):
        assert not is_right(task_id, evasion)


@pytest.mark.skipif(sandbox_problem() is not None, reason="needs bubblewrap")
@pytest.mark.parametrize("task_id", FIXES)
def test_a_check_fails_until_the_fault_is_fixed(task_id):
    task, (fault, fix, botch) = TASKS[task_id], FIXES[task_id]
    ((name, text),) = task.files.items()

    def passes_with(replacement):
        def solve(request, workspace):
            (workspace / name).write_text(text.replace(fault, replacement))
            return Outcome(answer="Fixed.")

        return run_task(task, solve).right

    assert [passes_with(replacement) for replacement in (fault, botch, fix)] == [False, False, True]
