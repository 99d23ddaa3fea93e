"""Five scripted investigators. Each has a command of their own for a fact, and an order of their own."""

import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench.lab.faults import KNOWN, Fault
from bench.lab.servers import EDGE_PORT, Servers

_URL = f"https://{{site}}.localhost:{EDGE_PORT}/"
_REQUEST = re.compile(r'\[(?P<time>[^]]+)] "(?P<method>\S+) (?P<path>\S+) \S+" (?P<status>\d+)')
TOOLS = ("http_check", "access_log")
"""These two give JSON. Any other read is a shell command."""
READS = {
    "probe": [
        f"curl -sSI {_URL}",
        f"curl -sS -o /dev/null -w '%{{http_code}}' {_URL}",
        "bin/smoke {site}",
        "http_check",
    ],
    "smoke": ["bin/smoke {site}"],
    "requests": ["tail -n 15 logs/{site}.access.log", "tail logs/{site}.access.log", "access_log"],
    "errors": ["tail -n 8 logs/{site}.error.log", "tail -5 logs/{site}.error.log", "cat logs/{site}.error.log"],
    "app log": ["tail -n 8 logs/{site}.app.log", "grep -v favicon logs/{site}.app.log | tail -5"],
    "process": [
        "pgrep -af conf/{site}.conf",
        "ls run",
        "curl -sS --unix-socket run/{site}.sock http://localhost/healthz",
    ],
    "upstream": ["grep proxy_pass conf/sites/{site}.conf", "cat conf/sites/{site}.conf"],
    "listener": ["grep listen conf/{site}.conf", "cat conf/{site}.conf"],
    "certificate": [
        "openssl x509 -noout -enddate -in certs/{site}.pem",
        "openssl x509 -in certs/{site}.pem -noout -subject -dates",
        "openssl x509 -in certs/{site}.pem -noout -checkend 0",
    ],
    "files": ["ls -l www/{site}/current/", "stat -c '%a %U %n' www/{site}/current/index.html"],
    "release": ["ls -l www/{site} www/{site}/releases", "stat -L -c '%F %n' www/{site}/current"],
    "limit": ["grep body_size conf/sites/{site}.conf", "cat conf/sites/{site}.conf"],
    "flags": ["ls flags", "ls -l flags/{site}.maintenance"],
}
DETOURS = ("date", "df -h --output=pcent,avail .", "nginx -v", "cat /proc/loadavg", "wc -l logs/{site}.access.log")
TYPOS = {
    "errors": "tail logs/{site}.errors.log",
    "requests": "tail log/{site}.access.log",
    "limit": "cat conf/site/{site}.conf",
}
EVERY_READ = list(dict.fromkeys([*(read for reads in READS.values() for read in reads), *DETOURS, *TYPOS.values()]))
SKIPS_THE_CHECK = 0.08
MISTYPES = 0.08


@dataclass(frozen=True)
class Investigator:
    name: str
    opening: tuple[str, ...]
    habit: int
    """Which of a fact's commands they use."""
    wanders: float
    fixes: float


TEAM = (
    Investigator("style-a", ("probe", "errors"), 0, wanders=0.2, fixes=0.5),
    Investigator("style-b", ("requests", "probe"), 1, wanders=0.5, fixes=0.3),
    Investigator("style-c", ("probe",), 2, wanders=0.1, fixes=0.6),
    Investigator("style-d", ("probe", "requests"), 11, wanders=0.3, fixes=0),
    Investigator("style-e", ("errors", "app log", "probe"), 4, wanders=0.6, fixes=0.3),
)


def look(servers: Servers, read: str, site: str) -> dict[str, Any]:
    """Make one read, and give it as a step."""
    if read == "http_check":
        result = json.loads(servers.run(f"curl -s -o /dev/null -w '%{{json}}' {_URL.replace('{site}', site)}")[1])
        output = {"status": result["http_code"], "error": result["errormsg"], "seconds": result["time_total"]}
        return {"tool": read, "args": {"host": f"{site}.localhost"}, "output": output}
    if read == "access_log":
        lines = _REQUEST.finditer((servers.folder / f"logs/{site}.access.log").read_text())
        rows = [line.groupdict() | {"status": int(line["status"])} for line in lines]
        return {"tool": read, "args": {"site": site, "last": 12}, "output": rows[-12:]}
    command = read.replace("{site}", site)
    return {"tool": "shell", "args": {"command": command}, "output": servers.run(command)[1]}


def _facts(who: Investigator, faults: Sequence[Fault], rng: random.Random) -> list[str]:
    facts = list(who.opening)
    if rng.random() < who.wanders:  # a first guess, which is usually wrong
        facts += rng.choice(KNOWN).checks[:1]
    for fault in faults:
        facts += [*fault.signs, *(() if rng.random() < SKIPS_THE_CHECK else fault.checks)]
    return facts


def investigate(
    servers: Servers, who: Investigator, site: str, faults: Sequence[Fault], past: Sequence[Fault], rng: random.Random
) -> Iterator[dict[str, Any]]:
    """The reads up to a conclusion. The traces of a `past` fault are followed up as if it were still there."""
    facts = _facts(who, [*past, *faults], rng) + ([] if faults else ["errors", "smoke"])
    reads = []
    for fact in dict.fromkeys(facts):
        if fact in TYPOS and rng.random() < MISTYPES:
            reads.append(TYPOS[fact])
        reads.append(usual_read(who, fact))
    if rng.random() < who.wanders:
        reads.insert(rng.randint(1, len(reads)), rng.choice(DETOURS))
    return (look(servers, read, site) for read in dict.fromkeys(reads))


def usual_read(who: Investigator, fact: str) -> str:
    return READS[fact][who.habit % len(READS[fact])]
