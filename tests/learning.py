"""Learning from small synthetic histories, and asking the result about new cases. Nothing is stored but the catalog."""

import random
from collections import Counter
from datetime import timedelta

from evolve.merge import Merger
from evolve.night import night
from replay.agreement import outcome
from replay.gate.submit import dispatcher
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Case
from skill_store.tools.actions import Action, Actions
from tests.support import END

WEEK = Window(END, 7)


def made(incident, causes, count=40, first=0, days=28):
    """Cases over some weeks, with the causes in turn. `incident(cause, rng, time)` gives a case's other fields.

    Its `steps` become one run, and its `object` joins the expert's conclusion.
    """
    cases = []
    for n in range(count):
        time, cause = END - timedelta(minutes=int(days * 1440 * (count - n - 0.5) / count)), causes[n % len(causes)]
        fields = incident(cause, random.Random(first + n), time)
        expert = {"cause": cause} | ({"object": fields.pop("object")} if "object" in fields else {})
        run = {"steps": fields.pop("steps")}
        usual = {"id": f"C-{first + n}", "time": time, "question": "It is broken", "runs": [run], "expert": expert}
        cases.append(usual | fields)
    return cases


def recordings(cases, writes=("fix",)):
    """Latest first, with every tool confirmed."""
    cases = [Case.model_validate(case) for case in cases]
    tools = {step.tool for case in cases for step in case.calls()}
    actions = Actions(Action(tool=tool, effect="write" if tool in writes else "read") for tool in tools)
    return sorted((Recording(case, actions) for case in cases), key=lambda case: case.latest, reverse=True)


def merger(workspace, cases):
    return Merger(workspace.catalog, cases, WEEK, workspace.settings, cases[0].actions)


def learn(workspace, cases):
    return night(merger(workspace, recordings(cases)))


def answer(workspace, case):
    return recordings([case])[0].replay(dispatcher(workspace.catalog, workspace.settings))


def outcomes(workspace, cases):
    skills = dispatcher(workspace.catalog, workspace.settings)
    return Counter(outcome(case.replay(skills), case.truths) for case in recordings(cases))
