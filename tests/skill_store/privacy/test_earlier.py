"""A case that is imported again, when redaction has changed in between."""

import copy

import pytest

from skill_store.cases.model import Case
from skill_store.cases.rows import case_rows
from skill_store.importers.importing import store_cases
from tests.support import call, configure, store


def case(used="14000000000", db_pass="hunter2x", phone="415-555-2671", email="bo@example.com", **fields):
    """The defaults are the real values."""
    steps = [call("memory", {"value": used, "nickname": "Sparrow"}), call("env", f"DB_PASS={db_pass}", phone=phone)]
    return {
        "id": "a",
        "time": "2026-03-01T00:00:00Z",
        "question": f"{email} sees {used} bytes in use",
        "inputs": {"email": email},
        "runs": [
            {"steps": steps, "verdict": "correct", "conclusion": {"cause": "leak", "object": used}, "answer": email},
            {"id": "second", "steps": steps[::-1]},
        ],
        "recorded": [call("owner", {email: used})],
        "expert": {"cause": "leak", "object": used},
        **fields,
    }


def contents(workspace):
    return workspace.store.case("a").data(exclude={"pseudonyms"})


@pytest.fixture
def stored(workspace):
    """As 0.1.0 stored it: it took the number for a phone's, missed the password, and gave short values no tail."""
    workspace.key = b"key"
    hidden = {"used": "62638384744", "phone": "155-668-7778", "email": "fm@example.com"}
    old = Case.model_validate(case(**hidden, pseudonyms=sorted(hidden.values())))
    workspace.inbox.append([(old.id, case_rows(old))])
    return contents(workspace)


def test_what_an_earlier_release_stored_is_neither_refused_nor_doubled(workspace, stored, cli):
    for _ in range(2):
        assert store(workspace, [case()]).new == 0
        assert contents(workspace) == stored
    cli("verify")


def test_what_is_new_is_still_added(workspace, stored):
    grown = copy.deepcopy(case())
    grown["runs"][1]["steps"].append(call("login", {"password": "s3cret-pw"}))
    store(workspace, [grown])
    runs = contents(workspace)["runs"]
    assert [len(run["steps"]) for run in runs] == [2, 3]
    assert runs[1]["steps"][2]["output"]["password"] != "s3cret-pw"


@pytest.mark.parametrize("change", [{"phone": "415-555-2672"}, {"db_pass": "hunter22x"}, {"used": "1400000000"}])
def test_a_real_difference_is_still_refused(workspace, stored, change):
    (problem,) = store_cases(workspace, [("a", Case.model_validate(case(**change)))]).problems
    assert "already stored" in str(problem)


def test_a_new_setting_does_not_make_a_stored_case_differ(workspace):
    store(workspace, [case()])
    before = contents(workspace)
    store(configure(workspace, redaction={"keys": ["nickname"]}), [case()])
    assert contents(workspace) == before
