"""Lazy reads, a look at every row, signs and checks, and several findings from one case."""

from dataclasses import replace

import pytest

from replay.files import replay_row
from skill_store import Skillway
from skill_store.errors import SkillwayError
from skill_store.story.dispatch import Dispatcher
from skill_store.story.evidence import evidence, marks
from skill_store.story.skill import Record, as_proved, parse_skill, write_skill
from skill_store.tools.actions import Action, Actions
from skill_store.tools.calls import Call
from skillway.render.results import result_lines
from tests.support import AS_OF, call, hosts, recording, skill, skill_text, store

SERVICE = """
needs: [service]
steps:
  - log: {read: log, args: {service: $service}, or: [
      {read: shell, args: {command: 'tail ${service}.log'}}]}
  - role: {read: role_of, args: {service: $service}}
  - sessions: {read: sessions, args: {role: $role.name}}
  - disk: {read: disk}
  - if: says(recent(log, duration("5m")), "too many connections")
    check: field(sessions, "count") >= role.limit
    find: {cause: connection_leak, object: $service}
  - if: says(log, "no space")
    check: number(disk.free) < number("1Gi")
    find: {cause: disk_full, object: db}
  - hand_over: nothing known
"""
LEAK, FULL = {"cause": "connection_leak", "object": "cart"}, {"cause": "disk_full", "object": "db"}
CONNECTIONS, SPACE = "2026-02-28T23:58:00Z too many connections", "2026-02-28T23:59:00Z no space"
ROLE = call("role_of", {"name": "app", "limit": 5}, service="cart")
SESSIONS, DISK = call("sessions", [{"count": 5}], role="app"), call("disk", {"free": "20Mi"})


def log(*lines):
    return call("log", "\n".join(lines), service="cart")


def case(*steps, **fields):
    return recording(*steps, inputs={"service": "cart"}, **fields)


def answer(story, *steps, **fields):
    return case(*steps, **fields).replay(Dispatcher([skill(story)]))


def proving(one, *causes):
    branches = one.story.branches.values()
    return replace(
        one, records={b.key: Record(confidence=0.9) for b in branches if b.conclude.fields["cause"] in causes}
    )


def test_a_read_is_made_only_when_an_expression_needs_it():
    said = answer(SERVICE, log(SPACE), ROLE, SESSIONS, DISK)
    assert evidence(said.attempt) == [f"Sign: log: {SPACE}", 'Check: disk.free = "20Mi"']
    assert ([each.tool for each in said.calls], said.conclusion, said.also) == (["log", "disk"], FULL, [])
    assert [(each.tool, test(SPACE)) for each, test in marks(said.attempt)] == [("log", True), ("disk", False)]


def test_every_finding_is_reported():
    row = replay_row(case(log(CONNECTIONS, SPACE), ROLE, SESSIONS, DISK), Dispatcher([skill(SERVICE)]))
    assert (row["conclusion"], row["also"]) == (LEAK, [FULL])
    assert [each["tool"] for each in row["calls"]] == ["log", "role_of", "sessions", "disk"]


def test_a_check_that_nobody_made_is_noted_and_the_story_goes_on():
    attempt = answer(SERVICE, log(CONNECTIONS, SPACE), ROLE, DISK).attempt
    assert (attempt.end, [each.conclusion for each in attempt.findings]) == ("concluded", [FULL])
    assert [(look.sign, look.check, look.missing) for look in attempt.looks] == [
        ("true", "unknown", Call("sessions", {"role": "app"})),
        ("true", "true", None),
    ]


def test_a_hand_over_says_what_was_ruled_out():
    said = answer(SERVICE, log(SPACE), call("disk", {"free": "8Gi"}))
    assert said.reason == 'nothing known; disk_full was ruled out: number(disk.free) < number("1Gi") does not hold'
    assert [(look.sign, look.check) for look in said.attempt.looks] == [("false", "not reached"), ("true", "false")]
    assert evidence(said.attempt) == [f"Sign: log: {SPACE}", 'Check: disk.free = "8Gi"']


def test_an_if_that_concludes_stops_at_what_is_unknown():
    attempt = answer(SERVICE.replace("find:", "conclude:"), log(CONNECTIONS, SPACE), ROLE, DISK).attempt
    assert (attempt.end, attempt.findings, attempt.missing.tool) == ("unrecorded", [], "sessions")


def test_nothing_is_concluded_by_elimination_of_what_was_not_checked():
    story = SERVICE.replace("hand_over: nothing known", "conclude: {cause: fine}")
    assert answer(story, log("2026-02-28T23:59:00Z ok")).conclusion == {"cause": "fine"}
    assert answer(story, log(SPACE)).reason.startswith("perhaps fine, but not all else could be checked")


def test_replay_takes_the_equivalent_call_that_was_recorded():
    said = answer(SERVICE, call("shell", SPACE, command="tail cart.log"), DISK)
    assert (said.conclusion, said.calls[0].tool) == (FULL, "shell")


def test_an_alternative_makes_its_own_reads_only_where_the_first_call_is_unrecorded():
    story = """
steps:
  - id: {read: id}
  - out: {read: first, or: [{read: second, args: {id: $id}}]}
  - if: out.bad
    find: {cause: bad}
"""
    second = call("id", 7), call("second", {"bad": True}, id=7)
    assert [each.tool for each in answer(story, call("first", {"bad": True}), *second).calls] == ["first"]
    assert answer(story, *second).conclusion == {"cause": "bad"}


@pytest.mark.parametrize("effect", ["write", "unknown"])
def test_a_read_that_is_not_confirmed_is_refused_when_it_is_parsed(effect):
    with pytest.raises(SkillwayError, match=":8: this call of wipe is not confirmed as a read"):
        parse_skill(
            skill_text("steps:\n- out: {read: wipe}\n- assert: out.ok"),
            actions=Actions([Action(tool="wipe", effect=effect)]),
        )


def test_a_read_that_writes_is_never_made():
    story = "steps:\n- out: {read: wipe}\n- if: out.ok\n  find: {cause: c}"
    said = answer(story, call("wipe", {"ok": True}), actions=Actions([Action(tool="wipe", effect="write")]))
    assert (said.calls, said.conclusion) == ([], None)


JOBS = """
trigger:
  - jobs: {read: jobs}
  - any_of: jobs
    where: row.state != "ok"
steps:
  - job: {each_of: jobs, where: row.state != "ok", at_most: 5}
    then:
      - detail: {read: detail, args: {name: $job.name}}
      - assert: detail.owner == "us"
      - if: detail.exit == 1
        hand_over: its own fault
      - if: detail.exit == 137
        conclude: {cause: killed, object: $job.name}
      - find: {cause: other, object: $job.name}
  - hand_over: no job is ours
"""


def test_each_row_is_looked_at_up_to_the_bound_and_ends_by_itself():
    rows = [{"name": "z"}, *({"name": name, "state": "ok" if name == "a" else "failed"} for name in "abcdefgh")]
    details = {"c": ("them", 137), "d": ("us", 1), "e": ("us", 137), "f": ("us", 2), "g": ("us", 137)}
    steps = [call("detail", {"owner": owner, "exit": code}, name=name) for name, (owner, code) in details.items()]
    said = answer(JOBS, call("jobs", rows), *steps)
    assert [said.conclusion, *said.also] == [{"cause": "killed", "object": "e"}, {"cause": "other", "object": "f"}]
    assert [each.args.get("name") for each in said.calls] == [None, *"bcdef"]
    (left_out,) = said.attempt.left_out
    assert (left_out.past_bound, left_out.unknown) == (rows[-2:], rows[:1])
    assert [(look.row["name"], look.sign) for look in said.attempt.looks if look.missing] == [("b", "unknown")] * 2
    assert evidence(said.attempt)[:3] == [
        'job: {"name": "e", "state": "failed"}',
        'detail.owner = "us"',
        "detail.exit = 137",
    ]


@pytest.mark.parametrize(("steps", "end"), [([call("jobs", [{"state": "ok"}])], "not mine"), ([], "unchecked")])
def test_a_trigger_with_any_of(steps, end):
    assert answer(JOBS, *steps).attempts["example"].end == end


def test_equal_findings_count_once_and_the_proved_branch_answers():
    one = skill("steps:\n- out: {read: look}\n- if: out.a\n  find: {cause: c}\n- if: out.b\n  find: {cause: c}")
    second = list(one.story.branches.values())[1]
    said = case(call("look", {"a": True, "b": True})).replay(
        Dispatcher([replace(one, records={second.key: Record.vouched_for()})])
    )
    assert (len(said.attempt.findings), said.conclusion, said.also) == (1, {"cause": "c"}, [])


def test_each_finding_is_kept_or_dropped_by_its_own_record():
    both = case(log(CONNECTIONS, SPACE), ROLE, SESSIONS, DISK)
    said = both.replay(Dispatcher([proving(skill(SERVICE), "disk_full")]))
    assert (said.conclusion, said.also) == (FULL, [])


@pytest.mark.parametrize(("cause", "about", "found"), [("y", "b", 2), ("y", "a", 0), ("x", "a", 1)])
def test_two_skills_are_rivals_only_over_one_object(cause, about, found):
    story = "steps:\n- out: {{read: look}}\n- if: out.{}\n  find: {{cause: {}, object: {}}}".format
    skills = [skill(story("p", "x", "a"), "one"), skill(story("q", cause, about), "two")]
    said = case(call("look", {"p": True, "q": True})).replay(Dispatcher(skills))
    assert (len(said.kept), said.reason) == (found, "" if found else "one and two conclude differently")


def keys(story):
    return {branch.key for branch in skill(story).story.branches.values()}


def test_a_key_depends_on_the_logic_alone():
    lines = SERVICE.strip().splitlines()
    reordered = "\n".join([*lines[:2], lines[6], *lines[2:6], *lines[10:13], *lines[7:10]])
    renamed = SERVICE.replace("- role:", "- who:").replace("role.", "who.")
    assert keys(SERVICE) == keys(reordered) == keys(renamed) == keys(SERVICE.replace("tail", "cat"))
    assert keys(JOBS) == keys(JOBS.replace("at_most: 5", "at_most: 9").replace("job.", "j.").replace("- job:", "- j:"))
    loop = "steps:\n- out: {{read: look}}\n- if: out.exists({0}, {0}{1}>1)\n  find: {{cause: c}}".format
    assert keys(loop("n", "")) == keys(loop("each", " "))
    for old, new in [("1Gi", "2Gi"), ("read: role_of", "read: roles"), ("object: db", "object: disk")]:
        assert len(keys(SERVICE) & keys(SERVICE.replace(old, new))) == 1


@pytest.mark.parametrize("story", [SERVICE, JOBS, SERVICE.replace("read:", "call:")])
def test_a_story_is_written_as_it_was_read(story):
    assert write_skill("again", "d", skill(story).story).story == skill(story).story


def test_a_branch_is_one_line_of_words_and_three_of_yaml():
    text = write_skill("db", "d", skill(SERVICE).story).text
    assert (
        "- **connection_leak** (`<service>`): the last 5 minutes of `log` say `too many connections`. "
        "Check: `count` in `sessions` is at least `role.limit`.\n"
    ) in text
    assert SERVICE.lstrip() in text


def test_25_branches_with_two_ways_to_read_each_fit_in_200_lines():
    branch = """
  - r{0}: {{read: sql, args: {{query: "select n from t{0} where name = '$service'"}},
      or: [{{read: shell, args: {{command: c{0}}}}}]}}
  - if: says(recent(log), "fault {0}")
    check: field(r{0}, "n") > 0
    find: {{cause: fault_{0}, object: $service}}"""
    story = skill("needs: [service]\nsteps:\n  - log: {read: log}" + "".join(map(branch.format, range(25)))).story
    assert write_skill("many", "d", story).text.count("\n") < 200


@pytest.mark.parametrize("in_rows", [False, True])
def test_an_unproved_branch_stops_a_published_story_only_where_its_finding_would_have(in_rows):
    leak = "{if: 'sessions.count >= 5', find: {cause: connection_leak}}"
    mine = skill(f"""
steps:
  - sessions: {{read: sessions}}
  - disk: {{read: disk}}
  - {"{row_: {each_of: '[1]'}, then: [" + leak + "]}" if in_rows else leak}
  - stop: if found
  - {{if: disk.free < 1, find: {{cause: disk_full}}}}
""")
    published, full = Dispatcher([as_proved(proving(mine, "disk_full"), 0.8)]), call("disk", {"free": 0})
    assert case(full).replay(published).conclusion == {"cause": "disk_full"}
    suspected = case(call("sessions", {"count": 9}), full).replay(published)
    assert not suspected.conclusion and suspected.reason.startswith("perhaps connection_leak, but this branch is")


def test_an_unproved_branch_is_published_as_a_hand_over():
    mine = parse_skill(skill_text(SERVICE).replace("```yaml", "It is always a connection_leak.\n\n```yaml"))
    assert as_proved(proving(mine, "connection_leak", "disk_full"), 0.8).text == mine.text
    assert not as_proved(proving(mine, "connection_leak", "disk_full"), 0.95).story.branches
    published = as_proved(proving(mine, "disk_full"), 0.8)
    assert ["unproved" in line for line in published.text.splitlines() if "connection_leak" in line] == [True, True]
    assert case(log(CONNECTIONS, SPACE), ROLE, SESSIONS, DISK).replay(Dispatcher([published])).conclusion == FULL


@pytest.mark.parametrize(
    ("steps", "fix"),
    [
        ("- r: {each_of: '[1]'}", "add `then:`"),
        ("- r: {each_of: '[1]', at_most: 0}\n  find: {cause: c}", "a whole number of rows"),
        (
            "- r: {each_of: '[1]', at_most: 20}\n  then:\n  - s: {each_of: '[1]', at_most: 20}\n    find: {cause: c}",
            "200 rows in all",
        ),
        ("- r: {each_of: '[1]'}\n  find: {cause: c}\n- assert: r > 0", "'r' is not an input"),
        ("- r: {read: a, or: [{call: b}]}", "`or` takes a list of calls"),
        ("- if: 'true'\n  check: size('a')\n  find: {cause: c}", "never true or false"),
        ("- find: {object: a}", "needs a cause"),
        (
            "- r0: {read: a}\n" + "".join(f"- r{n + 1}: {{read: a, args: {{x: $r{n}}}}}\n" for n in range(12)),
            "at most 12 reads",
        ),
        ("  " + "[{if: 'true', then: " * 41 + "[hand_over: x]" + "}]" * 41, "nest"),
        (f"- assert: {'(' * 60}true{')' * 60}", "nest 50 deep"),
        (f"- assert: 1{' + 1' * 2000} > 0", "nest 50 deep"),
        (f"- assert: size('{'a' * 100_000}') > 0", "100000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_or_an_excess_is_named(steps, fix):
    with pytest.raises(SkillwayError, match=fix):
        skill(f"steps:\n{steps}")


OPTIONAL = [
    """{if: 'differ(x, "owner", "name")', conclude: {cause: a}}""",
    """{if: 'x.up && "late" in values(x, "events.kind")', conclude: {cause: a}}""",
    """{if: '!x.up || items(x, "events").exists(event, event.late)', hand_over: perhaps a}""",
    """{event: {one_of: 'items(x, "events")'}, conclude: {cause: a}}""",
]
NOT_OPTIONAL = [
    """{if: '!differ(x, "owner", "name")', conclude: {cause: a}}""",
    """{if: '!("ack" in values(x, "events.kind"))', conclude: {cause: a}}""",
    """{if: '"ack" in values(x, "events.kind")', hand_over: acked, else: [conclude: {cause: a}]}""",
    """{if: 'size(items(x, "events")) == 0', conclude: {cause: a}}""",
    """{if: 'x.load > 9 || differ(x, "owner", "name")', conclude: {cause: a}}""",
    """{if: 'number(x.free) <= 200', conclude: {cause: a}}""",
    """{none_of: 'items(x, "events")'}""",
]


@pytest.mark.parametrize("rule", OPTIONAL + NOT_OPTIONAL)
def test_only_a_rule_that_looks_in_a_field_that_a_whole_output_lacks_gives_way_to_the_next(rule):
    def said(output, then="{if: 'true', conclude: {cause: b}}"):
        return answer(f"steps: [x: {{call: x}}, {rule}, {then}]", call("x", output)).conclusion

    output = {"name": "web", "up": True, "free": "8Gi"}
    assert said(output) == ({"cause": "b"} if rule in OPTIONAL else None)
    assert said(output, then="{conclude: {cause: b}}") is None
    assert said(output | {"truncated": True}) is None
    assert said({"error": "backend unavailable"}) is None


def test_a_step_may_still_be_called_find():
    story = "trigger:\n- find: {call: find}\nsteps:\n- any_of: {value: find.a}\n- conclude: {cause: $any_of}"
    assert answer(story, call("find", {"a": "x"})).conclusion == {"cause": "x"}


def test_the_keys_that_the_first_release_stored_still_name_their_branches():
    story = """
needs: [host]
trigger:
  - out: {call: look, args: {host: $host}, or_args: [{wide: true}]}
  - assert: out.a&&(out.b && out.c)
steps:
  - free: {value: number(out.free)}
  - disk: {one_of: out.disks, where: row.full, largest: row.size}
    then:
      - if: free <= 200  &&  out.l.exists(n, n > 1 && n != 'a && b')
        conclude: {cause: a, object: disk/$disk.name}
        else:
          - conclude: {cause: b}
  - if: out.a && out.b || out.c
    conclude: {cause: c, n: 1}
"""
    assert keys(story) == {"a#165c91", "b#a0d492", "c#e9d453"}


HOST = """
needs: [host]
steps:
  - detail: {read: detail, args: {host: $host}}
  - part: {each_of: 'lines(detail.state)'}
    then:
      - if: part == "full"
        check: has(detail.host)
        find: {cause: disk_full, object: $host}
      - if: part == "hot"
        find: {cause: overheated, object: $host}
      - if: part == "wet"
        find: {cause: flooded, object: $host}
"""


def test_further_findings_reach_the_asker_the_trace_and_the_site_and_unproved_ones_do_not(
    cli, site, workspace, tmp_path
):
    def detail(host: str):
        return {"host": host, "state": "full\nwet\nhot"}

    store(workspace, hosts(16, start=6, span=5))
    skillway = Skillway(tools=[detail])
    skillway.allow([detail], effect="read")
    (path := tmp_path / "SKILL.md").write_text(skill_text(HOST))
    cli("gate", path, "--as-of", AS_OF, "--merge")

    result = skillway.highway("It is down", {"host": "ann@example.org"})
    assert [result.conclusion, *result.also] == [
        {"cause": cause, "object": "ann@example.org"} for cause in ("disk_full", "overheated")
    ]
    assert "Also: cause=overheated, object=ann@example.org" in result_lines(result)
    (run,) = skillway.case(result.case).runs
    assert run.also == [run.conclusion | {"cause": "overheated"}] and "ann@" not in str(run.also)
    assert "Check: <code>detail</code> has <code>host</code>" in site().get("/skills/example").text
    cli("skills", "export", tmp_path / "out")
    assert (
        "hand_over_later: perhaps flooded, but this branch is unproved"
        in (tmp_path / "out/example/SKILL.md").read_text()
    )


def test_a_case_keeps_its_further_conclusions(workspace):
    store(workspace, [{"id": "a", "question": "q", "expert": LEAK, "also": [FULL]}])
    assert workspace.store.case("a").also == [FULL]
    with pytest.raises(ValueError, match="needs a `cause`"):
        case(also=[{"object": "db"}])


@pytest.mark.parametrize(("full", "found", "calls"), [(True, "disk_full", 1), (False, "overheated", 2)])
def test_a_story_stops_early_only_if_it_has_found_something(full, found, calls):
    story = skill(
        "steps:\n- disk: {read: disk}\n- fan: {read: fan}\n- if: disk.full\n  find: {cause: disk_full}\n"
        "- stop: if found\n- if: fan.stopped\n  find: {cause: overheated}"
    )
    said = case(call("disk", {"full": full}), call("fan", {"stopped": True})).replay(Dispatcher([story]))
    assert (said.conclusion, said.also, len(said.calls)) == ({"cause": found}, [], calls)
