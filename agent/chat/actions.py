"""Choosing an action by rule, filling in its inputs, and reading what it returned."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from agent.chat.ticket import Ticket
from agent.chat.wording import phrase
from agent.knowledge.library import SOURCE
from agent.knowledge.passages import query_terms
from agent.references import Term, listed
from skill_store.cases.model import Step
from skill_store.story.views import leaves, lines
from skill_store.text.words import ALARM
from skill_store.tools.actions import Action
from skill_store.tools.drafting import NO_GUIDANCE

MAX_FINDINGS = 3
_FINE = re.compile(r'(?i): (false|null|none|0|""|\[\])$')


def shared_words(topic: str, description: str) -> list[str]:
    """The topic's words that a tool's description has too, in any ending."""
    theirs = {term[:5].rstrip("s") for term in query_terms(description)}
    return [
        term for term in query_terms(topic) if term[:5].rstrip("s") in theirs and not term.isdigit() and term != "id"
    ]


def candidates(ticket: Ticket, actions: Iterable[Action], feature: Term | None) -> list[Action]:
    """The actions that fit and were not yet tried, best first."""
    suited = listed(feature.text) if feature else []
    topic = " ".join([ticket.topic(), *ticket.hypotheses])
    granted = {fields["tool"] for fields in ticket.discovered}

    def fit(action: Action) -> float:
        described = f"{action.tool} {action.guidance.removeprefix(NO_GUIDANCE)}"
        asked_for = 10 * len(shared_words(ticket.direction or "", described)) + 100 * (action.tool in granted)
        if action.layer == "source":
            return asked_for + (
                50 * bool(ticket.stack_trace) + 0.5 * bool(ticket.error_codes)
                or 0.5 * (ticket.intent == "assign responsibility")
            )
        if action.effect != "read" and not asked_for:  # a change is made only when the engineer asks for it
            return 0
        place = 8 - suited.index(action.tool) / len(suited) * 4 if action.tool in suited else 0
        return asked_for + (place or min(3, len(shared_words(topic, described))))

    ranked = sorted(
        (
            action
            for action in actions
            if action.layer != "knowledge" and action.tool not in ticket.tried and fit(action)
        ),
        key=fit,
        reverse=True,
    )
    live, source = ([action for action in ranked if (action.layer == "source") == kind] for kind in (False, True))
    if ticket.intent == "collect evidence":
        return live + source
    if ticket.intent == "assign responsibility":  # one of each comes first, so that the limit leaves neither out
        return [*source, *live] if set(ticket.tried) - {SOURCE} else [*live[:1], *source, *live[1:]]
    return ranked


def arguments(ticket: Ticket, action: Action, steps: Sequence[Step]) -> dict[str, Any]:
    """From the engineer, or else from a field of that name which earlier outputs agree on."""
    seen: dict[str, set[Any]] = {}
    for step in steps:
        if step.answered and step.layer is None:
            for path, value in leaves(step.output):
                seen.setdefault("".join(path[-1:]), set()).add(value)
    known = {
        name: next(iter(values)) for name, values in seen.items() if len(values) == 1 and name in action.required_inputs
    }
    known |= {
        "stack_trace": ticket.stack_trace,
        "error_code": "".join(ticket.error_codes[-1:]),
        "version": "".join(ticket.versions[-1:]) or known.get("version"),
    }
    known |= {name: value for name in ("customer", "product", "feature") if (value := getattr(ticket, name))}
    return {
        name: value for name in action.inputs if (value := ticket.inputs.get(name, known.get(name))) not in (None, "")
    }


def lacking(action: Action, args: dict[str, Any]) -> list[str]:
    if action.tool == SOURCE and not args:
        return ["stack_trace / error_code"]
    return [name for name in action.required_inputs if name not in args]


def findings(ticket: Ticket, step: Step) -> list[str]:
    """The lines of an output that look wrong."""
    if step.tool == SOURCE:
        return [
            phrase(
                ticket.language,
                "in source",
                Path(place["source"]).name,
                place["line"],
                place["symbol"],
                place["why"],
                place["statement"],
            )
            for place in step.output["places"][:MAX_FINDINGS]
        ]
    return list(
        dict.fromkeys(line[:160] for line in lines(step.output) if ALARM.search(line) and not _FINE.search(line))
    )[:MAX_FINDINGS]
