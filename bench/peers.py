"""Skillway beside its peers, on the same work, in one run. The cases and tools are synthetic.

    uv run --no-dev --group peers python -m bench.peers

Each peer runs the Story's logic as hand-written Python. Traced runs commit once, to SQLite, with an fsync.
The two sides take turns, and each one's best round counts.
"""

import argparse
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from bench.workloads import Json, Workload, lookups, shop
from replay.agreement import outcome
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store import Skillway
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.calls import Call
from skill_store.workspace import Workspace

ROUNDS = 5


class Job(NamedTuple):
    work: Callable[[], Any]
    times: int
    """In one round."""
    cases: int = 1
    """That one call of `work` does."""


def milliseconds(*jobs: Job) -> list[float]:
    """For one case of each job. The first round warms up."""

    def round_(job: Job) -> float:
        start = time.perf_counter()
        for _ in range(job.times):
            job.work()
        return (time.perf_counter() - start) * 1000 / job.times / job.cases

    rounds = [list(map(round_, jobs)) for _ in range(ROUNDS + 1)]
    return list(map(min, *rounds[1:], strict=True))


class Direct:
    def __init__(self, load: Workload) -> None:
        self._tools = load.tools

    def key(self, call: Call) -> Hashable:
        return call.tool, *call.args.values()

    def writes(self, call: Call) -> bool:
        return False

    def answer(self, equivalents: Sequence[Call]) -> tuple[Call, Any]:
        return equivalents[0], self._tools[equivalents[0].tool](**equivalents[0].args)


def langgraph(load: Workload, each: Recording, path: Path | None) -> Job:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import StateGraph

    def node(tool: str, arg: str) -> Any:
        def call(seen: Json) -> Json:
            seen = seen | {tool: load.tools[tool](**{arg: seen.get(load.calls[0][0], seen)[arg]})}
            return seen | {"cause": load.decide(seen)} if tool == load.calls[-1][0] else seen

        return tool, call

    state: Any = dict
    builder = StateGraph(state).add_sequence([node(*call) for call in load.calls]).set_entry_point(load.calls[0][0])
    graph = builder.compile(SqliteSaver(sqlite3.connect(path, check_same_thread=False)) if path else None)
    options: Any = {"durability": "exit"} if path else {}
    given, threads = {load.calls[0][1]: load.first_argument(each.case)}, count()

    def run() -> Any:
        return graph.invoke(given, {"configurable": {"thread_id": next(threads)}}, **options)

    assert run()["cause"] == each.case.expert["cause"]
    return Job(run, 200)


def _from_record(load: Workload, each: Recording) -> str | None:
    """The same four look-ups in a case's record."""
    seen: Json = {}
    for tool, arg in load.calls:
        step = each.step_for(Call(tool, {arg: seen[load.calls[0][0]][arg] if seen else load.first_argument(each.case)}))
        seen[tool] = step and step.output
    return load.decide(seen)


def pydantic_evals(load: Workload, cases: list[Recording]) -> Job:
    from pydantic_evals import Case, Dataset
    from pydantic_evals.evaluators import EqualsExpected

    async def task(n: int) -> str | None:
        return _from_record(load, cases[n])

    listed = [Case(inputs=n, expected_output=each.case.expert["cause"]) for n, each in enumerate(cases)]
    dataset = Dataset(name="cases", cases=listed, evaluators=[EqualsExpected()])
    assert dataset.evaluate_sync(task, progress=False).averages().assertions == 1
    return Job(lambda: dataset.evaluate_sync(task, progress=False), 1, len(cases))


def inspect(load: Workload, cases: list[Recording]) -> Job:
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import exact
    from inspect_ai.solver import solver

    def replayed() -> Any:
        async def solve(state: Any, generate: Any) -> Any:
            state.output.completion = str(_from_record(load, cases[int(state.input)]))
            return state

        return solve

    samples = [Sample(str(n), target=each.case.expert["cause"]) for n, each in enumerate(cases)]
    task = Task(samples, solver=solver(replayed)(), scorer=exact())
    return Job(lambda: eval(task, model="mockllm/model", display="none", log_dir=str(load.home)), 1, len(cases))


def logging(skillway: Skillway, steps: list[Any], folder: Path) -> tuple[Job, Job]:
    import mlflow

    def ours() -> None:
        with skillway.record("q", each_step=False) as run:
            for step in steps:
                run.step(step.tool, step.args, step.output)

    def theirs() -> None:
        with mlflow.start_span("case"):
            for step in steps:
                with mlflow.start_span(step.tool, "TOOL") as span:
                    span.set_inputs(step.args)
                    span.set_outputs(step.output)

    mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
    return Job(ours, 200), Job(theirs, 10)


def _among(size: int, skills: Dispatcher) -> Dispatcher:
    """The other skills are each about a word of their own."""
    (own,) = skills.skills.values()
    words = ["q" + "".join(chr(97 + int(digit)) for digit in str(n)) for n in range(size - 1)]
    return Dispatcher([own, *(replace(own, name=word, story=replace(own.story, about=(word,))) for word in words)])


def pairs(load: Workload) -> Iterator[tuple[str, Job, Job]]:
    workspace, skillway, direct = Workspace(load.home), Skillway(load.home, tools=load.tools), Direct(load)
    skills = dispatcher(workspace.catalog, workspace.settings)
    cases = [each for case in load.cases if (each := Recording(case, workspace.actions)).replay(skills).conclusion]
    last, asked, many = cases[-1], cases[-1].question, cases * (1000 // len(cases))
    assert skillway.highway(asked.text, asked.inputs).conclusion == last.truth
    traced = Job(lambda: skillway.highway(asked.text, asked.inputs), 200)
    replaying = Job(lambda: [outcome(each.replay(skills), each.truths) for each in many], 1, len(many))
    steps = [step for step in last.case.calls() if step.answered][:4]
    ten, thousand = _among(10, skills), _among(1000, skills)
    yield "A four-call Story, traced | LangGraph with SQLite", traced, langgraph(load, last, load.home / "graph.db")
    yield "The same, untraced | LangGraph", Job(lambda: skills.answer(asked, direct), 200), langgraph(load, last, None)
    yield "Replaying and scoring a case | pydantic-evals", replaying, pydantic_evals(load, many)
    yield "Replaying and scoring a case | Inspect", replaying, inspect(load, many[:200])
    yield "Logging a four-call trace | MLflow on SQLite", *logging(skillway, steps, load.home)
    yield (
        "Dispatch among 10 skills | among 1,000",
        Job(lambda: ten.answer(asked, direct), 200),
        Job(lambda: thousand.answer(asked, direct), 200),
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    os.environ.update(
        MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_ENABLE_ASYNC_TRACE_LOGGING="false", LANGSMITH_TRACING="false"
    )
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for make in (lookups, shop):
            print(f"\n{make.__doc__}\n\n| job | peer | Skillway ms | peer ms | times as fast |\n|---|---|---|---|---|")
            for job, *sides in pairs(make(Path(scratch) / make.__name__)):
                ours, theirs = milliseconds(*sides)
                print(f"| {job} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
