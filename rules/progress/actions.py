"""What an action is in substance, and what it is for."""

import json
import posixpath
from functools import lru_cache
from typing import Any, Literal

from ...state.records import Action, Step
from ..shell.command_lines import Command, split_commands
from ..text import fold, leaves, regex, word_set

Purpose = Literal["read", "write", "run", "calculate", "echo", "unknown"]

_TOOL_WORDS: dict[Purpose, frozenset[str]] = {
    "run": word_set("""shell bash sh zsh terminal cmd command powershell exec execute run python repl test
        tests pytest build compile lint make verify check"""),
    "write": word_set("""write edit save create delete remove update append insert put post send set patch
        move rename copy mkdir upload commit push deploy install remember store replace apply book cancel
        publish notify submit forget pay transfer restart fix"""),
    "read": word_set("""read get list search find lookup look grep fetch query load open view show
    cat ls browse
        retrieve recall describe sql wiki wikipedia download scan inspect probe"""),
    "calculate": word_set("calculator calculate calc math compute"),
    "echo": word_set("echo say repeat print think note scratchpad"),
}
_CHINESE_TOOL_WORDS: dict[Purpose, str] = {
    "write": "写|保存|创建|删除|修改|更新|发送|编辑",
    "read": "读|查|搜|获取|列出|检索",
    "run": "执行|运行|测试",
    "calculate": "计算",
}
_SHELLS = word_set("shell bash sh zsh terminal cmd command powershell exec execute run 命令 执行 运行")
_WRITERS = word_set("mkdir touch rm rmdir mv cp ln chmod chown tee patch truncate unzip")
_READERS = word_set("""cat head tail less ls tree find grep egrep rg ag wc stat file du df pwd
    which sed awk jq
    sort uniq cut diff curl date ps nl""")
_CHANGING_SUBCOMMANDS = word_set("add commit apply checkout merge restore install uninstall")
_TEST_RUNNERS = word_set("pytest py.test unittest tox nox jest vitest mocha rspec phpunit ctest")
_LAUNCHERS = word_set("npm yarn pnpm bun make go cargo mvn gradle gradlew dotnet python bash sh node mix")
_TEST_WORD = r"(?i)(?<![a-z])(?:py)?tests?(?![a-z])|测试"
_ACKNOWLEDGEMENT = (
    r"(?i)\W*(?:ok(?:ay)?|done|success\w*|saved|written|wrote|created|updated|deleted|sent|stored|added"
    r"|recorded|noted|completed?|成功|完成|好的|已\w{1,4})(?![a-z])[^\n]{0,80}\s*$"
    r"|[^\n]{0,80}(?:\bsuccessfully|成功)[^\n]{0,80}\s*$"
    r"|(?:\w+ ){1,2}(?:sent|saved|created|updated|deleted|added|queued|scheduled|booked"
    r"|confirmed)\b[^\n]{0,40}$"
    r"""|\W*(?:status|result|ok|success)\W+(?:ok|success|true)\W*$"""
)
# What a tool says when it has no data to give: nothing, true, a 2xx status, or a participle ("Accepted").
_RECEIPT = (
    r"(?i)\W*(?:(?:status|result|state|message)\W+)?(?:none|null|true|20[0-4](?: [a-z ]+)?"
    r"|(?:(?!(?:no|not|nothing|0|still)\b)\w+ ){0,2}"
    r"(?!un|failed|denied|re(?:ject|fus)ed|blocked)[a-z]{2,}[a-df-z]ed|\w{1,6}已\w{1,4})?\W*$"
)
_READING_NOUNS = word_set("search lookup info status log logs history details count")
_QUERY_KEYS = word_set("query q keyword keywords question search term topic")
_PATH_KEY = r"(?i)path|file|dir|folder"
_EXACT_NAME = r"(?i)grep|glob|pattern|regex|sql|(?:^|_)ids?$"
_RECEIPT_CHARS = 200


def action_key(action: Action) -> str:
    """Equal for two actions that are the same in substance, such as `ls dir` and `ls ./dir/`."""
    command = command_of(action)
    args = {
        key: _command_key(value) if value == command else _value_key(key, value)
        for key, value in action["args"].items()
        if value not in (None, "") and not (value in (".", "./") and regex(_PATH_KEY).search(key))
    }
    return f"{action['tool'].lower()} {json.dumps(sorted(args.items()), ensure_ascii=False, default=str)}"


def command_of(action: Action) -> str | None:
    """The command line, if this is a call to a shell."""
    args = action["args"]
    for key in ("command", "cmd", "commands"):
        if isinstance(args.get(key), str):
            return str(args[key])
        if isinstance(args.get(key), list):
            return ("\n" if key == "commands" else " ").join(map(str, args[key]))
    texts = [value for value in args.values() if isinstance(value, str)]
    words = set(tool_words(action["tool"]))
    is_shell = words <= _SHELLS or words & {"shell", "bash", "terminal"}
    return texts[0] if len(texts) == 1 and is_shell else None


def commands_of(action: Action) -> list[Command]:
    return [command for command in split_commands(command_of(action) or "") if not command.is_scaffolding]


@lru_cache(maxsize=1024)
def tool_words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\x00-\x7f]+").findall(name))


def purpose(step: Step) -> Purpose:
    """Most callers' tools declare no effect, so the name, the command and the reply are read too."""
    action = step["action"]
    found = _named_purpose(action["tool"]) if command_of(action) is None else _command_purpose(action)
    if step.get("effect") == "read_only":
        return "unknown" if found == "write" else found
    if found == "read" and regex(r"(?i)\s*(?:insert into|update \S+ set|delete from)\b").match(said(action)):
        return "write"
    return "write" if found == "unknown" and is_acknowledgement(step["observation"]) else found


def changes_something(step: Step) -> bool:
    """A write, or a call that may have been one and gave a receipt instead of data.

    An undeclared lookup has the effect "side_effect" too, so that alone does not decide.
    """
    found, action, text = purpose(step), step["action"], step["observation"].strip()
    if found == "write":
        return True
    if found in ("read", "calculate") or step.get("effect") == "read_only" or len(text) >= _RECEIPT_CHARS:
        return False
    if command_of(action):
        quiet = regex(r"(?i)(?:exit code:? 0\W*)?(?:\W*no output\W*)?$").match(text)
        return found == "run" and bool(quiet or is_acknowledgement(text)) and not runs_tests(action)
    if runs_tests(action) or text == "[]" or is_search(action):
        return False
    return is_acknowledgement(text) or bool(regex(_RECEIPT).match(text))


def is_search(action: Action) -> bool:
    return not _QUERY_KEYS.isdisjoint(action["args"])


def is_exact_check(action: Action) -> bool:
    """A command, a pattern, SQL, an id or a set of filters, as against free text that may be badly worded."""
    args = action["args"]
    if command_of(action) is not None or any(map(regex(_EXACT_NAME).search, [action["tool"], *args])):
        return True
    return not is_search(action) and (len(args) > 1 or any(type(value) is int for value in args.values()))


def runs_tests(action: Action) -> bool:
    if command_of(action) is None:
        return _named_purpose(action["tool"]) == "run" and bool(regex(_TEST_WORD).search(action["tool"]))
    return any(
        command.program in _TEST_RUNNERS
        or regex(_TEST_WORD).search(command.program)
        or (command.program in _LAUNCHERS and regex(_TEST_WORD).search(" ".join(command.operands[:2])))
        for command in commands_of(action)
    )


def is_acknowledgement(text: str) -> bool:
    return len(text) < _RECEIPT_CHARS and bool(regex(_ACKNOWLEDGEMENT).match(text))


def said(action: Action) -> str:
    """All that the model itself wrote in a call's arguments."""
    return "\n".join(value for _, value in leaves(action["args"]))


@lru_cache(maxsize=1024)
def _named_purpose(name: str) -> Purpose:
    if _READING_NOUNS.intersection(tool_words(name)[-1:]) and tool_words(name)[0] not in (
        "set",
        "update",
        "write",
    ):
        return "read"  # book_search and commit_log neither book nor commit
    for word in tool_words(name):
        for found, words in _TOOL_WORDS.items():
            if word in words:
                return found
    return next(
        (found for found, words in _CHINESE_TOOL_WORDS.items() if regex(words).search(name)), "unknown"
    )


def _command_purpose(action: Action) -> Purpose:
    commands = commands_of(action)
    if runs_tests(action):
        return "run"
    if not commands:
        return "read" if regex(r"\btest |\[ |\$").search(said(action)) else "echo"
    if any(map(_command_writes, commands)):
        return "write"
    if commands[-1].program in ("bc", "expr"):
        return "calculate"
    return "read" if all(command.program in _READERS for command in commands) else "run"


def _command_writes(command: Command) -> bool:
    in_place = command.program in ("sed", "perl") and any(
        regex(r"-p?i").match(word) for word in command.words
    )
    managed = command.program in ("git", "pip", "npm", "uv", "apt", "apt-get", "yarn")
    changes = managed and bool(_CHANGING_SUBCOMMANDS.intersection(command.operands[:2]))
    return command.writes_file or command.program in _WRITERS or in_place or changes


def _command_key(line: str) -> Any:
    commands = split_commands(line)
    if "<<" in line or any(command.writes_file for command in commands):
        return line.strip()
    key = []
    for command in commands:
        flags = [word for word in command.words[1:] if word.startswith("-")]
        letters = [c for flag in flags for c in (flag[1:] if regex("-[A-Za-z]+$").match(flag) else [flag])]
        operands = [normal_path(word) for word in command.operands]
        key.append([command.program, sorted(letters), [word for word in operands if word != "."]])
    return key


def _value_key(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return sorted((str(name), _value_key(str(name), item)) for name, item in value.items())
    if isinstance(value, list | tuple):
        return [_value_key(key, item) for item in value]
    text = str(value).strip()
    if key in _QUERY_KEYS:
        return " ".join(fold(text).replace('"', " ").split()).rstrip("?.。;")
    if key == "expression":
        return "".join(text.split())
    return normal_path(text) if regex(_PATH_KEY).search(key) or text.startswith("./") else str(value)


def normal_path(text: str) -> str:
    return posixpath.normpath(text) if "/" in text and "://" not in text else text
