"""Plain Python functions as tools."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import to_jsonable_python

from skill_store.cases.model import digest
from skill_store.concurrency.deadline import within
from skill_store.errors import SkillwayError
from skill_store.tools.calls import Call, CallFailed, Context

Function = Callable[..., Any]
_context: ContextVar[Context] = ContextVar("skillway_call")


def call_context() -> Context:
    """Inside a tool: the tenant, user, role and trace id of the call."""
    return _context.get()


def _described(name: str, function: Any) -> dict[str, Any]:
    try:
        schema = TypeAdapter(function).json_schema()
    except PydanticUserError:  # a parameter's type has no JSON form
        schema = {}
    schema = schema if schema.get("type") == "object" else {"type": "object"}
    return {"name": name, "description": inspect.getdoc(function) or "", "inputSchema": schema}


class Functions:
    def __init__(self, functions: Mapping[str, Function] | Iterable[Function]) -> None:
        self._functions = dict(functions) if isinstance(functions, Mapping) else {f.__name__: f for f in functions}
        self._tools = {name: _described(name, function) for name, function in self._functions.items()}

    def describe(self) -> Mapping[str, dict[str, Any]]:
        return self._tools

    def call(self, call: Call, context: Context, seconds: float) -> Any:
        def run() -> Any:
            _context.set(context)
            result = self._functions[call.tool](**call.args)
            if inspect.iscoroutine(result):
                import asyncio

                result = asyncio.run(result)
            return to_jsonable_python(result, fallback=str)

        try:
            return within(seconds, run)
        except (Exception, SystemExit) as error:
            raise CallFailed(f"{type(error).__name__}: {error}") from error


def load_functions(path: Path) -> list[Function]:
    """The public functions that a file defines. Its own name and its neighbours' may be any, even `agent`."""
    spec = importlib.util.spec_from_file_location(f"skillway_tools_{digest(str(path))[:8]}", path)
    if not spec or not spec.loader or not path.is_file():
        raise SkillwayError(f"{path}: not a Python file.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    neighbours = {file.stem for file in path.parent.glob("*.py")} & {"agent", "evolve", "replay"}
    ours = {name: sys.modules.pop(name) for name in neighbours & sys.modules.keys()}
    sys.path.insert(0, str(path.parent))
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise SkillwayError(f"{path}: could not be loaded: {type(error).__name__}: {error}") from error
    finally:
        sys.path.append(sys.path.pop(0))
        for name in neighbours:
            sys.modules.pop(name, None)
        sys.modules.update(ours)
    members = inspect.getmembers(module, inspect.isfunction)
    return [function for name, function in members if function.__module__ == spec.name and not name.startswith("_")]
