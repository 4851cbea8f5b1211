"""Whose memory a run uses."""

from collections.abc import Mapping

from ..compat import runtime_of
from ..state.errors import SettingsError
from ..tools.memory import ANONYMOUS, DEFAULT_USER, Memory
from .scene import Scene


def memory_of(scene: Scene) -> Memory:
    store = runtime_of(scene.config).store
    if store is None:
        raise SettingsError("memory=True needs somewhere to keep it. Pass store= too.")
    return Memory(store, _user(scene), scene.setup.workspace.root if scene.setup.workspace else None)


def _user(scene: Scene) -> str:
    """On a server that authenticates, nothing a caller sends can name another user."""
    runtime, configurable = runtime_of(scene.config), scene.config.get("configurable", {})
    user = configurable.get("langgraph_auth_user") or (runtime.server_info and runtime.server_info.user)
    identity = user and (user.get("identity") if isinstance(user, Mapping) else user.identity)
    if identity and identity != ANONYMOUS:
        return str(identity)
    context = runtime.context  # of whatever type the app chose
    named = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
    return str(named or configurable.get("user_id") or DEFAULT_USER)
