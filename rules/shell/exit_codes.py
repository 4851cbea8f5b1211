"""Tells an exit code that answers a question from one that reports a failure."""

import re

from ..text import word_set
from .operands import Call, calls
from .policy import only_reads

NO_MATCH = "no match"
_ANSWERS = {
    **dict.fromkeys(word_set("grep egrep fgrep zgrep rg ag pgrep which"), NO_MATCH),
    **dict.fromkeys(("git grep", "git check-ignore", "command -v"), NO_MATCH),
    **dict.fromkeys(("diff", "cmp", "git diff"), "they differ"),
    "test": "the test is false",
}
# These never fail without a line that begins with their name.
_VOCAL = word_set("cd echo printf cat ls sort sed cp mv rm mkdir touch head tail wc cut find set true")
_FROM_XARGS = 123  # some run of its command gave a code from 1 to 125


def meaning(line: str, exit_code: int, output: str) -> str | None:
    """What the code says, as for `grep` with no match. None if it could be any command's failure."""
    everything = list(calls(line))
    if not everything or exit_code not in (1, _FROM_XARGS):
        return None
    if exit_code == _FROM_XARGS and "xargs" not in everything[-1].command.words:
        return None
    names = "|".join(re.escape(call.name) for call in everything)
    if re.search(rf"(?m)^(?:\S*/)?(?:bash|fatal|{names}): |^Traceback ", output):
        return None
    answers = []
    for call in _possible_causes(everything):
        answer = _answer(call)
        if answer:
            answers.append(answer)
        elif call.name not in _VOCAL and not (call.command.source and only_reads(call.command)):
            return None
    # Were its complaint thrown away, a failed `cd` would look like a search that found nothing.
    if not answers or any(call.command.writes == ["/dev/null"] and call.name == "cd" for call in everything):
        return None
    return answers[-1] if len(set(answers)) == 1 else " or ".join(dict.fromkeys(answers))


def _possible_causes(everything: list[Call]) -> list[Call]:
    """The commands whose code the line may have ended with."""
    if any(call.name in ("set", "exit", "trap") for call in everything):
        return everything
    feeding = {id(call.command.source) for call in everything}
    feeding |= {id(inner) for call in everything for inner in call.command.inner}
    last = everything[-1].command.statement
    return [call for call in everything if call.command.statement == last and id(call.command) not in feeding]


def _answer(call: Call) -> str | None:
    if call.name == "git" and "--check" in call.args:
        return None
    args = [arg for arg in call.args if arg != "--no-pager"]
    return _ANSWERS.get(call.name) or _ANSWERS.get(" ".join([call.name, *args[:1]]))
