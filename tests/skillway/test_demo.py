import re

from skills_ref import validate

from skill_store.story.language import walk
from skill_store.story.skill import read_skill
from skillway.resources import DATA
from tests.support import AS_OF

EXAMPLE = DATA / "sandbox" / "repeated-item"


def test_the_demo_shows_a_sign_a_check_and_a_false_alarm_in_a_workspace_of_its_own(cli, home, tmp_path):
    shown = cli("demo", "--keep", tmp_path / "demo", cold=True).stdout
    start, night, pruning, confirmed, ruled_out, false_alarm = re.split(r"\n\n[2-6]\. ", shown)
    assert "synthetic" in start
    assert "Merged diagnose-service" in night
    assert all(role in pruning for role in ("retry", "detour", "keep", "fix", "probe"))
    assert all(part in confirmed for part in ("cause=connection_leak, object=checkout", "Sign: ", "Check: pool"))
    assert re.search(r'restart checkout"\) -> done\n +health.* status=200\n(.*\n)* +The goal holds', confirmed)
    assert all(part in ruled_out for part in ("Handed to a person", "certificate_expired", "ruled out"))
    assert "cause=false_alarm, object=billing" in false_alarm
    assert not home.exists()
    assert "not empty" in cli("demo", "--keep", tmp_path / "demo", status=1).stderr


def test_the_hand_written_example_has_six_steps_and_passes(cli, shop):
    story = read_skill(EXAMPLE).story
    assert (len(story.trigger + story.steps), len(list(walk(story.steps))), validate(EXAMPLE)) == (6, 4, [])
    assert cli("gate", EXAMPLE, "--as-of", AS_OF, "--json").json["outcomes"]["agree"] >= 5


def test_replay_shows_calls_branch_evidence_and_the_expert(cli, shop):
    shown = cli("replay", "FEED-1016").stdout
    for part in (
        '1. find_request(screenshot_id="shot-5016")',
        "yes  if `item.recall.origin.source` is `TIDE`",
        'item.category = "phone cases"',
    ):
        assert part in shown
    assert "Highway: cause=over_exposure" in shown
    assert "Expert:  cause=over_exposure" in shown


def test_replay_runs_a_draft_over_a_window(cli, shop):
    rows = cli("replay", "--skill", "diagnose-user@draft", "--as-of", AS_OF, "--json").lines
    said = [row["conclusion"]["cause"] for row in rows if row["outcome"] == "agree"]
    assert (len(rows), said.count("personalisation_off")) == (60, 5)


def test_wrong_usage_is_status_two(cli):
    for args in (
        ["import"],
        ["evolve", "--as-of", "soon"],
        ["ask", "q", "--input", "novalue"],
        ["label", "a"],
        ["nonsense"],
    ):
        cli(*args, status=2)


def test_control_codes_in_a_trace_do_not_reach_the_terminal(cli):
    cli("import", "-", stdin='{"id": "a", "question": "\\u001b[2Jgone"}')
    assert "\x1b" not in cli("cases", "show", "a").stdout + cli("cases", "list").stdout
