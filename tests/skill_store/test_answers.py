"""What the asker is told: findings with their records, what was ruled out, and solved cases that showed the same."""

from dataclasses import replace
from datetime import timedelta

import pytest

from replay.files import replay_row
from skill_store import Skillway
from skill_store.catalog.version import GateReport, Version
from skill_store.live.responder import Responder
from skill_store.live.result import Result
from skill_store.storage.alerts import Alerts
from skill_store.story.dispatch import GUESSING_CALLS, Dispatcher
from skill_store.story.expressions import parse
from skill_store.story.question import Question, inputs_for
from skill_store.story.record import Record, confidence
from skill_store.story.shortlist import Shortlist
from skill_store.story.skill import as_proved
from skill_store.text.times import now, stamp
from skill_store.tools.functions import Functions
from skillway.render.results import result_lines
from tests.support import END, call, recording, skill, store

STORY = """
needs: [service]
known: {service: [cart, search]}
steps:
  - log: {read: log, args: {service: $service}}
  - pool: {read: pool, args: {service: $service}}
  - locks: {read: locks}
  - if: says(recent(log), "too many connections")
    check: pool.open >= pool.limit
    find: {cause: leak, object: $service}
  - if: says(recent(log), "lock timeout")
    check: says(locks, service + "_state")
    find: {cause: held_lock, object: $service}
  - stop: if found
  - if: size(unusual(recent(log), ["ok"])) == 0
    find: {cause: false_alarm, object: $service}
  - hand_over: nothing known
"""
COUNTS = {"leak": (18, 1), "held_lock": (9, 0), "false_alarm": (7, 0)}


def proved(story=STORY, name="example", counts=COUNTS):
    draft = skill(story, name)
    causes = {branch.key: branch.conclude.fields["cause"] for branch in draft.story.branches.values()}
    records = {key: Record(*counts[c], confidence(*counts[c])) for key, c in causes.items() if c in counts}
    return replace(draft, records=records)


def version(one, status="active", **report):
    gate = GateReport(verdict="pass", reasons=[], cases=0, outcomes={}, agreement=None, interval=(0, 1), **report)
    fields = {"parent": None, "author": "night", "by_person": False, "time": stamp(END), "gate": gate}
    return Version(name=one.name, digest=one.digest, status=status, **fields)


def dated(*lines, at=None):
    return "\n".join(f"{stamp(at or now())} {line}" for line in lines)


def asking(*lines, open_now=5):
    def log(service: str):
        if service not in ("cart", "search", "mailer"):
            raise FileNotFoundError(service)
        return dated(*lines)

    def pool(service: str):
        if open_now is None:
            raise TimeoutError("no reply")
        return {"open": open_now, "limit": 5}

    def locks():
        return [{"pid": 7, "query": "select 1"}, {"pid": 41, "query": "update cart_state"}]

    skillway = Skillway(tools=[log, pool, locks])
    skillway.allow([log, pool, locks], effect="read")
    return skillway


@pytest.fixture
def active(workspace):
    workspace.catalog.merge(one := proved(), version(one))
    return workspace


def test_each_finding_has_its_own_counts_and_evidence(active):
    result = asking("too many connections", "lock timeout").highway("cart is down")
    assert (result.agree, result.disagree) == (18, 1)
    assert [(each.conclusion["cause"], each.agree, each.disagree) for each in result.findings] == [
        ("leak", 18, 1),
        ("held_lock", 9, 0),
    ]
    assert 'Check: locks: {"pid": 41, "query": "update cart_state"}' in result.findings[1].evidence
    assert "  Confidence 0.92: of unseen cases, 18 agree, 1 disagree" in result_lines(result)


def test_a_replay_row_has_the_counts():
    steps = call("log", dated("too many connections", at=END), service="cart")
    case = recording(steps, call("pool", {"open": 5, "limit": 5}, service="cart"), question="cart is down")
    row = replay_row(case, Dispatcher([proved()]))
    assert (row["confidence"], row["agree"], row["disagree"]) == (confidence(18, 1), 18, 1)


def test_an_all_clear_shows_what_was_looked_through(active):
    result = asking("ok", "ok").highway("cart is down")
    assert result.evidence == ["the last 15 minutes of log: 2 events, and nothing unusual"]


def test_a_hand_over_says_in_words_what_was_ruled_out_and_its_trace_keeps_that(active):
    skillway = asking("too many connections", open_now=2)
    result = skillway.highway("cart is down")
    assert list(result_lines(result))[:3] == [
        "Handed to a person: nothing known",
        "Ruled out leak (cart): `pool.open` is under `pool.limit`",
        "No sign of held_lock",
    ]
    assert "Check: pool.open = 2" in result.evidence
    assert "Ruled out leak (cart)" in skillway.case(result.case).runs[0].answer


def test_a_check_that_failed_rules_nothing_out(active):
    result = asking("too many connections", open_now=None).highway("cart is down")
    (note,) = result.left_open
    assert (result.ruled_out, note.startswith("leak (cart) could not be checked")) == ([], True)


def test_an_unproved_finding_is_only_a_lead(workspace):
    workspace.catalog.merge(one := proved(counts={"leak": (18, 1)}), version(one))
    result = asking("lock timeout").highway("cart is down")
    assert result.conclusion is None
    assert result.left_open == ["perhaps held_lock (cart), but its branch may not answer yet (0 agree, 0 disagree)"]


def solved(number, question, cause, line):
    time = END - timedelta(hours=number)
    old = dated("ERROR certificate has expired", at=time - timedelta(days=1))
    output = f"{old}\n{dated('WARN the flag is deprecated', f'ERROR req=a{number}f3 {line}', at=time)}"
    runs = [{"steps": [call("tail", output, service="search")]}]
    return {"id": f"S-{number}", "time": time, "question": question, "runs": runs, "expert": {"cause": cause}}


@pytest.fixture
def history(active):
    store(active, [solved(n, "cart is down", "disk_full", "no space left on device") for n in range(6)])
    store(active, [solved(n, "页面打不开", "dns", "cannot resolve upstream host") for n in range(6, 9)])


def test_similar_cases_showed_the_same_however_they_were_worded(history):
    result = asking("WARN the flag is deprecated", "ERROR req=99ab1 cannot resolve upstream host").highway(
        "cart is down"
    )
    assert [each["conclusion"]["cause"] for each in result.similar] == ["dns"] * 3
    assert result.similar[0]["evidence"].endswith("cannot resolve upstream host")


def test_a_routine_warning_or_an_old_line_makes_no_case_similar(history):
    result = asking("WARN the flag is deprecated", "ERROR certificate has expired").highway("cart is down")
    assert result.similar == []
    assert [line.partition(" ")[2] for line in result.abnormal] == ["ERROR certificate has expired"]


def test_wrong_guesses_at_the_subject_lead_to_a_question_and_no_alert(active):
    result = asking("ok").highway("payments gateway frobnicator down")
    assert (len(result.steps), result.needs, Alerts(active).listed(False)) == (3, ["service"], [])


def failing(kind, workspace, count):
    def probe(n: int):
        raise TimeoutError("no reply")

    for n in range(count):
        story = f"steps:\n- out: {{{kind}: probe, args: {{n: {n}}}}}\n- if: out.bad\n  find: {{cause: leak}}"
        workspace.catalog.merge(one := proved(story, f"s{n}"), version(one))
    skillway = Skillway(tools=[probe])
    skillway.allow([probe], effect="read")
    return skillway.highway("It is down")


def test_lazy_reads_that_fail_trip_no_limit(workspace):
    assert (len(failing("read", workspace, 5).steps), Alerts(workspace).listed(False)) == (5, [])


def test_calls_that_fail_still_do(workspace):
    assert "3 failures in a row" in failing("call", workspace, 5).answer


def many(count):
    story = "needs: [s]\nknown: {s: [svc-N]}\nsteps:\n- out: {read: tN, args: {s: $s}}\n- {if: out, find: {cause: c}}"
    return [skill(story.replace("N", str(n)), f"s{n}") for n in range(count)]


def test_guessing_is_bounded_however_many_skills_could_guess():
    answer = recording(question="payments gateway frobnicator down").replay(Dispatcher(many(40)))
    assert len(answer.calls) == GUESSING_CALLS


@pytest.mark.parametrize(
    ("text", "inputs", "later", "count"),
    [
        ("SVC-7 is down", {}, (), 1),
        ("It is down", {}, ("svc-3",), 1),
        ("Down", {"s": "x"}, (), 10),
        ("Down", {}, (), 0),
    ],
)
def test_the_shortlist_has_just_the_skills_whose_subject_is_named(text, inputs, later, count):
    skills, question = many(10), Question(text, inputs, END, later)
    fitting = [each.name for each in skills if inputs_for(each.story, question)]
    assert (Shortlist(skills).names_for(question), len(fitting)) == (fitting, count)


def test_a_waiting_draft_that_fits_makes_its_reads_before_those_that_guess(workspace):
    for n in range(8):
        other = proved(STORY.replace("cart, search", "mailer").replace("$service}}", f"'x{n}$service'}}}}"), f"a{n}")
        workspace.catalog.propose(other, version(other, "waiting", missing={"log": 1}))
    workspace.catalog.propose(draft := proved(), version(draft, "waiting", missing={"pool": 1}))
    skillway = asking("too many connections")
    result, aside = skillway.highway("cart gateway frobnicator down"), skillway.highway("Who owns cart?")
    skillway.close()
    assert [step.tool for step in skillway.case(result.case).recorded] == ["log", "pool"]
    assert skillway.case(aside.case).recorded == []


def test_an_exported_skill_does_not_conclude_past_an_unproved_finding():
    story = STORY.replace('["ok"]', '["ok", "too many connections"]')
    mine = proved(story, counts={"held_lock": (9, 0), "false_alarm": (7, 0)})
    log = call("log", dated("too many connections", at=END), service="cart")
    case = recording(log, call("pool", {"open": 5, "limit": 5}, service="cart"), question="cart is down")
    exported = as_proved(mine, 0.75)
    assert [case.replay(Dispatcher([each])).conclusion for each in (mine, exported)] == [None, None]
    assert "cause: leak" not in exported.text and "**leak**" not in exported.text


def test_the_review_page_shows_subjects_counts_and_why_a_branch_hands_over(workspace, site):
    one = proved(counts={"leak": (18, 1), "false_alarm": (7, 0)})
    (key,) = {branch.key for branch in one.story.branches.values()} - one.records.keys()
    workspace.catalog.merge(one, version(one, unproved=["held_lock"], why_unproved={key: "it agrees on 1 of 3"}))
    page = site().get("/skills/example").text
    for shown in ("<code>cart</code>, <code>search</code>", "1 disagree</span> · confidence 0.92", "Stop here if"):
        assert shown in page
    assert "<li>held_lock: it agrees on 1 of 3</li>" in page and "Hands over: it agrees on 1 of 3" in page


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ('size(unusual(log, ["ok"])) == 0', "every event in `log` is routine (it says one of `ok`)"),
        ('size(unusual(log, ["ok"])) > 0', "some event in `log` is not routine"),
        ('says(locks, "db." + service + "_state")', "`locks` says `db.<service>_state`"),
        ("a + b > 1", "`a` plus `b` is over 1"),
    ],
)
def test_conditions_in_words(condition, words):
    assert parse(condition).words == words


def test_a_skill_that_could_read_nothing_does_not_say_that_nothing_fits(active):
    result = asking("ok").highway("It is down", {"service": "gone"})
    assert result.answer.startswith('example could not look: log(service="gone") failed')
    assert (result.no_sign_of, result.left_open) == ([], ["held_lock, leak could not be looked for"])


@pytest.mark.parametrize(("about", "path"), [("", "atv"), ("about: [slow]", "handover")])
def test_only_a_skill_that_is_about_the_question_asks_for_its_input_before_atv(workspace, about, path):
    workspace.catalog.merge(one := proved(about + STORY), version(one))
    responder = Responder(workspace, fallback=lambda *_: Result("atv", answer="Found it."))
    result = responder.ask(responder.open("It is slow", None, Functions([])))
    assert (result.path, result.needs) == (path, ["service"] if about else [])


def test_a_short_turn_is_not_taken_for_a_users_name(workspace):
    skillway = Skillway()
    with skillway.record("It is down") as run:
        run.user("网关异常")
        run.user("I am ann@example.org")
    short, personal = skillway.case(run.case).turns()
    assert (short, "ann@" in personal) == ("网关异常", False)
