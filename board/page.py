"""Renders the templates. Every value is escaped, and a page runs only its own style and script."""

import json
import re
import shlex
import time
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from ..rules.excerpt import one_line
from ..rules.printable import printable
from ..rules.request.language import detect_language
from . import meanings


def render(template: str, *, served: bool = True, version: str = "", **values: Any) -> str:
    """A page with a `version` keeps asking the server for a newer one."""
    page = _environment().get_template(f"{template}.html")
    return printable(page.render(served=served, version=version, **values))


@cache
def policy(*, served: bool) -> str:
    rules = [
        "default-src 'none'",
        f"style-src {_hash_of('board.css')}",
        f"script-src {_hash_of('board.js')}",
        "img-src data:",
        "base-uri 'none'",
    ]
    if served:
        return "; ".join([*rules, "connect-src 'self'", "form-action 'self'", "frame-ancestors 'none'"])
    return "; ".join([*rules, "form-action 'none'"])


def address(path: str, **query: str | int | None) -> str:
    """Ids travel in the query, where a browser leaves "..", "/" and "" alone."""
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def as_json(value: Any, indent: int | None = None) -> str:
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


@cache
def _environment() -> Environment:
    environment = Environment(loader=FunctionLoader(_template), autoescape=True, undefined=StrictUndefined)
    filters = (as_json, counted, duration, moment, one_line, detect_language, shlex.quote)
    environment.filters |= {function.__name__: function for function in filters}
    environment.globals |= {"address": address, "asset": _asset, "policy": policy, "meanings": meanings}
    return environment


def _template(name: str) -> str:
    """Much of a page keeps its white space, so that which only lays a template out must go."""
    return re.sub(r"\n\s*", "", _asset(f"templates/{name}"))


@cache
def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath(name).read_text(encoding="utf-8"))


def _hash_of(name: str) -> str:
    return f"'sha256-{b64encode(sha256(_asset(name).encode()).digest()).decode()}'"
