"""Names for variables and skills."""

from collections.abc import Iterable

from evolve.pool import Source
from skill_store.story.language import CallStep, Named, NoneOf, Pick, Story, renamed, variable_for
from skill_store.story.render.words import condition
from skill_store.text.words import words


class Namer:
    """Gives each source its label, numbered where two share one."""

    def __init__(self, reserved: Iterable[Source] = ()) -> None:
        self.names = {source.name: source.label for source in reserved}

    def fresh(self, key: str, label: str) -> str:
        if key not in self.names:
            label = variable_for(label)
            options = (label, *(f"{label.rstrip('_')}_{n}" for n in range(2, len(self.names) + 3)))
            self.names[key] = next(name for name in options if name not in self.names.values())
        return self.names[key]

    def name(self, source: Source) -> str:
        return self.fresh(source.name, source.label)

    def step(self, source: Source) -> Named:
        assert source.step
        self.name(source)
        return renamed(source.step, self.names)


def skill_name(story: Story, taken: Iterable[str]) -> str:
    """Named for the symptom, which outlasts any list of causes."""
    call = next(step for step in story.trigger if isinstance(step, CallStep))
    match story.trigger[-1]:
        case Pick(name=found):
            parts = ["suspect", *words(found)]
        case NoneOf():
            parts = [*words(call.name), "look", "normal"]
        case _:
            parts = ["diagnose", *words(call.name)]
    name, used = "-".join(parts)[:60].strip("-"), set(taken)
    return next(each for each in (name, *(f"{name}-{n}" for n in range(2, len(used) + 3))) if each not in used)


def description(story: Story) -> str:
    """The trigger comes first, since some hosts show only the start."""
    call = next((step for step in story.trigger if isinstance(step, CallStep)), None)
    match story.trigger[-1:]:
        case (Pick(where=str(where)),) if call:
            when = f"{call.name} from {call.tool} has a row where {condition(where)}"
        case (NoneOf(where=str(where)),) if call:
            when = f"{call.name} from {call.tool} has no row where {condition(where)}"
        case _:
            when = f"a question mentions {' or '.join(story.about)}" if story.about else "a case is to be diagnosed"
            when += f" and gives {', '.join(story.needs)}" if story.needs else ""
    return f"Use when {when}. Finds the cause, or hands over.".replace("`", "").replace("row.", "")
