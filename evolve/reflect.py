"""A model's proposals. It sees learning cases only; what it proposes is checked here, and then gated like any draft."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from agent.model import Model, ModelFailed
from agent.prompt import as_json, cut
from evolve.draft import MAX_LINES, Draft
from evolve.prune import Solved
from evolve.vocabulary import Identifiers
from replay.agreement import outcome
from skill_store.errors import SkillwayError
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import NAME
from skill_store.story.language import Named, Story, renamed, rewrite, walk
from skill_store.story.parse import parse_story
from skill_store.story.render.yaml_text import write_story
from skill_store.story.skill import Skill, write_skill
from skill_store.tools.actions import Actions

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
    failed: bool = False
    """Once the model cannot be used, the rest of the night does not wait for it."""

    def _ask(self, signature: object, cases: Sequence[Solved], **inputs: str) -> dict[str, str] | None:
        rated = [(run.rating, each) for each in cases for run in each.recording.case.runs if run.rating]
        ratings = [
            f"rated {stars} of 5: {each.cause}: {each.recording.case.question[:100]}" for stars, each in rated[-20:]
        ]
        try:
            reply = (
                None
                if self.failed
                else self.model.predict(
                    signature,
                    None,
                    notes=as_json([*self.notes[-20:], *list(self.digest.values())[-30:], *ratings]),
                    **inputs,
                )[0]
            )
        except ModelFailed as failure:
            self.failed = "form asked for" not in str(failure)
            return None
        return reply and dict(reply.items())

    def repair(self, draft: Draft, cases: Sequence[Solved], counterexamples: Collection[str]) -> Draft | None:
        """A draft that gets more learning cases right, and loses or mistakes none."""
        from evolve.signatures import Repair

        missed = [each for each in reversed(cases) if each.recording.id not in draft.solves]
        missed.sort(key=lambda each: each.recording.id not in counterexamples)
        shown = (
            {
                "question": each.recording.case.question,
                "expert": each.truth,
                "calls": [
                    {"tool": m.call.tool, "args": m.call.args, "output": cut(m.output, 1200)} for m in each.made[:8]
                ],
            }
            for each in missed[:MAX_CASES]
        )
        story = draft.skill.story
        if not missed or not (
            reply := self._ask(Repair, cases, story=write_story(story), missed="\n".join(map(as_json, shown)))
        ):
            return None
        try:
            proposed = parse_story(reply["repaired"], actions=self.actions)
            skill = write_skill(draft.skill.name, draft.skill.description, replace(proposed, about=story.about))
        except SkillwayError:
            return None
        before, after = (_outcomes(each, cases) for each in (draft.skill, skill))
        solves = frozenset(case for case, result in after.items() if result == "agree")
        worse = any(result not in ("agree", "declined", before[case]) for case, result in after.items())
        same_symptom = (
            proposed.trigger == story.trigger
            and proposed.needs == story.needs
            and proposed.from_question == story.from_question
        )
        called = {made.call.tool for each in cases for made in each.made}
        if (
            solves > draft.solves
            and same_symptom
            and not worse
            and proposed.tools <= called
            and _clean(skill, draft.skill, cases)
        ):
            return replace(draft, skill=skill, solves=solves)
        return None

    def name(self, draft: Draft, cases: Sequence[Solved], taken: Collection[str]) -> Draft | None:
        """The same behaviour, under business names."""
        from evolve.signatures import Name

        questions = as_json([each.recording.case.question[:200] for each in cases[-MAX_CASES:]])
        if not (reply := self._ask(Name, cases, story=write_story(draft.skill.story), questions=questions)):
            return None
        name = reply["name"].strip()
        description = (
            reply["description"].strip()
            if _PLAIN_SENTENCE.fullmatch(reply["description"].strip())
            else draft.skill.description
        )
        try:
            skill = write_skill(
                name, description, _renamed(draft.skill.story, dict(json.loads(reply["variables"] or "{}")))
            )
        except (SkillwayError, ValueError, TypeError):
            return None
        same = _outcomes(skill, cases) == _outcomes(draft.skill, cases)
        return (
            replace(draft, skill=skill)
            if same and skill.name == name and name not in taken and _clean(skill, draft.skill, cases)
            else None
        )


def _outcomes(skill: Skill, cases: Sequence[Solved]) -> dict[str, str]:
    alone = Dispatcher([skill])
    return {each.recording.id: outcome(each.recording.replay(alone), each.truth) for each in cases}


def _clean(skill: Skill, original: Skill, cases: Sequence[Solved]) -> bool:
    """Short enough, and with no identifier that the original lacks."""
    identifiers = Identifiers(cases)
    added = set(re.findall(r"\w[\w@.-]*\w", skill.text)) - set(re.findall(r"\w[\w@.-]*\w", original.text))
    return skill.text.count("\n") <= MAX_LINES and not any(word in identifiers for word in added)


def _renamed(story: Story, names: dict[str, object]) -> Story:
    own = {step.name for step in walk((*story.trigger, *story.steps)) if isinstance(step, Named)}
    valid = {
        old: new
        for old, new in names.items()
        if old in own and isinstance(new, str) and re.fullmatch(NAME, new) and len(new) <= 40
    }
    trigger, steps = (rewrite(part, lambda step: renamed(step, valid)) for part in (story.trigger, story.steps))
    return replace(story, trigger=trigger, steps=steps)
