"""Which names announce a secret, and which values are one.

A name such as `db_password` is sure, so nearly any value counts. A name such as `season_pass`,
`cache_key` or `token` only hints, so its value must look like a secret too. Those have kinds of their own.
"""

from functools import lru_cache

from .shapes import is_reference, pattern

_HINTS = {"maybe_password": "password", "maybe_token": "token", "maybe_key": "api_key", "key": "api_key"}
_SURE = r"""(?x) (?:.*_)? (?:
    (?P<password> [a-z]*pass(?:word|wd|phrase|code)s? | pwd
      | (?:require|db|database|smtp|mail|email|ssh|ftp|sql|mysql|pg|redis|admin|root|user|login|auth|proxy)
        _?(?:pass|pw) )
  | (?P<api_key> (?:api|app|access|secret|private|auth|signing|encryption|master|account|license|client
                   |subscription|admin|service|session|shared|hmac|aes|jwt)_?keys? )
  | (?P<secret> [a-z]*secrets? | credentials? )
  | (?P<token> (?:auth|access|api|refresh|bot|id|session|bearer|secret)_?token | auth ) )"""
_HINTED = (
    r"(?:.*_)?(?:(?P<maybe_password>(?<=_)(?:pass|pw))|(?P<maybe_token>tokens?)|(?P<maybe_key>(?<=_)keys?))"
)
# After the telling word: which copy of the secret it is, or something about the secret.
_WHICH = r"""(?x) \d* | prod|production|dev|test|staging|live|old|new|backup|readonly|ro|rw|admin|root|replica
    |primary|secondary|string|value|data|base|plain"""
_ABOUT = r"""(?x) (?:id|name|file|path|dir|url|uri|endpoint|arn|ref|type|hash|digest|sha\d*|fingerprint|alg\w*
    |count|size|len\w*|limit|usage|ttl|expir\w*|version|prefix|header|field|label|env|var|class|pattern|regex)s?"""
# Before the telling word: it is a cursor, a public key or the key of a record.
_NO_SECRET = r"""(?x) (?:.*_)? (?: (?:page|next|continuation|pagination|cursor|sync)_tokens?
    | (?:public|pub|publishable|cache|sort|primary|foreign|partition|idempotency|object|row)_keys? )"""
# It counts something, or names a button or a message.
_DOUBTFUL = (
    r"(?:.*_)?(?:n|num|max|min|total|low|high|forgot|reset|change|show|hide|enter|invalid|wrong)_[a-z]+"
)
_CHINESE = r"(?:密[码碼钥鑰]|秘钥|私钥|口令|令牌|授权码)\W*$"
_NOT_VALUES = frozenset(
    """none null nil undefined true false yes no on off str string bytes int bool boolean any text char
    varchar optional required value empty unset hidden redacted self this new await lambda not data input
    field object number unknown placeholder todo include omit same-origin name user username requires
    not-needed not-required latest passwort kennwort wachtwoord senha salasana adgangskode passord parola
    heslo""".split()  # noqa: SIM905
)
# The name of a secret where its value could be: a key, the name of a variable, or a blank to fill in.
_SECRET_WORD = "(?:password|passwd|passphrase|pwd|secret|token|key|credentials?)"
_NAMES_A_SECRET = rf"""(?x)
    (?i: (?:(?:api|access|auth|client|new|old|current|confirm|db)[_ -]?)? {_SECRET_WORD}
    | (?:your|enter|insert)[\w -]*{_SECRET_WORD}[a-z_ -]* ) | (?:[A-Z]+_)+{_SECRET_WORD.upper()}"""
_VERSION = r"(?:[~^]|[<>=]=?)\d+(?:\.[\dx*]+)*(?:-[\w.]+)?|v?\d{1,4}\.\d{1,4}\.[\dx]{1,4}(?:[-+][\w.]+)?"
# A path, a URL, a constant, a colour, a pattern or a dotted number.
_NOT_A_KEY = r"[~.]{0,2}/[a-z.]+/|https?://|[A-Z_]+$|#\w{6}$|[\[(\\^<]|\d+(?:\.\d+)+$|__"


@lru_cache(maxsize=4096)
def label_kind(label: str) -> str | None:
    """The kind of secret that a name such as `dbPassword`, `X-Api-Key` or `TOKEN_GITHUB` announces."""
    if not label.isascii():
        return chinese_kind(label) if pattern(_CHINESE).search(label) else None
    if label in ("PWD", "OLDPWD"):
        return None
    words = pattern(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z]{3})(?=\d)|[-. ]").sub("_", label).lower().split("_")
    is_sure = True
    while words:
        name = "_".join(words)
        if pattern(_NO_SECRET).fullmatch(name):
            return None
        if found := pattern(_SURE).fullmatch(name) or pattern(_HINTED).fullmatch(name):
            is_sure = is_sure and not pattern(_DOUBTFUL).fullmatch(name)
            return _graded(str(found.lastgroup), is_sure, is_variable=label.isupper())
        last = words.pop()
        if pattern(_ABOUT).fullmatch(last):
            return None
        is_sure = is_sure and pattern(_WHICH).fullmatch(last) is not None
    return None


def chinese_kind(label: str) -> str:
    return "api_key" if "钥" in label or "鑰" in label else "token" if "令牌" in label else "password"


def shown_kind(kind: str) -> str:
    """The kind as a placeholder names it."""
    return _HINTS.get(kind, kind)


def is_stand_in(value: str) -> bool:
    """A type, a reference or a blank to fill in."""
    return value.strip("() ").lower() in _NOT_VALUES or is_reference(value) or names_a_secret(value)


def names_a_secret(value: str) -> bool:
    return pattern(_NAMES_A_SECRET).fullmatch(value) is not None


def is_literal_secret(value: str, kind: str) -> bool:
    """Whether a string given for such a label is the secret itself."""
    if is_stand_in(value) or pattern(_VERSION).fullmatch(value):
        return False
    if kind == "password":
        is_code = pattern(r"[,)+] | \+|https?://|.*(?:[:：] ?$|密码|[Pp]assword )").match(value)
        return len(value.strip()) >= 3 and not is_code and not _is_wording(value)
    if " " in value or not value.isascii() or pattern(_NOT_A_KEY).match(value):
        return False
    if kind in ("key", "maybe_key"):
        runs = pattern(r"[A-Za-z0-9+=]{12,}|(?<![\w/])[A-Za-z0-9+/]{32,}").findall(value)
        is_generated = any(map(looks_generated, runs)) or (kind == "key" and _is_uuid(value))
        return len(value) >= 16 and is_generated
    if kind == "maybe_password":
        return len(value) >= 7 and _has_letters_and_signs(value)
    if kind == "maybe_token":
        is_name = pattern(r"[A-Za-z]?[A-Z][A-Za-z]*-?\d{1,4}").fullmatch(value)  # COVID-19
        return len(value) >= 8 and not is_name and (_has_letters_and_signs(value) or looks_generated(value))
    if kind == "token" and pattern(r"[a-z]+(?:_[a-z]+)+|\d{1,11}").fullmatch(value):
        return False
    return len(value) >= 6 and (looks_random(value) or len(value) >= (16 if kind == "token" else 8))


def looks_random(value: str) -> bool:
    return pattern(r"\d|[a-z][!@#$%^&*+]|(?:[A-Z][a-z]{0,2}){5}[a-z]").search(value) is not None


def looks_generated(text: str) -> bool:
    """Whether letters, capitals and digits alternate more than they do in words and names."""
    changes = len(pattern(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])").findall(text))
    is_camel_case = pattern(r"[a-z]*(?:[A-Z][a-z]{2,})+").fullmatch(text)
    if changes >= 2 and changes * 6 >= len(text) and not is_camel_case:
        return True
    return pattern(r"(?i)[bcdfghjklmnpqrstvwxz]{7}").search(text) is not None


def _graded(kind: str, is_sure: bool, *, is_variable: bool) -> str:
    if not is_sure:
        kind = "maybe_password" if shown_kind(kind) == "password" else "maybe_key"
    # The environment seldom holds a season's pass, a lexer's token or the key of a record.
    if is_variable and (is_sure or kind == "maybe_key"):
        return kind.removeprefix("maybe_")
    return kind


def _has_letters_and_signs(value: str) -> bool:
    is_amount = pattern(r"[\d.,]+[A-Za-z%]{0,3}|[\d:.+TZ/-]+").fullmatch(value)
    return not is_amount and looks_random(value) and pattern(r"[A-Za-z]").search(value) is not None


def _is_uuid(value: str) -> bool:
    return pattern(r"(?i)[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}").fullmatch(value) is not None


def _is_wording(value: str) -> bool:
    """What a form calls its field, or says about it, in any language."""
    if not pattern(r"(?:[^\W\d_]|[ ,.?!'’。，？！-])+").fullmatch(value):
        return False
    first, *others = value.split() or [""]
    if not value.isascii():
        return not first[:1].islower()
    return first.istitle() and any(word.islower() for word in others)
