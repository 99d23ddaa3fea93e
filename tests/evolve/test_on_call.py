"""A skill learned from an on-call history, asked about services in states that the history may not have."""

from dataclasses import replace

import pytest

from evolve.night import night
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from skill_store.story.question import Question
from skill_store.tools.actions import Actions
from skill_store.tools.calls import CallFailed
from skill_store.workspace import Workspace
from skillway.sandbox import on_call, services
from skillway.sandbox.services import ERRORS, Service
from tests.learning import merger
from tests.support import END

HEALTHY = Service("billing", END, seed=7)
ACTIONS = Actions(HEALTHY.actions())


@pytest.fixture(scope="module")
def skills(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("on-call"), "default", create=True)
    assert night(merger(workspace, [Recording(case, ACTIONS) for case in reversed(on_call.history(END))])).merged
    return dispatcher(workspace.catalog, workspace.settings)


class LiveTools:
    def __init__(self, service):
        self.service = service

    def key(self, call):
        return ACTIONS.key(call.tool, call.args)

    def writes(self, call):
        return ACTIONS.writes(call.tool, call.args)

    def answer(self, equivalents):
        call = equivalents[0]
        try:
            return call, getattr(self.service, call.tool)(**call.args)
        except LookupError as error:
            raise CallFailed(str(error)) from error


def ask(skills, question="billing is playing up", **state):
    return skills.answer(Question(question, {}, END), LiveTools(replace(HEALTHY, **state)))


@pytest.mark.parametrize("fault", ERRORS)
def test_a_sign_with_its_check_is_a_finding_and_only_that_check_is_made(skills, fault):
    answer = ask(skills, fault=fault, logging=fault, earlier="disk_full")
    assert (answer.conclusion, answer.also) == ({"cause": fault, "object": "billing"}, [])
    assert len(answer.calls) <= 3


@pytest.mark.parametrize("fault", ERRORS)
def test_a_sign_whose_check_fails_is_handed_over(skills, fault):
    assert ask(skills, fault="something_new", logging=fault).conclusion is None


def test_errors_that_are_hours_old_on_a_service_that_works_are_a_false_alarm(skills):
    assert ask(skills, earlier="connection_leak").conclusion == {"cause": "false_alarm", "object": "billing"}


def test_a_quiet_log_is_no_false_alarm_while_the_probe_fails(skills):
    assert ask(skills, fault="something_new").conclusion is None


def test_a_healthy_probe_is_no_false_alarm_while_the_log_says_something_never_seen(skills, monkeypatch):
    monkeypatch.setattr(services, "ERRORS", ERRORS | {"new": "the ledger and the bank differ by a cent"})
    assert ask(skills, logging="new").conclusion is None


@pytest.mark.parametrize(
    ("name", "question"),
    [("checkout", "nobody can pay, Checkout just spins"), ("reviews", "we keep getting errors from reviews")],
    ids=["known", "guessed"],
)
def test_the_subject_is_found_in_new_words_even_if_history_never_had_it(skills, name, question):
    answer = ask(skills, question, name=name, fault="disk_full", logging="disk_full")
    assert answer.conclusion == {"cause": "disk_full", "object": name}


@pytest.mark.parametrize("question", ["Who owns billing?", "billing and search are both down"])
def test_a_plain_request_or_two_subjects_get_no_diagnosis_and_cost_no_call(skills, question):
    answer = ask(skills, question, fault="disk_full", logging="disk_full")
    assert (answer.conclusion, answer.calls) == (None, [])
