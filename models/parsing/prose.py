"""Tells a command line from a sentence, and an answer from the promise of one."""

import re

from ...rules.literals import CutOff, OpenText
from .layout import line_end

_COMMANDS = frozenset(
    re.findall(
        r"\S+",
        """
        apt apt-get awk base64 basename bash black brew bun bundle cargo cat cd chmod chown clang cmake
        cmp column comm conda cp curl cut date deno df diff dig dirname docker dotnet du echo env eslint
        export fd ffmpeg file find free g++ gcc gh git go gradle grep gunzip gzip head helm hostname iconv
        id java javac jq kill kubectl ln ls lsof make md5sum mkdir mv mvn mypy mysql nl node npm nproc npx
        od paste perl php ping pip pip3 pnpm poetry printenv printf ps psql pwd pytest python python3
        readlink realpath rg rm rmdir rsync ruby ruff rustc scp sed seq sh sha256sum sleep sort source
        sqlite3 ssh stat sudo systemctl tac tail tar tee test timeout touch tox tr tree tsc uname uniq unzip
        uptime uv wc wget which whoami xargs xxd yarn zcat zip
        """,
    )
)
_ALSO_ENGLISH = {"find", "go", "file", "free", "source", "export", "which", "test"}
_SUBCOMMAND = re.compile(r"go (?:test|build|run|vet|mod|fmt|version|env)\b|which \S+$|free$|find \w+$")
_QUOTED = re.compile(r"\"(?>[^\"\\]|\\.)*+\"|(?<!\w)'[^']*+'")
_SYNTAX = re.compile(r" --?[A-Za-z]|\||&&| [12]?>|<<|\$[({A-Za-z]")
_OPERAND = re.compile(r"[/*=~]|\w\.\w| \.{1,2}(?: |$)")
_FUNCTION_WORD = re.compile(
    r" (?:the|an?|for|to|of|about|out|through|sure|that|this|these|what|whether|how|it|is|are|my|with|in)"
    r"(?: |$)|[，。？！]|一下|看看"
)
_PROGRAM = re.compile(r"(?:\.{1,2}|~|\.?\w+)?/[\w./-]+|[A-Z_][A-Z0-9_]*=\S*|python3\.\d+")
_SHELL_TOKEN = re.compile(
    r"""\\.|'[^']*+'|"(?>[^"\\]|\\.)*+"|(?<!\S)\#[^\n]*+|(?P<unclosed>['"])"""
    r"""|(?<!<)<<-? ?['"]?(?P<heredoc>[A-Za-z_]\w*+)(?!\))['"]?|(?:&&|\|)[ \t]*+\n|(?P<newline>\n)""",
    re.S,
)

_SENTENCE = re.compile(
    r"[(（*_]{0,2}(?:(?:I|[A-Z][a-z]+)(?:['’][a-z]+)?,? .*[.!?…]|[一-鿿].*[。！？…])[)）*_]{0,2}"
)
_WAITING = re.compile(
    r"[(（*_]{0,2}(?:I(?: will|['’]ll| am waiting)|Let(?: me|['’]s)|Wait|Awaiting|Once I|This will"
    r"|我[将会来先]|让我|等待)"
)
_SENTENCE_BREAK = re.compile(r"[.!?]\s+|[。！？\n]")
_ANNOUNCEMENT = re.compile(
    r"(?:(?:ok(?:ay)?|sure|so|now|first|next|then|alright|to [^,]{1,80}),? ){0,3}"
    r"(?:I(?: will|['’]ll| need to| should| must| have to|(?: am|['’]m) going to)|let(?: me|['’]s)) "
    r"(?:(?:now|first|just|quickly|try to|start by|begin by|need to|go ahead and) ){0,3}"
    r"(?:search|look|take a look|check(?! back| in\b)|read|open|run|call(?! you)|us(?:e|ing)\b|calculat"
    r"|comput|list|find|fetch|quer|inspect|examin|verify|grep|execut|investigat)"
    r"|(?:(?:好的|好|首先|接下来|现在|下面)[，,]?){0,2}(?:让我们?|我们?(?:将|会|来|先|需要|要|去|得|这就|马上|现在))"
    r"[先来去要再]{0,2}(?:[帮为][你您])?(?:查|搜|检索|检查|看|读|打开|运行|执行|调用|使用|用|计算|算|列出)",
    re.I,
)


def is_command(line: str) -> bool:
    """Whether a line is a shell command and not words about what to do."""
    program = line.partition(" ")[0]
    plain = _QUOTED.sub("Q", line)
    has_syntax, has_words = _SYNTAX.search(plain), _FUNCTION_WORD.search(plain)
    if program in _COMMANDS or _PROGRAM.fullmatch(program):
        if has_syntax or program in ("echo", "printf"):
            return True
        if has_words or re.search(r"[a-z][.!?]$", plain):
            return False
        return program not in _ALSO_ENGLISH or bool(_OPERAND.search(plain) or _SUBCOMMAND.match(plain))
    if re.match(r"for \w+ in [^;]*+; ?do |(?:if|while) [^;]*+; ?(?:then|do) ", plain):
        return True
    return bool(re.fullmatch(r"[a-z][a-z0-9.+-]*", program) and has_syntax and not has_words)


def command_end(text: str, start: int) -> int:
    """Where a command ends, minding quotes, continued lines and here-documents."""
    heredoc = None
    for token in _SHELL_TOKEN.finditer(text, start):
        if token["unclosed"]:
            raise CutOff("a quote is never closed")
        heredoc = heredoc or token["heredoc"]
        if token["newline"] and not heredoc:
            return token.start()
        if token["newline"] and heredoc:
            last = re.compile(rf"^[ \t]*+{heredoc}[ \t]*+$", re.M).search(text, token.end())
            if last:
                return line_end(text, last.start())
            break
    if heredoc:
        raise OpenText("a here-document is never closed")
    return len(text)


def is_sentence(line: str) -> bool:
    return bool(_SENTENCE.fullmatch(line))


def is_aside(line: str, first_line: str) -> bool:
    """Whether a line below an unquoted argument is the model talking, and not more of the argument."""
    return bool(_WAITING.match(line)) or (is_sentence(line) and not is_sentence(first_line))


def announces_a_call(text: str) -> bool:
    """Whether the text ends by saying that a tool is about to be used."""
    sentences = [sentence for sentence in _SENTENCE_BREAK.split(text[-400:]) if sentence.strip()]
    last = sentences[-1].strip() if sentences else ""
    return bool(_ANNOUNCEMENT.match(last)) and not re.search(r"= ?-?\d|[:：] ?\d|[是为] ?\d", last)
