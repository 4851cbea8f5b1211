import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_loop.rules.request.settings import Wishes, is_small_talk, read_request

TOOLS = ["list_dir", "read_file", "grep", "search", "shell"]


def read(text):
    return read_request(text, TOOLS)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("Use no more than five steps", 5),
        ("Find the bug. Use at most 3 steps.", 3),
        ("Find the bug in app.py in no more than 4 steps", 4),
        ("What is the total in sales.csv? Use no more than two steps.", 2),
        ("What is the port (max 6 steps)?", 6),
        ("Count the rows, max 5 steps", 5),
        ("Count the rows using at most 2 steps", 2),
        ("List the files and summarise them, using at most 7 steps.", 7),
        ("Summarize README.md. You may use up to twenty-five steps.", 25),
        ("You can take up to 30 steps for this.", 30),
        ("You have 3 steps.", 3),
        ("Don't use more than 8 steps to find the owner", 8),
        ("Do it in fewer than ten steps", 9),
        ("Solve this in 3 steps or fewer", 3),
        ("Please finish within 12 steps", 12),
        ("Limit yourself to a dozen tool calls.", 12),
        ("Stop after 4 steps.", 4),
        ("Use up to one hundred and twenty steps", 120),
        ("Use at most 1,000 steps", 1000),
        ("Can you use at most 3 steps?", 3),
        ("Read every file. Use up to 40 steps if you need to.", 40),
        ("Check if a.txt exists, max 2 steps", 2),
        ("max_steps=7", 7),
        ("Fix it.\n- Use at most 3 steps\n- Be brief", 3),
        ("Use at most 3 steps. Actually, use at most 6 steps.", 6),
        ("最多用 20 步", 20),
        ("找出配置里的端口，最多用五步。", 5),
        ("统计行数 最多3步", 3),
        ("请在十五步以内完成", 15),
        ("不要超过两步", 2),
        ("最多用２０步完成这个任务", 20),
        ("修复测试（最多二十五步）", 25),
        ("步数不超过 8", 8),
        ("控制在6步以内", 6),
        ("最多用 20 步读完所有文件", 20),
    ],
)
def test_a_step_limit(text, steps):
    assert read(text) == Wishes(max_steps=steps)


@pytest.mark.parametrize(
    ("text", "wishes"),
    [
        ("only use grep and read_file", Wishes(tools=("grep", "read_file"))),
        (
            "Find the port. Use only `grep`, `search` and `read_file`.",
            Wishes(tools=("grep", "search", "read_file")),
        ),
        ("Only use the grep tool to find TODOs", Wishes(tools=("grep",))),
        ("Find the port using only grep", Wishes(tools=("grep",))),
        ("Only use grep and tell me the port", Wishes(tools=("grep",))),
        ("Only use grep, and don't retry", Wishes(tools=("grep",), max_retries=0)),
        ("Only use grep, no retries", Wishes(tools=("grep",), max_retries=0)),
        ("只用grep和read_file找端口", Wishes(tools=("grep", "read_file"))),
        ("只能使用 grep、search 这两个工具", Wishes(tools=("grep", "search"))),
        ("Don't use the shell.", Wishes(tools=("list_dir", "read_file", "grep", "search"))),
        ("What is 2+2? Do not use any tools.", Wishes(tools=())),
        ("只要中文输出", Wishes(language="zh")),
        ("请用中文回答：端口是多少？", Wishes(language="zh")),
        ("Read a.txt and answer in Chinese.", Wishes(language="zh")),
        ("Explain the build and answer in Chinese.", Wishes(language="zh")),
        ("端口是多少？用英文回复", Wishes(language="en")),
        ("English only, please", Wishes(language="en")),
        ("no retries", Wishes(max_retries=0)),
        ("Fetch the page, but do not retry if it fails.", Wishes(max_retries=0)),
        ("Retry at most once.", Wishes(max_retries=1)),
        ("失败了也不要重试", Wishes(max_retries=0)),
        ("最多重试一次", Wishes(max_retries=1)),
        ("stop at the first error", Wishes(stop_on_error=True)),
        ("Run the three scripts and stop if anything fails.", Wishes(stop_on_error=True)),
        ("遇到错误就停止", Wishes(stop_on_error=True)),
        ("合并这些表，出错即停。", Wishes(stop_on_error=True)),
        ("Look it up first", Wishes(require_evidence=True)),
        ("Who owns billing? Look it up first.", Wishes(require_evidence=True)),
        ("Look it up first: who owns billing?", Wishes(require_evidence=True)),
        ("step by step with ReAct", Wishes(require_evidence=True)),
        ("What is 17 * 23? Work it out step by step with ReAct.", Wishes(require_evidence=True)),
        ("Tell me the total step by step with ReAct", Wishes(require_evidence=True)),
        ("用 ReAct 分步做", Wishes(require_evidence=True)),
        ("先查一下再回答", Wishes(require_evidence=True)),
        (
            "Use no more than five steps, only use grep, no retries, stop on error. 只要中文输出",
            Wishes(5, ("grep",), "zh", 0, True),
        ),
    ],
)
def test_other_settings(text, wishes):
    assert read(text) == wishes


@pytest.mark.parametrize(
    "text",
    [
        "Explain the five steps of the scientific method",
        "The recipe has at most 3 steps",
        "The recipe is simple, at most 3 steps.",
        "Explain how to bake bread in no more than five steps.",
        "Find a recipe with at most 3 steps",
        "Find a path that reaches the goal in at most 5 steps",
        "Check whether the algorithm converges in at most 10 steps",
        "Does the wizard use no more than five steps?",
        "I walked 10000 steps today",
        "Only 3 steps are left in the checklist",
        'What does "use no more than five steps" mean?',
        "The manual says: use no more than five steps.",
        "Translate into French: stop at the first error",
        "```\nuse at most 2 steps\n```\nWhat is this?",
        "> no retries\nWho wrote that?",
        "Don't stop at the first error",
        "You don't have to use at most 3 steps",
        "Use at most 0 steps",
        "Why does make stop at the first error?",
        "Make the script log to a file and stop at the first error",
        "The client has a timeout and no retries.",
        "We only use grep in CI. Why?",
        "Only use the standard library",
        "Only use search results from 2024",
        "Don't only use grep",
        "Do not answer in Chinese",
        "Translate this file into Chinese",
        "Is the readme in English only?",
        "Build a form step by step with React",
        "What is ReAct?",
        "What is wrong with ReAct",
        "No need to look it up first",
        "这个流程最多有 5 步",
        "介绍一下做蛋糕的五个步骤",
        "写一个教程，不超过五步",
        "把“最多用 20 步”翻译成英文",
        "不要遇到错误就停止",
        "这个词用中文怎么说",
        "为什么客户端不重试",
        "",
    ],
)
def test_a_mention_changes_nothing(text):
    assert read(text) == Wishes()


def test_a_wish_after_long_pasted_material_is_read():
    assert read("log line\n" * 50_000 + "Use at most 4 steps.").max_steps == 4


@pytest.mark.parametrize(
    "text",
    [
        *("hi", "Hello there!", "Thanks a lot 🙂", "Good morning, how are you?", "你好！", "好的，谢谢你"),
        *("Write a haiku about autumn", "Tell me a joke.", "写一首关于春天的诗", "给我讲个笑话吧"),
    ],
)
def test_small_talk(text):
    assert is_small_talk(text)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "ok",
            "hi, what is in notes.txt?",
            "hello.py",
            "Thanks. Now delete it",
            "你好，看看日志",
            "history",
        ),
        *(
            "Write a poem about this repo",
            "Write a poem about rain and save it",
            "Write a user story for login",
        ),
        *("Write a haiku about notes.txt", "写一首关于这个项目的诗"),
    ],
)
def test_work_is_not_small_talk(text):
    assert not is_small_talk(text)


WORDS = [
    "use ",
    "at most ",
    "only ",
    "grep",
    " steps",
    "5",
    "十",
    "步",
    "最多",
    ", ",
    "\n",
    '"',
    "`",
    "hundred ",
    "ſix",
]


@given(st.one_of(st.text(), st.lists(st.sampled_from(WORDS)).map("".join)))
def test_any_text_gives_usable_wishes(text):
    wishes = read(text)
    assert wishes.max_steps is None or wishes.max_steps >= 1
    assert set(wishes.tools or ()) <= set(TOOLS)
    assert read("```\n" + text.replace("`", "") + "\n```") == Wishes()
