"""What an import found."""

from collections.abc import Iterator

from skill_store.importers.formats import Reader
from skill_store.importers.importing import Imported

_SWITCH_ON = {
    "spans": "For OpenTelemetry GenAI, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT; for OpenInference, "
    "unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS; and instrument the tools as well as the model.",
    "Langfuse": "In Langfuse, capture the input and output of each TOOL observation, and export them.",
    "LangSmith": "In LangSmith, export each trace's child runs too, with their inputs and outputs.",
    "sessions": "A session that was interrupted, or is still running, has calls with no result.",
    "messages": "In message logs, keep the last request of each conversation: it holds the tools' results.",
    "tau2-bench": "A tau2-bench simulation that was cut short has calls with no reply. Run it again.",
    "ATIF": "In ATIF, write an `observation` for each step that has tool calls.",
    "cases": "In case files, give each step an `output` or an `error`.",
}


def import_lines(done: Imported, reader: Reader, drafted: list[str]) -> Iterator[str]:
    yield f"Read {done.cases:,} cases with {done.calls:,} calls; {done.new:,} are new."
    yield f"{done.replayable:,} can be replayed, and {done.judged:,} have a verdict."
    if done.calls_without_output or done.no_question:
        yield f"{done.calls_without_output:,} calls have no output, and {done.no_question:,} cases no question."
        yield from (f"  {_SWITCH_ON[name]}" for name in sorted(reader.formats))
    if reader.unread:
        yield f"{reader.unread.total():,} tool calls could not be read in full, so skills may be learned without them:"
        for what, count in reader.unread.most_common(10):
            yield f"  {count:,} times {what}, first at {reader.first_unread[what]}"
    if reader.stray_scores:
        yield f"{reader.stray_scores:,} scores were passed over: import them together with their traces."
    if reader.other_traces:
        yield f"{reader.other_traces:,} traces show no agent at work, and were passed over."
    for name, count in done.unknown_fields.most_common(10):
        yield f"{count:,} cases have a field {name!r}, which is kept but not used."
    if drafted:
        yield (
            f"Drafted catalog entries for {', '.join(drafted[:12])}{', …' * (len(drafted) > 12)}. "
            f"Each call needs approval until you confirm them:"
        )
        yield "  skillway tools templates    # proposes which only read, for one confirmation"
