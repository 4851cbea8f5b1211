"""What the loop logs."""

import logging
from collections.abc import Sequence

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from ..runtime.log import log_event, logger
from ..state.records import ReportRecord, Step


def log_step(config: RunnableConfig, step: Step) -> None:
    fields = {key: step.get(key) for key in ("turn", "thought", "action", "observation", "ok", "next")}
    log_event(logging.INFO, config, type=step.get("kind", "action"), step=step["n"], **fields)


def log_report(config: RunnableConfig, report: ReportRecord) -> None:
    fields = {key: report.get(key) for key in ("turn", "status", "stop_reason", "answer", "gaps", "usage")}
    log_event(logging.INFO, config, type="finish", **fields)


def log_messages(config: RunnableConfig, kind: str, messages: Sequence[BaseMessage]) -> None:
    if logger.isEnabledFor(logging.DEBUG):
        raw = [message.model_dump(exclude_defaults=True) | {"type": message.type} for message in messages]
        log_event(logging.DEBUG, config, type=kind, messages=raw)
