"""Wherever the reference implementation of CEL has a value, ours has the same."""

from itertools import product

import pytest
from cel_expr_python import cel
from hypothesis import given, settings
from hypothesis import strategies as st

from skill_store.story.expressions import Unknown, parse

REFERENCE = cel.NewEnv(variables={"a": cel.Type.DYN, "b": cel.Type.DYN})
VALUES = [None, True, False, 0, 1, -7, 1.0, -2.5, 2**62, "", "a", "é1", "12", [], ["a", True], [1, 2], {}, {"k": 1}]
TIME = 'timestamp("2026-03-01T01:02:03.456Z")'
PARTS = [
    "FullYear",
    "Month",
    "DayOfYear",
    "DayOfMonth",
    "Date",
    "DayOfWeek",
    "Hours",
    "Minutes",
    "Seconds",
    "Milliseconds",
]
SIGNS = ["==", "!=", "<", "<=", ">", ">=", "in", "&&", "||", "+", "-", "*", "/", "%"]
OF_ONE = ["!{}", "-{}", "({})", "{}.k", "has({}.k)", "size({})", "{}.size()", "[{}]", '{{"k": {}}}', "dyn({})"]
OF_ONE += ["int({})", "uint({})", "double({})", "string({})", "bool({})", "bytes({})", "type({}) == int"]
OF_TWO = [f"{{}} {sign} {{}}" for sign in SIGNS] + ["{}[{}]", "{} ? {} : b"]
OF_TWO += [f"{{}}.{name}({{}})" for name in ("contains", "startsWith", "endsWith", "matches")]
OF_TWO += [f"{{}}.{name}(e, e == {{}} || e > 1)" for name in ("all", "exists", "exists_one", "filter", "map")]
LITERALS = [
    "1",
    "-2",
    "0x1F",
    "3u",
    "2.5",
    "1e3",
    ".5",
    '"a"',
    r"'\x41\101\u00e9\n'",
    r'r"\d"',
    "'''a'b'''",
    r'b"\xffé"',
]
LITERALS += ["true", "null", TIME, 'duration("-1.5h3m")']
EXPRESSIONS = st.recursive(
    st.sampled_from(["a", "b"]) | st.sampled_from(LITERALS),
    lambda inner: (
        st.builds(str.format, st.sampled_from(OF_ONE), inner)
        | st.builds(str.format, st.sampled_from(OF_TWO), inner, inner)
    ),
    max_leaves=5,
)


def plain(value):
    """With its type, since 1 == 1.0 == True in Python."""
    if isinstance(value, list):
        return [plain(held) for held in value]
    if isinstance(value, dict):
        return {key: plain(held) for key, held in value.items()}
    return next((kind for kind in (bool, int, float) if isinstance(value, kind)), None), value


def compare(text, pairs, strict=False):
    """`strict` also wants no value where the reference has none."""
    try:
        program = REFERENCE.compile(text)
    except RuntimeError:
        assert not strict
        return
    for a, b in pairs:
        result = program.eval(data={"a": a, "b": b})
        try:
            ours = plain(parse(text).evaluate({"a": a, "b": b}))
        except Unknown as unknown:
            assert result.type() == cel.Type.ERROR or "by zero" in str(unknown), (text, a, b)
        else:
            if result.type() != cel.Type.ERROR or strict:
                assert ours == plain(result.plain_value()), (text, a, b)


@pytest.mark.parametrize("form", OF_ONE + OF_TWO)
def test_each_form_on_every_kind_of_value(form):
    mixes_numbers = any(f" {sign} " in form for sign in "+-*/")  # which the reference refuses
    compare(form.format("a", "b"), product(VALUES, VALUES), strict=not mixes_numbers)


@pytest.mark.parametrize(
    "text",
    [
        *LITERALS,
        *(f"{TIME}.get{part}({zone})" for part in PARTS for zone in ("", '"Asia/Tokyo"', '"-02:30"')),
        *(f'duration("-90m1.5s").get{part}()' for part in PARTS[6:]),
        f'string({TIME} - duration("1h")) + string({TIME} - timestamp(1)) + string(int({TIME}))',
        "[1, 2, 3].map(n, n > 1, n * 2) // a comment",
        "1 + 2 * 3 - -4 % 3 < 9 == true",
    ],
)
def test_literals_and_times(text):
    compare(text, [(0, 0)], strict=True)


@settings(max_examples=400)
@given(EXPRESSIONS, st.lists(st.tuples(st.sampled_from(VALUES), st.sampled_from(VALUES)), min_size=8, max_size=8))
def test_forms_together(text, pairs):
    compare(text, pairs)


@settings(max_examples=400)
@given(EXPRESSIONS, st.sampled_from(VALUES), st.sampled_from(VALUES))
def test_what_is_printed_parses_to_the_same(text, a, b):
    def outcome(expression):
        try:
            return repr(expression.evaluate({"a": a, "b": b}))
        except Unknown:
            return None

    try:
        first = parse(text)
    except ValueError:
        return
    again = parse(first.cel)
    assert (again.cel, again.words, again.variables, outcome(again)) == (
        first.cel,
        first.words,
        first.variables,
        outcome(first),
    )
