"""Taking spans as they arrive: late, repeated and in any order.

Each batch is one commit, which stores the spans and the cases rebuilt from all the spans of their traces so far.
Spans wait encrypted, and for a day only: a value in one span may be shown to be secret by another.
"""

from collections.abc import Iterable
from dataclasses import asdict

from pydantic_core import from_json, to_json

from skill_store.cases.rows import case_rows
from skill_store.importers.events import Transcript
from skill_store.importers.otlp import Span
from skill_store.importers.spans import case_from_spans, is_agents
from skill_store.privacy.cases import redacted
from skill_store.privacy.redaction import Redactor
from skill_store.storage.spans import RawSpans
from skill_store.workspace import Workspace


def receive_spans(workspace: Workspace, spans: Iterable[Span]) -> list[tuple[Transcript, Redactor]]:
    """Gives the cases whose outermost agent span came in this batch, which are therefore whole."""
    waiting, cipher, whole = RawSpans(workspace), workspace.cipher, []
    with workspace.state.transaction():
        fresh: dict[str, list[Span]] = {}
        for span in spans:
            if is_agents(span) or not span.parent:
                if waiting.add(span.trace, span.id, cipher.encrypt(to_json(asdict(span)))):
                    fresh.setdefault(span.trace, []).append(span)
        for trace_id, new in fresh.items():
            if not (case := case_from_spans(Span(**from_json(cipher.decrypt(body))) for body in waiting.of(trace_id))):
                continue
            entry = case_rows(redacted(case, redactor := workspace.redactor()))
            for row in (*entry["cases"], *entry["steps"]):
                row["rebuilt"] = True
            entry["cases"][0]["from_agent"] = True
            workspace.inbox.append([(case.id, entry)])
            if any(not span.parent or span.attributes.get("gen_ai.operation.name") == "invoke_agent" for span in new):
                whole.append((case, redactor))
    return whole
