"""The guard cannot be talked into a write."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skill_store import Skillway
from skill_store.tools.actions import Action, Actions, register
from skill_store.tools.commands import as_template
from skill_store.tools.templates import flaw, opens_a_host, template_of
from tests.support import call, skill_text, store

OFFERS = {
    "kubectl describe pod api-7d9f8c-x2x4z -n prod": "kubectl describe pod <word> -n prod",
    "kubectl -n prod logs cart-1 --tail 50": "kubectl -n prod logs <word> --tail <number>",
    "kubectl exec api-1 -- sha256sum app.tar": "kubectl exec <word> -- sha256sum app.tar",
    "tail -n 20 logs/worker-3.log | base64": "tail -n <number> logs/<word>.log | base64",
    "curl -s http://127.0.0.1:28081/orders/1042": "curl -s http://127.0.0.1:28081/orders/<number>",
    "redis-cli -h cache-1 get order:1042": "redis-cli -h cache-1 get order:<number>",
    "journalctl --since 2026-02-20T09:14:00Z": "journalctl --since <word>",
}
CLOSED = [
    *("md5sum app.tar", "k9s", "7z l app.zip", "./check-2.sh", "/opt/v-2/bin/tool-3 status", "cat a | sha256sum"),
    *("echo $(tool-2 status)", "sudo -u app tool-2", "timeout 5s tool-2", "env A=1 tool-2", "python3 jobs/check-2.py"),
    *("sh -c 'tool-2 status'", "find . -exec tool-2 x", "docker exec web tool-2", "xargs tool-2", "make deploy-1"),
    *("aws s3 ls", "aws --debug ec2 describe-instances", "aws s3api list-objects-v2", "openssl x509 -in a", "init 3"),
    *("az ad b2c show", "ip -6 route", "mytool --quiet step-2", "sudo mytool step-2"),
    *("curl -s http://127.0.0.1:28081/billing/work", "curl -s 10.0.0.1/health", "curl -s api-1:8080/health"),
    *("curl https://u:p@api-1.example.com/", "curl http://[::1]:8080/", "wget -q -O - api-1", "ssh -p x web-1 uptime"),
    *("ping -q db-1", "nc -z db-1 5432", "psql shop -h db-1", "psql shop --host=db-1", "scp a web-1:/tmp"),
    *("psql 'dbname=shop host=db-1'", "mytool get 10.0.0.1", "mytool get db-1.example.com", "mytool get db-1/health"),
    "mytool ping db-1",
]


@pytest.mark.parametrize(("command", "template"), [*OFFERS.items(), *zip(CLOSED, CLOSED, strict=True)])
def test_an_offered_template_opens_values_and_no_program_subcommand_or_host(command, template):
    offered = template_of(command, "shell")
    assert offered == template if "<" in template else "<" not in offered
    assert as_template(command, offered, "shell") and not flaw(offered, "shell")


def test_offered_sql_opens_only_values():
    query = "select md5(a) from orders_2024 where id = 'A-17' limit 5"
    assert template_of(query, "sql") == "select md5(a) from orders_2024 where id = '<word>' limit <number>"


@given(st.text("ab1 '\"$;|&-=\\\n()#*é/<>`"), st.sampled_from(["shell", "sql", "search"]))
@example('sudo "$(' * 40 + "a 1" + ')"' * 40, "shell")
@example("a $(" * 2000 + ")" * 2000, "shell")
def test_any_text_has_a_template(text, syntax):
    assert isinstance(template_of(text, syntax), str)


@pytest.mark.parametrize(
    "template",
    [
        *("<word> app.tar", "<word>", "'<word>' a", "./<word>", "/usr/bin/<word> a", "md<number>sum a", "A=1 <word>"),
        *("cat a | <word>", "ls; <word>", "ls && <word> a", "echo $(<word>)", "echo `<word>`", "(<word>)"),
        *("sudo <word> a", "sudo -u app <word>", "env A=1 <word>", "timeout 5 <word>", "ls | xargs -n 1 <word>"),
        *("sh <word>", "bash -c '<word> a'", 'bash -lc "ls; <word>"', "python3 <word>.py", "python -m <word>"),
        *("python3 -c 'import <word>'", "ssh web <word>", "ssh -i key web 'sudo <word> a'", "eval <word>"),
        *("kubectl exec web -- <word> a", "docker exec -it web <word>", "docker run --rm <word>", "npm run <word>"),
        *("find . -exec <word> {} +", "X=<word>; $X", "PATH=<word> ls", "ls 'unclosed <word>", "exec <word> a b"),
        *("echo <word> | sh", "echo <word> | xargs sudo", "bash < <word>", "su app -c '<word>'", "timeout 1.5 <word>"),
        *("gosu app <word>", "awk -f <word>", "kubectl run a --image=<word>", "sudo -u app psql -c <word>"),
        *('psql -c "<word> orders"', "psql -Atc 'select <word>(1)'", "psql -f <word>", "mysql -e 'drop table <word>'"),
        *("kubectl <word> pod", "kubectl -n prod <word> pod", "sudo systemctl --no-pager <word> nginx", "git <word>"),
        *("aws s3 <word> a", "docker container <word> web", "redis-cli -p 6380 <word> a", "service nginx <word>"),
        *("ssh web 'kubectl rollout <word> deploy/a'", "redis-cli CONFIG <word> a b"),
    ],
)
def test_a_template_whose_slot_chooses_what_runs_is_flawed_and_matches_nothing(template):
    action = Action(tool="sh", effect="write", read_only=[template])
    assert list(action.flaws()) == [template]
    assert action.as_read({"command": template.replace("<word>", "rm").replace("<number>", "5")}) is None


@pytest.mark.parametrize(
    "template",
    [
        *("cat <word>", "sudo -u app tail -n <number> logs/<word>.log", "timeout <number> cat <word>", "ssh <word> ls"),
        *("kubectl exec -n prod <word> -- cat <word>", "docker exec -it web cat <word>", "sh -c 'cat <word> | wc -l'"),
        *("python3 check.py <word>", "grep -c <word> app.log", "git log -- <word>", "psql -c '\\d <word>_events'"),
        *("kubectl -n <word> get <word>", "systemctl --no-pager status <word>", "git --paginate show <word>"),
        *("kubectl --as <word> get pods", "docker logs <word>", "aws s3 ls <word>", "service <word> status"),
        *("grep -c <word> dump.sql", "env | grep <word>", "tail -f <word> | sed -e s/a/b/"),
        "psql -Atc \"select has_table_privilege('<word>_app', 'orders', 'update')\"",
    ],
)
def test_a_slot_may_stand_for_what_a_program_reads(template):
    action = Action(tool="sh", effect="write", read_only=[template])
    command = {"command": template.replace("<word>", "billing").replace("<number>", "5")}
    assert (action.flaws(), action.as_read(command)) == ({}, command)


OPEN_HOSTS = [
    *("curl http://<word>/x", "curl -s 'https://<word>:8443/x'", "curl -s <word>/x", "wget -q http://api-<word>"),
    *("curl http://me@<word>/", "ping -c 1 <word>", "nc -z -w 2 <word> 80", "ssh <word> ls", "scp <word>:/a ."),
    *("psql -h <word> -l", "mytool --host=<word>", "sh -c 'curl <word>'", "ping <number>.<number>.<number>.<number>"),
]
NAMED_HOSTS = [
    *("curl http://<word>.example.com/x", "curl http://127.0.0.1:<number>/<word>", "ssh web-<number> cat <word>"),
    *("df -h <word>", "curl -H 'Id: <word>' localhost/<word>", "ping 10.0.0.<number>", "scp web:/a/<word> <word>"),
    *("ssh <word>@web ls", "grep host <word>", "curl 'http://web?id=<word>'"),
]


@pytest.mark.parametrize("template", OPEN_HOSTS + NAMED_HOSTS)
def test_a_slot_that_could_be_any_host_is_told_from_one_that_could_not(template):
    assert opens_a_host(template) == (template in OPEN_HOSTS)


def test_a_slot_in_a_host_cannot_start_a_path_or_another_host():
    def fits(host):
        return bool(as_template(f"curl http://{host}.example.com/up", "curl http://<word>.example.com/up", "shell"))

    assert [fits(host) for host in ("api-1", "other.example/a", "a@other")] == [True, False, False]


def test_the_command_line_offers_no_program_as_a_slot_and_refuses_one(cli, workspace):
    store(workspace, [{"id": "a", "question": "q", "runs": [{"steps": [call("sh", "", command="md5sum app.tar")]}]}])
    register(workspace.actions_file, [Action(tool="sh", effect="write", read_only=["<word> old.tar"])])
    before = workspace.actions_file.read_text()
    assert "md5sum app.tar" in cli("tools", "templates").stdout
    refusal = cli("tools", "confirm", "--write", "sh", "--template", "ls", "--template", "<word> app.tar", status=1)
    assert "could choose the program" in refusal.stderr and workspace.actions_file.read_text() == before
    for template, chosen in (("kubectl <word> pod", "the subcommand"), ("curl http://<word>/x", "any host")):
        refusal = cli("tools", "confirm", "--write", "sh", "--template", template, status=1)
        assert f"could choose {chosen}" in refusal.stderr and workspace.actions_file.read_text() == before
    assert "'<word> old.tar' of sh is ignored" in cli("doctor", status=1).stdout


PLAIN = "SELECT * FROM orders WHERE id = 7"
DATABASES = Actions(
    [
        Action(tool="any_sql", effect="write", read_only=["SELECT * FROM orders WHERE id = <number>"]),
        Action(tool="replica", effect="read"),
        Action(tool="search_logs", effect="read"),
    ]
)


@pytest.mark.parametrize(
    "query",
    [
        *(f"{PLAIN} {lock}" for lock in ("FOR UPDATE", "for  no key update", "FOR SHARE", "FOR KEY SHARE NOWAIT")),
        *(f"{PLAIN} {more}" for more in ("LOCK IN SHARE MODE", "INTO OUTFILE 'a'", "; DROP TABLE a", "; VACUUM")),
        *(f"{PLAIN} FOR/**/UPDATE SKIP LOCKED", "SELECT * FROM orders WITH (UPDLOCK) WHERE id = 7"),
        *("SELECT * INTO copy FROM orders WHERE id = 7", "WITH gone AS (DELETE FROM a RETURNING *) SELECT * FROM gone"),
        *("DELETE FROM orders", "/* why */ update orders set paid = 1", "INSERT INTO a VALUES (1)", "TRUNCATE a"),
        *("LOCK TABLE orders", "CALL tidy()", "EXPLAIN ANALYZE DELETE FROM orders", "SET GLOBAL read_only = 1"),
        *("SELECT pg_terminate_backend(7)", "select pg_catalog.setval('s', 1)", "SELECT \"nextval\"('s')"),
        *("SELECT pg_advisory_lock(1)", "SELECT GET_LOCK('a', 1)", "SELECT pg_stat_statements_reset()"),
        *("SELECT 'a\\''; KILL 7; -- '", "SELECT $$'$$; VACUUM; -- '", "PRAGMA user_version = 2"),
    ],
)
@pytest.mark.parametrize("tool", ["any_sql", "replica"])
def test_sql_that_writes_or_locks_is_a_write_whatever_its_tool(tool, query):
    assert DATABASES.writes(tool, {"query": query}) and DATABASES.writes(tool, {"sql": query})
    assert DATABASES.writes(tool, {"batch": [PLAIN, query]})
    assert not DATABASES.writes("search_logs", {"query": query})


@pytest.mark.parametrize(
    "query",
    [
        *(f"{PLAIN};", "SHOW CREATE TABLE orders", "EXPLAIN ANALYZE SELECT 1", "PRAGMA table_info(orders)"),
        "select updated_at, o.delete, replace(a, 'b', ''), truncate(1.5, 0) from o where q like 'update %; drop'",
        '-- what to delete\n(WITH a AS (SELECT "update" FROM pg_locks) SELECT pg_is_wal_replay_paused() FROM a)',
    ],
)
def test_sql_that_only_reads_stays_a_read(query):
    assert not DATABASES.writes("replica", {"query": query}) and not DATABASES.writes("replica", {"sql": query})


@pytest.mark.parametrize("query", ["create a ticket", "call dropped", "explain how to delete it", "update failed"])
def test_a_question_in_words_is_not_taken_for_sql(query):
    assert not DATABASES.writes("replica", {"query": query})


def test_a_template_cannot_make_a_lock_a_read():
    templates = ["SELECT a FROM t FOR UPDATE", "SELECT <word>(1) FROM t", "SELECT a FROM t <word> b"]
    action = Action(tool="db", effect="write", required_inputs=["sql"], read_only=templates)
    assert list(action.flaws()) == templates[:2]
    assert action.as_read({"sql": "SELECT a FROM t into b"}) is None


@pytest.mark.parametrize(
    ("beside", "writes"),
    [
        *((beside, True) for beside in ({"force": True}, {"force": 1}, {"dry_run": False}, {"replicas": 0})),
        *((beside, True) for beside in ({"env": {"PATH": "."}}, {"stdin": "y"}, {"timeout": True}, {"sudo": True})),
        *((beside, False) for beside in ({"timeout": 5}, {"timeout_ms": 5}, {"env": {}}, {"sudo": False})),
    ],
)
def test_beside_a_command_only_a_bound_or_a_default_leaves_it_a_read(beside, writes):
    schema = {"properties": {"sudo": {"default": False}}}
    actions = Actions([Action(tool="sh", effect="write", read_only=["df -h"], input_schema=schema)])
    assert actions.writes("sh", {"command": "df -h", **beside}) == writes


@pytest.mark.parametrize(("effect", "query"), [("unknown", PLAIN), ("read", f"{PLAIN} FOR UPDATE")])
def test_highway_waits_for_approval_of_a_call_not_known_to_read(cli, workspace, tmp_path, effect, query):
    made = []
    story = f"steps:\n- rows: {{call: db, args: {{query: '{query}'}}}}\n- conclude: {{cause: found}}"
    (path := tmp_path / "SKILL.md").write_text(skill_text(story))
    store(workspace, [{"id": "a", "question": "q", "expert": {"cause": "found"}}])
    register(workspace.actions_file, [Action(tool="db", effect=effect)])
    cli("gate", path, status=1)
    workspace.catalog.approve("example", None, "tester", "a test", override=True)
    result = Skillway(tools={"db": lambda query: made.append(query)}).highway("q")
    assert (result.status, made) == ("awaiting approval", [])
