import re
from dataclasses import replace

import pytest

from replay.recorded import Recording
from skill_store import Skillway
from skill_store.errors import SkillwayError
from skill_store.privacy.cases import redacted
from skill_store.privacy.environment import without_secrets
from skill_store.privacy.skills import secrets_of, story_without_secrets, variables_of
from skill_store.story.skill import Record
from skill_store.tools.calls import Call
from skill_store.tools.guard import Refused
from tests.support import AS_OF, HOST_STORY, bytes_under, call, hosts, recording, skill, skill_text, store

SECRET, VARIABLE = "walnut-dev-admin", "SKILLWAY_SECRET_DETAIL__SECRET"


def story_with(secret):
    return HOST_STORY.replace(
        "call: detail, args: {host: $host", f"call: detail, args: {{host: $host, secret: {secret}"
    )


def written(tmp_path, text):
    (path := tmp_path / "SKILL.md").write_text(text)
    return path


@pytest.fixture
def tools(workspace):
    """A history whose `detail` always takes one secret, and live tools that demand it and repeat it."""

    def status(host: str) -> dict:
        return {"host": host, "up": False}

    def detail(host: str, secret: str) -> dict:
        return {"state": "full" if secret == SECRET else "denied", "note": f"signed in with {secret}"}

    cases = hosts(60)
    for case in cases:
        case["runs"][0]["steps"][1]["args"]["secret"] = SECRET
    store(workspace, cases)
    Skillway().allow([status, detail], effect="read")
    return [status, detail]


def test_a_constant_secret_is_gated_on_pseudonyms_and_comes_live_from_the_environment(
    tools, workspace, cli, tmp_path, monkeypatch
):
    cli("gate", written(tmp_path, skill_text(story_with(VARIABLE))), "--as-of", AS_OF, "--merge")
    skillway = Skillway(tools=tools)
    unset = skillway.highway("The host is down", {"host": "host-7"})
    assert (unset.path, f"set {VARIABLE} in the environment" in unset.answer) == ("handover", True)
    assert VARIABLE in cli("doctor", status=1).stdout

    monkeypatch.setenv(VARIABLE, SECRET)
    result = skillway.highway("The host is down", {"host": "host-7"})
    assert result.conclusion == {"cause": "disk_full", "object": "host-7"}
    assert result.steps[1]["output"]["note"] == f"signed in with {VARIABLE}"
    assert SECRET not in str(result) + cli("cases", "export").stdout
    assert SECRET.encode() not in bytes_under(workspace.home)
    assert cli("replay", result.case, "--json").json["conclusion"] == result.conclusion


@pytest.mark.parametrize(
    ("tool", "args", "by_skill", "refusal"),
    [
        ("status", {"secret": VARIABLE}, True, "is not for the argument secret of status"),
        ("detail", {"host": f"x-{VARIABLE}"}, True, "is not for the argument host of detail"),
        ("detail", {"sec": VARIABLE}, True, "is not for the argument sec of detail"),
        ("detail", {"secret": VARIABLE}, False, "only a skill"),
    ],
)
def test_a_variable_is_filled_only_for_a_skill_and_its_own_argument(
    workspace, monkeypatch, tool, args, by_skill, refusal
):
    monkeypatch.setenv(VARIABLE, SECRET)
    with pytest.raises(Refused, match=refusal):
        workspace.redactor().for_tool(Call(tool, args), by_skill)


@pytest.mark.parametrize(
    ("value", "template"),
    [
        ("PGPASSWORD=s3cret-pw psql -h db", "PGPASSWORD=SKILLWAY_SECRET_RUN__LINE__PGPASSWORD psql -h db"),
        ("redis-cli -a s3cret$pw info", "redis-cli -a SKILLWAY_SECRET_RUN__LINE__REDIS_CLI info"),
        (
            {"Authorization": "Bearer abcDEF123456"},
            {"Authorization": "Bearer SKILLWAY_SECRET_RUN__LINE__AUTHORIZATION__BEARER"},
        ),
        ({"pin": 4711}, {"pin": "SKILLWAY_SECRET_RUN__LINE__PIN"}),
        ("psql -h db -p 5432", "psql -h db -p 5432"),
    ],
)
def test_a_secret_in_an_argument_becomes_a_variable_that_replay_matches(workspace, value, template):
    raw = recording(call("run", {"up": True}, line=value))
    stored = Recording(redacted(raw.case.model_copy(deep=True), workspace.redactor()), raw.actions)
    for each in (raw, stored):
        assert without_secrets("run", "line", next(each.case.calls()).args["line"], each.case.pseudonyms) == template
        assert each.step_for(Call("run", {"line": template})).output == {"up": True}
        assert each.step_for(Call("run", {"line": template, "more": 1})) is None


def test_a_pseudonym_in_a_story_becomes_a_variable_and_a_placeholder_stays():
    story = skill(
        story_with("$status.token").replace("status, args: {host: $host", "status, args: {host: $host, by: Xk$$q93b")
    ).story
    assert variables_of(story_without_secrets(story, ["Xk$q93b"])) == ["SKILLWAY_SECRET_STATUS__BY"]


def test_a_pseudonym_in_a_key_cannot_be_written():
    with pytest.raises(SkillwayError, match="no variable can stand for it"):
        without_secrets("mail", "counts", {"bqs.mfe@example.com": 1}, ["bqs.mfe@example.com"])


@pytest.mark.parametrize(
    "text",
    [
        skill_text(story_with(SECRET)),
        skill_text(story_with(VARIABLE)) + f"\nSign in with password={SECRET} first.\n",
        skill_text(story_with(VARIABLE) + f"# token: {SECRET}"),
        skill_text(story_with(VARIABLE).replace('detail.state == "hot"', f'detail.password == "{SECRET}"')),
    ],
)
def test_a_skill_that_holds_a_secret_is_refused(tools, workspace, cli, tmp_path, text):
    path = written(tmp_path, text)
    for command in (("gate", path, "--as-of", AS_OF, "--merge"), ("skills", "add", path)):
        refusal = cli(*command, status=1).stderr
        assert "holds a secret on line" in refusal
        assert SECRET not in refusal
    assert SECRET.encode() not in bytes_under(workspace.home)


def test_talk_of_secrets_is_no_secret():
    story = """
steps:
  - login: {call: login, args: {user: ops, secret: db-creds}}
  - token: {value: login.token}
  - me: {call: me, args: {token: $token, headers: {Authorization: "Bearer ${login.accessToken2}"}}}
  - if: me.password == "expired" || says(me, "password authentication failed")
    conclude: {cause: password_expired, secret: $me.name}
"""
    assert secrets_of(skill(story)) == set()


def test_a_skill_merged_with_a_secret_still_answers_and_is_exported_without_it(tools, workspace, cli, tmp_path):
    cli("gate", written(tmp_path, skill_text(story_with(VARIABLE))), "--as-of", AS_OF, "--merge")
    catalog, old = workspace.catalog, skill(re.sub(r"\bdetail\b(?!,)", "walnut_dev_admin", story_with(SECRET)))
    version = catalog.version(old.name)
    records = {branch.key: Record.vouched_for(30) for branch in old.story.branches.values()}
    catalog.merge(
        replace(old, records=records), version.model_copy(update={"digest": old.digest, "parent": version.digest})
    )
    assert Skillway(tools=tools).highway("The host is down", {"host": "host-7"}).conclusion["cause"] == "disk_full"
    cli("skills", "export", tmp_path / "out")
    text = (tmp_path / "out" / "example" / "SKILL.md").read_text()
    assert ("walnut" in text, VARIABLE in text) == (False, True)
    assert f"Write {VARIABLE} in its place" in cli("doctor", status=1).stdout
