"""Which of a runbook's commands a Story may make, and through which tool. Only a read is ever among them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from evolve.runbook.commands import Command, Placeholders, commands_in, ending
from evolve.runbook.outline import Block
from skill_store.errors import SkillwayError, suggest
from skill_store.story.expressions import join_pieces
from skill_store.story.language import RESERVED, Read
from skill_store.tools.actions import Action, Actions
from skill_store.tools.commands import Syntax
from skill_store.tools.plain import doubt
from skill_store.tools.programs import subcommands
from skill_store.tools.templates import flaw, opens_a_host

MAX_INPUTS = 3
_ARGUMENTS: dict[Syntax, tuple[str, ...]] = {"shell": ("command", "cmd"), "sql": ("sql", "query", "statement")}
_LOG = re.compile(r"\blogs?\b|\b(?:journalctl|dmesg|syslog|messages)\b")
_SURROUNDING = ("namespace", "cluster", "context", "env", "environment", "region", "project", "host")
"""Inputs that say where the subject is."""


def _carrier(actions: Actions, syntax: Syntax, chosen: Sequence[str]) -> tuple[str, str] | None:
    """The tool that takes such commands, and its argument for them."""
    found = []
    for action in actions.by_tool.values():
        declared = [name for name, own in (action.syntax or {}).items() if own == syntax]
        by_name = [name for name in _ARGUMENTS[syntax] if name in action.inputs and name not in (action.syntax or {})]
        if syntax == "sql" and not re.search(r"(?i)sql|db|database|postgres|pg", action.tool):
            by_name = [name for name in by_name if name != "query"]  # it may be a search
        found += [(action.tool, name) for name in (declared or by_name)[:1] if set(action.required_inputs) <= {name}]
    found = [each for each in found if each[0] in chosen] or found
    if len(found) > 1:
        tools = " and ".join(tool for tool, _ in found)
        raise SkillwayError(f"{tools} each take {syntax} commands. Say which runs the runbook's, with --tool.")
    return found[0] if found else None


def unused(name: str, taken: Collection[str]) -> str:
    """The name, or the first of `name_2`, `name_3` and so on that is free."""
    return next(each for each in (name, *(f"{name}_{n}" for n in range(2, len(taken) + 2))) if each not in taken)


def is_log(command: Command) -> bool:
    return command.syntax == "shell" and bool(_LOG.search(command.text))


@dataclass
class Reads:
    actions: Actions
    placeholders: Placeholders
    tools: Sequence[str] = ()
    """A person's choice, where several could run the commands."""
    inputs: list[str] = field(default_factory=list)
    """The subject first."""
    steps: dict[Command, Read] = field(default_factory=dict)
    """Those that the Story uses."""

    def __post_init__(self) -> None:
        for tool in set(self.tools) - self.actions.by_tool.keys():
            raise SkillwayError(f"The action catalog has no {tool!r}. {suggest(tool, self.actions.by_tool)}")

    def _carrier(self, syntax: Syntax) -> tuple[str, str] | None:
        """With no tool for a shell yet, the Story expects `shell(command)`."""
        expected = ("shell", "command") if syntax == "shell" and "shell" not in self.actions.by_tool else None
        return _carrier(self.actions, syntax, self.tools) or expected

    def why_not_a_read(self, command: Command) -> str | None:
        """A tool that only reads does not make its every command harmless: the runbook also holds the fixes."""
        template = self.placeholders.template(ending(command).text)
        if not (carrier := self._carrier(command.syntax)):
            return doubt(template, command.syntax) or f"no tool in the action catalog takes {command.syntax} commands"
        action = self.actions.by_tool.get(carrier[0], Action(tool=carrier[0]))
        if action.model_copy(update={"effect": "write"}).as_read({carrier[1]: template.replace("<word>", "0")}):
            return None
        too_open = command.syntax == "shell" and opens_a_host(template) and "a placeholder could choose any host"
        return doubt(template, command.syntax) or flaw(template, command.syntax) or too_open or None

    def why_not_made(self, command: Command) -> str | None:
        lacking = sorted(self.placeholders.inputs(command.text) - set(self.inputs))
        return self.why_not_a_read(command) or (f"it needs {' and '.join(lacking)}" if lacking else None)

    def choose_inputs(self, blocks: Iterable[Block]) -> None:
        """A Story waits for all its inputs, so it takes only those that most reads need."""
        reads = {command for block in blocks for command in commands_in(block) if not self.why_not_a_read(command)}
        counts = Counter(name for command in reads for name in self.placeholders.inputs(command.text))
        ranked = sorted(counts, key=lambda name: (-counts[name], name))
        common = [name for name in ranked[:MAX_INPUTS] if 2 * counts[name] > counts[ranked[0]]]
        self.inputs = sorted(common, key=lambda name: name in _SURROUNDING)

    def among(self, blocks: Iterable[Block]) -> list[Command]:
        """The commands to make, in order and once each."""
        commands = (command for block in blocks if block.role != "after" for command in commands_in(block))
        return list(dict.fromkeys(ending(command) for command in commands if not self.why_not_made(command)))

    def name(self, command: Command) -> str:
        """That of its step, which is added if it is new."""
        if command not in self.steps:
            carrier, stem = self._carrier(command.syntax), _stem(command)
            assert carrier
            taken = {*RESERVED, *self.inputs, *(step.name for step in self.steps.values())}
            name = unused(stem, taken)
            self.steps[command] = Read(
                name, carrier[0], {carrier[1]: join_pieces(self.placeholders.pieces(command.text))}
            )
        return self.steps[command].name


def _stem(command: Command) -> str:
    if is_log(command):
        return "log"
    program, *arguments = command.text.removeprefix("sudo ").split()
    table = re.search(r"(?i)\bselect\b.*\bfrom (\w+)", command.text)
    words = [table[1]] if table else [program.rpartition("/")[2], *subcommands(program, arguments, "<word>")]
    name = re.sub(r"\W+", "_", "_".join(words).lower(), flags=re.ASCII).strip("_")
    return name if name[:1].isalpha() else "output"
