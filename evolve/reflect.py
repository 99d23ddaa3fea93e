"""A model's proposals. It sees learning cases only; what it proposes is checked here, and then gated like any draft."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from agent.model import Model, ModelDown, ModelFailed, ModelMisconfigured
from agent.prompt import as_json, cut
from evolve.draft.drafts import MAX_LINES
from evolve.prune import Lesson
from replay.agreement import outcome
from skill_store.errors import SkillwayError
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import NAME
from skill_store.story.language import Named, Story, renamed, rewrite, walk
from skill_store.story.parse import parse_story
from skill_store.story.render.yaml_text import write_story
from skill_store.story.skill import Skill, write_skill
from skill_store.text.words import TOKEN, looks_like_id
from skill_store.tools.actions import Actions

MAX_OUTAGES = 3
MAX_CASES = 6
_PLAIN_SENTENCE = re.compile(r"Use when [\w ,'()-]{5,300}\.?")


@dataclass
class Advisor:
    model: Model
    actions: Actions
    notes: Sequence[str] = ()
    """Reviewers' reasons for rejections and rollbacks."""
    digest: dict[str, str] = field(default_factory=dict)
    """The day's notes, by case."""
    outages: int = 0
    """Calls in a row that the provider did not answer. At MAX_OUTAGES the rest of the night does not wait for it."""

    def _ask(self, signature: object, cases: Sequence[Lesson], **inputs: str) -> dict[str, str] | None:
        rated = [(run.rating, each) for each in cases for run in each.recording.case.runs if run.rating]
        ratings = [
            f"rated {stars} of 5: {each.truths[0]['cause']}: {each.recording.case.question[:100]}"
            for stars, each in rated[-20:]
        ]
        if self.outages >= MAX_OUTAGES:
            return None
        notes = as_json([*self.notes[-20:], *list(self.digest.values())[-30:], *ratings])
        try:
            reply, _ = self.model.predict(signature, None, notes=notes, **inputs)
        except ModelMisconfigured:
            self.outages = MAX_OUTAGES
        except ModelDown:
            self.outages += 1
        except ModelFailed:
            self.outages = 0
        else:
            self.outages = 0
            return dict(reply.items())
        return None

    def keep_from(self, cases: Iterable[str]) -> None:
        """A model must not see the gate's cases."""
        for case in cases:
            self.digest.pop(case, None)

    def repair(self, draft: Skill, cases: Sequence[Lesson]) -> Skill | None:
        """A skill that gets more learning cases right, and loses or mistakes none."""
        from evolve.signatures import Repair

        before, story = _outcomes(draft, cases), draft.story
        missed = [lesson for lesson in reversed(cases) if before[lesson] != "agree"][:MAX_CASES]
        shown = "\n".join(as_json(_shown(lesson)) for lesson in missed)
        if not missed or not (reply := self._ask(Repair, cases, story=write_story(story), missed=shown)):
            return None
        try:
            proposed = parse_story(reply["repaired"], actions=self.actions)
            skill = write_skill(draft.name, draft.description, replace(story, steps=proposed.steps))
        except SkillwayError:
            return None
        changes = {
            (before[lesson], result) for lesson, result in _outcomes(skill, cases).items() if result != before[lesson]
        }
        only_better = all(old != "agree" and new != "disagree" for old, new in changes)
        called = {look.call.tool for lesson in cases for look in lesson.looks.values()}
        gains = any(new == "agree" for _, new in changes)
        return skill if gains and only_better and skill.story.tools <= called and _clean(skill, draft, cases) else None

    def name(self, draft: Skill, cases: Sequence[Lesson], taken: Collection[str]) -> Skill | None:
        """The same behaviour, under business names."""
        from evolve.signatures import Name

        questions = as_json([each.recording.case.question[:200] for each in cases[-MAX_CASES:]])
        if not (reply := self._ask(Name, cases, story=write_story(draft.story), questions=questions)):
            return None
        name, description = reply["name"].strip(), reply["description"].strip()
        description = description if _PLAIN_SENTENCE.fullmatch(description) else draft.description
        try:
            skill = write_skill(name, description, _renamed(draft.story, dict(json.loads(reply["variables"] or "{}"))))
        except SkillwayError, ValueError, TypeError:
            return None
        same = _outcomes(skill, cases) == _outcomes(draft, cases)
        return skill if same and skill.name == name and name not in taken and _clean(skill, draft, cases) else None


def _shown(lesson: Lesson) -> dict[str, object]:
    looks = list(lesson.looks.values())[:8]
    calls = [{"tool": look.call.tool, "args": look.call.args, "output": cut(look.output, 1200)} for look in looks]
    return {"question": lesson.recording.case.question, "expert": lesson.truths[0], "calls": calls}


def _outcomes(skill: Skill, cases: Sequence[Lesson]) -> dict[Lesson, str]:
    alone = Dispatcher([skill])
    return {lesson: outcome(lesson.recording.replay(alone), lesson.truths) for lesson in cases}


def _clean(skill: Skill, original: Skill, cases: Sequence[Lesson]) -> bool:
    """Short enough, and with no identifier that the original lacks."""
    names = {name for lesson in cases for name in lesson.recording.case.pseudonyms}
    names.update(str(value) for lesson in cases for value in lesson.recording.question.inputs.values())
    names.update(
        str(held) for lesson in cases for truth in lesson.truths for key, held in truth.items() if key != "cause"
    )
    added = set(TOKEN.findall(skill.text)) - set(TOKEN.findall(original.text))
    return skill.text.count("\n") <= MAX_LINES and not any(word in names or looks_like_id(word) for word in added)


def _renamed(story: Story, names: dict[str, object]) -> Story:
    own = {step.name for step in walk((*story.trigger, *story.steps)) if isinstance(step, Named)}
    valid = {
        old: new
        for old, new in names.items()
        if old in own and isinstance(new, str) and re.fullmatch(NAME, new) and len(new) <= 40
    }
    trigger, steps = (rewrite(part, lambda step: renamed(step, valid)) for part in (story.trigger, story.steps))
    return replace(story, trigger=trigger, steps=steps)
