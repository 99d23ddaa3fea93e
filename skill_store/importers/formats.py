"""Recognising each record's format, and reading it as a case."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from os.path import normpath
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from skill_store.cases.model import Case
from skill_store.errors import explain
from skill_store.importers import jaeger, langfuse, langsmith, otlp, sessions, tau2
from skill_store.importers.atif import Trajectory, read_atif, subagent_files
from skill_store.importers.chains import Chains
from skill_store.importers.conventions import answer_span, is_agents
from skill_store.importers.events import Transcript
from skill_store.importers.messages import Log, is_message, read_log, same_origin
from skill_store.importers.records import Problem, files_in, records
from skill_store.importers.scores import Scales, Score, judged, verdict_in
from skill_store.importers.spans import case_from_spans, scores_in

Item = tuple[str, Case | dict[str, Any]] | Problem
"""A record of a case file is left as it is, for `checked`: that takes time, and can be done in another process."""
TASK_BYTES = 2**20
OPEN_LOGS = 2000
"""A log is held back for this many records, in case a later one continues it."""
_CASE_FIELDS = {"question", "runs", "recorded", "expert"}
_PAGE_FIELDS = {"data", "meta", "spans", "traces", "total", "limit", "offset", "errors"}
_KNOWN = "a case, a message log, a session, a span or a trace in a format that Skillway reads"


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
        self.unread: Counter[str] = Counter()
        """What looked like tool calls and could not be read, by kind."""
        self.first_unread: dict[str, str] = {}
        """The place of the first of each kind."""
        self.stray_scores = 0
        """Scores whose trace is not in this import."""
        self._spans: dict[str, tuple[str, list[otlp.Span]]] = {}
        self._scores: dict[str, list[Score]] = {}
        """Those of Langfuse's traces, which it keeps beside their spans."""
        self._scales = Scales()
        self._tickets: dict[str, str] = {}
        """Those of tau2-bench's tasks, whose simulations may be in other files."""
        self._logs: dict[int, tuple[str, Log]] = {}
        self._messages: dict[str, list[Any]] = defaultdict(list)
        self._chains = Chains()
        self._session: sessions.Session | None = None
        self._runs: dict[str, tuple[str, dict[str, Any]]] = {}
        """LangSmith's, by id."""
        self._score_rows: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._trajectories: dict[Path, tuple[str, Trajectory]] = {}
        """One folder's, by file. Any of them may turn out to be another's sub-agent."""

    def read(self, paths: Iterable[Path]) -> Iterator[Item]:
        for item in self._read(paths):
            if not isinstance(item, Problem) and isinstance(case := item[1], Transcript) and case.unread:
                self.unread.update(case.unread)
                self.first_unread = dict.fromkeys(case.unread, item[0]) | self.first_unread
            yield item

    def _read(self, paths: Iterable[Path]) -> Iterator[Item]:
        for path in paths:
            if not (files := files_in(path)):
                yield Problem(str(path), "holds no .json or .jsonl file")
            for file in files:
                for record in records(file):
                    yield from [record] if isinstance(record, Problem) else self.take(*record)
                yield from self._end_of_file(str(file))
        yield from self.finish()

    def take(self, place: str, record: Any) -> list[Item]:
        if isinstance(record, dict) and (record.keys() <= _PAGE_FIELDS or record.keys() == {"runs", "cursors"}):
            record = next((held for held in record.values() if isinstance(held, list)), record)
        if isinstance(record, list) and not (record and all(map(is_message, record))):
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
        elif self._session and "type" in record:
            self._session.add(record)
        elif otlp.is_span(record):
            self._hold("spans", place, [otlp.read_span(record)])
        elif not record.keys().isdisjoint((*otlp.ENVELOPES, *otlp.LOG_ENVELOPES)):
            refused: list[str] = []
            self._hold("spans", place, otlp.spans_in(record, refused.append))
            yield from (Problem(place, why) for why in refused)
        elif isinstance(record.get("observations"), list):
            spans, scores = list(langfuse.read_trace(record)), list(langfuse.read_scores(record))
            self._hold("Langfuse", place, spans)
            self._scores.setdefault(spans[0].trace, []).extend(scores)
        elif langfuse.is_observation(record):
            self._hold("Langfuse", place, [langfuse.read_observation(record)])
        elif str(record.get("schema_version")).startswith("ATIF"):
            self.formats.add("ATIF")
            self._declare((record.get("agent") or {}).get("tool_definitions") or ())
            yield from self._trajectory(place, record)
        elif tau2.is_results(record):
            self._tickets |= tau2.tickets_in(record)
            self._declare(tau2.tools_in(record))
            for number, simulation in enumerate(record.get("simulations") or (), 1):
                yield from self.take(f"{place} (simulation {number})", simulation)
        elif tau2.is_simulation(record):
            self.formats.add("tau2-bench")
            case = tau2.read_simulation(record, self._tickets)
            yield Problem(place, case) if isinstance(case, str) else (place, case)
        elif is_message(record) or record.get("type") in ("function_call", "function_call_output", "reasoning"):
            self._messages[place.rpartition(":")[0]].append(record)  # the file is one conversation
        elif langfuse.is_trace_row(record):
            self._hold("Langfuse", place, langfuse.read_trace(record))
        elif log := read_log(record):
            for whole in self._chains.joined(place, log):
                yield from self._log(*whole)
        else:
            yield from self._other(place, record)

    def _other(self, place: str, record: dict[str, Any]) -> Iterator[Item]:
        """The formats that are known by looser signs, and so are tried last."""
        if langsmith.is_run(record):
            for run in langsmith.runs_in(record):
                first, earlier = self._runs.get(run["id"], (place, {}))
                self._runs[run["id"]] = first, earlier | run
        elif jaeger.is_span(record):
            self._hold("spans", place, [jaeger.read_span(record)])
        elif isinstance(record.get("spans"), list):  # one trace of Jaeger's or any-agent's
            yield from self.take(place, record["spans"])
            if isinstance(answer := record.get("final_output"), str | dict) and record["spans"]:
                self._hold("spans", place, [answer_span(otlp.read_span(record["spans"][-1]), answer)])
        elif isinstance(result := record.get("result"), dict) and "resourceSpans" in result:  # Jaeger's API v3
            yield from self.take(place, result)
        elif langfuse.is_score_row(record):
            self._score_rows[str(record.get("trace_id") or record.get("traceId"))].append(record)
        elif sessions.is_line(record):
            self._session = sessions.Session(place)
            self._session.add(record)
        else:
            yield Problem(place, f"not {_KNOWN}. A case needs `id` and `question`.")

    def _trajectory(self, place: str, record: Trajectory) -> Iterator[Item]:
        name, _, line = place.rpartition(":")
        file, first = Path(normpath(Path(name).absolute())), next(iter(self._trajectories), None)
        if first and (not file.is_relative_to(first.parent) or len(self._trajectories) >= OPEN_LOGS):
            yield from self._release_trajectories()
        if line == "1" and file not in self._trajectories:
            self._trajectories[file] = place, record
        else:
            yield place, read_atif(record, self._scales, file, {})

    def _release_trajectories(self) -> Iterator[Item]:
        held, self._trajectories = self._trajectories, {}
        files = {file: record for file, (_, record) in held.items()}
        inner = {
            each
            for file, (place, record) in held.items()
            for each in _guarded(place, partial(subagent_files, record, file))
        }
        # Trajectories that only refer to each other have no outermost one, and are all kept.
        for file in [file for file in held if file not in inner] or held:
            place, record = held[file]
            yield from _guarded(place, partial(self._atif, place, record, file, files))

    def _atif(self, place: str, record: Trajectory, file: Path, files: dict[Path, Trajectory]) -> Iterator[Item]:
        yield place, read_atif(record, self._scales, file, files)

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
        session, self._session = self._session, None
        if session and not session.is_known:
            yield Problem(session.place, f"not {_KNOWN}")
        elif session and (log := session.log()):
            self.formats.add("sessions")
            yield from _guarded(session.place, lambda: [(session.place, log.case())])
        elif session:
            self.other_traces += 1

    def finish(self) -> Iterator[Item]:
        """The cases that were waiting for more records."""
        yield from self._release_trajectories()
        for whole in self._chains.unfinished():
            yield from self._log(*whole)
        yield from self._release_runs()
        for mark in list(self._logs):
            yield from self._release(mark)
        for trace, (place, spans) in self._spans.items():
            if trace not in self._scores:
                found = _guarded(place, partial(scores_in, spans))
                self._scores[trace] = [each for each in found if isinstance(each, Score)]
            if rows := self._score_rows.pop(trace, None):
                yield from _guarded(place, partial(self._add_scores, rows, trace))
            self._scales.note(self._scores[trace])
        self.stray_scores = sum(map(len, self._score_rows.values()))
        for trace, (place, spans) in self._spans.items():
            self.other_traces += not spans
            yield from _guarded(place, partial(self._traced, place, spans, self._scores[trace]))
        self._spans.clear()
        self._scores.clear()

    def _release_runs(self) -> Iterator[Item]:
        runs, self._runs = self._runs, {}
        for place, run in runs.values():
            yield from _guarded(place, partial(self._hold_run, place, run))

    def _hold_run(self, place: str, run: dict[str, Any]) -> list[Item]:
        self._hold("LangSmith", place, [langsmith.read_run(run)])
        return []

    def _add_scores(self, rows: list[dict[str, Any]], trace: str) -> list[Item]:
        self._scores[trace] += langfuse.read_score_rows(rows, trace, self._spans[trace][1])
        return []

    def _traced(self, place: str, spans: list[otlp.Span], scores: list[Score]) -> Iterator[Item]:
        if case := case_from_spans(spans):
            yield place, judged(case, scores, self._scales)
