"""Which URLs and addresses may be reached. Nothing here touches the network."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote, urlsplit

from ..base import ToolFailure

MAX_URL_CHARS = 4000
_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|[0-9a-f:.]+")
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons take part of the first for public. The second is a cloud's own host service.
_INTERNAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
_URL_SAFE = "%/?:@!$&'()+*,;=~[]"


@dataclass(frozen=True)
class Url:
    """Parsed once, so that what is shown, what is checked and what is reached are the same."""

    scheme: str
    host: str
    port: int
    target: str  # the path and the query

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.target}"


def parse_url(text: str) -> Url:
    text = text.strip()
    if len(text) > MAX_URL_CHARS:
        raise ToolFailure(f"The URL is longer than {MAX_URL_CHARS} characters.")
    has_scheme = re.match(r"[A-Za-z][A-Za-z0-9+.-]*:(?!\d+(?:/|$))", text)
    try:
        parts = urlsplit(text if has_scheme else f"https://{text}")
        if parts.scheme not in _PORTS:
            raise ValueError("only http and https are fetched")
        if parts.username is not None:
            raise ValueError("a user name or password is never sent")
        host = _ascii_host(parts.hostname or "")
        if not _HOST.fullmatch(host):
            raise ValueError("it has no valid host")
        target = quote((parts.path or "/") + (f"?{parts.query}" if parts.query else ""), safe=_URL_SAFE)
        return Url(parts.scheme, host, parts.port or _PORTS[parts.scheme], target)
    except ValueError as error:
        raise ToolFailure(
            f"The URL cannot be used: {error}. Give one like https://example.com/page."
        ) from None


def _ascii_host(host: str) -> str:
    return host.rstrip(".").encode("idna").decode().lower()


def parse_host_rule(rule: str) -> str:
    """Turn `*`, `host`, `*.host` or `host:port` into the form that `is_listed` takes."""
    rule = rule.strip()
    if rule == "*":
        return rule
    wildcard = "*." if rule.startswith("*.") else ""
    url = parse_url(rule.removeprefix(wildcard))
    if url.target != "/":
        raise ToolFailure("An allow-list names hosts, not pages.")
    has_port = rule.rstrip("/").endswith(f":{url.port}")
    return f"{wildcard}{url.host} {url.port}" if has_port else f"{wildcard}{url.host}"


def is_listed(url: Url, rules: Sequence[str]) -> bool:
    for rule in rules:
        host, _, port = rule.partition(" ")
        matches = url.host.endswith(host[1:]) if host.startswith("*") else url.host == host
        if matches and port in ("", str(url.port)):
            return True
    return False


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, also when an IPv6 address wraps an IPv4 one."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip.is_global and ip in _GLOBAL_UNICAST
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _INTERNAL)


def is_plainly_private(host: str) -> bool:
    """What can be told without a look-up, which would itself send the name out."""
    try:
        return not is_public(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def private_refusal(host: str) -> ToolFailure:
    return ToolFailure(
        f"Permission denied: {host} is a private address, and the user has not allowed those.", "permission"
    )
