"""A runbook as it is followed: a first look, and sections that each apply when some phrase shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from evolve.runbook import phrases
from evolve.runbook.outline import Block, Topic

MAX_PHRASES = 4
IsCommand = Callable[[str], bool]
_FIRST_LOOK = re.compile(
    r"(?i)\b(?:first|start|begin|triage|quick|initial|general|basics?|always|gather|overview|before)\b|首先|快速|通用"
)


@dataclass(eq=False)
class Section:
    title: str
    blocks: list[Block]
    phrases: list[str]
    """Any one of these in an output makes it apply."""
    in_question: list[str] = field(default_factory=list)
    """So does any one of these in the question, as an alert's name does."""


class AllClear(NamedTuple):
    """Where the runbook says when to call it a false alarm, and the phrase that it gives for a healthy subject."""

    title: str
    sentence: str
    phrase: str


@dataclass
class Runbook:
    first_look: list[Block]
    """With its introduction."""
    sections: list[Section]
    all_clear: AllClear | None
    passed_over: list[str]
    """The titles of the topics that give no way to tell that they apply."""


def _rules(topic: Topic, is_command: IsCommand) -> Iterator[Section]:
    """Paragraphs and list items that are sections in themselves, each with the blocks that belong to it."""
    for place, block in enumerate(topic.blocks):
        if (
            block.language is None
            and block.role != "after"
            and (found := phrases.opening_a_rule(block.text, is_command))
        ):

            def belongs(later: Block, item: int | None = block.item) -> bool:
                opens = later.language is None and phrases.opening_a_rule(later.text, is_command)
                return not opens and (later.language is not None if item is None else later.item == item)

            yield Section(found[0], [block, *takewhile(belongs, topic.blocks[place + 1 :])], found)


def _is_named_for_a_fault(topic: Topic) -> bool:
    return bool(phrases.quoted_in_title(topic.title) or phrases.codes_in_title(topic.title))


def _own_section(topic: Topic, blocks: list[Block], is_command: IsCommand) -> Section | None:
    """What a heading quotes outranks what its text does. A heading of one word may be an alert's name."""
    if quoted := phrases.quoted_in_title(topic.title):
        return Section(topic.title, blocks, quoted)
    codes, as_message = phrases.codes_in_title(topic.title), phrases.title_as_message(topic.title)
    if _FIRST_LOOK.search(topic.title) and not (codes or as_message):
        return None
    found = [*codes, *phrases.quoted_in(blocks, is_command), *(() if codes else as_message)]
    if found and (blocks or codes):
        return Section(topic.title, blocks, found, [code for code in codes if code == topic.title and topic.level <= 1])
    has_fix = any(block.role == "fix" for block in blocks)
    return Section(topic.title, blocks, [], [topic.title]) if has_fix and re.search(r"\w", topic.title) else None


def _told_apart(sections: list[Section]) -> None:
    """A phrase that several sections quote stays with the one that it heads, if any. Of those, a longer one has it."""
    quoting: dict[str, list[Section]] = defaultdict(list)
    for section in sections:
        for phrase in {phrase.lower() for phrase in section.phrases}:
            quoting[phrase].append(section)

    def owner(phrase: str) -> Section | None:
        headed = [
            section for section in quoting[phrase] if phrase in section.title.lower() or len(quoting[phrase]) == 1
        ]
        return max(headed, key=lambda section: len(section.blocks), default=None)

    for section in sections:
        own = {phrase.lower(): phrase for phrase in section.phrases if owner(phrase.lower()) is section}
        section.phrases = list(own.values())[:MAX_PHRASES]


def _all_clear(topics: list[Topic], is_command: IsCommand) -> AllClear | None:
    for topic in topics:
        for block in topic.blocks:
            if block.language is None and (found := phrases.all_clear_in(block.text, is_command)):
                return AllClear(topic.title, *found)
    return None


def follow(topics: list[Topic], is_command: IsCommand) -> Runbook:
    """A topic is a section, a part of the section above it, a part of the first look, or none of these."""
    sections: list[Section] = []
    owners: dict[Topic | None, Section] = {}
    first_look: list[Block] = []
    passed_over, has_parts = list[str](), {topic.parent for topic in topics}
    for topic in topics:
        rules = [] if _is_named_for_a_fault(topic) and topic.level > 1 else list(_rules(topic, is_command))
        blocks = [block for block in topic.blocks if all(block not in rule.blocks for rule in rules)]
        is_preface = topic.level <= 1 and (topic in has_parts or rules) and not _is_named_for_a_fault(topic)
        own, above = None if is_preface else _own_section(topic, blocks, is_command), owners.get(topic.parent)
        if above and not (own and own.phrases):
            owners[topic] = above
            above.blocks += blocks
        elif own and (own.phrases or not rules):
            sections.append(owners.setdefault(topic, own))
        is_general = topic not in owners and (not sections or _FIRST_LOOK.search(topic.title))
        if topic.level <= 1 or rules or is_general:
            first_look += (block for block in blocks if block.role not in ("fix", "after"))
        elif topic not in owners and blocks:
            passed_over.append(topic.title)
        sections += rules
    _told_apart(sections)
    kept = [section for section in sections if section.phrases or section.in_question]
    passed_over += (section.title for section in sections if all(section.title not in each.title for each in kept))
    return Runbook(first_look, kept, _all_clear(topics, is_command), passed_over)
