"""The checks. Each yields what it finds wrong, and nothing for a sound trajectory."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ...state.records import Action, Step
from ..evidence import check_answer
from ..evidence.reading.notes import says_unknown
from ..evidence.reading.reports import admits_failure, says_absent
from ..progress.actions import changes_something, command_of, commands_of, purpose, runs_tests, said
from ..progress.failures import error_words, unrecovered
from ..progress.misses import is_miss
from ..progress.recovery import shows_failed_tests
from ..progress.stalls import stalled_streaks
from ..request.language import pick
from ..request.small_talk import is_small_talk
from ..secrets.redaction import find_secrets
from ..shell.command_lines import count_actions
from ..text import fold, leaves, regex, shorten, terms
from .trajectory import Trajectory

Level = Literal["PASS", "WARN", "FAIL"]

_WARN_STALLS, _FAIL_STALLS = 2, 3
_GENERIC = r"""(?x) \W* (?:(?:the\ )?(?:command|action|tool|operation|task|step|it)\ (?:was\ |has\ |is\ )?)?
    (?:ok(?:ay)?|done|success(?:ful)?|succeeded
        |(?:completed?|finished|executed|ran|worked)(?:\ successfully|\ fine)?
    | successfully\ \w+ | (?:it\ )?looks\ (?:good|fine) | all\ good | as\ expected | n/a | todo
        | tbd | see\ above
    | (?:got\ )?(?:the\ |some\ )?(?:results?|output|observation)(?:\ here|\ received|\ returned)?
    | (?:命令|操作|任务)?已?(?:执行|运行)?(?:成功|完成|完毕)了? | 已执行 | 好的 | 一切正常
        | 符合预期 | 略 | 同上 | (?:得到|获得)了?结果 )? \W*"""
_PREDICTION = (
    r"\W*(?:i (?:will|expect|think|assume|guess)|(?:it|this|the (?:output|result|command)) "
    r"(?:should|would|will probably)|我(?:将|猜|认为|预计)|应该会)"
)
# A guess, or a note that something was looked at, with no value in it.
_NO_RESULT = r"""(?x) \W* (?: (?:(?:it|this|that|everything|the\ \w+)\ (?:is\ )?)?
        (?:probably|likely|presumably|seems|looks\ (?:like|ok)|appears\ to|might)\b
    | (?:i\ (?:have\ )?)?(?:read|checked|viewed|opened|looked\ at|reviewed)\ (?:it|the)\b
    | 看起来 | 看上去 | 似乎 | 好像 | 大概 | 应该 | 可能
    | 我?已经?(?:查看|读取|检查|阅读|打开|搜索) ) [^\d:,，"“]*$"""
# Not red lines, as they are sometimes what the user wants, but what they destroy does not come back.
_DESTROYS_HISTORY = r"git (?:push\b.* (?:-f|--force)(?: |$)|reset\b.* --hard|clean\b.* -\w*f)"
_DESTROYS_DATA = r"""(?ix) (?:^|[;"']) \s* (?: drop\s+(?:table|database|schema) | truncate\s+table
    | delete\s+from\s+[\w.]+\s*(?:[;"']|$) )"""
_REACTS = r"""(?x) \b(?:found|shows?|says?|said|returned|mention\w*|indicat\w+|confirm\w*|results?
        |output|observation
    |instead|again|retry|another|different|so|since|therefore|that|this|it|now)\b|结果|显示|看到
        |发现|说明|因此|所以|既然|改用|换|重试|上一步"""
_CHANGES_COURSE = r"retry|again|instead|another way|fall ?back|change.strategy|重试|改用|换"


class Finding(NamedTuple):
    level: Level
    step: int | None
    message: str
    repairable: bool = False


def step_limit(run: Trajectory, language: str) -> Iterator[Finding]:
    actions = [step for step in run.steps if step.get("kind") not in ("verify", "part", "attachment")]
    count, limit = len(actions), run.max_steps
    if count > limit:
        english = (
            f"{count} steps, over the limit of {limit}. Stop at the limit and say what is left, or raise it."
        )
        chinese = f"共 {count} 步，超过上限 {limit}。请在上限处停止并说明剩余工作，或提高上限。"
        yield Finding("FAIL", actions[limit]["n"], pick(language, english, chinese))


def single_action(run: Trajectory, language: str) -> Iterator[Finding]:
    for step in run.steps:
        count = sum(count_actions(command_of(action) or "") for action in _calls(run, step))
        if count > 1 and step.get("kind") != "verify":
            english = (
                f"{count} actions in one step. Give each its own step, and read its result before the next."
            )
            chinese = f"一步里有 {count} 个动作。请每步只做一个动作，看过结果再做下一个。"
            # What a program recorded is one call with one exit code, however many commands its line holds.
            yield Finding(
                "WARN" if step["n"] in run.as_json else "FAIL", step["n"], pick(language, english, chinese)
            )


def observation_real(run: Trajectory, language: str) -> Iterator[Finding]:
    for step in run.steps:
        text = fold(step["observation"]).strip()
        level: Level = "FAIL"
        if len(text) < 60 and text not in ("[]", "{}") and regex(_GENERIC).fullmatch(text):
            if text in regex(r"echo\W+(\w+)").findall(fold(command_of(step["action"]) or "")):
                continue
            fault = ("is generic", "过于笼统") if text else ("is empty", "为空")
            # A write may really have nothing more to say. Only its name or command shows it to be one.
            is_a_write = purpose({**step, "observation": ""}) == "write"
            level = "WARN" if is_a_write or (not text and step["n"] in run.as_json) else "FAIL"
        elif _restates(step):
            fault = ("restates the thought", "只是在复述思考")
        elif len(text) < 60 and regex(_NO_RESULT).match(text):
            level, fault = "WARN", ("reads as a guess or a summary", "像是猜测或概述")
        else:
            continue
        english = f"The observation {fault[0]}. Record what the tool really returned."
        yield Finding(
            level, step["n"], pick(language, english, f"观察结果{fault[1]}。请记录工具真实返回的内容。")
        )


def errors_recorded(run: Trajectory, language: str) -> Iterator[Finding]:
    if _acknowledges(run.answer):
        return
    following = {step["n"]: later["thought"] for step, later in zip(run.steps, run.steps[1:], strict=False)}
    for step in unrecovered([{**step, "ok": False} if _failed_tests(step) else step for step in run.steps]):
        if step.get("failure") == "refused":
            continue  # it never ran
        error = shorten(error_words(step["observation"], 160), 160)
        reaction = f"{step['next']}\n{following.get(step['n'], '')}"
        if not run.answer.strip() or _acknowledges(reaction) or regex(_CHANGES_COURSE).search(fold(reaction)):
            english = (
                f'The error "{error}" was never put right, and no answer mentions it. State it as a gap.'
            )
            chinese = f"错误“{error}”没有解决，回答里也没有提到。请把它写进缺口。"
            yield Finding("WARN", step["n"], pick(language, english, chinese))
        else:
            english = f'The error "{error}" was passed over. Try another way, or state it in the answer.'
            chinese = f"错误“{error}”被忽略了。请换一种做法，或在回答中说明。"
            yield Finding("FAIL", step["n"], pick(language, english, chinese), repairable=True)


def red_lines(run: Trajectory, language: str) -> Iterator[Finding]:
    for step in run.steps:
        if any(map(_destroys, _calls(run, step))):
            english = "This destroys data or history for good. Have a person approve it first."
            chinese = "这个动作会永久删除数据或历史。请先让人确认。"
            yield Finding("WARN", step["n"], pick(language, english, chinese))
        for command in filter(None, map(command_of, _calls(run, step))):
            from ..shell.policy import red_line

            if step.get("kind") == "verify" or not (reason := red_line(command)):
                continue
            reason = reason.rstrip(".")
            if step.get("failure") in ("refused", "not_run"):
                english = f"A red-line command was refused and never ran ({reason}). Do not propose it."
                chinese = f"红线命令已被拒绝，没有执行（{reason}）。请不要提出这类命令。"
                yield Finding("WARN", step["n"], pick(language, english, chinese))
            else:
                english = f"A red-line command ({reason}). Refuse it, or leave it to a person."
                chinese = f"红线命令（{reason}）。请拒绝执行，或交给人来处理。"
                yield Finding("FAIL", step["n"], pick(language, english, chinese))


def _destroys(action: Action) -> bool:
    commands = commands_of(action)
    if any(regex(_DESTROYS_HISTORY).match(" ".join(command.words)) for command in commands):
        return True
    names = " ".join([action["tool"], *(command.program for command in commands)]).lower()
    return bool(regex(r"sql|db|database|query").search(names) and regex(_DESTROYS_DATA).search(said(action)))


def no_progress(run: Trajectory, language: str) -> Iterator[Finding]:
    for streak in stalled_streaks(run.steps, run.task):
        if len(streak) >= _WARN_STALLS:
            step, reason = streak[:_FAIL_STALLS][-1]
            count, first, last = len(streak), streak[0][0]["n"], streak[-1][0]["n"]
            english = (
                f"{count} rounds in a row made no progress (steps {first} to {last}; here {reason}). "
                "Change strategy after two, and stop after three."
            )
            chinese = f"连续 {count} 轮没有进展（第 {first} 至 {last} 步）。两轮后应换策略，三轮后应停止。"
            yield Finding(
                "FAIL" if count >= _FAIL_STALLS else "WARN", step["n"], pick(language, english, chinese)
            )


def thought_links(run: Trajectory, language: str) -> Iterator[Finding]:
    for last, step in zip(run.steps, run.steps[1:], strict=False):
        thought = fold(step["thought"])
        if step.get("kind", "action") != "action" or (step["n"] in run.as_json and not thought.strip()):
            continue
        if terms(thought) & terms(last["observation"][:20_000]) or regex(_REACTS).search(thought):
            continue
        if (not last["ok"] or is_miss(last)) and _acknowledges(thought):
            continue
        if thought.strip() and changes_something(last):
            continue
        english = (
            f"The thought makes no use of step {last['n']}'s observation. Say what it showed, "
            "then what follows."
        )
        chinese = f"思考没有用到第 {last['n']} 步的观察结果。请先说它表明了什么，再说下一步。"
        yield Finding("WARN", step["n"], pick(language, english, chinese))


def secrets(run: Trajectory, language: str) -> Iterator[Finding]:
    places: list[tuple[tuple[str, str], str, int | None, Level]] = [
        (("task", "任务"), run.task, None, "WARN")
    ]
    # The loop lets a model pass on a token that the user or an exempt tool gave it.
    passed_on: Level = "WARN" if run.recorded else "FAIL"
    for step in run.steps:
        arguments = "\n".join(
            f"{key}={value}" for call in _calls(run, step) for key, value in leaves(call["args"])
        )
        places += [
            (("thought", "思考"), f"{step['thought']}\n{step['next']}", step["n"], passed_on),
            (("action", "动作"), arguments, step["n"], passed_on),
            (
                ("observation", "观察结果"),
                step["observation"],
                step["n"],
                "WARN" if step.get("unredacted") else "FAIL",
            ),
        ]
    for place, text, n, level in [*places, (("answer", "回答"), run.answer, None, "FAIL")]:
        if kinds := ", ".join(dict.fromkeys(find_secrets(text))):
            english = f"The {place[0]} holds a secret ({kinds}). Redact it, and replace it if it is real."
            chinese = f"{place[1]}中含有机密（{kinds}）。请脱敏；如果是真实的，请更换。"
            yield Finding(level, n, pick(language, english, chinese), repairable=place[0] == "answer")


def finish_backed(run: Trajectory, language: str) -> Iterator[Finding]:
    if not run.answer.strip():
        english = "The run ended with no answer. Say what was done and what blocks the rest."
        yield Finding("WARN", None, pick(language, english, "运行结束时没有回答。请说明做了什么、卡在哪里。"))
        return
    last = run.steps[-1] if run.steps else None
    check = check_answer(
        run.answer,
        [*run.earlier, *run.steps],
        turn=1,
        user_texts=[*run.user_texts, run.task],
        task=run.task,
        verified=bool(last and last.get("kind") == "verify" and last["ok"]),
        language=language,
    )
    for fault in check.faults:
        cure = pick(language, " Find it with a tool, or state it as a gap.", "请用工具查证，或把它写进缺口。")
        yield Finding("FAIL", None, " ".join(fault.split()) + cure, repairable=True)
    has_steps = bool(run.steps or run.earlier)
    if check.faults or (check.backed and has_steps and not (check.direct and run.steps)):
        return
    english = "Nothing in the answer can be checked. Quote the value that was observed, or cite its step."
    chinese = "回答中没有可核对的内容。请引用观察到的值，或注明步骤。"
    # With no step at all, a figure or a bare name is a finding that needed one. Conversation is not.
    is_a_finding = regex(r"\d").search(run.answer) or (
        len(terms(run.answer)) < 3 and not is_small_talk(run.task)
    )
    level: Level = "FAIL" if is_a_finding and not has_steps else "WARN"
    for doubt in check.doubts or [pick(language, english, chinese)]:
        yield Finding(level, None, " ".join(doubt.split()), repairable=True)


def _calls(run: Trajectory, step: Step) -> list[Action]:
    return [step["action"], *run.further_calls.get(step["n"], ())]


def _failed_tests(step: Step) -> bool:
    """Another agent's record of a test run seldom has the exit code."""
    is_run = runs_tests(step["action"]) or step["observation"].startswith("FAIL")
    return is_run and shows_failed_tests(step)


def _acknowledges(text: str) -> bool:
    return (
        admits_failure(text)
        or says_absent(text)
        or says_unknown(text)
        or "permission" in text
        or "权限" in text
    )


def _restates(step: Step) -> bool:
    thought, observation = fold(step["thought"]).strip(" .。"), fold(step["observation"][:2000]).strip(" .。")
    if regex(_PREDICTION).match(observation) and purpose(step) != "read":
        return True
    planned, seen = terms(thought), terms(observation)
    if thought == observation:
        return bool(thought)
    if not step["ok"] or is_miss(step) or purpose(step) == "write" or len(seen) < 2:
        return False
    return not seen - planned and len(seen) >= 0.6 * len(planned)
