"""What a command prints: kept within bounds, and handed on while it runs."""

import re
import threading
import time

from ...rules.secrets.thread import Secrets
from ...state.charset import decode

HEAD_BYTES, TAIL_BYTES = 12_000_000, 4_000_000
_UNREAD_BYTES = 1_000_000
_CONTEXT_CHARS = 16_000
_QUIET_S = 0.5
# Redaction would miss a secret with colour codes after its label, or in a piece of UTF-16.
_NOT_TEXT = re.compile(r"\x1b\[[0-9;]*[mK]|\0")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_UTF8_BY_CHANCE = re.compile("[\0-\u017f]*+[\u0180-\u07ff][\0-\u07ff]*")  # as two bytes of GBK can be


def output_text(data: bytes) -> str:
    """A lone carriage return stays: it marks a line that was drawn over."""
    if b"\0" in data:  # UTF-16, which cannot be cut into lines as bytes
        text = decode(data).text
    else:
        text = _by_line(data.decode("utf-8-sig", errors="surrogateescape"))
    return _NOT_TEXT.sub("", text).replace("\r\n", "\n")


def _by_line(text: str) -> str:
    """Output has many sources: one line of a GBK file must not garble the UTF-8 around it."""
    if not _STRAY_BYTE.search(text):
        return text
    lines = text.split("\n")
    others = [
        n for n, line in enumerate(lines) if _STRAY_BYTE.search(line) or _UTF8_BY_CHANCE.fullmatch(line)
    ]
    data = "\n".join(lines[n] for n in others).encode(errors="surrogateescape")
    decoded = iter(decode(data).text.split("\n"))
    for n in others:
        lines[n] = next(decoded, "\ufffd")
    return "\n".join(lines)


class Output:
    """Keeps the start and the end of a stream. One thread adds to it while another reads."""

    def __init__(self) -> None:
        self._head, self._tail, self._size = bytearray(), bytearray(), 0
        self._unread, self._skipped = bytearray(), 0
        self._context, self._added = "", 0.0
        self._lock = threading.Lock()

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._size += len(chunk)
            self._added = time.monotonic()
            if len(self._head) < HEAD_BYTES:
                self._head += chunk
            else:
                self._tail += chunk
                del self._tail[:-TAIL_BYTES]
            self._unread += chunk
            if len(self._unread) > _UNREAD_BYTES:
                cut = self._unread.find(b"\n", _UNREAD_BYTES // 2) + 1 or len(self._unread)
                self._skipped += cut
                del self._unread[:cut]

    def text(self) -> str:
        with self._lock:
            head, tail, size = bytes(self._head), bytes(self._tail), self._size
        if size == len(head) + len(tail):
            return output_text(head + tail)
        # Cut between lines: half a secret would escape redaction.
        head, tail = head[: head.rfind(b"\n") + 1 or None], tail[tail.find(b"\n") + 1 :]
        return output_text(head) + _gap(size - len(head) - len(tail)) + output_text(tail)

    def take(self, secrets: Secrets, *, ended: bool = False) -> str:
        """What is new since the last time, redacted. Until the command has ended, only whole lines."""
        with self._lock:
            end = len(self._unread) if ended else self._unread.rfind(b"\n") + 1
            data, skipped = bytes(self._unread[:end]), self._skipped
            del self._unread[:end]
            self._skipped = 0
        if not data:
            return _gap(skipped)
        text = output_text(data)
        clean = self._redacted(text, secrets)
        self._context = (self._context + text[: text.rfind("\n") + 1])[-_CONTEXT_CHARS:]
        return _gap(skipped) + clean

    def unfinished_line(self, secrets: Secrets) -> str:
        """Such as a prompt. It stays unread, and is held back while it may be half a secret."""
        with self._lock:
            data = bytes(self._unread) if time.monotonic() - self._added > _QUIET_S else b""
        return self._redacted(output_text(data), secrets) if data else ""

    def _redacted(self, text: str, secrets: Secrets) -> str:
        """The lines before it may be what shows it to be a secret: a key's first line, a table's heading."""
        lines = secrets.redact(self._context + text).split("\n")
        return "\n".join(lines[self._context.count("\n") :])


def _gap(size: int) -> str:
    return f"[{size:,} bytes left out]\n" if size else ""
