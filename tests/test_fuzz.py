"""Seeded damage to each kind of file and text that the project parses: it gives a result, or a clear error."""

from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent.chat.intake import error_codes, given_inputs, statements
from agent.knowledge.readers import Symbols, read_file
from agent.references import glossary, intent_signals, products
from evolve.verdicts.names import Names
from evolve.verdicts.prose import read_prose
from replay.ranges import narrowed, range_of
from skill_store.errors import SkillwayError
from skill_store.importers.formats import Reader, checked
from skill_store.settings import Settings
from skill_store.story.skill import parse_skill, read_skill
from skill_store.text.times import parse_time, stamp
from skill_store.tools.actions import Action, Actions, read_tools_list, register
from skill_store.tools.calls import Call
from skill_store.tools.guard import Guard, Refused
from tests.support import HOST_STORY, ROOT, call, recording, skill_text

PIECES = [
    *"\n\r\t\0 :：-#*`\"'\\{}[](),;|<>&!?=.0é日\ufeff\u2028",
    "<!--",
    "-->",
    "```",
    "## ",
    "---",
    "null",
    "9" * 30,
]
PIECES += ["<h1>", "<![", "!!binary ", "? ", ": []", "1e999", "\udcff"]
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.lists(st.sampled_from(PIECES), max_size=3)), max_size=4
)
ACTION = Action(tool="run", effect="write", read_only=["ls <word>"], input_schema={"properties": {"n": {"default": 1}}})
fuzz = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


def damaged(text, edits):
    for place, length, inserted in edits:
        start = int(place * len(text))
        text = text[:start] + "".join(inserted) + text[start + length :]
    return text


def shipped(name):
    return (ROOT / "references" / name).read_text()


def use_actions(path):
    for action in Actions.read(path).by_tool.values():
        action.as_read(dict.fromkeys(action.inputs, "x") | {"command": "ls a"})
    register(path, [ACTION.model_copy(update={"effect": "read"})])
    Actions.read(path)


def knowledge(path):
    return read_file(path, Symbols([]))


FILES = {
    "SKILL.md": (skill_text(HOST_STORY), read_skill),
    "settings.yaml": ("gate:\n  threshold: 0.9\nredaction: {keys: [a], patterns: ['b+']}\n", Settings.read),
    "action-catalog.md": (f"# Actions\n\n{ACTION.entry()}\n{Action(tool='look').entry()}", use_actions),
    "tools.json": (
        '{"tools": [{"name": "a", "inputSchema": {"required": ["b"]}, "annotations": {}}]}',
        read_tools_list,
    ),
    "intent-signals.md": (shipped("intent-signals.md"), lambda path: intent_signals(path.parent)),
    "product-features.md": ("## Relay (SDK)\n- push (notify): look, run\n", lambda path: products(path.parent)),
    "glossary.md": ("- APNs (apple push): the service\n", lambda path: glossary(path.parent)),
    "cases.json": (
        '[\n{"id": "a", "question": "q", "time": 1770000000},\n{"id": 2, "question": "r", "expert": "x"}\n]',
        lambda path: list(map(checked, Reader().read([path]))),
    ),
    "tickets.csv": ('Tickets\nid,cause,closed\n1,"disk, full",2026-02-01\n2,hot,\n', knowledge),
    "guide.md": ("---\ntitle: A\n---\n# One\ntext\n\nTwo\n---\n```\n# code\n```\n", knowledge),
    "guide.html": ("<h1>One</h1><script>x</script><p>a &amp; b<table><tr><td>c</table>", knowledge),
}


@pytest.mark.parametrize("name", FILES)
@fuzz
@given(edits=EDITS)
def test_a_damaged_file(tmp_path, name, edits):
    text, read = FILES[name]
    (path := tmp_path / name).write_bytes(damaged(text, edits).encode(errors="surrogateescape"))
    try:
        read(path)
    except SkillwayError as error:
        assert edits and str(error).startswith(str(path))


@fuzz
@given(st.sampled_from(["2026-02-20T09:14:00+08:00", "20 Feb 2026 9:14 GMT+8", "2026年2月20日", "1770000000.5"]), EDITS)
def test_a_damaged_time(text, edits):
    try:
        time = parse_time(damaged(text, edits))
    except ValueError:
        assert edits
    else:
        assert parse_time(stamp(time)) == time


@fuzz
@given(EDITS)
def test_damaged_rows_are_narrowed_to_some_of_themselves_or_not_at_all(edits):
    whole, part = (range_of({"from": "2026-02-20 09:00", "to": f"2026-02-20 {end}:00"}) for end in (12, 10))
    text = damaged("2026-02-20T09:14:00Z up\n[2026-02-20 11:00] down", edits)
    with suppress(ValueError):
        assert set(narrowed(text, whole, part).splitlines()) <= set(text.splitlines())


@fuzz
@given(EDITS)
def test_damaged_prose(edits):
    text = damaged("cart-7d9f6 OOM killed (error 5300), because limit=1; 已重启. customer: Acme", edits)
    prose = read_prose(text, Names(recording(call("look", "ok", pod="cart-7d9f6")).case))
    assert prose.object in (None, "cart-7d9f6") and len(prose.wording or "") <= 200
    assert all(code in text for code in error_codes(text))
    assert all(value in text for value in (*statements(text)[0].values(), *given_inputs(text, [ACTION]).values()))


def test_a_page_keeps_its_text_past_a_stray_declaration_and_up_to_its_end(tmp_path):
    (path := tmp_path / "saved.html").write_text("<![if !lists]>1. <![endif]><![ odd ]>Ask <![x]>AT&T")
    assert [each.text for each in knowledge(path).passages] == ["1. Ask AT&T"]


def test_a_time_with_a_huge_number_is_not_a_time():
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(f"20:{'9' * 30}26年2月20日")


@pytest.mark.parametrize("schema", [{"properties": []}, {"properties": "a"}, {"properties": 1}, {"required": True}])
def test_a_broken_schema_refuses_its_own_tool_and_says_so(schema):
    actions = Actions([Action(tool="look", effect="read", input_schema=schema)])
    toolbox = SimpleNamespace(describe=lambda: {"look": {"inputSchema": schema}})
    parse_skill(skill_text("steps: [{a: {call: look, args: {n: 1}}}, conclude: {cause: x}]"), "SKILL.md", actions)
    with pytest.raises(Refused, match="the schema of look"):
        Guard(actions, toolbox, Settings().limits, None).check(Call("look", {"n": 1}))
