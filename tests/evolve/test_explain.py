"""Synthetic histories that are broken on purpose: the night names the fault, and its advice mends it."""

from datetime import timedelta

import pytest

from evolve.explain.asked import explain_case
from evolve.funnel import funnel
from evolve.job import evolve, last_nights
from replay.files import replay_row
from skill_store.cases.model import Case
from skill_store.privacy.forget import forget
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.actions import Action, register
from skillway.render.cases import replay_lines
from tests.learning import learn, made
from tests.support import END, call, configure, recording, skill, store, store_confirmed

SERVICES = ("billing", "search", "mailer", "ledger")
LOGGED = {"disk_full": "ERROR no space left on device", "bad_cert": "ERROR handshake failed", "stuck": "WARN backlog"}
CAUSES = list(LOGGED)
STUCK = "state: consumer is blocked"


def opening(cause, rng, line=None):
    service = rng.choice(SERVICES)
    usual = [f"ERROR {rng.randrange(900)} requests were retried", *["INFO cache refreshed"] * rng.randint(1, 9)]
    log = "\n".join([*usual, line or LOGGED[cause]])
    steps = [call("get_log", log, service=service)]
    return {"question": f"{service} is broken", "steps": steps, "object": service}


def sound(cause, rng, time):
    return opening(cause, rng)


def broken(look):
    """The cases of `stuck` show nothing in their log, and `look(case, rng)` adds what does show it."""

    def incident(cause, rng, time):
        case = opening(cause, rng, "INFO cache refreshed" if cause == "stuck" else None)
        if cause == "stuck":
            look(case, rng)
        return case

    return incident


def by_an_id_from_nowhere(case, rng, shows=STUCK):
    case["steps"].append(call("get_queue", shows, queue=f"q-{rng.getrandbits(32):08x}"))


def by_an_id_that_is_an_input(case, rng):
    by_an_id_from_nowhere(case, rng)
    case["inputs"] = case["steps"][-1]["args"]


def in_each_ones_own_way(case, rng):
    words = rng.sample(
        ["ls", "cat", "peek", "-v", "-a", "queue", "jobs", "--all", "| head", "--wide"], rng.randint(2, 6)
    )
    case["steps"].append(call("shell", STUCK, command=f"mq {' '.join(words)}"))


def in_one_way(case, rng):
    case["steps"].append(call("shell", STUCK, command=f"mq peek {case['object']}"))


def far_into_one_line(case, rng):
    case["steps"][0]["output"] += "; INFO cache refreshed" * 200 + "; ERROR consumer is blocked"


def with_errors_alone(case, rng):
    case["steps"] = [{"tool": "get_log", "args": {"service": case["object"]}, "error": "timed out"}]


def with_no_outputs(case, rng):
    del case["steps"][0]["output"]


def blaming_what_no_tool_showed(case, rng):
    in_one_way(case, rng)
    case["object"] = f"rack{rng.getrandbits(24):06x}"


def like_another(cause, rng, time):
    return opening(cause, rng, LOGGED["disk_full"] if cause == "stuck" else None)


def stopped(report):
    return {each.cause: each for each in report.stopped}


@pytest.mark.parametrize(
    ("look", "kind", "said"),
    [
        (by_an_id_from_nowhere, "untraced argument", "get_queue with a value in 'queue'"),
        (lambda *given: by_an_id_from_nowhere(*given, {"depth": 9000}), "untraced argument", "'queue'"),
        (in_each_ones_own_way, "mismatched commands", "different calls"),
        (far_into_one_line, "oversized output", "2,000 characters into one line of get_log's output"),
        (with_errors_alone, "nothing to learn from", "every call failed"),
        (with_no_outputs, "nothing to learn from", "no tool's output was logged"),
        (blaming_what_no_tool_showed, "untraced conclusion", "a value for 'object'"),
        (lambda case, rng: None, "no sign", "get_log"),
    ],
)
def test_each_fault_of_a_history_has_its_own_reason_and_none_is_to_add_cases(workspace, look, kind, said):
    cases = made(broken(look), CAUSES, 36)
    (stuck,) = learn(workspace, cases).stopped
    assert (stuck.cause, stuck.cases, stuck.kind) == ("stuck", 12, kind) and said in stuck.why
    own = {case["id"] for case in cases if case["expert"]["cause"] == "stuck"}
    assert stuck.examples and {each.case for each in stuck.examples} <= own and "more cases" not in stuck.fix


@pytest.mark.parametrize("incident", [sound, broken(in_one_way)])
def test_with_the_fault_mended_as_advised_nothing_is_stopped(workspace, incident):
    assert learn(workspace, made(incident, CAUSES, 36)).stopped == []


def test_an_untraced_argument_is_mended_by_making_it_an_input(workspace):
    def incident(cause, rng, time):
        return {"inputs": {"queue": f"q-{rng.random()}"}} | broken(by_an_id_that_is_an_input)(cause, rng, time)

    assert learn(workspace, made(incident, CAUSES, 36)).stopped == []


def test_a_sign_that_lies_past_where_a_tool_cuts_its_output_off_is_not_called_absent(workspace):
    cases = made(broken(lambda case, rng: None), CAUSES, 36)
    for case in cases:
        case["runs"][0]["steps"][0]["output"] += "\n... 4000 more lines truncated"
    (stuck,) = learn(workspace, cases).stopped
    assert stuck.kind == "oversized output" and "the output of get_log was cut off" in stuck.why


def test_two_causes_that_show_the_same_are_told_of_each_other(workspace):
    found = stopped(learn(workspace, made(like_another, CAUSES, 36)))
    assert {cause: each.kind for cause, each in found.items()} == {"stuck": "no check", "disk_full": "no check"}
    assert "those of disk_full" in found["stuck"].why and "no space left" in found["stuck"].examples[0].shows


def test_a_rare_cause_needs_cases_and_a_copy_is_none(workspace):
    (rare,) = made(sound, ["stuck"], 1, first=100)
    (stuck,) = learn(workspace, [*made(sound, CAUSES[:2], 24), rare, rare | {"id": "again"}]).stopped
    assert (stuck.kind, stuck.cases) == ("too few cases", 2) and "1 more are copies" in stuck.why


def test_a_history_of_one_cause_needs_other_causes_and_not_more_of_its_own(workspace):
    (only,) = learn(workspace, made(sound, ["disk_full"], 20)).stopped
    assert only.kind == "no contrast" and "another cause" in only.fix


def test_the_cases_that_contradict_a_rule_are_named_and_the_rest_of_a_failed_draft_points_to_them(workspace):
    cases = made(sound, CAUSES, 45)
    for case in (cases[-1], cases[-4]):
        case["expert"]["cause"] = "slow_consumer"
    found = stopped(learn(workspace, cases))
    assert (found["stuck"].kind, found["disk_full"].kind) == ("disagreeing cases", "draft failed")
    assert {each.case for each in found["stuck"].examples} == {"C-41", "C-44"}
    assert found["disk_full"].examples[0].case == "C-44"


def test_a_check_that_few_cases_recorded_is_named(workspace):
    cases = made(like_another, CAUSES, 48)
    for number, case in enumerate(cases):
        cause, service = case["expert"].values()
        if cause == "stuck" and number < 15:
            case["runs"][0]["steps"].append(call("get_queue", "ERROR consumer is stuck", service=service))
    stuck = stopped(learn(workspace, cases))["stuck"]
    assert stuck.kind == "check not recorded" and "get_queue" in stuck.why


def test_an_unconfirmed_tool_and_then_an_approval_are_named_with_the_commands_that_settle_them(cli, workspace):
    store(workspace, made(sound, CAUSES, 36))
    workspace = configure(workspace, gate={"hold_merges": True})
    assert {each.kind for each in evolve(workspace, END).stopped} == {"unconfirmed tool"}
    cli("tools", "confirm", "--proposed")
    held = evolve(workspace, END).stopped
    assert {each.kind for each in held} == {"awaits approval"} and "skills approve diagnose-service" in held[0].fix
    workspace.catalog.approve("diagnose-service", None, "tester")
    assert (evolve(workspace, END).stopped, funnel(workspace).command) == ([], "skillway ask QUESTION")


def test_a_read_that_is_taken_for_a_fix_is_named(workspace):
    register(workspace.actions_file, [Action(tool="shell", effect="write")])
    store_confirmed(workspace, made(broken(in_one_way), CAUSES, 36))
    (stuck,) = evolve(workspace, END).stopped
    assert stuck.kind == "taken for a fix" and "mq peek" in stuck.examples[0].shows


def test_low_confidence_says_how_many_cases_would_do_and_offers_a_lower_bar_that_has_cost_nothing(workspace):
    store_confirmed(workspace, made(sound, CAUSES, 36))
    low = evolve(configure(workspace, highway={"min_confidence": 0.97}), END).stopped[0]
    assert low.kind == "low confidence" and "about 6 more" in low.fix and "36 right and 0 wrong" in low.fix


@pytest.fixture
def partly(workspace):
    """After a night that learned two of three causes."""
    store_confirmed(workspace, made(broken(by_an_id_from_nowhere), CAUSES, 36))
    evolve(workspace, END)
    return workspace


def test_the_funnel_and_explain_give_the_nights_reason(cli, partly):
    assert funnel(partly).command == "skillway explain stuck"
    said = cli("explain", "stuck").stdout
    assert all(part in said for part in ("no working branch", "(untraced argument)", "C-35: get_queue(", "`inputs`"))
    told = cli("explain", "C-35", "--json").json
    assert (told["outcome"], told["stopped"][0]["kind"]) == ("declined", "untraced argument")
    told = cli("explain", "disk_full", "--json").json
    assert (told["working"], told["outcomes"], told["stopped"]) == (True, {"agree": 12}, None)
    assert "Did you mean 'stuck'?" in cli("explain", "stuk", status=1).stderr


def test_what_a_reason_quotes_of_a_case_goes_when_the_case_is_forgotten(partly):
    queue = partly.store.case("C-35").runs[0].steps[-1].args["queue"]
    assert queue in last_nights(partly)[0].model_dump_json()
    forget(partly, ["C-35"], "tester")
    assert queue not in last_nights(partly)[0].model_dump_json()


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"runs": [{"steps": [call("get_log", "INFO fine", service="billing")]}]}, "its sign is absent: `log"),
        ({"runs": []}, 'get_log(service="billing") was not recorded'),
        ({"question": "It is broken"}, "needs service"),
        ({"question": "Who owns billing?"}, "reports no problem"),
        ({"expert": {"cause": "disk_full", "object": "search"}}, "found, but as disk_full, billing"),
    ],
)
def test_a_case_that_a_working_branch_misses_says_why(partly, changes, why):
    run = {"steps": [call("get_log", LOGGED["disk_full"], service="billing")]}
    case = {"id": "new", "time": END + timedelta(1), "question": "billing is broken", "runs": [run]}
    told = explain_case(partly, Case.model_validate(case | {"expert": {"cause": "disk_full"}} | changes))
    assert why in told.missed["disk_full"]


def test_a_case_with_no_verdict_or_one_in_prose_is_told_how_to_teach(partly):
    told = (explain_case(partly, Case(id="a b", question="q", expert=said)) for said in (None, "it was the disk"))
    assert [each.cannot_teach.split("`")[1] for each in told] == ["skillway label 'a b'", "skillway causes list"]


def test_replay_says_what_was_ruled_out_in_plain_words():
    story = """
needs: [host]
steps:
  - disk: {read: disk, args: {host: $host}}
  - {if: disk.slow, check: disk.free < 5, find: {cause: disk_full}}
"""
    case = recording(call("disk", {"slow": True, "free": 80}, host="a"), inputs={"host": "a"})
    skills = Dispatcher([skill(story)])
    for said in ("\n".join(replay_lines(case.case, case.replay(skills))), replay_row(case, skills)["reason"]):
        assert "Ruled out disk_full: `disk.free` is at least 5" in said and "<" not in said
