"""Finds secrets by the label before them, and tells a literal value from code that only handles one."""

import re
from collections.abc import Iterator
from functools import lru_cache

from .shapes import Span, is_reference, pattern

# One pattern for each stem: a pattern that starts with a literal is searched many times faster.
_STAGE = r"(?:_?\d\d?|_(?:prod|production|dev|test|staging|live|old|new|backup))?"
_ASSIGNS = (
    _STAGE.encode() + rb"""(?=(?:\\?["'`]\]?|\*\*)?[ \t]{0,40}[:=?]|>|["'], ?["']|["'] value=|\r?\n *value:"""
)
_STEMS = (
    rb"pass(?:(?:word|wd|phrase|code)?" + _ASSIGNS + rb"|(?<!pass) |(?<=requirepass) ))",
    rb"pwd?" + _ASSIGNS + rb")",
    rb"secret(?:_key_base)?" + _ASSIGNS + rb"| )",
    rb"token" + _ASSIGNS + rb"| (?:is|[\w-]{12}))",
    rb"key(?:-data)?" + _ASSIGNS + rb"| (?:is|provided|[\w-]{12}))",
    rb"auth" + _ASSIGNS + rb")",
    rb"credentials?" + _ASSIGNS + rb")",
)
_LABELS = r"""(?x) (?:.*_)? (?:
    (?P<password> [a-z]*pass(?:word|wd|phrase|code) | (?:require|db|smtp|ssh)pass | pwd
      | (?<=_)(?<!first_)(?<!second_)(?<!render_)(?<!should_)(?<!all_)(?:pass|pw) )
  | (?P<api_key> (?:api|app|access|secret|private|auth|signing|encryption|master|account|license|client
                   |subscription|admin|service|session|shared|hmac|aes|jwt)_?key(?:_data|_base)? )
  | (?P<secret> [a-z]*secret | credentials? )
  | (?P<token> (?<!page_)(?<!next_)(?<!continuation_)(?<!pagination_)(?<!cursor_)(?<!sync_)
               (?:auth|access|api|refresh|bot|id|session)?token | auth ) )"""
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
_NOT_VALUES = frozenset(
    """none null nil undefined true false yes no on off str string bytes int bool boolean any text char
    varchar optional required value empty unset hidden redacted self this new await lambda not data input
    field object number unknown placeholder todo include omit same-origin name user username requires
    not-needed not-required""".split()  # noqa: SIM905
)
# The name of a secret where its value could be: a key, the name of a variable, or a blank to fill in.
_SECRET_WORD = "(?:password|passwd|passphrase|pwd|secret|token|key|credentials?)"
_NAMES_A_SECRET = rf"""(?x)
    (?i: (?:(?:api|access|auth|client|new|old|current|confirm|db)[_ -]?)? {_SECRET_WORD}
    | (?:your|enter|insert)[\w -]*{_SECRET_WORD}[a-z_ -]* ) | (?:[A-Z]+_)+{_SECRET_WORD.upper()}"""
_CHINESE = (
    r"(?:密[码碼钥鑰]|秘钥|私钥|口令|令牌|授权码)(?:\*\*|[\"'”])?[ \t]{0,8}"
    r"(?:[是为為][:：]?|[:：=]|(?<= )(?=[!-~]{0,40}\d))"
    r"(?:\*\*)?[ \t]{0,8}[\"'“「`]?"
    rf"(?P<value>(?>(?!{_COMMAND})[!#-&(-_a-~]){{4,}}+)"
)
# A path, a URL, a constant, a colour, a pattern or a dotted number.
_NOT_A_KEY = r"[~.]{0,2}/[a-z.]+/|https?://|[A-Z_]+$|#\w{6}$|[\[(\\^<]|\d+(?:\.\d+)+$|__"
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
    (b"curl ", rb"""curl [^\n|;]{0,200}?(?<= )(?:-u|--user) ["']?[^\s:]{1,80}:""" + _ARGUMENT, "password"),
    (b"identified by", rb"identified by '([^'\n]{1,200})'(?= ?[;\r\n]| [a-z]|\Z)", "password"),
)


@lru_cache(maxsize=4096)
def label_kind(label: str) -> str | None:
    """The kind of secret that a name such as `dbPassword` or `X-Api-Key` announces."""
    if not label.isascii():
        return _chinese_kind(label) if pattern(_CHINESE).search(f"{label}:0000") else None
    words = pattern(r"(?<=[a-z])(?=[A-Z])|[-. ]").sub("_", label).lower()
    if found := pattern(_LABELS + _STAGE).fullmatch(words):
        return found.lastgroup
    return "key" if words.endswith("_key") and label.isupper() else None


def is_literal_secret(value: str, kind: str) -> bool:
    """Whether a string given for such a label is the secret itself."""
    if value.lower() in _NOT_VALUES or is_reference(value) or pattern(_NAMES_A_SECRET).fullmatch(value):
        return False
    if kind == "password":
        return len(value.strip()) >= 3 and not pattern(r"[,)+] | \+|.*(?:[:：] ?$|密码|[Pp]assword )").match(
            value
        )
    if " " in value or not value.isascii() or pattern(_NOT_A_KEY).match(value):
        return False
    if kind == "key":
        return len(value) >= 16 and _looks_random(value)
    if kind == "token" and pattern(r"[a-z]+(?:_[a-z]+)+").fullmatch(value):
        return False
    return len(value) >= 6 and (_looks_random(value) or len(value) >= (16 if kind == "token" else 8))


def looks_the_part(value: str, kind: str) -> bool:
    """Whether a word is a secret even where only the layout ties it to its label."""
    return (
        len(value) >= 6
        and is_literal_secret(value, kind)
        and _is_mixed(value, "prose")
        and not _is_code(value)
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
            if not is_reference(text[start:end]) and not pattern(_NAMES_A_SECRET).fullmatch(text, start, end):
                yield start, end, kind
    if not text.isascii() and any(stem in text for stem in _CHINESE_STEMS):
        for labelled in pattern(_CHINESE).finditer(text):
            value = labelled["value"]
            is_call = _is_code(value) and not value.isidentifier()
            if not is_reference(value) and value.lower() not in _NOT_VALUES and not is_call:
                yield *labelled.span("value"), _chinese_kind(labelled[0])


def _chinese_kind(label: str) -> str:
    return "api_key" if "钥" in label or "鑰" in label else "token" if "令牌" in label else "password"


def _looks_random(value: str) -> bool:
    return pattern(r"\d|[a-z][!@#$%^&*+]|(?:[A-Z][a-z]{0,2}){5}[a-z]").search(value) is not None


def _is_code(value: str) -> bool:
    return pattern(_CODE).fullmatch(value) is not None


def _after_label(text: str, stem: int, end: int) -> Span | None:
    before = text[max(0, stem - 60) : stem]
    lead = before.rstrip("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")
    label = before[len(lead) :] + text[stem:end]
    if label.lower() == "key":
        label = "api_key" if lead[-1:] in ("?", "&") else before[-12:] + label
    kind = label_kind(label) if label.isascii() else label_kind(label.encode("ascii", "ignore").decode())
    separator = pattern(_SEPARATOR).match(text, end) if kind and label not in ("PWD", "OLDPWD") else None
    if kind is None or separator is None:
        return None
    span = _value(text, separator, lead, label, kind)
    return span and (*span, "api_key" if kind == "key" else kind)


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
        if loose and label != "PASSWORD" and (" " in quoted[group] or not _looks_random(quoted[group])):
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
    elif pattern(_PASSWORD_TYPE if kind == "password" else _TYPE).fullmatch(value):
        is_secret = False
    elif _is_code(bare[0]):
        is_plain = separator[0] in (": ", "=") and pattern(r"[a-z][a-z0-9_]+").fullmatch(bare[0]) is not None
        is_secret = is_plain and label.lower() not in value and _is_setting(text, bare, separator, lead)
    else:
        is_secret = _looks_random(value) or _is_setting(text, bare, separator, lead)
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
    indent = lead.rpartition("\n")[2]
    return "=" not in separator[0] or not indent or (separator[0] == "=" and not indent.isspace())
