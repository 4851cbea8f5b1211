"""Structured logs: one JSON object to a record, without secrets or personal data."""

import json
import logging
import time
from typing import Any

from langchain_core.runnables import RunnableConfig

from ..rules.secrets.redaction import redact_value

LOG_FORMAT = 1
logger = logging.getLogger("react_loop.events")


def log_event(level: int, config: RunnableConfig, **fields: Any) -> None:
    if not logger.isEnabledFor(level):
        return
    entry = {
        "format": LOG_FORMAT,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "thread": config.get("configurable", {}).get("thread_id"),
        "step": config.get("metadata", {}).get("react_step"),
        **dict.fromkeys(("type", "action", "observation")),
        **redact_value(fields, personal=True),
    }
    logger.log(level, "%s", json.dumps(entry, ensure_ascii=False, default=str))


def log_files() -> list[str]:
    """The files that events are being written to."""
    return [handler.baseFilename for handler in logger.handlers if isinstance(handler, logging.FileHandler)]
