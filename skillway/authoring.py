"""MCP tools with which a person's own coding agent writes a skill: it reads cases, and gates its drafts.

They show one tenant's cases as they are stored, which is redacted, and in bounded pieces. A case that was shown
is noted in the audit record, and never again counts for a written draft. Nothing here calls a live tool, or changes
what answers.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any

from agent.prompt import cut
from evolve.runbook.skill import runbook_skill
from replay.agreement import outcome
from replay.gate.submit import submit
from replay.history import select
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Case, Step
from skill_store.cases.search import find_cases
from skill_store.errors import SkillwayError
from skill_store.storage.audit import AuditLog
from skill_store.story.dispatch import Dispatcher
from skill_store.story.evidence import evidence
from skill_store.story.skill import parse_skill
from skill_store.text.files import MAX_TEXT_BYTES
from skill_store.text.times import now, parse_time, stamp
from skill_store.workspace import Workspace
from skillway.resources import GUIDE

IDS_PER_CAUSE = 5
LATEST_CASES = 2000
CALLS_PER_PAGE = 10
OUTPUT, WHOLE_OUTPUT = 1200, 12_000
"""Characters of each output in a page of calls, and of one that is asked for alone."""
COUNTEREXAMPLES = 3


def _shown_call(number: int, step: Step, limit: int) -> dict[str, Any]:
    result = {"output": cut(step.output, limit)} if step.answered else {"error": cut(step.error, limit)}
    return {"number": number, "tool": step.tool, "args": cut(step.args, limit), **result}


class Authoring:
    def __init__(self, workspace: Workspace, user: str) -> None:
        self._workspace, self._author = workspace, f"{user} via mcp"

    @property
    def tools(self) -> list[Callable[..., Any]]:
        reading = (self.read_guide, self.list_reads, self.list_cases, self.read_case, self.read_counterexamples)
        return [*reading, self.draft_from_runbook, self.gate_draft]

    def _read(self, case_id: str) -> Case:
        case = self._workspace.store.case(case_id, shared=False)
        AuditLog(self._workspace).note_shown(self._author, case.id)
        return case

    def read_guide(self) -> str:
        """Read this before you write a skill: the Story language, and how to use these tools."""
        return GUIDE.read_text(encoding="utf-8")

    def list_reads(self) -> dict[str, Any]:
        """The calls that a Story may make with `read`. A tool that has `only` reads by those commands alone."""
        actions = self._workspace.actions.by_tool.values()
        reads = [
            {"tool": action.tool, "about": action.guidance[:200], "args": list(action.inputs)}
            | ({} if action.effect == "read" else {"only": action.read_only})
            for action in actions
            if action.effect == "read" or action.read_only
        ]
        return {"reads": self._workspace.redactor().redact(reads)}

    def list_cases(self) -> dict[str, Any]:
        """Each cause among the latest labelled cases: how many it has, and the ids of its oldest, to read."""
        ids = defaultdict(list)
        for row in reversed(find_cases(self._workspace.store, labelled=True, limit=LATEST_CASES)):
            if isinstance(row["conclusion"], dict):
                ids[row["conclusion"]["cause"]].append(row["id"])
        return {"causes": {cause: {"cases": len(own), "ids": own[:IDS_PER_CAUSE]} for cause, own in ids.items()}}

    def read_case(self, case: str, first_call: int = 1, whole: bool = False) -> dict[str, Any]:
        """A case's question, conclusion and ten of its calls, cut short. With `whole`, more of `first_call` alone.

        Once read, a case cannot prove a draft, so read few.
        """
        stored = self._read(case)
        calls = list(enumerate([*stored.calls(), *stored.recorded], 1))
        page = calls[max(0, first_call - 1) :][: 1 if whole else CALLS_PER_PAGE]
        return {
            "question": cut(stored.question, OUTPUT),
            "inputs": cut(stored.inputs, OUTPUT),
            "time": stored.time and stamp(stored.time),
            "conclusions": list(stored.truths),
            "calls": [_shown_call(number, step, WHOLE_OUTPUT if whole else OUTPUT) for number, step in page],
            "calls_in_all": len(calls),
        }

    def draft_from_runbook(self, markdown: str, name: str) -> dict[str, Any]:
        """A first SKILL.md from a runbook's text, made with no model. It stores nothing."""
        skill, reading = runbook_skill(markdown, name, self._workspace.actions, name)
        return {"skill": skill.text, "sections_passed_over": reading.passed_over, "never_run": reading.never_run}

    def gate_draft(self, skill: str, as_of: str | None = None) -> dict[str, Any]:
        """Replay a whole SKILL.md on the cases that you have not read, and keep it as a draft for a person to decide.

        `as_of` is when the gate's window ends: by default, now.
        """
        workspace = self._workspace
        if len(skill) > MAX_TEXT_BYTES:
            raise SkillwayError(f"A skill may have {MAX_TEXT_BYTES // 2**20} MB.")
        try:
            window = Window(parse_time(as_of) if as_of else now(), workspace.settings.gate.window_days)
        except ValueError as error:
            raise SkillwayError(f"as_of: {error}") from error
        draft = parse_skill(skill, actions=workspace.actions)
        gated, set_aside = submit(workspace, draft, window, self._author)
        report, alone = gated.report, Dispatcher([draft])
        steps = {
            "pass": f"A person merges it with `skillway skills approve {draft.name}`.",
            "wait": f"A person may let it answer, marked unproved, with `skillway skills probation {draft.name}`.",
            "fail": "Call read_counterexamples, mend the rule, and gate it again.",
        }
        return {
            **report.model_dump(include={"verdict", "reasons", "outcomes", "missing", "why_unproved"}),
            "branches": {
                key: {"agree": agree, "disagree": wrong} for key, (agree, wrong, _) in report.branches.items()
            },
            "counterexamples": len(report.counterexamples) + len(report.regressions),
            "on_cases_set_aside": Counter(outcome(c.replay(alone), c.truths) for c in set_aside),
            "note": select(workspace, window).empty,
            "next": "It is active already." if gated.parent == draft.digest else steps[report.verdict],
        }

    def read_counterexamples(self, name: str, first: int = 1) -> dict[str, Any]:
        """Three cases that the skill's latest draft has wrong: what it said and why, and what the expert said."""
        catalog = self._workspace.catalog
        version = catalog.find(f"{name}@draft")
        mistakes = [*version.gate.regressions, *version.gate.counterexamples] if version.gate else []
        alone, shown = Dispatcher([parse_skill(catalog.stored(version).text)]), []
        for mistake in mistakes[max(0, first - 1) :][:COUNTEREXAMPLES]:
            answer = Recording(case := self._read(mistake.case), self._workspace.actions).replay(alone)
            shown.append(
                {
                    "case": mistake.case,
                    "said": mistake.said or answer.conclusion,  # where it contradicts another skill, neither answers
                    "expert": mistake.expert,
                    "question": cut(case.question, OUTPUT),
                    "evidence": evidence(answer.attempt)[:20] if answer.attempt else [],
                }
            )
        return {"counterexamples": shown, "in_all": len(mistakes)}
