"""Calls that wait for a person.

An approval goes from `pending` to `refused` or `approved`, and from there to `made`. Until then an approved one can
still be refused. Each move is one conditional update, so of two rivals one succeeds, and the call is made at most once.
What the case needs to go on, the real values behind its pseudonyms included, is kept encrypted until then, and no
longer. One for fixes that nobody decides becomes `expired`.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from typing import Any

from skill_store.errors import Conflict, NotFound
from skill_store.live.fixes import FixReport, done_and_left
from skill_store.live.plan import Plan
from skill_store.live.trace import Trace
from skill_store.privacy.environment import secrets_in
from skill_store.privacy.pseudonyms import Words
from skill_store.storage.audit import AuditLog
from skill_store.storage.table import Table
from skill_store.text.times import now, stamp
from skill_store.tools.calls import Args, Call
from skill_store.workspace import Workspace

SEVERAL = "several calls"


@dataclass(frozen=True)
class Approval:
    id: str
    case_id: str
    run_id: str
    time: str
    tool: str
    args: Args
    asked_by: str
    status: str
    decided_by: str | None
    reason: str | None
    fixes: list[FixReport] = field(default_factory=list)
    """Where a Story's findings ask for it: each, with its calls, record and check."""

    @property
    def call(self) -> Call:
        return Call(self.tool, self.args, f"approved by {self.decided_by}")

    @property
    def calls(self) -> list[Call]:
        return [call for fix in self.fixes for call in fix.writes] or [self.call]


def as_one_call(fixes: Sequence[FixReport]) -> Call:
    """Several calls stand under a name of their own, so whoever looks only at `tool` cannot take them for the first."""
    calls = [call for fix in fixes for call in fix.calls]
    return Call(calls[0]["tool"], calls[0]["args"]) if len(calls) == 1 else Call(SEVERAL, {"calls": calls})


def _approval(row: dict[str, Any]) -> Approval:
    row.update(args=json.loads(row["args"]), fixes=[FixReport(**fields) for fields in json.loads(row["fixes"])])
    return Approval(**row)


class Approvals(Table):
    names, of_a_case = ("approvals",), "case_id"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace

    def _select(self, where: str, *values: Any) -> list[Approval]:
        columns = "id, case_id, run_id, time, tool, args, asked_by, status, decided_by, reason, fixes"
        rows = self._records(f"SELECT {columns} FROM approvals WHERE tenant = ? AND {where} ORDER BY time", *values)
        return list(map(_approval, rows))

    def listed(self, decided: bool = False) -> list[Approval]:
        self._expire()
        return self._select("(? OR paused NOT NULL)", decided)

    def get(self, approval_id: str) -> Approval:
        if not (approvals := self._select("? IN (id, case_id)", approval_id)):
            raise NotFound(f"There is no approval {approval_id!r}. `skillway approvals list` shows them.")
        return approvals[-1]

    def request(
        self, trace: Trace, call: Call, asked_by: str, paused: dict[str, Any], plan: Plan | None = None
    ) -> Approval:
        """Pause the run. Its steps and the request are one commit."""
        approval_id = os.urandom(4).hex()
        fixes = [asdict(item.report) for item in plan.those("proposed")] if plan else []
        args, fixes = trace.redactor.redact([call.args, fixes])
        self._expire()
        with self.state.transaction():
            trace.add(asked_by, approval={"id": approval_id, "status": "pending", "tool": call.tool, "args": args})
            trace.commit(status="awaiting approval")
            if plan:
                said = f"nobody decided approval {approval_id}. {done_and_left([each.report for each in plan.items])}"
                ending = trace.ending(status="handed over", answer=trace.redactor.redact(said))
                paused = {**paused, "plan": plan.stored(), "if_expired": ending}
            secret = self._workspace.cipher.encrypt(json.dumps({**paused, "real": trace.redactor.real}).encode())
            self.state.run(
                "INSERT INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'pending', NULL, NULL, ?, ?)",
                *(approval_id, self.tenant, trace.case.id, trace.run.id, stamp(now())),
                *(call.tool, json.dumps(args), asked_by, secret, json.dumps(fixes)),
            )
        return self.get(approval_id)

    def _expire(self) -> None:
        """Each diagnosis may propose a fix that nobody wants. Its real values are not kept for ever."""
        oldest = stamp(now() - timedelta(days=self._workspace.settings.fixes.expire_days))
        lapsed = "status = 'pending' AND fixes != '[]' AND time < ?"
        if self._select(lapsed, oldest):
            with self.state.transaction():
                for approval in self._select(lapsed, oldest):
                    self._workspace.inbox.append([(approval.case_id, self.paused(approval)["if_expired"])])
                    self.state.run("UPDATE approvals SET status = 'expired', paused = NULL WHERE id = ?", approval.id)

    def decide(self, approval_id: str, approve: bool, actor: str, reason: str = "") -> Approval:
        status = "approved" if approve else "refused"
        self._expire()
        with self.state.transaction():
            if (approval := self.get(approval_id)).status == "expired":
                raise Conflict(f"Approval {approval.id} has expired. Ask again, for a new diagnosis.")
            is_stranded = approval.status == "approved" and approval in self.listed()
            if approval.status != "pending" and (approve or not is_stranded):
                raise Conflict(
                    f"Approval {approval.id} was already decided by {approval.decided_by}: it is {approval.status}."
                    + f" `skillway cases show {approval.case_id}` says what came of it." * (approval.status == "made")
                )
            sql = "UPDATE approvals SET status = ?, decided_by = ?, reason = ? WHERE id = ?"
            self.state.run(sql, status, actor, reason, approval.id)
            AuditLog(self).add(actor, f"{status} a call", f"case {approval.case_id}", approval.id, reason)
        return self.get(approval.id)

    def decide_or_take_up(self, approval_id: str, approve: bool, actor: str, reason: str = "") -> Approval:
        """One that was decided the same way, and whose case did not go on, can be taken up again."""
        approval = self.get(approval_id)
        if approval.status == ("approved" if approve else "refused") and approval in self.listed():
            return approval
        return self.decide(approval.id, approve, actor, reason)

    def paused(self, approval: Approval) -> dict[str, Any]:
        if not (secret := self.state.run("SELECT paused FROM approvals WHERE id = ?", approval.id)[0][0]):
            raise Conflict(f"The case of approval {approval.id} has already gone on.")
        return dict(json.loads(self._workspace.cipher.decrypt(secret)))

    def exact(self, approval: Approval) -> Approval:
        """For its approver: with the real values of its arguments, other than secrets."""
        try:
            real = self.paused(approval)["real"]
        except Conflict:  # it was decided meanwhile
            return approval
        if not real:
            return approval
        given = [pair for call in approval.calls for pair in call.args.items()]
        secrets = [each for name, value in given for each in secrets_in(name, Words(real).replaced(value, real))]
        in_calls = Words(real).within([value for _, value in given])
        shown = {name: real[name] for name in in_calls if not any(real[name] in secret for secret in secrets)}
        if not shown:
            return approval
        fixes = [FixReport(**Words(shown).replaced(vars(fix), shown)) for fix in approval.fixes]
        return replace(approval, args=Words(shown).replaced(approval.args, shown), fixes=fixes)

    def release(self, approval: Approval) -> None:
        """Forget what was kept for a case that will not go on from it."""
        self.state.run("UPDATE approvals SET paused = NULL WHERE id = ?", approval.id)

    def claim(self, approval: Approval, trace: Trace) -> None:
        """Take the right to go on with a decided case, and put the decision in its trace. Only one caller gets it."""
        with self.state.transaction():
            sql = """UPDATE approvals SET paused = NULL, status = iif(status = 'approved', 'made', status)
                     WHERE id = ? AND status = ? AND status != 'pending' AND paused NOT NULL RETURNING id"""
            if not self.state.run(sql, approval.id, approval.status):
                raise Conflict(f"Approval {approval.id} was refused meanwhile, or its case has already gone on.")
            note: dict[str, Any] = {"id": approval.id, "status": approval.status, "reason": approval.reason}
            if approval.fixes:
                note["calls"] = sum(len(fix.calls) for fix in approval.fixes)
            trace.add(str(approval.decided_by), approval=note)
            trace.commit(status="running")
