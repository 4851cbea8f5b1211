"""Token authentication for a server: each user has threads and a store of their own."""

import hashlib
import hmac
import ipaddress
import os
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from langgraph_sdk import Auth

from ..state.errors import SettingsError
from ..tools.memory import ANONYMOUS, MEMORY_ROOT, memory_prefix

TOKENS_VARIABLE = "REACT_SERVER_TOKENS"
ORIGINS_VARIABLE = "REACT_SERVER_ORIGINS"
_STUDIO = re.compile(r"https://(?:[a-z]+\.)?smith\.langchain\.com")  # it has a host in each region
_ENTRY = re.compile(r"([^\s:]+):([!-~]{16,})")

auth = Auth()


def configured_tokens() -> dict[str, str]:
    """The user of each token. Not read at import: Aegra serves without authentication if that fails."""
    users: dict[str, str] = {}
    text = os.environ.get(TOKENS_VARIABLE, "").strip()
    for position, entry in enumerate(text.split(",") if text else (), 1):
        found = _ENTRY.fullmatch(entry.strip())
        if not found or found[1] == ANONYMOUS or found[2] in users:
            raise SettingsError(
                f"Entry {position} of {TOKENS_VARIABLE} is wrong. Write user:token,user:token, where each "
                f"token is different and has at least 16 ASCII characters, and no user is named {ANONYMOUS}."
            )
        users[found[2]] = found[1]
    return users


@auth.authenticate
async def authenticate(headers: Mapping[Any, Any]) -> Auth.types.MinimalUserDict:
    """LangGraph's server gives the headers as bytes, and Aegra as text."""
    given = {_text(name).lower(): _text(value) for name, value in headers.items()}
    if not (users := configured_tokens()):
        if stranger := _strange_page(given.get("origin"), given.get("host", "")):
            cure = f"Add it to {ORIGINS_VARIABLE}, or set {TOKENS_VARIABLE}."
            raise Auth.exceptions.HTTPException(403, f"{stranger} may not use this server. {cure}")
        return {"identity": ANONYMOUS}
    scheme, _, bearer = given.get("authorization", "").partition(" ")
    offered = _digest(bearer.strip() if scheme.lower() == "bearer" else given.get("x-api-key", ""))
    # Digests are all one length, and every token is compared, so the time taken tells nothing.
    matches = [user for token, user in users.items() if hmac.compare_digest(_digest(token), offered)]
    if not matches:
        raise Auth.exceptions.HTTPException(401, "Send your token as `Authorization: Bearer TOKEN`.")
    return {"identity": matches[0]}


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> dict[str, Any] | bool:
    """Whatever is not named here is refused."""
    user = ctx.user.identity
    if not configured_tokens():
        return True
    if ctx.resource == "threads":
        if ctx.action in ("create", "create_run", "update"):
            if value.get("metadata") is None:
                value["metadata"] = {}
            value["metadata"]["owner"] = user  # in place, since the server holds on to this dict
        return {"owner": user}
    if ctx.resource == "store":
        value["namespace"] = _own_namespace(user, tuple(value.get("namespace") or ()))
        return True
    return ctx.resource == "assistants" and ctx.action in ("read", "search")


def _strange_page(origin: str | None, host: str) -> str | None:
    """With no token to tell them apart, a page in the operator's browser would pass for the operator.

    CORS is no help: it keeps a page from reading an answer, and not from starting a run.
    """
    listed = [entry.rstrip("/") for entry in os.environ.get(ORIGINS_VARIABLE, "").replace(",", " ").split()]
    if origin and (origin in listed or _STUDIO.fullmatch(origin)):
        return None
    if origin and origin.partition("://")[2] != host:
        return origin
    # A site that points its own name at this machine sends no origin, but it does send that name.
    if _is_public_name(host) and host not in [entry.rpartition("://")[2] for entry in listed]:
        return f"http://{host}"
    return None


def _is_public_name(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return True
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return "." in name and not name.endswith((".localhost", ".internal", ".cluster.local"))
    return False


def _own_namespace(user: str, asked: tuple[str, ...]) -> tuple[str, ...]:
    """Any namespace lands inside the user's own. One that the server gave out stays as it is."""
    own = memory_prefix(user)
    if asked[: len(MEMORY_ROOT)] == MEMORY_ROOT:
        rest = asked[len(MEMORY_ROOT) :]
    else:
        own, rest = ("users", own[-1]), asked
    return asked if asked[: len(own)] == own else (*own, *rest)


def _text(value: str | bytes) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else value


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
