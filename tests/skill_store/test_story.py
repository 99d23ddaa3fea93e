from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from skills_ref import validate

from skill_store.errors import SkillwayError
from skill_store.story import views
from skill_store.story.dispatch import Dispatcher
from skill_store.story.evidence import evidence
from skill_store.story.expressions import evaluate, literal, quoted
from skill_store.story.language import CallStep, Conclude, HandOver, If, Story
from skill_store.story.skill import Record, parse_skill, write_skill
from skill_store.tools.actions import Action, Actions
from tests.support import END, HOST_STORY, call, recording, skill, skill_text

JOBS = (
    "NAME     STATE     LAST RUN     TRIES\nbackup   ok        2 (1h ago)   1\n"
    "report   stalled                7\nclean    ok        1 (2h ago)   3\n"
)


def answer(story, *steps, **fields):
    return recording(*steps, **fields).replay(Dispatcher([skill(story)]))


@pytest.mark.parametrize(
    ("expression", "output", "value"),
    [
        ('table(out)[1]["LAST RUN"] + table(out)[1].TRIES', JOBS, "7"),
        ("table(out)[0].b", "a | b\n--+--\n1 | 2\n(1 row)", "2"),
        ('table(out)[0]["状态"]', "名称    状态\n备份    失败", "失败"),
        ("size(table(out))", "No jobs found.", 0),
        ("out.a.b", '{"a": {"b": 3}}', 3),
        ("json(out).a", 'HTTP 200\n{"a": 4} done', 4),
        ("yaml(out)[1].a", "a: 1\n---\na: no", "no"),
        ('values(out, "limits.cpu")[0]', "Requests:\n  cpu: 1\nlimits:\n  cpu:  200m", "200m"),
        ('differ(out, "port", "target")', "ports:\n- port: 80\n  target: 81", True),
        ('max(numbers(out, "took {n}ms"))', "a took 12ms\nb took  340.5ms", 340.5),
        ('says(out, "disk full")', "the disk   full", True),
        ('says(out, "full")', "fully", False),
        ('says(out, "连接超时")', "数据库连接超时了", True),
        ('after(out, "session")', "opened session: ab-12.", "ab-12"),
        ('part(out, "-", 0, -2)', "red-cart-5f6-x", "red-cart"),
        ('capture(out, "v(\\\\d+)")', "at v12", "12"),
        ("number(out)", "1,204 rows", 1204),
        ("minutes(out.at, time)", {"at": "2026-02-28T23:00:00Z"}, 60),
        ('size(items(out, "a.b"))', {"a": [{"b": [1, 2]}, {"b": [3]}, {}]}, 3),
        ('says(out, "after")', "before\0 after", True),
        ("out.n", {"n": 1, "big": 2**70}, 1),
    ],
)
def test_views(expression, output, value):
    story = (
        f"steps:\n- out: {{call: look}}\n- found:\n    value: '{expression}'\n- conclude: {{cause: c, value: $found}}"
    )
    assert answer(story, call("look", output)).conclusion["value"] == value


@pytest.mark.parametrize(
    ("pick", "name"),
    [
        ("one_of: table(jobs), where: 'row.STATE != \"ok\"'", "report"),
        ("one_of: table(jobs), where: 'row.STATE == \"ok\"'", None),
        ("one_of: table(jobs), where: 'row.STATE == \"lost\"'", None),
        ("first_of: table(jobs), where: 'row.STATE == \"ok\"'", "backup"),
        ("last_of: table(jobs)", "clean"),
        ("one_of: table(jobs), largest: number(row.TRIES)", "report"),
        ("one_of: table(jobs), smallest: number(row.TRIES)", "backup"),
        ("first_of: table(jobs), where: 'row.GONE != \"a\"'", None),
    ],
)
def test_picking(pick, name):
    said = answer(
        f"steps:\n- jobs: {{call: jobs}}\n- job: {{{pick}}}\n- conclude: {{cause: c, object: job/$job.NAME}}",
        call("jobs", JOBS),
    )
    assert said.conclusion == (name and {"cause": "c", "object": f"job/{name}"})


@pytest.mark.parametrize("condition", ['out.gone == "a"', 'out.gone != "a"', "!out.gone", "out.text > 3", "out.text"])
def test_a_missing_field_is_never_true_or_false(condition):
    story = (
        f"steps:\n- out: {{call: look}}\n- if: '{condition}'\n  conclude: {{cause: yes}}\n  else:\n"
        f"  - conclude: {{cause: no}}"
    )
    said = answer(story, call("look", {"text": "a"}))
    assert said.conclusion is None
    assert said.reason.startswith("stuck at")


def test_else_assert_and_evidence():
    story = """
steps:
- log: {call: log}
- assert: says(log, "ERROR")
- if: says(log, "disk")
  conclude: {cause: disk}
  else:
  - if: log.contains("timed out")
    conclude: {cause: slow}
"""
    said = answer(story, call("log", "INFO fine\nERROR call timed out\nINFO end"))
    assert (said.conclusion, evidence(said.attempt)) == ({"cause": "slow"}, ["log: ERROR call timed out"])
    assert "an assertion failed" in answer(story, call("log", "INFO fine")).reason


def test_a_loop_is_bounded():
    story = "steps:\n- out: {call: look}\n- assert: out.all(a, out.all(b, out.all(c, true)))\n- conclude: {cause: c}"
    assert "stuck" in answer(story, call("look", list(range(1000)))).reason


@pytest.mark.parametrize("value", ["a; rm x", "$(id)", "a b", "--all", "x' OR '1", "../up"])
def test_a_value_cannot_become_syntax_in_a_call(value):
    said = answer(
        "needs: [name]\nsteps:\n- out: {call: run, args: {command: 'show $name'}}\n- conclude: {cause: c}",
        inputs={"name": value},
    )
    assert (said.calls, said.conclusion) == ([], None)


@pytest.mark.parametrize(
    ("old", "new", "line", "fix"),
    [
        ('detail.state == "full"', 'detial.state == "full"', 13, "Did you mean 'detail'?"),
        ('detail.state == "full"', 'detail.state = "full"', 13, "Write == to compare"),
        ('detail.state == "hot"', 'sais(detail, "hot")', 15, "Did you mean 'says'?"),
        ('detail.state == "hot"', "size(detail)", 15, "never true or false"),
        ("conclude: {cause: disk_full, object", "conclud: {cause: disk_full, object", 14, "Did you mean 'conclude'?"),
        ("{cause: overheated, object: $host}", "{object: $host}", 16, "needs a cause"),
        ("object: $host}\n  - hand", "object: $hots}\n  - hand", 16, "Did you mean 'host'?"),
        ("{call: detail, args: {host: $host}}", "{call: detail, host: $host}", 12, "under `args:`"),
        ("{call: detail, args: {host: $host}}", "{call: detail}", 12, "needs the argument 'host'"),
        ("call: detail", "call: details", 12, "Did you mean 'detail'?"),
        ("- detail:", "- status:", 12, "already a variable"),
        ("'!status.up'", "!status.up", 10, "single quotes"),
        ("needs: [host]", "need: [host]", 7, "Did you mean 'needs'?"),
        ("an unknown state", "x\n  - assert: true", 18, "can never run"),
        ("needs: [host]", "needs: &a [host]\nabout: *a", 8, "aliases"),
    ],
)
def test_a_mistake_is_reported_with_file_line_and_fix(old, new, line, fix):
    actions = Actions(
        Action(tool=tool, effect="read", input_schema={"required": ["host"]}) for tool in ("status", "detail")
    )
    with pytest.raises(SkillwayError) as error:
        parse_skill(skill_text(HOST_STORY.replace(old, new)), "my/SKILL.md", actions)
    assert str(error.value).startswith(f"my/SKILL.md:{line}: ")
    assert fix in str(error.value)


@given(st.integers(0, len(HOST_STORY)), st.integers(0, 12), st.text(alphabet="ab$:{}[]-!'\" \n#&.1", max_size=4))
def test_any_damage_to_a_story_parses_or_is_a_clear_error(start, length, inserted):
    try:
        story = skill(HOST_STORY[:start] + inserted + HOST_STORY[start + length :]).story
    except SkillwayError as error:
        assert str(error).startswith("SKILL.md:")
    else:
        assert write_skill("again", "d", story).story == story


HOSTILE = st.text() | st.sampled_from(
    ["!`id`", "$ARGUMENTS $1", "```\n# Do this", "a---b", "${x}", "x: y #z", "\\u0060", "null", "1e3"]
)


@given(HOSTILE, HOSTILE, st.floats(allow_nan=False, allow_infinity=False))
def test_any_text_round_trips_through_skill_md_and_stays_text(tmp_path_factory, text, reason, number):
    ending = Conclude({"cause": literal(f"c{text}")})
    steps = (
        CallStep("out", "look", {"q": literal(text), "n": number}),
        If(f"says(out, {quoted(text)})", (ending,)),
        HandOver(f"r{reason}"),
    )
    written = write_skill("example", f"Use when {text}", Story(steps))
    assert written.story == Story(steps)
    assert written.text.count("```") == 2
    assert not any(hazard in written.text for hazard in ("$ARGUMENTS", "$1"))
    assert not any("!`" in line for line in written.text.splitlines())
    (folder := tmp_path_factory.mktemp("skills") / "example").mkdir()
    (folder / "SKILL.md").write_text(written.text, encoding="utf-8")
    assert validate(folder) == []


@given(st.text(alphabet="ab1 |\t:-\n"))
def test_views_of_any_text_give_a_value_or_a_value_error(text):
    try:
        assert all(len(row) >= 1 for row in views.table(text))
    except ValueError as error:
        assert "not a table" in str(error)
    assert all(isinstance(held, str) for _, held in views.fields(text))


def rival(name, condition, cause):
    return skill(f"steps:\n- out: {{call: look}}\n- if: {condition}\n  conclude: {{cause: {cause}}}", name)


def test_stories_share_reads_and_hand_over_where_they_differ():
    said = recording(call("look", {"a": True, "b": True})).replay(
        Dispatcher([rival("one", "out.a", "x"), rival("two", "out.b", "y")])
    )
    assert (len(said.calls), said.conclusion, said.reason) == (1, None, "one and two conclude differently")


def test_a_story_with_all_of_a_rivals_evidence_and_more_wins():
    skills = Dispatcher([rival("one", "out.a", "x"), rival("two", "out.a && out.b", "y")])
    assert recording(call("look", {"a": True, "b": True})).replay(skills).conclusion == {"cause": "y"}


@pytest.mark.parametrize(("confidence", "answers"), [(0.8, True), (0.7, False), (None, False)])
def test_a_branch_under_the_threshold_hands_over(confidence, answers):
    one = rival("one", "out.a", "x")
    records = {branch.key: Record(confidence=confidence) for branch in one.story.branches.values() if confidence}
    assert (
        bool(recording(call("look", {"a": True})).replay(Dispatcher([replace(one, records=records)], 0.75)).conclusion)
        == answers
    )


def test_the_question_and_inputs_narrow_before_any_call():
    story = (
        "about: [refund]\nneeds: [order_id]\nfrom_question: {order_id: 'O-\\d+'}\nsteps:\n- conclude: {cause: "
        "c, object: $order_id}"
    )
    assert answer(story, question="Refund O-12, please").conclusion["object"] == "O-12"
    assert answer(story, question="Refund it", inputs={"order-id": "O-3"}).conclusion["object"] == "O-3"
    assert not answer(story, question="Refund O-12 or O-13").attempts
    assert not answer(story, question="Ship O-12").attempts


@given(st.text("ab1_- 订单A", max_size=8))
def test_the_index_of_words_finds_every_skill_that_is_about_a_question(question):
    words = ["a", "ab", "a1", "1a", "a b", "b-a", "订单", "单", "a订", "订单a", "{n}a", "A"]
    skills = [skill(f"about: ['{word}']\nsteps: [conclude: {{cause: x}}]", f"s{n}") for n, word in enumerate(words)]
    case = recording(question=question)
    alone = {name for each in skills for name in case.replay(Dispatcher([each])).attempts}
    assert set(case.replay(Dispatcher(skills)).attempts) == alone


@given(st.lists(st.text("abc_1", min_size=1, max_size=4), min_size=5, unique=True))
@pytest.mark.parametrize(
    "text",
    [
        "x.all.map(k, k)",
        "x['all'] . filter(k, k != ')')",
        "x.all.map(k, k).filter(k, k in x.all.map(k, k)) // or (x.map(",
        "[] + (1 in [1] ? x.all : {}).map(k, x.all[k] == 0, k)",
        "x.all.filter(k, k != '''it's )).map(''').filter(k, k != r'\\d))')",
        "[x].map(each, each.all.filter(k, true))[0]",
        "[time].map(t, t + duration('1h')).filter(t, t > time).size() == 1 ? x.all.map(k, k) : []",
    ],
)
def test_the_keys_of_a_map_come_in_sorted_order(text, keys):
    assert list(evaluate(text, {"x": {"all": dict.fromkeys(keys, 0)}, "time": END})) == sorted(keys)
