"""Writing one run to the inbox. Steps are redacted as they are added, and are durable once committed."""

import os
from typing import Any

from skill_store.cases.model import Case, Run, Step
from skill_store.cases.rows import Rows, case_row, pack, run_row, step_rows
from skill_store.privacy.redaction import Redactor
from skill_store.text.times import now
from skill_store.workspace import Workspace

_CONTENT = ("args", "output", "error", "thought", "user")


def new_case(question: str, inputs: dict[str, Any] | None, redactor: Redactor, case_id: str | None = None) -> Case:
    text, given = redactor.redact([question, inputs or {}])
    time = now()
    return Case(id=case_id or f"{time:%Y%m%d}-{os.urandom(5).hex()}", question=text, inputs=given, time=time)


class Trace:
    def __init__(self, workspace: Workspace, case: Case, redactor: Redactor, run: Run | None = None) -> None:
        """With `run`, it continues one that is stored."""
        self.workspace, self.case, self.redactor = workspace, case, redactor
        self.run = run or Run(id=os.urandom(6).hex(), status="running", trace_id=os.urandom(16).hex(), steps=[])
        self._stored = len(self.run.steps)
        self._head = step_rows("", self.run.steps)[-1]["hash"] if self.run.steps else ""
        self._secrets = len(redactor.real)

    def add(self, actor: str, **fields: Any) -> Step:
        given = {name: value for name, value in fields.items() if value is not None or name == "output"}
        fixed = {"tool": given.pop("tool")} if "tool" in given else {}
        # Under its own name, a short turn would be taken for the name of a user.
        turn, given = self.redactor.redact([given.pop("user", None), given])
        step = Step(actor=actor, time=now(), **fixed, **given, **({} if turn is None else {"user": turn}))
        self.run.steps.append(step)
        return step

    def commit(self, **header: Any) -> None:
        """Store the steps added since the last commit, and the run's state."""
        rebuilt = len(self.redactor.real) > self._secrets and self._redact_again()
        if rebuilt:
            self._stored, self._head = 0, ""
        for name, value in header.items():
            setattr(
                self.run,
                name,
                self.redactor.redact(value) if name in ("conclusion", "also", "answer") and value else value,
            )
        if self.redactor.pseudonyms:
            self.case.pseudonyms = sorted(self.redactor.pseudonyms)
        steps = step_rows(str(self.run.id), self.run.steps[self._stored :], self._stored, self._head)
        head = steps[-1]["hash"] if steps else self._head
        rows: Rows = {
            "cases": [case_row(self.case)],
            "steps": steps,
            "runs": [run_row(self.run, len(self.run.steps), head)],
        }
        for row in (*rows["cases"], *steps) if rebuilt else ():
            row["rebuilt"] = True
        self.workspace.inbox.append([(self.case.id, rows)])
        self._stored, self._head = len(self.run.steps), head

    def ending(self, **header: Any) -> Rows:
        """The rows that would end the run as it was last committed, for whoever cannot open it."""
        return {"runs": [run_row(self.run.model_copy(update=header), self._stored, self._head)]}

    def _redact_again(self) -> bool:
        """A value found to be sensitive may stand in what came before it. Says whether anything changed."""
        places = [(self.case, "question"), (self.case, "inputs")]
        fields = [*places, *((step, name) for step in self.run.steps for name in _CONTENT if getattr(step, name))]
        before = [getattr(record, name) for record, name in fields]
        after = self.redactor.redact(before)
        for (record, name), value in zip(fields, after, strict=True):
            setattr(record, name, value)
        self._secrets = len(self.redactor.real)
        return bool(after != before)

    def restate(self, question: str) -> None:
        """Give the question of a case that was opened without one."""
        self.case.question = self.redactor.redact(question)
        self.workspace.inbox.append([(self.case.id, {"cases": [case_row(self.case) | {"rebuilt": True}]})])

    def apart(self) -> Trace:
        """A copy for another thread to read, and to add recorded calls through."""
        redactor = self.workspace.redactor(self.redactor.pseudonyms)
        redactor.real.update(self.redactor.real)
        return Trace(
            self.workspace,
            self.case.model_copy(),
            redactor,
            self.run.model_copy(update={"steps": list(self.run.steps)}),
        )

    def add_recorded(self, calls: list[dict[str, Any]]) -> None:
        """Store redacted calls that belong to no run."""
        if self.redactor.pseudonyms:
            self.case.pseudonyms = sorted(self.redactor.pseudonyms)
        rows: Rows = {"cases": [case_row(self.case)], "recorded": [{"calls": len(calls), "block": pack(calls)}]}
        self.workspace.inbox.append([(self.case.id, rows)])
