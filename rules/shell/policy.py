"""What a shell command may do unasked, and what it may never do."""

import re
import shlex
from collections.abc import Mapping

from ..text import word_set
from .bash_syntax import UNKNOWN, Command, is_single_quoted, parse
from .red_lines import red_line

__all__ = ["is_read_only", "programs", "red_line", "with_values"]

_PLAIN_SYNTAX = word_set(
    """program list pipeline command command_name word number string string_content raw_string concatenation
    redirected_statement file_redirect file_descriptor comment negated_command subshell
    " ( ) ! ; && || | |& < > >> >& &> $"""
)
_ALWAYS = word_set(
    """ls cat head tail wc grep egrep fgrep pwd echo cd stat du df cut tr nl tac rev paste join comm cmp diff
    basename dirname realpath readlink which type whoami id uname nproc true false seq od hexdump strings
    column fold expand jq md5sum sha1sum sha256sum sha512sum cksum zcat"""
)
# Programs that only read unless an argument matches.
_UNLESS = {
    "find": r"-(?:delete|exec|ok|fprint|fls)",
    "sort": r"-[a-zA-Z]*[oT]|--(?:o|co|te)",
    "rg": r"--(?:pre|hostname-bin|search-zip)|-[a-zA-Z]*z",
    "tree": r"-[a-zA-Z]*[oR]",
    "file": r"-[a-zA-Z]*C|--co",
    "date": r"(?!\+|-u$|-I|-R$|--utc$|--iso)",
    "printf": r"-v",
    "test": r"-v",
    "iconv": r"-[a-z]*o|--o",
    "base64": r"-[a-z]*o|--o",
}
_GIT_READS = word_set(
    "status log diff show blame ls-files ls-tree rev-parse rev-list describe shortlog grep cat-file"
)
_GIT_LISTS = {"branch": "-a -r -v -vv --all --list --show-current", "tag": "-l --list", "remote": "-v"}
_SED_PRINTS = r"(?:(?:\d+|\$|/[^/\\]*/)(?:,(?:\+?\d+|\$|/[^/\\]*/))?[pq];? ?)+"


def is_read_only(command: str) -> bool:
    """Whether the command is known to change nothing. Anything unfamiliar is not."""
    commands = plain_commands(command)
    return bool(commands) and all(map(only_reads, commands))


def plain_commands(command: str) -> list[Command]:
    """The simple commands of a line that does just what its words say. For any other line, none."""
    # Where tree-sitter and bash could disagree, or a substitution could hide, the line is not plain.
    if re.search(r"[`\x00-\x08\x0b-\x1f]|\$[({\[]|\\\n", command):
        return []
    try:
        script = parse(command)
    except RecursionError:
        return []
    return script.commands if script.syntax <= _PLAIN_SYNTAX else []


def programs(command: str) -> set[str]:
    """The names that the command looks up on PATH."""
    return {simple.words[0] for simple in parse(command).commands if simple.words}


def with_values(command: str, values: Mapping[str, str]) -> str:
    """Puts each value in its placeholder's place. Raises ValueError where bash could read one as code."""
    for mark, value in values.items():
        if value == mark or re.fullmatch(r"[\w.+/=:@,%-]+", value):
            command = command.replace(mark, value)
        elif is_single_quoted(command, mark):
            command = command.replace(f"'{mark}'", shlex.quote(value))
        else:
            raise ValueError(mark)
    return command


def only_reads(command: Command) -> bool:
    if not command.words or set(command.writes) - {"/dev/null"} or UNKNOWN in "".join(command.words):
        return False
    name, *args = command.words
    operands = [arg for arg in args if arg == "-" or not arg.startswith("-")]
    if name in _UNLESS:
        return not any(re.match(_UNLESS[name], arg) for arg in args)
    if name == "uniq":  # a second file is its output
        return len(operands) <= 1 and "*" not in "".join(operands)
    if name == "sed":
        options = set(args) - set(operands)
        return options <= {"-n", "-E"} and re.fullmatch(_SED_PRINTS, "".join(operands[:1])) is not None
    if name == "git":
        return _git_only_reads(args[1:] if args[:1] == ["--no-pager"] else args)
    return name in _ALWAYS


def _git_only_reads(args: list[str]) -> bool:
    action, *rest = args or [""]
    if action in _GIT_LISTS:
        return set(rest) <= set(_GIT_LISTS[action].split())
    return action in _GIT_READS and not any(
        re.match(r"--(?:ou|op|ext|textc|filters)|-\w*O", arg) for arg in rest
    )
