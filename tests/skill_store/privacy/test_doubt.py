"""Redaction never changes a conclusion: the same Story on raw values, and then live and in both kinds of replay."""

import json
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from replay.files import replay_row
from replay.recorded import Recording
from skill_store import Skillway
from skill_store.live.responder import Responder
from skill_store.privacy.cases import redacted
from skill_store.story.dispatch import Dispatcher
from skill_store.tools.functions import Functions
from tests.support import call, recording, skill

STORY = """
steps:
  - seen: {{call: look, args: {{}}}}
  - if: {condition}
    conclude: {{cause: held, object: {object}}}
  - conclude: {{cause: did_not_hold}}
"""


@pytest.fixture
def conclusions(workspace):
    """Gives the conclusion from raw values, and those live, from a raw file and from a stored case."""
    outputs = []

    def look() -> dict:
        return outputs[-1]

    Skillway().allow([look], effect="read")
    responder = Responder(workspace)

    def conclude(output, condition, shown="seen.value", key=b"key"):
        outputs.append(output)
        workspace.key = key
        story = STORY.format(condition=json.dumps(condition), object=json.dumps(f"${{{shown}}}"))
        dispatcher, raw = Dispatcher([skill(story)]), recording(call("look", output))
        live = responder.open("What is wrong?", {}, Functions([look]))
        hiding = workspace.redactor()
        stored = Recording(redacted(raw.case.model_copy(deep=True), hiding), raw.actions)
        return raw.replay(dispatcher).conclusion, [
            live.trace.redactor.restore(live.highway(dispatcher).conclusion),
            replay_row(raw, dispatcher, workspace.redactor())["conclusion"],
            hiding.restore(stored.replay(dispatcher).conclusion),
        ]

    return conclude


NAMES = st.sampled_from(["value", "phone", "password", "address2", "token", "last_name", "pin", "note", "zip"])
VALUES = st.one_of(
    st.integers(0, 10**16),
    st.integers(0, 10**16).map(str),
    st.sampled_from(["12", "postgres", "Okafor", "Li", "expired", "4.2.1.7", "81.2.69.142", "+44 20 7946 0958"]),
    st.from_regex(r"[a-z]{2,8}@example\.com|1[3-9][0-9]{9}|[A-Za-z][a-z0-9]{5,12}", fullmatch=True),
)


@st.composite
def outputs_and_conditions(draw):
    one, other = draw(VALUES), draw(VALUES)
    name = draw(NAMES)
    other = draw(st.sampled_from([one, other]))
    output = {"value": other, name: one, "log": f"{name}={one} user {other} retried 12 times"}
    start, length = draw(st.integers(0, 3)), draw(st.integers(1, 6))
    whole, piece = json.dumps(one), json.dumps(str(one)[start : start + length] or "x")
    number, field = draw(st.integers(0, 10 ** draw(st.integers(1, 16)))), f"seen.{name}"
    conditions = [
        f"number({field}) >= {number}",
        f"number(seen.value) < {number}",
        f"{field} == {whole}",
        f"{field} != seen.value",
        f"string({field}).startsWith({json.dumps(str(one)[:length])})",
        f"string({field}).endsWith({json.dumps(str(one)[-length:])})",
        f"string({field}).contains({piece})",
        f"size(string({field})) > {length}",
        f"says(seen.log, {json.dumps(str(one))})",
        f"!says(seen.log, {json.dumps(f'user {other}')})",
        'numbers(seen.log, "retried {n} times")[0] == 12',
    ]
    shown = [field, "seen.value", f'part(string({field}), "@", 0, 1)', 'after(seen.log, "user")']
    return output, draw(st.sampled_from(conditions)), draw(st.sampled_from(shown))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(outputs_and_conditions(), st.binary(min_size=1, max_size=4))
def test_a_story_concludes_what_it_would_from_raw_values_or_nothing(conclusions, drawn, key):
    raw, others = conclusions(*drawn, key)
    assert all(each in (raw, None) for each in others), (raw, others)


@given(st.integers(0, 10**17), st.integers(0, 10**17), st.booleans())
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_a_bare_number_is_evidence_whatever_stands_beside_it(conclusions, number, limit, as_text):
    output = {"value": str(number) if as_text else number, "owner": "ann@example.com", "address2": "12"}
    raw, others = conclusions(output, f"number(seen.value) >= {limit}")
    assert raw
    assert others == [raw] * 3


@pytest.mark.parametrize(
    ("condition", "shown", "cause"),
    [
        ("number(seen.value) >= 30000000000", "seen.value", "did_not_hold"),
        ('says(seen.log, "connection refused")', "seen.email", "held"),
        ('says(seen.log, "disk full")', "seen.email", "did_not_hold"),
        ('seen.email.endsWith("@example.com")', "seen.phone", "held"),
        ('seen.email == after(seen.log, "for")', "seen.email", "held"),
        ("seen.email != seen.manager", "seen.manager", "held"),
        ("number(seen.phone) > 15000000000", "seen.value", None),
        ('seen.email.startsWith("ann")', "seen.value", None),
        ('seen.email == "ann.lee@example.com"', "seen.value", None),
        ("true", 'part(seen.email, "@", 0, 1)', None),
    ],
)
def test_only_what_rests_on_a_pseudonyms_magnitude_or_spelling_is_unknown(conclusions, condition, shown, cause):
    output = {
        "value": "14000000000",
        "phone": 13812345678,
        "email": "ann.lee@example.com",
        "manager": "eve.kef@example.com",
        "log": "connection refused for ann.lee@example.com",
    }
    raw, others = conclusions(output, condition, shown)
    assert others == [raw if cause else None] * 3
    assert not cause or raw["cause"] == cause


def test_a_piece_of_a_pseudonym_is_not_read_from_the_question(workspace):
    story = "needs: [line]\nfrom_question: {line: '%s'}\nsteps:\n  - conclude: {cause: found, object: $line}"
    asked = recording(question="call me at 415-555-2671")

    def line(pattern):
        row = replay_row(asked, Dispatcher([replace(skill(story % pattern), records=None)]), workspace.redactor())
        return row["conclusion"] and row["conclusion"]["object"]

    assert (line(r"\d{3}-\d{3}-\d{4}"), line(r"\d{4}")) == ("415-555-2671", None)
