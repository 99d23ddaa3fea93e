"""A workspace with a skill that can fix the synthetic host of host_tools.py."""

import json
from dataclasses import replace

from skill_store import Skillway
from skill_store.catalog.version import Version
from skill_store.story.record import FixRecord, Record, confidence
from skill_store.text.times import stamp
from tests import host_tools as tools
from tests.support import END, configure, skill

READS = [tools.page, tools.status, tools.disk, tools.logging]
WRITES = [tools.start, tools.clean, tools.reload, tools.quieten]
QUESTION = "web is down"
STEPS = """
needs: [host]
known: {host: [web]}
steps:
  - page: {read: page, args: {host: $host}}
  - status: {read: status, args: {host: $host}}
  - disk: {read: disk, args: {host: $host}}
  - logs: {read: logging, args: {host: $host}}
  - if: status.seized
    find: {cause: seized, object: $host}
    needs_person: only legal can release a host
  - if: '!status.running'
    find: {cause: stopped, object: $host}
    fix: {call: start, args: {host: $host, tell: $status.owner_email}}
  - if: disk.full
    find: {cause: disk_full, object: $host}
    fix: [{call: clean, args: {host: $host}}, {call: reload, args: {host: $host}}]
  - if: logs.debug
    find: {cause: noisy, object: $host}
    fix: {call: quieten, args: {host: $host}}
"""
TICKET_GOAL = "goals: [{goal: page.up}]" + STEPS
OWN_GOALS = STEPS.replace("\n    fix:", "\n    goal: page.up\n    fix:")


class Host:
    def __init__(self, workspace, path):
        self.workspace, self.path = workspace, path
        self.set()
        self.product.allow(READS, effect="read")
        self.product.allow(WRITES, effect="write")
        self.merge(TICKET_GOAL)

    @property
    def product(self):
        return Skillway(self.workspace.home, tools=READS + WRITES)

    def merge(self, story, fix=None, name="example"):
        draft, catalog = skill(story, name), self.workspace.catalog
        record = Record(9, 0, confidence(9, 0), fix=fix or FixRecord(7, 1))
        proved = replace(draft, records={branch.key: record for branch in draft.story.branches.values()})
        parent = next((entry.active for entry in catalog.entries() if entry.name == name), None)
        fields = {"parent": parent, "author": "night", "by_person": False, "time": stamp(END)}
        catalog.merge(proved, Version(name=draft.name, digest=draft.digest, status="active", **fields))

    def configure(self, **sections):
        self.workspace = configure(self.workspace, **sections)

    def set(self, *faults, useless=(), broken=(), fatal=()):
        """Tools that are `useless` have no effect, `broken` ones fail, and `fatal` ones kill their caller."""
        state = {"faults": faults, "useless": useless, "broken": broken, "fatal": fatal, "calls": []}
        self.path.write_text(json.dumps(state))

    def ask(self, *faults, **manner):
        self.set(*faults, **manner)
        return self.product.highway(QUESTION)

    def approve(self, result):
        return self.product.decide(result.approval, True, by="ana")

    @property
    def calls(self):
        return json.loads(self.path.read_text())["calls"]

    @property
    def writes(self):
        return [call for call in self.calls if call in {tool.__name__ for tool in WRITES}]


def states(result):
    return {fix.conclusion["cause"]: fix.state for fix in result.fixes}
