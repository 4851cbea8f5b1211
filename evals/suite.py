"""Reads a suite: one task to a line of JSON."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ..state.charset import decode
from ..state.errors import SettingsError
from .scratch import check_file_names

SHIPPED = {name: Path(__file__).with_name(f"{name}.jsonl") for name in ("everyday", "office")}
MAX_SUITE_BYTES = 256 * 2**20
_EXAMPLE = '{"task": "What is in a.txt?", "files": {"a.txt": "42"}, "answer": "42"}'
_SHAPES = {
    "task": "the text of the request",
    "files": 'an object of file names and their text, such as {"a.txt": "42"}',
    "documents": 'a list such as [{"title": "Oslo", "text": "..."}]',
    "answer": "text, or a list of accepted texts",
}


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    title: str
    text: str


class Task(BaseModel):
    """One line. Other keys are ignored, so that a public data set can be used as it is."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    id: str
    task: str
    kind: str | None = None
    split: str | None = None
    files: dict[str, str] = Field(default_factory=dict)
    documents: tuple[Document, ...] = ()
    answer: tuple[str, ...] = ()
    pattern: str | None = None
    check: str | None = None

    @field_validator("answer", mode="before")
    @classmethod
    def _as_alternatives(cls, answer: Any) -> Any:
        return answer if isinstance(answer, list | tuple) else [answer]

    @field_validator("files")
    @classmethod
    def _in_order(cls, files: dict[str, str]) -> dict[str, str]:
        return dict(sorted(files.items()))

    @model_validator(mode="after")
    def _can_be_run_and_scored(self) -> Self:
        if not self.task.strip():
            raise ValueError('"task" is empty. Write the request in it')
        if not (self.answer or self.pattern or (self.check or "").strip()):
            raise ValueError('nothing scores this task. Add "answer", "pattern" or "check"')
        if not all(answer.strip() for answer in self.answer):
            raise ValueError('"answer" is empty. Write the expected answer in it')
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f'"pattern" is no regular expression ({error}). Escape or mend it') from None
        check_file_names(self.files)
        return self

    @property
    def digest(self) -> str:
        """Changes with whatever could change the result."""
        content = self.model_dump_json(exclude={"id", "kind", "split"}, exclude_defaults=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def load_suite(name: str | Path) -> list[Task]:
    """`name` is a path, or the name of a shipped suite."""
    path = SHIPPED.get(str(name), Path(name).expanduser())
    tasks: list[Task] = []
    lines_by_id: dict[str, int] = {}
    # Not splitlines(): JSON lets U+2028 and its kin stand inside a string.
    for number, line in enumerate(re.split(r"\r\n?|\n", _read_text(path)), 1):
        # Files that were joined with `cat` have a byte order mark on an inner line.
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            task = _parse(line, default_id=str(len(tasks) + 1))
            if (first := lines_by_id.setdefault(task.id, number)) != number:
                raise ValueError(f'the id "{task.id}" is already on line {first}. Give each task its own')
        except ValueError as error:
            raise SettingsError(f"{path}, line {number}: {error}.") from None
        tasks.append(task)
    if not tasks:
        raise SettingsError(f"{path} holds no tasks. Write one to a line, such as {_EXAMPLE}.")
    return tasks


def select(tasks: Sequence[Task], split: str | None = None, limit: int | None = None) -> list[Task]:
    chosen = [task for task in tasks if split in (None, task.split)]
    if not chosen:
        known = sorted({task.split for task in tasks if task.split})
        cure = f"Choose from: {', '.join(known)}" if known else "This suite has none: leave out --split"
        raise SettingsError(f'No task is in the split "{split}". {cure}.')
    return chosen[:limit]


def pool_documents(tasks: Sequence[Task]) -> list[Task]:
    """Give every task all the suite's documents, in an order that does not tell whose they are."""
    everything = {document for task in tasks for document in task.documents}
    pool = tuple(sorted(everything, key=lambda document: (document.title, document.text)))
    return [task.model_copy(update={"documents": pool}) for task in tasks]


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SUITE_BYTES + 1)
    except OSError as error:
        raise SettingsError(
            f"Cannot read the suite {path}: {error.strerror}. "
            f"Name a JSON Lines file, or: {', '.join(SHIPPED)}."
        ) from None
    if len(data) > MAX_SUITE_BYTES:
        raise SettingsError(f"{path} is larger than {MAX_SUITE_BYTES // 2**20} MB. Split it.")
    return decode(data).text


def _parse(line: str, default_id: str) -> Task:
    if line.startswith("["):
        raise ValueError("a JSON array, not JSON Lines. Put each task on a line of its own: jq -c '.[]'")
    try:
        fields = json.loads(line)
        json.dumps(fields, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise ValueError(
            f"not JSON ({error.msg}, column {error.colno}). Put each task on one line, such as {_EXAMPLE}"
        ) from None
    except UnicodeEncodeError:
        raise ValueError("a \\u escape is half of a surrogate pair. Complete or remove it") from None
    except RecursionError:
        raise ValueError(f"nested too deeply. Write a task such as {_EXAMPLE}") from None
    if not isinstance(fields, dict):
        raise ValueError(f"not a JSON object. Put each task on a line of its own, such as {_EXAMPLE}")
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        return Task.model_validate({"id": default_id, **given})
    except ValidationError as error:
        problem = error.errors()[0]
        if not problem["loc"]:
            raise ValueError(problem["msg"].removeprefix("Value error, ")) from None
        name = str(problem["loc"][0])
        fault = "has the wrong form" if name in given else "is missing"
        raise ValueError(f'"{name}" {fault}. It must be {_SHAPES.get(name, "text")}') from None
