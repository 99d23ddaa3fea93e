"""What to propose to the operator, from the calls that cases made: which tools and which forms of command only read.

A proposal changes nothing. A form that is marked a read fits no call of history that is not plainly one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skill_store.cases.model import Case
from skill_store.story.views import leaves, text_of
from skill_store.text.words import STOP_WORDS, TOKEN, words
from skill_store.tools.actions import Action, Actions
from skill_store.tools.calls import Args
from skill_store.tools.commands import COMMAND_NAMES, WORD_SLOT, Syntax, canonical, parsable, slot_values, with_values
from skill_store.tools.plain import changing_word, doubt, is_named_as_a_read
from skill_store.tools.sql import is_sql
from skill_store.tools.templates import flaw, mention, template_of

Mark = Literal["read", "write", "unsure", "confirmed"]
MAX_OUTPUT = 100_000
"""A name is looked for in this much of each earlier output."""
MIN_CONSTANT = 3
"""A value is taken for a constant once this many calls have had it, and none another."""
_CHOOSES_ACTION = re.compile(r"(?i)action|operation|op|method|verb|mode|script|code")


@dataclass
class Proposal:
    tool: str
    template: str | None
    """None for a tool as a whole."""
    mark: Mark
    why: str
    calls: int
    group: str = ""
    """The program that a command starts with."""
    argument: tuple[str, Syntax] | None = None
    """Which of the tool's arguments holds the command, and in what language."""


class _Command(NamedTuple):
    """A call that has a command or a query."""

    tool: str
    argument: str
    syntax: Syntax
    text: str
    beside: str | None
    """Another argument, that may change what it does."""
    given: frozenset[str]
    """Its words that are inputs of the case."""
    asked: frozenset[str]
    """Those that the person said."""
    seen: frozenset[str]
    """Those that an earlier output showed."""

    @property
    def is_plain(self) -> bool:
        """One that spells a slot would be taken for a template."""
        return parsable(self.text) == self.text and not doubt(self.text, self.syntax)


@dataclass
class _Calls:
    commands: Counter[_Command] = field(default_factory=Counter)
    others: dict[str, list[Args]] = field(default_factory=lambda: defaultdict(list))
    """By tool."""


def _command_in(actions: Actions, tool: str, args: Args) -> tuple[str, Syntax] | None:
    """`SHOW STATUS` could be a search's text, so it is SQL only for a tool that is not named as a read."""
    for name, syntax in actions.commands(tool, args):
        if syntax != "search":
            return name, syntax
    for name in () if is_named_as_a_read(tool) else sorted(COMMAND_NAMES & args.keys()):
        if isinstance(args[name], str) and (is_sql(args[name]) or is_sql(f"{args[name]};")):
            return name, "sql"
    return None


def _collect(cases: Iterable[Case], actions: Actions) -> _Calls:
    calls = _Calls()
    for case in cases:
        said = {word for text in (case.question, *case.turns()) for word in TOKEN.findall(text)}
        asked = {spelling for word in said for spelling in (word, word.lower()) if len(word) > 1} - STOP_WORDS
        given = {value for _, value in leaves(case.inputs) if isinstance(value, str) and TOKEN.fullmatch(value)}
        shown = ""
        for step in case.calls():
            tool = str(step.tool)
            if command := _command_in(actions, tool, step.args):
                name, syntax = command
                text, action = step.args[name], actions.by_tool.get(tool)
                beside = (action or Action(tool="any")).beside_command(name, step.args)
                named = (frozenset(w for w in own if w in text and mention(w).search(text)) for own in (given, asked))
                seen = frozenset(word for word in TOKEN.findall(text) if len(word) > 2 and word in shown)
                calls.commands[_Command(tool, name, syntax, text, beside, next(named), next(named), seen)] += 1
            else:
                calls.others[tool].append(step.args)
            shown += text_of(step.output)[:MAX_OUTPUT] if step.answered else ""
    return calls


def _form(command: _Command, word: str) -> Hashable:
    """The same for commands that differ only in this word, in numbers and in spelling."""
    masked = re.sub(r"\b\d+\b", "0", mention(word).sub(WORD_SLOT, command.text))
    return command.tool, canonical(masked, command.syntax)


def _names(commands: Iterable[_Command]) -> dict[_Command, frozenset[str]]:
    """For each command, the words to put slots for.

    A word varies if the same form of command was also run with another in its place. One that the person said, and that
    varies in any form, is a subject, and has a slot wherever it stands.
    """
    fillers: dict[Hashable, set[str]] = defaultdict(set)
    forms: dict[_Command, dict[str, Hashable]] = {}
    for command in commands:
        forms[command] = {word: _form(command, word) for word in command.asked | command.seen}
        for word, form in forms[command].items():
            fillers[form].add(word)
    varying = {
        command: {word for word, form in own.items() if len(fillers[form]) > 1} for command, own in forms.items()
    }
    subjects = {word for command, own in varying.items() for word in own & command.asked}
    names = {}
    for command, own in varying.items():
        named = command.given | (command.asked & subjects)
        # `<word>_app` is narrower than `<word>`, and fits all that people ran.
        names[command] = named | {word for word in own if not any(mention(name).search(word) for name in named)}
    return names


def _fits(command: _Command, template: str) -> bool:
    return command.text == template or slot_values(command.text, template, command.syntax) is not None


def _narrowed(template: str, own: Counter[_Command], names: dict[_Command, frozenset[str]]) -> str:
    """A number or an id that was the same in every call, as a port is, is no slot."""
    rows = [slot_values(command.text, template, command.syntax) or [] for command in own]
    if own.total() < MIN_CONSTANT or not all(rows):
        return template
    named = {name for command in own for name in names[command]}
    columns = map(set, zip(*rows, strict=True))
    narrow = with_values(template, (min(seen) if len(seen) == 1 and not seen & named else None for seen in columns))
    return narrow if all(_fits(command, narrow) for command in own) else template


def _reading_forms(
    commands: Counter[_Command], names: dict[_Command, frozenset[str]]
) -> Iterator[tuple[str, Counter[_Command]]]:
    """Each template, with the commands that it takes. Those with the most slots choose first."""
    offered: Counter[tuple[str, Syntax]] = Counter()
    for command, count in commands.items():
        offered[template_of(command.text, command.syntax, names[command]), command.syntax] += count
    left = commands.copy()
    for template, syntax in sorted(
        offered, key=lambda each: (-each[0].count("<"), "\n" in each[0], -offered[each], each)
    ):
        # A form that is in doubt keeps no plain read from being proposed in a form of its own.
        alike = (each for each in left if each.syntax == syntax and not (doubt(template, syntax) and each.is_plain))
        if own := Counter({each: left[each] for each in alike if _fits(each, template)}):
            yield _narrowed(template, own, names), own
            left -= own
    yield from ((command.text, Counter({command: count})) for command, count in left.items())


def _writing_forms(
    commands: Counter[_Command], names: dict[_Command, frozenset[str]]
) -> Iterable[tuple[str, Counter[_Command]]]:
    """These can never be templates, so what varies is only left out."""
    forms: dict[str, Counter[_Command]] = defaultdict(Counter)
    for command, count in commands.items():
        form = command.text
        for name in sorted(names[command], key=lambda name: (-len(name), name)):
            form = mention(name).sub("…", form)
        forms[re.sub(r"\b\d[\d:.-]*", "…", form)][command] = count
    return forms.items()


def _marked(template: str, own: Collection[_Command], actions: Actions) -> tuple[Mark, str]:
    first = next(iter(own))
    calls = [(each.tool, {each.argument: each.text}) for each in own]
    if not any(actions.writes(*call) or actions.unconfirmed(*call) for call in calls):
        return "confirmed", ""
    if reason := flaw(first.text, first.syntax):
        return "write", reason
    if reason := flaw(template, first.syntax) or doubt(template, first.syntax):
        return ("write", f"it says {word!r}") if (word := changing_word(template)) else ("unsure", reason)
    if odd := next((each for each in own if not each.is_plain), None):
        return "unsure", f"it would also fit {odd.text!r}"
    if all(each.beside for each in own):
        return "unsure", f"its argument {first.beside!r} may change what it does"
    return "read", ""


def _of_commands(tool: str, commands: Counter[_Command], actions: Actions) -> Iterator[Proposal]:
    names = _names(commands)
    flawed = Counter({each: count for each, count in commands.items() if flaw(each.text, each.syntax)})
    for template, own in (*_reading_forms(commands - flawed, names), *_writing_forms(flawed, names)):
        first, (mark, why) = next(iter(own)), _marked(template, own, actions)
        group = "SQL" if first.syntax == "sql" else "".join(template.split()[:1])
        count = sum(count for each, count in own.items() if not each.beside or mark != "read")
        yield Proposal(tool, template, mark, why, count, group, (first.argument, first.syntax))


def _of_tool(tool: str, calls: Sequence[Args], action: Action | None) -> Proposal:
    if action and action.effect != "unknown":
        return Proposal(tool, None, "confirmed", f"it {action.effect}s", len(calls))
    chooser = next((name for args in calls for name in args if _CHOOSES_ACTION.fullmatch(name)), None)
    if is_named_as_a_read(tool) and not chooser:
        return Proposal(tool, None, "read", "by its name", len(calls))
    if changing_word("".join(words(re.split(r"__|[./:]", tool)[-1])[:1])):
        return Proposal(tool, None, "write", "by its name", len(calls))
    why = f"its argument {chooser!r} may choose what it does" if chooser else "its name does not say"
    return Proposal(tool, None, "unsure", why, len(calls))


def propose(cases: Iterable[Case], actions: Actions) -> list[Proposal]:
    """By tool and by program, the most used first."""
    calls = _collect(cases, actions)
    by_tool: dict[str, Counter[_Command]] = defaultdict(Counter)
    for command, count in calls.commands.items():
        by_tool[command.tool][command] = count
    proposals = [each for tool, own in by_tool.items() for each in _of_commands(tool, own, actions)]
    for tool, own in calls.others.items():
        if tool in by_tool:  # its name must not vouch for its commands
            proposals.append(Proposal(tool, None, "unsure", "these calls have no command that is known", len(own)))
        else:
            proposals.append(_of_tool(tool, own, actions.by_tool.get(tool)))
    used: Counter[tuple[str, str]] = Counter()
    for each in proposals:
        used[each.tool, each.group] += each.calls
    proposals.sort(key=lambda each: (each.mark != "read", -each.calls, each.template or ""))
    return sorted(proposals, key=lambda each: (each.tool, -used[each.tool, each.group], each.group))


def accepted(proposals: Iterable[Proposal], known: dict[str, Action]) -> dict[str, Action]:
    """The entries that change if the marks are right. A tool that takes commands writes, except by its templates."""
    changed: dict[str, Action] = {}
    for each in proposals:
        # In a tool that is declared a read, the guard already tells the SQL that writes.
        if each.mark in ("read", "write") and each.tool in known and known[each.tool].effect != "read":
            action = changed.setdefault(each.tool, known[each.tool].model_copy())
            if each.template and each.argument:
                name, syntax = each.argument
                action.effect = "write"
                if each.mark == "read":
                    action.read_only = [*(action.read_only or ()), each.template]
                if syntax == "sql":
                    action.syntax = {name: syntax} | (action.syntax or {})
            else:
                action.effect = each.mark
    return changed
