"""tau2-bench's results: one document with `tasks` and `simulations`, or a folder with a file for each simulation.

A simulation becomes a case, judged by its reward. Of its task only the ticket is read: the rest holds the solution.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from skill_store.importers.events import Event, Transcript, case_of, outcome, scalars
from skill_store.importers.scores import Scales, Score, judged

FULL_REWARD = 1 - 1e-6
_SIGNALS = re.compile(r"###(?:STOP|TRANSFER|OUT-OF-SCOPE)###")
_ATTRIBUTES = ("task_id", "trial", "termination_reason")
_NOT_THE_AGENTS_FAULT = ("infrastructure_error", "unexpected_error", "user_error")


def is_results(record: Mapping[str, Any]) -> bool:
    return {"info", "tasks"} <= record.keys() and bool({"simulations", "simulation_index"} & record.keys())


def is_simulation(record: Mapping[str, Any]) -> bool:
    return {"id", "task_id", "termination_reason"} <= record.keys()


def tickets_in(results: Mapping[str, Any]) -> dict[str, str]:
    """By task. An agent that works with no user is given the ticket in its prompt, which the messages leave out."""
    return {str(task["id"]): task["ticket"] for task in results["tasks"] if task.get("ticket")}


def tools_in(results: Mapping[str, Any]) -> list[dict[str, Any]]:
    environment = results["info"].get("environment_info") or {}
    signatures = [each for side in ("tool_defs", "user_tool_defs") for each in (environment.get(side) or {}).values()]
    return [
        {"name": each["name"], "description": each.get("doc"), "parameters": each.get("params")} for each in signatures
    ]


def _events(message: Mapping[str, Any]) -> Iterator[Event]:
    """The user may call tools too, such as those of their own phone."""
    role, time = message["role"], message.get("timestamp")
    if role == "tool":
        for reply in message.get("tool_messages") or [message]:
            yield outcome(reply.get("content") or "", reply.get("id"), failed=bool(reply.get("error")))
    elif role in ("user", "assistant"):
        if text := _SIGNALS.sub("", message.get("content") or "").strip():
            yield Event(role, text, time=time)
        for call in message.get("tool_calls") or ():
            yield Event("call", call["arguments"], call.get("id"), call["name"], time)


def read_simulation(simulation: Mapping[str, Any], tickets: Mapping[str, str]) -> Transcript | str:
    """The case, or why there is none."""
    if simulation.get("messages") is None:
        return "this simulation has no `messages`. Those of voice runs are not read"
    events = [event for message in simulation["messages"] for event in _events(message)]
    if not any(event.kind == "user" for event in events):
        if not (ticket := tickets.get(str(simulation["task_id"]))):
            return "this simulation has no user, and its task's ticket is unknown. Import it with its results.json"
        events.insert(0, Event("user", ticket))
    attributes = scalars({name: simulation.get(name) for name in _ATTRIBUTES})
    case = case_of(str(simulation["id"]), events, simulation.get("start_time"), attributes)
    if simulation["termination_reason"] in _NOT_THE_AGENTS_FAULT:
        case.runs[0].status = "failed"
        return case
    reward = (simulation.get("reward_info") or {}).get("reward")
    return judged(case, [] if reward is None else [Score("reward", reward >= FULL_REWARD)], Scales())
