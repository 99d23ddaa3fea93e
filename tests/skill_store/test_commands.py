from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_store import Skillway
from skill_store.story.expressions import Unknown, fill
from skill_store.tools.actions import Action, Actions
from skill_store.tools.commands import as_template, canonical
from tests.support import skill_text, write_lines

ACTIONS = Actions(
    [
        Action(tool="sh", effect="write", aliases={"-n": "--zone"}, read_only=["ops show <word> -n <word> --dry=yes"]),
        Action(tool="db", effect="write", read_only=["SELECT * FROM orders WHERE id = '<word>' LIMIT <number>"]),
        Action(tool="logs", syntax={"query": "search"}),
    ]
)


def key(tool, text):
    return ACTIONS.key(tool, {"command" if tool == "sh" else "query": text})


@pytest.mark.parametrize(
    ("tool", "one", "other"),
    [
        ("sh", "ops list -n eu --all", "ops  'list' --all --zone=\"eu\" # look"),
        ("sh", "a | grep x\nb", "a|grep 'x'; b;"),
        ("db", "SELECT a FROM t WHERE b = 'X'", "select A\nfrom T where b='X'; -- why"),
        ("db", "SELECT a FROM t FOR UPDATE", "select A from t  for\nupdate;"),
        ("logs", 'level:error  "a  b"', 'level:error "a  b"'),
    ],
)
def test_harmless_differences_of_spelling_match(tool, one, other):
    assert key(tool, one) == key(tool, other)


@pytest.mark.parametrize(
    ("tool", "one", "other"),
    [
        ("sh", "echo $HOME", "echo '$HOME'"),
        ("sh", "ls *.log", "ls '*.log'"),
        ("sh", "a | b", "a '|' b"),
        ("sh", "cp a b", "cp b a"),
        ("sh", "a; b", "a & b"),
        ("sh", "sed -e b -e a", "sed -e a -e b"),
        ("sh", "find . -print -name a", "find . -name a -print"),
        ("db", "SELECT a FROM t WHERE b = 'X'", "SELECT a FROM t WHERE b = 'x'"),
        ("db", "SELECT a FROM t", "SELECT a FROM t FOR UPDATE"),
        ("db", "SELECT a FROM t FOR SHARE", "SELECT a FROM t FOR UPDATE"),
        ("db", "SELECT a FROM t", "SELECT a FROM t LOCK IN SHARE MODE"),
        ("logs", '"a  b"', '"a b"'),
    ],
)
def test_differences_of_meaning_do_not(tool, one, other):
    assert key(tool, one) != key(tool, other)


def test_a_read_runs_in_the_spelling_that_the_operator_declared():
    asked = {"command": "ops show 'db-1' --dry yes --zone eu"}
    assert ACTIONS.by_tool["sh"].as_read(asked) == {"command": "ops show db-1 -n eu --dry=yes"}
    asked = {"query": "select * from orders /*! , other */ where id='A-1' limit 5;"}
    assert ACTIONS.by_tool["db"].as_read(asked) == {"query": "SELECT * FROM orders WHERE id = 'A-1' LIMIT 5"}


@pytest.mark.parametrize("value", ["a; b", "$(b)", "`b`", "a b", "--all", "'a b'", "*", "../a", "a > b", "a\nb", "$A"])
def test_a_slot_takes_one_plain_word(value):
    assert ACTIONS.writes("sh", {"command": f"ops show {value} -n eu --dry=yes"})
    with pytest.raises(Unknown):
        fill("ops show $name", {"name": value}, words_only=True)


@given(st.text("ab1 '\"$;|&-=\\\n()#*é"), st.sampled_from(["shell", "sql", "search"]))
def test_any_text_has_a_spelling_and_fills_a_slot_only_with_a_word(text, syntax):
    assert isinstance(canonical(text, syntax), str)
    filled = as_template(f"cat {text}", "cat <word>", "shell")
    assert filled is None or set(filled[4:]) <= set("ab1-é")


def test_live_a_template_runs_freely_and_any_other_command_waits(cli, workspace, tmp_path):
    ran = []

    def sh(command: str) -> str:
        ran.append(command)
        return "disk full"

    skillway = Skillway(tools=[sh])
    skillway.allow([sh], effect="write")
    cli("tools", "confirm", "--write", "sh", "--template", "df -h <word>")
    story = """
        needs: [host]
        trigger: [{disk: {call: sh, args: {command: df  -h "$host"}}}]
        steps: [{done: {call: sh, args: {command: wipe $host}}}, {conclude: {cause: full}}]
    """
    (path := tmp_path / "example" / "SKILL.md").parent.mkdir()
    path.write_text(skill_text(dedent(story)))
    steps = [
        [{"tool": "sh", "args": {"command": f"{c} h{n}"}, "output": "x"} for c in ("df -h", "wipe")] for n in range(6)
    ]
    cases = [
        {"id": n, "question": "q", "inputs": {"host": f"h{n}"}, "runs": [{"steps": own}], "expert": {"cause": "full"}}
        for n, own in enumerate(steps)
    ]
    cli("import", write_lines(tmp_path / "cases.jsonl", cases))
    cli("gate", path, "--merge")
    result = Skillway(tools=[sh]).highway("q", {"host": "h9"})
    assert (ran, result.status) == (["df -h h9"], "awaiting approval")


def test_a_call_is_unconfirmed_until_it_is_known_to_read_or_to_write():
    actions = Actions(
        [
            Action(tool="look", effect="read"),
            Action(tool="wipe", effect="write"),
            Action(tool="restart"),
            Action(tool="sh", read_only=["df -h"]),
        ]
    )
    calls = [(tool, {}) for tool in ("look", "wipe", "restart", "absent")]
    calls += [("sh", {"command": "df -h"}), ("sh", {"command": "reboot"})]
    assert [actions.unconfirmed(*call) for call in calls] == [False, False, True, True, False, True]
