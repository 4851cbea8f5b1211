"""Removes what changes from one call to the next without meaning anything."""

import re

from ..text import regex

_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_CLOCK = (
    r"(?P<hour>\d\d?)(?::\d\d(?P<seconds>:\d\d(?:[.,]\d+)?)?(?!\d)(?: ?(?:Z|UTC|GMT|[AP]M|[+-]\d\d:?\d\d))?"
    r"|[时点]\d\d?分(?P<han_seconds>\d\d?秒)?)"
)
_DATE = r"\d{4}[-/年]\d\d?[-/月]\d\d?日?"
_TIMESTAMP = rf"(?=[0-9])(?<![0-9])(?:(?P<date>{_DATE}[T ]?)?{_CLOCK}|\b1[5-9]\d{{8}}(?:\d{{3}}|\.\d+)?\b)"
_TIMESTAMP_CUES = (r":\d\d", r"1[5-9]\d{8}", r"分(?<=\d分)")
_DURATION = r"[0-9][0-9.]{0,12}+(?:m[0-9.]{1,12}+)? ?(?:[mµn]?s|sec(?:ond)?s?|毫?秒)(?![a-z])"
_TIMING_CUES = ("elapsed", "took", "duration", "latency", "_ms")
_TIMING_FIELD = rf"""((?:{"|".join(_TIMING_CUES)})\w{{0,8}}["']?[:=] ?)[0-9.]++(?!\w| ?[mµn]?s)"""
_TIMED = r"(?i)(?:(?:\bin|took|elapsed|time|duration|real|user|sys|耗时|用时)\W{0,3}|[(（\[])$"
# How each of the labels below ends. Searching for these is many times faster.
_TRACKING_CUES = (r"id(?<=[tqenp _-]id)\W", "nonce", "at 0x")
_TRACKING = (
    r"(?i)((?:(?:request|req|trace|span|correlation|session)[ _-]?id|\bpid|nonce)[^\w\n]{1,4})[\w-]+"
    r"|(\bat )0x[0-9a-f]{6,}"
)
_UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_PATH = r"/(?<![A-Za-z0-9_.:/<)-]/)[\w.@+-]+(?:/[\w.@+-]+)+/?|:(?<=\b[A-Za-z]:)\\[\w.\\~-]+"
_TEMPORARY = r"(?i)/(?:private/)?(?:tmp|var/(?:tmp|folders))/|.*\\temp\\"
_ABOUT_THE_CALL = r"(?i)(?:^\W*|(?:as of|checked|generated|retrieved|fetched|timestamp|\bts|now)(?: at)?\W*)$"
_LABEL_WORDS = 2


def without_noise(text: str) -> tuple[str, str]:
    """Two readings: one to compare runs of the same action, one to compare different actions.

    Asked again, a question whose answer differs only in a time or a path has brought nothing. Asked
    something else, a tool may well answer with a time or a path, so the second reading keeps those.
    """
    if "\x1b" in text:
        text = regex(_COLOUR).sub("", text)
    lower = text.lower()
    if any(regex(cue).search(lower) for cue in _TRACKING_CUES):
        text = regex(_TRACKING).sub(r"\1\2", text)
    mild = regex(_DURATION).sub(_without_timing, text)
    if any(cue in lower for cue in _TIMING_CUES):
        mild = regex(_TIMING_FIELD).sub(r"\1~", mild)
    strict = regex(_UUID).sub("#", mild) if regex(r"-[0-9a-fA-F]{4}-").search(mild) else mild
    if any(regex(cue).search(strict) for cue in _TIMESTAMP_CUES):
        strict = regex(_TIMESTAMP).sub("@", strict)
    strict = regex(_PATH).sub("/", strict)
    lines = strict.split("\n")
    compared = text if strict == text else " ".join(map(_compared, text.split("\n"), mild.split("\n"), lines))
    repeated = sorted(" ".join(line.replace("./", "").split()) for line in lines)
    return "\n".join(filter(None, repeated)), " ".join(compared.split())


def _without_timing(found: re.Match[str]) -> str:
    return "~" if regex(_TIMED).search(found.string, max(0, found.start() - 12), found.start()) else found[0]


def _compared(line: str, mild: str, strict: str) -> str:
    if strict == line:
        return line
    words = len(regex(r"[A-Za-z]{2,}|[\u4e00-\u9fff]{1,2}").findall(strict[:200]))
    is_measurement = words <= _LABEL_WORDS and regex(r"[^\d(（\[,，]*~\W*$").match(strict)
    if not words or is_measurement:
        return line
    is_label = words <= _LABEL_WORDS and strict.rstrip(" .\"'}").endswith(("@", "/"))
    mild = regex(_TIMESTAMP).sub(lambda found: _kept_time(found, is_label), mild)
    return regex(_PATH).sub(lambda found: _kept_path(found[0], is_label), mild)


def _kept_time(found: re.Match[str], is_label: bool) -> str:
    if regex(_ABOUT_THE_CALL).search(found.string[max(0, found.start() - 20) : found.start()]):
        return "@"
    if is_label or not (found["seconds"] or found["han_seconds"]):
        return found[0]
    # Readings of the clock in one run share their hour, and times that are data seldom do.
    return f"{found['date'] or ''}{found['hour'] or ''}@"


def _kept_path(path: str, is_label: bool) -> str:
    name = regex(r"[/\\]").split(path.rstrip("/"))[-1]
    if regex(_TEMPORARY).match(path):
        return name if "." in name and not regex(r"\d|tmp").search(name) else "/"
    return path if is_label else name
