"""The files that a command line names, as far as its words tell. They may be globs, or begin with `~`."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import word_set
from .bash_syntax import UNKNOWN, Command, parse
from .policy import only_reads
from .red_lines import unwrapped

_DESTROYERS = word_set("rm unlink shred truncate tee gzip gunzip bzip2 xz")
_COPIERS = word_set("cp install rsync tar zip source .")
_LISTERS = word_set("ls find du tree grep rg")
_PATTERN_FIRST = word_set("grep egrep fgrep rg sed awk jq")
_NO_FILES = word_set("echo printf tr basename dirname df")
# These drop commits or stashes that nothing else refers to.
_DISCARDS_HISTORY = (
    r"git (?:-[Cc] \S+ |--\S+ )*(?:reflog (?:expire|delete)|prune|gc .*--prune|stash (?:drop|clear)"
    r"|filter-\w+|push .*(?:--force|--delete|--mirror|(?<= )-[fd]\b|(?<= )[+:]))"
)


class Call(NamedTuple):
    """One simple command, without its wrappers."""

    name: str
    args: list[str]
    folder: str  # where `cd` has led, from the workspace
    command: Command

    @property
    def operands(self) -> list[str]:
        return [arg for arg in self.args if not arg.startswith("-")]

    def paths(self, words: list[str]) -> list[str]:
        joined = (word if word[0] == "~" else posixpath.join(self.folder, word) for word in words if word)
        return [path for path in joined if UNKNOWN not in path]


def calls(line: str) -> Iterator[Call]:
    folder = ""
    for command in parse(line).commands:
        name, *args = unwrapped(command.words) or [""]
        call = Call(posixpath.basename(name), args, folder, command)
        yield call
        if call.name in ("cd", "pushd"):
            folder = next(iter(call.paths(call.operands or ["~"])), UNKNOWN)


def destroyed(line: str) -> Iterator[tuple[str, bool]]:
    """What it plainly deletes, moves or writes over, and whether all that a folder holds goes too."""
    for call in calls(line):
        removed, replaced = [], list(call.command.writes)
        if call.name in ("mv", "cp") and call.operands:
            *sources, goal = call.operands
            removed = sources if call.name == "mv" else []
            replaced += [goal, *(posixpath.join(goal, posixpath.basename(source)) for source in sources)]
        elif call.name in _DESTROYERS and not {"-c", "-k", "-l", "-t", "--keep"} & set(call.args):
            removed = call.operands
        elif call.name == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", arg) for arg in call.args):
            replaced += call.operands[1:]
        elif call.name == "dd":
            replaced += [arg[3:] for arg in call.args if arg.startswith("of=")]
        yield from ((path, True) for path in call.paths(removed))
        yield from ((path, False) for path in call.paths(replaced))


def moves(line: str) -> list[tuple[list[str], str]]:
    """The sources and goal of each `mv`, if the line does nothing else that could lose a file."""
    found = []
    for call in calls(line):
        paths = call.paths(call.operands)
        if call.command.words[:1] == ["mv"] and len(paths) == len(call.args) > 1 and not call.command.writes:
            found.append((paths[:-1], paths[-1]))
        elif call.command.writes or not (call.name == "mkdir" or only_reads(call.command)):
            return []
    return found


def copied(line: str) -> list[str]:
    """What it plainly loads, or copies into another file."""
    paths = []
    for call in calls(line):
        redirected = set(call.command.writes) - {"/dev/null"} and call.name not in _NO_FILES
        if call.name in _COPIERS or redirected:
            paths += call.paths(call.operands)
    return paths


def named(line: str) -> Iterator[tuple[str, bool]]:
    """Every word that may be a path, and whether the program would look through it as a folder."""
    for call in calls(line):
        if call.name in _NO_FILES or call.name == "git":  # git can show a file that is not there
            continue
        words = [word for word in call.operands if not word.isdigit()]
        if call.name in _PATTERN_FIRST:
            words = words[1:]
        if call.name in _LISTERS and not words and call.command.source is None:
            words = ["."]
        yield from ((path, call.name in _LISTERS) for path in call.paths(words))


def discards_history(line: str) -> bool:
    return any(re.match(_DISCARDS_HISTORY, " ".join([call.name, *call.args])) for call in calls(line))
