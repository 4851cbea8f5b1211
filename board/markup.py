"""Builds HTML in which every plain string is text. Only `tag` makes markup."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias
from urllib.parse import urlencode

from ..rules.printable import printable

_VOID = frozenset({"input", "link", "meta"})


class Html(str):
    """Markup that is safe to write as it is."""


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(name: str, /, *children: Content, **attributes: str | int | bool | None) -> Html:
    """`class_` and `data_src` become `class` and `data-src`. None and False leave an attribute out."""
    opening = name
    for key, value in attributes.items():
        if value is not None and value is not False:
            opening += " " + key.rstrip("_").replace("_", "-")
            opening += "" if value is True else f'="{escape(printable(str(value)))}"'
    return Html(f"<{opening}>" if name in _VOID else f"<{opening}>{joined(children)}</{name}>")


def joined(content: Content) -> Html:
    if isinstance(content, Html):
        return content
    if isinstance(content, str):
        return Html(escape(printable(content), quote=False))
    return Html("".join(map(joined, content or ())))


def address(path: str, **query: str | int | None) -> str:
    """Ids travel in the query, where a browser leaves "..", "/" and "" alone."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path
