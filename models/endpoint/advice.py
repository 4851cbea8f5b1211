"""Words a fault for the user: the cause, then the cure, and never a key."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ...rules.secrets.redaction import redact
from .faults import Fault, Kind
from .vendors import Vendor

_QUOTED_CHARS = 400
_SHORTEST_KEY = 7  # below this it is a placeholder such as "none" or "ollama"
_TRY_LATER = "Try again later, or name other models in REACT_FALLBACK_MODELS."
_ADVICE: dict[Kind, tuple[str, str]] = {
    "key": ("refused the API key", "Set {key} to a valid key for this endpoint."),
    "forbidden": ("denied access", "Check that the API key may use this model, and from this region."),
    "credit": ("has no credit or quota left", "Top up the account's billing, or use another key."),
    "not_found": ('answered "not found"', "Check the model name in REACT_MODEL, and {url}."),
    "refused": ("refused the request", "Check the model's settings; `react-loop doctor` tests them."),
    "rate_limit": ("is over its rate limit", _TRY_LATER),
    "server": ("keeps failing", _TRY_LATER),
    "connection": ("cannot be reached", "Check that the server is running and that {url} is right."),
    "empty": ("sent a reply without choices", "Check {url}: it must serve OpenAI's chat completions."),
    "timeout": ("timed out", _TRY_LATER),
    "stalled": ("keeps stalling", _TRY_LATER),
    "unfinished": ("keeps breaking off its reply", _TRY_LATER),
}
_OTHERWISE = ("failed", "Check the model's settings, then try again.")


def explain(fault: Fault, model: str, vendor: Vendor, secrets: Iterable[str]) -> str:
    if fault.kind == "explained":
        return fault.text
    where = f" at {public_url(vendor.url)}" if vendor.url else ""
    return f"The model {model}{where} {cause(fault, secrets)} {cure(fault, vendor)}"


def cause(fault: Fault, secrets: Iterable[str]) -> str:
    status = f" (HTTP {fault.status})" if fault.status else ""
    said = " ".join(without_secrets(fault.text, secrets).split())[:_QUOTED_CHARS].rstrip(".")
    return f"{_ADVICE.get(fault.kind, _OTHERWISE)[0]}{status}: {said}."


def cure(fault: Fault, vendor: Vendor) -> str:
    url = vendor.url
    advice = _ADVICE.get(fault.kind, _OTHERWISE)[1].format(key=vendor.key_setting, url=vendor.url_setting)
    if fault.kind in ("not_found", "empty") and vendor.url_setting == "REACT_BASE_URL":
        advice += " It usually ends in /v1, once."
    if fault.retry_after_s:
        advice = f"It asks for a wait of {fault.retry_after_s:.0f} s. {advice}"
    if "CERTIFICATE_VERIFY_FAILED" in fault.text:
        advice = "Point SSL_CERT_FILE at the certificate of the authority that signed the server's."
    proxy = url and proxy_for(url)
    if url and proxy and fault.kind in ("connection", "server", "forbidden"):
        advice += (
            f" Requests go through the proxy in {proxy}; if it is in the way, unset it or add "
            f"{urlsplit(url).hostname} to NO_PROXY."
        )
    return advice


def proxy_for(url: str) -> str | None:
    """The variable whose proxy carries requests to `url`."""
    parts, proxies = urlsplit(url), getproxies()
    schemes = [scheme for scheme in (parts.scheme, "all") if scheme in proxies]
    if not schemes or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return f"{schemes[0].upper()}_PROXY"


def public_url(url: str) -> str:
    """Without the password and the query, either of which may hold a key."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url).partition("?")[0].rstrip("/")


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_KEY:
            text = text.replace(secret, "[key]")
    return re.sub(r"\bsk-[\w*.-]{6,}", "[key]", redact(text))
