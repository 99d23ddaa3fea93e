"""Which skills may fit a question, without trying each. It may name one that does not fit, and never misses one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from skill_store.story.language import Story, variable_for
from skill_store.story.question import Question, names_in
from skill_store.story.skill import Skill

_TERM = re.compile(r"[a-z]+|(?=([\u3400-\u9fff]{2}))")
Key = tuple[str, str]
_ANY: Key = ("any question", "")


def _keys_of(story: Story) -> Iterator[Key]:
    """A question that fits the Story has one of these."""
    for word in story.about:
        term = None if "{" in word else _TERM.match(word.casefold())
        yield ("about", term[0] or term[1]) if term else _ANY
    if story.about:
        return
    if name := next((name for name in story.needs if name not in story.from_question), None):
        yield "input", name
        yield from (("known", value.casefold()) for value in story.known.get(name, ()))
    else:
        yield _ANY


def _keys_in(question: Question) -> Iterator[Key]:
    yield _ANY
    yield from (("about", term[0] or term[1]) for term in _TERM.finditer(question.text.casefold()))
    yield from (("input", name) for key in question.inputs for name in (key, variable_for(key)))
    yield from (("known", name) for text in (question.text, *question.later) for name in names_in(text))


class Shortlist:
    def __init__(self, skills: Iterable[Skill]) -> None:
        self._names: dict[Key, set[str]] = defaultdict(set)
        for skill in skills:
            for key in _keys_of(skill.story):
                self._names[key].add(skill.name)

    def names_for(self, question: Question) -> list[str]:
        return sorted({name for key in _keys_in(question) for name in self._names.get(key, ())})
