"""A synthetic on-call history, as people would have typed it: their own words, their own commands, and detours."""

import random
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from skill_store.cases.model import Case
from skillway.sandbox.services import DISK_COMMAND, ERRORS, FALSE_ALARM, FIX_COMMANDS, LOG_COMMANDS, Service

CASES = 80
DAYS = 28
SERVICES = ("billing", "checkout", "search", "mailer", "ledger")
_OPENINGS = ("", "", "hey, ", "urgent: ", "morning all. ")
_QUESTIONS = (
    "{} is throwing errors",
    "customers say {} is broken, can someone look?",
    "got paged for {}",
    "is something wrong with {}?",
    "{} keeps failing since a few minutes",
    "why is {} returning 503s",
    "support has three complaints about {}",
)
_REMEDIES = {
    "connection_leak": "Restart {} to free its connections.",
    "disk_full": "Clear the temporary uploads of {}.",
    "certificate_expired": "Renew the certificate of {}.",
}
Step = dict[str, Any]


def _call(tool: Callable[..., Any], **args: Any) -> Step:
    return {"tool": tool.__name__, "args": args, "output": tool(**args)}


def _investigate(service: Service, rng: random.Random) -> list[Step]:
    """Probe it and read its log; check what that suggests, and perhaps something else; fix it, and probe again."""
    name = service.name
    checks = {
        "connection_leak": _call(service.pool, service=name),
        "disk_full": _call(service.shell, command=DISK_COMMAND.format(name)),
        "certificate_expired": _call(service.certificate, service=name),
    }
    probe, log = (
        _call(service.health, service=name),
        _call(service.shell, command=rng.choice(LOG_COMMANDS).format(name)),
    )
    steps = rng.sample([probe, log], 2)
    if rng.random() < 0.4:
        steps.append(_call(service.shell, command="uptime"))
    steps += [check for fault, check in checks.items() if fault != service.fault and rng.random() < 0.15]
    if rng.random() < 0.3:
        steps.insert(0, {"tool": steps[0]["tool"], "args": steps[0]["args"], "error": "timed out"})
    if service.fault:
        steps += [checks[service.fault], _call(service.shell, command=FIX_COMMANDS[service.fault].format(name))]
        steps.append(_call(service.health, service=name))
    return steps


def history(end: datetime) -> list[Case]:
    cases = []
    for number in range(CASES):
        rng = random.Random(number)
        time = (end - timedelta(days=DAYS * (CASES - number - 0.5) / CASES)).replace(microsecond=0)
        name, fault = rng.choice(SERVICES), (*ERRORS, None)[number % 4]
        service = Service(name, time, number, fault, fault, rng.choice([*ERRORS, None, None]))
        case = {
            "id": f"INC-{100 + number}",
            "time": time,
            "question": rng.choice(_OPENINGS) + rng.choice(_QUESTIONS).format(name),
            "runs": [{"steps": _investigate(service, rng)}],
            "expert": {"cause": fault or FALSE_ALARM, "object": name},
            "remedy": _REMEDIES[fault].format(name) if fault else "Nothing to do: it works now.",
        }
        cases.append(Case.model_validate(case))
    return cases
