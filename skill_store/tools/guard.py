"""The one guard. Every live call, from Highway, ATV or anywhere else, is checked here first."""

import json
import time
from contextlib import suppress

from skill_store.settings import Limits
from skill_store.tools.actions import Action, Actions, properties
from skill_store.tools.calls import Args, Call, CallFailed, Context, Toolbox
from skill_store.tools.schemas import misfit, takes_null


class Refused(CallFailed):
    """The call is not allowed, and was not made."""


class Forbidden(Refused):
    """The call breaks policy: the allow-list, or the roles."""


class LimitReached(Exception):
    """The run must stop, and a person must be told."""


class Guard:
    """For one run."""

    def __init__(self, actions: Actions, toolbox: Toolbox, limits: Limits, context: Context) -> None:
        self.actions, self.toolbox, self.limits, self.context = actions, toolbox, limits, context
        self.granted: dict[str, Action] = {}
        """Tools outside the catalog that a person allowed for this case."""
        self.relays = False
        """Whether the calls are another agent's. Then all that a tool's schema allows is passed on."""
        self.restart()

    def restart(self) -> None:
        """A person has spoken. The wait for them does not count, and the limits start again."""
        self.steps = self.tokens = self.failures = 0
        self._deadline = time.monotonic() + self.limits.case_seconds

    def action(self, tool: str) -> Action | None:
        return self.actions.by_tool.get(tool) or self.granted.get(tool)

    def permitted(self) -> list[Action]:
        """The actions that this user could take now."""
        connected = self.toolbox.describe()
        actions = (action for action in (self.granted | self.actions.by_tool).values() if action.tool in connected)
        return [action for action in actions if not action.roles or self.context.role in action.roles]

    def typed(self, call: Call) -> Args:
        """Inputs arrive as text and ids as numbers; each becomes what the schema asks for, where that loses nothing."""
        schema = self.toolbox.describe().get(call.tool, {}).get("inputSchema") or {}
        inputs = properties(schema)
        typed = {
            name: value
            for name, value in call.args.items()
            if value is not None or (self.relays and takes_null(schema, name))
        }
        for name, value in typed.items():
            wanted = inputs.get(name, {}).get("type")
            if wanted == "string" and type(value) is int:
                typed[name] = str(value)
            elif wanted in ("integer", "number", "boolean") and isinstance(value, str):
                with suppress(ValueError):
                    typed[name] = json.loads(value)
        return typed

    def check(self, call: Call) -> Call:
        """The call as it would be made. Raises Refused."""
        if not (action := self.action(call.tool)):
            raise Forbidden(f"{call.tool} is not in the action catalog")
        if action.roles and self.context.role not in action.roles:
            raise Forbidden(f"{call.tool} is only for the roles {', '.join(action.roles)}")
        if not (live := self.toolbox.describe().get(call.tool)):
            raise Refused(f"{call.tool} is not connected")
        schemas = [live.get("inputSchema") or {}, action.input_schema]
        args = self.typed(call)
        for schema in schemas[: 1 + (schemas[0] != schemas[1])]:
            try:
                # A tool would ignore an argument that it has dropped, and answer another question than a skill's.
                error = misfit(schema, args, only_listed=not self.relays)
            except Exception as broken:  # jsonschema has no one error for a schema that it cannot use
                raise Refused(f"the schema of {call.tool} cannot be checked: {broken}") from broken
            if error:
                raise Refused(f"the arguments do not fit the schema of {call.tool}: {error[:200]}")
        as_read = action.as_read(args)
        return Call(call.tool, as_read or args, call.why, reads=as_read is not None)

    def needs_approval(self, call: Call) -> bool:
        return not (action := self.action(call.tool)) or action.as_read(call.args) is None

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise LimitReached(f"the limit of {self.limits.case_seconds:g} seconds for a case was reached")
        return left

    def take_step(self) -> float:
        """Count a call, and give the seconds that it may take."""
        if self.steps >= self.limits.steps:
            raise LimitReached(f"the limit of {self.limits.steps} steps was reached")
        self.steps += 1
        return min(self.limits.call_seconds, self.seconds_left())

    def check_tokens(self, about_to_send: int) -> None:
        if self.tokens + about_to_send > self.limits.tokens:
            raise LimitReached(f"the limit of {self.limits.tokens} tokens was reached")

    def failed(self, cause: str) -> None:
        self.failures += 1
        if self.failures >= self.limits.failures:
            raise LimitReached(f"the limit of {self.limits.failures} failures in a row was reached; the last: {cause}")
