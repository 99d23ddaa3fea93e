"""A synthetic team's services at the moment of one incident, and the tools that read and mend them."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from skill_store.text.times import stamp
from skill_store.tools.actions import Action
from skill_store.tools.functions import Functions

ERRORS = {
    "connection_leak": "ERROR timed out waiting for a database connection",
    "disk_full": "ERROR could not write the upload",
    "certificate_expired": "ERROR TLS handshake failed",
}
FALSE_ALARM = "false_alarm"
LOG_COMMANDS = ("tail -n 200 /var/log/{}.log", "journalctl -u {} --since today", "cat /var/log/{}.log")
DISK_COMMAND = "df -h /srv/{}"
FIX_COMMANDS = {
    "connection_leak": "systemctl restart {}",
    "disk_full": "rm -r /srv/{}/tmp",
    "certificate_expired": "certbot renew --cert-name {}",
}
_ROUTINE = ("INFO request served", "INFO cache refreshed", "WARN retrying a slow upstream call")


@dataclass
class Service:
    name: str
    time: datetime
    seed: int
    fault: str | None = None
    """What is wrong with it now."""
    logging: str | None = None
    """The fault whose error it is logging now. Something else can make it log the same."""
    earlier: str | None = None
    """A fault that was over hours ago, whose errors are still in its log."""

    def _random(self, reading: str) -> random.Random:
        return random.Random(f"{self.seed} {reading}")

    def _log(self) -> list[tuple[datetime, str]]:
        rng = self._random("log")
        lines = [(rng.uniform(0, 20 if n % 2 else 400), rng.choice(_ROUTINE)) for n in range(10)]
        for fault, since in ((self.logging, 0), (self.earlier, rng.uniform(150, 380))):
            lines += [(since + rng.uniform(0, 5), ERRORS[fault]) for _ in range(3) if fault]
        return sorted(
            (self.time.replace(microsecond=0) - timedelta(seconds=int(age * 60)), text) for age, text in lines
        )

    def _require(self, service: str) -> None:
        if service != self.name:
            raise LookupError(f"there is no service called {service}")

    def shell(self, command: str) -> str:
        """Run a command on the services' host."""
        if command in (form.format(self.name) for form in LOG_COMMANDS):
            return "\n".join(f"{time:%Y-%m-%dT%H:%M:%SZ} {text}" for time, text in self._log())
        if command == DISK_COMMAND.format(self.name):
            used = 100 if self.fault == "disk_full" else self._random("disk").randint(20, 85)
            return f"Filesystem  Size  Use%  Mounted\n/dev/sdb    200G  {f'{used}%':4}  /srv/{self.name}"
        for fault, form in FIX_COMMANDS.items():
            if command == form.format(self.name):
                self.fault = None if self.fault == fault else self.fault
                return "done"
        if command == "uptime":
            return f"load average: {self._random('load').uniform(0.2, 3):.2f}"
        raise LookupError(f"{command}: no such file or command")

    def health(self, service: str) -> dict[str, Any]:
        """Send a service a test request."""
        self._require(service)
        return {"service": service, "status": 503 if self.fault else 200}

    def pool(self, service: str) -> dict[str, Any]:
        """Read how many of a service's database connections are in use."""
        self._require(service)
        limit = (rng := self._random("pool")).choice([10, 20, 50])
        return {"in_use": limit if self.fault == "connection_leak" else rng.randint(1, limit - 2), "limit": limit}

    def certificate(self, service: str) -> dict[str, Any]:
        """Read a service's certificate."""
        self._require(service)
        hours = self._random("certificate").randint(2, 48) * (-1 if self.fault == "certificate_expired" else 40)
        return {"subject": service, "expires": stamp(self.time.replace(microsecond=0) + timedelta(hours=hours))}

    @property
    def tools(self) -> list[Callable[..., Any]]:
        return [self.shell, self.health, self.pool, self.certificate]

    def actions(self) -> list[Action]:
        """The shell can write, so only the commands that are listed are reads."""
        shell, *reads = map(Action.from_mcp, Functions(self.tools).describe().values())
        shell.read_only = [*(form.format("<word>") for form in (*LOG_COMMANDS, DISK_COMMAND)), "uptime"]
        return [shell, *(action.model_copy(update={"effect": "read"}) for action in reads)]
