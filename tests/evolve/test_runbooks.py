"""From prose to a Story. The runbooks here are written for these tests, in the styles that public ones have."""

import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolve.runbook.skill import confirming, reads_to_confirm, runbook_skill
from skill_store.errors import SkillwayError
from skill_store.live.account import diagnosis_of
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import evaluate, quoted
from skill_store.story.skill import parse_skill, read_skill
from skill_store.tools.actions import Action, Actions
from tests.runbooks import RUNBOOK
from tests.support import call, configure, recording, skill_text

NOW, EARLIER = "2026-02-28T23:59:00Z", "2026-02-28T20:00:00Z"


def made(text, actions=(), **options):
    return runbook_skill(text, "book.md", Actions(actions), **options)[0]


def commands(skill):
    return [call.args.get("command") or call.args["query"] for call in skill.story.sample_calls]


def found(skill, outputs, question="api is failing", **inputs):
    steps = (call("shell", output, command=command) for command, output in outputs.items())
    return list(map(diagnosis_of, recording(*steps, question=question, inputs=inputs).replay(Dispatcher([skill])).kept))


def causes(*args, **inputs):
    return [each.conclusion["cause"] for each in found(*args, **inputs)]


def test_an_answer_has_the_evidence_the_section_and_its_fix():
    log = f"{EARLIER} ERROR TLS handshake failed\n{NOW} ERROR Could not write the upload"
    outputs = {"tail -n 200 /var/log/api.log": log, "df -h /srv/api": "Use%\n----\n100%"}
    (finding,) = found(made(RUNBOOK), outputs)
    assert finding.conclusion == {"cause": "could_not_write_the_upload", "object": "api"}
    assert finding.evidence == [f"log: {NOW} ERROR Could not write the upload", "df: Use%", "df: 100%"]
    assert (finding.section, finding.fix) == ('"could not write the upload"', ["> rm -r /srv/api/tmp"])


LOOK = "## Triage\n\n```sh\njournalctl -u <service>\n```\n\n"
STYLES = {
    "heading": '## Workers: "lease expired"\n\nRestart it.',
    "bare heading": "## 3. Lease expired\n\nRestart it.",
    "label": "## Workers stall\n\n**Symptom:** `lease expired` over and over\n**Fix:** Restart it.",
    "subheadings": "## Workers stall\n\n### Symptoms\n\n```\n2025-01-02 10:00:00 ERROR lease expired for 'w-1'\n```\n\n"
    "### How to fix\n\nRestart it.",
    "table": "## Known\n\n| Error | Cause | Fix |\n|---|---|---|\n| `lease expired` | A pause | Restart it. |",
    "condition": "## Known\n\n- If you see `lease expired`, restart it.\n- If it says `disk failed`, call Ann.",
    "arrow": "## Known\n\n- `lease expired for <worker>` → Restart it.",
    "chinese": "## 任务卡住\n\n**现象**：日志出现“lease expired”\n\n**解决方案**：Restart it.",
}


@pytest.mark.parametrize("style", STYLES)
def test_a_section_is_found_in_each_style(style):
    skill = made(f"# Jobs\n\n{LOOK}{STYLES[style]}\n")
    (finding,) = found(skill, {"journalctl -u api": f"{NOW} WARN Lease expired for 'w-7'"})
    assert "restart it" in " ".join(finding.fix).lower() and "Ann" not in " ".join(finding.fix)
    assert causes(skill, {"journalctl -u api": f"{EARLIER} WARN lease expired for 'w-7'\n{NOW} INFO fine"}) == []
    assert found(skill, {"journalctl -u api": "lease expired for 'w-7'"}), "a log with no dates counts whole"


def test_what_a_runbook_calls_harmless_or_puts_in_a_fix_is_no_sign():
    text = (
        "## Stalls\n\nLogs show `lease expired`. `retry failed` is normal.\n\nFix: restart until `drain failed` goes."
    )
    assert runbook_skill(LOOK + text, "b.md", Actions())[1].signs == {"stalls": ["lease expired"]}


@pytest.mark.parametrize("spelled", ["<pod-name>", "$POD", "${POD}", "{pod}", "{{ pod }}", "[POD_NAME]", "YOUR_POD"])
def test_each_kind_of_placeholder_is_the_subject(spelled):
    skill = made(
        f"## OOMKilled\n\n```console\n$ export NS=prod\n$ kubectl logs -f {spelled} \\\n  -n $NS  # why\nok\n```"
    )
    assert causes(skill, {"kubectl logs web-1 -n prod": "OOMKilled"}, question="crashing: pod=web-1") == ["oom_killed"]


def test_an_examples_name_is_the_subject_when_a_person_says_so():
    text = "## OOMKilled\n\nRun `docker logs myapp`."
    assert made(text).story.needs == () and made(text, subjects=["myapp"]).story.needs == ("myapp",)


def test_an_alerts_runbook_applies_to_its_alert_and_shows_its_reads():
    skill = made(
        "# QueueNotDraining\n\n## Diagnosis\n\nRun `rabbitmqctl list_queues`.\n\n## Mitigation\n\nAdd a worker."
    )
    outputs = {"rabbitmqctl list_queues": "mail 9000"}
    (finding,) = found(skill, outputs, question="[FIRING] QueueNotDraining")
    assert (finding.evidence[-1], finding.fix) == ("rabbitmqctl_list_queues: mail 9000", ["Add a worker."])
    assert causes(skill, outputs) == []


def test_a_false_alarm_needs_the_runbooks_sign_of_health_and_a_quiet_log():
    look = "## First\n\n```\ncurl -s localhost/<app>/up\ntail <app>.log\n```\n\n"
    look += 'If it says `"up": true`, it is a false alarm.\n\n'
    skill = made(look + STYLES["heading"])

    def said(up, line):
        return causes(skill, {"curl -s localhost/api/up": json.dumps({"up": up}), "tail api.log": line})

    assert said(True, f"{NOW} INFO ok") == ["false_alarm"]
    assert said(False, f"{NOW} INFO ok") == said(True, f"{NOW} ERROR something new") == []
    a_while_ago = "2026-02-28T23:50:00Z ERROR lease expired"
    assert (said(False, a_while_ago), said(True, a_while_ago)) == (["lease_expired"], [])
    assert said(True, f"{NOW} ERROR lease expired") == ["lease_expired"]
    assert said(True, a_while_ago.replace("ERROR", "WARN")) == ["lease_expired"]


WRITES = [
    "systemctl restart <app>",
    "rm -rf /srv/<app>",
    "cat <app>.log > /etc/motd",
    "tail <app>.log && reboot",
    "tail $(./pick <app>)",
    "curl -X POST localhost/<app>/x",
    "curl localhost/<app>/restart",
    "curl http://<app>/up",
    'psql -c "select pg_terminate_backend(7)"',
    "kubectl <app> pod x",
    "./diagnose.sh <app>",
    "cat <<EOF | sh\ntail secret.log\nEOF",
]


@given(st.lists(st.sampled_from(WRITES), min_size=1), st.sampled_from(["Triage", "Diagnosis", "Fix"]), st.booleans())
def test_no_write_is_ever_made_even_through_a_tool_that_is_declared_a_read(writes, heading, declared):
    block = "\n".join(writes)
    text = f"## {heading}\n\n```sh\n{block}\ntail <app>.log\n```\n\n"
    text += f'## "it failed"\n\n`{writes[0]}`\n\n```\ntail <app>.log\n{block}\n```'
    actions = [Action(tool="shell", effect="read", required_inputs=["command"])] * declared
    assert set(commands(made(text, actions))) == {"tail 0.log"}


def test_a_teams_own_script_runs_once_its_template_is_confirmed():
    text = '## "it failed"\n\n```sh\n./diagnose.sh <app>\n```'
    action = Action(tool="run", effect="write", required_inputs=["cmd"], read_only=["./diagnose.sh <word>"])
    assert [str(call) for call in made(text, [action]).story.sample_calls] == ['run(cmd="./diagnose.sh 0")']


def test_sql_goes_to_the_tool_for_it_and_confirming_covers_only_the_runbooks_reads():
    actions = Actions([Action(tool="sql", required_inputs=["query"]), Action(tool="search", required_inputs=["query"])])
    text = (
        LOOK
        + "## \"it failed\"\n\n```sql\nselect state\nfrom jobs where app = '<service>'; -- look\ndelete from jobs;\n```"
    )
    skill = made(text, actions.by_tool.values())
    confirmed = Actions(confirming(reads_to_confirm(skill, actions), actions).values())
    assert parse_skill(skill.text, actions=confirmed).story.tools == {"shell", "sql"}
    assert confirmed.writes("sql", {"query": "select * from pay"}) and confirmed.writes("shell", {"command": "id"})


def test_two_shells_need_a_choice():
    shells = [Action(tool=name, required_inputs=["command"]) for name in ("here", "there")]
    with pytest.raises(SkillwayError, match="--tool"):
        made(RUNBOOK, shells)
    assert made(RUNBOOK, shells, tools=["there"]).story.tools == {"there"}


@given(
    st.lists(
        st.sampled_from([*STYLES.values(), LOOK, "```", "# ", "|", "- ", "${", "`!`$1"])
        | st.text(string.printable + "“”：", max_size=30)
    )
)
def test_any_text_gives_a_skill_or_a_clear_refusal(parts):
    try:
        assert made("\n".join(parts)).story.branches
    except SkillwayError as error:
        assert "no section says how to tell" in str(error)


@given(st.text(string.ascii_letters + " .'\"$(*\\", min_size=1, max_size=20).filter(lambda text: text.strip(" .'\"")))
def test_a_line_mentions_its_own_words_in_any_case(phrase):
    assert evaluate(f"mentions(x, {quoted(phrase.upper())})", {"x": f"12:00 {phrase} !"})


def test_a_prose_skill_keeps_its_name_and_loses_its_secret(cli, workspace, tmp_path):
    (tmp_path / "SKILL.md").write_text(
        '---\nname: cache-help\ndescription: Use for the cache.\nversion: 2\n---\n\n## "OOM command not allowed"\n\n'
        "```sh\ncurl -H 'Authorization: Bearer Zq81kPw02mXv7Lr55' localhost/up\n```\n\n```yaml\nkind: Pod\n```\n"
    )
    said = cli("skills", "add", tmp_path).stdout
    skill = read_skill(workspace.catalog.folder / "cache-help")
    assert skill.description == "Use for the cache." and "Set SKILLWAY_SECRET_SHELL__COMMAND" in said
    assert "Zq81k" not in skill.text + said


def test_a_mistaken_story_is_not_taken_for_prose(cli, tmp_path):
    (path := tmp_path / "SKILL.md").write_text(skill_text("steps:\n  - iff: x") + '## "it failed"\n\nRestart.')
    assert "'iff' is not a step" in cli("skills", "add", path, status=1).stderr


CHECKED = """needs: [service]
steps:
  - log: {read: shell, args: {command: 'tail -n 200 /var/log/${service}.log'}}
  - disk: {read: shell, args: {command: 'COMMAND'}}
  - if: says(recent(log), "could not write")
    check: says(disk, "100%")
    find: {cause: disk_full, object: $service}
"""


def test_a_scripted_model_adds_checks_is_told_of_a_write_and_sees_no_secret(workspace, server, tmp_path):
    from skillway.adopt import Adopter

    (path := tmp_path / "services.md").write_text(RUNBOOK + "\nLog in with password=Zq81kPw02mXv7\n")
    lines, scripted = [], ("rm -r /srv/${service}/tmp", "df -h /srv/${service}")
    adopter = Adopter(configure(workspace, model=server.model), lines.append, lines.append)
    server.script = [{"full_story": CHECKED.replace("COMMAND", command)} for command in scripted]
    skill, _ = adopter.read(path, None, (), (), True, False)
    assert commands(skill)[1] == "df -h /srv/0" and "not among the reads" in server.prompts[1]
    assert "leak connections" in server.prompts[0] and "Zq81k" not in "".join(server.prompts)

    server.script = [{"full_story": CHECKED.replace("COMMAND", scripted[0])}]
    assert len(adopter.read(path, None, (), (), True, False)[0].story.branches) == 4
    assert any("no usable Story in 3 attempts" in line for line in lines)
