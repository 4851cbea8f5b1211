"""Keeps each thread's secrets between nodes, turns and processes. The state holds them only encrypted.

The state's records are a list of texts that only grows: a random name for the thread's secrets, and then
`<format>:<base64 of nonce and AES-GCM ciphertext>` for each batch of new placeholders.
"""

import base64
import hashlib
import json
import os
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_bytes, token_hex
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.runnables import RunnableConfig

from ..compat import checkpointer_of
from ..rules.secrets.thread import Hidden, Secrets
from ..state.errors import SettingsError
from ..state.settings import default_home
from .flow import Flow, perform

SEALED_FORMAT = 1
KEY_VARIABLE, KEY_FILE = "REACT_SECRET_KEY", "secret.key"
_NONCE_BYTES = 12
_THREADS_IN_MEMORY = 256  # the others are read from their records again


@dataclass
class _Seals:
    thread: str
    records: dict[str, None]  # an ordered set
    sealed: int = 0  # how many of the issued placeholders the records hold
    lock: threading.Lock = field(default_factory=threading.Lock)


class Vault:
    """One for an agent. `teach` tells a thread's secrets what is known from the start."""

    def __init__(self, teach: Callable[[Secrets], None] | None = None, *, personal: bool = False) -> None:
        self._teach, self._personal = teach, personal
        self._process_key = token_bytes(32)
        self._open: OrderedDict[tuple[str, str], Secrets] = OrderedDict()
        self._seals: WeakKeyDictionary[Secrets, _Seals] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def open(self, records: Sequence[str], config: RunnableConfig) -> Flow[Secrets]:
        """The secrets of the thread whose state holds `records`."""
        thread = str(config.get("configurable", {}).get("thread_id", ""))
        name = records[0] if records else token_hex(8)
        with self._lock:
            secrets = self._open.get((thread, name))
        if secrets is None:
            secrets = yield from perform(lambda: self._new(thread))
        with self._lock:
            secrets = self._open.setdefault((thread, name), secrets)
            seals = self._seals.setdefault(secrets, _Seals(thread, {name: None}))
            self._open.move_to_end((thread, name))
            if len(self._open) > _THREADS_IN_MEMORY:
                self._open.popitem(last=False)
        if any(record not in seals.records for record in records):
            yield from perform(lambda: self._unseal(secrets, records, config))
        return secrets

    def unsaved(self, secrets: Secrets, records: Sequence[str], config: RunnableConfig) -> Flow[list[str]]:
        """The records to append to the state's. Mostly there are none."""
        seals = self._seals[secrets]
        if seals.sealed < len(secrets.issued):
            yield from perform(lambda: self._seal(secrets, config))
        saved = set(records)
        return [record for record in tuple(seals.records) if record not in saved]

    def hidden(self, value: Any, config: RunnableConfig) -> Flow[tuple[Any, list[str]]]:
        """For input that no node has seen yet: the value without secrets, and the records that hold them."""
        thread = str(config.get("configurable", {}).get("thread_id", ""))
        if (yield from perform(lambda: self._new(thread).hide(value))) == value:
            return value, []
        secrets = yield from self.open([], config)
        clean = yield from perform(lambda: secrets.hide(value))
        return clean, (yield from self.unsaved(secrets, [], config))

    def _new(self, thread: str) -> Secrets:
        secrets = Secrets(personal=self._personal, key=self._process_key + thread.encode(errors="replace"))
        secrets.learn_settings(os.environ)
        if self._teach:
            self._teach(secrets)
        return secrets

    def _seal(self, secrets: Secrets, config: RunnableConfig) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        seals = self._seals[secrets]
        with seals.lock:
            if batch := secrets.issued[seals.sealed :]:
                nonce, cipher = token_bytes(_NONCE_BYTES), AESGCM(self._key(config))
                data = nonce + cipher.encrypt(nonce, json.dumps(batch).encode(), ascii(seals.thread).encode())
                seals.records[f"{SEALED_FORMAT}:{base64.b64encode(data).decode()}"] = None
                seals.sealed += len(batch)

    def _unseal(self, secrets: Secrets, records: Sequence[str], config: RunnableConfig) -> None:
        """A record of another thread or key stays shut, and a call that needs it is refused."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        seals, cipher = self._seals[secrets], AESGCM(self._key(config))
        with seals.lock:
            for record in (record for record in records if record not in seals.records):
                version, _, body = record.partition(":")
                if body and version.isdecimal() and int(version) > SEALED_FORMAT:
                    raise SettingsError("This thread was stored by a newer react-loop. Upgrade to go on.")
                with suppress(InvalidTag, ValueError):
                    data = base64.b64decode(body)
                    nonce, sealed = data[:_NONCE_BYTES], data[_NONCE_BYTES:]
                    batch = json.loads(cipher.decrypt(nonce, sealed, ascii(seals.thread).encode()))
                    secrets.adopt(Hidden(*hidden) for hidden in batch)
                seals.records[record] = None

    def _key(self, config: RunnableConfig) -> bytes:
        if checkpointer_of(config):
            with suppress(OSError):  # with nowhere to keep a key, values last as long as the process
                return hashlib.sha256(os.fsencode(os.environ.get(KEY_VARIABLE) or _stored_key())).digest()
        return self._process_key


def _stored_key() -> str:
    path = default_home() / KEY_FILE
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole, so that of two processes that start at once, both use the same key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
            draft.write(token_hex(32))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text(encoding="latin-1").strip()
