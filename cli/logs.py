"""Sends the loop's JSON log to a file, or with `--debug` alone to standard error."""

import logging

from ..state.errors import SettingsError
from .output import printable_json, warn


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable_json(super().format(record))


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk gets one line, not a traceback for each record."""
        self.setLevel(logging.CRITICAL)
        warn(f"react-loop: cannot write to {self.baseFilename} any more. The run goes on with no log.")


def configure_logging(path: str | None, debug: bool) -> None:
    if not (path or debug):
        return
    handler: logging.Handler = logging.StreamHandler()
    if path:
        try:
            handler = _LogFile(path, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            problem = f"Cannot write the log {path}: {error.strerror}."
            raise SettingsError(f"{problem} Choose another file.") from None
    handler.setFormatter(_Printable())
    logger = logging.getLogger("react_loop.events")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if debug else logging.INFO)
