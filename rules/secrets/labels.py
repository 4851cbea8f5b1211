"""Finds secrets by the label before them, and tells a literal value from code that only handles one."""

import re
from collections.abc import Iterator

from .names import (
    chinese_kind,
    is_literal_secret,
    is_stand_in,
    label_kind,
    looks_random,
    names_a_secret,
    shown_kind,
)
from .shapes import Span, is_reference, pattern

# One pattern for each stem: a pattern that starts with a literal is searched many times faster.
_ASSIGNS = rb"""(?=(?:\\?["'`]\]?|\*\*)?[ \t]{0,40}[:=?]|>|["'], ?["']|["'] value=|\r?\n *value:)"""
_REST = rb"[\w-]{0,40}+" + _ASSIGNS  # the telling word need not be the label's last
_STEMS = (
    rb"pass(?:" + _REST + rb"|(?:word|wd|phrase|code|(?<=requirepass)(?= ))(?= ))",
    rb"pwd?(?![a-z])" + _REST,
    rb"secret(?:" + _REST + rb"|(?= ))",
    rb"token(?:" + _REST + rb"|(?= (?:is|[\w-]{12})))",
    rb"key(?:" + _REST + rb"|(?= (?:is|provided|[\w-]{12})))",
    rb"auth" + _ASSIGNS,
    rb"credential" + _REST,
)
_SEPARATOR = r"""(?x) (?:\\?["'`]\]?|\*\*)? [ \t]{0,40}
      (?P<sign> :[ ]?(?:str|string|String|&str)[ ]?= | :(?:\*\*)?(?![:=]) | := | => | =(?!=) | ：) [ \t]{0,40}
    | (?P<tag> > ) | ["'](?P<pair> ,[ ]? | [ ]value= ) | (?P<entry> \r?\n[ ]*value:[ ]* )
    | [ ](?P<prose> (?:is|was|provided):?[ ] )?"""
_QUOTED = (
    r"""[bru]?(?:\\"(?P<escaped>[^"\n]{1,4000}?)\\"|"(?P<double>(?>[^"\\\n]|\\.){1,4000}+)\""""
    r"""|'(?P<single>[^'\n]{1,4000}+)'|`(?P<tick>[^`\n]{1,200}+)`|[“「](?P<wide>[^”」\n]{1,200}+)[”」])"""
)
# Where a shell would go on to something else. The `;` of a generated `Xk9;2mQ#` starts no command.
_COMMAND = (
    r"""`|[$<>]\(|&&|\|\||&[a-z./_-]{2,40}+ |[;|](?:\s|\Z|[({"']|\$[({])"""
    r"""|(?:[;|]|>>?)(?:[a-z_-]{2,40}+\d?|[\w~-]{0,40}+[./][\w./-]{1,200}+)(?![^\s;&|$<>)`"'])"""
)
_BARE = (
    r"""(?>[!#%(*+\--:=?-\[\]-_a-{}~]++"""
    rf"""|(?!\\[nr"]|</|\)\]\(|[&;,][\w -]{{1,30}}+=|{_COMMAND})[\\<>)&;,$|])++"""
)
_ARGUMENT = rf"""((?<=["'])[^\s"']{{3,}}|(?:(?!{_COMMAND})[^\s"']){{3,}})""".encode()
_ON_NEXT_LINE = r"""(?:[|>][+-]?)?\r?\n[ \t]{1,40}["']?([^\s"':]{6,200}+)["']?,?[ \t]{0,40}(?:\r?\n|\Z)"""
_JUDGED_CHARS = 200
_CODE = r"""(?x) [*&!(\[{@-]*+ (?:
      [A-Za-z_$][\w$]*+ (?> (?:\??\.|->|::) [A-Za-z_$][\w$]*+ )*+ [(\[<] [\w$.,=*:(\[\])<>-]*  # a call
    | [A-Za-z_$]++\d* (?> (?:\??\.|->|::) [A-Za-z_$][\w$]*+ )++ (?<!\d\d)                   # an attribute
    | [A-Za-z]++\d? (?>_[A-Za-z]++)++ (?:\d|64)? | _\w* | [A-Za-z]++\)\..* | \W*            # a name
    ) [,;:!?)\]}]*"""
_TYPE = r"(?:[A-Z][A-Za-z0-9]*)?(?:Key|Token|Auth|Credential|Secret|Password)s?(?:[A-Z][a-z]+)*|OAuth\d"
_PASSWORD_TYPE = r"(?:[A-Z][A-Za-z]*)?(?:Str|String|Bytes|Type|Field|Hash|Input|Mgr|Manager|Policy)"
# Words to the end of the line, unless they are a sentence or a command that follows a variable.
_PASSPHRASE = r"""(?x) (?![^\n]{0,200}?(?<![\w-])(?:the|an?|of|to|is|be|for|or|if|in|not|must|your|psql
        |mysql\w*|sudo|make|npm|python|docker|gpg|borg|restic)(?![\w-]))
    [^\W_]{1,30}+(?>[ ][^\W_]{1,30}+){1,23}+ (?=[ \t]*(?:\r?\n|\Z)|[ ]+\#)"""
_CHINESE = (
    r"(?:密[码碼钥鑰]|秘钥|私钥|口令|令牌|授权码)(?:\*\*|[\"'”])?[ \t]{0,8}"
    r"(?:[是为為][:：]?|[:：=]|(?<= )(?=[!-~]{0,40}\d))"
    r"(?:\*\*)?[ \t]{0,8}[\"'“「`]?"
    rf"(?P<value>(?>(?!{_COMMAND})[!#-&(-_a-~]){{4,}}+)"
)
_CHINESE_STEMS = ("密", "钥", "令", "授权码")
# Each entry: a literal that must be present, the pattern, and the kind.
_PHRASES = (
    (
        b"authorization",
        rb"""authorization\\?["']?\]? ?[:=,] ?\\?["']?(?:(?:basic|bearer|token|bot|apikey) ([\w.~+/=-]{6,})"""
        rb"""|(?=[\w+/=-]{0,30}\d)([\w+/=-]{16,}))""",
        "token",
    ),
    (b"bearer ", rb"bearer (?=[\w.~+/-]{0,40}\d|[a-z]{20})([\w.~+/=-]{12,})", "token"),
    (b"cookie", rb"""cookie["']?: ?["']?([\w.-]{1,60}=[^\s"';\\]{8,}(?:; ?[\w.-]+=[^\s"';\\]*)*)""", "token"),
    (b"sig", rb"sig(?:(?<=[?&]sig)|nature(?<=[?&-]signature))=([\w%+/=-]{20,})", "token"),
    (b"mysql", rb"""mysql\w{0,8} [^\n|;]{0,200}?(?<= )-p["']?""" + _ARGUMENT, "password"),
    (b"sshpass", rb"""sshpass -p ?["']?""" + _ARGUMENT, "password"),
    (b"login ", rb"""login [^\n|;]{0,200}?(?<= )-p ["']?(?!-)""" + _ARGUMENT, "password"),
    (b"redis-cli ", rb"""redis-cli [^\n|;]{0,200}?(?<= )-a ["']?""" + _ARGUMENT, "password"),
    (b"@tcp(", rb"""(?<=\w):([^\s:"']{1,200}?)@tcp\(""", "password"),
    (b"curl ", rb"""curl [^\n|;]{0,200}?(?<= )(?:-u|--user) ["']?[^\s:]{1,80}:""" + _ARGUMENT, "password"),
    (b"identified by", rb"identified by '([^'\n]{1,200})'(?= ?[;\r\n]| [a-z]|\Z)", "password"),
)


def looks_the_part(value: str, kind: str) -> bool:
    """Whether a word is a secret even where only the layout ties it to its label."""
    return (
        len(value) >= 6
        and is_literal_secret(value, kind)
        and _is_mixed(value, "prose")
        and not _is_code(value)
        and not _is_type(value, kind)
    )


def labelled_secrets(text: str, folded: bytes) -> Iterator[Span]:
    """`folded` is the text in lower-case ASCII, one byte to a character."""
    for stem in _STEMS:
        done = 0
        for found in pattern(stem).finditer(folded):
            if found.start() >= done and (span := _after_label(text, found.start(), found.end())):
                done = span[1]
                yield span
    for literal, phrase, kind in _PHRASES:
        for found in pattern(phrase).finditer(folded) if literal in folded else ():
            start, end = found.span(found.lastindex or 0)
            if not is_reference(text[start:end]) and not names_a_secret(text[start:end]):
                yield start, end, kind
    if not text.isascii() and any(stem in text for stem in _CHINESE_STEMS):
        for labelled in pattern(_CHINESE).finditer(text):
            value = labelled["value"]
            is_call = _is_code(value) and not value.isidentifier()
            if not is_stand_in(value) and not is_call:
                yield *labelled.span("value"), chinese_kind(labelled[0])


def _is_code(value: str) -> bool:
    return pattern(_CODE).fullmatch(value) is not None


def _is_type(value: str, kind: str) -> bool:
    return pattern(_PASSWORD_TYPE if shown_kind(kind) == "password" else _TYPE).fullmatch(value) is not None


def _after_label(text: str, stem: int, end: int) -> Span | None:
    before = text[max(0, stem - 60) : stem]
    lead = before.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")
    label = before[len(lead) :] + text[stem:end]
    if label.lower() == "key":
        label = "api_key" if lead[-1:] in ("?", "&") else before[-12:] + label
    kind = label_kind(label) if label.isascii() else label_kind(label.encode("ascii", "ignore").decode())
    separator = pattern(_SEPARATOR).match(text, end) if kind else None
    if kind is None or separator is None:
        return None
    span = _passphrase(text, separator, lead, label, kind) or _value(text, separator, lead, label, kind)
    return span and (*span, shown_kind(kind))


def _passphrase(
    text: str, separator: re.Match[str], lead: str, label: str, kind: str
) -> tuple[int, int] | None:
    """Several words without quotes, in a line of settings."""
    opens_line = lead.rpartition("\n")[2].strip(" \t-") in ("", "export")
    if kind != "password" or separator.lastgroup != "sign" or not opens_line:
        return None
    words = pattern(_PASSPHRASE).match(text, separator.end())
    if words is None or not is_literal_secret(words[0], kind) or any(map(is_stand_in, words[0].split())):
        return None
    is_long = words[0].count(" ") >= 2
    return words.span() if is_long or label.isupper() or "phrase" in label.lower() else None


def _value(text: str, separator: re.Match[str], lead: str, label: str, kind: str) -> tuple[int, int] | None:
    start, form = separator.end(), separator.lastgroup
    if form == "tag":
        found = pattern(r"([^<\n]{1,4000}+)</").match(text, start)
        return found.span(1) if found and is_literal_secret(found[1], kind) else None
    if form == "sign" and (below := pattern(_ON_NEXT_LINE).match(text, start)):
        opens_line = not lead.rpartition("\n")[2].strip(" \t\"'-")  # unlike `if not password:`
        return below.span(1) if opens_line and looks_the_part(below[1], kind) else None
    is_option = form is None and (label.startswith("--") or label == "requirepass")
    # With no sign between label and value, only a value that looks the part counts.
    loose = form in (None, "prose", "pair") and not is_option
    if quoted := pattern(_QUOTED).match(text, start):
        group = str(quoted.lastgroup)
        if loose and label != "PASSWORD" and (" " in quoted[group] or not looks_random(quoted[group])):
            return None
        if form == "pair" and not (label.isupper() or "value" in separator[0]):
            return None
        return quoted.span(group) if is_literal_secret(quoted[group], kind) else None
    bare = pattern(_BARE).match(text, start, start + _JUDGED_CHARS)
    if bare is None or form == "pair" or is_reference(bare[0].rstrip(",;)")):
        return None
    is_variable = separator[0] == "=" and label.isupper() and not bare[0].endswith(",")
    value = bare[0] if is_variable else bare[0].rstrip(",;.:)]}")
    if "(" in value and bare[0].startswith(f"{value})"):
        value += ")"
    if not is_literal_secret(value, kind) or value.startswith("--"):
        return None
    if loose:
        is_secret = len(value) >= 6 and not _is_code(bare[0]) and _is_mixed(value, form)
    elif is_variable or is_option:
        is_secret = not pattern(r"[A-Z]+_[A-Z_]+$|process\.|[a-z_.]{4,}[(\[]").match(value)
    elif _is_type(value, kind):
        is_secret = False
    elif _is_code(bare[0]):
        is_plain = separator[0] in (": ", "=") and pattern(r"[a-z][a-z0-9_]+").fullmatch(bare[0]) is not None
        is_secret = is_plain and label.lower() not in value and _is_setting(text, bare, separator, lead)
    else:
        is_secret = looks_random(value) or _is_setting(text, bare, separator, lead)
    if is_secret and len(bare[0]) == _JUDGED_CHARS and (whole := pattern(_BARE).match(text, start)):
        return whole.span()
    return (start, start + len(value)) if is_secret else None


def _is_mixed(value: str, form: str | None) -> bool:
    if value.isdigit():
        return form == "prose"
    return pattern(r"[A-Za-z]{2}[!@#$%^&*_-]?\d|\d[A-Za-z]").search(value) is not None


def _is_setting(text: str, word: re.Match[str], separator: re.Match[str], lead: str) -> bool:
    """A plain word is a value in a line of YAML, INI or a log, and a name in code."""
    if separator[0] == "=" and lead.endswith((";", "&", "?")):
        return True
    if not pattern(r"[ \t]*(?:\r?\n|\Z|\\n)| +#| \w+=").match(text, word.end()) or word[0][-1] in ",;:.)]}":
        return False
    if separator[0] == "=" and pattern(r"\r?\n[ \t]{0,80}\)").match(text, word.end()):
        return False  # the last argument of a call
    indent = lead.rpartition("\n")[2]
    return "=" not in separator[0] or not indent or (separator[0] == "=" and not indent.isspace())
