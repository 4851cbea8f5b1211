"""The graph that langgraph.json serves. Only its operator's environment sets its powers."""

import logging
import os
from pathlib import Path
from typing import Any, Literal

from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatResult
from pydantic import BaseModel, ValidationError

from ..models.resolve import resolve_model
from ..state.context import Context
from ..state.errors import SettingsError
from ..state.settings import Settings, load_settings
from ..tools.toolbox import builtin_tools
from ..tools.workspace import Workspace
from .agent import create_agent
from .auth import TOKENS_VARIABLE, configured_tokens
from .node import Graph

_PREFIX = "REACT_SERVER_"
_logger = logging.getLogger(__name__)


class Powers(BaseModel):
    """Each field is read from `REACT_SERVER_` plus its name in capitals."""

    writes: Literal["no", "ask", "yes"] = "no"
    tools: str | None = None
    verify: str | None = None
    plan: bool = False
    delegate: bool = False
    memory: bool = False


class MissingModel(BaseChatModel):
    """Lets Studio draw the graph before a model is set, and fails each run with the cure."""

    cure: str

    @property
    def _llm_type(self) -> str:
        return "missing"

    def bind_tools(self, *_: Any, **__: Any) -> "MissingModel":
        return self

    def _generate(self, *_: Any, **__: Any) -> ChatResult:
        raise SettingsError(self.cure)


def served_agent() -> Graph:
    """It has no checkpointer or store, because the server brings its own."""
    settings, powers, tokens = load_settings(), _read_powers(), configured_tokens()
    workspace = Workspace(settings.workspace, read_only=powers.writes == "no", yes=powers.writes == "yes")
    holds_the_server = any(path.is_relative_to(workspace.root) for path in (Path.cwd(), Path(__file__)))
    if holds_the_server and (tokens or not workspace.read_only):
        raise SettingsError(
            f"The workspace {workspace.root} holds the server's own code, settings and threads. With "
            f"{TOKENS_VARIABLE} or {_PREFIX}WRITES, set REACT_WORKSPACE to another folder."
        )
    if not tokens:
        _logger.warning(
            "%s is not set, so any program that can reach this server can use it.", TOKENS_VARIABLE
        )
    only = None if powers.tools is None else powers.tools.replace(",", " ").split()
    model = _model(settings)
    return create_agent(
        model,
        builtin_tools(workspace, only=only),
        context_schema=Context,
        workspace=workspace,
        request_settings=True,
        verify=powers.verify,
        plan=powers.plan,
        delegate=powers.delegate,
        memory=powers.memory,
        settings=None if isinstance(model, MissingModel) else settings,
    )


def _read_powers() -> Powers:
    given = {name: os.environ.get(_PREFIX + name.upper(), "").strip() for name in Powers.model_fields}
    try:
        return Powers.model_validate({name: value for name, value in given.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        raise SettingsError(
            f"{_PREFIX}{str(problem['loc'][0]).upper()} is wrong: {problem['msg']}."
        ) from None


def _model(settings: Settings) -> BaseChatModel:
    try:
        return resolve_model(None, settings)
    except SettingsError as error:
        _logger.warning("%s", error)
        return MissingModel(cure=f"{error} Then restart the server.")


agent = served_agent()
