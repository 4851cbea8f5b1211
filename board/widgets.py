"""Small pieces that several pages share."""

import json
import time
from typing import Any

from .markup import Content, Html, tag


def badge(text: str, tone: str = "") -> Html:
    return tag("span", text, class_=f"badge {tone or text}")


def verbatim(content: Content, tone: str = "") -> Html:
    # A parser drops a newline that comes straight after <pre>.
    return tag("pre", tag("samp", content), class_=tone or None)


def aside(*parts: Content) -> Html:
    """Quiet facts on one line."""
    return tag("span", ([tag("span", part), " "] for part in parts if part), class_="aside")


def row(label: str, *content: Content) -> Html:
    return tag("div", tag("div", label, class_="label"), tag("div", content, class_="value"), class_="row")


def as_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
