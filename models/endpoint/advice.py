"""Words a fault for the user: the cause, then the cure, and never a key."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ...rules.secrets.redaction import redact
from .faults import Fault, Kind

_QUOTED_CHARS = 400
_SHORTEST_KEY = 7  # below this it is a placeholder such as "none" or "ollama"
_TRY_LATER = "Try again later, or name other models in REACT_FALLBACK_MODELS."
_CHECK_URL = "Check REACT_BASE_URL: it usually ends in /v1, once."
_ADVICE: dict[Kind, tuple[str, str]] = {
    "key": ("refused the API key", "Set REACT_API_KEY to a valid key for this endpoint."),
    "forbidden": ("denied access", "Check that the API key may use this model, and from this region."),
    "credit": ("has no credit or quota left", "Top up the account's billing, or use another key."),
    "not_found": ('answered "not found"', f"Check the model name in REACT_MODEL. {_CHECK_URL}"),
    "refused": ("refused the request", "Check the model's settings; `react-loop doctor` tests them."),
    "rate_limit": ("is over its rate limit", _TRY_LATER),
    "server": ("keeps failing", _TRY_LATER),
    "connection": ("cannot be reached", "Check that the server is running and that REACT_BASE_URL is right."),
    "empty": ("sent a reply without choices", f"{_CHECK_URL} It must serve OpenAI's chat completions."),
    "timeout": ("timed out", _TRY_LATER),
    "stalled": ("keeps stalling", _TRY_LATER),
    "unfinished": ("keeps breaking off its reply", _TRY_LATER),
}
_OTHERWISE = ("failed", "Check the model's settings, then try again.")


def explain(fault: Fault, model: str, url: str | None, secrets: Iterable[str]) -> str:
    if fault.kind == "explained":
        return fault.text
    where = f" at {public_url(url)}" if url else ""
    return f"The model {model}{where} {cause(fault, secrets)} {cure(fault, url)}"


def cause(fault: Fault, secrets: Iterable[str]) -> str:
    status = f" (HTTP {fault.status})" if fault.status else ""
    said = " ".join(without_secrets(fault.text, secrets).split())[:_QUOTED_CHARS].rstrip(".")
    return f"{_ADVICE.get(fault.kind, _OTHERWISE)[0]}{status}: {said}."


def cure(fault: Fault, url: str | None) -> str:
    advice = _ADVICE.get(fault.kind, _OTHERWISE)[1]
    if fault.retry_after_s:
        advice = f"It asks for a wait of {fault.retry_after_s:.0f} s. {advice}"
    if "CERTIFICATE_VERIFY_FAILED" in fault.text:
        advice = "Point SSL_CERT_FILE at the certificate of the authority that signed the server's."
    if url and fault.kind in ("connection", "server", "forbidden") and (proxy := proxy_for(url)):
        advice += (
            f" Requests go through the proxy in {proxy}; if it is in the way, unset it or add "
            f"{urlsplit(url).hostname} to NO_PROXY."
        )
    return advice


def proxy_for(url: str) -> str | None:
    """The variable whose proxy carries requests to `url`."""
    parts, proxies = urlsplit(url), getproxies()
    scheme = next((scheme for scheme in (parts.scheme, "all") if scheme in proxies), None)
    return f"{scheme.upper()}_PROXY" if scheme and not proxy_bypass(parts.netloc.rpartition("@")[2]) else None


def public_url(url: str) -> str:
    """Without the password and the query, either of which may hold a key."""
    return re.sub(r"^(\w+://)?.*@", r"\1", url).partition("?")[0].rstrip("/")


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        if len(secret) >= _SHORTEST_KEY:
            text = text.replace(secret, "[key]")
    return re.sub(r"\bsk-[\w*.-]{6,}", "[key]", redact(text))
