"""A quick reading of a command line, enough to compare two. The policy uses a real parser."""

from dataclasses import dataclass

from ..text import regex, word_set

_TOKEN = r"""(?xs) (?P<comment>\#[^\n]*) | (?P<joint>&&|\|\||\|&?|[;\n()]|&(?!>))
        | (?P<redirect>[\d&]?>>?(?:&\d)?|<+)
    | (?P<word>(?>\\. | '[^']*+' | "(?>\\.|[^"\\])*+" | `[^`]*+` | \$\((?>[^()]|\([^()]*+\))*+\)
        | [^\s;&|()<>])++)"""
_HEREDOC = r"""(?s)<<-?\s*['"]?(\w{1,40}+)['"]?([^\n]{0,300}+)\n.*?(?:\n\s*\1\b|\Z)"""
_WRAPPERS = word_set("sudo env time nohup nice exec command timeout npx bunx xvfb-run")
_RUNNERS = word_set("uv poetry pipenv pdm hatch bundle")
_OPENERS, _CLOSERS = word_set("if for while until case {"), word_set("fi done esac }")
# These prepare or report on the command beside them, and are not an action of their own.
_SCAFFOLDING = word_set(
    "cd pushd popd export unset source . set echo printf true false : exit test [ [[ sleep"
)


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]  # without wrappers such as `time` or `python -m`
    joint: str  # the operator before it
    nested: bool  # inside a loop or a conditional
    writes_file: bool

    @property
    def program(self) -> str:
        return self.words[0] if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def is_scaffolding(self) -> bool:
        return not self.writes_file and (not self.words or self.program in _SCAFFOLDING)


def split_commands(line: str) -> list[Command]:
    if "<<" in line:
        line = regex(_HEREDOC).sub(r"\2", line)
    commands: list[Command] = []
    words: list[str] = []
    joint, redirect, writes_file, depth = "", "", False, 0
    for token in regex(_TOKEN).finditer(line.replace("\\\n", " ") + "\n"):
        if token.lastgroup == "redirect":
            redirect = "" if token[0][-1].isdigit() else token[0]
        elif token.lastgroup == "word" and ">" in redirect:
            writes_file, redirect = writes_file or token[0] != "/dev/null", ""
        elif token.lastgroup == "word":
            words.append(token[0].replace('"', "").replace("'", ""))
        elif token.lastgroup == "joint" and (words or writes_file):
            commands.append(Command(_unwrapped(words), joint, depth > 0, writes_file))
            if words:
                depth = max(0, depth + (words[0] in _OPENERS) - (words[0] in _CLOSERS))
            words, joint, writes_file = [], token[0], False
    return commands


def count_actions(line: str) -> int:
    """A pipeline, a fallback after `||`, a loop, and a command with its `cd` or `echo` are each one."""
    actions, counted = 0, False
    for command in split_commands(line):
        counted = counted and (command.nested or command.joint.startswith("|"))
        if not counted and not command.is_scaffolding:
            actions, counted = actions + 1, True
    return max(actions, 1)


def _unwrapped(words: list[str]) -> tuple[str, ...]:
    at = 0
    while at < len(words):
        name, following = words[at].rpartition("/")[2], words[at + 1 : at + 2]
        if name in _WRAPPERS or regex(r"\w+=|[\d.]+[smh]?$|-").match(words[at]):
            at += 1
        elif (name in _RUNNERS and following in (["run"], ["exec"])) or (
            name.startswith("python") and following == ["-m"]
        ):
            at += 2
        else:
            return (regex(r"^(python|pip)[\d.]+$").sub(r"\1", name), *words[at + 1 :])
    return ()
