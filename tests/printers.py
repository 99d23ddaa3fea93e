"""A synthetic help desk for office printers. Its runs are marked only correct or wrong, and name no cause."""

import random
from datetime import timedelta

from evolve.merge import Merger
from evolve.night import night
from replay.recorded import Recording
from replay.window import Window
from skill_store.cases.model import Case
from skill_store.tools.actions import Action, Actions
from tests.support import END

READS = ("printer_status", "list_jobs", "mail_settings", "print_test_page", "send_test_scan")
WRITES = (
    "resume_queue",
    "cancel_job",
    "clear_spool",
    "set_mail_port",
    "restart_printer",
    "call_engineer",
    "close_ticket",
)
ACTIONS = Actions(Action(tool=tool, effect="write" if tool in WRITES else "read") for tool in (*READS, *WRITES))
FAULTS = {"print": ("paused", "stuck job", "spool full"), "scan": ("wrong port", "spool full")}
TICKETS = {
    "print": ("{} will not print anything", "Cannot print on {} since this morning", "I print to {} and no page comes"),
    "scan": ("My scan from {} never arrives", "{} fails to scan to email", "No scan reaches me from {}, please help"),
}


class Printer:
    """Its methods are the tools."""

    def __init__(self, rng, faults):
        self.name, self.faults, self.written = f"PR-{rng.randrange(10_000, 99_999)}", set(faults), []
        self.limit, self.port = rng.choice([256, 512, 1024]), 25 if "wrong port" in faults else 587
        self.used = self.limit if "spool full" in faults else rng.randrange(10, 250)
        self.jobs = {f"J-{rng.randrange(10_000, 99_999)}": "waiting" for _ in range(rng.randrange(2, 5))}
        if "stuck job" in faults:
            self.jobs[rng.choice(sorted(self.jobs))] = "stalled"

    def _fixed(self, fault, tool):
        self.faults.discard(fault)
        self.written.append(tool)
        return "done"

    def printer_status(self, printer):
        queue, fuser = "paused" if "paused" in self.faults else "running", "burnt" if "fuser" in self.faults else "ok"
        return {"printer": printer, "queue": queue, "fuser": fuser, "spool_used": self.used, "spool_limit": self.limit}

    def list_jobs(self, printer):
        return "\n".join(["JOB       STATE", *(f"{job}   {state}" for job, state in self.jobs.items())])

    def mail_settings(self, printer):
        return f"encryption: starttls\nport: {self.port}"

    def print_test_page(self, printer):
        return {"printed": not self.faults & {*FAULTS["print"], "fuser", "unknown"}}

    def send_test_scan(self, printer):
        return (
            "The scan could not be sent." if self.faults & {*FAULTS["scan"], "unknown"} else "The scan was delivered."
        )

    def resume_queue(self, printer):
        return self._fixed("paused", "resume_queue")

    def cancel_job(self, printer, job):
        return self._fixed("stuck job" if self.jobs.pop(job) == "stalled" else "", "cancel_job")

    def clear_spool(self, printer):
        self.used = 0
        return self._fixed("spool full", "clear_spool")

    def set_mail_port(self, printer, port):
        self.port = port
        return self._fixed("", "set_mail_port")

    def restart_printer(self, printer):
        return self._fixed("wrong port" if self.port == 587 else "", "restart_printer")

    def call_engineer(self, printer):
        return "An engineer is on the way."

    def close_ticket(self, printer):
        return "closed"


def _work(printer, kind, rng, call):
    """A technician, who now and then overlooks a fault, tries a restart, or looks again after a fix."""

    def notices(fault):
        return fault in printer.faults and rng.random() > 0.15

    call("printer_status")
    if "fuser" in printer.faults:
        return call("call_engineer")
    probe = "print_test_page" if kind == "print" else "send_test_scan"
    call("list_jobs" if kind == "print" else "mail_settings")
    if rng.random() < 0.4:
        call(probe)
    if notices("spool full"):
        call("clear_spool")
    if kind == "print" and notices("stuck job"):
        call("cancel_job", job=next(job for job, state in printer.jobs.items() if state == "stalled"))
    if kind == "print" and notices("paused"):
        call("resume_queue")
    if notices("wrong port"):
        call("set_mail_port", port=587)
        call("restart_printer")
    if rng.random() < 0.1:
        call("restart_printer")
    if rng.random() < 0.3:
        call("printer_status")
    call(probe)
    return call("close_ticket")


def ticket(rng, kind, faults):
    printer = Printer(rng, faults)
    return rng.choice(TICKETS[kind]).format(printer.name), printer


def _case(number, rng, time):
    kind = ("print", "scan", "print")[number % 3]
    faults = {fault for fault in FAULTS[kind] if rng.random() < 0.5} or {rng.choice(FAULTS[kind])}
    if kind == "print" and number % 8 == 0:
        faults.add("fuser")
    (question, printer), steps = ticket(rng, kind, faults), []

    def call(tool, **args):
        args = {"printer": printer.name, **args}
        steps.append({"tool": tool, "args": args, "output": getattr(printer, tool)(**args)})

    _work(printer, kind, rng, call)
    verdict = "correct" if "fuser" in faults or not printer.faults else "wrong"
    return {"id": f"T-{number}", "time": time, "question": question, "runs": [{"steps": steps, "verdict": verdict}]}


def history(seed=0, count=72, days=21, first=0, end=END):
    rng = random.Random(seed)
    return [_case(first + n, rng, end - timedelta(days=days * (count - n) / count)) for n in range(count)]


def recordings(cases):
    return [Recording(Case.model_validate(case), ACTIONS) for case in cases]


def learn(workspace, cases, end=END):
    return night(Merger(workspace.catalog, [], Window(end, 7), workspace.settings, ACTIONS, judged=recordings(cases)))
