"""Removes what changes from one call to the next without meaning anything."""

import re

from ..text import regex

_COLOUR = r"\x1b\[[0-9;?]*[A-Za-z]"
_CLOCK = (
    r"\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?(?!\d)(?: ?(?:Z|UTC|GMT|[AP]M|[+-]\d\d:?\d\d))?"
    r"|[时点]\d\d?分(?:\d\d?秒)?)"
)
_DATE = r"\d{4}[-/年]\d\d?[-/月]\d\d?日?"
_TIMESTAMP = rf"(?=[0-9])(?<![0-9])(?:(?:{_DATE}[T ]?)?{_CLOCK}|\b1[5-9]\d{{8}}(?:\d{{3}}|\.\d+)?\b)"
_TIMESTAMP_CUES = (r":\d\d", r"1[5-9]\d{8}", r"分(?<=\d分)")
_DURATION = r"[0-9][0-9.]{0,12}+(?:m[0-9.]{1,12}+)? ?(?:[mµn]?s|sec(?:ond)?s?|毫?秒)(?![a-z])"
_TIMING_CUES = ("elapsed", "took", "duration", "latency", "_ms")
_TIMING_FIELD = rf"""((?:{"|".join(_TIMING_CUES)})\w{{0,8}}["']?[:=] ?)[0-9.]++(?!\w| ?[mµn]?s)"""
_TIMED = r"(?i)(?:(?:\bin|took|elapsed|time|duration|real|user|sys|耗时|用时)\W{0,3}|[(（\[])$"
# How each of the labels below ends. Searching for these is many times faster.
_TRACKING_CUES = (r"id(?<=[tqenp _-]id)\W", "nonce", "at 0x")
_TRACKING = (
    r"(?i)((?:(?:request|req|trace|span|correlation)[ _-]?id|\bpid|nonce)[^\w\n]{1,4})[\w-]+"
    r"|(\bat )0x[0-9a-f]{6,}"
)
_TEMPORARY_FOLDER = r"/tmp/(?:tmp\w+|[\w.-]+(?=/))"


def without_noise(text: str) -> str:
    """Clock readings, timings, request ids, temporary folders, colours and the order of lines are noise."""
    if "\x1b" in text:
        text = regex(_COLOUR).sub("", text)
    lower = text.lower()
    if any(regex(cue).search(lower) for cue in _TRACKING_CUES):
        text = regex(_TRACKING).sub(r"\1\2", text)
    text = regex(_DURATION).sub(_without_timing, text)
    if any(cue in lower for cue in _TIMING_CUES):
        text = regex(_TIMING_FIELD).sub(r"\1~", text)
    if any(regex(cue).search(text) for cue in _TIMESTAMP_CUES):
        text = regex(_TIMESTAMP).sub("@", text)
    text = regex(_TEMPORARY_FOLDER).sub("/tmp", text)
    lines = sorted(" ".join(line.replace("./", "").split()) for line in text.split("\n"))
    return "\n".join(filter(None, lines))


def _without_timing(found: re.Match[str]) -> str:
    return "~" if regex(_TIMED).search(found.string, max(0, found.start() - 12), found.start()) else found[0]
