"""An agent's token gives no verdict, and nothing that it sends inherits one."""

import json
import re

import pytest

from skill_store import Skillway, SkillwayError
from skill_store.cases.model import Case
from skill_store.importers.importing import store_cases
from skill_store.importers.otlp import Span
from skill_store.importers.receiver import receive_spans
from skill_store.storage.tokens import Tokens
from skillway.sandbox.history import question
from tests.support import END, bytes_under, call, store

RUN = {"id": "r", "steps": [call("df", "100%")], "conclusion": {"cause": "disk_full"}, "answer": "It is full."}
CASE = {"id": "a", "question": "Why is it down?", "runs": [RUN]}
TRACE = "ab" * 16


@pytest.fixture
def doors(workspace, site):
    """A reviewer's client, and a function that posts with the token of an agent named bot."""
    client, token = site(), Tokens(workspace).add("bot", "agent", "tester")
    return client, lambda path, body: client.post(path, json=body, headers={"Authorization": f"Bearer {token}"})


def with_run(**fields):
    return CASE | {"runs": [RUN | fields]}


def span(number, cause):
    reply = {"role": "assistant", "content": json.dumps({"cause": cause})}
    said = {"input.value": "Why is it down?", "gen_ai.output.messages": json.dumps([reply])}
    return Span(TRACE, str(number), "", "agent", END.timestamp() + number, END.timestamp() + number + 1, said)


def test_an_agent_cannot_say_what_is_a_reviewers_to_say(workspace, doors):
    _, post = doors
    claims = [
        CASE | {"expert": {"cause": "x"}},
        CASE | {"also": [{"cause": "x"}]},
        CASE | {"remedy": "Delete it all"},
        CASE | {"labelled_at": "2026-01-01"},
        CASE | {"verdicts": [{"kind": "rating", "value": 5, "run": "r", "author": "ann"}]},
        with_run(verdict="correct"),
        with_run(path="highway", skill="diagnose-host"),
        with_run(id="b/r"),
        with_run(steps=[{"thought": "Go", "approval": {"id": "1", "status": "approved"}}]),
    ]
    assert [post("/api/cases", claim).status_code for claim in claims] == [403] * len(claims)
    assert post("/api/cases", with_run(rating=5, sent_by="ann") | {"merged_into": "b"}).status_code == 200
    assert post("/api/verdicts", {"case": "a", "rating": 5, "remedy": "Delete it all"}).status_code == 403
    case = workspace.store.case("a")
    assert (case.runs[0].sent_by, [each.author for each in case.verdicts], case.remedy) == ("bot", ["bot"], None)
    assert workspace.store.query("SELECT id, cause FROM cases") == [{"id": "a", "cause": None}]
    asked = post("/api/questions", {"question": "Is it up?", "user": "ann"}).json()
    assert workspace.store.case(asked["case"]).runs[0].asked_by == "ann via bot"


def test_a_span_gives_no_verdict(workspace, doors):
    attributes = span(1, "disk_full").attributes | {"success": True, "reward": 1, "gen_ai.evaluation.name": "correct"}
    sent = {"traceId": TRACE, "spanId": "1" * 16, "attributes": attributes | {"gen_ai.evaluation.score.value": 1}}
    assert doors[1]("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [sent]}]}]}).status_code == 200
    case = workspace.store.case(TRACE)
    assert (case.runs[0].conclusion, case.truth, case.verdicts) == ({"cause": "disk_full"}, None, [])


def test_a_judged_case_stays_as_it_was_judged(workspace, doors):
    reviewer, post = doors
    assert post("/api/cases", CASE).status_code == 200
    reviewer.post("/api/verdicts", json={"case": "a", "verdict": "correct"})
    judged = workspace.store.case("a")
    changes = [
        with_run(conclusion={"cause": "dns"}),
        with_run(conclusion=None),
        with_run(answer="It is DNS."),
        with_run(status="failed"),
        with_run(steps=[*RUN["steps"], call("dig", "NXDOMAIN")]),
        CASE | {"runs": [{"steps": [call("dig", "NXDOMAIN")]}]},
        CASE | {"recorded": [call("df", "3%")]},
        CASE | {"inputs": {"host": "other"}},
        CASE | {"attributes": {"ticket": "SUP-1"}},
    ]
    assert [post("/api/cases", change).status_code for change in changes] == [409] * len(changes)
    assert reviewer.post("/api/cases", json=changes[0]).status_code == 409
    assert post("/api/questions", {"question": "And now?", "case": "a"}).status_code == 409
    assert post("/api/cases", CASE).status_code == 200
    assert workspace.store.case("a") == judged and judged.truth == {"cause": "disk_full"}
    post("/api/verdicts", {"case": "a", "rating": 5})
    assert re.search(r"<dt>Expert</dt>.*from (\w+),", reviewer.get("/case?id=a").text)[1] == "tester"


def test_a_verdict_on_a_case_that_changed_while_it_was_read_is_refused(workspace, doors):
    reviewer, post = doors
    post("/api/cases", CASE)
    seen = re.search(r'name="seen" value="(.+?)"', reviewer.get("/case?id=a").text)[1]
    post("/api/cases", with_run(conclusion={"cause": "dns"}))
    assert reviewer.post("/case", data={"case_id": "a", "run": "r", "seen": seen}).status_code == 409
    assert workspace.store.case("a").verdicts == []
    said = {"case": "a", "verdict": "wrong", "rating": 1, "seen": reviewer.get("/api/cases/a").headers["Revision"]}
    assert reviewer.post("/api/verdicts", json=said).status_code == 200
    assert post("/api/cases", with_run(id="again")).status_code == 200
    assert [run.verdict for run in workspace.store.case("a").runs] == ["wrong", None]


def test_an_agent_cannot_rewrite_anothers_run(workspace):
    store(workspace, [with_run(path="highway")])
    changed = Case.model_validate(with_run(conclusion={"cause": "dns"}))
    (problem,) = store_cases(workspace, [("a", changed)], agent="bot").problems
    assert "not sent with this token" in problem.cause


@pytest.mark.parametrize("label", ["judge", "label"])
def test_spans_that_come_after_a_verdict_make_a_case_of_their_own(cli, workspace, label):
    receive_spans(workspace, [span(1, "disk_full")])
    getattr(Skillway(), label)(TRACE, "correct" if label == "judge" else {"cause": "disk_full"})
    receive_spans(workspace, [span(2, "disk_full")])  # it changes nothing
    assert workspace.store.query("SELECT id FROM cases") == [{"id": TRACE}]
    receive_spans(workspace, [span(3, "expired_certificate")])
    judged, later = workspace.store.load([TRACE, f"{TRACE}+later"])
    assert judged.truth == judged.runs[0].conclusion == {"cause": "disk_full"}
    assert (later.runs[0].conclusion, later.verdicts) == ({"cause": "expired_certificate"}, [])
    cli("forget", TRACE)
    assert b"expired_certificate" not in bytes_under(workspace.home)


def test_a_verdict_and_a_later_span_in_one_batch_keep_their_order(workspace):
    receive_spans(workspace, [span(1, "disk_full")])
    Skillway().judge(TRACE, "correct")
    receive_spans(workspace, [span(2, "dns")])
    assert workspace.store.case(TRACE).truth == {"cause": "disk_full"}


def test_a_run_that_has_not_ended_cannot_be_judged(workspace):
    skillway = Skillway()
    with skillway.record("Why is it down?") as run:
        run.step("df", {}, "100%")
        with pytest.raises(SkillwayError, match="has not ended"):
            skillway.judge(run.case, "correct")
        run.conclude({"cause": "dns"})
    assert skillway.case(run.case).truth is None


def test_a_token_claims_only_the_roles_that_it_was_given(cli, shop, site):
    shop.actions_file.write_text(shop.actions_file.read_text().replace("roles: []", "roles: [sre]"))
    client = site()

    def ask(token, role):
        headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
        reply = client.post("/api/questions", json={"question": question(192), "role": role}, headers=headers)
        return reply.json()["path"] if reply.is_success else reply.status_code

    plain, reviewer = cli("tokens", "add", "bot").stdout, cli("tokens", "add", "ann", "--role", "reviewer").stdout
    on_call = cli("tokens", "add", "on-call", "--may-claim", "sre", "--may-claim", "support").stdout
    assert [ask(plain, None), ask(plain, "sre"), ask(reviewer, "sre")] == ["handover", 403, 403]
    assert [ask(on_call, role) for role in ("sre", "support", "admin")] == ["highway", "handover", 403]
    assert ask(None, "sre") == "highway"  # the token that `serve` printed
    assert "sre, support" in cli("tokens", "list").stdout
