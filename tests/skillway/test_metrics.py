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
