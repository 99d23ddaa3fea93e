"""Taking spans as they arrive: late, repeated and in any order.

Each batch is one commit, which stores the spans and the cases rebuilt from all the spans of their traces so far.
Spans wait encrypted, and for a day only: a value in one span may be shown to be secret by another.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict

from pydantic_core import from_json, to_json

from skill_store.cases.rows import case_rows
from skill_store.importers.conventions import is_agents, is_tool, tool_name
from skill_store.importers.events import Transcript
from skill_store.importers.otlp import MALFORMED, Span
from skill_store.importers.spans import case_from_spans
from skill_store.privacy.cases import redacted
from skill_store.privacy.redaction import Redactor
from skill_store.storage.spans import RawSpans
from skill_store.workspace import Workspace


def _usable(known: list[Span], new: list[Span], refuse: Callable[[str], None]) -> Iterator[Span]:
    """The new spans, less each that stops their trace from being read. Once stored, it would spoil later batches."""
    known = list(known)
    for span in new:
        try:
            case_from_spans([*known, span])
        except MALFORMED as error:
            refuse(f"span {span.id} is not as its convention has it ({type(error).__name__})")
        else:
            known.append(span)
            yield span


def receive_spans(
    workspace: Workspace, spans: Iterable[Span], refuse: Callable[[str], None] = lambda _: None
) -> list[tuple[Transcript, Redactor]]:
    """Gives the cases whose outermost agent span came in this batch, which are therefore whole.

    `refuse` is told why for each span that is left out.
    """
    waiting, cipher, whole = RawSpans(workspace), workspace.cipher, []
    traces: dict[str, dict[str, Span]] = {}
    for span in spans:
        if is_tool(span) and not tool_name(span):
            refuse(f"span {span.id} is a tool's, and names no tool")
        elif is_agents(span) or not span.parent:
            traces.setdefault(span.trace, {}).setdefault(span.id, span)
    with workspace.state.transaction():
        for trace_id, arrived in traces.items():
            known = [Span(**from_json(cipher.decrypt(body))) for body in waiting.of(trace_id)]
            for span in known:
                arrived.pop(span.id, None)
            if not (new := list(arrived.values())):
                continue
            try:
                case = case_from_spans([*known, *new])
            except MALFORMED:
                new = list(_usable(known, new, refuse))
                case = case_from_spans([*known, *new])
            for span in new:
                waiting.add(trace_id, span.id, cipher.encrypt(to_json(asdict(span))))
            if not (case and new):
                continue
            entry = case_rows(redacted(case, redactor := workspace.redactor()))
            for row in (*entry["cases"], *entry["steps"]):
                row["rebuilt"] = True
            entry["cases"][0]["from_agent"] = True
            workspace.inbox.append([(case.id, entry)])
            if any(not span.parent or span.attributes.get("gen_ai.operation.name") == "invoke_agent" for span in new):
                whole.append((case, redactor))
    return whole
