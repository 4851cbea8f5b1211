"""The checks of `react-loop doctor`, from the settings to the sandbox."""

import os
from collections.abc import Iterator
from importlib.util import find_spec

from pydantic import SecretStr

from ..models.endpoint.advice import public_url
from ..models.endpoint.diagnosis import Check, Diagnosis
from ..models.resolve import is_local, resolve_model, vendor_of
from ..state.errors import SettingsError
from ..state.settings import Settings, load_settings

ENDPOINT_CHECKS = ("connection", "key", "model", "reply", "tools")
_NETWORK_VARIABLES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE"}


class Checkup:
    def __init__(self, model: str | None, timeout_s: float) -> None:
        self._model, self._timeout_s = model, timeout_s
        self.shown: dict[str, dict[str, str]] = {}  # each setting's value and source, safe to print

    def checks(self) -> Iterator[Check]:
        """The settings, then every one of ENDPOINT_CHECKS, skipped or not."""
        done: dict[str, Check] = {}
        for check in self._until_a_failure():
            done[check.name] = check
            yield check
        failed = any(check.status == "fail" for check in done.values())
        reason = "not checked" if failed else "the local model needs no endpoint"
        yield from (Check(name, "skip", reason) for name in ENDPOINT_CHECKS if name not in done)

    def _until_a_failure(self) -> Iterator[Check]:
        try:
            settings = load_settings({"model": self._model})
            self.shown = _shown(settings)
            if is_local(settings.model or "") or not (settings.model or settings.base_url):
                yield _local(settings)
                return
            diagnosis = Diagnosis(resolve_model(settings.model or "unnamed", settings), self._timeout_s)
        except SettingsError as error:
            yield Check("settings", "fail", str(error))
            return
        if not settings.model:
            advice = f"Set REACT_MODEL. {diagnosis.offered_names()}".strip()
            yield Check("settings", "fail", "an endpoint is set, but no model", advice)
            return
        vendor = vendor_of(settings.model, settings)
        if vendor:
            yield Check("settings", "ok", f"the model goes to the client for {vendor}")
        else:
            yield Check("settings", "ok", "a key is set" if settings.api_key else "no key is set")
        others = (
            *settings.fallback_models,
            settings.summary_model,
            settings.reflection_model,
            settings.judge_model,
        )
        remote = [name for name in others if name and not is_local(name)]
        prefix = f"{vendor or 'openai'}:"
        names = [name.removeprefix(prefix) for name in remote if vendor_of(name, settings) == vendor]
        yield from diagnosis.checks(names, settings.protocol)


def _local(settings: Settings) -> Check:
    detail = (
        "the local model would be used"
        if settings.model
        else "no model is set, so the local model would be used"
    )
    if find_spec("xllamacpp"):
        return Check("settings", "ok", detail)
    advice = 'From a clone: pip install ".[local]". Or set REACT_BASE_URL, REACT_MODEL and REACT_API_KEY.'
    return Check("settings", "warn", f'{detail}, but the extra "local" is not installed', advice)


def _shown(settings: Settings) -> dict[str, dict[str, str]]:
    given = [(name, getattr(settings, name), source) for name, source in sorted(settings.sources.items())]
    given += [
        (name, value, "environment")
        for name, value in sorted(os.environ.items())
        if value and name.upper() in _NETWORK_VARIABLES
    ]
    return {name: {"value": _safe(name, value), "source": source} for name, value, source in given}


def _safe(name: str, value: object) -> str:
    if isinstance(value, SecretStr):
        return "(set, not shown)"
    text = ", ".join(value) if isinstance(value, tuple) else str(value)
    return public_url(text) if name.lower().endswith(("_url", "_proxy")) else text


def check_sandbox() -> Iterator[Check]:
    from ..tools.shell.sandbox import sandbox_problem

    problem = sandbox_problem()
    yield (
        Check("sandbox", "warn", problem)
        if problem
        else Check("sandbox", "ok", "shell commands run sandboxed")
    )
