"""Recognising each record's format, and reading it as a case."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from skill_store.cases.model import Case
from skill_store.errors import explain
from skill_store.importers import langfuse, otlp, tau2
from skill_store.importers.atif import read_atif
from skill_store.importers.messages import Log, read_log, same_origin
from skill_store.importers.records import Problem, files_in, records
from skill_store.importers.scores import Scales, Score, judged, verdict_in
from skill_store.importers.spans import case_from_spans, is_agents, scores_in

Item = tuple[str, Case | dict[str, Any]] | Problem
"""A record of a case file is left as it is, for `checked`: that takes time, and can be done in another process."""
TASK_BYTES = 2**20
OPEN_LOGS = 2000
"""A log is held back for this many records, in case a later one continues it."""
_CASE_FIELDS = {"question", "runs", "recorded", "expert"}
_KNOWN = "a case, a message log, OTLP spans, a Langfuse trace, an ATIF trajectory or tau2-bench results"


def _guarded[T](place: str, read: Callable[[], Iterable[T]]) -> list[T | Problem]:
    try:
        return list(read())
    except ValidationError as error:
        return [Problem(place, explain(error))]
    except KeyError as error:
        return [Problem(place, f"a field {error} is missing")]
    except (TypeError, AttributeError, ValueError, IndexError, OverflowError) as error:
        return [Problem(place, f"a field is not as its format has it ({error})")]


def checked(item: Item) -> tuple[str, Case] | Problem:
    if isinstance(item, Problem):
        return item
    place, record = item
    return _guarded(place, lambda: [(place, Case.model_validate(record))])[0]


def in_tasks(items: Iterable[Item]) -> Iterator[list[bytes]]:
    """Batches of about the same size, for `cases_of`."""
    batch, size = [], 0
    for item in items:
        batch.append(pickle.dumps(item))
        if (size := size + len(batch[-1])) >= TASK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def cases_of(task: list[bytes]) -> Iterator[tuple[str, Case] | Problem]:
    return map(checked, map(pickle.loads, task))


class Reader:
    def __init__(self) -> None:
        self.tools: dict[str, dict[str, Any]] = {}
        """The tools that the logs declare, by name."""
        self.formats: set[str] = set()
        self.other_traces = 0
        """Traces in which no agent took part."""
        self._spans: dict[str, tuple[str, list[otlp.Span]]] = {}
        self._scores: dict[str, list[Score]] = {}
        """Those of Langfuse's traces, which it keeps beside their spans."""
        self._scales = Scales()
        self._tickets: dict[str, str] = {}
        """Those of tau2-bench's tasks, whose simulations may be in other files."""
        self._logs: dict[int, tuple[str, Log]] = {}
        self._messages: dict[str, list[Any]] = defaultdict(list)

    def read(self, paths: Iterable[Path]) -> Iterator[Item]:
        for path in paths:
            if not (files := files_in(path)):
                yield Problem(str(path), "holds no .json or .jsonl file")
            for file in files:
                for record in records(file):
                    yield from [record] if isinstance(record, Problem) else self.take(*record)
                yield from self._end_of_file(str(file))
        yield from self.finish()

    def take(self, place: str, record: Any) -> list[Item]:
        if isinstance(record, dict) and record.keys() <= {"data", "meta", "spans", "traces"}:
            record = next((held for held in record.values() if isinstance(held, list)), record)
        if isinstance(record, list) and not (
            record and all(isinstance(each, dict) and "role" in each for each in record)
        ):
            return [
                item for number, each in enumerate(record, 1) for item in self.take(f"{place} (record {number})", each)
            ]
        return _guarded(place, lambda: self._one(place, {"messages": record} if isinstance(record, list) else record))

    def _one(self, place: str, record: Any) -> Iterator[Item]:
        if not isinstance(record, dict):
            yield Problem(place, f"not {_KNOWN}")
        elif _CASE_FIELDS & record.keys() and not {"messages", "traj", "conversations"} & record.keys():
            self.formats.add("cases")
            yield place, record
        elif record.keys() & set(otlp.ENVELOPES) or otlp.is_span(record):
            self._hold("spans", place, [otlp.read_span(record)] if otlp.is_span(record) else otlp.spans_in(record))
        elif isinstance(record.get("observations"), list):
            spans, scores = list(langfuse.read_trace(record)), list(langfuse.read_scores(record))
            self._hold("Langfuse", place, spans)
            self._scores.setdefault(spans[0].trace, []).extend(scores)
        elif langfuse.is_observation(record):
            self._hold("Langfuse", place, [langfuse.read_observation(record)])
        elif str(record.get("schema_version")).startswith("ATIF"):
            self.formats.add("ATIF")
            self._declare((record.get("agent") or {}).get("tool_definitions") or ())
            yield place, read_atif(record, self._scales)
        elif tau2.is_results(record):
            self._tickets |= tau2.tickets_in(record)
            self._declare(tau2.tools_in(record))
            for number, simulation in enumerate(record.get("simulations") or (), 1):
                yield from self.take(f"{place} (simulation {number})", simulation)
        elif tau2.is_simulation(record):
            self.formats.add("tau2-bench")
            case = tau2.read_simulation(record, self._tickets)
            yield Problem(place, case) if isinstance(case, str) else (place, case)
        elif "role" in record or record.get("type") in ("function_call", "function_call_output", "reasoning"):
            self._messages[place.rpartition(":")[0]].append(record)  # the file is one conversation
        elif log := read_log(record):
            yield from self._log(place, log)
        else:
            yield Problem(place, f"not {_KNOWN}. A case needs `id` and `question`.")

    def _declare(self, tools: Iterable[Any]) -> None:
        for tool in (each.get("function", each) for each in tools if isinstance(each, dict)):
            if isinstance(tool, dict) and isinstance(tool.get("name"), str):
                self.tools[tool["name"]] = {**tool, "inputSchema": tool.get("parameters") or tool.get("input_schema")}

    def _hold(self, kind: str, place: str, spans: Iterable[otlp.Span]) -> None:
        self.formats.add(kind)
        for span in spans:
            self._spans.setdefault(span.trace, (place, []))[1].extend([span] * is_agents(span))

    def _log(self, place: str, log: Log) -> Iterator[Item]:
        """A logger that writes each request writes the conversation again and again, a little longer each time."""
        self.formats.add("messages")
        self._declare(log.tools)
        self._scales.note(log.scores)
        mark = hash(log.id)
        for event in log.events:
            if (earlier := self._logs.get(mark)) and self._goes_on(earlier[1], log):
                del self._logs[mark]
                log = Log(**vars(log) | {"time": earlier[1].time or log.time})
            mark = hash((mark, event.kind, event.call_id, repr(event.value)))
        if mark in self._logs or len(self._logs) >= OPEN_LOGS:
            yield from self._release(mark if mark in self._logs else next(iter(self._logs)))
        self._logs[mark] = place, log

    def _goes_on(self, earlier: Log, log: Log) -> bool:
        return not verdict_in(earlier.scores, self._scales) and same_origin(earlier.attributes, log.attributes)

    def _release(self, mark: int) -> list[Item]:
        place, log = self._logs.pop(mark)
        return _guarded(place, lambda: [(place, log.case(self._scales))])

    def _end_of_file(self, file: str) -> Iterator[Item]:
        if messages := self._messages.pop(file, None):
            yield from self.take(f"{file}:1", {"messages": messages})

    def finish(self) -> Iterator[Item]:
        """The cases that were waiting for more records."""
        for mark in list(self._logs):
            yield from self._release(mark)
        for trace, (place, spans) in self._spans.items():
            if trace not in self._scores:
                found = _guarded(place, partial(scores_in, spans))
                self._scores[trace] = [each for each in found if isinstance(each, Score)]
            self._scales.note(self._scores[trace])
        for trace, (place, spans) in self._spans.items():
            self.other_traces += not spans
            yield from _guarded(place, partial(self._traced, place, spans, self._scores[trace]))
        self._spans.clear()
        self._scores.clear()

    def _traced(self, place: str, spans: list[otlp.Span], scores: list[Score]) -> Iterator[Item]:
        if case := case_from_spans(spans):
            yield place, judged(case, scores, self._scales)
