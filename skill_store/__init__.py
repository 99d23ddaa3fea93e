"""Cases, Stories, the catalog and tools: all of Skillway that works with no model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skill_store.api import Recorder, Skillway
    from skill_store.errors import SkillwayError
    from skill_store.live.result import Result
    from skill_store.tools.functions import call_context

__all__ = ["Recorder", "Result", "Skillway", "SkillwayError", "call_context"]
_HOMES = {
    "Recorder": "api",
    "Skillway": "api",
    "SkillwayError": "errors",
    "Result": "live.result",
    "call_context": "tools.functions",
}


def __getattr__(name: str) -> Any:
    """Imported at first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"skill_store.{_HOMES[name]}"), name)
