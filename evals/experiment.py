"""Drives a run through `langsmith.evaluate`, on this machine alone unless asked to upload."""

import hashlib
import io
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, nullcontext, redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from typing import Any

import langsmith
from langsmith.schemas import Example
from langsmith.utils import LangSmithError, get_env_var

from ..state.errors import SettingsError
from .results import Result
from .suite import Task


class _Abort(BaseException):
    """Carries an error past `evaluate`, which would log it and go on to the next task."""


def run_experiment(
    tasks: Sequence[Task], attempt: Callable[[Task], Result], metadata: Mapping[str, Any], upload: bool
) -> str | None:
    """Attempt each task in order. Returns the experiment's address, if it was uploaded."""
    by_id = {task.id: task for task in tasks}
    quiet = ExitStack()

    def target(inputs: dict[str, Any]) -> dict[str, Any]:
        quiet.close()
        try:
            with nullcontext() if upload else langsmith.tracing_context(enabled=False, parent=False):
                return attempt(by_id[inputs["id"]]).model_dump(exclude={"trace"})
        except Exception as error:
            raise _Abort(error) from None

    try:
        client = _uploading_client() if upload else _offline_client()
        examples = _examples(tasks, _upload_dataset(client, tasks) if upload else uuid.uuid4())
        with quiet:
            # `evaluate` prints a banner and binds a progress bar to stderr before the first task.
            quiet.enter_context(redirect_stdout(io.StringIO()))
            quiet.enter_context(redirect_stderr(io.StringIO()))
            experiment = langsmith.evaluate(
                target,
                data=examples,
                evaluators=[_scores],
                metadata=dict(metadata),
                experiment_prefix="react-loop",
                client=client,
                max_concurrency=0,
                upload_results=upload,
            )
        experiment.wait()
        client.flush()
    except _Abort as abort:
        raise abort.args[0] from None
    except LangSmithError as error:
        raise SettingsError(
            f"LangSmith did not take the upload: {error}. Check LANGSMITH_API_KEY and LANGSMITH_ENDPOINT, "
            "or leave out --upload. Finished tasks are kept."
        ) from None
    return experiment.url if upload else None


def _scores(outputs: dict[str, Any]) -> dict[str, Any]:
    names = [name for name in ("right", "exact_match", "f1") if outputs.get(name) is not None]
    return {"results": [{"key": name, "score": round(float(outputs[name]), 4)} for name in names]}


def _offline_client() -> langsmith.Client:
    # Without `info` it would ask the server for its version; without a key it would warn.
    return langsmith.Client(auto_batch_tracing=False, info={}, api_key="offline")


def _uploading_client() -> langsmith.Client:
    if not get_env_var("API_KEY"):
        raise SettingsError("--upload needs a LangSmith key. Set LANGSMITH_API_KEY in the environment.")
    return langsmith.Client()


def _examples(tasks: Sequence[Task], dataset_id: uuid.UUID) -> list[Example]:
    return [
        Example(
            id=uuid.uuid5(dataset_id, task.id),
            dataset_id=dataset_id,
            inputs=task.model_dump(include={"id", "task"}),
            outputs=task.model_dump(
                mode="json", include={"answer", "pattern", "check"}, exclude_defaults=True
            ),
            metadata=task.model_dump(include={"kind", "split"}, exclude_none=True),
            created_at=datetime.now(UTC),
        )
        for task in tasks
    ]


def _upload_dataset(client: langsmith.Client, tasks: Sequence[Task]) -> uuid.UUID:
    """One data set for each choice of tasks, so that runs of the same tasks can be compared there."""
    digest = hashlib.sha256(repr([(task.id, task.digest) for task in tasks]).encode()).hexdigest()
    name = f"react-loop-{digest[:12]}"
    exists = client.has_dataset(dataset_name=name)
    dataset = client.read_dataset(dataset_name=name) if exists else client.create_dataset(name)
    if not dataset.example_count:
        fields = {"id", "inputs", "outputs", "metadata"}
        examples = [example.model_dump(include=fields) for example in _examples(tasks, dataset.id)]
        client.create_examples(dataset_id=dataset.id, examples=examples)
    return dataset.id
