import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_store.privacy.redaction import Redactor
from skill_store.settings import RedactionSettings
from skill_store.story.views import table
from tests.support import call, store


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
