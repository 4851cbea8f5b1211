"""A ReAct agent on LangGraph whose discipline is enforced in code."""

from typing import TYPE_CHECKING

from .state.lazy import lazy_exports

if TYPE_CHECKING:
    from .graph.agent import create_agent as create_agent
    from .guards.middleware import Guards as Guards
    from .models.scripted import ScriptedModel as ScriptedModel
    from .rules.validator import validate as validate
    from .state.context import Context as Context
    from .state.errors import ModelError as ModelError
    from .state.errors import SettingsError as SettingsError
    from .state.errors import ThreadBusy as ThreadBusy
    from .state.limits import Limits as Limits
    from .state.records import Step as Step
    from .state.report import Report as Report
    from .state.schema import AgentState as AgentState

_EXPORTS = {
    "AgentState": ".state.schema",
    "Context": ".state.context",
    "Guards": ".guards.middleware",
    "Limits": ".state.limits",
    "ModelError": ".state.errors",
    "Report": ".state.report",
    "ScriptedModel": ".models.scripted",
    "SettingsError": ".state.errors",
    "Step": ".state.records",
    "ThreadBusy": ".state.errors",
    "create_agent": ".graph.agent",
    "validate": ".rules.validator",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
__version__ = "0.1.0"
