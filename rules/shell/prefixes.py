"""What "always allow this command" stores, and which later commands that covers."""

import posixpath
import re
import shlex
from collections.abc import Iterable

from ..text import word_set
from .bash_syntax import Command
from .policy import only_reads, plain_commands
from .red_lines import INTERPRETERS, SHELLS, unwrapped

# Their first operand is a file, not a subcommand.
_WITHOUT_SUBCOMMANDS = word_set("pytest mypy pyright black isort flake8 tsc eslint jest mkdir touch cp mv rm")
# The word after these is the program or the action.
_RUNNERS = word_set("-m run exec pip tool compose stash remote")
# Their arguments can be a program, so no prefix says what they will do.
_OPEN_ENDED = SHELLS | word_set("eval source . ssh su awk sed find export alias trap")
_HARMLESS = word_set("cd ls pwd echo true")
_FILTERS = word_set("head tail wc sort uniq grep")


def prefixes_of(command: str) -> list[str]:
    """The rules that would cover the command, such as `["git commit"]`. Empty if none can."""
    prefixes = [_prefix(part.words) for part in _parts(command)]
    if not all(prefixes):
        return []
    return list(dict.fromkeys(map(shlex.join, prefixes)))


def is_covered(command: str, prefixes: Iterable[str]) -> bool:
    """Whether every part of the command begins with one of the prefixes, word for word."""
    rules = [shlex.split(prefix) for prefix in prefixes if prefix.strip()]
    parts = _parts(command)
    return bool(parts) and all(any(part.words[: len(rule)] == rule for rule in rules) for part in parts)


def _parts(command: str) -> list[Command]:
    """The simple commands that need a rule. There are none if the line does more than its words say."""
    commands = plain_commands(command)
    if any(not part.words or set(part.writes) - {"/dev/null"} for part in commands):
        return []
    return [part for part in commands if not _needs_no_rule(part)]


def _needs_no_rule(part: Command) -> bool:
    """Not `cat`: an approved command sees the real `.env`, so a rule must not let a reader ride along."""
    if not only_reads(part):
        return False
    name, *args = part.words
    if name in _HARMLESS or part.words[:2] == ["git", "status"]:
        return True
    files = [arg for arg in args if not re.fullmatch(r"-[ivnEFlcuh]+|[-+]?\d+", arg)]
    if name == "grep" and files and not re.search(r"^-|[*?\[]", files[0]):
        files = files[1:]
    return name in _FILTERS and part.source is not None and not files


def _prefix(words: list[str]) -> list[str]:
    name = posixpath.basename(words[0])
    if name in _OPEN_ENDED or unwrapped(words) != words:
        return []
    if name in _WITHOUT_SUBCOMMANDS:
        return words[:1]
    length = 2
    while length < len(words) and words[length - 1] in _RUNNERS:
        length += 1
    last = words[:length][-1]
    if re.fullmatch(INTERPRETERS, name) and (len(words) == 1 or last.startswith("-")):
        return []
    if len(words) > 2 and (last in _OPEN_ENDED or re.fullmatch(INTERPRETERS, last)):
        rest = _prefix(words[length - 1 :])
        return words[: length - 1] + rest if rest else []
    # After an option there is no telling where the subcommand is.
    return words if last.startswith("-") else words[:length]
