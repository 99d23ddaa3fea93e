"""Fixes, goals and searches in a Story: how they read, and that a diagnosis never makes a fix's writes."""

import pytest

from replay.recorded import RecordedTools
from skill_store.errors import SkillwayError
from skill_store.privacy.skills import secret_problem
from skill_store.story.dispatch import Dispatcher
from skill_store.story.goals import goal_for, reached
from skill_store.story.language import renamed, uses
from skill_store.story.parse import parse_story
from skill_store.story.question import inputs_for
from skill_store.story.reads import Reads
from skill_store.story.skill import write_skill
from skill_store.tools.calls import Call
from tests.support import call, recording, skill

STORY = """
goals:
  - {when: 'says(question, "slow")', goal: page.ms < 100}
  - goal: page.up
steps:
  - site: {read: site}
  - host: {read: host, args: {id: $row}, for: site.hosts, until: host.role == "web"}
  - page: {read: page}
  - owner: {read: owner}
  - if: host.seized
    find: {cause: seized}
    needs_person: only legal can release a host
  - if: host.disk == "full"
    find: {cause: disk_full, object: $host.id}
    fix: [{call: clean, args: {id: $host.id, tell: $owner.name}}, {call: restart}]
  - if: '!host.indexed'
    find: {cause: no_index}
    fix: {call: index}
    goal: page.ms < 10
"""
WEB = {"id": "b", "role": "web", "seized": False, "disk": "full", "indexed": True}
READS = [call("site", {"hosts": ["a", "b", "c"]}), call("host", {"role": "db"}, id="a"), call("host", WEB, id="b")]


def diagnosed(*steps):
    return recording(*steps).replay(Dispatcher([skill(STORY)]))


def test_a_finding_carries_its_calls_and_the_diagnosis_makes_none():
    answer = diagnosed(*READS, call("owner", {"name": "ops"}))
    assert answer.kept[0].finding.writes == (Call("clean", {"id": "b", "tell": "ops"}), Call("restart", {}))
    assert [each.tool for each in answer.calls] == ["site", "host", "host", "owner"]


def test_a_finding_stands_though_its_fix_lacks_an_argument():
    answer = diagnosed(*READS)
    assert answer.conclusion == {"cause": "disk_full", "object": "b"}
    assert not answer.kept[0].finding.writes and "owner() was not recorded" in answer.kept[0].finding.no_fix
    assert answer.attempt.missing is None


def test_a_search_goes_past_a_row_that_it_cannot_read_and_is_unknown_where_none_fits():
    assert diagnosed(READS[0], READS[2]).conclusion
    answer = diagnosed(call("site", {"hosts": ["a"]}), READS[1])
    assert not answer.conclusion and "none of the first 10" in answer.attempt.looks[0].unchecked


def test_the_goal_is_the_first_that_fits_the_ticket():
    story = skill(STORY).story
    for question, holds in (("It is slow", False), ("It is down", True)):
        case = recording(call("page", {"up": True, "ms": 900}), question=question)
        scope = inputs_for(story, case.question)
        assert reached(story, goal_for(story, scope), scope, Reads(RecordedTools(case))) is holds


@pytest.mark.parametrize("more", [0, 25], ids=["roomy", "tight"])
def test_a_fix_is_written_in_words_and_reads_back_the_same(more):
    story = skill(STORY + "".join(f"  - {{if: page.ms == {n}, find: {{cause: c{n}}}}}\n" for n in range(more))).story
    written = write_skill("example", "For tests.", story)
    assert written.story == story
    assert "Fix: call `clean` with `id: <host.id>`, `tell: <owner.name>`, then `restart`." in written.text
    assert "Only a person can fix it: `only legal can release a host`." in written.text
    assert "- The goal is that `page.up`" in written.text


def test_a_fix_is_no_part_of_its_branchs_key_and_is_renamed_with_it():
    story, bare = skill(STORY).story, skill("\n".join(x for x in STORY.split("\n") if "call: clean" not in x)).story
    assert [each.key for each in story.branches.values()] == [each.key for each in bare.branches.values()]
    assert uses(renamed(story.steps[5].then[0], {"owner": "boss"})) == ["host", "boss"]
    assert uses(renamed(story.steps[1], {"host": "box", "site": "farm"})) == ["farm"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fix: {call: index}", "fix: index it", "`fix` takes a call"),
        ("    fix: {call: index}\n", "", "Add the `fix`"),
        ("goal: page.up", "goal: pag.up", "'pag' is not an input or an earlier step"),
        ("goal: page.up", 'goal: says(question, "up")', "no fix can change this goal"),
        ("find: {cause: no_index}", "hand_over: no", "goes beside a `find`"),
        (', until: host.role == "web"', "", "`for` and `until` go together"),
        ("needs_person: only", "fix: {call: x}\n    needs_person: only", "in place of a `fix`"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(SkillwayError, match=message):
        parse_story(STORY.replace(old, new))


def test_a_fix_may_hold_no_secret():
    leaky = skill(STORY.replace("{call: index}", "{call: index, args: {password: hunter2-Xk29}}"))
    assert "SKILLWAY_SECRET_INDEX__PASSWORD" in secret_problem(leaky)
