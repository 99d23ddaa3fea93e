"""LangSmith's runs, which are spans under other names. A run may come whole, or as a `post` and a later `patch`."""

from collections.abc import Iterator
from typing import Any

from skill_store.importers.events import scalars
from skill_store.importers.otlp import Span, seconds


def is_run(record: dict[str, Any]) -> bool:
    return bool(record.keys() & {"id", "run_id"}) and ("run_type" in record or record.get("operation") == "patch")


def runs_in(record: dict[str, Any], trace: Any = None) -> Iterator[dict[str, Any]]:
    """The run and those inside it, each with only the fields that it sets."""
    run = {"id": record.get("run_id"), "trace_id": trace}
    run = {name: held for name, held in (*run.items(), *record.items()) if held not in (None, {})}
    children = run.pop("child_runs", ())
    yield run
    for child in children:
        yield from runs_in({"parent_run_id": run["id"]} | child, run.get("trace_id", run["id"]))


def _only(fields: Any, name: str) -> Any:
    """LangSmith keeps dictionaries alone, and puts anything else under a name."""
    return fields[name] if isinstance(fields, dict) and list(fields) == [name] else fields


def read_run(run: dict[str, Any]) -> Span:
    kind, given, returned = str(run.get("run_type", "chain")).upper(), run.get("inputs"), run.get("outputs")
    attributes: dict[str, Any] = {"openinference.span.kind": kind}
    if kind == "LLM":
        attributes |= {"gen_ai.input.messages": given, "gen_ai.output.messages": returned}
    else:
        attributes |= {"input.value": _only(given, "input"), "output.value": _only(returned, "output")}
    if not run.get("parent_run_id"):
        attributes |= scalars((run.get("extra") or {}).get("metadata"))
    return Span(
        str(run.get("trace_id") or run.get("parent_run_id") or run["id"]),
        str(run["id"]),
        str(run.get("parent_run_id") or ""),
        str(run.get("name") or ""),
        seconds(run.get("start_time")),
        seconds(run.get("end_time")),
        {name: held for name, held in attributes.items() if held is not None},
        error=str(run["error"]) if run.get("error") else None,
    )
