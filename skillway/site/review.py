"""A version of a skill, laid out for its reviewer."""

from dataclasses import replace
from typing import Any

from replay.recorded import Recording
from skill_store.catalog.version import Version
from skill_store.settings import Settings
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import expressions_in
from skill_store.story.language import Branching, CallStep, EachOf, Ending, HandOver, If, Read, Steps, StopIfFound
from skill_store.story.render.words import condition, remedy, sentence
from skill_store.story.skill import Skill
from skill_store.workspace import Workspace
from skillway.render.examples import why_unproved


def flow(skill: Skill, version: Version, steps: Steps, settings: Settings) -> list[dict[str, Any]]:
    """The diagram's nodes, each with the number of unseen cases that went down it."""
    nodes: list[dict[str, Any]] = []
    for step in steps:
        if isinstance(step, Read):  # they have no place in the order, so those that stand together are one node
            if not nodes or "reads" not in nodes[-1]:
                nodes.append({"kind": "call", "reads": [], "count": 0})
            nodes[-1]["reads"].append(sentence(step).removeprefix("when needed, "))
            continue
        node: dict[str, Any] = {
            "text": sentence(step),
            "kind": "call" if isinstance(step, CallStep) else "plain",
            "count": 0,
        }
        if isinstance(step, Branching) and step.then:
            node |= {
                "kind": "test",
                "then": flow(skill, version, step.then, settings),
                "otherwise": flow(skill, version, step.otherwise, settings),
            }
            if isinstance(step, If) and step.check:
                node |= {"text": f"Sign: {condition(step.condition)}", "check": condition(step.check)}
            node["taken"] = "each row" if isinstance(step, EachOf) else "yes"
            node["count"] = sum(inner["count"] for inner in (*node["then"], *node["otherwise"]))
        elif isinstance(step, HandOver | StopIfFound):
            node["kind"] = "hand-over"
        elif isinstance(step, Ending):
            key = skill.story.branches[id(step)].key
            record = (skill.records or {}).get(key)
            gated = version.gate.branches.get(key) if version.gate else None
            agree, disagree, cases = (record.agree, record.disagree, record.cases) if record else gated or (0, 0, [])
            node |= {
                "kind": "conclusion",
                "cause": step.fields["cause"],
                "agree": agree,
                "disagree": disagree,
                "cases": cases,
            }
            node |= {"count": agree + disagree, "confidence": record and record.confidence}
            node |= {"probation": record and record.probation, "advice": step.advice, "remedy": remedy(step)}
            node["why_unproved"] = why_unproved(skill, version, key)
            if record and record.confidence and not record.answers(settings.highway.min_confidence):
                node["why_unproved"] = f"its confidence is under {settings.highway.min_confidence}"
            node["key"] = key
        nodes.append(node)
    return nodes


def source_run(workspace: Workspace, skill: Skill, version: Version) -> tuple[str, list[dict[str, Any]]] | None:
    """One run that it was learned from: which steps were kept, and the variable behind each of their arguments."""
    wanted = [version.lineage.source_case] if version.lineage and version.lineage.source_case else []
    for case in workspace.store.load(wanted):
        recording = Recording(case, workspace.actions)
        attempt = recording.replay(Dispatcher([replace(skill, records=None)])).attempt
        made = {
            id(recording.step_for(call)): step
            for step, call in (attempt.trail if attempt else ())
            if isinstance(step, CallStep)
        }
        kept = {
            workspace.actions.key(str(call.tool), call.args): made[id(call)]
            for call in case.calls()
            if id(call) in made
        }
        rows = []
        for step in (
            (step for step in max(case.runs, key=lambda run: len(run.steps)).steps if step.tool) if case.runs else ()
        ):
            template = kept.pop(workspace.actions.key(str(step.tool), step.args), None) if step.answered else None
            args = [
                (name, value, list(expressions_in(template.args.get(name))) if template else [])
                for name, value in step.args.items()
            ]
            rows.append(
                {
                    "tool": step.tool,
                    "args": args,
                    "kept": bool(template),
                    "why": "failed" if step.error else "not needed",
                }
            )
        return case.id, rows
    return None
