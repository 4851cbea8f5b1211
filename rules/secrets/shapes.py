"""Finds secrets by their own shape: vendors' keys, JWTs, private keys and passwords in URLs."""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int, str]  # start, end, kind

# Compiled on first use, so that importing costs nothing.
pattern = cache(re.compile)

_WORD = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
_WORD_MASK = bytes(ord("x" if byte in _WORD else " ") for byte in range(256))
_LONG_WORD = b"x" * 18 + b"x*"
# The common long words: identifiers, hashes, UUIDs and rules of dashes.
_ORDINARY_WORD = rb"(?:[0-9a-f-]++(?!\.\w{16})|(?>[a-z]{0,15}+_)++[a-z]{0,15}+)(?![\w-])"
_LONGEST_PREFIX = 40  # how far before its first long word a key can start
_VENDORS = r"""(?ax) (?<![A-Za-z0-9](?<!\\[nrt])(?<!%3D)(?<!/bot)(?<![\d\[]m)(?<!\[K)) (?:
    (?P<api_key>
        sk-(?:proj|ant|svcacct|admin|or|lf|live|test)-[\w-]{10,}
      | sk-(?=(?:[a-z_-]{0,20}+\d){6})(?![\w-]{0,60}?\b[a-z]{3,}-[a-z]{3,}\b)[\w-]{16,}
      | sk-(?=[\w-]{0,40}?[A-Z0-9]|[a-z]{20})(?=[\w-]{0,40}?[A-Za-z0-9]{10})[\w-]{16,}
      | [sr]k_(?:live|test)_[A-Za-z0-9]{10,} | whsec_[A-Za-z0-9+/=]{20,}
      | (?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b | LTAI[A-Za-z0-9]{12,24}\b | AKID[A-Za-z0-9]{28,}
      | AKLT[\w-]{30,} | AIza[\w-]{30,} | GOCSPX-[\w-]{20,} | lsv2_(?:pt|sk)_\w{20,} | ls__[a-f0-9]{24,}
      | (?:gsk_|xai-|pplx-|r8_|csk-|fw_|lin_api_|ntn_)[A-Za-z0-9]{24,} | (?:nvapi|tvly)-[\w-]{24,}
      | pcsk_\w{30,} | sb_secret_[\w-]{20,} | SG\.[\w-]{18,32}\.[\w-]{16,} | (?:key-|SK)[a-f0-9]{32}\b
      | [a-f0-9]{32}\.(?=[a-z0-9]{0,15}[A-Z])[A-Za-z0-9]{16}\b )
  | (?P<token>
        gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{22,} | gl(?:pat|rt|dt|ptt)-[\w-]{16,}
      | xox[abeprs]-[A-Za-z0-9-]{10,} | xapp-\d-[A-Za-z0-9-]{10,} | (?:hf|npm)_[A-Za-z0-9]{30,}
      | pypi-Ag[\w-]{30,} | ya29\.[\w.-]{20,} | do[opr]_v1_[a-f0-9]{40,} | shp(?:at|ss|ca|pa)_[a-f0-9]{32}
      | dckr_pat_[\w-]{20,} | dapi[a-f0-9]{32} | hv[sb]\.[\w-]{24,} | ATATT3[\w=-]{30,}
      | \d{8,10}:AA[\w-]{30,} )
  | (?P<jwt> eyJ[\w-]{8,2000}+\.(?:eyJ|e30)[\w-]*+(?:\.[\w-]*+)? )
  | (?P<private_key> AGE-SECRET-KEY-1[A-Z0-9]{40,} ) )"""
_WEBHOOK = (
    r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks"
    r"|open\.(?:feishu\.cn|larksuite\.com)/open-apis/bot/v2/hook)/(?P<token>[A-Za-z0-9/_-]{20,})"
)
_URL = (
    r"://(?:[^\s:/?#\"'<>\[]{0,100}+:(?!\d+[/?#,])(?P<password>(?:[^\s\"'<>/]{1,200}|[^\s\"'<>@]{1,60})"
    # In `p@ss/word@host`, what seemed to be the host is more of the password.
    r"(?:@[^\s\"'<>@.:/]{1,30}+/[^\s\"'<>@,;=]{1,60}+(?<!/))?)@[\w\[$%{]"
    rf"|(?P<user>[A-Za-z0-9]{{32,200}}+)@|{_WEBHOOK})"
)
_KEY_BEGINS = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_ENDS = r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
# Key material follows the header at once, or fills a line. Code that only names the header has neither.
_KEY_MATERIAL = r"\A(?:\\[nr]|[^A-Za-z]){0,40}?[A-Za-z0-9+/]{8}|[A-Za-z0-9+/]{60}"
_CUT_KEY = r"(?>(?s:.){1,120}?[A-Za-z0-9+/=]{40,}+)*+(?:(?:\s|\\[nr]){1,12}[A-Za-z0-9+/=]++(?=\s*\Z))?"
_REFERENCE = r"""(?x) \$[{(].* | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|\d) | .*\{\{.* | <.*> | %\w+% | [*xX.•…_\#?-]+
    | (?: (?:\#?\{[\w.\[\]()'"!:]*\} | %(?:\(\w+\))?[sdrv]) :? )+ | \[REDACTED:[a-z_]+\].*"""


def is_reference(value: str) -> bool:
    """Whether the value stands for a secret that is kept elsewhere, as `${TOKEN}` and `****` do."""
    return pattern(_REFERENCE).fullmatch(value) is not None


def shaped_secrets(text: str, folded: bytes) -> Iterator[Span]:
    """`folded` is the text in lower-case ASCII, one byte to a character."""
    yield from _vendor_keys(text, folded)
    if "://" in text:
        yield from _in_urls(text)
    if b"private key" in folded:
        yield from _private_keys(text)


def _vendor_keys(text: str, folded: bytes) -> Iterator[Span]:
    """Every key holds a long word, so the slow pattern runs only around those."""
    is_ordinary, done = pattern(_ORDINARY_WORD).match, 0
    for word in pattern(_LONG_WORD).finditer(folded.translate(_WORD_MASK)):
        start, end = word.span()
        if end <= done or is_ordinary(folded, start):
            continue
        if text[start - 1 : start] in (".", ":", "%"):
            start = max(done, start - _LONGEST_PREFIX)
        if text[end : end + 1] in (".", "=", "+", "/"):
            end = _end_of(r"[A-Za-z0-9_.=+/-]*", text, end)
        for found in pattern(_VENDORS).finditer(text, start, end):
            yield found.start(), found.end(), str(found.lastgroup)
        done = end


def _end_of(regex: str, text: str, start: int) -> int:
    found = pattern(regex).match(text, start)
    return found.end() if found else start


def _in_urls(text: str) -> Iterator[Span]:
    for found in pattern(_URL).finditer(text):
        group = str(found.lastgroup)
        if not is_reference(found[group]):
            yield *found.span(group), "password" if group == "password" else "token"


def _private_keys(text: str) -> Iterator[Span]:
    done = 0
    for marker in pattern(f"{_KEY_BEGINS}|{_KEY_ENDS}").finditer(text):
        if marker.start() < done:
            continue
        if marker[0].startswith("-----END"):
            start = _start_of_tail(text, done, marker.start())
            if start < marker.start():
                yield start, marker.end(), "private_key"
            done = marker.end()
            continue
        dashes = text.find("-----", marker.end())
        body = text[marker.end() : dashes if dashes >= 0 else len(text)]
        if pattern(_KEY_MATERIAL).search(body[:400]):
            footer = pattern(_KEY_ENDS).match(text, marker.end() + len(body))
            done = footer.end() if footer else marker.end() + _end_of(_CUT_KEY, body, 0)
            if done > marker.end():
                yield marker.start(), done, "private_key"


def _start_of_tail(text: str, floor: int, footer: int) -> int:
    """Where the base64 lines above a footer begin, as in the output of `tail`."""
    backwards = text[max(floor, footer - 20_000) : footer][::-1]
    return footer - _end_of(r"(?:\s+[A-Za-z0-9+/=]{1,39})?(?:\s+[A-Za-z0-9+/=]{40,}+)+", backwards, 0)
