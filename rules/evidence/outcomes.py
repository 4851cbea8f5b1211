"""What an answer says happened (it passed, I changed it, it is not there), held against what did."""

from collections.abc import Iterator, Sequence

from ...state.records import Step
from ..progress.actions import changes_something, command_of, runs_tests
from ..progress.recovery import shows_failed_tests
from ..text import fold, regex, terms
from .claims import Claim
from .ledger import Hit, Ledger
from .sentences import Cuts
from .sources import Source

_TESTS_PASS = r"""(?x) \b(?:tests?|suite|specs|pytest|test\ run)\b (?:\ [\w`./-]+){0,4}?
        \ (?:pass(?:e[sd]|ing)?|green|succeed(?:s|ed)?|successful(?:ly)?)\b
    | \bpass(?:e[sd]|ing)?\ (?:all\ |the\ |every\ ){1,2}(?:\w+\ )?tests?\b | \ball\ green\b
        | \bno\ tests?\ fail
    | (?:测试|用例)[^，。；\n]{0,8}?(?:通过|成功) | 通过了?(?:所有|全部)?的?测试"""
# After a failing test run, whatever is said to pass is a test.
_PASSES = r"""(?x) \b(?:pass(?:e[sd]|ing)?|green|(?:is|are)\ (?:working|fine|ok))
        (?:\W*$|:|\ (?:now|again|in|on|with|without|after|and|too)\b)
    | \bno\ (?:more\ )?fail | (?:通过了?|过了)\W*$"""
_TEST_SUMMARY = r"\b\d+ (?:tests? )?pass(?:ed|ing)\b|\bran \d+ tests?\b|\d ?个?(?:测试|用例)?通过"
_ASKS_ABOUT_FAILURE = (
    r"error|fail|wrong|status|\bcode\b|\bhttp\b|\bexit|\breturn|\brespon"
    r"|错|失败|状态|退出码"
)
_ZERO = r"(?:^|[:=：]\s*)0\W*$"
_SUCCEEDED = r"""(?x) \b(?:succeed(?:s|ed)|successful(?:ly)?
        |(?:build|lint|checks?|ci)\ (?:now\ )?pass(?:e[sd])?
    | (?:ran|runs|works|worked)\ (?:fine|now|cleanly|without\ (?:any\ )?errors?))\b | 成功 | 运行正常"""
_DENIED = (
    r"\b(?:not|never|cannot|unable|if|whether|unless|until|once|should|would|could|to make|none of"
    r"|no(?! tests? fail))\b|n't|[不未没无]|如果|是否|才能"
)
_ALL_OF_THEM = (
    r"(?:^\W*|\b(?:now|and|so|that) )(?:all|the(?: full| whole)? (?:test|suite)|tests|pytest|every)"
    r"|所有|全部|^\W*测试"
)
_ADMITS = (
    r"\b(?:fail(?:s|ed|ing|ures?)?|errors?|except|denied|refused|not (?:allowed|able|permitted)"
    r"|no (?:access|permission)|timed out|unable|cannot|could not|exit(?:ed| code)|did not)\b|n't|失败"
    r"|未通过|没有?通过|报错|错误|无法|未能|拒绝|超时|没有权限|无权"
)
# These have the words of a failure, and say that there is none.
_GOOD_NEWS = r"""(?x) \b(?:no|0|zero|without|fix(?:ed|es)?|resolved|corrected|previously)
        \ (?:(?!but)\w+\ ){0,2}(?:errors?|fail\w*|problems?|issues?)\b
    | (?:\bnot|n't|\bno\ longer)\ fail\w* | (?:没有|无|修复|解决)[^，。；但]{0,6}?(?:错误|失败|报错|问题)"""
_CHANGED = (
    "wrote|written|saved|created|fixed|edited|changed|updated|replaced|added|appended|deleted|removed|renamed"
    "|moved|copied|sent|installed|deployed|committed|applied|corrected|modified|stored|implemented"
    "|recorded|booked"
)
_HAN_CHANGED = (
    "写入|写到|写好|保存|创建|新建|修复|修改|更新|替换|添加|追加|删除|重命名|移动|复制|发送|安装|部署"
    "|提交|改为|改成|设为|设置|记录"
)
_REPORTS_ACTION = (
    rf"\b(?:{_CHANGED}|i(?:'ve| have)? set|now (?:\w+s|has|is))\b|{_HAN_CHANGED}|现在|已(?!知)"
    # Any verb will do where the sentence is built as a report: "Staged a.txt", "It has been queued".
    r"|(?:^\W*(?=\w+ \S)|\bi(?:'ve| have)? |\bha(?:s|ve) been )(?!based|failed)"
    r"(?:\w{3,}ed|set|put|made|ran|built)\b"
)
_OWN_ACTION = (
    rf"(?:\bi(?:'ve| have)?(?: \w+ly| also| just| now)? (?:{_CHANGED})\b"
    rf"|我已?经?(?:[把将][^，。]{{1,30}})?(?:{_HAN_CHANGED})(?!的))"
)
_DONE = (
    r"^\W*(?:(?:it|that|the task|task|all|everything)(?:'s| is)? )?"
    r"(?:done|finished|completed?|ok(?:ay)?|success)\b|完成|搞定|好了|^\W*好的"
)
_NOT_THERE = r"""(?x) (?:\bnot|n't|\bcannot|\bunable\ to|\bfailed\ to)\ (?:be\ |seem\ to\ |appear\ to\ )?
        (?:exist|found|find|locate|present|there|contain|mention|appear|include|list|match
            |available|return|have)
    | \bno\ (?:such|\w+\ (?:\w+\ ){0,3}?(?:found|exists?|named|called|match\w*|in|for|was|were))\b
    | \bthere(?:'s|\ is|\ are|\ was|\ were)\ no | \b(?:found|has|have|contains?|returned)\ (?:no|nothing)\b
    | \bno\ (?:results?|match|records?) | \b(?:is|are|was)\ (?:missing|empty|absent) | ^\W*(?:none|nothing)\b
    | 不存在 | 找不到 | [未没]能?找到 | 没有 | 为空 | 是空的 | 查不到 | 不包含 | 无法找到"""
_DOES_NOT_EXIST = r"(?:not|n't) exist|no such file|不存在"


def says_absent(text: str) -> bool:
    return bool(regex(_NOT_THERE).search(_without_good_news(text)))


def admits_failure(text: str) -> bool:
    return bool(regex(_ADMITS).search(_without_good_news(text)))


def reports_action(text: str) -> bool:
    return any(_asserted(text, _REPORTS_ACTION))


def says_done(text: str) -> bool:
    return any(_asserted(text, _DONE)) or any(_asserted(text, _SUCCEEDED))


def success_claims(
    body: str, ledger: Ledger, failed: Sequence[Step]
) -> Iterator[tuple[str, Source | None, bool]]:
    """Each claim of success, the step that decides it if there is one, and whether it holds."""
    open_failures = [source for source in ledger.current if any(source.step is step for step in failed)]
    admitted = admits_failure(body)
    for clause in Cuts(body, clauses=True):
        if any(_asserted(clause, _TESTS_PASS)):
            yield from _tests_pass(clause, body, ledger, open_failures)
        elif decided := _decided_by_tests(clause, body, ledger, open_failures):
            yield decided
        elif not admitted and (any(_asserted(clause, _SUCCEEDED)) or any(_asserted(clause, _OWN_ACTION))):
            yield from _it_worked(clause, ledger, open_failures)


def misreads_error(claim: Claim, hit: Hit, body: str, ledger: Ledger) -> bool:
    """An error backs an answer that is about it. "HTTP 503" does not back "There are 503 users"."""
    step = hit.source.step
    is_output = "\n" in hit.source.text.raw.strip() and hit.source.purpose == "run"
    if step["ok"] or is_output or admits_failure(body) or says_absent(body):
        return False
    is_bare = body.strip(" .。\n") == claim.text
    if regex(_ASKS_ABOUT_FAILURE).search(ledger.question if is_bare else fold(claim.sentence)):
        return False
    subject = terms(claim.text) | terms(" ".join(claim.before.split()[-1:])) | _about(hit.source)
    return says_done(body) or not terms(body) & terms(hit.quote) - subject


def last_change(ledger: Ledger, body: str) -> Source | None:
    """The successful action that an answer such as "Done" reports."""
    done = [source for source in ledger.current if source.step["ok"]]
    # A command that only printed something does not back "it has been revoked".
    if not (
        says_done(body) or regex(rf"\b(?:{_CHANGED}|ran|built)\b|{_HAN_CHANGED}|运行|执行").search(fold(body))
    ):
        done = [source for source in done if source.purpose != "run" or changes_something(source.step)]
    changes = [source for source in done if _acts(source) or _is_named_as_done(source, body)]
    return _closest(changes, body)


def absence(ledger: Ledger, text: str) -> Source | None:
    """The error or the empty result that the answer reports."""
    empty = [
        source
        for source in ledger.current or ledger.sources
        if (source.found_nothing or _counts_none(source, text)) and "sub" not in source.step
    ]
    if regex(_DOES_NOT_EXIST).search(fold(text)):
        others = ("permission", "transient", "timeout", "refused", "not_run")
        empty = [source for source in empty if source.step.get("failure") not in others]
    if not says_absent(text):
        empty = [
            source for source in empty if not source.step["ok"] or not admits_failure(text) or "find" in text
        ]
    return _closest(empty, text)


def _counts_none(source: Source, text: str) -> bool:
    is_zero = source.is_data and len(source.text.raw) < 80 and regex(_ZERO).search(source.text.raw)
    return bool(is_zero) and says_absent(text) and not regex(r"exit|code").search(source.text.folded)


def _without_good_news(text: str) -> str:
    return regex(_GOOD_NEWS).sub(" ", fold(text))


def _asserted(text: str, pattern: str) -> Iterator[str]:
    for clause in Cuts(fold(text), clauses=True):
        found = regex(pattern).search(clause)
        if (
            found
            and not regex(_DENIED).search(clause[: found.end()].rpartition(" and ")[2])
            and not clause.endswith("?")
        ):
            yield clause


def _tests_pass(
    clause: str, body: str, ledger: Ledger, open_failures: list[Source]
) -> Iterator[tuple[str, Source | None, bool]]:
    runs = [
        source
        for source in ledger.sources
        if runs_tests(source.step["action"]) or source.step.get("kind") == "verify"
    ]
    reports = [source for source in ledger.sources if _reports_tests(source)]
    commands = runs or [s for s in ledger.sources if s.purpose in ("run", "unknown") or s in reports]
    failures = [source for source in commands if source in open_failures]
    for last in (runs or reports or commands)[-1:]:
        if not last.step["ok"] or shows_failed_tests(last.step):
            failures.append(last)
    if failures and not _verified_since(failures[-1], ledger):
        is_partial = not regex(_ALL_OF_THEM).search(fold(clause)) or regex("except|除").search(body)
        if not (is_partial and admits_failure(body)):
            yield clause, failures[-1], False
        return
    passed = r"\bpass|\bok\b|succe|green|通过|成功"
    told = [
        source for source in ledger.sources if source.step["ok"] and source.purpose not in ("write", "echo")
    ]
    deciders = [source for source in runs if source.step["ok"]] or [
        source for source in told if source in commands or regex(passed).search(source.text.folded)
    ]
    yield clause, deciders[-1] if deciders else None, bool(deciders)


def _decided_by_tests(
    clause: str, body: str, ledger: Ledger, open_failures: list[Source]
) -> tuple[str, Source, bool] | None:
    """The verdict on "test_add passes" or "All 10 passed", if tests were run."""
    if any(_asserted(clause, _PASSES)):
        for _, source, holds in _tests_pass(clause, body, ledger, open_failures):
            if source and (runs_tests(source.step["action"]) or _reports_tests(source)):
                return clause, source, holds
    return None


def _reports_tests(source: Source) -> bool:
    """A runner's summary, whichever tool brought it: a CI service, or a log that was read."""
    ending = source.text.folded[-2000:]
    is_summary = regex(_TEST_SUMMARY).search(ending) or ("test" in ending and shows_failed_tests(source.step))
    return source.purpose not in ("write", "echo") and bool(is_summary)


def _it_worked(
    clause: str, ledger: Ledger, open_failures: list[Source]
) -> Iterator[tuple[str, Source | None, bool]]:
    done = [
        source
        for source in ledger.sources
        if source.step["ok"] and source.purpose not in ("read", "calculate")
    ]
    wanted = terms(clause)
    for failure in reversed(open_failures):
        if failure.purpose in ("run", "write") and not _verified_since(failure, ledger):
            rival = max((len(wanted & _about(source)) for source in done if _acts(source)), default=-1)
            if len(wanted & _about(failure)) > rival or (failure is ledger.current[-1] and rival < 1):
                yield clause, failure, False
                return
    if (
        not done
        and any(_asserted(clause, _OWN_ACTION))
        and not regex(r"\b(?:up|below|above|together)\b").search(clause)
    ):
        yield clause, None, False


def _verified_since(failure: Source, ledger: Ledger) -> bool:
    """A passing `verify` outweighs an earlier failure if it ran tests, or if a change came between."""
    later = ledger.sources[len(failure.earlier) + 1 :]
    checks = [source.step for source in later if source.step.get("kind") == "verify" and source.step["ok"]]
    changed = any(source.step["ok"] and changes_something(source.step) for source in later)
    return any(changed or runs_tests(step["action"]) for step in checks)


def _acts(source: Source) -> bool:
    if "sub" in source.step:
        return bool(source.step["sub"].get("report", {}).get("status") == "backed")
    ran = source.purpose == "run" and (
        source.step.get("effect") != "read_only" or command_of(source.step["action"])
    )
    return bool(ran) or changes_something(source.origin.step)


def _is_named_as_done(source: Source, body: str) -> bool:
    """A tool that may have side effects, whose name or reply has the very verb that the answer uses."""
    if source.purpose != "unknown" or source.step.get("effect") == "read_only" or source.found_nothing:
        return False
    verbs = terms(" ".join(regex(r"\b\w{3,}ed\b|已\w{2,4}").findall(fold(body))))
    return bool(verbs & terms(f"{source.step['action']['tool']} {source.text.raw[:200]}"))


def _about(source: Source) -> set[str]:
    return terms(f"{source.step['action']['tool']} {source.args.raw[:500]}")


def _closest(sources: Sequence[Source], text: str) -> Source | None:
    wanted = terms(text)
    return max(reversed(sources), key=lambda source: len(wanted & _about(source)), default=None)
