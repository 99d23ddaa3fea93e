import json
import lzma
import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.redaction import samples
from skill_store import Skillway
from skill_store.privacy.pseudonyms import Words
from skill_store.privacy.redaction import Redactor
from skill_store.settings import RedactionSettings
from skill_store.story.views import table
from tests.support import SHARED, call, needs_shared, store


def redactor(key=b"key", **settings):
    return Redactor(key, RedactionSettings(**settings))


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ("write to ann.lee@example.com", "ann.lee"),
        ("Authorization: Bearer abcDEF123456789xyz", "abcDEF123456789xyz"),
        ("postgres://app:hunter2pass@db/orders", "hunter2pass"),
        ("password=hunter2 user=app", "hunter2"),
        ('{"api_key": "Zx81kQpw02"}', "Zx81kQpw02"),
        (r'{"log": "{\"password\":\"hunter2\"}"}', "hunter2"),
        ({"session_token": "a1b2c3d4e5"}, "a1b2c3d4e5"),
        ({"user": {"first_name": "Annabel", "phone": 13812345678}}, "13812345678"),
        ("card 4111 1111 1111 1111 declined", "4111 1111 1111 1111"),
        ("my key is sk-abcdefghijklmnop1234", "abcdefghijklmnop1234"),
        ("from 8.8.4.4 at noon", "8.8.4.4"),
        ("手机13812345678，密码：abc12345", "abc12345"),
        ("call +44 20 7946 0958", "7946 0958"),
    ],
)
def test_a_sensitive_value_is_replaced_in_the_same_shape_and_can_be_restored(value, secret):
    hiding = redactor()
    hidden = hiding.redact(value)
    assert secret not in json.dumps(hidden, ensure_ascii=False)
    assert len(str(hidden)) == len(str(value))
    assert hiding.restore(hidden) == value
    assert hiding.redact(hidden) == hidden


@pytest.mark.parametrize(
    "value",
    ["token: expired", "password: incorrect", {"token": "not_found"}, {"max_tokens": 4096}, "10.0.0.7:8080", "order "
    "1234567890123456",
     'secret "registry-key" not found', "TokenExpirationSeconds: 3607"],
)  # fmt: skip
def test_evidence_about_secrets_is_left(value):
    assert redactor().redact(value) == value


def test_a_token_matches_wherever_it_is_passed_and_differs_by_key():
    steps = [{"session_token": "a1b2c3d4e5"}, {"t": "a1b2c3d4e5"}]
    first, second = redactor().redact(steps)
    assert (
        first["session_token"]
        == second["t"]
        == redactor().redact(steps)[1]["t"]
        != redactor(b"other").redact(steps)[1]["t"]
    )


def test_a_table_still_parses():
    rows = table(
        redactor().redact("USER              ROLE   NOTE\nann@example.com          new\nbo@example.com    admin  old")
    )
    assert [(row["ROLE"], row["NOTE"]) for row in rows] == [("", "new"), ("admin", "old")]


def test_a_team_can_add_fields_and_patterns():
    hidden = redactor(keys=["nickname"], patterns=[r"EMP-\d+"]).redact({"nickname": "Sparrow", "note": "by EMP-1234"})
    assert hidden["nickname"] != "Sparrow"
    assert re.fullmatch(r"by (?!EMP-1234)[A-Z]{3}-\d{4}", hidden["note"])


@given(st.text(), st.from_regex(r"[A-Za-z0-9]{10,30}[0-9]", fullmatch=True))
def test_any_text_around_a_token_is_restored(text, token):
    hiding, value = redactor(), [{"token": token}, f"{text} {token} {text}"]
    hidden = hiding.redact(value)
    assert token not in hidden[1]
    assert hiding.restore(hidden) == value


def test_nothing_planted_in_a_case_is_stored(workspace):
    secrets = [f"S3cretValue{n}xyz" for n in range(7)]
    steps = [
        {
            "tool": "login",
            "args": {"password": secrets[2]},
            "error": f"bad token={secrets[3]}",
            "thought": f"try password: {secrets[4]}",
        },
        call("read", json.dumps({"secret": secrets[5]})),
    ]
    case = {
        "id": "a",
        "question": f"my password is {secrets[0]}",
        "inputs": {"api_key": secrets[1]},
        "runs": [{"steps": steps}],
    }
    store(workspace, [case | {"recorded": [call("env", f"DB_PASSWORD={secrets[6]}")]}])
    assert "S3cretValue" not in workspace.store.case("a").model_dump_json()


@pytest.mark.parametrize("seed", range(3))
def test_the_tuning_corpus_is_hidden_kept_and_restored(seed):
    secrets, evidence = (list(samples("tuning", part, seed)) for part in ("secrets", "evidence"))
    assert [each.marked for each in secrets if not each.is_hidden()] == []
    assert [each.marked for each in evidence if not each.is_kept()] == []
    for sample in secrets + evidence:
        hiding = redactor()
        hidden = hiding.redact(sample.value)
        assert (hiding.restore(hidden), hiding.redact(hidden)) == (sample.value, hidden)


def test_no_more_of_the_hard_samples_go_wrong():
    assert sum(not each.is_hidden() for each in samples("hard", "secrets", 1)) <= 8
    assert sum(not each.is_kept() for each in samples("hard", "evidence", 1)) <= 7


def test_a_small_number_gets_a_pseudonym_that_no_other_number_is_taken_for():
    hiding = redactor()
    assert re.fullmatch(r"[1-9]{2}0[1-9]{5}", hiding.redact({"address2": "12"})["address2"])
    assert hiding.restore(list(range(1000))) == list(range(1000))


def test_two_values_never_share_a_pseudonym():
    pins = [{"pin": str(pin)} for pin in range(100_000, 105_000)]
    hiding = redactor()
    assert hiding.restore(hiding.redact(pins)) == pins


def test_a_name_is_hidden_in_what_was_stored_before_a_field_showed_it(workspace, cli):
    with Skillway().record("Annabel Okafor cannot sign in") as run:
        run.user("Ms Okafor is waiting")
        workspace.store.drain()
        run.step("customer", {"id": 7}, {"first_name": "Annabel", "last_name": "Okafor"})
    case = workspace.store.case(run.case)
    assert not re.search("Annabel|Okafor", case.model_dump_json())
    assert case.question == "{first_name} {last_name} cannot sign in".format(**case.runs[0].steps[1].output)
    cli("verify")


@pytest.mark.parametrize(
    "piece",
    ["password=", "a:b@", "-p ", "mysql ", "address: {", "name: token,", "1", "a.", "value: ", "<token>", "a,pin"],
)
def test_a_secret_is_hidden_before_a_long_repetitive_line(piece):
    assert "x1y2z3" not in redactor().redact("password=x1y2z3 a@b.co mysql -p ://" + piece * (20_000 // len(piece)))


def test_long_words_that_begin_alike_are_each_found_whole():
    start = "ab" * 150
    words = Words([start + "x", start + "y", start + "yz", start[:200]])
    text = f"{start}yz {start}q {start}x"
    assert words.within(text) == {start + "x", start + "y", start + "yz", start[:200]}
    assert Words([start + "x", start + "y"]).replaced(text, {start + "x": "X", start + "y": "Y"}) == f"Yz {start}q X"


def test_ordinary_text_loads_no_rule_library():
    script = (
        "import sys; from skill_store.workspace import Workspace;"
        "Workspace().redactor().redact(['cart-7d9f8b6c5d-x2x4q is down', 'password=hunter2', 'ann@example.com']);"
        "print({'detect_secrets', 'phonenumbers', 'stdnum'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


@needs_shared
def test_real_database_outputs_are_left_as_they_are():
    for path in (SHARED / "postgres").glob("*.jsonl.xz"):
        cases = [json.loads(line) for line in lzma.decompress(path.read_bytes()).splitlines()]
        assert redactor().redact(cases) == cases


def test_an_imported_turn_is_not_taken_for_the_name_that_an_output_gives(workspace):
    steps = [{"user": "停止"}, {"tool": "whoami", "args": {}, "output": {"user": "Jane Doe"}}]
    store(workspace, [{"id": "a", "question": "It is down", "runs": [{"steps": steps}]}])
    turn, lookup = workspace.store.case("a").runs[0].steps
    assert (turn.user, "Jane" in lookup.output["user"]) == ("停止", False)
