"""Scores as Langfuse, OpenTelemetry, OpenInference and benchmarks write them."""

import pytest

from skill_store.importers.formats import Reader
from skill_store.importers.importing import store_cases
from tests.support import write_lines

START = "2026-02-01T00:00:00Z"
OBSERVATIONS = [
    {"id": "agent", "type": "AGENT", "startTime": START},
    {"id": "tool", "type": "TOOL", "name": "df", "output": "100%", "parentObservationId": "agent", "startTime": START},
]
CHAT = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "It is full."}]


def trace(*scores, name="t", **fields):
    return {"id": name, "input": "Why?", "timestamp": START, "observations": OBSERVATIONS, "scores": scores, **fields}


def score(value, name="correctness", source="API", day=1, **fields):
    return {"name": name, "value": value, "source": source, "timestamp": f"2026-02-0{day}T09:00:00Z", **fields}


def category(label, number=0, **fields):
    return score(number, dataType="CATEGORICAL", stringValue=label, **fields)


def runs(tmp_path, *records):
    return [case.runs[0] for _, case in Reader().read([write_lines(tmp_path / "a.jsonl", records)])]


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        ([category("correct")], "correct"),
        ([category("Incorrect", 1)], "wrong"),
        ([category("partially correct", 1)], None),
        ([category(None, 0)], None),
        ([score("pass", dataType="CATEGORICAL")], "correct"),
        ([{"name": "correctness", "value": 0, "string_value": "correct", "data_type": "CATEGORICAL"}], "correct"),
        ([score("yes", dataType="TEXT")], None),
        ([score(1, "user-feedback", dataType="BOOLEAN")], "correct"),
        ([score(0, "user-feedback", dataType="BOOLEAN", stringValue="False")], "wrong"),
        ([score(1, "user_feedback", dataType="NUMERIC")], None),
        ([score(1, "hallucination")], None),
        ([score(1, source="EVAL"), score(0, source="ANNOTATION", day=2)], "wrong"),
        ([score(0, source="ANNOTATION"), score(1, source="EVAL", day=2)], "wrong"),
        ([score(0, source="ANNOTATION", day=2), score(1, source="ANNOTATION")], "wrong"),
        ([score(1, source="EVAL"), category("unsure", source="ANNOTATION")], None),
        ([score(1), score(0, "accuracy")], None),
        ([score(1, observationId="tool")], None),
        ([score(1, subject={"kind": "observation", "id": "tool"})], None),
        ([score(1, observationId="agent", traceId="t")], "correct"),
        ([score(1, sessionId="s", traceId=None)], None),
    ],
)
def test_a_langfuse_score_is_a_verdict_only_where_it_says_so(tmp_path, scores, verdict):
    assert runs(tmp_path, trace(*scores, metadata={"correct": True}))[0].verdict == verdict


@pytest.mark.parametrize(
    ("name", "values", "read"),
    [
        ("user_feedback", [1, 5], [(None, 1), (None, 5)]),
        ("user_feedback", [1, 0], [("correct", None), ("wrong", None)]),
        ("correctness", [1, 4], [(None, None), (None, None)]),
        ("score", [1, 1], [(None, None), (None, None)]),
    ],
)
def test_one_means_what_the_other_scores_of_its_name_show(tmp_path, name, values, read):
    traces = [trace(score(value, name), name=str(n)) for n, value in enumerate(values)]
    logs = [{"id": str(n), "messages": CHAT, name: value} for n, value in enumerate(values)]
    for records in (traces, logs):
        assert [(run.verdict, run.rating) for run in runs(tmp_path, *records)] == read


def test_a_persons_score_keeps_its_author_and_outranks_a_models_from_any_export(workspace, tmp_path):
    by_model, by_person = score(1, source="EVAL", day=3), score(0, source="ANNOTATION", day=2, authorUserId="ann")
    for scores in ([by_model], [by_model, by_person], [by_model]):
        store_cases(workspace, Reader().read([write_lines(tmp_path / "a.jsonl", [trace(*scores)])]))
    case = workspace.store.case("t")
    assert [(each.value, each.source, each.author) for each in case.verdicts] == [
        ("correct", "model", None),
        ("wrong", "person", "ann"),
    ]
    assert (case.runs[0].verdict, case.labelled_at.day) == ("wrong", 2)


def evaluation(**fields):
    return {f"gen_ai.evaluation.{name.replace('_', '.')}": value for name, value in fields.items()}


def annotation(number, label, kind):
    fields = {"name": "correctness", "label": label, "score": 1, "annotator_kind": kind}
    return {f"trace.annotations.{number}.annotation.{name}": value for name, value in fields.items()}


@pytest.mark.parametrize(
    ("on_agent", "on_tool", "verdict"),
    [
        ({"success": True}, {}, None),
        ({}, {"passed": True, "score": 0}, None),
        ({"reward": 1.0}, {}, "correct"),
        (evaluation(name="correctness", score_value=1, score_label="incorrect"), {}, "wrong"),
        ({}, evaluation(name="correctness", score_value=1), None),
        (annotation(0, "correct", "LLM") | annotation(1, "incorrect", "HUMAN"), {}, "wrong"),
    ],
)
def test_only_an_evaluation_of_the_whole_trace_judges_it(tmp_path, on_agent, on_tool, verdict):
    agent = {"trace_id": "t", "span_id": "1", "attributes": {"input.value": "Why?", **on_agent}}
    tool = {"trace_id": "t", "span_id": "2", "parent_id": "1", "attributes": {"gen_ai.tool.name": "df", **on_tool}}
    assert runs(tmp_path, agent, tool)[0].verdict == verdict


def test_a_request_that_succeeded_is_not_thereby_correct(tmp_path):
    logged = {"request": {"messages": CHAT[:1]}, "response": {"choices": [{"message": CHAT[1]}]}, "success": True}
    assert runs(tmp_path, logged)[0].verdict is None
