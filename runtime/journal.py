"""The effect journal: a side effect is claimed, run, then stored, so that a crash never repeats it.

Entries live in the thread's own checkpointer, each in a namespace of its own. They need no set-up, are
shared by every machine that shares the thread, and are deleted with it.
"""

import hashlib
import json
import time
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp

from ..compat import checkpointer_of, durability_of, runtime_of, server_run_of
from ..state.errors import SettingsError
from ..state.records import Action, Effect
from ..state.turn import Outcome
from .flow import Flow, perform, sleep

JOURNAL_FORMAT = 1
NAMESPACE = "react_journal"
# Sorts before every real checkpoint, so that no entry is ever taken for a thread's latest state.
_ENTRY_ID = "00000000-0000-6000-8000-000000000000"
_CHECKPOINT_WAIT_S = 10

UNKNOWN: Outcome = {
    "text": "The outcome is unknown: the run was interrupted while this action was running, "
    "so it may or may not have taken effect. Check before doing it again.",
    "failure": "unknown_outcome",
    "effect": "side_effect",
}


def step_key(turn_id: str, n: int, action: Action) -> str:
    """Call ids change when a model is asked again, and apps reuse thread ids; a turn's id does neither."""
    text = json.dumps([turn_id, n, action], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


class Journal:
    def __init__(self, saver: BaseCheckpointSaver[Any], config: RunnableConfig) -> None:
        self._saver, self._config = saver, config
        self._thread_id = config["configurable"]["thread_id"]

    @classmethod
    def of(cls, config: RunnableConfig) -> "Journal | None":
        saver = checkpointer_of(config)
        return cls(saver, config) if saver and "thread_id" in config["configurable"] else None

    def once(
        self, key: str, effect: Effect, run: Callable[[str], Flow[Outcome]]
    ) -> Flow[tuple[str, Outcome]]:
        """Run an action unless an attempt that was cut off already did. Also gives its idempotency key."""
        key, entry = yield from self._open_attempt(key)
        if entry and "outcome" in entry:
            return key, entry["outcome"]
        if entry and not entry.get("paused") and effect == "side_effect":
            return key, UNKNOWN.copy()
        claim: dict[str, Any] = {"at": self._position(), "run": server_run_of(self._config)}
        yield from self._await_checkpoint(claim["at"])
        yield from self.write(key, claim)
        try:
            outcome = yield from run(key)
        except GraphBubbleUp:  # the tool's own interrupt(): it expects to be run again
            yield from self.write(key, {**claim, "paused": True})
            raise
        yield from self.write(key, {**claim, "outcome": outcome})
        return key, outcome

    def abandoned(self, key: str) -> Flow[Outcome | None]:
        """What became of an action whose turn was never resumed. None means that it did not run."""
        entry, forks = None, 0
        while later := (yield from self.read(f"{key}-{forks}" if forks else key)):
            entry, forks = later, forks + 1
        if entry is None or entry.get("paused"):
            return None
        outcome: Outcome = entry.get("outcome", UNKNOWN.copy())
        return outcome

    def read(self, key: str) -> Flow[dict[str, Any] | None]:
        found = yield from self._get(f"{NAMESPACE}:{key}", _ENTRY_ID)
        entry: dict[str, Any] | None = found.checkpoint["channel_values"].get("entry") if found else None
        if entry and entry["format"] > JOURNAL_FORMAT:
            raise SettingsError("This thread's journal is from a newer react-loop. Upgrade to continue it.")
        return entry

    def write(self, key: str, entry: dict[str, Any]) -> Flow[None]:
        checkpoint = empty_checkpoint()
        # Some savers keep the first value stored under a version, so each write takes a new one.
        versions: Any = {"entry": f"{time.time_ns():032}.0"}
        checkpoint["id"] = _ENTRY_ID
        checkpoint["channel_values"] = {"entry": {"format": JOURNAL_FORMAT, **entry}}
        checkpoint["channel_versions"] = versions
        where: RunnableConfig = {
            "configurable": {"thread_id": self._thread_id, "checkpoint_ns": f"{NAMESPACE}:{key}"}
        }
        metadata: Any = {"source": "update", "step": -1, "parents": {}}
        yield from perform(
            lambda: self._saver.put(where, checkpoint, metadata, versions),
            lambda: self._saver.aput(where, checkpoint, metadata, versions),
        )

    def _open_attempt(self, base_key: str) -> Flow[tuple[str, dict[str, Any] | None]]:
        """Pass over attempts that the graph recorded: to be here again after one is a deliberate fork."""
        key, forks = base_key, 0
        while entry := (yield from self.read(key)):
            if entry.get("run") and entry["run"] == server_run_of(self._config):
                break  # no fork: the server has started the same run again
            origin = yield from self._get(*entry["at"])
            if not origin or all(channel != "react_turn" for _, channel, _ in origin.pending_writes or ()):
                break
            forks += 1
            key = f"{base_key}-{forks}"
        return key, entry

    def _position(self) -> list[str]:
        """The namespace and id of the checkpoint that this node started from."""
        info = runtime_of(self._config).execution_info
        assert info is not None
        return [info.checkpoint_ns.rpartition("|")[0], info.checkpoint_id]

    def _await_checkpoint(self, position: list[str]) -> Flow[None]:
        """Checkpoints are saved in the background. An effect must not outrun the decision to make it."""
        if durability_of(self._config) != "async" or type(self._saver) is InMemorySaver:
            return
        pause, give_up = 0.001, time.monotonic() + _CHECKPOINT_WAIT_S
        while not (yield from self._get(*position)) and time.monotonic() < give_up:
            yield from sleep(pause)
            pause = min(pause * 2, 0.2)

    def _get(self, namespace: str, checkpoint_id: str) -> Flow[CheckpointTuple | None]:
        where: RunnableConfig = {
            "configurable": {
                "thread_id": self._thread_id,
                "checkpoint_ns": namespace,
                "checkpoint_id": checkpoint_id,
            }
        }
        return perform(lambda: self._saver.get_tuple(where), lambda: self._saver.aget_tuple(where))
