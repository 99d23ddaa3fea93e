"""From one trace's spans to a case."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from skill_store.importers.conventions import CONVENTIONS, is_agents, is_tool, messages_of, nested
from skill_store.importers.events import Event, Transcript, case_of, scalars
from skill_store.importers.messages import all_events
from skill_store.importers.otlp import Span, with_logs
from skill_store.importers.scores import Judge, Score, fields_as_scores
from skill_store.importers.span_calls import Exchange, calls_in
from skill_store.tools.calls import parsed

RUN = "trace"
_ASKED = ("messages", "new_message", "question", "prompt", "query", "input", "message", "task", "args")
_ANNOTATORS: dict[str, Judge] = {"HUMAN": "person", "LLM": "model"}
_PLUMBING = re.compile(r"(http|url|net|server|code|logfire|telemetry|thread|db|rpc)\.")


def _asked(value: Any) -> list[Event]:
    """What an agent's own span was given, which may be text, messages, or a function's arguments."""
    value = parsed(value)
    if isinstance(value, dict) and "role" not in value:
        return _asked(next((value[name] for name in _ASKED if value.get(name)), None))
    if isinstance(value, list) and value and isinstance(value[0], str):
        return _asked(value[0])
    return [event for event in all_events(value or []) if event.kind == "user"]


def _turns(exchanges: list[Exchange]) -> list[Event]:
    # smolagents rewords the task for its model, and shows it each tool's result as a turn of the person's.
    tasks = (
        _asked(span.attributes.get("input.value"))
        for span, _, _ in exchanges
        if "smolagents.max_steps" in span.attributes
    )
    sent = ([event for event in sent if event.kind == "user"] for _, sent, _ in exchanges)
    given = (_asked(span.attributes.get("input.value")) for span, _, _ in exchanges)
    return next((turns for source in (tasks, sent, given) for turns in source if turns), [])


def _final_state(exchanges: list[Exchange]) -> list[Exchange]:
    """A graph returns its messages. Those since the person last spoke stand in for its models' missing spans."""
    for span, _, _ in exchanges:
        if isinstance(state := parsed(span.attributes.get("output.value")), dict) and state.get("messages"):
            events = all_events(state["messages"])
            spoke = max((place for place, event in enumerate(events) if event.kind == "user"), default=-1)
            return [Exchange(span, events[: spoke + 1], events[spoke + 1 :])]
    return []


def _attributes(spans: list[Span]) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for span in reversed(spans):
        own = {
            name: held
            for name, held in span.attributes.items()
            if not CONVENTIONS.match(name) and not _PLUMBING.match(name)
        }
        attributes |= (
            scalars(own)
            | scalars(own.get("metadata"))
            | scalars({"gen_ai.conversation.id": span.attributes.get("gen_ai.conversation.id")})
        )
    return attributes


def case_from_spans(given: Iterable[Span]) -> Transcript | None:
    """None for a trace in which no agent took part. The spans may come in any order, and repeated.

    The case has no verdict: spans that arrive live are the agent's own word.
    """
    every = sorted(with_logs(given), key=lambda span: (span.start, -span.end, span.id))
    if not (spans := list(filter(is_agents, every))):
        return None
    exchanges = [
        Exchange(span, messages_of(span, True), messages_of(span, False)) for span in spans if not is_tool(span)
    ]
    if not any(event.kind == "call" for _, _, replies in exchanges for event in replies):
        exchanges += _final_state(exchanges)
    last_first = sorted(exchanges, key=lambda each: -each.span.end)
    answer = next(
        (event for _, _, replies in last_first for event in reversed(replies) if event.kind == "assistant"), None
    )
    events = [*_turns(exchanges), *calls_in(spans, exchanges), *filter(None, [answer])]
    return case_of(every[0].trace, events, spans[0].start or None, _attributes(spans), RUN)


def scores_in(spans: Sequence[Span]) -> Iterator[Score]:
    """What is said of the whole trace. An evaluation of a span inside it judges that step alone."""
    ids = {span.id for span in spans}
    for span in spans:
        prefixes = ["trace.annotations", "trace.evaluations"]
        if span.parent not in ids and not is_tool(span):
            prefixes += ["annotations", "evaluations"]
            yield from fields_as_scores(span.attributes, is_call=True)
            for fields in (span.attributes, *(fields for _, fields in span.events)):
                if name := fields.get("gen_ai.evaluation.name"):
                    value = fields.get("gen_ai.evaluation.score.label", fields.get("gen_ai.evaluation.score.value"))
                    yield Score(str(name), value)
        for listed in (nested(span.attributes, prefix) for prefix in prefixes):
            for each in listed if isinstance(listed, list) else ():
                fields = each.get("annotation") or each.get("evaluation") or each
                judge = _ANNOTATORS.get(str(fields.get("annotator_kind")).upper(), "import")
                yield Score(str(fields.get("name")), fields.get("label", fields.get("score")), judge)
