"""Structured logs: one JSON object to a record, without secrets or personal data."""

import json
import logging
import time
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from ..rules.redaction import redact_value
from ..state.records import ReportRecord, Step

LOG_FORMAT = 1
logger = logging.getLogger("react_loop.events")


def log_step(config: RunnableConfig, step: Step) -> None:
    if logger.isEnabledFor(logging.INFO):
        fields = {key: step.get(key) for key in ("turn", "thought", "action", "observation", "ok", "next")}
        _log(logging.INFO, config, type=step.get("kind", "action"), step=step["n"], **fields)


def log_report(config: RunnableConfig, report: ReportRecord) -> None:
    if logger.isEnabledFor(logging.INFO):
        fields = {
            key: report.get(key) for key in ("turn", "status", "stop_reason", "answer", "gaps", "usage")
        }
        _log(logging.INFO, config, type="finish", **fields)


def log_messages(config: RunnableConfig, kind: str, step: int, messages: Sequence[BaseMessage]) -> None:
    if logger.isEnabledFor(logging.DEBUG):
        raw = [message.model_dump(exclude_defaults=True) | {"type": message.type} for message in messages]
        _log(logging.DEBUG, config, type=kind, step=step, messages=raw)


def _log(level: int, config: RunnableConfig, **fields: Any) -> None:
    entry = {
        "format": LOG_FORMAT,
        "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "thread": config.get("configurable", {}).get("thread_id"),
        **dict.fromkeys(("step", "type", "action", "observation")),
        **redact_value(fields, personal=True),
    }
    logger.log(level, "%s", json.dumps(entry, ensure_ascii=False, default=str))
