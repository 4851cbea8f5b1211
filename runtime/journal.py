"""The effect journal: a side effect is claimed, run, then stored, so that it never happens twice."""

import hashlib
import json
import secrets
import time
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp, is_invalid_resume

from ..compat import checkpointer_of, durability_of, runtime_of, server_run_of
from ..state.errors import SettingsError, ThreadBusy
from ..state.records import Action, Effect
from ..state.turn import Outcome
from .database import Database
from .entries import SaverEntries, TableEntries
from .flow import Flow, perform, sleep
from .locks import lease_holds

JOURNAL_FORMAT = 2
LEASE_KEY = "__react_lease"  # in `configurable`: the lease under which this run writes its thread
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
        self._database = Database.of(saver)
        self._entries = SaverEntries(saver, self._thread_id)
        if self._database:
            self._entries = TableEntries(saver, self._thread_id, self._database)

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
        claim = yield from self._claim(key, (entry or {}).get("attempt", 0) + 1)
        try:
            outcome = yield from run(key)
        except Exception as error:
            if isinstance(error, GraphBubbleUp) or is_invalid_resume(error):  # it expects to be run again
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
        entry = yield from self._entries.read(key)
        if entry and entry["format"] > JOURNAL_FORMAT:
            raise SettingsError("This thread's journal is from a newer react-loop. Upgrade to continue it.")
        return entry

    def write(self, key: str, entry: dict[str, Any]) -> Flow[None]:
        return self._entries.write(key, {"format": JOURNAL_FORMAT, **entry})

    def _claim(self, key: str, attempt: int) -> Flow[dict[str, Any]]:
        """Of the runs that reach the same attempt, one gets it and the others end here."""
        position = self._position()
        yield from self._await_checkpoint(position)
        claim = {
            "format": JOURNAL_FORMAT,
            "at": position,
            "run": server_run_of(self._config),
            "attempt": attempt,
            "claimant": secrets.token_hex(8),
        }
        if not (yield from self._still_the_writer()) or not (yield from self._entries.claim(key, claim)):
            raise ThreadBusy.taken_over(self._thread_id)
        return claim

    def _still_the_writer(self) -> Flow[bool]:
        """A process that was suspended for longer than its lease may not know yet that it lost it."""
        database, lease = self._database, self._config["configurable"].get(LEASE_KEY)
        if not database or not lease:
            return True
        return (yield from perform(lambda: lease_holds(database, lease)))

    def _open_attempt(self, base_key: str) -> Flow[tuple[str, dict[str, Any] | None]]:
        """Pass over attempts that the graph recorded: to be here again after one is a deliberate fork."""
        key, forks = base_key, 0
        while entry := (yield from self.read(key)):
            if entry.get("run") and entry["run"] == server_run_of(self._config):
                break  # no fork: the server has started the same run again
            origin = yield from self._entries.checkpoint(*entry["at"])
            if not origin or origin.checkpoint["id"] != entry["at"][1]:  # a shallow saver gives its latest
                break
            if all(channel != "react_turn" for _, channel, _ in origin.pending_writes or ()):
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
        while time.monotonic() < give_up:
            saved = yield from self._entries.checkpoint(*position)
            if saved and saved.checkpoint["id"] >= position[1]:
                return
            yield from sleep(pause)
            pause = min(pause * 2, 0.2)
