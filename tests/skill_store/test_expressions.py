"""Conditions: three values, units, views, words and evidence."""

import pickle
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_store.story import views
from skill_store.story.dispatch import Dispatcher
from skill_store.story.expressions import FUNCTIONS, Unknown, field, parse, quoted, rename
from tests.support import END, call, recording, skill

UNKNOWN = "unknown"
ERROR = {"error": "events backend unavailable"}


def value_of(text, x):
    try:
        return parse(text).evaluate({"x": x, "time": END})
    except Unknown:
        return UNKNOWN


def cause(condition, status):
    story = f"steps:\n- status: {{call: status}}\n- if: '{condition}'\n  conclude: {{cause: found}}"
    story += "\n- conclude: {cause: other}"
    return (recording(call("status", status)).replay(Dispatcher([skill(story)])).conclusion or {}).get("cause")


@pytest.mark.parametrize(
    ("threshold", "causes"), [("200", ["found", "other", None]), ('number("200Mi")', ["found", "other", "other"])]
)
def test_8gi_is_not_low_memory(threshold, causes):
    assert [
        cause(f"number(status.free) <= {threshold}", {"free": free}) for free in ("150Mi", "900Mi", "8Gi")
    ] == causes


@pytest.mark.parametrize(
    ("status", "found"),
    [
        ({"events": [{"kind": "open"}]}, "found"),
        ({"events": []}, "found"),
        ({"events": [{"kind": "ack"}]}, "other"),
        ({"events": [{"kind": "ack"}], "truncated": True}, "other"),
        (ERROR, None),
        ({"history": [{"kind": "open"}]}, None),
        ({"history": []}, None),
        ({"events": None}, None),
        ({"events": [{"type": "ack"}]}, None),
        ({"events": [{"kind": "open"}, {"type": "ack"}]}, None),
        ({"events": [{"kind": "open"}], "next_cursor": "b"}, None),
    ],
)
def test_never_acked_needs_the_events(status, found):
    assert cause('!("ack" in values(status, "events.kind"))', status) == found


CUT = {"rows": [1, 2], "has_more": True}
PSQL = """\
        List of roles
 Role name |   Attributes   | Member of
-----------+----------------+-----------
 app       | 5 connections +|
           | a || b         |
 admin     |                | {}
(2 rows)
"""
LOG = """\
From the log:
2026-02-28 23:30:00.5 UTC [7] FATAL: old fault
  old detail, valid until 2026-03-01 00:00:00
2026-02-28T23:50:00Z ERROR new fault
  new detail
2026-03-01T07:58:00+08:00 ERROR newest fault"""
ROWS = [{"ts": "2026-02-28T23:00:00Z", "msg": "old"}, {"ts": 1772323100, "msg": "new"}]
CASES = [
    # three values
    ("x.gone || true", {}, True),
    ("x.gone && false", {}, False),
    ("x.gone || false", {}, UNKNOWN),
    ("!(x.gone && true)", {}, UNKNOWN),
    ('!says(x, "ack")', ERROR, UNKNOWN),
    ('says(x, "unavailable")', ERROR | {"status": 503}, UNKNOWN),
    ('says(x.error, "unavailable")', ERROR, True),
    ('says(x, "declined")', {"status": "failed", "error": "declined"}, True),
    ('says(x, "ack")', {"error": None, "message": "ack"}, True),
    ("!has(x.events)", ERROR, UNKNOWN),
    ("!has(x.events)", {"a": 1}, True),
    ('!says(x, "ack")', "open\n... [output truncated]", UNKNOWN),
    ('!x.contains("ack")', "open\n(120 more lines)\n", UNKNOWN),
    ('says(x, "open")', "open\n[truncated]", True),
    ('!says(x, "ack")', "WARN value was truncated", True),
    ("size(x.rows) > 1", CUT, True),
    ("size(x.rows) < 5", CUT, UNKNOWN),
    ("x.rows.exists(n, n == 2)", CUT, True),
    ("x.rows.all(n, n < 5)", CUT, UNKNOWN),
    ("sum(x.rows)", CUT, UNKNOWN),
    ('size(items(x, "rows"))', {"lines": []}, UNKNOWN),
    ('!differ(x, "a", "b")', {"a": 1}, UNKNOWN),
    # units
    ('number(x) == number("8192Mi")', "8Gi", True),
    ('number(x) > number("8.00M")', "237 MB", True),
    ('number(x) == duration("134s")', "2m14s", True),
    ('number(x) == number("0.3s")', "300ms", True),
    ('number(x) > duration("6m")', "00:06:00.49", True),
    ('number(x) < number("40")', "1500m", True),
    ('number(x) > duration("1d")', "1500m", True),
    ('number(x) < number("1h")', "8Gi", UNKNOWN),
    ('number(x) < number("1Gi")', 13462616, UNKNOWN),
    ('number(x) < number("1Gi")', "0", True),
    ('ratio(x) > number("90%")', "19/20", True),
    ("number(x) > 90", "95%", True),
    ("number(x) >= 5", "8Gi", True),
    ("number(x) <= 50", "2s", UNKNOWN),
    ("number(x) > 500", "1500m", UNKNOWN),
    ("double(number(x)) <= 200", "8Gi", True),
    ('numbers(x, "took {n}s").exists(n, n >= 50)', "took 12s", False),
    ('numbers(x, "took {n}ms").exists(n, n >= duration("1s"))', "took 1200ms", True),
    ('numbers(x, "free {n}").exists(n, n <= 200)', "free 8Gi", UNKNOWN),
    ("number(x)", "3 (9d ago)", 3),
    ("age(x)", "3 (9d ago)", timedelta(days=9)),
    ("age(x)", "5m", timedelta(minutes=5)),
    ("age(x)", "dead since Fri; 4min 19s ago", timedelta(seconds=259)),
    ("age(x)", "2026-02-28 23:00:00+00", timedelta(hours=1)),
    ("age(x)", "3", UNKNOWN),
    ("timestamp(x) < time", "Sat Jan 31 07:53:02 UTC 2026", True),
    ("timestamp(x) < time", "Password valid until 2026-03-31 07:48:00+00", False),
    ("timestamp(x).getFullYear()", "Dec 31 23:59:00", 2025),
    ("timestamp(x) < time", "2026-01-02 16:11:29 CST", UNKNOWN),
    # counts, sums and ratios
    ("ratio(x)", "1024Mi/64Gi", 1 / 64),
    ("ratio(x)", "1500m/40", 0.0375),
    ("ratio(x)", "1Gi/2h", UNKNOWN),
    ('ratios(x, "pods:")', "a pods: 10/10, cpu: 1/2\nb pods: 1/4", [1, 0.25]),
    ("denominator(x) - numerator(x)", "7/10", 3),
    ('sum(x) == number("1.5Gi")', ["1Gi", "512Mi"], True),
    ('number(x) * 2 / number("1Gi")', "256Mi", 0.5),
    ('count(x, "ERROR") / size(lines(x))', "ERROR a ERROR\nINFO b", 0.5),
    ("x + 0.5", 1, 1.5),
    ("x / 0.0", 1.0, UNKNOWN),
    # recent events
    ("lines(recent(x))", LOG, [line.strip() for line in LOG.splitlines()[3:]]),
    ('count(recent(x, duration("5m")), "fault")', LOG, 1),
    ("recent(x)", ROWS, ROWS[1:]),
    ("recent(x)", {"rows": ROWS, "n": 2}, {"rows": ROWS[1:], "n": 2}),
    ("recent(x)", {"rows": []}, {"rows": []}),
    ("recent(x)", "", ""),
    ("recent(x)", "tail: cannot open the file", UNKNOWN),
    ("recent(x)", [{"msg": "undated"}], UNKNOWN),
    ('!says(recent(x), "old")', f"{LOG}\n[truncated]", UNKNOWN),
    # fields and tables
    ('field(x, "used_memory")', "# Memory\r\nused_memory:12\r\nused_memory_rss:24\r\n", "12"),
    ('field(x, "db.name")', "[db]\nname = shop\n[cache]\nname = c", "shop"),
    ('field(x, "name")', "[db]\nname = shop\n[cache]\nname = c", UNKNOWN),
    ('field(x, "n")', [{"n": 1}, {"n": 1}], 1),
    ('field(x, "n")', [], UNKNOWN),
    ('field(x, "count")', " count \n-------\n     5\n(1 row)\n", "5"),
    ('values(x, "Attributes")', PSQL, ["5 connections\na || b", ""]),
    ('values(x, "pid")', " pid | state \n-----+-------\n(0 rows)\n", []),
    ("table(x)", "NAME   READY   LAST RUN\n", []),
    ("table(x)", 'Error from server (NotFound): pods "a" not found', UNKNOWN),
    ("table(x)", "connection refused", UNKNOWN),
]


@pytest.mark.parametrize(("text", "x", "value"), CASES, ids=[text for text, _, _ in CASES])
def test_values(text, x, value):
    assert value_of(text, x) == value


@pytest.mark.parametrize(
    "line",
    [
        "2026-02-28T23:59:00Z up",
        "[2026-02-28 23:59:00,000] up",
        "INFO 2026/02/28 23:59:00 up",
        "logs/a.log:2026-02-28 23:59:00 UTC up",
        "Feb 28 23:59:00 host sshd[1]: up",
        '10.0.0.1 - - [01/Mar/2026:00:59:00 +0100] "GET /" 200',
        "1:M 28 Feb 2026 23:59:00.000 * up",
        "1772323140 up",
        '{"msg": "up", "timestamp": "2026-02-28T23:59:00.000000001Z"}',
        "level=info ts=1772323140000 msg=up",
    ],
)
def test_each_spelling_of_a_dated_line(line):
    assert views.events(line, END) == [(datetime(2026, 2, 28, 23, 59, tzinfo=UTC), line)]


@pytest.mark.parametrize(
    ("text", "x", "words", "evidence"),
    [
        ('!says(x, "up")', "down", "`x` does not say `up`", ['x: no line says "up"']),
        (
            'numbers(x, "took {n}ms").exists(n, n >= 50)',
            "a took 2ms\nb took 90ms",
            "some number at `took {n}ms` in `x` is at least 50",
            ["x: b took 90ms"],
        ),
        ('!("ack" in values(x, "kind"))', {"kind": "a"}, "no `kind` in `x` is `ack`", ['x: kind = ["a"]']),
        (
            'x.a == 1 && (x.gone || age(x.b) < duration("1h"))',
            {"a": 1, "b": "5s"},
            "`x.a` is 1 and (`x.gone` is true or the age of `x.b` is under 1 hour)",
            ["x.a = 1", 'x.b = "5s"'],
        ),
        (
            'timestamp(field(x, "until")) < time',
            "until: 2026-01-01",
            "`until` in `x` is before the case's time",
            ['x: until = "2026-01-01"'],
        ),
        (
            'count(x, "retry") > 1',
            "retry 1\nretry 2",
            "the number of lines in `x` that say `retry` is over 1",
            ['x: 2 lines say "retry", as in retry 2'],
        ),
    ],
)
def test_words_and_evidence(text, x, words, evidence):
    assert (value_of(text, x), parse(text).words, parse(text).evidence({"x": x, "time": END})) == (
        True,
        words,
        evidence,
    )


class Watched(Mapping):
    def __init__(self, **values):
        self.values, self.read = values, set()

    def __getitem__(self, name):
        self.read.add(name)
        return self.values[name]

    __iter__ = __len__ = None


def test_only_the_names_that_evaluation_reaches_are_read():
    expression, scope = parse("a.exists(n, n > 1 || b) && (c ? d : true) || e"), Watched(a=[2], c=False)
    assert expression.evaluate(scope) and expression.evidence(scope) == ["a = [2]", "c = false"]
    assert (scope.read, expression.variables) == ({"a", "c"}, tuple("abcde"))


def test_text_is_taken_apart_and_renamed_as_it_was_written():
    expression = pickle.loads(pickle.dumps(parse("a>1&& (b && c)  && says(recent(a), 'a && b')")))
    assert [part.text for part in expression.conjuncts] == ["a>1", "(b && c)", "says(recent(a), 'a && b')"]
    assert expression.cel == 'a > 1 && (b && c) && says(recent(a), "a && b")'
    assert expression.variables == ("a", "b", "c", "time")
    assert rename("n.all(n, n>a.n) && 'n'!=n", {"n": "m"}) == "m.all(n, n>a.n) && 'n'!=m"


@given(st.text(), st.text())
def test_any_text_can_be_quoted_and_name_a_field(key, text):
    expression = parse(f"{field('x', key)} == {quoted(text)}")
    assert expression.evaluate({"x": {key: text}}) is True
    assert expression.words.count("`") % 2 == 0 and "\n" not in expression.words


NEEDING = [
    'says(x, "a")',
    "x.a > 1",
    '"a" in values(x, "rows.kind")',
    'size(items(x, "rows")) == 0',
    "size(table(x)) == 0",
]
NEEDING += ['count(recent(x), "a") < 1', 'field(x, "a") != 1', "has(x.a)", "x.all(k, k != 'a')", "x != {}", '"a" in x']
OVER_X = st.recursive(
    st.sampled_from(NEEDING),
    lambda inner: (
        st.builds("!({})".format, inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["&&", "||", "=="]), inner)
    ),
    max_leaves=5,
)


@given(
    OVER_X,
    st.sampled_from(["find", "conclude"]),
    st.sampled_from([[], [call("x", ERROR)], [{"tool": "x", "error": "down"}]]),
)
def test_nothing_is_concluded_from_unknown(condition, ending, steps):
    story = f"steps:\n- x: {{read: x}}\n- if: {quoted(condition)}\n  {ending}: {{cause: a}}\n- conclude: {{cause: b}}"
    said = recording(*steps).replay(Dispatcher([skill(story)]))
    assert (said.conclusion, [look.sign for look in said.attempt.looks]) == (None, ["unknown"])


PIECES = ["2026-02-30", "2026-02-28T23:59:00Z", "Feb 29 25:00:00", "9" * 400, "1e999", "8Gi", "9d ago", "0/0", "m", "a"]
PIECES += [" ", "\n", "|", ":", "=", "-", "--+--", "+", "{n}", "(", "[", "(1 row)", "[truncated]"]
ANYTHING = st.recursive(
    st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
    | st.floats()
    | st.integers()
    | st.booleans()
    | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "ts", "error"]), inner),
    max_leaves=4,
)


@given(ANYTHING, ANYTHING)
def test_any_function_of_any_output_gives_a_value_or_is_unknown(one, other):
    scope = {"a": one, "b": other, "time": END}
    texts = [f"{name}({', '.join('abbb'[: len(function.takes)])})" for name, function in FUNCTIONS.items()]
    for text in [*texts, *(f"number(a) {sign} age(b)" for sign in "+-*/%<"), "time - number(a)", "a[b]"]:
        parse(text).evidence(scope)
        try:
            views.as_json(parse(text).evaluate(scope))
        except Unknown as unknown:
            assert str(unknown)
