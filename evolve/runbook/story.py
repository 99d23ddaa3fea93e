"""With no model: the Story that makes a runbook's reads, and follows the phrases that it quotes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evolve.runbook import phrases
from evolve.runbook.commands import SPAN, Command, Placeholders, commands_in
from evolve.runbook.outline import Block, outline
from evolve.runbook.reads import Reads, is_log, unused
from evolve.runbook.sections import AllClear, Runbook, Section, follow
from skill_store.story.expressions import join_pieces, placeholder, quoted
from skill_store.story.language import Advice, Find, HandOver, If, Read, Step, StopIfFound, Story
from skill_store.text.words import STOP_WORDS, says_all_clear
from skill_store.tools.actions import Actions

FIRST_READS, OWN_READS, SIGN_READS = 4, 3, 12
"""How many reads signs are looked for in: of the first look, of one section, and of all together."""
MAX_FIX_LINES = 12
MAX_NAME_WORDS = 7
FALSE_ALARM = "false_alarm"
JUST_NOW = 'duration("2m")'


@dataclass
class Reading:
    """What was made of a runbook."""

    text: str
    title: str
    story: Story
    signs: dict[str, list[str]]
    """By cause, the phrases that lead to each branch."""
    passed_over: list[str]
    """The titles of the sections that have no branch."""
    never_run: dict[str, str]
    """The commands in its code blocks that no Story may make, each with the reason."""
    reads: list[Read]
    """All that a Story may make, whether or not this one does."""


class _Writer:
    def __init__(self, runbook: Runbook, reads: Reads) -> None:
        self.runbook, self.reads = runbook, reads
        self.signs: dict[str, list[str]] = {}
        in_sections = reads.among(block for section in runbook.sections for block in section.blocks)
        first = self.telling(reads.among(runbook.first_look)) or self.telling(list(filter(_may_quote, in_sections)))
        self.first, self.looked_in = first[:FIRST_READS], set(first[:FIRST_READS])
        self.logs = list(filter(is_log, self.first))
        probes, clear = [command for command in self.first if not is_log(command)], runbook.all_clear
        self.healthy = [self.mentions(probe, clear.phrase) for probe in probes] if clear else []

    def telling(self, commands: list[Command]) -> list[Command]:
        """Logs first. A listing of everything is left out, since what it shows may be about another subject."""
        subject, inputs = set(self.reads.inputs[:1]), self.reads.placeholders.inputs
        own = (command for command in commands if is_log(command) or subject <= inputs(command.text))
        return sorted(own, key=lambda command: (not is_log(command), not _may_quote(command)))

    def mentions(self, command: Command, phrase: str, within: str | None = None) -> str:
        """One word alone is a state or a code, and must keep its letter case."""
        name, function = self.reads.name(command), "says" if re.fullmatch(r"[A-Z]\w*", phrase) else "mentions"
        output = f"current({', '.join(filter(None, (name, within)))})" if is_log(command) else name
        return f"{function}({output}, {quoted(phrase)})"

    def sources(self, section: Section) -> list[Command]:
        """Where the first look reads a log, a section's other reads are only made once its sign has shown."""
        own = self.reads.among(section.blocks)
        own = list(filter(is_log, own))[:1] if self.logs else (self.telling(own) or own)[:OWN_READS]
        self.looked_in.update(own[: SIGN_READS - len(self.looked_in)])
        return list(dict.fromkeys([*self.first, *(command for command in own if command in self.looked_in)]))

    def still_going_on(self, section: Section, sources: list[Command]) -> str | None:
        """Errors stay in a log after a fix. So if it has some and the subject is healthy, only the newest count."""
        newest = [self.mentions(log, phrase, JUST_NOW) for log in filter(is_log, sources) for phrase in section.phrases]
        unhealthy = " && ".join(f"!{condition}" for condition in self.healthy)
        return " || ".join(filter(None, (unhealthy, *newest, self.quiet()))) if unhealthy and newest else None

    def quiet(self) -> str:
        return " && ".join(f"!{self.mentions(log, 'error')}" for log in self.logs)

    def branch(self, section: Section) -> If:
        sources = self.sources(section) if section.phrases else []
        signs = [self.mentions(command, phrase) for command in sources for phrase in section.phrases]
        asked = dict.fromkeys(section.in_question if signs else [*section.in_question, *section.phrases])
        signs += (f"mentions(question, {quoted(phrase)})" for phrase in asked)
        own = self.reads.among(section.blocks) or ([] if sources else self.first)
        shown = [command for command in own if not (sources and command in self.logs)][:OWN_READS]
        advice = Advice(_as_text(section.title), tuple(map(self.reads.name, shown)), tuple(self.fix(section.blocks)))
        finding = self.finding(_cause(section), section.phrases or section.in_question, advice)
        return If(" || ".join(signs), (finding,), check=self.still_going_on(section, sources))

    def finding(self, cause: str, signs: list[str], advice: Advice) -> Find:
        self.signs[cause := unused(cause, self.signs)] = signs
        subject = {"object": placeholder(self.reads.inputs[0])} if self.reads.inputs else {}
        return Find({"cause": cause, **subject}, advice)

    def fix(self, blocks: Sequence[Block]) -> Iterator[str]:
        """What the section calls its fix or, where it names none, all that it says, less the reads that are made."""
        lines: list[str] = []
        for block in [block for block in blocks if block.role == "fix"] or [b for b in blocks if b.role != "after"]:
            if block.language is None:
                lines.append(_as_text(block.text))
            elif block.language or block.role == "fix":
                left = (each for each in commands_in(block) if block.role == "fix" or self.reads.why_not_made(each))
                lines += (f"> {command.text}" for command in left)
        for line in filter(str.strip, lines[:MAX_FIX_LINES]):
            yield join_pieces(self.reads.placeholders.pieces(line, self.reads.inputs))
        if len(lines) > MAX_FIX_LINES:
            yield "The runbook has more."

    def all_clear(self, clear: AllClear) -> If:
        """It needs the runbook's own sign of health, and no error in the recent part of a log."""
        advice = Advice(_as_text(clear.title), (), (join_pieces([_as_text(clear.sentence)]),))
        finding = self.finding(FALSE_ALARM, [clear.phrase], advice)
        return If(" || ".join(self.healthy), (finding,), check=self.quiet() or None)

    def steps(self) -> tuple[Step, ...]:
        steps: list[Step] = [*map(self.branch, self.runbook.sections)]
        if self.runbook.all_clear and self.healthy:
            steps += [StopIfFound(), self.all_clear(self.runbook.all_clear)]
        return (*self.reads.steps.values(), *steps, HandOver("no section of the runbook fits"))


def _may_quote(command: Command) -> bool:
    """Whether its output is of the kind that holds messages and states."""
    return is_log(command) or bool(re.search(r"\b(?:describe|status|events|inspect|ps)\b", command.text))


def _as_text(markdown: str) -> str:
    linked = re.sub(r"\[([^\[\]]*)\]\(([^()]*)\)", r"\1 (\2)", markdown)
    return SPAN.sub(r"\1", linked).replace("**", "")


def _cause(section: Section) -> str:
    """From the phrase in its title, or else the title. A name that would read as if all were well is passed over."""
    in_title = [phrase for phrase in section.phrases if phrase in section.title]
    for text in (*in_title, section.title, *section.phrases):
        spaced = re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z])", " ", text)
        words = re.findall(r"[^\W_]+", spaced.lower().replace("'", ""))[:MAX_NAME_WORDS]
        while words and words[-1] in STOP_WORDS:
            words.pop()
        if words and not says_all_clear(name := "_".join(words)) and "no" not in words[1:]:
            return name
    return "fault"


def _known(introduction: Sequence[Block], reads: Reads) -> dict[str, tuple[str, ...]]:
    """Even with no name in it, it lets Highway try the question's words as the subject."""
    subject, placeholders = reads.inputs[:1], reads.placeholders
    listed = (name for block in introduction if block.language is None for name in phrases.names_listed(block.text))
    given = (value for name, value in placeholders.examples.items() if placeholders.inputs(f"${name}") == set(subject))
    return dict.fromkeys(subject, tuple(sorted({*listed, *given})))


def _as_labelled(name: str) -> str:
    """As an alert gives it: `service=billing`, or `Service name: "billing"`."""
    return rf"(?i)\b{name.strip('_')}(?:[_ ]?name)? ?[=:] ?\W?([\w.-]*\w)"


def read_runbook(
    text: str, untitled: str, actions: Actions, tools: Sequence[str] = (), subjects: Sequence[str] = ()
) -> Reading:
    """`tools` and `subjects` settle which tools run its commands, and which further words in them are placeholders."""
    topics = outline(text, untitled)
    blocks = [block for topic in topics for block in topic.blocks]
    typed = [command for block in blocks if block.language for command in commands_in(block)]
    reads, programs = Reads(actions, Placeholders(blocks, subjects), tools), {each.text.split()[0] for each in typed}
    reads.choose_inputs(blocks)

    def is_command(text: str) -> bool:
        first, *rest = text.split() or [""]
        is_typed = first in programs or first == "sudo" or not reads.why_not_a_read(Command(text, "shell"))
        return is_typed or (first.islower() and any(re.match(r"--?[a-z]|\./", word) for word in rest))

    writer = _Writer(runbook := follow(topics, is_command), reads)
    story = Story(
        writer.steps(),
        needs=tuple(reads.inputs),
        from_question={name: _as_labelled(name) for name in reads.inputs},
        known=_known(runbook.first_look, reads),
    )
    for command in reads.among(blocks):
        reads.name(command)
    never_run = {command.text: why for command in typed if (why := reads.why_not_made(command))}
    title = next((topic.title for topic in topics if topic.level == 1), untitled)
    return Reading(text, title, story, writer.signs, runbook.passed_over, never_run, list(reads.steps.values()))
