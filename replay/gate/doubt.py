"""Verdicts that a case's own recordings contradict. Old tickets are sometimes closed with the wrong cause."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from replay.gate.records import Marks
from replay.gate.trial import Scored, marked
from replay.recorded import Recording
from skill_store.story.dispatch import Dispatcher
from skill_store.story.language import Find, If, Step, rewrite, walk
from skill_store.story.skill import Skill, with_story

AGREEING = 3
"""A branch needs this many cases that agree for each verdict against it that is doubted."""
USUALLY_FOUND = 0.6
"""A verdict can be doubted only if the draft finds its cause in this share of the other cases that have it."""
DOUBT = 0.5
"""A doubted verdict weighs this much less on a branch's confidence. Its record still shows it as a disagreement."""


class Doubts:
    def __init__(self, draft: Skill, history: Sequence[Scored], window: Collection[Recording]) -> None:
        """No verdict in the `window` is ever doubted, since the window decides."""
        self._draft, self._window = draft, set(window)
        self._cases = Counter(case.truths[0]["cause"] for case, _ in history)
        self._found = Counter(case.truths[0]["cause"] for case, result in history if result.outcome == "agree")

    def _only_for(self, cause: str) -> Skill:
        """The draft, looking for nothing else."""

        def narrowed(step: Step) -> Step:
            if not isinstance(step, If):
                return step
            others = (each for each in walk((step,)) if isinstance(each, Find) and each.fields["cause"] != cause)
            return replace(step, condition="false", check=None) if any(others) else step

        story = self._draft.story
        return with_story(self._draft, replace(story, steps=rewrite(story.steps, narrowed)))

    def _is_contradicted(self, case: Recording) -> bool:
        """Whether the case recorded the reads that show its stated cause in other cases, and they do not show it."""
        cause = case.truths[0]["cause"]
        if case in self._window or self._found[cause] < max(2, USUALLY_FOUND * (self._cases[cause] - 1)):
            return False
        attempt = case.replay(Dispatcher([self._only_for(cause)])).attempts.get(self._draft.name)
        return bool(attempt and not attempt.missing and marked(attempt, case).outcome == "declined")

    def among(self, marks: Marks) -> list[Recording]:
        """The cases against a branch whose verdicts are in doubt. Two that name the same cause are no slip."""
        against = [case for case, mark in marks if not mark.agrees]
        stated = Counter(case.truths[0]["cause"] for case in against)
        if len(marks) - len(against) < AGREEING * len(against):
            return []
        return [case for case in against if stated[case.truths[0]["cause"]] == 1 and self._is_contradicted(case)]
