from skill_store.privacy.forget import forget
from skillway.metrics import Metrics
from tests.support import store


def test_the_days_agreement_is_the_one_that_replay_uses(workspace):
    def case(name, said, expert=None, **run):
        runs = [{"path": "highway", "conclusion": {"cause": "full", **said}, **run}]
        return {"id": name, "question": "q", "time": "2026-02-20T09:00:00Z", "runs": runs, "expert": expert}

    cases = [
        case("a number and its text", {"object": "7"}, {"cause": "full", "object": 7}),
        case("more than the expert gave", {"object": "a"}, {"cause": "full"}),
        case("judged correct", {}, verdict="correct"),
        case("less than the expert gave", {}, {"cause": "full", "object": "a"}),
        case("judged wrong", {}, verdict="wrong"),
        case("not judged", {}),
    ]
    store(workspace, cases)
    assert [(day["cases"], day["agreement"]) for day in Metrics(workspace).days] == [(6, 0.6)]


def test_a_counter_does_not_fall_when_cases_are_forgotten(workspace):
    def add(*names, path="highway"):
        store(workspace, [{"id": name, "question": name, "runs": [{"path": path}]} for name in names])

    def runs():
        (family,) = (family for family in Metrics(workspace).collect() if family.name == "skillway_runs")
        return {sample.labels["route"]: sample.value for sample in family.samples}

    add("a", "b")
    add("c", path="atv")
    assert runs() == {"highway": 2, "atv": 1}
    forget(workspace, ["a", "c"], "tester")
    assert runs() == {"highway": 2, "atv": 1}
    add("d")
    add("e", path="atv")
    assert runs() == runs() == {"highway": 3, "atv": 2}
