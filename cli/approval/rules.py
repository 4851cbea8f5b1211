"""What the user always allows in one workspace. It is kept in REACT_HOME, where no tool can write."""

import hashlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, ValidationError

from ...state.errors import SettingsError
from ...tools.workspace import shown_name

RULES_FORMAT = 1


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["command", "edit"]
    prefix: str = ""
    # What was allowed inside the sandbox is not allowed on a day when the sandbox does not work.
    unsandboxed: bool = False

    def __str__(self) -> str:
        if self.kind == "edit":
            return "edits to files"
        where = ", with no sandbox" if self.unsandboxed else ""
        return f"commands that start with `{self.prefix}`{where}"


class _Header(BaseModel):
    format: int


class _File(_Header):
    workspace: str
    rules: list[Rule]


class StandingRules:
    """The file is read at each use, so that a rule revoked elsewhere ends at once."""

    def __init__(self, workspace: Path, home: Path) -> None:
        self.workspace = workspace.resolve()
        self._path = home / "approvals" / f"{hashlib.sha256(bytes(self.workspace)).hexdigest()[:32]}.json"

    def all(self) -> list[Rule]:
        try:
            data = self._path.read_bytes()
            if _Header.model_validate_json(data).format > RULES_FORMAT:
                raise SettingsError(f"{self._path} was written by a newer react-loop. Upgrade to use it.")
            return _File.model_validate_json(data).rules
        except FileNotFoundError:
            return []
        except OSError as error:
            raise SettingsError(f"Cannot read {self._path}: {error.strerror}.") from None
        except ValidationError:
            raise SettingsError(f"{self._path} is damaged. Mend it, or delete it to start afresh.") from None

    def add(self, rules: Sequence[Rule]) -> None:
        self._change(lambda known: list(dict.fromkeys([*known, *rules])))

    def revoke(self, rules: Sequence[Rule]) -> None:
        self._change(lambda known: [rule for rule in known if rule not in rules])

    def _change(self, change: Callable[[list[Rule]], list[Rule]]) -> None:
        draft = self._path.with_suffix(".new")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                name = shown_name(str(self.workspace))
                file = _File(format=RULES_FORMAT, workspace=name, rules=change(self.all()))
                draft.write_text(file.model_dump_json(indent=2) + "\n", encoding="utf-8")
                os.replace(draft, self._path)
        except OSError as error:
            raise SettingsError(f"Cannot write {self._path}: {error.strerror}.") from None
