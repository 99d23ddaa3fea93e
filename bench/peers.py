"""Skillway beside its peers, on the same work, in one run. The cases and tools are the synthetic shop's.

    uv run --no-dev --group peers python -m bench.peers

Each peer runs the Story's logic as hand-written Python. Traced runs commit once, to SQLite, with an fsync.
"""

import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from evolve.job import evolve
from replay.agreement import outcome
from replay.recorded import Recording
from replay.submit import dispatcher
from skill_store import Skillway
from skill_store.story.dispatch import Dispatcher
from skill_store.story.interpreter import Question
from skill_store.times import now
from skill_store.tools.calls import Call
from skill_store.workspace import Workspace
from skillway.sandbox.history import history, question
from skillway.sandbox.tools import READS
from skillway.setup import add_sandbox

TOOLS = {tool.__name__: tool for tool in READS}
# Each call: its name, its tool, and its one argument, which the request holds.
CALLS = (
    ("item", "get_item", "item_id"),
    ("profile", "get_user_profile", "user_id"),
    ("logs", "get_strategy_logs", "request_id"),
)


class Seen(TypedDict, total=False):
    shot: str
    request: Any
    item: Any
    profile: Any
    logs: Any
    cause: str | None


class Direct:
    def key(self, call: Call) -> Hashable:
        return call.tool, *call.args.values()

    def writes(self, call: Call) -> bool:
        return False

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        return equivalents[0], TOOLS[equivalents[0].tool](**equivalents[0].args)


def cause_of(seen: Any) -> str | None:
    return "dedup_timeout" if any(row.get("status") == "timeout" for row in seen["logs"]["entries"]) else None


def milliseconds(work: Callable[[int], Any], times: int, per: int = 1) -> float:
    """The best of three rounds, after one call to warm up."""
    work(0)
    rounds = []
    for round_ in range(3):
        start = time.perf_counter()
        for n in range(times):
            work(1 + round_ * times + n)
        rounds.append(time.perf_counter() - start)
    return min(rounds) * 1000 / times / per


def langgraph(shot: str, path: Path | None) -> float:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import StateGraph

    def node(name: str, tool: str, arg: str) -> Any:
        def call(seen: Seen) -> Any:
            found = {name: TOOLS[tool](**{arg: seen["request"][arg]})}
            return found | ({"cause": cause_of(found)} if name == "logs" else {})

        return f"get_{name}", call

    first = ("find", lambda seen: {"request": TOOLS["find_request"](screenshot_id=seen["shot"])})
    builder = StateGraph(Seen).add_sequence([first, *(node(*each) for each in CALLS)]).set_entry_point("find")
    graph = builder.compile(SqliteSaver(sqlite3.connect(path, check_same_thread=False)) if path else None)
    options: Any = {"durability": "exit"} if path else {}
    assert graph.invoke({"shot": shot}, {"configurable": {"thread_id": "x"}}, **options)["cause"]
    return milliseconds(lambda n: graph.invoke({"shot": shot}, {"configurable": {"thread_id": n}}, **options), 200)


def _from_record(each: Recording) -> str | None:
    """The same four lookups in a case's record."""
    seen = {"request": next(step.output for step in each.case.calls() if step.answered)}
    for name, tool, arg in CALLS:
        step = each.step_for(Call(tool, {arg: seen["request"][arg]}))
        seen[name] = step and step.output
    return cause_of(seen)


def pydantic_evals(cases: list[Recording]) -> float:
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    async def task(n: int) -> str | None:
        return _from_record(cases[n])

    listed = [Case(inputs=n, expected_output="dedup_timeout") for n in range(len(cases))]
    dataset = Dataset(name="shop", cases=listed, evaluators=[EqualsExpected()])
    assert not dataset.evaluate_sync(task, progress=False).failures
    return milliseconds(lambda _: dataset.evaluate_sync(task, progress=False), 1, len(cases))


def inspect(cases: list[Recording], folder: Path) -> float:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import exact
    from inspect_ai.solver import solver

    def replayed() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            state.output.completion = str(_from_record(cases[int(state.input)]))
            return state

        return solve

    task = Task([Sample(str(n), target="dedup_timeout") for n in range(100)], solver=solver(replayed)(), scorer=exact())
    return milliseconds(lambda _: eval(task, model="mockllm/model", display="none", log_dir=str(folder)), 1, 100)


def logging(skillway: Skillway, steps: list[Any], folder: Path) -> tuple[float, float]:
    import mlflow

    def ours(_: int) -> None:
        with skillway.record("q", each_step=False) as run:
            for step in steps:
                run.step(step.tool, step.args, step.output)

    def theirs(_: int) -> None:
        with mlflow.start_span("case"):
            for step in steps:
                with mlflow.start_span(step.tool, "TOOL") as span:
                    span.set_inputs(step.args)
                    span.set_outputs(step.output)

    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    return milliseconds(ours, 200), milliseconds(theirs, 15)


def main() -> None:
    os.environ.update(
        MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_ENABLE_ASYNC_TRACE_LOGGING="false", LANGSMITH_TRACING="false"
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(folder := Path(scratch))
        add_sandbox(Workspace(folder, create=True))
        evolve(workspace := Workspace(folder))
        skillway, skills = Skillway(folder, tools=READS), dispatcher(workspace.catalog, workspace.settings)
        asked = next(question(n) for n in range(180, 220) if "dedup" in str(skillway.highway(question(n)).conclusion))
        shot, when = asked[asked.index("shot-") :][:9], now()
        cases = [
            Recording(case, workspace.actions) for case in history(when) if case.expert["cause"] == "dedup_timeout"
        ]
        cases = [each for each in cases if each.replay(skills).conclusion] * 50
        replaying = milliseconds(lambda _: _score(cases, skills), 1, len(cases))
        steps = [step for step in cases[0].case.calls() if step.answered][:4]
        among = [_among(count, skills, Question(asked, {}, when)) for count in (10, 1000)]
        rows = {
            "A four-call Story, traced | LangGraph with SQLite": (
                milliseconds(lambda _: skillway.highway(asked), 200),
                langgraph(shot, folder / "graph.db"),
            ),
            "The same, untraced | LangGraph": (
                milliseconds(lambda _: skills.answer(Question(asked, {}, when), Direct()), 200),
                langgraph(shot, None),
            ),
            "Replaying and scoring a case | pydantic-evals": (replaying, pydantic_evals(cases)),
            "Replaying and scoring a case | Inspect": (replaying, inspect(cases, folder)),
            "Logging a four-call trace | MLflow on SQLite": logging(skillway, steps, folder),
        }
    print(f"Dispatch among 1,000 skills takes {among[1] / among[0]:.1f} times as long as among 10.")
    print("| job | peer | Skillway ms | peer ms | times as fast |\n|---|---|---|---|---|")
    for job, (ours, theirs) in rows.items():
        print(f"| {job} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |")


def _among(count: int, skills: Dispatcher, asked: Question) -> float:
    """The other skills are each about a word of their own."""
    (own,) = skills.skills.values()
    words = ["q" + "".join(chr(97 + int(digit)) for digit in str(n)) for n in range(count - 1)]
    many = Dispatcher([own, *(replace(own, name=word, story=replace(own.story, about=(word,))) for word in words)])
    return milliseconds(lambda _: many.answer(asked, Direct()), 200)


def _score(cases: list[Recording], skills: Dispatcher) -> list[str]:
    return [outcome(each.replay(skills), each.truth) for each in cases]


if __name__ == "__main__":
    main()
