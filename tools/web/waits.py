"""How long a busy HTTP server asks to be left alone."""

import math
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

LONGEST_WAIT_S = 15  # a longer one is named instead, for the model to pass on


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that `Retry-After` states, as a number or as a date (RFC 9110, section 10.2.3)."""
    stated = headers.get("retry-after", "").strip()
    if stated.replace(".", "", 1).isdecimal():
        return min(float(stated), 1e9)
    try:
        return max(0.0, parsedate_to_datetime(stated).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def wait_advice(seconds: float) -> str:
    whole = math.ceil(seconds)
    minutes = f" ({round(whole / 60)} minutes)" if whole >= 120 else ""
    return f"The server asks for a wait of {whole} seconds{minutes} before the next request."
