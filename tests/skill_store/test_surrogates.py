"""Text that was cut in the middle of an emoji is kept, at every door."""

import json

from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from skill_store import Skillway
from skill_store.text.surrogates import mended, read_json
from skill_store.tools.calls import parsed
from skillway.sandbox.history import question
from skillway.sandbox.tools import READS
from skillway.site.app import make_app
from tests.support import bytes_under, call

CUT, KEPT = "[ok 😀] \ud83d", "[ok 😀] \ufffd"


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "😀", "\\", "ud83d", '"'])).map("".join))
def test_json_reads_as_pythons_own_parser_reads_it_but_for_the_halves(text):
    written = json.dumps({text: [text]})
    assert read_json(written.encode()) == mended(json.loads(written))


def test_a_file_and_a_request_are_stored(cli, workspace):
    def case(name):
        return json.dumps({"id": name, "question": CUT, "runs": [{"steps": [call("look", json.dumps({"a": CUT}))]}]})

    cli("import", "-", stdin=case("file"))
    headers = {"Authorization": "Bearer t", "Content-Type": "application/json"}
    with TestClient(make_app(workspace, "t"), "http://127.0.0.1", headers=headers) as client:
        assert client.post("/api/cases", content=case("http")).is_success
    for stored in map(workspace.store.case, ("file", "http")):
        assert (stored.question, parsed(stored.runs[0].steps[0].output)) == (KEPT, {"a": KEPT})


def test_a_recorded_run_is_stored_and_redacted(cli, workspace):
    skillway = Skillway()
    with skillway.record(CUT, {"a": CUT}) as run:
        run.step("look", {"a": CUT}, f'{{"said": "{CUT}", "password": "hunter22"}}', thought=CUT)
        run.step("look", {}, error=CUT)
        run.conclude({"cause": CUT}, CUT)
    stored = skillway.case(run.case)
    (kept,) = stored.runs
    first, second = kept.steps
    texts = stored.question, stored.inputs["a"], first.args["a"], first.output["said"], first.thought, second.error
    assert {*texts, kept.conclusion["cause"], kept.answer} == {KEPT}
    assert b"hunter22" not in bytes_under(workspace.home)
    cli("verify")


def test_highway_answers_though_a_tool_gives_one(shop):
    tools = {tool.__name__: tool for tool in READS}

    def find_request(screenshot_id: str):
        return tools["find_request"](screenshot_id) | {"note": CUT}

    result = Skillway(tools=tools | {"find_request": find_request}).highway(question(192))
    assert (result.path, result.steps[0]["output"]["note"]) == ("highway", KEPT)


def test_an_argument_that_is_not_utf_8_is_named(cli, shop):
    assert "'caf\\udce9' is not UTF-8" in cli("cases", "show", "caf\udce9", status=1).stderr
