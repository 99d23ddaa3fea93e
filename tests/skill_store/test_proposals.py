"""Reads are proposed from history for one confirmation, and no fix is among them."""

import json
import lzma
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_store.cases.model import Case
from skill_store.tools.actions import Action, Actions, register
from skill_store.tools.plain import doubt
from skill_store.tools.proposals import accepted, propose
from skill_store.tools.templates import flaw, opens_a_host
from tests.support import SHARED, call, needs_shared, skill, store

SERVICES = ("billing", "search", "mailer")
READS = [
    *("tail -n 50 logs/{}.log", "cat {}.conf | grep -v '^#' | sort | uniq -c", "grep -c ERROR /var/log/{}/*.log 2>&1"),
    *("curl -sS -m 3 -o /dev/null -w '%{{http_code}}' http://localhost:80/{}/up", "systemctl status {} --no-pager"),
    *("journalctl -u {} --since '1 hour ago' | tail", "docker logs --tail 20 {} 2>/dev/null", "sudo -u app ls /srv/{}"),
    *("kubectl -n prod logs deploy/{}", "kubectl exec -n prod {} -- df -h", "ssh web 'du -sh /srv/{}'"),
    *("redis-cli -n 2 --raw LLEN queue:{}", 'mysql -Ne "show grants for {}"', "psql -c '\\d+ {}_events'"),
    *('grep "a\\|b" {}.log', "sed -n 1,20p {}.ini", "ps aux | grep {} | awk '{{print $2}}'", "git -C {} log -3"),
    *("find /srv/{} -mmin -5 -type f", "get-alerts --service={}", "kubectl get pods -l app={} --output=json"),
]
CHANGES = [
    *("rm /srv/{}/tmp", "cat a > {}.conf", "echo x >> {}.conf", "cat {} | tee b", "ls {}; reboot", "ls $(rm {})"),
    *("sed -i s/a/b/ {}.ini", "sed -n '1w out' {}", "sed -n 1p -i {}", "sort -o {} a", "sort -ro {} a", "uniq a {}"),
    *("awk '{{system($1)}}' {}", "awk '{{print > \"a\"}}' {}", "find /srv/{} -delete", "find {} -exec rm x +"),
    *("curl -X POST localhost/{}/up", "curl -sXDELETE localhost/{}/up", "curl -d a localhost/{}/up", "date 0101 {}"),
    *(
        "curl -so {}.ini localhost/a",
        "curl -O localhost/{}/a",
        "curl localhost/{}/restart",
        "curl localhost/{}?do=flush",
    ),
    *("curl -w '%output{{a}}' localhost/{}/up", "curl dict://localhost/{}", "hostname {}", "ss -K dst {}", "sort * {}"),
    *("journalctl -u {} --vacuum-time=1s", "journalctl -u {} --rot", "systemctl restart {}", "service {} stop"),
    *("systemctl -f restart status {}", "kubectl --as get delete pod {}", "kubectl rollout undo deploy/{}"),
    *("kubectl exec {} -- rm a", "kubectl get --raw /{}/x", "docker exec {} kill 1", "docker restart {}", "./cat {}"),
    *(
        "ssh web 'ls; rm {}'",
        "ssh -o ProxyCommand=x web ls {}",
        "sudo rm {}",
        "git diff --output={}",
        "git checkout {}",
    ),
    *("redis-cli del {}", "redis-cli getdel {}", "redis-cli config set {} 1", "redis-cli --eval get {}"),
    *("psql -c 'select tidy({})'", "psql -c 'select app.count({})'", "psql -c 'select 1' -c 'drop table {}'"),
    *("psql -c '\\! rm {}'", "psql -c '\\d a \\! rm {}'", "psql -c 'select 1 \\g {}'", "psql -o {} -c 'select 1'"),
    *("psql -f {}.sql", "echo 'drop table {}' | psql", "PAGER=rm git log {}", "ip link set {} down", "mytool {}"),
    *("check-disk --fix {}", "get-and-reset {}", "ls {} | xargs rm", "for a in {}; do rm $a; done", "checkout {}"),
]


def history(*commands, tool="shell", argument="command", **beside):
    return [
        Case(
            id=name,
            question=f"{name.title()} is down",
            runs=[{"steps": [call(tool, "", **{argument: each.format(name)}, **beside) for each in commands]}],
        )
        for name in SERVICES
    ]


def confirmed(cases):
    proposals = propose(cases, Actions())
    return Actions(accepted(proposals, {each.tool: Action(tool=each.tool) for each in proposals}).values())


def runs_freely(actions, tool, **args):
    return not (actions.writes(tool, args) or actions.unconfirmed(tool, args))


@pytest.mark.parametrize("command", READS)
def test_a_plain_read_becomes_one_template_in_its_own_spelling_with_the_subject_as_its_slot(command):
    (proposal,) = propose(history(command), Actions())
    assert (proposal.mark, proposal.calls, proposal.template) == ("read", 3, command.format("<word>"))
    assert runs_freely(confirmed(history(command)), "shell", command=command.format("loyalty"))


@pytest.mark.parametrize("command", CHANGES)
def test_a_command_that_may_change_something_is_never_marked_a_read(command):
    assert {each.mark for each in propose(history(command), Actions())} <= {"write", "unsure"}


@given(st.lists(st.sampled_from(READS), max_size=4), st.lists(st.sampled_from(CHANGES), max_size=4))
def test_whatever_history_mixes_its_reads_run_freely_and_no_change_does(reads, changes):
    actions = confirmed(history(*reads, *changes))
    for name in SERVICES:
        assert [each for each in reads + changes if runs_freely(actions, "shell", command=each.format(name))] == reads


@given(st.text("ab1 '\"$;|&-=\\\n()#*é/<>`"), st.sampled_from(["", "cat ", "curl ", "psql -c ", "ssh a ", "select "]))
def test_any_text_is_judged(text, start):
    assert doubt(start + text, "sql" if start == "select " else "shell") != ""


@pytest.mark.parametrize(
    "command",
    [
        *("{} status", "curl -s http://{}/up", "curl -s {}.com/up", "ping -c 1 {}", "ssh {} uptime", "mytool {}"),
        *("psql -h {} -c 'select a'", "psql postgres://{}/a -c 'select a'", "kubectl get {}", "check-db {}"),
        *("curl -s localhost/{}", "kubectl --context {} get pods", "mytool get {}:80/a", "mytool get {}.example.com"),
    ],
)
def test_a_subject_is_no_slot_where_it_could_choose_a_program_a_subcommand_a_host_or_a_whole_path(command):
    templates = [each.template for each in propose(history(command), Actions())]
    assert sorted(templates) == sorted(command.format(name) for name in SERVICES)
    assert not any(flaw(each, "shell") or opens_a_host(each) for each in templates)


def test_a_form_that_would_fit_a_fix_is_not_marked():
    cases = history("curl -s localhost/admin/{}", "curl -s localhost/admin/restart")
    assert not runs_freely(confirmed(cases), "shell", command="curl -s localhost/admin/restart")


def test_a_name_from_an_earlier_output_is_a_slot_and_a_port_that_never_varies_is_not():
    listed = [call("sh", "main\nspare", command="redis-cli -p 6380 keys '*'")]
    looks = [call("sh", "1", command=f"redis-cli -p 6380 llen {name}") for name in ("main", "spare", "main")]
    cases = [Case(id=str(n), question="It is slow", runs=[{"steps": [*listed, look]}]) for n, look in enumerate(looks)]
    assert "redis-cli -p 6380 llen <word>" in [each.template for each in propose(cases, Actions())]


def test_a_query_tool_reads_by_its_templates_alone():
    queries = ("select pg_is_in_recovery()", "SHOW STATUS", "select a from {}_jobs", "select tidy('{}')", "truncate {}")
    actions = confirmed(history(*queries, tool="run_query", argument="query"))
    free = [runs_freely(actions, "run_query", query=each.format("loyalty")) for each in queries]
    assert free == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("argument", "text", "known"),
    [("command", "curl -s http://{}:80/up", "known: {service: [billing]}"), ("sql", "select a from {}_jobs", "")],
)
def test_a_story_that_makes_the_confirmed_reads_is_not_taken_for_one_that_writes(argument, text, known):
    read = f"{{read: tool, args: {{{argument}: '{text.format('${service}')}'}}}}"
    story = skill(f"needs: [service]\n{known}\nsteps: [{{a: {read}}}, {{if: a.down, find: {{cause: down}}}}]").story
    (made,) = story.sample_calls
    assert runs_freely(confirmed(history(text, tool="tool", argument=argument)), "tool", **made.args)


def test_a_command_with_a_flag_beside_it_is_not_marked():
    (proposal,) = propose(history("ls {}", force=True), Actions())
    assert (proposal.mark, proposal.why) == ("unsure", "its argument 'force' may change what it does")


@pytest.mark.parametrize(
    ("tool", "args", "mark"),
    [
        *((tool, {}, "read") for tool in ("search_logs", "GetAlerts", "mcp__jira__list_issues", "check_balance")),
        *((tool, {}, "write") for tool in ("restart_pod", "mark_read", "clear_search")),
        *((tool, {}, "unsure") for tool in ("get_or_create_user", "check_in", "checkout", "pool", "run_speed_test")),
        ("fetch_url", {"method": "POST"}, "unsure"),
    ],
)
def test_a_tool_with_no_command_is_marked_by_its_name(tool, args, mark):
    (proposal,) = propose([Case(id="a", question="q", runs=[{"steps": [call(tool, "", **args)]}])], Actions())
    assert (proposal.template, proposal.mark) == (None, mark)


def test_one_confirmation_takes_the_marks_and_leaves_what_the_operator_said(cli, workspace):
    others = [{"steps": [call(tool, "") for tool in ("get_alerts", "get_token", "pool")]}]
    store(workspace, [*history("tail {}.log", "cat {}.key", "rm {}.pid"), {"id": "d", "question": "q", "runs": others}])
    register(workspace.actions_file, [Action(tool="get_token", effect="write")])
    before = workspace.actions_file.read_text()
    assert re.search(r"shell: tail\n +read +3  tail <word>.log\n", cli("tools", "templates").stdout)
    assert "No proposal is 'dog'" in cli("tools", "confirm", "--proposed", "--except", "dog", status=1).stderr
    assert workspace.actions_file.read_text() == before
    assert "1 templates and 1 whole tools" in cli("tools", "confirm", "--proposed", "--except", "cat *").stdout
    entries = {
        tool: (each.effect, each.read_only) for tool, each in Actions.read(workspace.actions_file).by_tool.items()
    }
    assert entries == {
        "get_token": ("write", None),
        "get_alerts": ("read", None),
        "shell": ("write", ["tail <word>.log"]),
    }
    marks = {each["template"]: each["mark"] for each in cli("tools", "templates", "--json").json}
    assert (marks["tail <word>.log"], marks["cat <word>.key"]) == ("confirmed", "read")


@needs_shared
def test_on_a_real_teams_history_the_marks_agree_with_the_operators_own_templates():
    with lzma.open(SHARED / "postgres" / "history.jsonl.xz", "rt", encoding="utf-8") as lines:
        cases = [Case.model_validate_json(line) for line in lines]
    templates = json.loads((SHARED / "postgres" / "confirm.json").read_text())[7::2]
    by_hand, proposed = Actions([Action(tool="shell", effect="write", read_only=templates)]), confirmed(cases)
    steps = [step for case in cases for step in case.calls()]
    tally = Counter(
        (by_hand.writes(each.tool, each.args), runs_freely(proposed, each.tool, **each.args)) for each in steps
    )
    assert tally == {(False, True): 607, (True, False): 61}
